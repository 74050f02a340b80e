//! The tables in `docs/kernels.md`: one for each architecture, with a line for each family.

use anyhow::{Context, Result};
use tilewright_spec::catalog::{self, Block, Row};
use tilewright_spec::{Arch, Rounding, Tier};
use xshell::Shell;

use super::{Mmt4d, Shares, cores};

const PAGE: &str = "docs/kernels.md";
const START: &str = "<!-- `cargo xtask loops --bless` writes the tables from here on. -->";
const END: &str = "<!-- The tables end here. -->";

/// The tiers that have run on hardware, and not only on an emulator.
const MEASURED: [Tier; 2] = [Tier::SSE2, Tier::AVX2];

/// Rewrites stale tables if asked to, and otherwise returns the complaint about them.
pub fn update(sh: &Shell, shares: &Shares, bless: bool) -> Result<Option<String>> {
    let page = sh.read_file(PAGE)?.replace("\r\n", "\n");
    let fresh = with_tables(&page, &catalog::ARCHES.map(|arch| table(arch, shares)).concat())?;
    if bless {
        sh.write_file(PAGE, fresh)?;
    } else if fresh != page {
        return Ok(Some(format!("{PAGE} is stale: run `cargo xtask loops --bless`")));
    }
    Ok(None)
}

fn with_tables(page: &str, tables: &str) -> Result<String> {
    let parts =
        page.split_once(START).and_then(|(head, rest)| Some((head, rest.split_once(END)?.1)));
    let (head, tail) = parts.with_context(|| format!("{PAGE} needs `{START}` and then `{END}`"))?;
    Ok(format!("{head}{START}\n{tables}\n{END}{tail}"))
}

fn table(arch: Arch, shares: &Shares) -> String {
    let mut header = ["Tier", "Type", "Tiles", "Blocks", "Has run on"].map(String::from).to_vec();
    header.extend(cores::of(arch).map(|core| format!("{}, modelled %", core.name)));
    let rule = vec!["---".into(); header.len()];
    let families = catalog::families(arch).iter().map(|&family| cells(family, shares));
    let lines = [header, rule].into_iter().chain(families);
    let lines = String::from_iter(lines.map(|cells| format!("| {} |\n", cells.join(" | "))));
    format!("\n### {arch}\n\n{lines}")
}

fn cells(family: Row, shares: &Shares) -> Vec<String> {
    let Row { tier, ty, tile, rounding, .. } = family;
    let kernels = Vec::from_iter(Mmt4d::of_row(family));
    let rounding = match rounding {
        Rounding::Reproducible => String::new(),
        other => format!(", `{other:?}`"),
    };
    let heights = Vec::from_iter(family.heights().map(|m0| m0.to_string())).join(",");
    let n0 = if tier.isa.is_scalable() { format!("{}v", tile.n0 / 4) } else { tile.n0.to_string() };
    let blocks = kernels[1..].iter().map(|kernel| {
        let Block { rows, panels } = kernel.block;
        format!("{rows}×{panels}{}", if kernel.is_prepared() { " prepared" } else { "" })
    });
    let mut cells = vec![
        tier.name.into(),
        format!("{ty}{rounding}"),
        format!("{{{heights}}}×{n0}×{}", tile.k0),
        Vec::from_iter(blocks).join(" / "),
        if MEASURED.contains(&tier) { "[hardware](performance.md)" } else { "emulators only" }
            .into(),
    ];
    cells.extend(cores::of(tier.isa.arch()).map(|core| {
        let shares = kernels.iter().filter_map(|kernel| shares.get(kernel, core));
        Vec::from_iter(shares.map(|share| share.to_string())).join(" / ")
    }));
    cells
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::loops::tests::kernel;

    #[test]
    fn a_family_shows_its_tile_and_then_its_block() {
        let [tile, block] = ["", "_block4x3"].map(|end| format!("mmt4d_f32f32f32_8x8x1_avx2{end}"));
        let family = kernel(&tile).row;
        let shares = Shares([((tile, "znver4"), 91), ((block, "znver4"), 99)].into());
        assert_eq!(
            cells(family, &shares).join("|"),
            "avx2|f32f32f32|{1,2,4,8}×8×1|4×3|[hardware](performance.md)|91 / 99|"
        );
    }

    #[test]
    fn only_the_tables_are_rewritten() {
        let page = |tables| format!("before\n{START}\n{tables}\n{END}\nafter\n");
        assert_eq!(with_tables(&page("old"), "new").unwrap(), page("new"));
        assert!(with_tables("no marks", "new").is_err());
    }
}
