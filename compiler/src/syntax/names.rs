//! Naming values as MLIR's printer does: a block's own first, then those of its ops' regions.

use std::collections::{HashMap, HashSet};

use crate::data::ElementType;
use crate::ir::{BlockId, Ir, Op, OpKind, Value};

/// The next number of each kind. Sibling regions start from the same counts.
#[derive(Clone, Copy, Default)]
struct Counts {
    arguments: usize,
    results: usize,
    clashes: usize,
}

#[derive(Default)]
struct Namer {
    names: HashMap<Value, String>,
    in_scope: HashSet<String>,
}

pub(super) fn name_values(ir: &Ir, block: BlockId) -> HashMap<Value, String> {
    let mut namer = Namer::default();
    namer.block(ir, block, Counts::default(), None);
    namer.names
}

/// What MLIR calls the results of `op`, if not by a number.
fn result_name(op: &Op) -> Option<String> {
    use OpKind::*;
    let value = || op.attributes.get("value")?.scalar().map(|value| (value, value.element()));
    let stem = op.kind.name().splitn(3, '.').last()?.replace('.', "_");
    Some(match op.kind {
        Constant => match value() {
            Some((value, ElementType::I1)) => (value.bits() == 1).to_string(),
            Some((value, ElementType::Index)) => format!("c{value}"),
            Some((value, element)) if !element.is_float() => format!("c{value}_{element}"),
            _ => "cst".into(),
        },
        Cast | Dim | Pack | Unpack => stem,
        Broadcast | Extract => stem + "ed",
        Transpose => "transposed".into(),
        Map => "mapped".into(),
        Pad => "padded".into(),
        ExpandShape => "expanded".into(),
        CollapseShape => "collapsed".into(),
        ExtractSlice => "extracted_slice".into(),
        InsertSlice => "inserted_slice".into(),
        Opaque => return None,
        _ => format!("{stem}_{}", ["x", "y", "z"].get(op.attributes.size("axis")?)?),
    })
}

fn next(count: &mut usize) -> usize {
    *count += 1;
    *count - 1
}

impl Namer {
    /// `stem`, with a number if that is in use.
    fn unique(&mut self, stem: &str, counts: &mut Counts, taken: &mut Vec<String>) -> String {
        let mut name = stem.to_owned();
        while !self.in_scope.insert(name.clone()) {
            name = format!("{stem}_{}", next(&mut counts.clashes));
        }
        taken.push(name.clone());
        name
    }

    /// In the body of a `linalg.generic`, the first `inputs` arguments are those of its `ins`.
    fn block(&mut self, ir: &Ir, block: BlockId, mut counts: Counts, inputs: Option<usize>) {
        let mut taken = Vec::new();
        for (position, &argument) in ir[block].arguments.iter().enumerate() {
            let name = match inputs.map(|inputs| if position < inputs { "in" } else { "out" }) {
                Some(stem) => self.unique(stem, &mut counts, &mut taken),
                None => format!("arg{}", next(&mut counts.arguments)),
            };
            self.names.insert(argument, format!("%{name}"));
        }
        for op in ir.ops(block).filter(|op| !op.results.is_empty()) {
            let name = match result_name(op) {
                Some(stem) => self.unique(&stem, &mut counts, &mut taken),
                None => next(&mut counts.results).to_string(),
            };
            for (number, &result) in op.results.iter().enumerate() {
                let suffix =
                    if op.results.len() > 1 { format!("#{number}") } else { String::new() };
                self.names.insert(result, format!("%{name}{suffix}"));
            }
        }
        for op in ir.ops(block) {
            let inputs = (op.kind == OpKind::Generic).then(|| op.ins_and_outs().0.len());
            op.regions.iter().for_each(|&region| self.block(ir, region, counts, inputs));
        }
        for name in taken {
            self.in_scope.remove(&name);
        }
    }
}
