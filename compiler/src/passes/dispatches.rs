//! Forming dispatches, naming them, and writing down or folding what their launch decides.

use std::collections::HashMap;

use super::fold;
use crate::analysis::{groups, launch, summary};
use crate::dialects::{Function, Grid, Pad, Path, Processor, Slice};
use crate::error::{Result, error};
use crate::ir::{Attribute, BlockId, Builder, Draft, Ir, Mixed, Op, OpId, OpKind, Value};

/// Moves each group into a `flow.dispatch.region`, which stands where its last op did. A function
/// in an executable is one dispatch already.
pub(super) fn form_regions(ir: &mut Ir, path: &Path) -> Result<()> {
    if path.modules.iter().any(|&id| ir[id].kind == OpKind::Executable) {
        return Ok(());
    }
    let body = ir[path.function].regions[0];
    // Asking for a size would count as a use.
    fold::run(ir, body, &[fold::DIM])?;
    let mut regions = HashMap::new();
    for mut ops in groups(ir, body) {
        let (region, last) = (ir.add_block([]), ir[ops[ops.len() - 1]].clone());
        regions.extend(ops.iter().flat_map(|&id| &ir[id].results).map(|&result| (result, region)));
        ops.push(ir.add_op(Draft::new(OpKind::FlowReturn, last.results), last.span));
        ir[region].ops = ops;
    }
    ir.rewrite(body, |b, op| {
        let Some(&region) = op.results.first().and_then(|result| regions.get(result)) else {
            return Ok(None);
        };
        if b.returned(region) != op.results {
            return Ok(Some(op.results.clone()));
        }
        let mut draft = Draft::new(OpKind::Region, []).with_region(region);
        for &result in &op.results {
            let ty = b.tensor(result)?.clone();
            for dimension in (0..ty.rank()).filter(|&i| ty.shape[i].is_none()) {
                let size = size_from_outside(b, result, dimension, &|value| {
                    regions.get(&value) == Some(&region)
                })?;
                draft.operands.push(b.index(size));
            }
            draft = draft.returning(ty);
        }
        Ok(Some(b.add_all(draft)))
    })?;
    Ok(())
}

/// A size of `tensor`, computed from no value that `is_inside` the region.
fn size_from_outside(
    b: &mut Builder,
    mut tensor: Value,
    dimension: usize,
    is_inside: &impl Fn(Value) -> bool,
) -> Result<Mixed> {
    while let Some(op) = b.definition(tensor).filter(|_| is_inside(tensor)) {
        tensor = match op.kind {
            OpKind::Pad => {
                let Pad { source, low, high, .. } = Pad::of(b, op)?;
                let size = size_from_outside(b, source, dimension, is_inside)?;
                return b.apply(&Pad::size_map()?, &[low[dimension], high[dimension], size]);
            }
            OpKind::ExtractSlice => return Ok(Slice::of(op).size(b, dimension)),
            OpKind::Generic => {
                op.ins_and_outs().1[op.results.iter().take_while(|&&it| it != tensor).count()]
            }
            kind => (kind.definition().shaped_like)(op)
                .ok_or_else(|| op.blame(error!("has no size before it runs")))?,
        };
    }
    b.size(tensor, dimension)
}

/// Puts the ops of each `flow.dispatch.region` in its place.
pub(super) fn dissolve_regions(ir: &mut Ir, body: BlockId) -> Result<()> {
    let mut ops = Vec::new();
    for id in ir[body].ops.clone() {
        if let (OpKind::Region, &[region]) = (ir[id].kind, &ir[id].regions[..]) {
            dissolve_regions(ir, region)?;
            let terminator = ir[region].ops.len() - 1;
            ops.extend(ir[region].ops.drain(..terminator));
        }
        ops.push(id);
    }
    ir[body].ops = ops;
    let returned = |b: &mut Builder, op: &Op| {
        Ok((op.kind == OpKind::Region).then(|| b.returned(op.regions[0]).to_vec()))
    };
    ir.rewrite(body, returned).map(drop)
}

/// Names the dispatches in a function, and the function itself if an executable exports it.
pub(super) fn annotate(ir: &mut Ir, path: &Path) -> Result<()> {
    let Function { name, body, .. } = ir.function(path);
    let named = |name: &str, body: BlockId| {
        summary(ir, &ir[body].ops).map_or(name.into(), |it| format!("{name}_{it}"))
    };
    let is_dispatch = |id: &&OpId| matches!(ir[**id].kind, OpKind::Region | OpKind::Workgroups);
    let numbered = |(i, &id): (_, &OpId)| {
        (id, "name", named(&format!("{name}_dispatch_{i}"), ir[id].regions[0]))
    };
    let mut names =
        Vec::from_iter(ir[body].ops.iter().filter(is_dispatch).enumerate().map(numbered));
    let exports = |id: &&OpId| {
        ir[**id].kind == OpKind::Export && ir[**id].attributes.string("sym_name") == Some(name)
    };
    if let [.., executable, _] = path.modules[..]
        && let Some(&export) = ir[ir[executable].regions[0]].ops.iter().find(exports)
    {
        names.extend([export, path.function].map(|id| (id, "sym_name", named(name, body))));
    }
    for (id, attribute, name) in names {
        ir[id].attributes.set(attribute, Attribute::String(name));
    }
    Ok(())
}

pub(super) fn annotate_launch(ir: &mut Ir, path: &Path) -> Result<()> {
    let op = &mut ir[path.function];
    let lists = launch::lists(op).map_err(|error| op.blame(error))?;
    for (name, list) in ["launch_size", "workgroup_size", "workgroup_count"].into_iter().zip(lists)
    {
        op.attributes.set(name, Attribute::from_sizes(&list));
    }
    Ok(())
}

/// Replaces each processor op whose answer is known.
pub(super) fn fold_processors(
    ir: &mut Ir,
    body: BlockId,
    grid: &Grid<Option<usize>>,
) -> Result<()> {
    let answer = |op: &Op| Processor::of(op)?.constant(grid);
    ir.rewrite(body, |b, op| Ok(answer(op).map(|answer| vec![b.index(answer)]))).map(drop)
}
