//! Checks that the tests which passed cover the catalog. A kernel's test has the kernel's name.

use anyhow::{Result, ensure};
use tilewright_spec::{Isa, Tier, catalog};

use super::{Passed, SAME_BITS};
use crate::machine::Machine;

/// Fails with every test that did not run where it must.
pub(super) fn check(runs: &[(Machine, Passed)]) -> Result<()> {
    // Each machine with SVE has SME at another length.
    let isa = |tier: Tier| if tier == Tier::SME { Isa::Sve } else { tier.isa };
    let members = catalog::members().map(|member| (member.to_string(), isa(member.tier)));
    let transposers = catalog::transposers().map(|pair| (pair.to_string(), pair.tier.isa));
    let kernels = Vec::from_iter(members.chain(transposers));
    let missing = Vec::from_iter(
        (kernels.iter().flat_map(|(name, isa)| missing_kernel(runs, name, *isa)))
            .chain(missing_on(runs, SAME_BITS, Machine::all())),
    );
    ensure!(missing.is_empty(), "these did not run:\n  {}", missing.join("\n  "));
    eprintln!("all {} kernels of the catalog ran", kernels.len());
    Ok(())
}

/// A scalable kernel must run at every vector length, and another kernel anywhere.
fn missing_kernel(runs: &[(Machine, Passed)], name: &str, isa: Isa) -> Option<String> {
    if !isa.is_scalable() {
        return (!runs.iter().any(|(_, passed)| passed.contains(name))).then(|| name.into());
    }
    let lengths = Machine::all().filter(|m| m.arch() == isa.arch() && m.vector_bits.is_some());
    missing_on(runs, name, lengths)
}

fn missing_on(
    runs: &[(Machine, Passed)],
    name: &str,
    machines: impl Iterator<Item = Machine>,
) -> Option<String> {
    let ran = |machine| runs.iter().any(|(m, passed)| *m == machine && passed.contains(name));
    let missed = Vec::from_iter(machines.filter(|&m| !ran(m)).map(|m| m.name));
    (!missed.is_empty()).then(|| format!("{name} on {}", missed.join(", ")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn runs(test: &str, machines: &[&str]) -> Vec<(Machine, Passed)> {
        let run = |name| (Machine::named(name).unwrap(), Passed::from([test.into()]));
        machines.iter().copied().map(run).collect()
    }

    #[test]
    fn a_kernel_of_fixed_length_needs_one_machine() {
        let runs = runs("a", &["tigerlake"]);
        assert_eq!(missing_kernel(&runs, "a", Isa::Avx512), None);
        assert_eq!(missing_kernel(&runs, "b", Isa::Avx512).as_deref(), Some("b"));
    }

    #[test]
    fn a_scalable_kernel_needs_every_length() {
        let runs = runs("a", &["sve128", "sve256", "sve512", "rvv128", "rvv512"]);
        assert_eq!(missing_kernel(&runs, "a", Isa::Sve), None);
        assert_eq!(missing_kernel(&runs, "a", Isa::Rvv).as_deref(), Some("a on rvv1024, rvv256"));
    }

    #[test]
    fn every_kernel_that_did_not_run_is_named() {
        let report = check(&runs(SAME_BITS, &["host"])).unwrap_err().to_string();
        assert!(catalog::members().all(|member| report.contains(&member.to_string())));
        assert!(catalog::transposers().all(|pair| report.contains(&pair.to_string())));
    }
}
