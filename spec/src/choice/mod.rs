//! Which kernels, and so which tile, a matmul should use on a target.

pub mod iree;

use crate::catalog::{self, Family, Form};
use crate::{MatmulType, Rounding, Target, Tile};

/// The tile of a type that has no generated kernel.
pub const PORTABLE: Tile = Tile::new(8, 8, 4);

/// The families for `ty` that `target` runs, best first, each with its place in the catalog.
#[inline]
pub fn ranked(target: Target, ty: MatmulType) -> impl Iterator<Item = (usize, &'static Family)> {
    let families = catalog::families(target.arch).iter().enumerate().rev();
    families.filter(move |(_, family)| family.ty == ty && family.tier.runs_on(target))
}

/// The tile of the best family that is `wanted`.
#[inline]
fn best(target: Target, ty: MatmulType, wanted: impl Fn(&Family) -> bool) -> Option<Tile> {
    ranked(target, ty).find(|(_, family)| wanted(family)).map(|(_, family)| family.tile_on(target))
}

/// The answer of `iree_uk_query_tile_sizes_2d`, which cannot depend on the matrices' sizes.
pub fn query(target: Target, ty: MatmulType) -> Tile {
    best(target, ty, |it| matches!(it.form, Form::Tiles { queried: true, .. })).unwrap_or(PORTABLE)
}

/// Our fastest tile of mmt4d for a result of `rows` rows, or of any number if that is `None`.
pub fn tuned(target: Target, ty: MatmulType, rows: Option<usize>) -> Tile {
    let tile = best(target, ty, |it| it.has_tiles() && it.rounds(Rounding::Reproducible));
    tile.map_or(PORTABLE, |tile| tile.lowered_to(rows.unwrap_or(usize::MAX)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::MatmulType::*;
    use crate::{Arch, Features};

    fn target(arch: Arch, features: &str, vector_bits: usize) -> Target {
        Target { arch, features: Features::parse(arch, features).unwrap(), vector_bits }
    }

    #[test]
    fn the_query_answers_with_the_best_tier_that_has_the_type() {
        let (sse2, avx2) = (target(Arch::X86_64, "", 0), target(Arch::X86_64, "avx2,fma,f16c", 0));
        assert_eq!(query(sse2, F32F32F32), Tile::new(8, 4, 1));
        assert_eq!(query(sse2, F16F16F32), Tile::new(8, 8, 4));
        assert_eq!(query(avx2, S8S8S32), Tile::new(8, 8, 2));
        let vnni = "avx2,fma,f16c,avx512f,avx512cd,avx512vl,avx512dq,avx512bw,avx512vnni";
        let vnni = target(Arch::X86_64, vnni, 0);
        assert_eq!(query(vnni, S8S8S32), Tile::new(16, 16, 2));
        assert_eq!(tuned(vnni, S8S8S32, None), Tile::new(16, 16, 4));
        assert_eq!(query(target(Arch::Riscv32, "", 0), F32F32F32), Tile::new(8, 8, 4));
    }

    #[test]
    fn a_tuned_tile_is_no_taller_than_it_has_to_be() {
        let avx2 = target(Arch::X86_64, "avx2,fma,f16c", 0);
        let m0 = [Some(1), Some(3), Some(9), None].map(|rows| tuned(avx2, F32F32F32, rows).m0);
        assert_eq!(m0, [1, 4, 8, 8]);
    }
}
