//! The modules that `tilewright-ukernels` includes: one architecture's kernels, and their tables.

use crate::asm::OverBudget;
use crate::kernel::Kernel;
use crate::x86::{Prepared, preparation};
use std::collections::BTreeMap;
use std::fmt::Display;
use tilewright_spec::catalog::{self, Block, Row};
use tilewright_spec::{Arch, MatmulType, Operand};

/// The mmt4d kernels of `arch` for `types`, and `entries(ty, m0)`, which lists them best first.
pub fn mmt4d_module(arch: Arch, types: &[MatmulType]) -> Result<String, OverBudget> {
    let mut table = Table::default();
    let families = catalog::families(arch).iter().enumerate().rev();
    for (index, family) in families.filter(|(_, family)| types.contains(&family.ty)) {
        for row in family.members() {
            let key = format!("(MatmulType::{:?}, {})", row.ty, row.tile.m0);
            table.add(key, mmt4d_entry(index, row), Kernel::of_row(row))?;
        }
    }
    Ok(table.finish("ty: MatmulType, m0: usize", "(ty, m0)"))
}

/// The pack and unpack kernels of `arch`, and `entries(rows, unit)`, which lists them best first.
pub fn pack_module(arch: Arch) -> Result<String, OverBudget> {
    let mut table = Table::default();
    for pair in catalog::transposers().rev().filter(|pair| pair.tier.isa.arch() == arch) {
        let [pack, unpack] = [Kernel::Pack(pair), Kernel::Unpack(pair)];
        let entry = format!(
            "Entry {{ tier: Tier::{}, pack: {pack}, unpack: {unpack} }}",
            pair.tier.name.to_uppercase()
        );
        table.add(format!("({}, {})", pair.rows, pair.unit), entry, [pack, unpack].into_iter())?;
    }
    Ok(table.finish("rows: usize, unit: usize", "(rows, unit)"))
}

/// The strip kernels of `arch` for `types`, and `entries(family)`, which lists them by their rows.
pub fn strips_module(arch: Arch, types: &[MatmulType]) -> Result<String, OverBudget> {
    let mut table = Table::default();
    let families = catalog::strip_families(arch).iter().enumerate();
    for (index, family) in families.filter(|(_, family)| types.contains(&family.ty)) {
        for strip in family.members() {
            let (panels, wide) = (strip.panels, Kernel::Strip(strip, strip.panels));
            let half = optional(strip.has_half().then_some(Kernel::HalfStrip(strip)));
            let masked = optional(strip.has_masks().then_some(Kernel::MaskedStrip(strip)));
            let packing = optional(strip.has_packing().then_some(Kernel::PackingStrip(strip)));
            let sweep = optional(strip.has_sweep().then_some(Kernel::Sweep(strip)));
            let entry = format!(
                "Entry {{ panels: {panels}, wide: {wide}, one: {strip}, half: {half}, masked: {masked}, packing: {packing}, sweep: {sweep} }}"
            );
            table.add(index.to_string(), entry, Kernel::of_strip(strip))?;
        }
    }
    Ok(table.finish("family: usize", "family"))
}

/// The kernels of `arch` for quantized weights, and `entries(family)`, which lists them lowest first.
pub fn quantized_module(arch: Arch) -> Result<String, OverBudget> {
    let mut table = Table::default();
    for (index, family) in catalog::quantized_families().iter().enumerate() {
        for row in family.members().filter(|row| row.tier.isa.arch() == arch) {
            let entry = format!("Entry {{ block: {:?}, run: {row} }}", row.block());
            table.add(index.to_string(), entry, [Kernel::Quantized(row)].into_iter())?;
        }
    }
    Ok(table.finish("family: usize", "family"))
}

fn mmt4d_entry(family: usize, row: Row) -> String {
    let block_kernel =
        |block: Block, kernel: Kernel| format!("BlockKernel {{ block: {block:?}, run: {kernel} }}");
    let span = row.span.map(|block| block_kernel(block, Kernel::Span(row, block)));
    let prepared = row.prepared.map(|(recipe, block)| {
        let kernel = block_kernel(block, Kernel::Prepared(row, recipe, block));
        let [lhs, rhs] = [Operand::Lhs, Operand::Rhs].map(|operand| Kernel::Prepare(row, recipe, operand));
        let Prepared { depth, row_bytes, deep_row_bytes, .. } = preparation(recipe, row.tile.k0);
        let step_bytes = deep_row_bytes * row.tile.m0 / depth;
        format!("Prepared {{ kernel: {kernel}, prepare: [{lhs}, {rhs}], step_bytes: {step_bytes}, row_bytes: {row_bytes}, depth: {depth} }}")
    });
    let [span, prepared] = [span, prepared].map(optional);
    let m0 = row.tile.m0;
    format!(
        "Entry {{ row: FAMILIES[{family}].narrowed({m0}), tile: {row}, span: {span}, prepared: {prepared} }}"
    )
}

/// The source of an `Option`.
fn optional(value: Option<impl Display>) -> String {
    value.map_or("None".into(), |value| format!("Some({value})"))
}

/// Kernels, and their entries under the patterns that find them.
#[derive(Default)]
struct Table {
    source: String,
    arms: BTreeMap<String, Vec<String>>,
}

impl Table {
    fn add(
        &mut self,
        key: String,
        entry: String,
        kernels: impl Iterator<Item = Kernel>,
    ) -> Result<(), OverBudget> {
        self.arms.entry(key).or_default().push(entry);
        for kernel in kernels {
            self.source += &(kernel.source()? + "\n");
        }
        Ok(())
    }

    fn finish(self, parameters: &str, key: &str) -> String {
        let mut source = self.source;
        if self.arms.is_empty() {
            let parameters =
                Vec::from_iter(parameters.split(", ").map(|parameter| format!("_{parameter}")));
            return format!(
                "pub fn entries({}) -> &'static [Entry] {{\n    &[]\n}}\n",
                parameters.join(", ")
            );
        }
        source += &format!(
            "#[inline(always)]\npub fn entries({parameters}) -> &'static [Entry] {{\n    match {key} {{\n"
        );
        for (pattern, entries) in self.arms {
            source += &format!(
                "        {pattern} => {{\n            static ENTRIES: [Entry; {}] = [\n",
                entries.len()
            );
            source.extend(entries.iter().map(|entry| format!("                {entry},\n")));
            source += "            ];\n            &ENTRIES\n        }\n";
        }
        source + "        _ => &[],\n    }\n}\n"
    }
}
