//! What a product with zero points or unsigned bytes wants to know of packed weights.
//!
//! A summary is a little-endian i32 for the sum of each column as it is packed, and then one that is 1
//! if the weights are small. Any two unsigned bytes times a pair of small weights sum within 16 bits.

use super::PackedLayout;
use crate::memory::check_length;
use crate::sink::Numbers;
use crate::view::View;
use crate::{Error, Memory, sums};
use tilewright_spec::{Element, MatmulType};
use tilewright_ukernels::Cpu;

/// A summary that is long enough for so many columns, from one of them on.
#[derive(Clone, Copy)]
pub struct Summary {
    first: *const u32,
    columns: usize,
    column: usize,
}

impl Summary {
    fn bytes(columns: usize) -> usize {
        columns.saturating_add(1).saturating_mul(size_of::<i32>())
    }

    pub fn checked(memory: Memory, columns: usize) -> Result<Self, Error> {
        let first = memory.holding("summary", Self::bytes(columns), Element::S8)?.cast();
        Ok(Self { first, columns, column: 0 })
    }

    pub fn from(self, column: usize) -> Self {
        Self { column, ..self }
    }

    pub fn sums(self) -> Numbers {
        Numbers {
            element: Element::S32,
            data: self.first.wrapping_add(self.column).cast(),
            strides: [0, 1],
        }
    }

    /// # Safety
    /// Its memory must be valid.
    pub unsafe fn is_small(self) -> bool {
        // SAFETY: the caller vouches for it.
        unsafe { self.first.add(self.columns).read_unaligned() == 1 }
    }
}

impl PackedLayout {
    /// The size of a summary.
    pub fn summary_bytes(&self) -> usize {
        Summary::bytes(self.size()[1])
    }

    /// The size of the packed matrix where it is stored for products of type `ty`. With an unsigned
    /// LHS, its summary follows it.
    pub fn stored_bytes(&self, ty: MatmulType) -> usize {
        self.bytes().saturating_add(if ty.lhs() == Element::U8 { self.summary_bytes() } else { 0 })
    }

    /// Writes any summary that follows the packed matrix in its [`stored_bytes`](Self::stored_bytes).
    pub fn complete(&self, cpu: Cpu, stored: &mut [u8]) -> Result<(), Error> {
        check_length("packed RHS", stored, self.bytes())?;
        let (packed, summary) = stored.split_at_mut(self.bytes());
        if summary.is_empty() { Ok(()) } else { self.summarize(cpu, packed, summary) }
    }

    /// Writes the summary of packed weights, which must be bytes.
    pub fn summarize(&self, cpu: Cpu, packed: &[u8], summary: &mut [u8]) -> Result<(), Error> {
        check_length("packed RHS", packed, self.bytes())?;
        check_length("summary", summary, self.summary_bytes())?;
        // SAFETY: the slice was just found to hold the panels.
        let panels: View<'_> = unsafe { View::new(packed.as_ptr().cast_mut(), self.panels(), 0) };
        let (words, n) = (summary.as_chunks_mut().0, self.size()[1]);
        words[..n].fill([0; _]);
        sums::of_panels(cpu, panels, self.tile(), n, |column, part| {
            words[column] = i32::from_le_bytes(words[column]).wrapping_add(part).to_le_bytes();
        });
        let is_large = |pair: &[u8; 2]| {
            let [a, b] = pair.map(|byte| i16::from(byte.cast_signed()));
            (a + b).abs() > 128
        };
        let has_large = packed[..self.bytes()]
            .as_chunks()
            .0
            .iter()
            .fold(false, |any, pair| any | is_large(pair));
        words[n] = i32::from(!has_large).to_le_bytes();
        Ok(())
    }
}
