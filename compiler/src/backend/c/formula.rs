//! Loops and their formulas as C.
//!
//! An f32 or f64 is a `float` or `double`. Any other scalar is its bits, in an unsigned integer.

use tilewright_spec::Function;

use super::{Emitter, Lines};
use crate::data::ElementType::{BF16, F16, F32, F64};
use crate::data::{ElementType, Formula, Node, Predicate, Rounding, Scalar, ScalarOp};
use crate::program::{Dispatch, Loops, View};

pub(super) fn stored_type(element: ElementType) -> String {
    match element {
        F32 => "float".into(),
        F64 => "double".into(),
        _ => format!("uint{}_t", element.bits().max(8)),
    }
}

/// How many elements go through a function at once.
const BLOCK: usize = 256;
/// The most functions of one formula that do so. It bounds the stack and the length of the C.
const MOST_BLOCKS: usize = 8;

pub(super) fn function_name(function: Function) -> String {
    format!("TW_FUNCTION_{}", function.name().to_uppercase())
}

pub(super) fn literal(value: Scalar) -> String {
    let number = value.to_f64();
    match value.element() {
        F32 | F64 if number.is_nan() => format!("{}_of_bits({:#x})", value.element(), value.bits()),
        F32 | F64 if number.is_infinite() => number.to_string().replace("inf", "INFINITY"),
        F32 => format!("{:?}f", number as f32),
        F64 => format!("{number:?}"),
        F16 | BF16 => format!("{:#06x} /* {value} */", value.bits()),
        _ => format!("{}u", value.bits()),
    }
}

