//! Moves the steps that an epilogue can do, with the same bits, into the planned matmul whose result they take.

use tilewright_spec::Function;

use super::fold;
use crate::data::{ElementType, Formula, Node, Scalar, ScalarOp, Subscript};
use crate::dialects::{Planned, Reshape, Structured};
use crate::error::Result;
use crate::ir::{BlockId, Builder, Ir, Op, OpKind, Value};

pub(super) fn run(ir: &mut Ir, body: BlockId) -> Result<()> {
    let mut uses = ir.uses(body);
    ir.rewrite(body, |b, op| {
        let Some(consumer) = Structured::of(b, op) else { return Ok(None) };
        // The matmul's result may be the `outs` as well as an input, or instead of one.
        let is_own = |value| {
            let own = op.operands.iter().filter(|&&operand| operand == value).count();
            uses.get(&value) == Some(&own.max(1))
        };
        let fusion = |operand| Fusion::of(b, &consumer, operand, is_own);
        let Some(Fusion { planned, reshape, .. }) = (0..consumer.nest.maps.len()).find_map(fusion)
        else {
            return Ok(None);
        };
        let mut result = b.planned(&planned);
        if let Some((reshape, old)) = reshape {
            uses.insert(result, 1);
            result = b.reshape(&Reshape { source: result, ..reshape }, b.tensor(old)?.clone());
        }
        uses.insert(result, uses.get(&op.results[0]).copied().unwrap_or_default());
        Ok(Some(vec![b.cast(result, b.tensor(op.results[0])?.clone())]))
    })?;
    fold::run(ir, body, &[fold::DIM])
}

/// A matmul that does the work of its consumer too.
struct Fusion {
    planned: Planned,
    /// What the consumer takes from it.
    result: Value,
    /// Any reshape that stood between the two, and its result.
    reshape: Option<(Reshape, Value)>,
}

/// One op of a formula: what it does to the value so far.
#[derive(Clone, Copy)]
enum Step {
    /// With this input of the consumer.
    Multiply(usize),
    Add(usize),
    Function(Function),
    AtLeast(Scalar),
    AtMost(Scalar),
}

impl Fusion {
    fn of(
        b: &Builder,
        consumer: &Structured,
        input: usize,
        is_only_use: impl Fn(Value) -> bool,
    ) -> Option<Self> {
        let (nest, value) =
            (&consumer.nest, *consumer.inputs.get(input).unwrap_or(&consumer.outputs[0]));
        let is_elementwise = consumer.outputs.len() == 1
            && nest.is_identity(input)
            && nest.is_identity(nest.inputs());
        let definition =
            |value| b.definition(value).filter(|_| is_elementwise && is_only_use(value));
        let is_reshape = |op: &&Op| matches!(op.kind, OpKind::ExpandShape | OpKind::CollapseShape);
        let reshape = definition(value).filter(is_reshape).map(|op| (Reshape::of(op), value));
        let matmul = definition(reshape.as_ref().map_or(value, |(reshape, _)| reshape.source))?;
        (matmul.kind == OpKind::Planned).then_some(())?;
        let planned = Planned::of(b, matmul).ok().filter(Planned::takes_epilogue)?;

        let mut fusion = Self { planned, result: value, reshape };
        steps(&nest.body, input)
            .or_else(|| steps(&with_constants(b, consumer), input))?
            .into_iter()
            .rev()
            .try_for_each(|step| fusion.add(b, consumer, step))?;
        Some(fusion)
    }

