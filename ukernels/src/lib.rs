//! Freestanding mmt4d, pack and unpack microkernels.
