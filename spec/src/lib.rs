//! Types, tiles, CPU features and the kernel catalog of tilewright.
