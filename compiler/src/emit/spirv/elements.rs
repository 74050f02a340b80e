//! The code for one element of a value, which follows the ops that make it back to the arguments.

use std::collections::HashMap;

use rspirv::spirv::{self, GlslStd450Op, Word};

use super::{fits, shader::Shader, shape};
use crate::{
    Scalar,
    data::{Contraction, Formula, Nest, Node, ScalarOp, Subscript},
    dialects::{OpKind, Processor, Structured},
    error::{Error, Result, ensure},
    ir::{Ir, Op, Value},
};

/// The longest chain of ops, each of which takes some of our stack.
const MAX_DEPTH: usize = 128;

pub(super) struct Elements<'a> {
    ir: &'a Ir,
    shader: &'a mut Shader,
    bindings: HashMap<Value, usize>,
    /// What has been computed in code that dominates the next instruction.
    known: HashMap<(Value, Vec<Word>), Word>,
    depth: usize,
    is_summing: bool,
}

impl<'a> Elements<'a> {
    pub fn new(ir: &'a Ir, shader: &'a mut Shader, arguments: &[Value]) -> Self {
        let bindings = arguments.iter().copied().zip(0..).collect();
        Self { ir, shader, bindings, known: HashMap::new(), depth: 0, is_summing: false }
    }

    /// Writes the elements of `result` to a binding: from the `first` on, `step` apart.
    pub fn store(&mut self, result: Value, binding: usize, first: Word, step: Word) -> Result<()> {
        let (shape, ty) = (shape(self.ir, result)?, self.shader.ty(self.ir.element(result))?);
        let nothing = self.shader.constant(ty, 0);
        let end = self.shader.size(shape.iter().product());
        let open = self.shader.begin_loop([first, end, step], ty, nothing)?;
        let point = self.point(open.index, &shape)?;
        let element = self.element(result, &point)?;
        self.shader.store(binding, open.index, ty, element)?;
        self.known.clear();
        self.shader.end_loop(&open, nothing)
    }

    /// The row-major position of `point`.
    fn position(&mut self, point: &[Word], shape: &[usize]) -> Result<Word> {
        let mut position = self.shader.size(0);
        for (&index, &size) in point.iter().zip(shape) {
            let size = self.shader.size(size);
            position = self.shader.multiply_add(position, size, index)?;
        }
        Ok(position)
    }

    /// The point at a row-major `position`.
    fn point(&mut self, mut position: Word, shape: &[usize]) -> Result<Vec<Word>> {
        let (mut point, int) = (vec![0; shape.len()], self.shader.int);
        for (index, &size) in point.iter_mut().zip(shape).rev() {
            let operands = [position, self.shader.size(size.max(1))];
            *index = self.shader.op(spirv::Op::UMod, int, &operands)?;
            position = self.shader.op(spirv::Op::UDiv, int, &operands)?;
        }
        Ok(point)
    }

    fn element(&mut self, value: Value, point: &[Word]) -> Result<Word> {
        let key = (value, point.to_vec());
        if let Some(&element) = self.known.get(&key) {
            return Ok(element);
        }
        ensure!(
            self.depth < MAX_DEPTH,
            "is more than {MAX_DEPTH} ops from a result, which is too far for SPIR-V"
        );
        self.depth += 1;
        let element = match self.ir.definition(value) {
            Some(op) => self.compute(op, value, point).map_err(|error| op.blame(error))?,
            None => self.load(value, point)?,
        };
        self.depth -= 1;
        self.known.insert(key, element);
        Ok(element)
    }

    fn load(&mut self, tensor: Value, point: &[Word]) -> Result<Word> {
        let position = self.position(point, &shape(self.ir, tensor)?)?;
        self.shader.load(self.bindings[&tensor], position, self.shader.ty(self.ir.element(tensor))?)
    }

