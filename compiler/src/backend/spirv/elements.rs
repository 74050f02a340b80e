//! The code for one element of a buffer, which follows the dispatches that make it back to the arguments.

use std::collections::HashMap;

use rspirv::spirv::{self, GlslStd450Op, Word};

use super::{count, shader::Shader};
use crate::data::Node;
use crate::error::{Result, ensure, error};
use crate::program::{BufferId, Dispatch, Loops, Place, Program, Size, View, Work};

/// The longest chain of dispatches, each of which takes some of our stack.
const MAX_DEPTH: usize = 128;

pub(super) struct Elements<'a> {
    program: &'a Program,
    shader: &'a mut Shader,
    /// The dispatches that write each buffer, and which of their outputs it is.
    writers: HashMap<BufferId, Vec<(&'a Dispatch, usize)>>,
    /// What has been computed in code that dominates the next instruction.
    known: HashMap<(BufferId, Word), Word>,
    depth: usize,
    is_summing: bool,
}

fn fixed(sizes: &[Size]) -> Result<Vec<usize>> {
    let sizes: Option<Vec<_>> = sizes.iter().map(|size| size.fixed()?.try_into().ok()).collect();
    sizes.ok_or_else(|| error!("needs static sizes for SPIR-V"))
}

impl<'a> Elements<'a> {
    pub fn new(program: &'a Program, shader: &'a mut Shader) -> Self {
        let mut writers = HashMap::<_, Vec<_>>::new();
        for dispatch in program.setup.dispatches.iter().chain(&program.call.dispatches) {
            for (output, view) in dispatch.outputs.iter().enumerate() {
                writers.entry(view.buffer).or_default().push((dispatch, output));
            }
        }
        Self { program, shader, writers, known: HashMap::new(), depth: 0, is_summing: false }
    }

    /// Writes some elements of a result to a binding: from the first to the end, a step apart.
    pub fn store(&mut self, result: usize, binding: usize, range: [Word; 3]) -> Result<()> {
        let mut views = self.writers.values().map(|all| &all[0].0.outputs[all[0].1]);
        let view = views
            .find(|view| self.program.place(view) == Place::Result(result))
            .expect("it is written");
        let ty = self.shader.ty(view.element)?;
        let nothing = self.shader.constant(ty, 0);
        let open = self.shader.begin_loop(range, ty, nothing)?;
        let element = self.element(view, open.index)?;
        self.shader.store(binding, open.index, ty, element)?;
        self.shader.end_loop(&open, nothing)
    }

    /// The element of `view` at `point`.
    fn at(&mut self, view: &View, point: &[Word]) -> Result<Word> {
        let mut position = self.shader.size(fixed(&[view.offset])?[0]);
        for (&index, stride) in point.iter().zip(fixed(&view.strides)?).filter(|it| it.1 > 0) {
            let stride = self.shader.size(stride);
            position = self.shader.multiply_add(index, stride, position)?;
        }
        self.element(view, position)
    }

    /// The point at a row-major `position`.
    fn point(&mut self, mut position: Word, shape: &[Size]) -> Result<Vec<Word>> {
        let (mut point, shape, int) = (vec![0; shape.len()], fixed(shape)?, self.shader.int);
        count(shape.iter().copied(), "elements or terms")?;
        for (index, size) in point.iter_mut().zip(shape).rev() {
            let operands = [position, self.shader.size(size.max(1))];
            *index = self.shader.op(spirv::Op::UMod, int, &operands)?;
            position = self.shader.op(spirv::Op::UDiv, int, &operands)?;
        }
        Ok(point)
    }

