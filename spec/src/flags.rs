//! The flag words of IREE's ukernel ABI. Each constant is IREE's, less the `IREE_UK_FLAG_` prefix.

use crate::MatmulType::{self, *};
use crate::{Element, Operand};

/// The bits that hold the type of an mmt4d, pack or unpack, or the operand of a query.
pub const TYPE_MASK: u32 = 0xFF;
/// mmt4d adds to the result instead of overwriting it.
pub const MMT4D_ACCUMULATE: u32 = 0x100;
/// mmt4d may use a tile that has no kernel of its own.
pub const MMT4D_ALLOW_GENERIC_FALLBACK_TILE_FUNCTION: u32 = 0x200;
/// mmt4d sums a 16-bit result in f32 and rounds it once.
pub const MMT4D_SKIP_INTERMEDIATE_ROUNDINGS: u32 = 0x400;
/// The answer of `iree_uk_mmt4d_info` when the tile has a generated kernel.
pub const MMT4D_INFO_HAVE_ARCHITECTURE_SPECIFIC_TILE_FUNCTION: u32 = 1;
/// The one type of a convolution.
pub const CONV_NCHWC_TYPE_F32F32F32: u32 = 1;
/// A convolution adds to the result instead of overwriting it.
pub const CONV_NCHWC_ACCUMULATE: u32 = 0x100;
/// It may use a tile that has no kernel of its own.
pub const CONV_NCHWC_ALLOW_GENERIC_FALLBACK_TILE_FUNCTION: u32 = 0x200;
/// The answer of `iree_uk_conv_nchwc_info` when the tile has a generated kernel.
pub const CONV_NCHWC_INFO_HAVE_ARCHITECTURE_SPECIFIC_TILE_FUNCTION: u32 = 1;
/// pack and unpack swap the last two dimensions of the packed side.
pub const TRANSPOSE_INNER: u32 = 0x100;
/// pack and unpack swap the first two dimensions of the packed side.
pub const TRANSPOSE_OUTER: u32 = 0x200;
/// The bits that hold the operation of a query.
pub const QUERY_TILE_SIZES_OPERATION_MASK: u32 = 0xFF00;

/// A field of a flag word that numbers a list from 1.
#[derive(Clone, Copy, Debug)]
pub struct Field<T: 'static> {
    /// The list.
    pub values: &'static [T],
    shift: u32,
}

/// The `MMT4D_TYPE_` field.
#[rustfmt::skip]
pub const MMT4D_TYPE: Field<MatmulType> = Field {
    values: &[
        F32F32F32, S8S8S32, F16F16F32, F16F16F16, Bf16Bf16F32, Bf16Bf16Bf16,
        S16S16S32, S16U4S32, S16S8S32, S8S4S32,
    ],
    shift: 0,
};

/// The `PACK_TYPE_` and `UNPACK_TYPE_` field.
pub const PACK_TYPE: Field<Element> = Field {
    values: &[Element::F32, Element::S8, Element::S32, Element::F16, Element::Bf16],
    shift: 0,
};

/// The `QUERY_TILE_SIZES_OPERAND_ROLE_` field.
pub const QUERY_OPERAND: Field<Operand> = Field { values: &Operand::ALL, shift: 0 };

/// The `QUERY_TILE_SIZES_OPERATION_` field, which has only the first six types.
pub const QUERY_OPERATION: Field<MatmulType> =
    Field { values: MMT4D_TYPE.values.split_at(6).0, shift: 8 };

impl<T: Copy + PartialEq> Field<T> {
    /// The value that `flags` holds, if it is a valid one.
    #[inline]
    pub fn decode(self, flags: u32) -> Option<T> {
        let number = (flags >> self.shift & TYPE_MASK) as usize;
        self.values.get(number.wrapping_sub(1)).copied()
    }

    /// The bits for `value`, if the ABI can express it.
    pub fn encode(self, value: T) -> Option<u32> {
        let index = self.values.iter().position(|&known| known == value)?;
        Some((index as u32 + 1) << self.shift)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_have_the_values_of_the_abi() {
        assert_eq!(MMT4D_TYPE.encode(S8S4S32), Some(0xA));
        assert_eq!(MMT4D_TYPE.decode(0x708), Some(S16U4S32));
        assert_eq!(PACK_TYPE.encode(Element::S32), Some(3));
        assert_eq!(QUERY_OPERAND.decode(0x102), Some(Operand::Rhs));
        assert_eq!(QUERY_OPERATION.encode(Bf16Bf16Bf16), Some(0x600));
    }

    #[test]
    fn values_outside_a_field_are_refused() {
        assert_eq!(MMT4D_TYPE.decode(0x100), None);
        assert_eq!(MMT4D_TYPE.decode(0xB), None);
        assert_eq!(QUERY_OPERATION.encode(S16S16S32), None);
    }
}