    /// Adds a step, unless the epilogue would do it before one that it has.
    fn add(&mut self, b: &Builder, consumer: &Structured, step: Step) -> Option<()> {
        let Planned { scale, bias, function, times, plus, clamp, start, .. } = self.planned;
        let widest = widest(b.element(start));
        let [least, most] = clamp.unwrap_or(widest);
        let has = [
            scale.is_some(),
            bias.is_some(),
            function.is_some(),
            times.is_some(),
            plus.is_some(),
            clamp.is_some(),
        ];
        let is_free = |place: usize| !has[place..].contains(&true);
        match step {
            Step::Multiply(input)
                if is_free(0)
                    && let Some(it) = self.columns(b, consumer, input) =>
            {
                self.planned.scale = Some(it)
            }
            Step::Add(input)
                if is_free(1)
                    && let Some(it) = self.columns(b, consumer, input) =>
            {
                self.planned.bias = Some(it)
            }
            Step::Function(it) if is_free(2) => self.planned.function = Some(it),
            Step::Multiply(input) if is_free(3) => {
                self.planned.times = Some(self.whole(b, consumer, input)?)
            }
            Step::Add(input) if is_free(4) => {
                self.planned.plus = Some(self.whole(b, consumer, input)?)
            }
            Step::AtLeast(bound) if least == widest[0] => self.planned.clamp = Some([bound, most]),
            Step::AtMost(bound) if most == widest[1] => self.planned.clamp = Some([least, bound]),
            _ => return None,
        }
        self.planned.clamp.is_none_or(Planned::is_clamp).then_some(())
    }

    /// An input that has an element for each of the matmul's, and is not its result.
    fn whole(&self, b: &Builder, consumer: &Structured, input: usize) -> Option<Value> {
        let value = *consumer.inputs.get(input)?;
        let is_plain = b.tensor(value).is_ok_and(|ty| ty.layout.is_none());
        (self.reshape.is_none()
            && consumer.nest.is_identity(input)
            && is_plain
            && value != self.result)
            .then_some(value)
    }

    /// The vector that an input repeats, once the matmul's columns are made to run along it.
    fn columns(&mut self, b: &Builder, consumer: &Structured, input: usize) -> Option<Value> {
        let (mut vector, mut map) =
            (*consumer.inputs.get(input)?, consumer.nest.maps[input].clone());
        if let Some(source) =
            b.definition(vector).and_then(|op| Structured::of(b, op)).filter(is_broadcast)
            && let [Subscript::Loop(dimension)] = source.nest.maps[0][..]
        {
            (vector, map) = (source.inputs[0], vec![map[dimension]]);
        }
        let [Subscript::Loop(dimension)] = map[..] else { return None };
        self.planned = self.planned.with_columns(self.before_reshape(b, dimension)?)?;
        Some(vector)
    }

    /// The dimension of the matmul's result that a dimension of the consumer's input is.
    fn before_reshape(&self, b: &Builder, dimension: usize) -> Option<usize> {
        let Some((Reshape { source, groups, expanded }, result)) = &self.reshape else {
            return Some(dimension);
        };
        let long = &b.tensor(if expanded.is_some() { *result } else { *source }).ok()?.shape;
        let only = |group: usize| {
            let mut sized = groups[group].clone().filter(|&i| long[i] != Some(1));
            Some(sized.next().unwrap_or(groups[group].end - 1)).filter(|_| sized.next().is_none())
        };
        match expanded {
            Some(_) => (0..groups.len()).find(|&group| only(group) == Some(dimension)),
            None => only(dimension),
        }
    }
}

/// The op's formula, with a constant for each input that is one everywhere.
fn with_constants(ir: &Ir, op: &Structured) -> Formula {
    let mut formula = op.nest.body.clone();
    for (node, element) in &mut formula.nodes {
        if let Node::Argument(number) = *node
            && let Some(&input) = op.inputs.get(number)
        {
            let filled = ir.as_fill(input).and_then(|(value, _)| ir.as_constant(value));
            if let Some(value) = filled.or_else(|| ir.as_dense(input)?.splat()) {
                *node = Node::Constant(value.cast(*element));
            }
        }
    }
    formula
}

