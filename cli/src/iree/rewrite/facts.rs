//! What can be known of a value from the ops that make it.

use std::{collections::BTreeSet, ops::RangeInclusive};

use super::linalg::elementwise;
use super::text::{Module, Op, Type, Value};

/// The ops whose result has the elements of their first operand, in the same order.
pub const RESHAPES: [&str; 5] = [
    "tensor.collapse_shape",
    "tensor.expand_shape",
    "tensor.reshape",
    "tensor.cast",
    "flow.tensor.reshape",
];
pub const DEQUANTIZE: &str = "iree_linalg_ext.dequantize_affine";
/// What the names of ops without effects start with.
const PURE: [&str; 8] = [
    "arith.",
    "math.",
    "linalg.",
    "tensor.",
    "flow.tensor.bitcast",
    "flow.tensor.constant",
    "flow.tensor.reshape",
    DEQUANTIZE,
];

/// For each op, whether its results are the same in every call.
pub struct Constants(Vec<bool>);

impl Constants {
    pub fn new(module: &Module) -> Self {
        let named = |name| module.ops.iter().filter(move |op| op.name == name);
        // Our initializers come last, which would be too late for a function that another one calls.
        let calls = |op: &Op| module.ops[op.span.clone()].iter().any(|it| it.name == "util.call");
        let mut all = vec![false; module.ops.len()];
        if named("util.initializer").any(calls) {
            return Self(all);
        }
        let immutable = named("util.global").filter(|it| it.attribute("is_mutable", ',').is_none());
        let globals =
            BTreeSet::from_iter(immutable.filter_map(|it| it.attribute("sym_name = \"", '"')));
        for op in &module.ops {
            let is_pure = match op.name {
                "util.global.load" => {
                    let name = op.attribute("global = @", '}').and_then(|it| it.split(',').next());
                    name.is_some_and(|it| globals.contains(it.trim_matches('"')))
                }
                name => PURE.iter().any(|it| name.starts_with(it)),
            };
            all[op.span.start] = is_pure && needs(module, op).all(|it| all[it]);
        }
        Self(all)
    }

    pub fn has(&self, module: &Module, name: &str) -> bool {
        module.owner(name).is_some_and(|op| self.0[op.span.start])
    }
}

/// The places of the ops outside `op` whose values it uses.
fn needs(module: &Module, op: &Op) -> impl Iterator<Item = usize> {
    let names = module.ops[op.span.clone()].iter().flat_map(|it| &it.operands);
    let owners = names.filter_map(|name| Some(module.owner(name)?.span.start));
    owners.filter(|it| !op.span.contains(it))
}

/// The text of all the ops that some constants are made by.
pub fn recipe<'a>(module: &Module, names: impl Iterator<Item = &'a str>) -> String {
    let mut waiting = Vec::from_iter(names.filter_map(|it| Some(module.owner(it)?.span.start)));
    let mut found = BTreeSet::new();
    while let Some(place) = waiting.pop() {
        if found.insert(place) {
            waiting.extend(needs(module, &module.ops[place]));
        }
    }
    let lines = found.into_iter().flat_map(|it| &module.lines[module.ops[it].lines.clone()]);
    lines.flat_map(|&line| [line, "\n"]).collect()
}

/// The tensors that one is made from element by element, from itself back.
pub fn sources(module: &Module, value: &Value) -> Vec<Value> {
    let before = |value: &Value| {
        let op = module.producer(&value.name)?;
        if RESHAPES.contains(&op.name) || op.name == DEQUANTIZE {
            return op.input(0);
        }
        let mut inputs = elementwise(op)?;
        inputs.pop();
        inputs.into_iter().rev().max_by_key(|it| it.long().count()).map(|it| it.value)
    };
    std::iter::successors(Some(value.clone()), before).collect()
}

pub type Integers = RangeInclusive<i128>;

/// All that so many bits hold, with a sign.
pub fn signed(bits: usize) -> Integers {
    -(1 << (bits.min(64) - 1))..=(1 << (bits.min(64) - 1)) - 1
}

pub fn is_within(inner: &Integers, outer: &Integers) -> bool {
    outer.contains(inner.start()) && outer.contains(inner.end())
}

/// The integers that a scalar or the elements of a tensor can be.
pub fn range(module: &Module, value: &Value, is_unsigned: bool) -> Integers {
    /// More ops than this are not followed, as two operands each would take ever longer.
    const DEPTH: usize = 16;
    bounded(module, value, is_unsigned, DEPTH)
}

fn bounded(module: &Module, value: &Value, is_unsigned: bool, depth: usize) -> Integers {
    let derive = || {
        let (op, depth) = (module.owner(&value.name)?, depth.checked_sub(1)?);
        let input =
            |index, is_unsigned| Some(bounded(module, &op.input(index)?, is_unsigned, depth));
        if let Some(index) = op.arguments.iter().position(|&it| it == value.name) {
            return elementwise(op)
                .filter(|it| index + 1 < it.len())
                .and_then(|_| input(index, false));
        }
        let both = || Some([input(0, false)?, input(1, false)?].map(Integers::into_inner));
        match op.name {
            "arith.addi" => both().map(|[a, b]| a.0 + b.0..=a.1 + b.1),
            "arith.subi" => both().map(|[a, b]| a.0 - b.1..=a.1 - b.0),
            "arith.extui" => input(0, true),
            "arith.extsi" | "arith.trunci" | "tensor.extract" | "tensor.extract_slice" => {
                input(0, false)
            }
            "arith.constant" => module.number(&value.name).map(|it| it as i128..=it as i128),
            name if RESHAPES.contains(&name) => input(0, false),
            name if name.starts_with("linalg.") => {
                let ty = Type::new([], &elementwise(op)?.last()?.value.ty.element);
                Some(bounded(module, &Value { name: module.yielded(op)?.into(), ty }, false, depth))
            }
            _ => None,
        }
    };
    // An f64 holds a constant exactly only so far. What is out of its type's range has wrapped.
    let whole = signed(value.ty.bits());
    let found = derive().filter(|it| is_within(it, &whole) && is_within(it, &signed(53)));
    match found.unwrap_or(whole.clone()) {
        found if is_unsigned && *found.start() < 0 => 0..=2 * whole.end() + 1,
        found => found,
    }
}
