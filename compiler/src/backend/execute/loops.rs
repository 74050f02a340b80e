//! One workgroup's share of some loops, a block of points at a time.

use std::ops::Range;

use super::lanes::{Lanes, Stretch};
use super::machine::{Input, Output, Window};
use crate::data::{ElementType, Node, Scalar, ScalarOp, check, described};
use crate::error::{Result, ensure};
use crate::program::Loops;

/// The most points in a block: enough to hide the cost of choosing each op, while a few dozen
/// values of them all still fit in the first cache.
const LANES: usize = 256;

/// With fewer outputs than this, a reduction is better served by lanes along its own loops.
const FEW: usize = 16;

/// Runs the points of the outputs, which are the parts at `ranges` of the whole ones.
pub(super) fn run(
    loops: &Loops,
    reductions: &[usize],
    inputs: &[Input],
    ranges: &[Range<usize>],
    mut outputs: Vec<Output>,
) -> Result<()> {
    let (shape, rank) = ([&outputs[0].shape, reductions].concat(), outputs[0].shape.len());
    let (parallel, reduced) = (0..rank, rank..shape.len());
    let points = shape.iter().fold(1, |points: usize, &size| points.saturating_mul(size.max(1)));
    let mut nest = Nest::new(loops, inputs, points.min(LANES));
    nest.origin = ranges.iter().map(|range| range.start).collect();
    nest.origin.resize(shape.len(), 0);

    let fold = nest.as_fold().filter(|_| shape[..rank].iter().product::<usize>() < FEW);
    let mut block = Block::new(&shape, parallel, if fold.is_some() { 1 } else { LANES });
    while block.advance() {
        let results = match fold {
            _ if reductions.is_empty() => {
                nest.evaluate(&block, 0..loops.formula.nodes.len())?;
                &loops.formula.results
            }
            Some((op, term)) => {
                nest.fold(&block, Block::new(&shape, reduced.clone(), LANES), op, term)?;
                &loops.carried
            }
            None => {
                nest.reduce(&mut block, Block::new(&shape, reduced.clone(), 1))?;
                &loops.carried
            }
        };
        for (output, &node) in outputs.iter_mut().zip(results) {
            let stretches: Vec<_> = block.stretches(output, &[]).collect();
            stretches.into_iter().for_each(|stretch| nest.values[node].store(output, stretch));
        }
    }
    Ok(())
}

/// Consecutive points of some loops, as runs along the last of them.
struct Block<'a> {
    shape: &'a [usize],
    loops: Range<usize>,
    capacity: usize,
    /// The position of the whole block along the other loops, and zeros for its own.
    base: Vec<usize>,
    /// Where each run starts along every loop, one run after another.
    starts: Vec<usize>,
    lens: Vec<usize>,
    len: usize,
    next: Option<Vec<usize>>,
}

impl<'a> Block<'a> {
    /// It is empty until it advances.
    fn new(shape: &'a [usize], loops: Range<usize>, capacity: usize) -> Self {
        let base = vec![0; shape.len()];
        let next = (!shape[loops.clone()].contains(&0)).then(|| base.clone());
        Self { shape, loops, capacity, base, starts: Vec::new(), lens: Vec::new(), len: 0, next }
    }

    fn last_loop(&self) -> Option<usize> {
        self.loops.clone().next_back()
    }

    /// Moves to the next points, if there are any.
    fn advance(&mut self) -> bool {
        self.starts.clear();
        self.lens.clear();
        self.len = 0;
        let last = self.last_loop();
        while let Some(point) = self.next.as_mut().filter(|_| self.len < self.capacity) {
            let len = last.map_or(1, |i| (self.shape[i] - point[i]).min(self.capacity - self.len));
            self.starts.extend(&*point);
            self.lens.push(len);
            self.len += len;
            last.inspect(|&i| point[i] += len - 1);
            match self.loops.clone().rfind(|&i| point[i] + 1 < self.shape[i]) {
                Some(i) => {
                    point[i] += 1;
                    point[i + 1..].fill(0);
                }
                None => self.next = None,
            }
        }
        self.len > 0
    }

    /// Where the points are in an array whose first element is at `-origin` along the loops.
    fn stretches<B>(&self, array: &Window<B>, origin: &[usize]) -> impl Iterator<Item = Stretch> {
        let dot =
            |point: &[usize]| point.iter().zip(&array.strides).map(|(i, s)| i * s).sum::<usize>();
        let first = array.offset + dot(origin) + dot(&self.base);
        let (stride, rank) = (self.last_loop().map_or(0, |i| array.strides[i]), self.shape.len());
        self.lens.iter().enumerate().scan(0, move |next, (run, &len)| {
            let (offset, lane) = (first + dot(&self.starts[run * rank..][..rank]), *next);
            *next += len;
            Some(Stretch { offset, stride, lane, len })
        })
    }
}

/// A formula, and the value of each of its nodes at the points of a block.
struct Nest<'a> {
    loops: &'a Loops,
    inputs: &'a [Input<'a>],
    /// Where the workgroup starts along each loop.
    origin: Vec<usize>,
    values: Vec<Lanes>,
}

