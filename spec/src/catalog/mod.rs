//! Every generated kernel. Generation, dispatch, tile choice, tests and benchmarks all read this.

mod aarch64;
mod family;
mod form;
mod products;
mod riscv;
mod transposer;
mod x86;

pub use family::{Block, Family};
pub use form::{Edge, Form, Lhs, Rhs, Strided, Variant};
pub use products::{Bytes, Products};
pub use transposer::Transposer;

use crate::{Arch, Tier};

/// The architectures that have generated kernels.
pub const ARCHES: [Arch; 3] = [Arch::X86_64, Arch::Aarch64, Arch::Riscv64];

/// The numbers of rows, and the units, that tiers have pack and unpack kernels for.
type Transposers = &'static [(Tier, &'static [usize], &'static [usize])];

const fn of(arch: Arch) -> (&'static [Family], Transposers) {
    match arch {
        Arch::X86_64 => (x86::FAMILIES, x86::TRANSPOSERS),
        Arch::Aarch64 => (aarch64::FAMILIES, aarch64::TRANSPOSERS),
        Arch::Riscv64 => (riscv::FAMILIES, riscv::TRANSPOSERS),
        Arch::Riscv32 | Arch::Other => (&[], &[]),
    }
}

/// The tallest member of each family. A later family is preferred to an earlier one.
pub const fn families(arch: Arch) -> &'static [Family] {
    of(arch).0
}

/// The families of the matrix units. They stand apart, as no tile is ever chosen for them.
pub const fn units(arch: Arch) -> &'static [Family] {
    match arch {
        Arch::X86_64 => x86::UNITS,
        Arch::Aarch64 => aarch64::UNITS,
        _ => &[],
    }
}

/// Every member of every family, for all architectures.
pub fn members() -> impl Iterator<Item = Family> {
    let units = ARCHES.into_iter().flat_map(units).copied();
    ARCHES.into_iter().flat_map(families).flat_map(|family| family.members()).chain(units)
}

/// Those of mmt4d.
pub fn tiles() -> impl Iterator<Item = Family> {
    members().filter(Family::has_tiles)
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
        let names: HashSet<_> = members().map(|it| it.to_string()).collect();
        assert_eq!(names.len(), members().count());
        assert!(names.contains("mmt4d_s8s4s32_2x8x8_avx2"));
    }

    #[test]
    fn a_cpu_that_can_fuse_never_gets_an_unfused_kernel() {
        let family =
            tiles().find(|family| family.to_string() == "mmt4d_f32f32f32_8x4x1_sse2").unwrap();
        let serves = |Tier { features, .. }| {
            let target = crate::Target { arch: Arch::X86_64, features, vector_bits: 0 };
            family.serves(target, family.tile, family.rounding)
        };
        assert_eq!([Tier::SSE2, Tier::AVX2].map(serves), [true, false]);
    }

    #[test]
    fn a_tile_keeps_its_kernel_on_a_cpu_with_more_features() {
        for family in tiles() {
            let arch = family.tier.isa.arch();
            let features =
                arch.features().iter().fold(family.tier.features, |all, it| all.with(it.1));
            let target = crate::Target { arch, features, vector_bits: 128 };
            let serves =
                |it: Family| it.ty == family.ty && it.serves(target, family.tile, family.rounding);
            assert!(tiles().any(serves), "{family}");
        }
    }

    #[test]
    fn blocks_divide_their_tiles() {
        for family in tiles() {
            let blocks =
                [family.block].into_iter().chain(family.preparation().map(|(_, block)| block));
            blocks.for_each(|block| assert_eq!(family.tile.m0 % block.rows, 0, "{family}"));
        }
    }
}
