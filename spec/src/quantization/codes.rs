//! The small integers that stand for weights, and how they share bytes.

/// A kind of code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Codes {
    /// From 0 to 15.
    Four,
    /// From 0 to 31.
    Five,
    /// From 0 to 63.
    Six,
    /// From 0 to 255. They are stored with the top bit flipped.
    Eight,
    /// Four bits, which choose one of these integers.
    Table(&'static [i8; 16]),
}

/// Some bits of each code of a step. They are `byte >> shift & mask`, for each byte of one tile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the formula says what they are")]
pub struct Field {
    pub tile: usize,
    pub shift: u32,
    pub mask: u8,
}

const fn field(tile: usize, shift: u32, mask: u8) -> Field {
    Field { tile, shift, mask }
}

type Steps = &'static [&'static [Field]];

const FOUR: Steps = &[&[field(0, 0, 0x0F)], &[field(0, 4, 0x0F)]];
const EIGHT: Steps = &[&[field(0, 0, 0xFF)]];
// Most steps lie whole in a tile and take one instruction. The others are made of the bits that are left.
const FIVE: Steps = &[
    &[field(0, 0, 0x1F)],
    &[field(1, 0, 0x1F)],
    &[field(2, 0, 0x1F)],
    &[field(3, 0, 0x1F)],
    &[field(4, 0, 0x1F)],
    &[field(0, 5, 0x07), field(3, 2, 0x18)],
    &[field(1, 5, 0x07), field(4, 2, 0x18)],
    &[field(2, 5, 0x07), field(3, 4, 0x08), field(4, 3, 0x10)],
];
const SIX: Steps = &[
    &[field(0, 0, 0x3F)],
    &[field(1, 0, 0x3F)],
    &[field(2, 0, 0x3F)],
    &[field(0, 6, 0x03), field(1, 4, 0x0C), field(2, 2, 0x30)],
];

impl Codes {
    /// Their width.
    pub const fn bits(self) -> usize {
        match self {
            Self::Four | Self::Table(_) => 4,
            Self::Five => 5,
            Self::Six => 6,
            Self::Eight => 8,
        }
    }

    /// The fields of each step in a *bundle*: the fewest steps that fill whole tiles of bytes.
    pub const fn bundle(self) -> Steps {
        match self {
            Self::Four | Self::Table(_) => FOUR,
            Self::Five => FIVE,
            Self::Six => SIX,
            Self::Eight => EIGHT,
        }
    }

    /// The bytes that hold `count` of them, which must fill those.
    pub const fn bytes(self, count: usize) -> usize {
        count / 8 * self.bits() + count % 8 * self.bits() / 8
    }

    /// What turns a code into its stored bits and back, by exclusive or.
    pub const fn flip(self) -> u8 {
        if matches!(self, Self::Eight) { 0x80 } else { 0 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bundle_has_each_bit_of_its_codes_in_one_bit_of_its_tiles() {
        for codes in [Codes::Four, Codes::Five, Codes::Six, Codes::Eight] {
            let mut tiles = std::vec![0; codes.bytes(codes.bundle().len())];
            for step in codes.bundle() {
                assert_eq!(
                    step.iter().map(|it| u32::from(it.mask)).sum::<u32>() + 1,
                    1 << codes.bits()
                );
                step.iter().for_each(|it| tiles[it.tile] += u32::from(it.mask) << it.shift);
            }
            assert!(tiles.iter().all(|&bits| bits == 0xFF), "{codes:?}");
        }
    }
}
