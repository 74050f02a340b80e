//! Builds, installs and tests tilewright.
