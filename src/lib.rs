//! Matmul microkernels.
