//! What a product with zero points or unsigned bytes wants to know of packed weights.
//!
//! A summary is a little-endian i32 for the sum of each column as it is packed, and then one that is 1
//! if the weights are small. Any two unsigned bytes times a pair of small weights sum within 16 bits.

use super::PackedLayout;
use crate::memory::check_length;
use crate::view::View;
use crate::{Error, sums};
use tilewright_spec::{Element, MatmulType};
use tilewright_ukernels::Cpu;

impl PackedLayout {
    /// The size of a summary.
    pub fn summary_bytes(&self) -> usize {
        self.size()[1].saturating_add(1).saturating_mul(size_of::<i32>())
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