impl Emitter<'_> {
    /// The loops, of which the first run over `range0`, `range1` and so on.
    pub(super) fn loops(&mut self, loops: &Loops, dispatch: &Dispatch) -> Lines {
        let (Loops { formula, reductions, carried }, Dispatch { inputs, outputs, tile, .. }) =
            (loops, dispatch);
        let mut lines = Lines::new();
        for (prefix, qualifier, views) in [("in", "const ", inputs), ("out", "", outputs)] {
            for (number, view) in views.iter().enumerate() {
                let (ty, buffer) = (stored_type(view.element), self.buffer(view));
                lines.push(format!("{qualifier}{ty} *restrict {prefix}{number} = {buffer};"));
            }
        }
        let (rank, nodes) = (outputs[0].shape.len(), &formula.nodes);
        let sizes = outputs[0].shape.iter().chain(reductions).enumerate();
        let mut ranges = Vec::from_iter(sizes.map(|(i, &size)| match i < tile.len() {
            true => [format!("range{i}.start"), format!("range{i}.end")],
            false => ["0".into(), self.size(size)],
        }));
        let open = |i: usize, [start, end]: &[String; 2]| {
            format!("for (int64_t i{i} = {start}; i{i} < {end}; ++i{i}) {{")
        };
        let innermost = ranges.pop();
        let (last, blocked) =
            (ranges.len(), if innermost.is_some() { blockable(loops) } else { Vec::new() });
        let wanted = |roots: &[usize], this: &mut Self| {
            let each = needed(formula, roots, &blocked).filter(|node| !carried.contains(node));
            Lines::from_iter(each.flat_map(|node| match blocked.contains(&node) {
                true => vec![format!("const float v{node} = block{node}[i{last} - first];")],
                false => this.node(loops, inputs, node, "const "),
            }))
        };
        for i in 0..=last {
            if i == rank {
                carried.iter().for_each(|&node| lines.extend(self.node(loops, inputs, node, "")));
            }
            lines.extend(ranges.get(i).map(|range| open(i, range)));
        }
        // Each function takes a block of the innermost loop at once, before the rest is done to it.
        let mut ends = Lines::new();
        if let Some(mut range) = innermost {
            if let ([start, end], false) = (&range, blocked.is_empty()) {
                lines.push(format!(
                    "for (int64_t first = {start}; first < {end}; first += {BLOCK}) {{"
                ));
                lines.push(format!(
                    "const int64_t end = {end} - first < {BLOCK} ? {end} : first + {BLOCK};"
                ));
                (range, ends) = (["first".into(), "end".into()], vec!["}".into()]);
            }
            for &node in &blocked {
                let (operand, function) = (
                    nodes[node].0.operands()[0],
                    function_of(formula, node).map(function_name).unwrap_or_default(),
                );
                lines.extend([format!("float block{node}[{BLOCK}];"), open(last, &range)]);
                lines.extend(wanted(&[operand], self));
                lines.extend([format!("block{node}[i{last} - first] = v{operand};"), "}".into()]);
                lines.push(format!(
                    "TRY(tw_apply(&plan->cpu, {function}, block{node}, (size_t)(end - first)));"
                ));
            }
            lines.push(open(last, &range));
        }
        let checks = (0..nodes.len()).filter(|&node| matches!(nodes[node].0, Node::Check(..)));
        lines.extend(wanted(&Vec::from_iter(checks.chain(formula.results.iter().copied())), self));
        // One output may be the old value of another, so none changes until all are read.
        let updates = carried.iter().zip(&formula.results);
        let is_old = |result: &usize| carried.contains(result);
        for (node, result) in updates.clone().filter(|(_, result)| is_old(result)) {
            let ty = stored_type(formula.nodes[*node].1);
            lines.push(format!("const {ty} next{node} = v{result};"));
        }
        lines.extend(updates.map(|(node, result)| match is_old(result) {
            true => format!("v{node} = next{node};"),
            false => format!("v{node} = v{result};"),
        }));
        if !reductions.is_empty() {
            lines.extend(reductions.iter().map(|_| "}".into()).chain(ends.drain(..)));
        }

        let results = if reductions.is_empty() { &formula.results } else { carried };
        for (number, (view, node)) in outputs.iter().zip(results).enumerate() {
            let index = self.position(view);
            lines.push(match view.element.bits() {
                4 => format!("store_nibble(out{number}, {index}, v{node});"),
                _ => format!("out{number}[{index}] = v{node};"),
            });
        }
        lines.extend((0..rank).map(|_| "}".into()).chain(ends));
        lines
    }

    /// Where the loops are in a view that has a dimension for each.
    fn position(&mut self, view: &View) -> String {
        let steps = view.strides.iter().enumerate().map(|(i, &stride)| (format!("i{i}"), stride));
        self.address(view.offset, steps)
    }

    /// Declares the variable of a node.
    fn node(&mut self, loops: &Loops, inputs: &[View], node: usize, qualifier: &str) -> Lines {
        let (nodes, mut lines) = (&loops.formula.nodes, Lines::new());
        let element = nodes[node].1;
        let load = |input: usize, index: String| match element.bits() {
            1 => format!("in{input}[{index}] & 1"),
            4 => format!("load_nibble(in{input}, {index})"),
            _ => format!("in{input}[{index}]"),
        };
        let value = match &nodes[node].0 {
            Node::Constant(value) => literal(*value),
            Node::Index(index) => format!("i{index}"),
            Node::Check(truth, _) => {
                lines.push(format!("if (!v{}) return TW_STATUS_INVALID_SIZE;", truth[0]));
                return [lines, vec![format!("const uint8_t v{node} = 1; (void)v{node};")]]
                    .concat();
            }
            Node::Argument(input) => load(*input, self.position(&inputs[*input])),
            Node::Extract { captured, indices } => {
                let table = &inputs[*captured];
                for (index, &size) in indices.iter().zip(&table.shape) {
                    let (index, size) = (format!("(int64_t)v{index}"), self.size(size));
                    lines.push(format!(
                        "if ({index} < 0 || {index} >= {size}) return TW_STATUS_INVALID_SIZE;"
                    ));
                }
                let indices = indices.iter().map(|index| format!("(int64_t)v{index}"));
                load(*captured, self.address(table.offset, indices.zip(table.strides.clone())))
            }
            Node::Apply(op, operands) if let Some(function) = op.function(element) => {
                let call =
                    format!("TRY(tw_apply(&plan->cpu, {}, &v{node}, 1));", function_name(function));
                return vec![format!("float v{node} = v{};", operands[0]), call];
            }
            Node::Apply(op, operands) => {
                apply(*op, &Vec::from_iter(operands.iter().map(|&it| (it, nodes[it].1))), element)
            }
        };
        lines.push(format!("{qualifier}{} v{node} = {value};", stored_type(element)));
        lines
    }
}

fn function_of(formula: &Formula, node: usize) -> Option<Function> {
    let (Node::Apply(op, _), element) = formula.nodes[node] else { return None };
    op.function(element)
}

/// The functions that depend on nothing that a reduction carries.
fn blockable(Loops { formula, carried, .. }: &Loops) -> Vec<usize> {
    let mut waits = Vec::new();
    for (node, (own, _)) in formula.nodes.iter().enumerate() {
        waits.push(carried.contains(&node) || own.operands().iter().any(|&it| waits[it]));
    }
    Vec::from_iter(
        (0..waits.len())
            .filter(|&node| !waits[node] && function_of(formula, node).is_some())
            .take(MOST_BLOCKS),
    )
}

/// The nodes that `roots` need, in order, if those that are `ready` need no others.
fn needed(
    formula: &Formula,
    roots: &[usize],
    ready: &[usize],
) -> impl Iterator<Item = usize> + use<> {
    let mut is_needed = vec![false; formula.nodes.len()];
    roots.iter().for_each(|&root| is_needed[root] = true);
    for (node, (own, _)) in formula.nodes.iter().enumerate().rev() {
        if is_needed[node] && !ready.contains(&node) {
            own.operands().iter().for_each(|&it| is_needed[it] = true);
        }
    }
    (0..is_needed.len()).filter(move |&node| is_needed[node])
}

