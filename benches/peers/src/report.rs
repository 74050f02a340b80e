//! The results as text: every rate for the terminal, and the tables of `docs/performance.md`.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use tilewright_spec::quantization::GgufType;

use crate::chart;
use crate::race::Race;
use crate::sections::{AGAINST_PEERS, Section, Series};

const BEGIN: &str = "<!-- `cargo xtask peers` writes from here -->\n";
const END: &str = "<!-- to here -->";
const CHART: &str = "peers.svg";

/// The figures that sum up a series, each with its name.
fn summary(series: &Series) -> Vec<(String, String)> {
    let (title, worst) = (&series.title, series.worst());
    let lowest = ratio(worst.map(|(figure, _)| figure));
    if !series.section.has_mean() {
        return vec![(title.clone(), lowest)];
    }
    let shape = worst.map_or(String::new(), |(_, shape)| format!(" ({shape})"));
    let mut figures = vec![
        (format!("{title}: geometric mean"), ratio(series.mean())),
        (format!("{title}: worst shape{shape}"), lowest),
    ];
    if series.section.is_sweep() {
        let share = format!("{} of {}", series.below(0.7), series.races.len());
        figures.push((format!("{title}: under 0.7×"), share));
    }
    figures
}

/// Rounds down, so that a ratio never reads better than it is.
pub fn ratio(figure: Option<f64>) -> String {
    figure.map_or("no rival".into(), |figure| format!("{:.2}×", (figure * 100.0).floor() / 100.0))
}

fn left_out(all: &[Series]) -> impl Iterator<Item = String> {
    all.iter().flat_map(|series| {
        let reasons = series.races.iter().flat_map(|race| &race.left_out);
        reasons.map(|why| format!("Left out of \"{}\": {why}.\n", series.title))
    })
}

pub fn for_terminal(all: &[Series], rounds: u32) -> String {
    let mut text = format!(
        "Best of {rounds} rounds: our ratio, our time, then GOP/s for us and the rivals.\n"
    );
    for series in all {
        text += &format!("\n{}\n", series.title);
        for race in &series.races {
            let (shape, ours) = (race.shape.to_string(), race.ours.rate());
            let time = Duration::from_secs_f64(race.shape.operations() / ours / 1e9);
            text += &format!("{shape:>22} {:>7} {time:>8.1?} {ours:6.1} ", ratio(race.ratio()));
            text.extend(race.ranking().iter().map(|it| format!(" {:5.1} {}", it.rate(), it.name)));
            text += "\n";
        }
    }
    text += "\n";
    text.extend(left_out(all));
    for (what, figure) in all.iter().flat_map(summary) {
        text += &format!("{figure:>10}  {what}\n");
    }
    text
}

/// `columns` all have the same shapes.
fn markdown(all: &[Series], columns: &[&Series], seed: u64) -> String {
    let row = |first: String, cell: &dyn Fn(&Series) -> String| {
        let cells = Vec::from_iter(columns.iter().map(|series| cell(series)));
        format!("| {first} | {} |\n", cells.join(" | "))
    };
    let mut text = format!("\n![Our rate over the best peer's, for each shape]({CHART})\n\n");
    text += &row("M×N×K".into(), &|series| series.title.clone());
    text += &row("---".into(), &|_| "---".into());
    for (index, race) in columns[0].races.iter().enumerate() {
        text += &row(race.shape.to_string(), &|series| cell(&series.races[index]));
    }
    text += "\n| Ratio | Measured |\n| --- | --- |\n";
    let is_quantized = |it: &&Series| matches!(it.section, Section::Quantized | Section::Memory);
    let (quantized, others): (Vec<_>, Vec<_>) = all.iter().partition(is_quantized);
    for (what, figure) in others.into_iter().flat_map(summary) {
        text += &format!("| {what} | {figure} |\n");
    }
    text += "\n| Quantized weights, 4096×4096 | 1 row | 128 rows | 1 row, from memory |\n| --- | --- | --- | --- |\n";
    for (index, ty) in GgufType::ALL.iter().enumerate() {
        let races =
            quantized.iter().skip(index).step_by(GgufType::ALL.len()).flat_map(|it| &it.races);
        let cells =
            Vec::from_iter(races.map(|race| format!("{} = {}", cell(race), ratio(race.ratio()))));
        text += &format!("| {} | {} |\n", ty.name, cells.join(" | "));
    }
    text += &format!("\nThe sweep is that of `--seed {seed}`.\n");
    text.extend(left_out(all));
    text + "\n"
}

fn cell(race: &Race) -> String {
    let best = race.ranking().first().map(|best| format!("{:.1} {}", best.rate(), best.name));
    format!("**{:.1}** / {}", race.ours.rate(), best.as_deref().unwrap_or("no peer"))
}

/// Rewrites the chart, and what is between the markers.
pub fn write_docs(all: &[Series], seed: u64) -> Result<()> {
    let docs = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs");
    let path = docs.join("performance.md");
    let page = fs::read_to_string(&path).context("cannot read docs/performance.md")?;
    let parts = || {
        let (before, rest) = page.split_once(BEGIN)?;
        Some((before, rest.split_once(END)?.1))
    };
    let (before, after) = parts().context("docs/performance.md has lost its markers")?;
    let columns = Vec::from_iter(all.iter().filter(|it| AGAINST_PEERS.contains(&it.section)));
    replace(&docs.join(CHART), &chart::svg(&columns)?)?;
    replace(&path, &[before, BEGIN, &markdown(all, &columns, seed), END, after].concat())?;
    println!("Wrote docs/performance.md and docs/{CHART}.");
    Ok(())
}

fn replace(path: &Path, text: &str) -> Result<()> {
    let write = || {
        let mut file = atomic_write_file::AtomicWriteFile::open(path)?;
        file.write_all(text.as_bytes())?;
        file.commit()
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