    /// The element at `position` in the buffer of `view`.
    fn element(&mut self, view: &View, position: Word) -> Result<Word> {
        if let Some(&element) = self.known.get(&(view.buffer, position)) {
            return Ok(element);
        }
        ensure!(self.depth < MAX_DEPTH, "is over {MAX_DEPTH} dispatches deep, too far for SPIR-V");
        self.depth += 1;
        let ty = self.shader.ty(view.element)?;
        let element = match self.program.place(view) {
            Place::Argument(number) => self.shader.load(number, position, ty)?,
            Place::Literal(number) => self.shader.pick(&self.program.literals[number], position)?,
            _ => {
                let writers = &self.writers[&view.buffer];
                let ((dispatch, output), is_alone) =
                    (writers[writers.len() - 1], writers.len() == 1);
                let element = match &dispatch.work {
                    Work::Loops(loops) if is_alone => self.loops(dispatch, loops, output, position),
                    _ => Err(error!("is not supported in SPIR-V")),
                };
                element.map_err(|error| error.about(dispatch.origin.op, dispatch.origin.span))?
            }
        };
        self.depth -= 1;
        self.known.insert((view.buffer, position), element);
        Ok(element)
    }

    fn loops(
        &mut self,
        dispatch: &Dispatch,
        loops: &Loops,
        output: usize,
        position: Word,
    ) -> Result<Word> {
        let Loops { formula, reductions, carried } = loops;
        let mut point = self.point(position, &dispatch.outputs[0].shape)?;
        let Some(&Node::Argument(start)) = carried.first().map(|&node| &formula.nodes[node].0)
        else {
            return Ok(self.formula(dispatch, loops, &point, position)?[formula.results[output]]);
        };
        ensure!(carried.len() == 1, "needs to be elementwise to have several results in SPIR-V");
        ensure!(!self.is_summing, "feeds another contraction or reduction, as SPIR-V cannot");
        let (start, terms) =
            (&dispatch.inputs[start], count(fixed(reductions)?.into_iter(), "terms")?);
        let (initial, range) =
            (self.at(start, &point)?, [0, terms, 1].map(|it| self.shader.size(it)));
        let open = self.shader.begin_loop(range, self.shader.ty(start.element)?, initial)?;
        point.extend(self.point(open.index, reductions)?);
        let outside = std::mem::take(&mut self.known);
        self.is_summing = true;
        let sum = self.formula(dispatch, loops, &point, open.value)?[formula.results[0]];
        (self.known, self.is_summing) = (outside, false);
        self.shader.end_loop(&open, sum).map(|()| open.value)
    }

    /// Every node at `point`. `own` is the output so far in a reduction, and else its position.
    fn formula(
        &mut self,
        dispatch: &Dispatch,
        loops: &Loops,
        point: &[Word],
        own: Word,
    ) -> Result<Vec<Word>> {
        let (nodes, inputs, mut words) = (&loops.formula.nodes, &dispatch.inputs, Vec::new());
        let lies_alike = |view: &View| {
            loops.carried.is_empty()
                && (view.offset, &view.strides) == (Size::ZERO, &dispatch.outputs[0].strides)
        };
        for (number, &(ref node, element)) in nodes.iter().enumerate() {
            let operands = Vec::from_iter(node.operands().iter().map(|&i| words[i]));
            words.push(match *node {
                _ if loops.carried.contains(&number) => own,
                Node::Argument(i) if lies_alike(&inputs[i]) => self.element(&inputs[i], own)?,
                Node::Argument(i) => self.at(&inputs[i], point)?,
                Node::Index(index) => point[index],
                Node::Check(..) => operands[0],
                Node::Constant(scalar) => self.shader.scalar(scalar)?,
                Node::Extract { captured, .. } => self.look_up(&inputs[captured], operands)?,
                Node::Apply(op, ref it) => {
                    self.shader.apply(op, &operands, nodes[it[it.len() - 1]].1, element)?
                }
            });
        }
        Ok(words)
    }

    /// A shader cannot fail, so an index that is out of range gives the last element.
    fn look_up(&mut self, table: &View, mut point: Vec<Word>) -> Result<Word> {
        for (index, size) in point.iter_mut().zip(fixed(&table.shape)?) {
            let Some(last) = size.checked_sub(1) else {
                return Ok(self.shader.constant(self.shader.ty(table.element)?, 0));
            };
            let last = self.shader.size(last);
            *index = self.shader.glsl(GlslStd450Op::UMin, self.shader.int, &[*index, last])?;
        }
        self.at(table, &point)
    }
}
