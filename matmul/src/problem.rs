//! What a matmul is to compute, without the data.

use crate::{Error, PackedLayout, RhsLayout};
use core::mem;
use tilewright_spec::{Element, MatmulType, Operand, Rounding};
use tilewright_ukernels::Stack;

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
    /// What most problems have no need of.
    pub extras: Extras,
}

/// The rest of a [`Problem`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extras {
    /// The element of the result, if it is not the type's.
    pub result: Option<Element>,
    /// Whether the epilogue may read the result.
    pub reads_result: bool,
    /// Whether bytes may have zero points. Unsigned ones always may.
    pub zero_points: bool,
    /// A batch of the whole batch.
    pub outer: Axis,
    /// How many products in a row share each matrix of the RHS.
    pub group: usize,
    /// How quantized weights are several matrices.
    pub experts: Experts,
    /// Whether the strides of the LHS, the RHS and the result are signed, but for those of nibbles. A buffer
    /// then starts at its first element, and its length counts what lies before that too.
    pub signed: bool,
    /// How much of its thread's stack a task may take.
    pub stack: Stack,
}

impl Extras {
    /// Those of a plain product.
    pub const NONE: Self = Self {
        result: None,
        reads_result: false,
        zero_points: false,
        outer: Axis::ONE,
        group: 1,
        experts: Experts::ONE,
        signed: false,
        stack: Stack::Large,
    };
}

/// Matrices of quantized weights that lie side by side, as the columns of one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Experts {
    /// How many there are.
    pub count: u32,
    /// How many each row of the LHS is multiplied by, each for a row of the result. The epilogue names
    /// them. With 0 they are a batch.
    pub choices: u32,
}

impl Experts {
    /// A single matrix.
    pub const ONE: Self = Self { count: 1, choices: 0 };

    /// The columns of them all, if each has `n`.
    pub fn columns(self, n: usize) -> usize {
        n.saturating_mul(self.count as usize)
    }

    /// The rows of the result for each of the LHS.
    #[inline]
    pub fn rows(self) -> usize {
        self.choices.max(1) as usize
    }
}

/// Repeats a batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Axis {
    /// How often.
    pub count: usize,
    /// The elements from each time to the next, in the LHS, the RHS and the result.
    pub strides: [usize; 3],
}

impl Axis {
    /// Just once.
    pub const ONE: Self = Self { count: 1, strides: [0; 3] };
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

    /// The lengths of signed ones.
    pub fn forwards(self) -> Self {
        let [batch, row, column] =
            [self.batch, self.row, self.column].map(|it| it.cast_signed().unsigned_abs());
        Self { batch, row, column }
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
        are_separate(&mut [(self.column, columns), (self.row, rows), (self.batch, batch)])
    }
}

