//! What a matmul is to compute, without the data.

use crate::{Error, PackedLayout, QuantizedLayout};
use tilewright_spec::{Element, MatmulType, Operand};

/// Elements between neighbours in a batch of matrices. A stride of 0 repeats an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Strides {
    /// From one matrix to the next.
    pub batch: usize,
    /// From one row to the next.
    pub row: usize,
    /// From one column to the next.
    pub column: usize,
}

/// How the RHS lies in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RhsLayout {
    /// As K×N matrices.
    Strided(Strides),
    /// As one prepacked matrix, which the whole batch shares.
    Packed(PackedLayout),
    /// The same, but quantized. The type is then `F32F32F32`.
    Quantized(QuantizedLayout),
}

/// `out (+)= lhs · rhs`, for each of a batch of M×K and K×N matrices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Problem {
    /// The element types.
    pub ty: MatmulType,
    /// How many products there are.
    pub batch: usize,
    /// Rows of the result.
    pub m: usize,
    /// Columns of the result.
    pub n: usize,
    /// Products in each sum.
    pub k: usize,
    /// Where the LHS's elements are.
    pub lhs: Strides,
    /// Where the RHS's elements are.
    pub rhs: RhsLayout,
    /// Where the result's elements are. They must be [`separate`](Strides::separate).
    pub out: Strides,
    /// Whether the sums start from the result. If not, it is never read.
    pub accumulate: bool,
}

impl Strides {
    /// The strides of the transposed matrices.
    pub const fn transposed(self) -> Self {
        Self { row: self.column, column: self.row, ..self }
    }

    /// The bytes from the first element to the end of the last, for sizes (batch, rows, columns).
    pub(crate) fn span(
        self,
        element: Element,
        sizes: [usize; 3],
        operand: Operand,
    ) -> Result<usize, Error> {
        if sizes.contains(&0) {
            return Ok(0);
        }
        let mut dimensions = sizes.into_iter().zip([self.batch, self.row, self.column]);
        let len = dimensions.try_fold(1usize, |len, (size, stride)| {
            len.checked_add((size - 1).checked_mul(stride)?)
        });
        len.and_then(|len| element.checked_bytes(len)).ok_or(Error::TooLarge(operand))
    }

    /// The same places, with a dimension of size 1 called contiguous.
    pub(crate) fn simplified(self, rows: usize, columns: usize) -> Self {
        let stride = |stride, size: usize| if size > 1 { stride } else { 1 };
        Self { row: stride(self.row, rows), column: stride(self.column, columns), ..self }
    }

    /// Whether each dimension steps over all of those with smaller strides, so that no two
    /// elements share a place. They must span no more than a `usize` counts.
    #[inline]
    pub fn separate(self, sizes @ [batch, rows, columns]: [usize; 3]) -> bool {
        // A small matmul would notice the sorting.
        if batch == 1 && self.column == 1 && self.row >= columns || sizes.contains(&0) {
            return true;
        }
        let mut dimensions = [(self.column, columns), (self.row, rows), (self.batch, batch)];
        dimensions.sort_unstable();
        let mut walked = dimensions.into_iter().filter(|&(_, size)| size > 1);
        walked
            .try_fold(1, |len, (stride, size)| (stride >= len).then(|| len + (size - 1) * stride))
            .is_some()
    }
}

impl Problem {
    /// How many tasks to plan for `threads` that each take the next one when they are free. Much
    /// work gets a few for each, so that a thread which is held up does not hold up the rest.
    pub fn tasks_for(&self, threads: usize) -> usize {
        /// The multiply-adds in a task that hardly notices packing its operands anew.
        const AMPLE: usize = 1 << 28;
        let work = [self.batch, self.m, self.n, self.k].into_iter().fold(1, usize::saturating_mul);
        if threads > 1 { threads.saturating_mul((work / AMPLE / threads).clamp(1, 4)) } else { 1 }
    }

    /// The bytes that the LHS, the RHS and the result span, if the problem is a valid one.
    pub(crate) fn spans(&self) -> Result<[usize; 3], Error> {
        let Self { ty, batch, m, n, k, .. } = *self;
        let rhs = match self.rhs {
            RhsLayout::Strided(strides) => strides.span(ty.rhs(), [batch, k, n], Operand::Rhs)?,
            RhsLayout::Packed(layout) => layout.bytes(),
            RhsLayout::Quantized(layout) => layout.bytes(),
        };
        let lhs = self.lhs.span(ty.lhs(), [batch, m, k], Operand::Lhs)?;
        let out = self.out.span(ty.out(), [batch, m, n], Operand::Result)?;
        if !self.out.separate([batch, m, n]) {
            return Err(Error::Overlap);
        }
        Ok([lhs, rhs, out])
    }

    /// The elements and strides of the RHS. Those of a packed one lead from tile to tile.
    #[inline]
    pub(crate) fn rhs_strides(&self) -> (Element, Strides) {
        match self.rhs {
            RhsLayout::Strided(strides) => (self.ty.rhs(), strides),
            RhsLayout::Packed(layout) => {
                let strides =
                    Strides { batch: 0, row: layout.tile()[0], column: layout.padded_k() };
                (layout.element(), strides)
            }
            // K is never cut, and a column is counted in bytes.
            RhsLayout::Quantized(layout) => {
                (Element::S8, Strides { batch: 0, row: 0, column: layout.column_bytes() })
            }
        }
    }

    /// The same problem in its simplest terms. A batch that shares its RHS and follows on row after
    /// row is one tall matrix. The result must not be empty, for only its memory bounds M and N.
    pub(crate) fn simplified(mut self) -> Self {
        let shares_rhs = !matches!(self.rhs, RhsLayout::Strided(Strides { batch: 1.., .. }));
        if shares_rhs && self.batch > 1 {
            if self.m == 1 {
                (self.lhs.row, self.out.row) = (self.lhs.batch, self.out.batch);
            }
            let follows_on =
                |strides: Strides| strides.row.checked_mul(self.m) == Some(strides.batch);
            if follows_on(self.lhs) && follows_on(self.out) {
                (self.batch, self.m) = (1, self.batch * self.m);
            }
        }
        self.lhs = self.lhs.simplified(self.m, self.k);
        self.out = self.out.simplified(self.m, self.n);
        if let RhsLayout::Strided(strides) = &mut self.rhs {
            *strides = strides.simplified(self.k, self.n);
        }
        self
    }

    /// The problem of the transposed result, in which the operands change places, if they can.
    pub(crate) fn transposed(self) -> Option<Self> {
        let RhsLayout::Strided(rhs) = self.rhs else { return None };
        let (lhs, rhs, out) =
            (rhs.transposed(), RhsLayout::Strided(self.lhs.transposed()), self.out.transposed());
        (self.ty.lhs() == self.ty.rhs()).then_some(Self {
            m: self.n,
            n: self.m,
            lhs,
            rhs,
            out,
            ..self
        })
    }
}