fn is_broadcast(op: &Structured) -> bool {
    let nodes = &op.nest.body.nodes;
    op.inputs.len() == 1
        && op.outputs.len() == 1
        && op.nest.is_identity(1)
        && nodes[op.nest.body.results[0]].0 == Node::Argument(0)
}

/// The bounds that clamp nothing.
fn widest(element: ElementType) -> [Scalar; 2] {
    let (least, most) = match element {
        ElementType::I32 => (i32::MIN.into(), i32::MAX.into()),
        _ => (f64::NEG_INFINITY, f64::INFINITY),
    };
    [least, most].map(|bound| Scalar::from_f64(element, bound))
}

/// The steps from an input to the result of `formula`, last first, if it is nothing else.
fn steps(formula: &Formula, input: usize) -> Option<Vec<Step>> {
    use ScalarOp::*;
    let node = |i: usize| &formula.nodes[i].0;
    let (mut steps, mut current) = (Vec::new(), formula.results[0]);
    while *node(current) != Node::Argument(input) {
        let Node::Apply(op, operands) = node(current) else { return None };
        if let Some((function, earlier)) = function(formula, current) {
            steps.push(Step::Function(function));
            current = earlier;
            continue;
        }
        let orders = [[operands[0], *operands.get(1)?], [operands[1], operands[0]]];
        let (step, earlier) = match op {
            Select => selected_bound(formula, operands)?,
            _ => orders.into_iter().find_map(|[earlier, other]| match (op, node(other)) {
                (MulF | MulI, &Node::Argument(i)) if i != input => {
                    Some((Step::Multiply(i), earlier))
                }
                (AddF | AddI, &Node::Argument(i)) if i != input => Some((Step::Add(i), earlier)),
                (MaximumF | MaxSI, &Node::Constant(bound)) => Some((Step::AtLeast(bound), earlier)),
                (MinimumF | MinSI, &Node::Constant(bound)) => Some((Step::AtMost(bound), earlier)),
                _ => None,
            })?,
        };
        steps.push(step);
        current = earlier;
    }
    Some(steps)
}

/// The function that a node is, and of which other. A sigmoid is `1 / (1 + exp(−x))`.
fn function(formula: &Formula, node: usize) -> Option<(Function, usize)> {
    let operands = |node: usize, wanted| match &formula.nodes[node].0 {
        Node::Apply(op, operands) if *op == wanted => Some(&operands[..]),
        _ => None,
    };
    let is_one = |node: usize| {
        formula.nodes[node].0 == Node::Constant(Scalar::from_f64(ElementType::F32, 1.0))
    };
    let (Node::Apply(op, own), element) = &formula.nodes[node] else { return None };
    op.function(*element).map(|it| (it, own[0])).or_else(|| {
        let terms = operands(
            operands(node, ScalarOp::DivF).filter(|it| is_one(it[0]))?[1],
            ScalarOp::AddF,
        )?;
        let power = terms[1 - terms.iter().position(|&it| is_one(it))?];
        Some((Function::Sigmoid, operands(operands(power, ScalarOp::Exp)?[0], ScalarOp::NegF)?[0]))
    })
}

/// `x > bound ? x : bound` where a NaN counts as greater, which is how torch-mlir writes a ReLU.
fn selected_bound(formula: &Formula, operands: &[usize]) -> Option<(Step, usize)> {
    let [condition, _, no] = [0, 1, 2].map(|i| &formula.nodes[operands[i]].0);
    let (Node::Apply(compare, sides), &Node::Constant(bound)) = (condition, no) else {
        return None;
    };
    let is_greater = match compare {
        ScalarOp::CmpF(test) => test.greater && test.unordered && !test.less && !test.equal,
        ScalarOp::CmpI(test) => test.greater && !test.unsigned && !test.less,
        _ => false,
    };
    let compares_them = is_greater && sides[0] == operands[1] && formula.nodes[sides[1]].0 == *no;
    compares_them.then_some((Step::AtLeast(bound), operands[1]))
}
