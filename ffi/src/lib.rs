//! The C interface of tilewright.
