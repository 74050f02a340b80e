//! The scalar oracle, guarded buffers and test data.
