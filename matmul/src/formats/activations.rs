//! Activations that are quantized once, for any number of tasks and weights.

use crate::problem::Matrix;
use crate::select::for_weights;
use crate::view::View;
use crate::{Error, Memory, QuantizedLayout, Strides};
use core::ptr;
use tilewright_spec::{Element, Operand};
use tilewright_ukernels::Cpu;
use tilewright_ukernels::cache::LINE;
use tilewright_ukernels::quantized::{Activations, Kernels};

/// How an M×K matrix of f32 lies once it is quantized: a cache line that says so, and then the strips
/// that the kernels read. It suits all weights with the same K and format.
#[derive(Clone, Copy, Debug)]
pub struct ActivationLayout {
    kernels: Kernels,
    size: [usize; 2],
}

/// The words at the start of the line.
type Stamp = [u64; 6];

impl ActivationLayout {
    /// The layout of `rows` rows for products with `weights` on `cpu`.
    pub fn new(cpu: Cpu, weights: QuantizedLayout, rows: usize) -> Result<Self, Error> {
        Self::of(for_weights(cpu, weights.format(), weights.groups()), [rows, weights.size()[0]])
    }

    pub(crate) fn of(kernels: Kernels, size: [usize; 2]) -> Result<Self, Error> {
        let layout = Self { kernels, size };
        let bytes = layout.strips().len().saturating_add(LINE);
        isize::try_from(bytes).map(|_| layout).map_err(|_| Error::TooLarge(Operand::Lhs, size))
    }

    /// The size of the buffer, which must be aligned for f32.
    pub fn bytes(&self) -> usize {
        LINE + self.strips().len()
    }

    /// A row for each strip.
    pub(crate) fn strips(&self) -> Matrix {
        let rows = self.size[0];
        Matrix::dense(
            Element::S8,
            [rows.div_ceil(self.kernels.tile().m0), self.kernels.strip_bytes(rows)],
        )
    }

    /// Quantizes the matrix that `lhs` holds with the given strides, of which `batch` is unused.
    pub fn quantize(&self, lhs: &[u8], strides: Strides, to: &mut [u8]) -> Result<(), Error> {
        // SAFETY: the slices are borrowed.
        unsafe { self.quantize_raw(lhs.into(), strides, to.into()) }
    }

    /// [`quantize`](Self::quantize) for memory that cannot be borrowed.
    ///
    /// # Safety
    /// Each buffer must be null or as long as it says, and they must not overlap.
    pub unsafe fn quantize_raw(
        &self,
        lhs: Memory,
        strides: Strides,
        to: Memory,
    ) -> Result<(), Error> {
        let (size @ [rows, k], element) = (self.size, Element::F32);
        let matrix = Matrix { element, size, strides: strides.simplified(rows, k) };
        let lhs = lhs.holding("LHS", matrix.span(Operand::Lhs)?, element)?;
        let to = to.holding("quantized LHS", self.bytes(), element)?;
        // SAFETY: both buffers were just found to be aligned and long enough.
        unsafe {
            to.cast::<Stamp>().write_unaligned(self.stamp());
            let strips = View::new(to.add(LINE), self.strips(), 0);
            quantize(&self.kernels, View::new(lhs, matrix, 0), rows, |row| row, strips);
        }
        Ok(())
    }

    /// The strips in a buffer, if it was written in this layout.
    ///
    /// # Safety
    /// The buffer must be null, or as long as it says.
    pub(crate) unsafe fn strips_in(&self, buffer: Memory) -> Result<*mut u8, Error> {
        let start = buffer.holding("quantized LHS", LINE, Element::F32)?;
        // SAFETY: the line was just found to be there.
        let found = unsafe { start.cast::<Stamp>().read_unaligned() };
        if !found.into_iter().eq(self.stamp()) {
            return Err(Error::Activations);
        }
        Ok(buffer.holding("quantized LHS", self.bytes(), Element::F32)?.wrapping_add(LINE))
    }

    fn stamp(&self) -> Stamp {
        let ([rows, k], [a, b, c]) = (self.size, self.kernels.strip_form(self.size[0]));
        let [rows, k, a, b, c] = [rows, k, a, b, c].map(|word| word as u64);
        [u64::from_le_bytes(*b"tw activ"), rows, k, a, b, c]
    }
}

/// Quantizes `count` rows of `lhs`, given the number of each, into a row of `strips` for each strip of them.
pub(crate) fn quantize(
    kernels: &Kernels,
    lhs: View<'_>,
    count: usize,
    row: impl Fn(usize) -> usize,
    strips: View<'_, true>,
) {
    let (len, stride, m0) = (lhs.size()[1], lhs.strides()[1], kernels.tile().m0);
    // With no columns, no memory bounds the rows.
    for (index, top) in (0..if len > 0 { count } else { 0 }).step_by(m0).enumerate() {
        let rows = &mut [ptr::null(); Kernels::MOST_ROWS][..m0.min(count - top)];
        (top..)
            .zip(&mut *rows)
            .for_each(|(it, start)| *start = lhs.rows(row(it), 1).pointer().cast_const().cast());
        let strip = strips.part([index, 0], [1, kernels.strip_bytes(rows.len())]);
        // SAFETY: the rows are those of a view, and the strip was cut to its size.
        unsafe { kernels.quantize(Activations { rows, len, stride }, strip.pointer()) };
    }
}
