//! mmt4d against the oracle, bit for bit.

use crate::with_guards;
use tilewright_spec::catalog::{self, Family};
use tilewright_spec::{Arch, Isa, MatmulType, Operand, Rounding, Tile};
use tilewright_testkit::oracle::{self, Summation};
use tilewright_testkit::{Data, Edge, Rng, Values};
use tilewright_ukernels::{Cpu, Kernel, Mmt4d, Panels, Stack};

/// A CPU with just the member's features picks it.
pub fn is_chosen_on_its_tier(cpu: Cpu, member: &Family) {
    let cpu = cpu.restrict(member.tier.features);
    let chosen =
        Kernel::new(cpu, member.ty, member.tile_on(cpu.target()), member.rounding).unwrap();
    assert_eq!(chosen.member(), Some(member));
}

pub fn agrees_with_the_oracle(kernel: Kernel, rounding: Rounding) {
    let mut rng = Rng::with_seed(1);
    let summation = match kernel.member().map(|member| member.tier.isa) {
        Some(Isa::Sse) => Summation::Unfused,
        _ => Summation::Fused,
    };
    // Hardware that rounds its own way can be checked only on sums that need no rounding.
    let values: &[_] = match rounding {
        Rounding::Reproducible => &[Values::Any, Values::Extreme, Values::Any],
        _ => &[Values::Exact],
    };
    // Each length takes another path through the unrolled loop, the staging and the tail.
    let one_tile = [0, 1, 2, 3, 4, 7, 8, 9, 16, 27].map(|k| [1, 1, k]);
    let many_tiles =
        [[0, 2, 3], [2, 0, 3], [2, 5, 0], [1, 4, 1], [2, 5, 3], [1, 5, 26], [4, 5, 9], [4, 4, 8]];
    for (size, &values) in one_tile.into_iter().chain(many_tiles).zip(values.iter().cycle()) {
        for accumulate in [false, true] {
            let case = random_case(&mut rng, kernel, size, accumulate, values);
            check(kernel, &case, &case.expected(summation));
        }
    }

    // RVV's kernels also take fewer columns than fill their registers.
    if let Some(member) = kernel.member().filter(|member| member.tier.isa == Isa::Rvv) {
        for n0 in [1, 5, kernel.tile().n0 - 1] {
            let narrower = Kernel::new(
                crate::cpu().restrict(member.tier.features),
                member.ty,
                Tile { n0, ..kernel.tile() },
                rounding,
            )
            .unwrap();
            assert_eq!(narrower.member(), Some(member));
            let case = random_case(&mut rng, narrower, [2, 5, 11], n0 == 5, values[0]);
            check(narrower, &case, &case.expected(summation));
        }
    }

    // Past the sizes at which K and N are cut, only a sample of the result is checked.
    let tile = kernel.tile();
    let steps = 17_000
        / kernel
            .ty()
            .rhs()
            .bytes(tile.n0 * tile.k0)
            .max(kernel.ty().lhs().bytes(tile.m0 * tile.k0));
    if rounding == Rounding::Reproducible
        && kernel.member().is_some_and(|member| catalog::families(Arch::HOST).contains(member))
    {
        let case = random_case(&mut rng, kernel, [4, 37, steps], false, Values::Any);
        let mut out = run(kernel, &case, Edge::End);
        let found = out.clone();
        for column in (0..37 * tile.n0).step_by(tile.n0 - 1) {
            let row = rng.usize(..4 * tile.m0);
            out.set(case.place(row, column), case.element(summation, row, column));
        }
        assert_eq!(found.difference(&out), None, "a large call");
        if kernel.member().is_some_and(|member| member.preparation().is_some()) {
            let small = run(kernel.within(Stack::Small), &case, Edge::End);
            assert_eq!(small.difference(&found), None, "a large call on a small stack");
        }
    }
}

pub fn portable_takes_any_tile(cpu: Cpu, ty: MatmulType) {
    let mut rng = Rng::with_seed(2);
    let roundings =
        [(Rounding::Reproducible, Summation::Fused), (Rounding::EachStep, Summation::EachStep)];
    for (rounding, summation) in roundings.into_iter().cycle().take(24) {
        let k0 = rng.usize(1..4) * if ty.rhs().bits() == 4 { 2 } else { 1 };
        let kernel =
            Kernel::portable(cpu, ty, Tile::new(rng.usize(1..10), rng.usize(1..10), k0), rounding)
                .unwrap();
        let (size, accumulate) = ([rng.usize(..3), rng.usize(..3), rng.usize(..6)], rng.bool());
        let values = if rng.bool() { Values::Any } else { Values::Extreme };
        let case = random_case(&mut rng, kernel, size, accumulate, values);
        check(kernel, &case, &case.expected(summation));
    }
    crate::hazards::are_closed(
        Kernel::portable(cpu, ty, Tile::new(3, 5, 2), Rounding::Reproducible).unwrap(),
    );
}

/// Operands with random offsets and gaps between their panels, and nothing after the last.
pub fn random_case(
    rng: &mut Rng,
    kernel: Kernel,
    size: [usize; 3],
    accumulate: bool,
    values: Values,
) -> oracle::Mmt4d {
    let ([m, n, k], tile) = (size, kernel.tile());
    let operands = Operand::ALL.map(|operand| {
        let element = kernel.ty().elements()[operand as usize];
        let (panels, tiles) = [(m, k), (n, k), (m, n)][operand as usize];
        let len = tiles * tile.of(operand).iter().product::<usize>();
        let mut gap = || if rng.bool() { 0 } else { rng.usize(..9) * (8 / element.bits()).max(1) };
        let (offset, stride) = (gap(), len + gap());
        let end = offset + panels.checked_sub(1).map_or(0, |last| last * stride + len);
        oracle::Panels { data: Data::random(rng, element, end, values), offset, stride }
    });
    oracle::Mmt4d { tile, size, accumulate, operands }
}

/// Checks the whole buffer of the result, with the operands against either guard page.
pub fn check(kernel: Kernel, case: &oracle::Mmt4d, expected: &Data) {
    for edge in [Edge::Start, Edge::End] {
        let (tile, size, accumulate) = (case.tile, case.size, case.accumulate);
        assert_eq!(
            run(kernel, case, edge).difference(expected),
            None,
            "{size:?} of {tile}, accumulate: {accumulate}"
        );
    }
}

/// The buffer of the result, after the kernel has run.
pub fn run(kernel: Kernel, case: &oracle::Mmt4d, edge: Edge) -> Data {
    fn panels<B>(of: &oracle::Panels, data: B) -> Panels<B> {
        Panels { data, offset: of.offset as isize, strides: [of.stride as isize] }
    }
    let ([m, n, k], [lhs, rhs, out]) = (case.size, &case.operands);
    with_guards(|[lhs_room, rhs_room, out_room]| {
        let lhs = panels(lhs, &*lhs_room.place(&lhs.data.bytes, edge));
        let rhs = panels(rhs, &*rhs_room.place(&rhs.data.bytes, edge));
        let result = out_room.place(&out.data.bytes, edge);
        kernel
            .run(Mmt4d { m, n, k, accumulate: case.accumulate }, lhs, rhs, panels(out, result))
            .unwrap();
        Data { element: out.data.element, bytes: result.to_vec() }
    })
}
