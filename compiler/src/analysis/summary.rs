//! Naming dispatches by what they do, as IREE does: `matmul_4x8xD_f32`.

use crate::data::{Contraction, Nest, Node};
use crate::dialects::{Planned, Structured};
use crate::ir::{Ir, Op, OpId, OpKind, Value};

/// The sizes of an op's loops.
type Loops = Vec<Option<usize>>;

/// What the op with the most iterations does. An op that only changes a layout counts as none.
pub(crate) fn summary(ir: &Ir, ops: &[OpId]) -> Option<String> {
    let iterations = |loops: &Loops| {
        loops.iter().map(|size| size.unwrap_or(usize::MAX)).fold(1, usize::saturating_mul)
    };
    let ops = || ops.iter().map(|&id| &ir[id]);
    let described = ops().filter_map(|op| match computation(ir, op) {
        Some((name, loops)) => {
            Some((iterations(&loops), format!("{name}{}_{}", sizes(&loops), elements(ir, op))))
        }
        None => Some((0, relayout(ir, op)?)),
    });
    let is_copy =
        |op: &Op| op.kind == OpKind::Store && ir.defined_by(op.operands[0], OpKind::Load).is_some();
    let costliest = described.max_by_key(|(iterations, _)| *iterations).map(|(_, name)| name);
    costliest.or_else(|| ops().any(is_copy).then(|| "slow_memcpy".into()))
}

fn computation(ir: &Ir, op: &Op) -> Option<(&'static str, Loops)> {
    let mut name = without_dialect(op);
    let planned = || Planned::of(ir, op).ok().map(|planned| planned.contraction());
    let sum = if op.kind == OpKind::Planned { planned() } else { Contraction::of(ir, op) };
    let (maps, operands) = if let Some(sum) = sum {
        if op.kind == OpKind::Generic {
            let has_own_loop =
                |own: usize| sum.loops[own].iter().any(|i| !sum.loops[1 - own].contains(i));
            name = if has_own_loop(0) && has_own_loop(1) { "matmul_like" } else { "matvec_like" };
        }
        (sum.subscripts().to_vec(), op.operands.clone())
    } else if let Some(Structured { nest, inputs, outputs, .. }) = Structured::of(ir, op) {
        if matches!(op.kind, OpKind::Generic | OpKind::Scalar(_)) {
            name = kind_of_nest(&nest);
        }
        (nest.maps, [inputs, outputs].concat())
    } else {
        return (op.kind == OpKind::Fill).then(|| (name, shape(ir, op.results[0])));
    };
    let mut loops = Vec::new();
    let dimensions =
        maps.into_iter().zip(operands).flat_map(|(map, it)| map.into_iter().zip(shape(ir, it)));
    for (index, size) in dimensions.filter_map(|(it, size)| Some((it.as_loop()?, size))) {
        loops.resize(loops.len().max(index + 1), None);
        loops[index] = loops[index].or(size);
    }
    Some((name, loops))
}

fn kind_of_nest(nest: &Nest) -> &'static str {
    let (inputs, outputs) = nest.maps.split_at(nest.inputs());
    let mut whole = inputs.iter().filter(|map| map.len() == nest.loops).peekable();
    let only_moves = nest.body.nodes.iter().all(|(node, _)| matches!(node, Node::Argument(_)));
    match () {
        () if !nest.is_parallel() => "generic",
        () if whole.peek().is_none() && !inputs.is_empty() => "elementwise_broadcast",
        () if whole.all(|map| *map == outputs[0]) => "elementwise",
        () if only_moves => "transpose",
        () => "elementwise_transpose",
    }
}

fn relayout(ir: &Ir, op: &Op) -> Option<String> {
    let name = without_dialect(op);
    let (encoded, plain) = match op.kind {
        OpKind::SetEncoding => (op.results[0], op.operands[0]),
        OpKind::UnsetEncoding => (op.operands[0], op.results[0]),
        OpKind::Pack | OpKind::Unpack | OpKind::Pad => {
            return Some(format!("{name}_{}", ir.element(op.results[0])));
        }
        OpKind::Ukernel => {
            let kernel = op.attributes.string("u_kernel_fn_name")?.rsplit(['_', '.']).next()?;
            return Some(format!("{kernel}_{}", ir.element(op.results[0])));
        }
        _ => return None,
    };
    let role = ["LHS", "RHS", "RESULT"][ir.ty(encoded).encoding()?.operand as usize];
    Some(format!("{name}_{role}{}", sizes(&shape(ir, plain))))
}

fn without_dialect(op: &Op) -> &'static str {
    let name = op.kind.name();
    name.split_once('.').map_or(name, |(_, name)| name)
}

fn shape(ir: &Ir, tensor: Value) -> Loops {
    ir.tensor(tensor).map_or(Vec::new(), |ty| ty.shape.clone())
}

/// `_4xD`, or nothing if there are none.
fn sizes(sizes: &Loops) -> String {
    let size = |(i, size): (usize, &Option<usize>)| {
        let gap = if i == 0 { '_' } else { 'x' };
        size.map_or(format!("{gap}D"), |size| format!("{gap}{size}"))
    };
    sizes.iter().enumerate().map(size).collect()
}

/// `i8xi8xi32`, or `f32` if the operands are alike.
fn elements(ir: &Ir, op: &Op) -> String {
    let all: Vec<_> = op.operands.iter().map(|&value| ir.element(value).to_string()).collect();
    if all.iter().all(|element| *element == all[0]) { all[0].clone() } else { all.join("x") }
}