/// [`Strides::separate`] for any strides and their sizes, of which none is 0.
fn are_separate(dimensions: &mut [(usize, usize)]) -> bool {
    dimensions.sort_unstable();
    let mut walked = dimensions.iter().filter(|&&(_, size)| size > 1);
    walked
        .try_fold(1, |len, &(stride, size)| (stride >= len).then(|| len + (size - 1) * stride))
        .is_some()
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

    /// The bytes from its first element to the end of its last.
    pub fn span(self, operand: Operand) -> Result<usize, Error> {
        self.span_of([(1, 0); 2], operand)
    }

    /// The same for a batch of batches, each with its count and its stride.
    pub fn span_of(
        self,
        [outer, batch]: [(usize, usize); 2],
        operand: Operand,
    ) -> Result<usize, Error> {
        let Self { element, size: size @ [rows, columns], strides } = self;
        let sides = [outer, batch, (rows, strides.row), (columns, strides.column)];
        if sides.iter().any(|&(size, _)| size == 0) {
            return Ok(0);
        }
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
        let work = [self.extras.outer.count, self.batch, self.m, self.n, self.k]
            .into_iter()
            .fold(1, usize::saturating_mul);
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
            LhsForm::Plain | LhsForm::Quantized => {
                strided(ty.lhs(), [m / self.extras.experts.rows(), k], self.lhs)
            }
            LhsForm::Narrower(element) => strided(element, [m, k], self.lhs),
            LhsForm::Packed(layout) => layout.panels(),
        };
        [lhs, rhs, strided(self.result(), [m, n], self.out)]
    }

    /// The element of the result.
    pub(crate) fn result(&self) -> Element {
        self.extras.result.unwrap_or(self.ty.out())
    }

    /// Whether sums have to be made elsewhere than in the result, however that lies.
    pub(crate) fn stages(&self) -> bool {
        self.result() != self.ty.sum() || self.extras.reads_result
    }

    /// Whether the kernels may multiply other numbers than those that the bytes stand for.
    pub fn has_offsets(&self) -> bool {
        self.extras.zero_points || self.ty.lhs() == Element::U8
    }

    /// The first of the rules on its extras that it breaks.
    fn broken_rule(&self) -> Option<&'static str> {
        let (Self { ty, batch, extras, .. }, result) = (*self, self.result());
        let is_converted = result.is_float() != ty.sum().is_float() || result.bits() == 8;
        let is_result = (result.bits() == 64) == (ty.sum().bits() == 64)
            && (result.is_float() || !ty.sum().is_float() && matches!(result.bits(), 8 | 32));
        let strides = [self.rhs.strides().map_or(0, |it| it.batch), extras.outer.strides[1]];
        let splits_a_byte = |(stride, count): (usize, usize)| count > 1 && stride % 2 == 1;
        Some(match () {
            () if !is_result => "these sums cannot have that type of result",
            () if self.accumulate && is_converted => {
                "integer sums cannot start from a result of another type"
            }
            () if extras.reads_result && result.bits() == 8 => {
                "a requantized result cannot be read"
            }
            () if extras.zero_points && ty.of_kernels() != MatmulType::S8S8S32 => {
                "only bytes have zero points"
            }
            () if batch.checked_rem(extras.group) != Some(0) => {
                "the group does not divide the batch"
            }
            () if extras.experts != Experts::ONE => return self.broken_rule_of_experts(),
            () if ty.rhs().bits() < 8
                && strides
                    .into_iter()
                    .zip([extras.group, extras.outer.count])
                    .any(splits_a_byte) =>
            {
                "each group and each batch of 4-bit matrices must start a byte"
            }
            () => return None,
        })
    }

    fn broken_rule_of_experts(&self) -> Option<&'static str> {
        let (Self { batch, m, .. }, Extras { experts, group, outer, .. }) = (*self, self.extras);
        Some(match experts.choices {
            _ if !matches!(self.rhs, RhsLayout::Quantized(_)) => {
                "only quantized weights can be experts"
            }
            _ if self.lhs_form == LhsForm::Quantized => {
                "experts take no LHS that is quantized already"
            }
            0 if batch / group != experts.count as usize => {
                "the weights are another batch than the result"
            }
            1.. if batch > 1 || outer.count > 1 => "rows that name their experts cannot be a batch",
            1.. if !m.is_multiple_of(experts.rows()) => {
                "each row of the LHS must name as many experts"
            }
            _ => return None,
        })
    }

    /// The rows in a panel of the LHS, if it is packed.
    pub(crate) fn lhs_panel(&self) -> Option<usize> {
        if let LhsForm::Packed(layout) = self.lhs_form { Some(layout.tile()[0]) } else { None }
    }

    /// The bytes that they span, if the problem is a valid one.
    pub(crate) fn spans(&self) -> Result<[usize; 3], Error> {
        if self.extras.signed {
            let rhs = if let RhsLayout::Strided(it) = self.rhs {
                RhsLayout::Strided(it.forwards())
            } else {
                self.rhs
            };
            let (lhs, out, extras) =
                (self.lhs.forwards(), self.out.forwards(), Extras { signed: false, ..self.extras });
            return Self { lhs, rhs, out, extras, ..*self }.spans();
        }
        let (mut matrices, Extras { outer, group, .. }) = (self.matrices(), self.extras);
        self.broken_rule().map_or(Ok(()), |rule| Err(Error::Extras(rule)))?;
        if self.lhs_form == LhsForm::Quantized {
            // They are one matrix, which says its own size.
            let is_batch = self.batch > 1 || outer.count > 1;
            matrices[0].size = if is_batch { return Err(Error::Activations) } else { [0, 0] };
        }
        let span = |operand: Operand, batch| {
            let axis = (outer.count, outer.strides[operand as usize]);
            matrices[operand as usize]
                .span_of([axis, (batch, matrices[operand as usize].strides.batch)], operand)
        };
        let rhs = match self.rhs.tile() {
            Some(_) => matrices[1].span(Operand::Rhs)?,
            None => span(Operand::Rhs, self.batch / group)?,
        };
        let spans = [span(Operand::Lhs, self.batch)?, rhs, span(Operand::Result, self.batch)?];
        let (Self { batch, m, n, out, .. }, axis) = (*self, (outer.strides[2], outer.count));
        let is_separate = match outer.count {
            1 => out.separate([batch, m, n]),
            _ => {
                spans[2] == 0
                    || are_separate(&mut [(out.column, n), (out.row, m), (out.batch, batch), axis])
            }
        };
        is_separate.then_some(spans).ok_or(Error::Overlap)
    }

    /// The products that have one batch stride in each operand, and the axes that repeat those, the
    /// innermost first.
    pub(crate) fn split(mut self) -> (Self, [Axis; 2]) {
        let (Extras { mut outer, group, .. }, mut groups) = (self.extras, Axis::ONE);
        match &mut self.rhs {
            RhsLayout::Strided(rhs) if group > 1 => {
                let apart = |it: Strides| it.batch.wrapping_mul(group);
                let strides = [apart(self.lhs), mem::take(&mut rhs.batch), apart(self.out)];
                groups = Axis { count: mem::replace(&mut self.batch, group) / group, strides };
            }
            RhsLayout::Strided(_) => {}
            RhsLayout::Packed(_) | RhsLayout::Quantized(_) => outer.strides[1] = 0,
        }
        self.extras = Extras { outer: Axis::ONE, group: 1, ..self.extras };
        (self, [groups, outer])
    }

    /// The same problem in its simplest terms. A batch that shares its RHS and follows on row after
    /// row is one tall matrix. The result must not be empty, for only its memory bounds M and N.
    pub(crate) fn simplified(mut self) -> Self {
        let shares_rhs = !matches!(self.rhs, RhsLayout::Strided(Strides { batch: 1.., .. }));
        if shares_rhs && self.extras.experts.count == 1 && self.batch > 1 {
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
        let [wide, narrow, out] = (!self.has_offsets()).then_some(self.ty.elements())?;
        let (lhs, lhs_form) = match (self.rhs.strides(), self.rhs) {
            (Some(rhs), _) => {
                let form = if narrow == wide { LhsForm::Plain } else { LhsForm::Narrower(narrow) };
                (rhs.simplified(self.k, self.n).transposed(), form)
            }
            // Unpacking it pays only where the result would otherwise be transposed.
            (None, RhsLayout::Packed(layout)) if narrow.bits() >= 32 && self.out.column > 1 => {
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
