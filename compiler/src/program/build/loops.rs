//! Dispatches of loops: how they are launched, and those for copies, scalars and
//! the contractions that have no kernel.

use super::Builder;
use super::nesting::{Nesting, Order};
use crate::data::{Contraction, ElementType, Node, ScalarOp};
use crate::error::Result;
use crate::ir::Op;
use crate::program::{Arithmetic, Loops, Size, View, Work};

/// The nodes that one workgroup evaluates: some tens of microseconds, against one to hand it over.
const WORKGROUP_NODES: usize = 1 << 17;

/// The fewest outputs in a workgroup that reduces, which works on that many at once.
const REDUCED_TOGETHER: Size = Size::Fixed(64);

impl Builder<'_> {
    /// The node for the elements of `view`, whose dimension `i` follows the loop `loops[i]`.
    pub(super) fn read(&mut self, nesting: &mut Nesting, view: &View, loops: &[usize]) -> usize {
        match self.as_splat(view) {
            Some(value) => nesting.formula.push(Node::Constant(value), view.element),
            None => nesting.load(view.spread(self.sizes(), loops, &nesting.shape)),
        }
    }

    /// The node that holds an output so far, where the outputs have the first `rank` loops.
    pub(super) fn carry(&mut self, nesting: &mut Nesting, start: &View) -> usize {
        let loops: Vec<_> = (0..start.shape.len()).collect();
        let node = nesting.load(start.spread(self.sizes(), &loops, &nesting.shape));
        nesting.carried.push(node);
        node
    }

    /// Computes the results of `nesting` into new tensors, which have its first `rank` loops.
    pub(super) fn compute(&mut self, nesting: Nesting, rank: usize) -> Vec<View> {
        let Nesting { formula, shape, .. } = &nesting;
        let allocate = |&result: &usize| self.allocate(formula.nodes[result].1, &shape[..rank]);
        let outputs: Vec<_> = formula.results.iter().map(allocate).collect();
        self.launch(nesting, outputs.clone());
        outputs
    }

    fn launch(&mut self, mut nesting: Nesting, mut outputs: Vec<View>) {
        self.merge_loops(&mut nesting, &mut outputs);
        let Nesting { shape, inputs, formula, carried } = nesting;
        let (rank, axes) = (outputs[0].shape.len(), outputs[0].shape.len().min(3));
        let sizes = self.sizes();
        let points = sizes.product(&shape[axes..]);
        let mut grain = sizes.blocks(WORKGROUP_NODES.div_ceil(formula.nodes.len()).into(), points);
        if rank < shape.len() {
            let elements = sizes.product(&shape[axes..rank]);
            let enough = sizes.blocks(REDUCED_TOGETHER, elements);
            grain = sizes.binary(Arithmetic::Max, grain, enough);
        }
        // Two workgroups must not write the halves of one byte.
        let has_nibbles = outputs.iter().any(|output| output.element.bytes().is_none());
        let tile = self.tile(&shape[..if has_nibbles { 0 } else { axes }], grain);
        let loops = Loops { formula, reductions: shape[rank..].to_vec(), carried };
        self.dispatch(Work::Loops(loops), inputs, outputs, tile);
    }

    /// Makes one loop of neighbours that every operand steps through as one.
    fn merge_loops(&mut self, nesting: &mut Nesting, outputs: &mut [View]) {
        let nodes = || nesting.formula.nodes.iter().map(|(node, _)| node);
        if nodes().any(|node| matches!(node, Node::Index(_))) {
            return;
        }
        let arguments =
            nodes().filter_map(|node| if let Node::Argument(i) = node { Some(*i) } else { None });
        let arguments: Vec<_> = arguments.collect();
        for second in (1..nesting.shape.len()).rev() {
            let merged = |view: &View| {
                let rank = view.shape.len();
                let groups = (0..rank)
                    .filter(|&i| i != second)
                    .map(|i| i..rank.min(i + 1 + usize::from(i + 1 == second)));
                view.collapsed(&mut self.program.sizes, &groups.collect::<Vec<_>>())
            };
            let views = outputs.iter().chain(arguments.iter().map(|&i| &nesting.inputs[i]));
            let views: Option<Vec<_>> = views.map(merged).collect();
            let Some(mut views) = views.filter(|_| second != outputs[0].shape.len()) else {
                continue;
            };
            for (&i, view) in arguments.iter().zip(views.split_off(outputs.len())) {
                nesting.inputs[i] = view;
            }
            outputs.swap_with_slice(&mut views);
            let product = self.sizes().product(&nesting.shape[second - 1..=second]);
            nesting.shape.splice(second - 1..=second, [product]);
        }
    }

    pub(super) fn copy_into(&mut self, source: &View, target: View) {
        let mut nesting = Nesting::over(&target.shape);
        let node = self.read(&mut nesting, source, &Vec::from_iter(0..source.shape.len()));
        nesting.formula.results.push(node);
        self.launch(nesting, vec![target]);
    }

    /// A dense copy, in a new buffer.
    pub(super) fn copy(&mut self, source: &View) -> View {
        let target = self.allocate(source.element, &source.shape);
        self.copy_into(source, target.clone());
        target
    }

    /// A tensor whose every element is what `combine` makes of those of the operands there.
    pub(super) fn map(
        &mut self,
        operands: &[View],
        combine: impl FnOnce(&mut Nesting, Vec<usize>) -> usize,
    ) -> View {
        let shape = operands.first().map_or(&[][..], |first| &first.shape);
        let (mut nesting, loops) = (Nesting::over(shape), Vec::from_iter(0..shape.len()));
        let nodes = operands.iter().map(|view| self.read(&mut nesting, view, &loops)).collect();
        nesting.formula.results = vec![combine(&mut nesting, nodes)];
        self.compute(nesting, shape.len()).remove(0)
    }

    pub(super) fn converted(&mut self, view: &View, to: ElementType) -> View {
        if view.element == to {
            return view.clone();
        }
        self.map(std::slice::from_ref(view), |nesting, nodes| nesting.convert(nodes[0], to, false))
    }

    /// The values of type `to` that have the low bits of some integers, or else are them.
    pub(super) fn low_bits(&mut self, view: &View, to: ElementType) -> View {
        if view.element == to || !to.is_float() {
            return self.converted(view, to);
        }
        self.map(std::slice::from_ref(view), |nesting, nodes| {
            nesting.apply(ScalarOp::Bitcast, &nodes, to)
        })
    }

    /// A scalar op or a `tensor.extract` that stands by itself.
    pub(super) fn scalar(&mut self, op: &Op, scalar: Option<ScalarOp>) -> Result<View> {
        let operands = op.operands.iter().map(|&value| self.view(value));
        let (operands, element) =
            (operands.collect::<Result<Vec<_>>>()?, self.ir.element(op.results[0]));
        Ok(match scalar {
            Some(scalar) => {
                self.map(&operands, |nesting, nodes| nesting.apply(scalar, &nodes, element))
            }
            None => self
                .map(&operands[1..], |nesting, nodes| nesting.look_up(operands[0].clone(), nodes)),
        })
    }

    /// A contraction in plain loops, with the roundings of [`Contraction::accumulate`].
    pub(super) fn contract(&mut self, sum: &Contraction, inputs: [View; 2], start: View) -> View {
        let shapes = [&inputs[0].shape, &inputs[1].shape, &start.shape].map(Vec::as_slice);
        let order = Order::of(sum.loop_count(), &sum.subscripts(), &shapes, 2);
        let mut nesting = Nesting::over(&order.shape);

        let result = start.element;
        let wide = if result.is_float() && result.bits() == 16 { ElementType::F32 } else { result };
        let start = self.converted(&start, wide);
        let so_far = match order.rank < order.shape.len() {
            true => self.carry(&mut nesting, &start),
            false => self.read(&mut nesting, &start, &order.places(&sum.loops[2])),
        };
        let [a, b] = [0, 1].map(|i| {
            let node = self.read(&mut nesting, &inputs[i], &order.places(&sum.loops[i]));
            let node = nesting.convert(node, result, sum.unsigned[i]);
            nesting.convert(node, wide, false)
        });
        let node = if wide.is_float() {
            nesting.apply(ScalarOp::Fma, &[a, b, so_far], wide)
        } else {
            let product = nesting.apply(ScalarOp::MulI, &[a, b], wide);
            // linalg adds booleans with `or`.
            let add = if wide == ElementType::I1 { ScalarOp::OrI } else { ScalarOp::AddI };
            nesting.apply(add, &[so_far, product], wide)
        };
        nesting.formula.results.push(node);
        let sums = self.compute(nesting, order.rank).remove(0);
        self.converted(&sums, result)
    }
}
