//! `cargo xtask loops`: checks the K loop of each mmt4d and strip kernel in the release build, and
//! models the speed of the former on cores that we need not have.

mod cores;
mod k_loop;
mod listing;
mod model;
mod multiply;
mod table;

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use tilewright_generator::Kernel;
use tilewright_spec::Arch;
use tilewright_spec::catalog::{self, Block, Family};
use xshell::Shell;

use crate::target::{AARCH64, RISCV64, X86_64};
use crate::{Target, apt, archive};
use cores::Core;
use k_loop::KLoop;
use listing::Listing;

/// Each version of LLVM has its own models, and so its own figures.
const MCA: &str = "llvm-mca-22";
const OBJDUMP: &str = "llvm-objdump-22";

/// What to look at. The default checks everything and changes nothing.
#[derive(Default, clap::Args)]
pub struct Options {
    /// Take only the kernels with this in their names, and model the narrow ones too.
    filter: Option<String>,
    /// Rewrite the table in docs/kernels.md.
    #[arg(long, conflicts_with = "filter")]
    bless: bool,
}

/// Fails if a kernel is missing, spills, calls or misses its threshold, or if the docs are stale.
pub fn run(options: &Options) -> Result<()> {
    let sh = crate::workspace()?;
    let filter = options.filter.as_deref();
    let mut kernels = Vec::from_iter(catalog::members().flat_map(Kernel::of));
    kernels.retain(|kernel| !matches!(kernel, Kernel::Prepare(..)));
    kernels.retain(|kernel| kernel.to_string().contains(filter.unwrap_or_default()));
    ensure!(!kernels.is_empty(), "no kernel has `{}` in its name", filter.unwrap_or(""));

    set_up()?;
    let mut faults = Vec::new();
    let loops = k_loops(&sh, &kernels, &mut faults)?;
    let sound = loops.len();
    let loops = loops.into_iter().filter_map(|(kernel, k_loop)| Some((Mmt4d::of(kernel)?, k_loop)));
    let loops = Vec::from_iter(loops.filter(|(it, _)| filter.is_some() || it.has_widest_tile()));
    let shares = model::shares(&loops)?;
    for (kernel, _) in &loops {
        faults.extend(report(kernel, &shares));
    }
    println!("{sound} of {} kernels have a K loop with no spill and no call", kernels.len());

    if filter.is_none() && sound == kernels.len() {
        faults.extend(table::update(&sh, &shares, options.bless)?);
    }
    ensure!(faults.is_empty(), "the kernels fail these checks:\n{}", faults.join("\n"));
    Ok(())
}

/// Installs LLVM's tools if they are missing.
pub(crate) fn set_up() -> Result<()> {
    apt::require(&crate::workspace()?, &[(MCA, "llvm-22")])
}

/// A kernel that multiplies tiles.
struct Mmt4d {
    kernel: Kernel,
    name: String,
    member: Family,
    block: Block,
}

impl Mmt4d {
    fn of(kernel: Kernel) -> Option<Self> {
        let (member, block) = match kernel {
            Kernel::Tile(member) => (member, Block { rows: member.tile.m0, panels: 1 }),
            Kernel::Span(member) => (member, member.block),
            Kernel::Prepared(member, _, block) => (member, block),
            _ => return None,
        };
        Some(Self { kernel, name: kernel.to_string(), member, block })
    }

    /// The kernel for one tile of `member`, and then those for its blocks.
    fn of_member(member: Family) -> impl Iterator<Item = Self> {
        Kernel::of(member).into_iter().filter_map(Self::of)
    }

    fn arch(&self) -> Arch {
        self.member.tier.isa.arch()
    }

    fn is_prepared(&self) -> bool {
        matches!(self.kernel, Kernel::Prepared(..))
    }

    fn has_widest_tile(&self) -> bool {
        catalog::families(self.arch()).contains(&self.member)
    }

    /// Whether no kernel of its family holds more sums. Of two equals, large calls run the prepared one.
    fn is_widest(&self) -> bool {
        let rank = |it: &Self| (it.products_per_step(), it.is_prepared());
        let no_wider = |other: Self| rank(&other) <= rank(self);
        self.has_widest_tile() && Self::of_member(self.member).all(no_wider)
    }

