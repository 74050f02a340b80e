//! Putting together the formula of a dispatch, and ordering its loops.

use crate::data::{ElementType, Formula, Node, ScalarOp, Subscript};
use crate::error::Result;
use crate::program::{Size, View};

/// [`Loops`](crate::program::Loops) in the making.
#[derive(Clone, Default)]
pub(super) struct Nesting {
    /// The size of every loop.
    pub shape: Vec<Size>,
    pub inputs: Vec<View>,
    pub formula: Formula,
    pub carried: Vec<usize>,
}

impl Nesting {
    pub fn over(shape: &[Size]) -> Self {
        Self { shape: shape.to_vec(), ..Self::default() }
    }

    /// The node for the elements of a view that has a dimension for every loop.
    pub fn load(&mut self, view: View) -> usize {
        let (input, element) = (self.inputs.len(), view.element);
        self.inputs.push(view);
        self.formula.push(Node::Argument(input), element)
    }

    pub fn look_up(&mut self, table: View, indices: Vec<usize>) -> usize {
        let (captured, element) = (self.inputs.len(), table.element);
        self.inputs.push(table);
        self.formula.push(Node::Extract { captured, indices }, element)
    }

    pub fn index(&mut self, index: usize) -> usize {
        self.formula.push(Node::Index(index), ElementType::Index)
    }

    pub fn apply(&mut self, op: ScalarOp, operands: &[usize], element: ElementType) -> usize {
        self.formula.push(Node::Apply(op, operands.to_vec()), element)
    }

    /// `node` converted as [`Scalar::cast`](crate::Scalar::cast) does.
    pub fn convert(&mut self, node: usize, to: ElementType, unsigned: bool) -> usize {
        let from = self.formula.nodes[node].1;
        let unsigned = unsigned || from.is_unsigned();
        let op = match (from.is_float(), to.is_float(), to.bits() > from.bits()) {
            _ if from == to => return node,
            (true, true, true) => ScalarOp::ExtF,
            (true, true, false) => ScalarOp::TruncF,
            (true, false, _) => ScalarOp::FPToSI,
            (false, true, _) if unsigned => ScalarOp::UIToFP,
            (false, true, _) => ScalarOp::SIToFP,
            (false, false, true) if unsigned => ScalarOp::ExtUI,
            (false, false, true) => ScalarOp::ExtSI,
            (false, false, false) => ScalarOp::TruncI,
        };
        self.apply(op, &[node], to)
    }

    /// Appends the nodes of `formula` that its results need, and gives those results. `leaf` adds
    /// any node but an operation or a constant, whose indices are already this nesting's.
    pub fn append(
        &mut self,
        formula: &Formula,
        mut leaf: impl FnMut(&mut Self, Node) -> Result<usize>,
    ) -> Result<Vec<usize>> {
        let mut is_needed = vec![false; formula.nodes.len()];
        formula.results.iter().for_each(|&result| is_needed[result] = true);
        for (position, (node, _)) in formula.nodes.iter().enumerate().rev() {
            is_needed[position] |= matches!(node, Node::Check(..));
            if is_needed[position] {
                node.operands().iter().for_each(|&node| is_needed[node] = true);
            }
        }
        let mut renamed = vec![0; formula.nodes.len()];
        for (position, (node, element)) in
            formula.nodes.iter().enumerate().filter(|(i, _)| is_needed[*i])
        {
            let mut node = node.clone();
            if let Node::Apply(_, it) | Node::Check(it, _) | Node::Extract { indices: it, .. } =
                &mut node
            {
                it.iter_mut().for_each(|node| *node = renamed[*node]);
            }
            renamed[position] = match node {
                Node::Apply(..) | Node::Check(..) | Node::Constant(_) => {
                    self.formula.push(node, *element)
                }
                _ => leaf(self, node)?,
            };
        }
        Ok(formula.results.iter().map(|&result| renamed[result]).collect())
    }
}

/// An op's loops in the order in which they run: those of one output, and then the reductions.
pub(super) struct Order {
    /// Where each of the op's loops goes.
    pub place: Vec<usize>,
    pub shape: Vec<Size>,
    /// How many the output has.
    pub rank: usize,
}

impl Order {
    pub fn of(count: usize, maps: &[Vec<Subscript>], shapes: &[&[Size]], output: usize) -> Self {
        let is_own = |index: &usize| maps[output].contains(&Subscript::Loop(*index));
        let own = maps[output].iter().filter_map(|subscript| subscript.as_loop());
        // An output may name a loop twice.
        let mut order = Vec::new();
        for index in own.chain(0..count) {
            if !order.contains(&index) {
                order.push(index);
            }
        }
        let rank = (0..count).filter(is_own).count();

        let (mut place, mut shape) = (vec![0; count], vec![Size::Computed(usize::MAX); count]);
        order.iter().enumerate().for_each(|(i, &index)| place[index] = i);
        // The sizes along a loop are all equal, and a fixed one makes the simplest code.
        for (subscript, &size) in
            maps.iter().zip(shapes).flat_map(|(map, shape)| map.iter().zip(*shape))
        {
            if let Some(index) = subscript.as_loop() {
                shape[place[index]] = shape[place[index]].min(size);
            }
        }
        Self { place, shape, rank }
    }

    pub fn places(&self, loops: &[usize]) -> Vec<usize> {
        loops.iter().map(|&index| self.place[index]).collect()
    }
}
