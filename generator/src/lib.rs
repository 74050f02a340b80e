//! Writes the kernels of tilewright from its catalog.
