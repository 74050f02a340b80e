//! A nest of loops around a formula: what `linalg.generic` and its relatives mean.

use super::{ElementType, Scalar, ScalarOp, Tensor};
use crate::error::{Result, ensure};

/// At each point of its loops, in row-major order, a nest reads one element of every operand and
/// replaces that of every output.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Nest {
    pub loops: usize,
    /// How each dimension of each operand is indexed: the inputs, and then the outputs.
    pub maps: Vec<Vec<Subscript>>,
    pub body: Formula,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Subscript {
    Loop(usize),
    Fixed(usize),
}

/// Scalar code with no branches. Nodes are named by their places, and use only earlier ones.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Formula {
    pub nodes: Vec<(Node, ElementType)>,
    /// The new element of each output.
    pub results: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Node {
    /// The element of this operand.
    Argument(usize),
    /// The position along this loop.
    Index(usize),
    Constant(Scalar),
    /// An element of a value from outside the nest. A scalar has no indices.
    Extract {
        captured: usize,
        indices: Vec<usize>,
    },
    Apply(ScalarOp, Vec<usize>),
    /// A `cf.assert` of the one node, with its message.
    Check(Vec<usize>, String),
}

impl Subscript {
    pub fn as_loop(self) -> Option<usize> {
        match self {
            Self::Loop(index) => Some(index),
            Self::Fixed(_) => None,
        }
    }
}

impl Node {
    /// The nodes that it reads.
    pub fn operands(&self) -> &[usize] {
        match self {
            Self::Apply(_, it) | Self::Check(it, _) | Self::Extract { indices: it, .. } => it,
            _ => &[],
        }
    }
}

impl Formula {
    /// Appends a node, and gives its name.
    pub fn push(&mut self, node: Node, element: ElementType) -> usize {
        self.nodes.push((node, element));
        self.nodes.len() - 1
    }

    pub fn checks(&self) -> bool {
        self.nodes.iter().any(|(node, _)| matches!(node, Node::Check(..)))
    }

    /// The value of every node, with `argument` for the operands' elements.
    pub fn evaluate(
        &self,
        point: &[usize],
        argument: impl Fn(usize) -> Scalar,
        captured: &[&Tensor],
    ) -> Result<Vec<Scalar>> {
        let mut values = Vec::with_capacity(self.nodes.len());
        for (node, element) in &self.nodes {
            let read = |nodes: &[usize]| nodes.iter().map(|&i| values[i]).collect::<Vec<_>>();
            values.push(match node {
                Node::Argument(operand) => argument(*operand),
                Node::Index(index) => Scalar::index(point[*index] as i64),
                Node::Constant(value) => *value,
                Node::Extract { captured: i, indices } => captured[*i].extract(&read(indices))?,
                Node::Apply(op, operands) => op.apply(&read(operands), *element),
                Node::Check(truth, why) => check(values[truth[0]], why)?,
            });
        }
        Ok(values)
    }
}

impl Nest {
    pub fn inputs(&self) -> usize {
        self.maps.len() - self.body.results.len()
    }

    /// Whether an operand's dimensions are the loops, in order.
    pub fn is_identity(&self, operand: usize) -> bool {
        self.maps[operand].iter().copied().eq((0..self.loops).map(Subscript::Loop))
    }

    pub fn reads(&self, operand: usize) -> bool {
        self.body.nodes.iter().any(|(node, _)| *node == Node::Argument(operand))
    }

    /// Whether no loop sums: each runs along every output.
    pub fn is_parallel(&self) -> bool {
        let has_all = |map: &Vec<_>| (0..self.loops).all(|i| map.contains(&Subscript::Loop(i)));
        self.maps[self.inputs()..].iter().all(has_all)
    }

    /// Whether nothing that an output held at the start matters.
    pub fn overwrites(&self, output: usize) -> bool {
        let operand = self.inputs() + output;
        let map = &self.maps[operand];
        let permutes = (0..self.loops).all(|i| map.contains(&Subscript::Loop(i)));
        permutes && map.len() == self.loops && !self.reads(operand)
    }
}

/// `truth`, which must hold.
pub(crate) fn check(truth: Scalar, message: &str) -> Result<Scalar> {
    ensure!(truth.bits() == 1, "fails: {message}");
    Ok(truth)
}

impl Tensor {
    /// The element at one index for each dimension.
    pub(crate) fn extract(&self, indices: &[Scalar]) -> Result<Scalar> {
        let mut offset = 0;
        for (index, &size) in indices.iter().zip(self.shape()) {
            ensure!(index.bits() < size as u64, "reads index {index} of {}", self.described());
            offset = offset * size + index.bits() as usize;
        }
        Ok(self.get(offset))
    }
}
