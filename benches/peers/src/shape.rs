//! The sizes and layouts of the products that are timed.

use std::fmt;
use std::str::FromStr;

/// An M×K matrix times a K×N one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub m: usize,
    pub n: usize,
    pub k: usize,
    /// Which of A, B and C are column-major.
    pub transposed: [bool; 3],
    /// Whether the product is added to C.
    pub accumulates: bool,
}

impl Shape {
    /// The longest side that can be asked for.
    const LONGEST: usize = 1 << 20;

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

    /// Products whose fixed costs outweigh their work.
    pub fn tiny() -> [Self; 7] {
        [4, 5, 6, 8, 10, 12, 16].map(Self::cube)
    }

    /// With row-major matrices.
    pub const fn new(m: usize, n: usize, k: usize) -> Self {
        Self { m, n, k, transposed: [false; 3], accumulates: false }
    }

    pub const fn cube(side: usize) -> Self {
        Self::new(side, side, side)
    }

    /// 300 shapes with random sides, layouts and accumulation. Each side is log-uniform in its range.
    pub fn sweep(seed: u64) -> Vec<Self> {
        const ANY: (f64, f64) = (1.0, 2048.0);
        const FEW: (f64, f64) = (1.0, 8.0);
        const LARGE: (f64, f64) = (128.0, 2048.0);
        const SHORT: (f64, f64) = (1.0, 32.0);
        const LONG: (f64, f64) = (1e4, 2e5);
        let kinds = [
            (180, [ANY, ANY, ANY]),
            (20, [FEW, LARGE, LARGE]),
            (20, [LARGE, FEW, LARGE]),
            (20, [LARGE, LARGE, FEW]),
            (20, [LONG, SHORT, SHORT]),
            (20, [SHORT, LONG, SHORT]),
            (20, [SHORT, SHORT, LONG]),
        ];
        let mut rng = fastrand::Rng::with_seed(seed);
        let draw = |ranges: [(f64, f64); 3]| {
            let [m, n, k] =
                ranges.map(|(low, high)| (low * (high / low).powf(rng.f64())).round() as usize);
            let transposed = [3, 2, 4].map(|one_in| rng.u8(..one_in) == 0);
            Self { m, n, k, transposed, accumulates: rng.u8(..4) == 0 }
        };
        kinds
            .into_iter()
            .flat_map(|(count, ranges)| std::iter::repeat_n(ranges, count))
            .map(draw)
            .collect()
    }

    /// The same sides, with row-major matrices and no accumulation.
    pub fn plain(self) -> Self {
        Self::new(self.m, self.n, self.k)
    }

    /// The rows and columns of A, B and C.
    pub fn sizes(self) -> [[usize; 2]; 3] {
        [[self.m, self.k], [self.k, self.n], [self.m, self.n]]
    }

    /// The distances between their rows and between their columns. All three are dense.
    #[inline]
    pub fn strides(self) -> [[usize; 2]; 3] {
        std::array::from_fn(|operand| {
            let [rows, columns] = self.sizes()[operand];
            if self.transposed[operand] { [1, rows] } else { [columns, 1] }
        })
    }

    /// Two to a multiply-add.
    pub fn operations(self) -> f64 {
        (2 * self.m * self.n * self.k) as f64
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}×{}×{}", self.m, self.n, self.k)?;
        if *self != self.plain() {
            let letters = String::from_iter(self.transposed.map(|it| if it { 'T' } else { 'N' }));
            write!(f, ":{letters}{}", if self.accumulates { "+" } else { "" })?;
        }
        Ok(())
    }
}

impl FromStr for Shape {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (sides, layout) = text.split_once(':').unwrap_or((text, "NNN"));
        let (letters, accumulates) =
            layout.strip_suffix('+').map_or((layout, false), |it| (it, true));
        let side = |text: &str| text.parse().ok().filter(|side| (1..=Self::LONGEST).contains(side));
        let sides = Vec::from_iter(sides.split(['x', '×']).map(side));
        match (&sides[..], letters.as_bytes()) {
            (&[Some(m), Some(n), Some(k)], &[a, b, c])
                if letters.chars().all(|it| "NT".contains(it)) =>
            {
                Ok(Self { m, n, k, transposed: [a, b, c].map(|it| it == b'T'), accumulates })
            }
            _ => Err(format!(
                "expected MxNxK, each from 1 to {}, and perhaps a layout such as :NTN+",
                Self::LONGEST
            )),
        }
    }
}
