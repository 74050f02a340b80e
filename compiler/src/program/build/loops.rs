//! Dispatches of loops: structured ops, copies, and the contractions that have no kernel.

use std::collections::HashMap;

use super::{
    Builder,
    nesting::{Nesting, Order},
};
use crate::{
    ElementType,
    data::{Contraction, Node, ScalarOp, Subscript},
    dialects::Structured,
    error::{Result, ensure},
    ir::{Op, Value},
    program::{Arithmetic, Loops, Relation, Size, View, Work},
};

/// The nodes that one workgroup evaluates: some tens of microseconds, against one to hand it over.
const WORKGROUP_NODES: usize = 1 << 17;

/// The fewest outputs in a workgroup that reduces, which works on that many at once.
const REDUCED_TOGETHER: Size = Size::Fixed(64);

/// The most nodes that a consumer takes over, so that a long chain is not copied at every link.
const MAX_INLINED: usize = 256;

impl Builder<'_> {
    /// The node for the elements of `view`, whose dimension `i` follows the loop `loops[i]`.
    fn read(&mut self, nesting: &mut Nesting, view: &View, loops: &[usize]) -> usize {
        match self.as_splat(view) {
            Some(value) => nesting.formula.push(Node::Constant(value), view.element),
            None => nesting.load(view.spread(self.sizes(), loops, &nesting.shape)),
        }
    }

    /// The node that holds an output so far, where the outputs have the first `rank` loops.
    fn carry(&mut self, nesting: &mut Nesting, start: &View) -> usize {
        let loops: Vec<_> = (0..start.shape.len()).collect();
        let node = nesting.load(start.spread(self.sizes(), &loops, &nesting.shape));
        nesting.carried.push(node);
        node
    }

    /// Computes the results of `nesting` into new tensors, which have its first `rank` loops.
    fn compute(&mut self, nesting: Nesting, rank: usize) -> Vec<View> {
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
        let subscripts =
            sum.loops.each_ref().map(|loops| loops.iter().copied().map(Subscript::Loop).collect());
        let shapes = [&inputs[0].shape, &inputs[1].shape, &start.shape].map(Vec::as_slice);
        let order = Order::of(sum.loop_count(), &subscripts, &shapes, 2);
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

    pub(super) fn structured(&mut self, op: &Op, structured: &Structured) -> Result<Vec<View>> {
        let Structured { nest, inputs, outputs, captured } = structured;
        let operands = [&inputs[..], outputs].concat();
        let shapes: Vec<_> = operands.iter().map(|&operand| self.shape(operand)).collect();
        let order = Order::of(nest.loops, &nest.maps, &shapes, inputs.len());
        let mut nesting = Nesting::over(&order.shape);
        let reduces = order.rank < nest.loops;

        // Each operand without its fixed dimensions, and the loops that the others follow.
        let mut views = Vec::new();
        for (number, (&operand, map)) in operands.iter().zip(&nest.maps).enumerate() {
            let view = self.unfixed(operand, map, number >= inputs.len())?;
            views.push((
                view,
                order.places(&Vec::from_iter(
                    map.iter().filter_map(|subscript| subscript.as_loop()),
                )),
            ));
        }
        let mut arguments = HashMap::new();
        for (number, (start, loops)) in views.iter().enumerate().skip(inputs.len()) {
            let is_regular =
                loops.len() == order.rank && (0..order.rank).all(|i| loops.contains(&i));
            ensure!(
                is_regular,
                "can be compiled only if each result has the same loops, each once"
            );
            if reduces {
                let start = start.spread(self.sizes(), loops, &order.shape[..order.rank]);
                arguments.insert(number, self.carry(&mut nesting, &start));
            }
        }
        nesting.formula.results = nesting.append(&nest.body, |nesting, node| match node {
            Node::Argument(number) if let Some(&carried) = arguments.get(&number) => Ok(carried),
            Node::Argument(number) => {
                let (view, loops) = &views[number];
                self.inline(nesting, operands[number], loops)
                    .unwrap_or_else(|| Ok(self.read(nesting, view, loops)))
            }
            Node::Extract { captured: number, indices } => {
                let table = self.view(captured[number])?;
                Ok(if indices.is_empty() {
                    self.read(nesting, &table, &[])
                } else {
                    nesting.look_up(table, indices)
                })
            }
            Node::Index(index) => {
                Ok(nesting.formula.push(Node::Index(order.place[index]), ElementType::Index))
            }
            _ => unreachable!("only these are leaves"),
        })?;

        let results = match nesting.formula.nodes[..] {
            // A transpose or a broadcast.
            [(Node::Argument(_), _)] if !reduces => vec![nesting.inputs.remove(0); outputs.len()],
            _ => {
                let is_joined = outputs.len() == 1 && self.values.joined.contains(&op.results[0]);
                if is_joined && !reduces && nest.maps[inputs.len()].len() == nest.loops {
                    self.values.recipes.insert(op.results[0], nesting.clone());
                }
                self.compute(nesting, order.rank)
            }
        };
        let restore = |(result, map): (View, &Vec<Subscript>)| {
            result.arranged(map.iter().map(|subscript| Some(order.place[subscript.as_loop()?])))
        };
        Ok(results.into_iter().zip(&nest.maps[inputs.len()..]).map(restore).collect())
    }

    /// `tensor` without the dimensions that `map` fixes. An output must have no other place there.
    fn unfixed(&mut self, tensor: Value, map: &[Subscript], is_output: bool) -> Result<View> {
        let mut view = self.view(tensor)?;
        for (dimension, subscript) in map.iter().enumerate().rev() {
            let Subscript::Fixed(position) = *subscript else { continue };
            let (size, stride) = (view.shape.remove(dimension), view.strides.remove(dimension));
            self.require(Relation::Within, (position + 1).into(), size)?;
            if is_output {
                self.require(Relation::Equal, Size::ONE, size)?;
            }
            let skipped = self.sizes().mul(stride, position.into());
            view.offset = self.sizes().add(view.offset, skipped);
        }
        Ok(view)
    }

    /// Computes the elements of `tensor` within `nesting`, if that computes none of them twice.
    fn inline(
        &mut self,
        nesting: &mut Nesting,
        tensor: Value,
        loops: &[usize],
    ) -> Option<Result<usize>> {
        let recipe = self.values.recipes.remove(&tensor)?;
        let is_once = self.values.uses[&tensor] == 1
            && loops.len() == recipe.shape.len()
            && (0..nesting.shape.len()).all(|i| loops.contains(&i));
        (is_once && recipe.formula.nodes.len() <= MAX_INLINED).then_some(())?;
        let results = nesting.append(&recipe.formula, |nesting, node| {
            Ok(match node {
                Node::Argument(input) => self.read(nesting, &recipe.inputs[input], loops),
                Node::Extract { captured, indices } => {
                    nesting.look_up(recipe.inputs[captured].clone(), indices)
                }
                Node::Index(index) => {
                    nesting.formula.push(Node::Index(loops[index]), ElementType::Index)
                }
                _ => unreachable!("only these are leaves"),
            })
        });
        Some(results.map(|results| results[0]))
    }
}
