//! What running a program needs and this crate does not link: kernels and threads.
//!
//! This is the seam between the compiler and the `tilewright` crate, and may change with either.

use std::ops::Range;

use tilewright_spec::{MatmulType, Target, Tile};

pub use super::Loaded;
use crate::data::{ElementType, Scalar};
pub use crate::dialects::Mmt4d;
use crate::error::Result;
pub use crate::program::Product;

/// Kernels and threads. Sizes have been checked to agree, and no output is empty.
pub trait Machine: Sync {
    /// How many workgroups can run at once.
    fn threads(&self) -> usize;

    /// Runs each of the workgroups, perhaps at once, and gives their results in order.
    fn launch<W: Send, R: Send>(&self, workgroups: Vec<W>, run: impl Fn(W) -> R + Sync) -> Vec<R>;

    /// The answer of the tile query.
    fn tile(&self, ty: MatmulType) -> Tile;

    /// The bytes that [`prepack`](Self::prepack) needs for a `k`×`n` matrix.
    fn packed_bytes(&self, ty: MatmulType, k: usize, n: usize) -> Result<usize>;

    /// Packs the RHS of a matmul, from a batch of one matrix.
    fn prepack(&self, ty: MatmulType, rhs: &Input, packed: &mut [u8]) -> Result<()>;

    /// What `prepack` made of a `k`×`n` matrix, as the C library would pack that on `target`.
    fn export(
        &self,
        ty: MatmulType,
        size: [usize; 2],
        packed: &[u8],
        target: Target,
    ) -> Result<Vec<u8>>;

    /// Plans a batch of matmuls and launches the plan's tasks. The inputs are the LHS, the RHS, and
    /// the scale and the bias if there are any.
    fn matmul(&self, product: &Product, inputs: &[Input], out: Output) -> Result<()>;

    /// Copies a matrix into tiles, which are stored column by column if `transposed`.
    fn pack(&self, flat: Input, packed: Output, transposed: bool, padding: Scalar) -> Result<()>;

    /// Copies tiles back into a matrix.
    fn unpack(&self, packed: Input, flat: Output, transposed: bool) -> Result<()>;

    /// Multiplies two packed matrices.
    fn mmt4d(&self, call: Mmt4d, lhs: Input, rhs: Input, out: Output) -> Result<()>;
}

/// A strided array in the bytes `B`. The offset and the strides count elements.
#[derive(Clone, Debug)]
pub struct Window<B> {
    /// The bytes.
    pub data: B,
    /// The type of the elements.
    pub element: ElementType,
    /// Where the first element is.
    pub offset: usize,
    /// The size of each dimension.
    pub shape: Vec<usize>,
    /// The distance between neighbours along each.
    pub strides: Vec<usize>,
}

/// An array to read.
pub type Input<'a> = Window<&'a [u8]>;

/// An array to write.
pub type Output<'a> = Window<&'a mut [u8]>;

impl<B> Window<B> {
    /// The same array in other bytes.
    pub(super) fn within<C>(&self, data: C) -> Window<C> {
        let Self { element, offset, .. } = *self;
        Window { data, element, offset, shape: self.shape.clone(), strides: self.strides.clone() }
    }

    /// Keeps as much of `range` as there is along a dimension.
    pub(super) fn narrow(&mut self, dimension: usize, range: Range<usize>) {
        let end = range.end.min(self.shape[dimension]);
        self.offset += range.start.min(end) * self.strides[dimension];
        self.shape[dimension] = end.saturating_sub(range.start);
    }

    /// One array of a batch.
    pub(super) fn member(mut self, index: usize) -> Self {
        self.offset += index * self.strides.remove(0);
        self.shape.remove(0);
        self
    }
}

impl Output<'_> {
    pub(super) fn borrowed(&mut self) -> Output<'_> {
        self.within(()).within(&mut *self.data)
    }
}
