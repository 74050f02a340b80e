//! Whole matmuls on the matrix units.

use crate::TINY;
use crate::case::Case;
use std::sync::atomic::Ordering::Relaxed;
use tilewright_matmul::{Caches, Choice};
use tilewright_spec::catalog::Family;
use tilewright_spec::{Element, Features, MatmulType, Rounding, Tier, x86};
use tilewright_testkit::{Rng, Values};
use tilewright_ukernels::Cpu;
use tilewright_ukernels::units::{RUNS, Unit};

/// The CPU with the word that a C caller gives.
fn granted(cpu: Cpu, tier: Tier) -> Cpu {
    let word = if tier == Tier::AMX { x86::AMX_STATE } else { Features::NONE };
    // SAFETY: these tests are ignored unless the system has granted it.
    unsafe { Cpu::assume(cpu.features().with(word)) }
}

/// Bochs reads every byte as unsigned, and so there the unit is not taken up unless it is granted.
fn reads_signs(cpu: Cpu) -> bool {
    Unit::of(cpu, MatmulType::S8S8S32, Rounding::Reproducible).is_some()
}

pub fn random_problems(cpu: Cpu, family: Family) {
    let (mut rng, is_sound) = (Rng::with_seed(22), reads_signs(cpu));
    let others: &[_] = match family.ty {
        MatmulType::U8S8S32 if is_sound => &[MatmulType::U8U8S32],
        MatmulType::F16F16F32 => &[MatmulType::F16F16F16],
        MatmulType::Bf16Bf16F32 => &[MatmulType::Bf16Bf16Bf16],
        _ => &[],
    };
    for round in 0..12 {
        let ty = others.first().filter(|_| round % 3 == 2).map_or(family.ty, |&it| it);
        let mut size = [1 + usize::from(round == 7), 64, 64, 64];
        size[1..].iter_mut().filter(|_| round > 1).for_each(|side| *side += rng.usize(..40));
        size[1 + round % 3] += if round > 8 { 110 } else { 0 };
        let mut case = Case { prepacked: round % 2 == 1, ..Case::random(&mut rng, ty, size) };
        case.strides[1].batch *= usize::from(!case.prepacked);
        if family.rounding == Rounding::Fast {
            case = case.fast();
        } else if !is_sound {
            case.values = Values::Positive;
        } else if ty.rhs().bits() == 8 && round % 4 == 0 {
            (case.extras.zero_points, case.has_more) = (true, true);
        }
        // The least CPU of its tier has neither SVE nor the vectors that weights are best packed for.
        let cpu = if round % 4 == 3 { cpu.restrict(family.tier.features) } else { cpu };
        let before = RUNS.load(Relaxed);
        case.check(
            granted(cpu, family.tier),
            if rng.bool() { TINY } else { Caches::COMMON },
            1,
            &mut rng,
        );
        assert!(RUNS.load(Relaxed) > before, "the unit did not run in round {round}");
    }
    is_chosen_only_where_it_wins(granted(cpu, family.tier), family);
    if family.ty.lhs() == Element::S8 {
        // Right on the unit, or else on the vectors that take over from a wrong one.
        let before = RUNS.load(Relaxed);
        let tasks = Case::row_major(family.ty, [1, 160, 150, 200]).check(cpu, TINY, 2, &mut rng);
        assert_eq!((tasks, RUNS.load(Relaxed) > before), (2, is_sound));
    }
}

fn is_chosen_only_where_it_wins(cpu: Cpu, family: Family) {
    let is_chosen = |[m, n, k]: [usize; 3], rounding| {
        let (mut choices, case) =
            (Vec::new(), Case { rounding, ..Case::row_major(family.ty, [1, m, n, k]) });
        Choice::each(cpu, &case.problem(), |it| choices.push(it)).unwrap();
        let best = choices.iter().min_by(|a, b| a.cycles().total_cmp(&b.cycles()));
        format!("{:?}", best.unwrap()).ends_with(&family.to_string())
    };
    assert!(is_chosen([512; 3], family.rounding));
    assert_eq!(
        is_chosen([512; 3], Rounding::Reproducible),
        family.rounding == Rounding::Reproducible
    );
    assert!(![[32; 3], [4, 4096, 4096]].into_iter().any(|it| is_chosen(it, family.rounding)));
}
