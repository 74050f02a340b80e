//! The sizes of the products that are timed.

use std::fmt;
use std::str::FromStr;

/// An M×K matrix times a K×N one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub m: usize,
    pub n: usize,
    pub k: usize,
}

impl Shape {
    /// Up to this length of a side, the check of an integer product is exact in f64.
    const LONGEST: usize = 16384;

    /// Squares, transformer layers, token generation, convolutions, and one that no tile divides.
    pub const LISTED: [Self; 13] = [
        Self::cube(64),
        Self::cube(256),
        Self::cube(1024),
        Self::cube(2048),
        Self::new(128, 768, 768),
        Self::new(128, 3072, 768),
        Self::new(384, 768, 3072),
        Self::new(1, 4096, 4096),
        Self::new(4, 4096, 4096),
        Self::new(16, 4096, 4096),
        Self::new(3136, 64, 576),
        Self::new(49, 512, 4608),
        Self::new(127, 255, 511),
    ];

    /// A layer of a language model, for one token and for a prompt.
    pub const LANGUAGE_MODEL: [Self; 2] = [Self::new(1, 4096, 4096), Self::new(128, 4096, 4096)];

    pub const fn new(m: usize, n: usize, k: usize) -> Self {
        Self { m, n, k }
    }

    pub const fn cube(side: usize) -> Self {
        Self::new(side, side, side)
    }

    /// Twenty shapes, with each side log-uniform from 1 to 2048.
    pub fn random(seed: u64) -> [Self; 20] {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut side = || 2048_f64.powf(rng.f64()).round() as usize;
        std::array::from_fn(|_| Self::new(side(), side(), side()))
    }

    /// Two to a multiply-add.
    pub fn operations(self) -> f64 {
        (2 * self.m * self.n * self.k) as f64
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}×{}×{}", self.m, self.n, self.k)
    }
}

impl FromStr for Shape {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let side = |text: &str| text.parse().ok().filter(|side| (1..=Self::LONGEST).contains(side));
        match Vec::from_iter(text.split(['x', '×']).map(side))[..] {
            [Some(m), Some(n), Some(k)] => Ok(Self { m, n, k }),
            _ => Err(format!("expected MxNxK, each from 1 to {}", Self::LONGEST)),
        }
    }
}
