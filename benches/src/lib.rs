//! Benchmarks of tilewright.
