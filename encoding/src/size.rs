//! The dimensions of a matmul, and sizes that may depend on them.

use std::fmt;

/// What a dimension is to a batch of matmuls. It displays as `b`, `m`, `n` or `k`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Dim {
    /// It runs along all three operands.
    Batch,
    /// The rows of the LHS and of the result.
    M,
    /// The columns of the RHS and of the result.
    N,
    /// It is summed over.
    K,
}

impl Dim {
    /// All four, in order.
    #[doc(hidden)]
    pub const ALL: [Self; 4] = [Self::Batch, Self::M, Self::N, Self::K];
}

impl fmt::Display for Dim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["b", "m", "n", "k"][*self as usize])
    }
}

/// A constant, times any dynamic dimensions, each of which is first divided and rounded up.
///
/// It displays as an expression that C and many other languages read, such as `(m + 7) / 8 * 256`. To
/// build it in an IR of your own, use [`factor`](Self::factor) and [`terms`](Self::terms).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Size {
    factor: usize,
    /// The divisor of each [`Dim`] that counts.
    divisors: [Option<usize>; 4],
}

impl Size {
    pub(crate) fn fixed(factor: usize) -> Self {
        Self { factor, divisors: [None; 4] }
    }

    /// How many tiles cover a dimension, whose size may be known.
    pub(crate) fn tiles(dim: Dim, size: Option<usize>, tile: usize) -> Self {
        let divisors = Dim::ALL.map(|other| (other == dim).then_some(tile));
        size.map_or(Self { factor: 1, divisors }, |size| Self::fixed(size.div_ceil(tile)))
    }

    /// The product of sizes that share no dimension.
    pub(crate) fn product(sizes: &[Self]) -> Self {
        let divisors = Dim::ALL.map(|dim| sizes.iter().find_map(|it| it.divisors[dim as usize]));
        Self { factor: sizes.iter().map(|size| size.factor).product(), divisors }
    }

    /// The constant.
    pub fn factor(&self) -> usize {
        self.factor
    }

    /// Each dynamic dimension, with its divisor.
    pub fn terms(&self) -> impl Iterator<Item = (Dim, usize)> + use<> {
        Dim::ALL.into_iter().zip(self.divisors).filter_map(|(dim, divisor)| Some((dim, divisor?)))
    }

    /// Its value, if it has no term.
    pub fn as_static(&self) -> Option<usize> {
        self.terms().next().is_none().then_some(self.factor)
    }

    /// Its value once the dynamic dimensions are known, unless that overflows.
    pub fn evaluate(&self, size_of: impl Fn(Dim) -> usize) -> Option<usize> {
        let mut counts = self.terms().map(|(dim, divisor)| size_of(dim).div_ceil(divisor));
        counts.try_fold(self.factor, usize::checked_mul)
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let term = |(position, (dim, divisor))| match (position, divisor) {
            (_, 1) => format!("{dim}"),
            (0, _) => format!("({dim} + {}) / {divisor}", divisor - 1),
            _ => format!("(({dim} + {}) / {divisor})", divisor - 1),
        };
        let mut factors = Vec::from_iter(self.terms().enumerate().map(term));
        if self.factor != 1 || factors.is_empty() {
            factors.push(self.factor.to_string());
        }
        f.pad(&factors.join(" * "))
    }
}
