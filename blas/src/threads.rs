//! The library's own threads. A child of `fork` has none of its parent's, so it starts others.

use std::process;
use std::sync::atomic::{AtomicPtr, Ordering};

use rayon::{ThreadPool, ThreadPoolBuilder};

/// With fewer multiplications, waking threads takes longer than they save.
const LEAST_WORK: usize = 1 << 22;

/// Reading a number from memory takes about as long as so many multiplications.
const READ_COST: usize = 8;

struct Pool {
    process: u32,
    threads: ThreadPool,
}

/// Null, or a pool that is never freed. A lock might be held by a thread that a child does not have.
static POOL: AtomicPtr<Pool> = AtomicPtr::new(std::ptr::null_mut());

/// The pool of so many threads, if a product of this size gains by it and it can be started.
#[inline]
pub fn pool_for([m, n, k]: [usize; 3], threads: usize) -> Option<&'static ThreadPool> {
    let work = m.max(READ_COST).saturating_mul(n.max(READ_COST)).saturating_mul(k);
    if threads > 1 && work >= LEAST_WORK { pool(threads) } else { None }
}

fn pool(count: usize) -> Option<&'static ThreadPool> {
    let process = process::id();
    loop {
        let known = POOL.load(Ordering::Acquire);
        // SAFETY: a pool that was stored is never freed.
        if let Some(pool) = unsafe { known.as_ref() }.filter(|pool| pool.process == process) {
            return Some(&pool.threads);
        }
        let builder =
            ThreadPoolBuilder::new().num_threads(count).thread_name(|_| "tilewright".into());
        let new = Box::into_raw(Box::new(Pool { process, threads: builder.build().ok()? }));
        if POOL.compare_exchange(known, new, Ordering::Release, Ordering::Relaxed).is_err() {
            // SAFETY: another thread was first, so no other has seen this box.
            drop(unsafe { Box::from_raw(new) });
        }
    }
}
