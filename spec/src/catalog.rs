//! Every generated kernel.
