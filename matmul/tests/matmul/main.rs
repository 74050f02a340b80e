//! Whole matmuls against the oracle, bit for bit and between guard pages: on every strip kernel of
//! the catalog, and on random problems of every type. A kernel that this CPU lacks is ignored.

mod case;
mod epilogue;
mod fast;
mod quantized;
mod refusals;
mod strips;
mod units;

use case::Case;
use libtest_mimic::{Arguments, Trial};
use std::process::ExitCode;
use tilewright_matmul::Caches;
use tilewright_spec::catalog::{self, Form};
use tilewright_spec::{Arch, Features, MatmulType, Operand, Rounding, choice};
use tilewright_testkit::{Rng, amx};
use tilewright_ukernels::Cpu;

/// So small that modest problems are cut in every dimension.
const TINY: Caches = Caches { l1: 4 << 10, l2: 16 << 10 };

fn main() -> ExitCode {
    let cpu = Cpu::detect();
    let mut trials = Vec::new();
    for (place, family) in catalog::families(Arch::HOST).iter().enumerate() {
        let (lesser, is_run) =
            (cpu.restrict(family.tier.features), family.tier.runs_on(cpu.target()));
        trials.extend(family.members().filter_map(|member| {
            let test = match member.form {
                Form::Tiles { .. } | Form::Unit => return None,
                Form::Strips(_) => {
                    trial(member, move || strips::every_variant(lesser, place, member))
                }
                Form::Quantized(_) => {
                    trial(member, move || quantized::every_format(lesser, place, member))
                }
            };
            Some(test.with_ignored_flag(!is_run))
        }));
    }
    for &family in catalog::units(Arch::HOST) {
        let is_run = family.tier.runs_on(cpu.target()) && amx::is_granted();
        trials.push(
            trial(family, move || units::random_problems(cpu, family)).with_ignored_flag(!is_run),
        );
    }
    // A name says whose kernels run, so that a slow emulator can tell what would be new.
    let baseline = cpu.restrict(Features::NONE);
    for &ty in MatmulType::ALL {
        let mut ranked = choice::ranked(cpu.target(), ty.of_kernels());
        let best = ranked.find(|(_, family)| family.rounds(Rounding::Reproducible));
        let tier = best.map_or("portable", |(_, family)| family.tier.name);
        trials.push(trial(format!("random_{ty}_{tier}"), move || random_problems(cpu, ty)));
        trials.push(trial(format!("random_{ty}_baseline"), move || random_problems(baseline, ty)));
        if ty.rhs().bits() >= 32 || ty.of_kernels() == MatmulType::S8S8S32 {
            for (tier, cpu) in [(tier, cpu), ("baseline", baseline)] {
                trials.push(trial(format!("random_epilogues_{ty}_{tier}"), move || {
                    epilogue::random_problems(cpu, ty)
                }));
            }
        }
    }
    let mut ranked = choice::ranked(cpu.target(), MatmulType::S8S8S32);
    let best = ranked.find(|(_, family)| matches!(family.form, Form::Quantized(_)));
    for (name, cpu) in
        [(best.map_or("portable", |(_, it)| it.tier.name), cpu), ("baseline", baseline)]
    {
        trials.push(trial(format!("random_quantized_{name}"), move || {
            quantized::random_problems(cpu)
        }));
    }
    trials.push(trial("a_tall_lhs_is_copied_for_many_slabs", move || strips::tall_and_wide(cpu)));
    trials.push(trial("short_rows_get_their_epilogue", move || strips::short_rows(cpu)));
    trials.push(trial("fast_sums_a_long_k_in_sections", move || fast::long_sums(cpu)));
    trials.push(trial("fast_bits_depend_on_no_cache_or_task", move || fast::same_bits(cpu)));
    trials.push(trial("weights_in_the_tiles_of_the_first_release_multiply", move || {
        released_tiles(cpu)
    }));
    trials.push(trial("quantized_tasks_give_the_same_bits", move || quantized::several_tasks(cpu)));
    trials.push(trial("experts_are_a_batch_or_are_named_by_rows", move || quantized::experts(cpu)));
    trials.push(trial("tasks_cut_two_batch_axes", move || epilogue::several_tasks(cpu)));
    trials.push(trial("quantized_imports_lose_nothing", quantized::imports_lose_nothing));
    trials.push(trial("bad_problems_are_refused", move || refusals::of_problems(cpu)));
    trials.push(trial("bad_operands_are_refused", move || refusals::of_operands(cpu)));
    trials.push(trial("an_empty_input_may_have_any_strides", move || refusals::empty_inputs(cpu)));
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

/// That release multiplied all but an f32 LHS by weights in the tiles of mmt4d, on some CPU.
fn released_tiles(cpu: Cpu) {
    let mut rng = Rng::with_seed(7);
    for &ty in MatmulType::ALL.iter().filter(|ty| ty.lhs().bits() < 32) {
        let tile = Some(choice::tuned(cpu.target(), ty.of_kernels(), None).of(Operand::Rhs));
        Case { prepacked: true, tile, ..Case::random(&mut rng, ty, [1, 9, 35, 21]) }
            .check(cpu, TINY, 1, &mut rng);
    }
}

fn random_problems(cpu: Cpu, ty: MatmulType) {
    let mut rng = Rng::with_seed(2);
    let count = if ty.lhs().bits() >= 32 { 120 } else { 40 };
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
        let case = Case::random(&mut rng, ty, size);
        let case = if round % 5 == 2 { case.fast() } else { case };
        case.check(cpu, caches, 1, &mut rng);
    }
    strips::tiny_batches(cpu, ty);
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
