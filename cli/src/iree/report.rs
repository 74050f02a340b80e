//! Tells the user what calls our kernels, and why the rest does not.

use std::collections::BTreeMap;

use super::link::Dispatch;
use super::rewrite::Outcome;

/// A line for each contraction that keeps IREE's code, and then the count of the others.
pub fn of_contractions(outcomes: &[Outcome]) -> String {
    let line = |it: &Outcome| {
        Some(format!("{} keeps IREE's code: {}\n", it.description, it.is_tiled.err()?))
    };
    let count = match (outcomes.iter().filter(|it| it.is_tiled.is_ok()).count(), outcomes.len()) {
        (0, 0) => "warning: the module has no sizeable contraction for tilewright's kernels".into(),
        (0, all) => format!("warning: no contraction of {all} calls tilewright's kernels"),
        (some, all) => format!("{some} of {all} contractions call tilewright's kernels"),
    };
    outcomes.iter().filter_map(line).chain([count]).collect()
}

/// How many dispatches call our kernels, or a warning if none does.
pub fn of_dispatches(dispatches: &[Dispatch]) -> String {
    let mut callers = BTreeMap::<&str, usize>::new();
    dispatches.iter().flatten().for_each(|kernel| *callers.entry(kernel).or_default() += 1);
    let each: Vec<_> = callers.iter().map(|(kernel, count)| format!("{count} {kernel}")).collect();
    match (dispatches.iter().filter(|kernels| !kernels.is_empty()).count(), dispatches.len()) {
        (0, 0) => "warning: no dispatch calls tilewright's kernels, as IREE linked none into an \
                   embedded library for llvm-cpu"
            .to_owned(),
        (0, all) => format!(
            "warning: no dispatch of {all} calls tilewright's kernels. Either the model has no \
             matmul that IREE tiles and we have a kernel for on this CPU, or its flags turn off data tiling or ukernels, or \
             link IREE's own"
        ),
        (some, all) => {
            format!("{some} of {all} dispatches call tilewright's kernels: {}", each.join(", "))
        }
    }
}
