//! Timing on a shared machine: contestants take turns, and each keeps its best time.

use std::time::{Duration, Instant};

/// Long enough that reading the clock does not show, and short enough to slip between interruptions.
const SAMPLE: Duration = Duration::from_micros(500);

/// The best time so far of one contestant.
pub struct Timer<'a> {
    run: &'a mut dyn FnMut(),
    repeats: u32,
    best: f64,
}

impl<'a> Timer<'a> {
    /// A timer for `run`, which has not been called yet.
    pub fn new(run: &'a mut dyn FnMut()) -> Self {
        Self { run, repeats: 1, best: f64::INFINITY }
    }

    /// The first sample brings back what the others pushed out of the caches.
    fn take_turn(&mut self) {
        for _ in 0..3 {
            let start = Instant::now();
            (0..self.repeats).for_each(|_| (self.run)());
            self.best = self.best.min(start.elapsed().as_secs_f64() / f64::from(self.repeats));
            self.repeats = (SAMPLE.as_secs_f64() / self.best.max(1e-8)).ceil() as u32;
        }
    }
}

/// Each timer's best time for one run, in seconds, after at least two turns and about `budget`.
pub fn best_times<'a>(timers: impl IntoIterator<Item = Timer<'a>>, budget: Duration) -> Vec<f64> {
    let (mut timers, start) = (Vec::from_iter(timers), Instant::now());
    for _ in (0..).take_while(|&round| round < 2 || start.elapsed() < budget) {
        timers.iter_mut().for_each(Timer::take_turn);
    }
    timers.iter().map(|timer| timer.best).collect()
}
