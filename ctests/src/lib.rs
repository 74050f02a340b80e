//! C programs that test the installed archive.
