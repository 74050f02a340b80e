//! Naming values as MLIR's printer does: a block's own first, then those of its ops' regions.

use std::collections::{HashMap, HashSet};

use crate::ir::{BlockId, Ir, Value};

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
    namer.block(ir, block, Counts::default());
    namer.names
}

fn next(count: &mut usize) -> usize {
    *count += 1;
    *count - 1
}

impl Namer {
    fn block(&mut self, ir: &Ir, block: BlockId, mut counts: Counts) {
        for &argument in &ir[block].arguments {
            self.names.insert(argument, format!("%arg{}", next(&mut counts.arguments)));
        }
        let mut taken = Vec::new();
        for op in ir.ops(block).filter(|op| !op.results.is_empty()) {
            let stem = (op.kind.definition().result_name)(op);
            let mut name = stem.clone().unwrap_or_else(|| next(&mut counts.results).to_string());
            if let Some(stem) = stem {
                while !self.in_scope.insert(name.clone()) {
                    name = format!("{stem}_{}", next(&mut counts.clashes));
                }
                taken.push(name.clone());
            }
            for (number, &result) in op.results.iter().enumerate() {
                let suffix =
                    if op.results.len() > 1 { format!("#{number}") } else { String::new() };
                self.names.insert(result, format!("%{name}{suffix}"));
            }
        }
        for &region in ir.ops(block).flat_map(|op| &op.regions) {
            self.block(ir, region, counts);
        }
        for name in taken {
            self.in_scope.remove(&name);
        }
    }
}