    /// The products in one step, with scalable vectors at 128 bits.
    fn products_per_step(&self) -> usize {
        self.block.rows * self.block.panels * self.member.tile.n0 * self.member.tile.k0
    }
}

/// Modelled speeds in percent of peak, by the name of the kernel and of the core.
#[derive(Default)]
struct Shares(HashMap<(String, &'static str), u32>);

impl Shares {
    fn get(&self, kernel: &Mmt4d, core: &Core) -> Option<u32> {
        self.0.get(&(kernel.name.clone(), core.name)).copied()
    }
}

/// The kernels whose K loops are sound. What is wrong with each of the others goes into `faults`.
fn k_loops(
    sh: &Shell,
    kernels: &[Kernel],
    faults: &mut Vec<String>,
) -> Result<Vec<(Kernel, KLoop)>> {
    let mut loops = Vec::new();
    for arch in catalog::ARCHES {
        let kernels = Vec::from_iter(kernels.iter().filter(|it| it.tier().isa.arch() == arch));
        if kernels.is_empty() {
            continue;
        }
        let target = Target::set_up(match arch {
            Arch::X86_64 => X86_64,
            Arch::Aarch64 => AARCH64,
            _ => RISCV64,
        })?;
        let listing =
            Listing::of_archive(sh, arch, &archive::build(&archive::KERNELS, &target, None)?)?;
        for &kernel in kernels {
            let code = |kernel: Kernel| listing.function(&kernel.to_string());
            let function = code(kernel).or_else(|| twins(kernel).find_map(code));
            let function = function.context("it is not in the archive");
            match function.and_then(|function| KLoop::find(arch, function)) {
                Ok(k_loop) if matches!(kernel, Kernel::Unit(_)) && !k_loop.keeps_a_unit_busy() => {
                    faults.push(format!("{kernel}: its K loop has more loads than multiplies"))
                }
                Ok(k_loop) => loops.push((kernel, k_loop)),
                Err(fault) => faults.push(format!("{kernel}: {fault}")),
            }
        }
    }
    Ok(loops)
}

/// The kernels with the same code. The archive has one function for them all, under any of the names.
fn twins(kernel: Kernel) -> impl Iterator<Item = Kernel> {
    let code = |it: Kernel| Some(it.source().ok()?.split_once(&it.to_string())?.1.to_owned());
    let (own, isa) = (code(kernel), kernel.tier().isa);
    tilewright_generator::kernels().filter(move |&it| it.tier().isa == isa && code(it) == own)
}

/// Prints a kernel's shares, and returns the thresholds that it misses.
fn report(kernel: &Mmt4d, shares: &Shares) -> Vec<String> {
    let (mut line, mut misses) = (format!("{:56} modelled:", kernel.name), Vec::new());
    for core in cores::of(kernel.arch()) {
        let Some(share) = shares.get(kernel, core) else { continue };
        line += &format!("  {} {share:3}%", core.name);
        if let Some(threshold) = core.threshold(kernel).filter(|&threshold| share < threshold) {
            let miss = format!(
                "{}: models at {share}% on {}, under its threshold of {threshold}%",
                kernel.name, core.name
            );
            match core.known_miss(kernel) {
                Some(reached) if share >= reached => println!("a known miss, {miss}"),
                _ => misses.push(miss),
            }
        }
    }
    println!("{line}");
    misses
}

#[cfg(test)]
mod tests {
    use super::*;

    pub(super) fn kernel(name: &str) -> Mmt4d {
        tilewright_generator::kernels().filter_map(Mmt4d::of).find(|it| it.name == name).unwrap()
    }

    #[test]
    fn only_a_kernel_with_the_same_code_is_a_twin() {
        let tile = kernel("mmt4d_f32f32f32_8x8x1_avx2");
        let twins = twins(Kernel::Span(Family { block: tile.block, ..tile.member }));
        assert_eq!(Vec::from_iter(twins.map(|twin| twin.to_string())), [tile.name]);
    }

    #[test]
    fn the_widest_kernel_is_the_largest_block_of_the_widest_tile() {
        assert!(kernel("mmt4d_f32f32f32_8x8x1_avx2_block4x3").is_widest());
        assert!(!kernel("mmt4d_f32f32f32_8x8x1_avx2").is_widest());
        assert!(!kernel("mmt4d_f32f32f32_4x8x1_avx2_block4x3").is_widest());
    }
}
