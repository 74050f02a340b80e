//! One of our matmuls and its rivals, which are checked once and then take turns.

use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tilewright_benches::{Timer, best_times};

use crate::product::{Input, Output, Product, Run};
use crate::shape::Shape;

/// A run of this many operations is too long to gain from warm caches, so one makes a turn.
const LONG: f64 = 1e9;

/// One way to compute a product, which has given the right result.
pub struct Contestant {
    pub name: &'static str,
    operations: f64,
    /// Until its race is settled.
    run: Option<Run>,
    best: f64,
}

impl Contestant {
    /// `run` computes `product`, `times` times over.
    pub fn checked<L: Input, R: Input, O: Output>(
        name: &'static str,
        product: &Product<L, R, O>,
        times: u32,
        mut run: Run,
    ) -> Result<Self> {
        product.clear();
        let best = time(&mut run);
        product.check().with_context(|| format!("{name} at {}", product.shape))?;
        Ok(Self {
            name,
            operations: product.shape.operations() * f64::from(times),
            run: Some(run),
            best,
        })
    }

    /// The best rate so far, in GOP/s.
    pub fn rate(&self) -> f64 {
        self.operations / self.best / 1e9
    }
}

fn time(run: &mut Run) -> f64 {
    let start = Instant::now();
    run();
    start.elapsed().as_secs_f64()
}

/// Contestants whose rates are compared.
pub struct Race {
    pub shape: Shape,
    pub ours: Contestant,
    pub rivals: Vec<Contestant>,
    /// Why each rival that was left out was.
    pub left_out: Vec<String>,
}

impl Race {
    /// Fails if our own result is wrong.
    pub fn new<L: Input, R: Input, O: Output>(
        product: &Rc<Product<L, R, O>>,
        ours: Run,
    ) -> Result<Self> {
        let ours = Contestant::checked("tilewright", product, 1, ours)?;
        Ok(Self { shape: product.shape, ours, rivals: Vec::new(), left_out: Vec::new() })
    }

    /// Adds a rival, unless it could not be set up or its result is wrong.
    pub fn enter<L: Input, R: Input, O: Output>(
        &mut self,
        name: &'static str,
        product: &Product<L, R, O>,
        run: Result<Run>,
    ) {
        let run = run.with_context(|| format!("{name} at {}", product.shape));
        match run.and_then(|run| Contestant::checked(name, product, 1, run)) {
            Ok(rival) => self.rivals.push(rival),
            Err(why) => self.left_out.push(format!("{why:#}")),
        }
    }

    /// Gives everyone a turn, in a new order so that nobody always follows the same contestant.
    pub fn take_turns(&mut self) {
        if self.ours.run.is_none() {
            return;
        }
        let mut field = Vec::from_iter(self.rivals.iter_mut().chain([&mut self.ours]));
        fastrand::shuffle(&mut field);
        let runs = field.iter_mut().filter_map(|contestant| contestant.run.as_mut());
        let times = if self.shape.operations() >= LONG {
            runs.map(time).collect()
        } else {
            best_times(runs.map(|run| Timer::new(run)), Duration::ZERO)
        };
        for (contestant, time) in field.into_iter().zip(times) {
            contestant.best = contestant.best.min(time);
        }
    }

    /// Takes all its turns now, and frees what the contestants hold. Each run is so many products.
    pub fn settle(&mut self, products: usize, turns: usize) {
        (0..turns).for_each(|_| self.take_turns());
        for contestant in self.rivals.iter_mut().chain([&mut self.ours]) {
            (contestant.run, contestant.operations) =
                (None, contestant.operations * products as f64);
        }
    }

    /// The rivals, fastest first.
    pub fn ranking(&self) -> Vec<&Contestant> {
        let mut rivals = Vec::from_iter(&self.rivals);
        rivals.sort_by(|a, b| b.rate().total_cmp(&a.rate()));
        rivals
    }

    /// Our rate over the best rival's, if any is left.
    pub fn ratio(&self) -> Option<f64> {
        Some(self.ours.rate() / self.ranking().first()?.rate())
    }
}