#[derive(Clone, Copy)]
struct Operand {
    node: usize,
    element: ElementType,
}

impl Operand {
    /// The variable itself, which for an integer is its unsigned value.
    fn raw(self) -> String {
        format!("v{}", self.node)
    }

    /// As an unsigned integer that C does not promote to a signed one.
    fn unsigned(self) -> String {
        format!("{}v{}", if self.element.bits() < 32 { "(uint32_t)" } else { "" }, self.node)
    }

    fn signed(self) -> String {
        match self.element.bits() {
            width @ ..8 => format!("as_signed(v{}, {width})", self.node),
            width => format!("(int{width}_t)v{}", self.node),
        }
    }

    fn float(self) -> String {
        match self.element {
            F16 | BF16 => format!("{}_of_bits(v{})", self.element, self.node),
            _ => self.raw(),
        }
    }
}

/// The expression for an op on the variables of some nodes, which gives the bits of [`ScalarOp::apply`].
pub(super) fn apply(
    op: ScalarOp,
    operands: &[(usize, ElementType)],
    result: ElementType,
) -> String {
    use ScalarOp::*;
    let operands = [0, 1, 2]
        .map(|i| operands[i.min(operands.len() - 1)])
        .map(|(node, element)| Operand { node, element });
    let ([a, b, c], [u, v, _]) = (operands.map(Operand::raw), operands.map(Operand::unsigned));
    let ([s, t, _], [x, y, z]) = (operands.map(Operand::signed), operands.map(Operand::float));
    let (is_half, [w, f]) =
        (matches!(result, F16 | BF16), if result == F64 { ["f64", ""] } else { ["f32", "f"] });
    let names = "abcuvstxyzwf".chars().zip([&*a, &b, &c, &u, &v, &s, &t, &x, &y, &z, w, f]);
    let value =
        names.fold(op.row().3.to_owned(), |text, (name, it)| text.replace(&format!("${name}"), it));
    let value = match (op, operands[0].element) {
        (Select, _) => return value,
        (CmpF(predicate), _) => return compare(predicate, &x, &y),
        // A compiler would warn of comparing a variable with itself.
        (CmpI(it), _) if a == b => return format!("((void){a}, {})", u8::from(it.equal)),
        (MaxSI | MinSI | MaxUI | MinUI, _) if a == b => a,
        (CmpI(predicate), _) if predicate.unsigned => return compare(predicate, &a, &b),
        (CmpI(predicate), _) => return compare(predicate, &s, &t),
        (Bitcast, from) => {
            let bits = if matches!(from, F32 | F64) { format!("bits_of_{from}({a})") } else { a };
            return if matches!(result, F32 | F64) {
                format!("{result}_of_bits({bits})")
            } else {
                bits
            };
        }
        (TruncFWith(rounding), _) => return truncate(&x, result, rounding),
        (Rsqrt, _) if is_half => format!("1 / {result}_of_bits(bits_of_{result}(sqrtf({x})))"),
        (Fma, _) if is_half => format!("fma_of_halves({x}, {y}, {z})"),
        _ => value,
    };
    match result.bits() {
        width @ ..8 => format!("({value}) & {}", (1 << width) - 1),
        _ if is_half => format!("bits_of_{result}({value})"),
        _ => value,
    }
}

/// What [`Scalar::rounded`] makes of the float `x`.
fn truncate(x: &str, result: ElementType, rounding: Rounding) -> String {
    let nearest = format!("bits_of_{result}({x})");
    let step =
        |out: &str| format!("{nearest} + last_step({result}_of_bits({nearest}), {x}, {out})");
    let bits = match rounding {
        Rounding::Downward => step(&format!("{x} < 0")),
        Rounding::Upward => step(&format!("{x} > 0")),
        Rounding::TowardZero => step("0"),
        Rounding::TiesAway => format!("bits_of_{result}(past_a_tie({x}))"),
    };
    if result == F32 { format!("f32_of_bits({bits})") } else { bits }
}

fn compare(predicate: Predicate, a: &str, b: &str) -> String {
    let Predicate { less, equal, greater, unordered, .. } = predicate;
    // C's comparisons are false of a NaN, so those that should be true of one are negated.
    let ordered = match [less, equal, greater].map(|outcome| outcome != unordered) {
        [false, false, false] => format!("(void){a}, (void){b}, 0"),
        [true, false, true] => format!("{a} < {b} || {a} > {b}"),
        [true, true, true] => format!("{a} <= {b} || {a} > {b}"),
        [false, true, false] => format!("{a} == {b}"),
        [true, equal, _] => format!("{a} <{} {b}", if equal { "=" } else { "" }),
        [false, equal, _] => format!("{a} >{} {b}", if equal { "=" } else { "" }),
    };
    format!("{}({ordered})", if unordered { "!" } else { "" })
}
