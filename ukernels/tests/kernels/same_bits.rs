//! One inexact f32 product has the same bits on every instruction set, tile and vector length.

use crate::mmt4d::run;
use tilewright_spec::{Arch, Element, Isa, MatmulType, Rounding, Tile, catalog};
use tilewright_testkit::Edge;
use tilewright_testkit::oracle::{Mmt4d, Panels};
use tilewright_ukernels::{Cpu, Kernel};

const SIZE: [usize; 3] = [19, 37, 83];
/// The digest of the product, which every machine must arrive at.
const DIGEST: u64 = 0xB2DF_6BB0_2A98_7D5F;

fn lhs(row: usize, k: usize) -> f32 {
    (row * 31 + k * 17) as f32 % 23.0 / 7.0 - 1.5
}

fn rhs(column: usize, k: usize) -> f32 {
    (column * 13 + k * 29) as f32 % 19.0 / 3.0 - 3.1
}

fn digest(element: impl Fn(usize, usize) -> f32) -> u64 {
    let bits =
        (0..SIZE[0] * SIZE[1]).map(|index| element(index / SIZE[1], index % SIZE[1]).to_bits());
    bits.fold(0, |digest: u64, bits| (digest ^ u64::from(bits)).wrapping_mul(0x0100_0000_01B3))
}

pub fn everywhere(cpu: Cpu) {
    let chain = |step: fn(f32, f32, f32) -> f32| {
        digest(|i, j| (0..SIZE[2]).fold(0.0, |sum, k| step(lhs(i, k), rhs(j, k), sum)))
    };
    assert_eq!(chain(f32::mul_add), DIGEST);
    assert_ne!(chain(|a, b, sum| a * b + sum), DIGEST, "the data must tell roundings apart");

    let members =
        catalog::tiles().filter(|it| it.ty == MatmulType::F32F32F32 && it.tier.isa != Isa::Sse);
    let generated =
        members.filter(|it| it.tier.isa.arch() == Arch::HOST).filter_map(|it| Kernel::of(cpu, &it));
    let portable =
        Kernel::portable(cpu, MatmulType::F32F32F32, Tile::new(8, 8, 4), Rounding::Reproducible);
    for kernel in generated.chain(portable) {
        let case = packed(kernel.tile());
        let out = run(kernel, &case, Edge::End);
        assert_eq!(digest(|i, j| out.get(case.place(i, j)) as f32), DIGEST, "{kernel:?}");
    }
}

fn packed(tile: Tile) -> Mmt4d {
    let [m, n, k] =
        [SIZE[0].div_ceil(tile.m0), SIZE[1].div_ceil(tile.n0), SIZE[2].div_ceil(tile.k0)];
    let operand = |value: fn(usize, usize) -> f32, panels, width| {
        Panels::from_fn(Element::F32, [panels, k], [width, tile.k0], |line, k| {
            if k < SIZE[2] { value(line, k).into() } else { 0.0 }
        })
    };
    let out = Panels::from_fn(Element::F32, [m, n], [tile.m0, tile.n0], |_, _| f64::NAN);
    Mmt4d {
        tile,
        size: [m, n, k],
        accumulate: false,
        operands: [operand(lhs, m, tile.m0), operand(rhs, n, tile.n0), out],
    }
}
