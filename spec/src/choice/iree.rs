//! The tiles that IREE's compiler of July 2024 picks, whether or not we have a kernel for them.
//! That release has none for riscv64, which gets those of the RVV kernels.

use crate::Element::{self, Bf16, F16, F32, S4, S8, S16, S32, U4};
use crate::{Arch, Target, Tile, aarch64, riscv, x86};

/// IREE's tile for these LHS, RHS and result elements, or `None` where it does not tile them.
///
/// It takes microkernels to be enabled. An element of `None` is a type that no kernel has.
/// `rows` is the result's, if they are few.
/// Tiles that are not `allowed` are passed over, and if none is left the answer is 1×1×1.
pub fn tile(
    target: Target,
    elements: [Option<Element>; 3],
    rows: Option<usize>,
    allowed: impl Fn(Tile) -> bool,
) -> Option<Tile> {
    let tallest = match (target.arch, elements) {
        (Arch::Riscv32, _) => Some(Tile::new(8, 8, 4)),
        (Arch::X86_64, [Some(lhs), Some(rhs), Some(out)]) => on_x86(target, [lhs, rhs, out]),
        (Arch::Aarch64, [Some(lhs), Some(rhs), Some(out)]) => on_aarch64(target, [lhs, rhs, out]),
        (Arch::Riscv64, [Some(lhs), Some(rhs), Some(out)]) => on_riscv64(target, [lhs, rhs, out]),
        _ => None,
    }?;
    Some(narrowed(tallest, rows, allowed))
}

/// Which of `tallest` and its shorter forms IREE picks. VMVX starts from the portable tile.
pub fn narrowed(tallest: Tile, rows: Option<usize>, allowed: impl Fn(Tile) -> bool) -> Tile {
    let tiles = core::iter::successors(Some(tallest), |&tile| {
        (tile.m0 > 1).then(|| Tile { m0: tile.m0.next_power_of_two() / 2, ..tile })
    });
    // The tallest tile wins, unless it pads the rows beyond the next power of two.
    let padded = rows.and_then(usize::checked_next_power_of_two).unwrap_or(usize::MAX);
    let best =
        tiles.filter(|&tile| allowed(tile)).min_by_key(|tile| tile.m0.saturating_sub(padded));
    best.unwrap_or(Tile::new(1, 1, 1))
}

fn are_floats(elements: [Element; 3]) -> bool {
    elements.into_iter().all(Element::is_float)
}

// IREE tests each feature by name: avx512f does not imply avx2 here.
fn on_x86(target: Target, elements: [Element; 3]) -> Option<Tile> {
    let has = |feature| target.features.contains(feature);
    let (m0, n0, k0) = match elements {
        [Bf16, Bf16, F32 | Bf16] if has(x86::AVX512BF16) => (16, 16, 2),
        _ if are_floats(elements) && has(x86::AVX512F) => (16, 16, 1),
        _ if are_floats(elements) && has(x86::AVX) => (8, 8, 1),
        _ if are_floats(elements) => (8, 4, 1),
        [S8, S8, S32] | [S16, S16, S32] if has(x86::AVX512VNNI) || has(x86::AVX512BW) => {
            (16, 16, 2)
        }
        [S8, S8, S32] | [S16, S16, S32] if has(x86::AVX2) => (8, 8, 2),
        [S8, S8, S32] | [S16, S16, S32] => (8, 4, 2),
        [S16, U4, S32] if has(x86::AVX512VNNI) => (1, 32, 8),
        _ => return None,
    };
    Some(Tile::new(m0, n0, k0))
}

fn on_aarch64(target: Target, elements: [Element; 3]) -> Option<Tile> {
    let has = |feature| target.features.contains(feature);
    let (m0, n0, k0) = match elements {
        _ if has(aarch64::SVE) || has(aarch64::SVE2) => return None,
        [Bf16, Bf16, F32 | Bf16] if has(aarch64::BF16) => (8, 8, 4),
        _ if are_floats(elements) => (8, 8, 1),
        [S8, S8, S32] if has(aarch64::I8MM) => (8, 8, 8),
        [S8, S8, S32] if has(aarch64::DOTPROD) => (8, 8, 4),
        [S8, S4, S32] if has(aarch64::I8MM) => (4, 8, 16),
        [S8, S4, S32] if has(aarch64::DOTPROD) => (8, 8, 8),
        [S8, S4, S32] => (4, 16, 2),
        _ => return None,
    };
    Some(Tile::new(m0, n0, k0))
}

fn on_riscv64(target: Target, elements: [Element; 3]) -> Option<Tile> {
    let has = |feature| target.features.contains(feature);
    let (m0, k0) = match elements {
        _ if !has(riscv::V) => return None,
        [F16, F16, F32 | F16] if has(riscv::ZVFH) => (7, 1),
        [F16, F16, F32 | F16] if has(riscv::ZVFHMIN) => (6, 1),
        [F32, F32, F32] | [Bf16, Bf16, F32 | Bf16] | [S8, S8, S32] | [S16, S16, S32] => (7, 1),
        [S8, S4, S32] => (7, 2),
        _ => return None,
    };
    Some(Tile::new(m0, target.vector_bits.max(128) / 8, k0))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::choice::{PORTABLE, query};
    use crate::{Features, MatmulType};

    fn tile(
        arch: Arch,
        features: &str,
        elements: [Element; 3],
        rows: Option<usize>,
    ) -> Option<[usize; 3]> {
        let target =
            Target { arch, features: Features::parse(arch, features).unwrap(), vector_bits: 256 };
        super::tile(target, elements.map(Some), rows, |_| true)
            .map(|tile| [tile.m0, tile.n0, tile.k0])
    }

    #[test]
    fn rows_are_padded_to_a_power_of_two() {
        let m0 = |rows| tile(Arch::X86_64, "avx512f", [F32; 3], rows).unwrap()[0];
        assert_eq!([Some(1), Some(3), Some(7), Some(9), None].map(m0), [1, 4, 8, 16, 16]);
    }

    #[test]
    fn a_feature_implies_no_other() {
        assert_eq!(tile(Arch::X86_64, "avx2", [F32; 3], None), Some([8, 4, 1]));
        assert_eq!(tile(Arch::X86_64, "avx512f", [S8, S8, S32], None), Some([8, 4, 2]));
    }

    #[test]
    fn some_matmuls_stay_untiled_though_a_kernel_exists() {
        assert_eq!(tile(Arch::Aarch64, "", [S8, S8, S32], None), None);
        assert_eq!(tile(Arch::Aarch64, "sve", [F32; 3], None), None);
        assert_eq!(tile(Arch::X86_64, "avx2", [S8, S4, S32], None), None);
    }

    #[test]
    fn an_rvv_tile_follows_the_vector_length_and_narrows_to_four() {
        assert_eq!(tile(Arch::Riscv64, "v", [F32; 3], Some(5)), Some([7, 32, 1]));
        assert_eq!(tile(Arch::Riscv64, "v,zvfhmin", [F16; 3], Some(3)), Some([4, 32, 1]));
    }

    #[test]
    fn rvv_tiles_are_those_of_the_catalog() {
        let arch = Arch::Riscv64;
        for list in ["", "v", "v,zvfhmin", "v,zvfh", "v,zvfhmin,zvfh,zvfbfwma"] {
            let features = Features::parse(arch, list).unwrap();
            let target = Target { arch, features, vector_bits: 512 };
            for &ty in MatmulType::ALL {
                let tile = super::tile(target, ty.elements().map(Some), None, |_| true);
                assert_eq!(tile.unwrap_or(PORTABLE), query(target, ty), "{ty} with {list}");
            }
        }
    }
}
