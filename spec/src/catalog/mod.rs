//! Every generated kernel. Generation, dispatch, tile choice, tests and benchmarks all read this.

mod aarch64;
mod quantized;
mod riscv;
mod row;
mod strip;
mod transposer;
mod x86;

pub use quantized::Quantized;
pub use row::{Block, Row};
pub use strip::Strip;
pub use transposer::Transposer;

use crate::{Arch, Tier};

/// The architectures that have generated kernels.
pub const ARCHES: [Arch; 3] = [Arch::X86_64, Arch::Aarch64, Arch::Riscv64];

/// The numbers of rows, and the units, that tiers have pack and unpack kernels for.
type Transposers = &'static [(Tier, &'static [usize], &'static [usize])];

const fn of(arch: Arch) -> (&'static [Row], Transposers, &'static [Strip]) {
    match arch {
        Arch::X86_64 => (x86::FAMILIES, x86::TRANSPOSERS, x86::STRIPS),
        Arch::Aarch64 => (aarch64::FAMILIES, aarch64::TRANSPOSERS, aarch64::STRIPS),
        Arch::Riscv64 => (riscv::FAMILIES, riscv::TRANSPOSERS, riscv::STRIPS),
        Arch::Riscv32 | Arch::Other => (&[], &[], &[]),
    }
}

/// The rows of each tile of a family: the powers of two below its tallest, and that one.
pub(crate) fn heights(tallest: usize) -> impl Iterator<Item = usize> {
    (1..=tallest).filter(move |&m0| m0 == tallest || m0.is_power_of_two())
}

/// The widest tile of each family of mmt4d kernels. A later family is preferred to an earlier one.
pub const fn families(arch: Arch) -> &'static [Row] {
    of(arch).0
}

/// Every tile of every family, for all architectures.
pub fn rows() -> impl Iterator<Item = Row> {
    ARCHES.into_iter().flat_map(families).flat_map(|family| family.members())
}

/// The tallest strip of each family of matmul kernels. A later family is preferred.
pub const fn strip_families(arch: Arch) -> &'static [Strip] {
    of(arch).2
}

/// Every strip of every family, for all architectures.
pub fn strips() -> impl Iterator<Item = Strip> {
    ARCHES.into_iter().flat_map(strip_families).flat_map(|family| family.members())
}

/// The tallest kernel of each family for quantized weights, for all architectures. A later family is
/// preferred.
pub const fn quantized_families() -> &'static [Quantized] {
    quantized::FAMILIES
}

/// Every kernel of those families.
pub fn quantized() -> impl Iterator<Item = Quantized> {
    quantized::FAMILIES.iter().flat_map(|family| family.members())
}

/// Every pair of pack and unpack kernels, for all architectures. Later ones are preferred.
pub fn transposers() -> impl DoubleEndedIterator<Item = Transposer> {
    ARCHES.into_iter().flat_map(|arch| of(arch).1).flat_map(|&(tier, rows, units)| {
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
    fn a_cpu_that_can_fuse_never_gets_an_unfused_kernel() {
        let row = rows().find(|row| row.to_string() == "mmt4d_f32f32f32_8x4x1_sse2").unwrap();
        let serves = |Tier { features, .. }| {
            let target = crate::Target { arch: Arch::X86_64, features, vector_bits: 0 };
            row.serves(target, row.tile, row.rounding)
        };
        assert_eq!([Tier::SSE2, Tier::AVX2].map(serves), [true, false]);
    }

    #[test]
    fn a_tile_keeps_its_kernel_on_a_cpu_with_more_features() {
        for row in rows() {
            let arch = row.tier.isa.arch();
            let features = arch.features().iter().fold(row.tier.features, |all, it| all.with(it.1));
            let target = crate::Target { arch, features, vector_bits: 128 };
            let serves = |it: Row| it.ty == row.ty && it.serves(target, row.tile, row.rounding);
            assert!(rows().any(serves), "{row}");
        }
    }

    #[test]
    fn blocks_divide_their_tiles() {
        for row in rows() {
            let blocks = row.span.into_iter().chain(row.prepared.map(|(_, block)| block));
            blocks.for_each(|block| assert_eq!(row.tile.m0 % block.rows, 0, "{row}"));
        }
    }
}
