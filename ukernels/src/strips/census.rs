//! Counts how often each strip kernel has run, so that a test can show that it reached one.

use super::Strips;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use tilewright_spec::Arch;
use tilewright_spec::catalog::{self, Variant};

const MOST_ROWS: usize = 8;
const KERNELS: usize = catalog::families(Arch::HOST).len() * MOST_ROWS * Variant::ALL.len();

static RUNS: [AtomicUsize; KERNELS] = [const { AtomicUsize::new(0) }; KERNELS];

impl Strips {
    /// How many times the kernel for `rows` has been taken up to be run, by any thread.
    pub fn runs(&self, rows: usize, variant: Variant) -> usize {
        self.counter(rows, variant).load(Relaxed)
    }

    pub(super) fn count(&self, rows: usize, variant: Variant) {
        self.counter(rows, variant).fetch_add(1, Relaxed);
    }

    fn counter(&self, rows: usize, variant: Variant) -> &AtomicUsize {
        &RUNS[(self.place * MOST_ROWS + rows - 1) * Variant::ALL.len() + variant as usize]
    }
}