    fn compute(&mut self, op: &Op, value: Value, point: &[Word]) -> Result<Word> {
        let (ir, sizes) = (self.ir, shape(self.ir, value)?);
        let element = ir.element(value);
        let ty = self.shader.ty(element)?;
        if let Some(sum) = Contraction::of(ir, op) {
            return self.nest(&multiply_add(ir, op, &sum)?, 0, point);
        }
        if let Some(structured) = Structured::of(ir, op) {
            return self.nest(&structured, op.result_number(value), point);
        }
        if let Some(dense) = ir.as_dense(value).filter(|_| !sizes.contains(&0)) {
            if let Some(splat) = dense.splat() {
                return self.shader.scalar(splat);
            }
            let position = self.position(point, &sizes)?;
            return self.shader.pick(&*dense.tensor()?, position);
        }
        match op.kind {
            OpKind::Constant | OpKind::Empty => {
                self.shader.scalar(ir.as_constant(value).unwrap_or(Scalar::zero(element)))
            }
            OpKind::Dim => {
                Ok(self.shader.size(shape(ir, op.operands[0])?[ir.queried_dimension(op)?]))
            }
            OpKind::Fill if ir.element(op.operands[0]) == element => {
                self.element(op.operands[0], &[])
            }
            OpKind::Scalar(scalar) => {
                let (operands, last) =
                    (self.scalars(&op.operands)?, op.operands[op.operands.len() - 1]);
                self.shader.apply(scalar, &operands, ir.element(last), element)
            }
            OpKind::Extract => {
                let indices = self.scalars(&op.operands[1..])?;
                self.look_up(op.operands[0], &indices, ty)
            }
            OpKind::ExpandShape | OpKind::CollapseShape => {
                let position = self.position(point, &sizes)?;
                let point = self.point(position, &shape(ir, op.operands[0])?)?;
                self.element(op.operands[0], &point)
            }
            _ => {
                match Processor::of(op).and_then(|question| question.constant(&self.shader.grid)) {
                    Some(answer) => Ok(self.shader.size(answer)),
                    None => Err(Error::new("is not supported in SPIR-V")),
                }
            }
        }
    }

    fn scalars(&mut self, values: &[Value]) -> Result<Vec<Word>> {
        values.iter().map(|&value| self.element(value, &[])).collect()
    }

    /// A shader cannot fail, so an index that is out of range gives the last element.
    fn look_up(&mut self, value: Value, indices: &[Word], ty: Word) -> Result<Word> {
        let mut point = Vec::new();
        for (&index, size) in indices.iter().zip(shape(self.ir, value)?) {
            let Some(last) = size.checked_sub(1) else { return Ok(self.shader.constant(ty, 0)) };
            let last = self.shader.size(last);
            point.push(self.shader.glsl(GlslStd450Op::UMin, self.shader.int, &[index, last])?);
        }
        self.element(value, &point)
    }

    /// The element at `point` of one output. It sums over the loops that the output lacks.
    fn nest(&mut self, op: &Structured, output: usize, point: &[Word]) -> Result<Word> {
        let (nest, mut sizes) = (&op.nest, vec![0; op.nest.loops]);
        for (map, &operand) in nest.maps.iter().zip(op.inputs.iter().chain(&op.outputs)) {
            for (&subscript, size) in map.iter().zip(shape(self.ir, operand)?) {
                match subscript {
                    Subscript::Loop(index) => sizes[index] = size,
                    Subscript::Fixed(i) => {
                        ensure!(i < size, "reaches past {}", self.ir.ty(operand))
                    }
                }
            }
        }
        let own = &nest.maps[nest.inputs() + output];
        let place = |index| own.iter().position(|&subscript| subscript == Subscript::Loop(index));
        let mut loops: Vec<_> =
            (0..nest.loops).map(|index| place(index).map_or(0, |i| point[i])).collect();
        let summed: Vec<_> = (0..nest.loops).filter(|&index| place(index).is_none()).collect();
        ensure!(
            summed.len() + own.len() == nest.loops,
            "needs a different loop along each dimension of its result for SPIR-V"
        );
        let is_plain = |map: &Vec<_>| map == own && summed.is_empty();
        ensure!(
            op.outputs.len() == 1 || nest.maps[nest.inputs()..].iter().all(is_plain),
            "needs to be elementwise to have several results in SPIR-V"
        );
        if summed.is_empty() {
            return self.formula(op, output, &loops, None);
        }

        ensure!(
            !self.is_summing,
            "feeds another contraction or reduction, and SPIR-V allows only one"
        );
        let sizes: Vec<_> = summed.iter().map(|&index| sizes[index]).collect();
        ensure!(fits(&sizes), "sums too many terms for SPIR-V");
        let initial = self.element(op.outputs[0], point)?;
        let range = [0, sizes.iter().product(), 1].map(|size| self.shader.size(size));
        let ty = self.shader.ty(self.ir.element(op.outputs[0]))?;
        let open = self.shader.begin_loop(range, ty, initial)?;
        for (&index, position) in summed.iter().zip(self.point(open.index, &sizes)?) {
            loops[index] = position;
        }
        let outside = std::mem::take(&mut self.known);
        self.is_summing = true;
        let sum = self.formula(op, output, &loops, Some(open.value))?;
        (self.known, self.is_summing) = (outside, false);
        self.shader.end_loop(&open, sum)?;
        Ok(open.value)
    }

