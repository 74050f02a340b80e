//! What a matmul is to compute, without the data.

use crate::{Error, PackedLayout, RhsLayout};
use tilewright_spec::{Element, MatmulType, Operand, Rounding};

/// Elements between neighbours in a batch of matrices. A stride of 0 repeats an input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Strides {
    /// From one matrix to the next.
    pub batch: usize,
    /// From one row to the next.
    pub row: usize,
    /// From one column to the next.
    pub column: usize,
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
    /// What they are.
    pub lhs_form: LhsForm,
    /// Where the RHS's elements are.
    pub rhs: RhsLayout,
    /// Where the result's elements are. They must be [`separate`](Strides::separate).
    pub out: Strides,
    /// Whether the sums start from the result. If not, it is never read.
    pub accumulate: bool,
    /// How the sums may be rounded.
    pub rounding: Rounding,
}

/// What the LHS is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LhsForm {
    /// The elements of the type.
    Plain,
    /// Narrower ones. That happens when the operands of a mixed type change places.
    Narrower(Element),
    /// The panels of what was a prepacked RHS, until the operands changed places.
    Packed(PackedLayout),
    /// Activations in their [`ActivationLayout`](crate::ActivationLayout). They have no strides.
    Quantized,
}

impl Strides {
    /// The strides of the transposed matrices.
    pub const fn transposed(self) -> Self {
        Self { row: self.column, column: self.row, ..self }
    }

    /// The same places. A dimension of size 1 is called contiguous, and so are those of an empty
    /// matrix, whose strides no memory bounds.
    pub(crate) fn simplified(self, rows: usize, columns: usize) -> Self {
        let stride =
            |stride, size: usize| if size > 1 && rows.min(columns) > 0 { stride } else { 1 };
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

/// Where the elements of each matrix of a batch are.
#[derive(Clone, Copy, Debug)]
pub struct Matrix {
    pub element: Element,
    /// Rows and columns.
    pub size: [usize; 2],
    pub strides: Strides,
}

impl Matrix {
    pub fn dense(element: Element, size: [usize; 2]) -> Self {
        Self { element, size, strides: Strides { batch: 0, row: size[1], column: 1 } }
    }

    pub fn transposed(self) -> Self {
        Self { size: [self.size[1], self.size[0]], strides: self.strides.transposed(), ..self }
    }

    pub fn len(&self) -> usize {
        self.size[0].saturating_mul(self.size[1])
    }

    /// Whether each of its rows is contiguous and starts a byte, in every matrix.
    pub fn has_rows(&self) -> bool {
        let Strides { batch, row, column } = self.strides;
        let row = if self.size[0] > 1 { row } else { 0 };
        column == 1 && (self.element.bits() >= 8 || (batch | row).is_multiple_of(2))
    }

    /// The bytes from the first element of a batch to the end of the last.
    pub fn span(self, batch: usize, operand: Operand) -> Result<usize, Error> {
        let Self { element, size: size @ [rows, columns], strides } = self;
        if batch == 0 || size.contains(&0) {
            return Ok(0);
        }
        let sides = [(batch, strides.batch), (rows, strides.row), (columns, strides.column)];
        let add = |len: usize, &(size, stride): &(usize, usize)| {
            len.checked_add((size - 1).checked_mul(stride)?)
        };
        let bytes = sides.iter().try_fold(1, add).and_then(|len| element.checked_bytes(len));
        bytes.ok_or(Error::TooLarge(operand, size))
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

    /// The LHS, the RHS and the result. A packed RHS has a row for each panel.
    pub(crate) fn matrices(&self) -> [Matrix; 3] {
        let Self { ty, m, n, k, .. } = *self;
        let strided = |element, size, strides| Matrix { element, size, strides };
        let rhs = match self.rhs {
            RhsLayout::Strided(strides) => strided(ty.rhs(), [k, n], strides),
            RhsLayout::Packed(layout) => layout.panels(),
            RhsLayout::Quantized(layout) => layout.panels(),
        };
        let lhs = match self.lhs_form {
            LhsForm::Plain | LhsForm::Quantized => strided(ty.lhs(), [m, k], self.lhs),
            LhsForm::Narrower(element) => strided(element, [m, k], self.lhs),
            LhsForm::Packed(layout) => layout.panels(),
        };
        [lhs, rhs, strided(ty.out(), [m, n], self.out)]
    }

    /// The rows in a panel of the LHS, if it is packed.
    pub(crate) fn lhs_panel(&self) -> Option<usize> {
        if let LhsForm::Packed(layout) = self.lhs_form { Some(layout.tile()[0]) } else { None }
    }

    /// The bytes that they span, if the problem is a valid one.
    pub(crate) fn spans(&self) -> Result<[usize; 3], Error> {
        let [mut lhs, rhs, out] = self.matrices();
        if self.lhs_form == LhsForm::Quantized {
            // They are one matrix, which says its own size.
            lhs.size = if self.batch > 1 { return Err(Error::Activations) } else { [0, 0] };
        }
        let rhs = rhs.span(if self.rhs.tile().is_some() { 1 } else { self.batch }, Operand::Rhs)?;
        let spans =
            [lhs.span(self.batch, Operand::Lhs)?, rhs, out.span(self.batch, Operand::Result)?];
        self.out.separate([self.batch, self.m, self.n]).then_some(spans).ok_or(Error::Overlap)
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
        let [wide, narrow, out] = self.ty.elements();
        let (lhs, lhs_form) = match (self.rhs.strides(), self.rhs) {
            (Some(rhs), _) => {
                let form = if narrow == wide { LhsForm::Plain } else { LhsForm::Narrower(narrow) };
                (rhs.simplified(self.k, self.n).transposed(), form)
            }
            // Unpacking it pays only where the result would otherwise be transposed.
            (None, RhsLayout::Packed(layout))
                if self.ty == MatmulType::F32F32F32 && self.out.column > 1 =>
            {
                (Strides::default(), LhsForm::Packed(layout))
            }
            (None, _) => return None,
        };
        Some(Self {
            ty: MatmulType::of([wide, wide, out])?,
            m: self.n,
            n: self.m,
            lhs,
            lhs_form,
            rhs: RhsLayout::Strided(self.lhs.transposed()),
            out: self.out.transposed(),
            ..self
        })
    }
}
