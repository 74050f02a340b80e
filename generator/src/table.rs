//! The modules that `tilewright-ukernels` includes: one architecture's kernels, and their tables.

use crate::asm::OverBudget;
use crate::kernel::Kernel;
use crate::x86::{Prepared, preparation};
use std::collections::{BTreeMap, HashMap};
use std::fmt::Display;
use tilewright_spec::catalog::{self, Block, Family, Form, Variant};
use tilewright_spec::{Arch, Operand};

/// The name and the source of each module. Each has the kernels of one form, for the families of
/// `arch` that are kept, and a function `entries` that finds them.
pub fn modules(
    arch: Arch,
    is_kept: impl Fn(&Family) -> bool,
) -> Result<[(&'static str, String); 5], OverBudget> {
    let [mut tiles, mut strips, mut quantized, mut units, mut pack] =
        [(); 5].map(|()| Table::default());
    // mmt4d's entries are those of a type and an M0, best first. The others are those of a family,
    // lowest first.
    for (index, family) in catalog::families(arch).iter().enumerate().rev() {
        for member in family.members().filter(&is_kept) {
            let (Family { ty, tile, block, .. }, place) = (member, index.to_string());
            let (table, key, entry) = match member.form {
                Form::Tiles { .. } => {
                    let key = format!("(MatmulType::{ty:?}, {})", tile.m0);
                    (&mut tiles, key, mmt4d_entry(index, member))
                }
                Form::Strips(_) => (&mut strips, place, strip_entry(member)),
                Form::Unit => unreachable!("the units have a list of their own"),
                Form::Quantized(_) => {
                    for ty in member.formats() {
                        let kernel = Kernel::Quantized(member, ty);
                        let entry = format!("Entry {{ block: {block:?}, run: {kernel} }}");
                        quantized.add(format!("({place}, {})", ty.number), entry, &[kernel])?;
                    }
                    continue;
                }
            };
            table.add(key, entry, &Kernel::of(member))?;
        }
    }
    for (index, &family) in catalog::units(arch).iter().enumerate().filter(|it| is_kept(it.1)) {
        units.add(index.to_string(), family.to_string(), &[Kernel::Unit(family)])?;
    }
    for pair in catalog::transposers().rev().filter(|pair| pair.tier.isa.arch() == arch) {
        let (tier, unpack) = (pair.tier.name.to_uppercase(), Kernel::Unpack(pair));
        let entry = format!("Entry {{ tier: Tier::{tier}, pack: {pair}, unpack: {unpack} }}");
        pack.add(format!("({}, {})", pair.rows, pair.unit), entry, &[Kernel::Pack(pair), unpack])?;
    }
    Ok([
        ("mmt4d", tiles.finish("ty: MatmulType, m0: usize", "(ty, m0)")),
        ("strips", strips.finish("family: usize", "family")),
        ("quantized", quantized.finish("family: usize, format: u32", "(family, format)")),
        ("units", units.finish("family: usize", "family")),
        ("pack", pack.finish("rows: usize, unit: usize", "(rows, unit)")),
    ])
}

fn mmt4d_entry(family: usize, member: Family) -> String {
    let block_kernel =
        |block: Block, kernel: Kernel| format!("BlockKernel {{ block: {block:?}, run: {kernel} }}");
    let span = (member.block.panels > 1).then(|| block_kernel(member.block, Kernel::Span(member)));
    let prepared = member.preparation().map(|(recipe, block)| {
        let kernel = block_kernel(block, Kernel::Prepared(member, recipe, block));
        let [lhs, rhs] = [Operand::Lhs, Operand::Rhs].map(|operand| Kernel::Prepare(member, recipe, operand));
        let Prepared { depth, row_bytes, deep_row_bytes, .. } = preparation(recipe, member.tile.k0);
        let step_bytes = deep_row_bytes * member.tile.m0 / depth;
        format!("Prepared {{ kernel: {kernel}, prepare: [{lhs}, {rhs}], step_bytes: {step_bytes}, row_bytes: {row_bytes}, depth: {depth} }}")
    });
    let [span, prepared] = [span, prepared].map(optional);
    let m0 = member.tile.m0;
    format!(
        "Entry {{ member: FAMILIES[{family}].narrowed({m0}), tile: {member}, span: {span}, prepared: {prepared} }}"
    )
}

fn strip_entry(member: Family) -> String {
    let kernel =
        |wanted| member.variants().find(|&it| it == wanted).map(|it| Kernel::Strip(member, it));
    let (panels, kernels) =
        (member.block.panels, Variant::ALL.map(kernel).map(optional).join(", "));
    format!("Entry {{ panels: {panels}, kernels: [{kernels}] }}")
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
    /// The first kernel with each body. Another with the same is only a second name for it.
    names: HashMap<String, String>,
}

impl Table {
    fn add(&mut self, key: String, entry: String, kernels: &[Kernel]) -> Result<(), OverBudget> {
        self.arms.entry(key).or_default().push(entry);
        for kernel in kernels {
            let (name, source) = (kernel.to_string(), kernel.source()?);
            let body = source.split_once(&name).map_or("", |(_, body)| body);
            self.source += &match self.names.entry(body.into()).or_insert_with(|| name.clone()) {
                first if *first == name => source + "\n",
                first => format!("use {first} as {name};\n\n"),
            };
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
