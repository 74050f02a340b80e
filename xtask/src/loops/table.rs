//! The tables in `docs/kernels.md`: one for each architecture and one of strips, with a line for
//! each family.

use anyhow::{Context, Result};
use tilewright_spec::catalog::{self, Block, Family, Form};
use tilewright_spec::quantization::{GgufType, Scheme};
use tilewright_spec::{Arch, Rounding, Tier};
use xshell::Shell;

use super::{Mmt4d, Shares, cores};

const PAGE: &str = "docs/kernels.md";
const START: &str = "<!-- `cargo xtask loops --bless` writes the tables from here on. -->";
const END: &str = "<!-- The tables end here. -->";

/// The tiers that have run on hardware, and not only on an emulator.
const MEASURED: [Tier; 7] = [
    Tier::SSE2,
    Tier::AVX2_SHORT,
    Tier::AVX2,
    Tier::AVXVNNI,
    Tier::AVX512,
    Tier::AVX512VNNI,
    Tier::AVX512BF16,
];

/// Rewrites stale tables if asked to, and otherwise returns the complaint about them.
pub fn update(sh: &Shell, shares: &Shares, bless: bool) -> Result<Option<String>> {
    let page = sh.read_file(PAGE)?.replace("\r\n", "\n");
    let tables =
        catalog::ARCHES.map(|arch| table(arch, shares)).concat() + &strips() + &quantized();
    let fresh = with_tables(&page, &tables)?;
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
    let families = catalog::families(arch)
        .iter()
        .filter(|it| it.has_tiles())
        .map(|&family| cells(family, shares));
    section(&arch.to_string(), header, families)
}

fn strips() -> String {
    let header =
        ["Tier", "Type", "RHS", "Strips", "Blocks", "Has run on"].map(String::from).to_vec();
    let families = families().filter(|family| matches!(family.form, Form::Strips(_)));
    section("Strips", header, families.map(strip_cells))
}

fn quantized() -> String {
    let header = ["Tier", "Formats", "Tile", "Blocks", "Has run on"].map(String::from).to_vec();
    let cells = |family @ Family { tier, tile, form, .. }| {
        let Form::Quantized(_) = form else { return None };
        let lacked = GgufType::ALL.iter().filter(|it| !family.takes(&Scheme::of(it.format)));
        let lacked = Vec::from_iter(lacked.map(|it| it.name)).join(", ");
        Some(vec![
            tier.name.into(),
            if lacked.is_empty() { "all".into() } else { format!("all but {lacked}") },
            format!("{}×{}", columns(tier, tile.n0), tile.k0),
            blocks(family.members()),
            has_run_on(tier),
        ])
    };
    section("Quantized weights", header, families().filter_map(cells))
}

fn families() -> impl Iterator<Item = Family> {
    catalog::ARCHES.into_iter().flat_map(catalog::families).copied()
}

fn blocks(members: impl Iterator<Item = Family>) -> String {
    Vec::from_iter(members.map(|it| format!("{}×{}", it.block.rows, it.block.panels))).join(" / ")
}

fn section(title: &str, header: Vec<String>, lines: impl Iterator<Item = Vec<String>>) -> String {
    let rule = vec!["---".into(); header.len()];
    let lines = [header, rule].into_iter().chain(lines);
    let lines = String::from_iter(lines.map(|cells| format!("| {} |\n", cells.join(" | "))));
    format!("\n### {title}\n\n{lines}")
}

fn strip_cells(family @ Family { tier, ty, tile, .. }: Family) -> Vec<String> {
    vec![
        tier.name.into(),
        ty.to_string(),
        format!("{:?}", family.rhs()).to_lowercase(),
        format!("{{1…{}}}×{}×{}", tile.m0, columns(tier, tile.n0), tile.k0),
        blocks(family.members().filter(|strip| strip.block.panels > 1)),
        has_run_on(tier),
    ]
}

fn columns(tier: Tier, n0: usize) -> String {
    if tier.isa.is_scalable() { format!("{}v", n0 / 4) } else { n0.to_string() }
}

fn has_run_on(tier: Tier) -> String {
    if MEASURED.contains(&tier) { "[hardware](performance.md)" } else { "emulators only" }.into()
}

fn cells(family: Family, shares: &Shares) -> Vec<String> {
    let Family { tier, ty, tile, rounding, .. } = family;
    let kernels = Vec::from_iter(Mmt4d::of_member(family));
    let rounding = match rounding {
        Rounding::Reproducible => String::new(),
        other => format!(", `{other:?}`"),
    };
    let heights = Vec::from_iter(family.members().map(|it| it.tile.m0.to_string())).join(",");
    let n0 = columns(tier, tile.n0);
    let blocks = kernels[1..].iter().map(|kernel| {
        let Block { rows, panels } = kernel.block;
        format!("{rows}×{panels}{}", if kernel.is_prepared() { " prepared" } else { "" })
    });
    let mut cells = vec![
        tier.name.into(),
        format!("{ty}{rounding}"),
        format!("{{{heights}}}×{n0}×{}", tile.k0),
        Vec::from_iter(blocks).join(" / "),
        has_run_on(tier),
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
        let family = kernel(&tile).member;
        let shares = Shares([((tile, "znver4"), 91), ((block, "znver4"), 99)].into());
        assert_eq!(
            cells(family, &shares).join("|"),
            "avx2|f32f32f32|{1,2,4,8}×8×1|4×3|[hardware](performance.md)|91 / 99|"
        );
    }

    #[test]
    fn a_family_of_strips_shows_its_blocks_of_several_panels() {
        let family = families().find(|it| it.to_string() == "matmul_f32f16f32_6x4v_sve").unwrap();
        assert_eq!(
            strip_cells(family).join("|"),
            "sve|f32f16f32|panels|{1…6}×4v×1|1×4 / 2×2|emulators only"
        );
    }

    #[test]
    fn only_the_tables_are_rewritten() {
        let page = |tables| format!("before\n{START}\n{tables}\n{END}\nafter\n");
        assert_eq!(with_tables(&page("old"), "new").unwrap(), page("new"));
        assert!(with_tables("no marks", "new").is_err());
    }
}
