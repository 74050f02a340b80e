//! Whole matmuls against the oracle, bit for bit and between guard pages: on every strip kernel of
//! the catalog, and on random problems of every type. A kernel that this CPU lacks is ignored.

mod case;
mod quantized;
mod refusals;

use case::Case;
use libtest_mimic::{Arguments, Trial};
use std::process::ExitCode;
use tilewright_matmul::Caches;
use tilewright_spec::catalog::{self, Strip};
use tilewright_spec::{Arch, Features, MatmulType};
use tilewright_testkit::Rng;
use tilewright_ukernels::Cpu;

/// So small that modest problems are cut in every dimension.
const TINY: Caches = Caches { l1: 4 << 10, l2: 16 << 10 };

fn main() -> ExitCode {
    let cpu = Cpu::detect();
    let mut trials = Vec::new();
    for strip in catalog::strips().filter(|strip| strip.tier.isa.arch() == Arch::HOST) {
        let test = trial(strip, move || every_block(cpu.restrict(strip.tier.features), strip));
        trials.push(test.with_ignored_flag(!strip.tier.runs_on(cpu.target())));
    }
    for row in catalog::quantized().filter(|row| row.tier.isa.arch() == Arch::HOST) {
        let test =
            trial(row, move || quantized::every_format(cpu.restrict(row.tier.features), row));
        trials.push(test.with_ignored_flag(!row.tier.runs_on(cpu.target())));
    }
    for (name, cpu) in [("native", cpu), ("baseline", cpu.restrict(Features::NONE))] {
        for &ty in MatmulType::ALL {
            trials.push(trial(format!("random_{ty}_{name}"), move || random_problems(cpu, ty)));
        }
        trials.push(trial(format!("random_quantized_{name}"), move || {
            quantized::random_problems(cpu)
        }));
    }
    trials.push(trial("quantized_tasks_give_the_same_bits", move || quantized::several_tasks(cpu)));
    trials.push(trial("quantized_imports_lose_nothing", quantized::imports_lose_nothing));
    trials.push(trial("bad_problems_are_refused", move || refusals::of_problems(cpu)));
    trials.push(trial("bad_operands_are_refused", move || refusals::of_operands(cpu)));
    trials.push(trial("an_empty_result_may_have_any_sizes", move || refusals::empty_results(cpu)));
    trials.push(trial("workspace_is_bounded_by_the_caches", move || {
        refusals::bounded_workspace(cpu)
    }));

    // Some emulators have no threads.
    let arguments = Arguments { test_threads: Some(1), ..Arguments::from_args() };
    libtest_mimic::run(&arguments, trials).exit_code()
}

fn trial(name: impl ToString, test: impl FnOnce() + Send + 'static) -> Trial {
    Trial::test(name.to_string(), || {
        test();
        Ok(())
    })
}

/// Widths that take the widest block, one panel, and each kind of edge.
fn every_block(cpu: Cpu, strip: Strip) {
    let (n0, mut rng) = (strip.tile_on(cpu.target()).n0, Rng::with_seed(1));
    for (edge, k) in [(0, 0), (0, 19), (1, 8), (n0 / 2, 1), (n0 / 2 + 1, 3), (n0 - 1, 11)] {
        for prepacked in [false, true] {
            let size = [1, strip.rows, (strip.panels + 1) * n0 + edge, k];
            let case =
                Case { prepacked, accumulate: rng.bool(), ..Case::row_major(strip.ty, size) };
            case.check(cpu, Caches::COMMON, 1, &mut rng);
        }
    }
    // Only a long row is swept.
    if strip.has_sweep() {
        for (accumulate, k) in [(true, Strip::SWEPT_STEPS), (false, 3 * Strip::SWEPT_STEPS + 1)] {
            let size = [1, 1, Strip::WIDE + n0 + 1, k];
            Case { accumulate, ..Case::row_major(strip.ty, size) }.check(cpu, TINY, 1, &mut rng);
        }
    }
    // A panel is packed on the way only if more strips follow, and the RHS does not fit in L1.
    if strip.has_packing() {
        for accumulate in [false, true] {
            let size = [1, 2 * strip.rows + 1, 2 * n0 + 1, 150];
            Case { accumulate, ..Case::row_major(strip.ty, size) }.check(cpu, TINY, 1, &mut rng);
        }
    }
}

fn random_problems(cpu: Cpu, ty: MatmulType) {
    let mut rng = Rng::with_seed(2);
    let count = if ty.lhs().bits() == 32 { 120 } else { 40 };
    for round in 0..count {
        let mut size = [rng.usize(..=5).max(2) - 2 + usize::from(round % 8 > 0), 0, 0, 0];
        size[1..].fill_with(|| {
            [0, 1, 1, 2, 5, 9, 17, 33, 40, 70][rng.usize(usize::from(round % 4 > 0)..10)]
                + rng.usize(..9) / 6
        });
        size[0] = size[0].min(if rng.bool() { 1 } else { 3 });
        if round % 10 == 9 {
            // One long dimension, for the blocking along it.
            size = [1, size[1].min(20), size[2].min(20), size[3].min(20)];
            size[rng.usize(1..4)] = rng.usize(300..700);
        }
        let caches = if rng.bool() { TINY } else { Caches::COMMON };
        Case::random(&mut rng, ty, size).check(cpu, caches, 1, &mut rng);
    }
    // Enough work for several tasks, which must give the same bits as one.
    if cpu.features() != Features::NONE && matches!(ty, MatmulType::F32F32F32 | MatmulType::S8S4S32)
    {
        for (size, threads) in [([1, 130, 150, 240], 2), ([3, 9, 500, 330], 4)] {
            assert!(
                Case::random(&mut rng, ty, size).check(cpu, Caches::COMMON, threads, &mut rng) > 1
            );
        }
    }
}
