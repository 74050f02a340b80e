//! Lowers MLIR matmuls to microkernel calls.
