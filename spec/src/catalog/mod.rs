//! Every generated kernel. Generation, dispatch, tile choice, tests and benchmarks all read this.

mod row;
mod transposer;

pub use row::{Block, Row};
pub use transposer::Transposer;

use crate::MatmulType::*;
use crate::Recipe::*;
use crate::Tier;
use row::family;

/// The widest tile of each family of mmt4d kernels. A later family is preferred to an earlier one.
#[rustfmt::skip]
pub const FAMILIES: &[Row] = &[
    family(Tier::SSE2, F32F32F32, Fma).tile(8, 4, 1).block(4, 2),
    family(Tier::SSE2, S8S8S32, WordDot).tile(8, 4, 2).block(4, 2),
    family(Tier::SSE2, S16S16S32, WordDot).tile(8, 4, 2).block(4, 2),

    family(Tier::AVX2, F32F32F32, Fma).tile(8, 8, 1).block(4, 3),
    family(Tier::AVX2, F16F16F32, Fma).tile(8, 8, 1).block(4, 3),
    family(Tier::AVX2, F16F16F16, Fma).tile(8, 8, 1).block(4, 3),
    family(Tier::AVX2, Bf16Bf16F32, Fma).tile(8, 8, 1).block(4, 3),
    family(Tier::AVX2, Bf16Bf16Bf16, Fma).tile(8, 8, 1).block(4, 3),
    family(Tier::AVX2, S8S8S32, WordDot).tile(8, 8, 2).block(4, 2).prepared(Winograd, 4, 2),
    family(Tier::AVX2, S16S16S32, WordDot).tile(8, 8, 2).block(4, 2),
    family(Tier::AVX2, S16S8S32, WordDot).tile(8, 8, 2).block(4, 2),
    family(Tier::AVX2, S16U4S32, WordDot).tile(8, 8, 8).prepared(WordDot, 8, 1),
    family(Tier::AVX2, S8S4S32, ByteDot).tile(8, 8, 8).prepared(ByteDot, 8, 1),
];

/// The rows and units of each tier's pack and unpack kernels. Later ones are preferred.
#[rustfmt::skip]
const TRANSPOSERS: &[(Tier, &[usize], &[usize])] = &[
    (Tier::SSE2, &[2, 4, 8], &[1, 2, 4, 8]),
    (Tier::AVX2, &[2, 4, 8], &[1, 2, 4, 8]),
    (Tier::AVX2, &[8], &[16, 32]),
];

/// Every tile of every family, for all architectures.
pub fn rows() -> impl DoubleEndedIterator<Item = Row> {
    FAMILIES.iter().flat_map(|family| family.heights().map(|m0| family.narrowed(m0)))
}

/// Every pair of pack and unpack kernels, for all architectures.
pub fn transposers() -> impl DoubleEndedIterator<Item = Transposer> {
    TRANSPOSERS.iter().flat_map(|&(tier, rows, units)| {
        rows.iter()
            .flat_map(move |&rows| units.iter().map(move |&unit| Transposer { tier, rows, unit }))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::HashSet;
    use std::string::ToString;

    #[test]
    fn names_are_unique() {
        let names: HashSet<_> = rows().map(|row| row.to_string()).collect();
        assert_eq!(names.len(), rows().count());
        assert!(names.contains("mmt4d_s8s4s32_2x8x8_avx2"));
    }

    #[test]
    fn blocks_divide_their_tiles() {
        for row in rows() {
            let blocks = row.span.into_iter().chain(row.prepared.map(|(_, block)| block));
            blocks.for_each(|block| assert_eq!(row.tile.m0 % block.rows, 0, "{row}"));
        }
    }
}