    /// The body of `op` at one point of its `loops`, with `sum` for the output if there is one.
    fn formula(
        &mut self,
        op: &Structured,
        output: usize,
        loops: &[Word],
        sum: Option<Word>,
    ) -> Result<Word> {
        let (body, mut words) = (&op.nest.body, Vec::new());
        let operands = [&op.inputs[..], &op.outputs].concat();
        for &(ref node, element) in &body.nodes {
            let read = |nodes: &[usize]| nodes.iter().map(|&i| words[i]).collect::<Vec<_>>();
            words.push(match *node {
                Node::Argument(i)
                    if i == op.inputs.len()
                        && let Some(sum) = sum =>
                {
                    sum
                }
                Node::Argument(i) => {
                    let index = |subscript: &Subscript| match *subscript {
                        Subscript::Loop(index) => loops[index],
                        Subscript::Fixed(position) => self.shader.size(position),
                    };
                    let point: Vec<_> = op.nest.maps[i].iter().map(index).collect();
                    self.element(operands[i], &point)?
                }
                Node::Index(index) => loops[index],
                Node::Constant(scalar) => self.shader.scalar(scalar)?,
                Node::Extract { captured, ref indices } => {
                    self.look_up(op.captured[captured], &read(indices), self.shader.ty(element)?)?
                }
                Node::Apply(scalar, ref nodes) => {
                    let from = body.nodes[nodes[nodes.len() - 1]].1;
                    self.shader.apply(scalar, &read(nodes), from, element)?
                }
            });
        }
        Ok(words[body.results[output]])
    }
}

/// A contraction as a nest like any other.
fn multiply_add(ir: &Ir, op: &Op, sum: &Contraction) -> Result<Structured> {
    let element = ir.element(op.results[0]);
    let is_uniform = op.operands.iter().all(|&operand| ir.element(operand) == element);
    ensure!(is_uniform, "needs operands of one element type for SPIR-V");
    let mut body = Formula::default();
    let [a, b, c] = [0, 1, 2].map(|i| body.push(Node::Argument(i), element));
    let last = match element.is_float() {
        true => Node::Apply(ScalarOp::Fma, vec![a, b, c]),
        false => Node::Apply(
            ScalarOp::AddI,
            vec![body.push(Node::Apply(ScalarOp::MulI, vec![a, b]), element), c],
        ),
    };
    body.results = vec![body.push(last, element)];
    let maps = sum.loops.iter().map(|loops| loops.iter().copied().map(Subscript::Loop).collect());
    let nest = Nest { loops: sum.loop_count(), maps: maps.collect(), body };
    let (inputs, outputs) = op.ins_and_outs();
    Ok(Structured { nest, inputs: inputs.to_vec(), outputs: outputs.to_vec(), captured: vec![] })
}