impl<'a> Nest<'a> {
    fn new(loops: &'a Loops, inputs: &'a [Input], lanes: usize) -> Self {
        let start = |(node, element): &(Node, _)| {
            let mut value = Lanes::new(*element, lanes);
            if let Node::Constant(constant) = *node {
                (0..lanes).for_each(|lane| value.set(lane, constant));
            }
            value
        };
        let values = loops.formula.nodes.iter().map(start).collect();
        Self { loops, inputs, origin: Vec::new(), values }
    }

    /// Computes some nodes, other than those that are carried.
    fn evaluate(&mut self, block: &Block, nodes: Range<usize>) -> Result<()> {
        let loops = self.loops;
        let mut nodes = nodes.filter(|node| !loops.carried.contains(node));
        nodes.try_for_each(|node| self.compute(block, node))
    }

    fn compute(&mut self, block: &Block, node: usize) -> Result<()> {
        let (earlier, later) = self.values.split_at_mut(node);
        let value = &mut later[0];
        match &self.loops.formula.nodes[node].0 {
            Node::Constant(_) => {}
            Node::Argument(input) => {
                let input = &self.inputs[*input];
                block.stretches(input, &self.origin).for_each(|at| value.load(input, at));
            }
            Node::Apply(op, operands) => {
                let all = [0, 1, 2].map(|i| &earlier[operands[i.min(operands.len() - 1)]]);
                value.apply(*op, all, block.len);
            }
            Node::Check(truth, why) => {
                (0..block.len)
                    .try_for_each(|lane| check(earlier[truth[0]].get(lane), why).map(drop))?;
            }
            Node::Index(index) => {
                // A loop's position is the offset in an array that steps along it alone.
                let strides = (0..block.shape.len()).map(|i| usize::from(i == *index)).collect();
                let element = ElementType::Index;
                let ramp = Window { data: (), element, offset: 0, shape: Vec::new(), strides };
                for Stretch { offset, stride, lane, len } in block.stretches(&ramp, &self.origin) {
                    let at = |i| Scalar::index((offset + i * stride) as i64);
                    (0..len).for_each(|i| value.set(lane + i, at(i)));
                }
            }
            Node::Extract { captured, indices } => {
                let table = &self.inputs[*captured];
                for lane in 0..block.len {
                    let offset =
                        locate(table, indices.iter().map(|&node| earlier[node].get(lane)))?;
                    value.load(table, Stretch { offset, stride: 0, lane, len: 1 });
                }
            }
        }
        Ok(())
    }

    /// Reduces into the carried nodes, for all the points of `block` at once.
    fn reduce(&mut self, block: &mut Block, mut steps: Block) -> Result<()> {
        let Loops { formula, carried, .. } = self.loops;
        block.base.fill(0);
        carried.iter().try_for_each(|&node| self.compute(block, node))?;
        // One output may be the old value of another, so none changes until all are read.
        let mut next: Vec<_> = carried.iter().map(|&node| self.values[node].clone()).collect();
        while steps.advance() {
            block.base.copy_from_slice(&steps.starts);
            self.evaluate(block, 0..formula.nodes.len())?;
            for (next, &node) in next.iter_mut().zip(&formula.results) {
                next.copy_from(&self.values[node], block.len);
            }
            for (next, &node) in next.iter_mut().zip(carried) {
                std::mem::swap(next, &mut self.values[node]);
            }
        }
        Ok(())
    }

    /// The op and the node, if each step only combines the output with a node that ignores it.
    fn as_fold(&self) -> Option<(ScalarOp, usize)> {
        use ScalarOp::*;
        let Loops { formula, carried, .. } = self.loops;
        let (&[carried], [earlier @ .., (Node::Apply(op, operands), _)]) =
            (&carried[..], &formula.nodes[..])
        else {
            return None;
        };
        let commutes = matches!(op, AddF | MulF | MaximumF | MinimumF | MaxNumF | MinNumF)
            || matches!(op, AddI | MulI | MaxSI | MaxUI | MinSI | MinUI | AndI | OrI | XOrI);
        let is_fold = commutes
            && formula.results == [earlier.len()]
            && operands.contains(&carried)
            && !earlier.iter().any(|(node, _)| node.operands().contains(&carried));
        Some((*op, *operands.iter().find(|&&node| is_fold && node != carried)?))
    }

    /// Reduces into the carried node for the one point of `block`, many steps at once.
    fn fold(&mut self, block: &Block, mut steps: Block, op: ScalarOp, term: usize) -> Result<()> {
        let carried = self.loops.carried[0];
        self.compute(block, carried)?;
        let mut so_far = self.values[carried].get(0);
        steps.base.copy_from_slice(&block.starts);
        while steps.advance() {
            self.evaluate(&steps, 0..self.values.len() - 1)?;
            so_far = self.values[term].fold(op, so_far, steps.len);
        }
        self.values[carried].set(0, so_far);
        Ok(())
    }
}

/// The offset of the element at one index for each dimension.
fn locate(table: &Input, indices: impl Iterator<Item = Scalar>) -> Result<usize> {
    let mut offset = table.offset;
    for ((index, &size), stride) in indices.zip(&table.shape).zip(&table.strides) {
        let ty = || described(&table.shape, table.element);
        ensure!(index.bits() < size as u64, "reads index {index} of {}", ty());
        offset += index.bits() as usize * stride;
    }
    Ok(offset)
}
