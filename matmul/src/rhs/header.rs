//! The header that says what a packed RHS is, wherever its bytes have been kept.

use super::{PackedLayout, RhsLayout};
use crate::QuantizedLayout;
use tilewright_spec::MatmulType;
use tilewright_spec::quantization::WeightFormat;

/// How a header starts. The version of the format follows, as a digit.
const MAGIC: u64 = u64::from_le_bytes(*b"twpackd\0");

/// Eight little-endian words: `twpackd` and the version, the type, K, N, N0, K0, and for quantized
/// weights their group and their format. It fills a cache line, so tiles after it are as well aligned
/// as it is.
///
/// The type is its [`MatmulType::code`]. The format has a byte for each of its [`WeightFormat::numbers`].
#[derive(Clone, Copy, Debug)]
pub struct Header(pub [u8; Self::BYTES]);

impl Header {
    /// Its size.
    pub const BYTES: usize = 64;

    /// The header of a packed RHS for matmuls of type `ty`. A strided one has none.
    pub fn new(ty: MatmulType, layout: RhsLayout) -> Option<Self> {
        let ([k, n], [n0, k0], group, format) = match layout {
            RhsLayout::Strided(_) => return None,
            RhsLayout::Packed(layout) => (layout.size(), layout.tile(), 0, [0; 3]),
            RhsLayout::Quantized(layout) => {
                let (numbers, group) = layout.format().numbers();
                (layout.size(), layout.tile(), group, numbers.map(|it| it as u8))
            }
        };
        let ty = ty.code() as usize;
        let mut bytes = [0; Self::BYTES];
        let words = [MAGIC | u64::from(b'0' + layout.version()) << 56]
            .into_iter()
            .chain([ty, k, n, n0, k0, group].map(|word| word as u64));
        bytes
            .as_chunks_mut()
            .0
            .iter_mut()
            .zip(words)
            .for_each(|(to, word)| *to = word.to_le_bytes());
        bytes[56..59].copy_from_slice(&format);
        Some(Self(bytes))
    }

    /// What it says, if [`new`](Self::new) could have written it.
    pub fn read(&self) -> Option<(MatmulType, RhsLayout)> {
        let word = |index: usize| usize::try_from(self.word(index)).ok();
        let ty = MatmulType::of_code(self.word(1).try_into().ok()?)?;
        let (k, n, tile) = (word(2)?, word(3)?, [word(4)?, word(5)?]);
        let layout = match self.word(7).to_le_bytes() {
            [0, ..] => RhsLayout::Packed(PackedLayout::with_tile(ty.rhs(), k, n, tile)?),
            [bits, scale, offset, ..] => {
                let format =
                    WeightFormat::numbered([bits, scale, offset].map(u32::from), word(6)?)?;
                RhsLayout::Quantized(QuantizedLayout::with_tile(format, k, n, tile).ok()?)
            }
        };
        (Self::new(ty, layout)? == *self).then_some((ty, layout))
    }

    /// Whether it starts as a header of any version does.
    pub fn has_magic(&self) -> bool {
        self.word(0) << 8 == MAGIC << 8
    }

    fn word(&self, index: usize) -> u64 {
        u64::from_le_bytes(self.0.as_chunks().0[index])
    }
}

/// Comparing the arrays whole would call the C library.
impl PartialEq for Header {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        (0..8).fold(0, |differences, index| differences | self.word(index) ^ other.word(index)) == 0
    }
}
