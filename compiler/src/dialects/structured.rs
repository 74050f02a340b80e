//! One view of every op that is a nest of loops around scalar code.

use std::collections::HashMap;

use super::{Definition, Extent, op};
use crate::data::{Formula, Nest, Node, Subscript};
use crate::error::{Result, ensure, error};
use crate::ir::{AffineMap, Attribute, Ir, Op, OpKind, Type, Value};

/// A typed view of `linalg.generic`, `map`, `transpose` or `broadcast`, or of a scalar op on
/// tensors. Where `Contraction::of` applies too, that is what the op means.
pub(crate) struct Structured {
    pub nest: Nest,
    /// The tensors that the nest steps through. A scalar in `ins` is captured instead.
    pub inputs: Vec<Value>,
    /// The shape of each result, and its first contents unless the nest overwrites it.
    pub outputs: Vec<Value>,
    /// The scalars and tensors that [`Node::Extract`] reads.
    pub captured: Vec<Value>,
}

/// What these ops' definitions share.
pub(super) fn structured(signature: &'static str, template: &'static str) -> Definition {
    op(signature, template)
        .verify(|ir, op| Structured::read(ir, op).map(drop))
        .equal_sizes(|ir, op| loops(ir, op).map_or(vec![], |(_, maps)| sizes_of_loops(&maps)))
        .shaped_like(|op| op.operands.last().copied().filter(|_| op.results.len() == 1))
}

impl Structured {
    pub fn of(ir: &Ir, op: &Op) -> Option<Self> {
        use OpKind::{Broadcast, Generic, Map, Scalar, Transpose};
        matches!(op.kind, Generic | Map | Transpose | Broadcast | Scalar(_)).then_some(())?;
        Self::read(ir, op).ok()
    }

    fn read(ir: &Ir, op: &Op) -> Result<Self> {
        let (loops, mut maps) = loops(ir, op)?;
        let (ins, outs) = match op.kind {
            OpKind::Scalar(_) => (&op.operands[..], &op.operands[op.operands.len() - 1..]),
            _ => op.ins_and_outs(),
        };
        maps.resize(ins.len() + outs.len(), identity(loops));
        let mut reader = Reader::new(ir);
        let mut nest = Nest { loops, maps: Vec::new(), body: Formula::default() };
        let mut sources = Vec::new();
        for (&value, map) in ins.iter().chain(outs).zip(maps) {
            let is_tensor = ir.tensor(value).is_ok();
            sources.push((value, is_tensor.then_some(nest.maps.len())));
            nest.maps.extend(is_tensor.then_some(map));
        }
        let results = match op.kind {
            OpKind::Scalar(scalar) => {
                let operands = sources[..ins.len()].iter().map(|&source| reader.read(source));
                let node = Node::Apply(scalar, operands.collect());
                vec![reader.body.push(node, ir.element(op.results[0]))]
            }
            OpKind::Transpose | OpKind::Broadcast => vec![reader.read(sources[0])],
            _ => reader.region(op, &sources, loops)?,
        };
        nest.body = Formula { results, ..reader.body };
        let inputs = ins.iter().copied().filter(|&value| ir.tensor(value).is_ok()).collect();
        Ok(Self { nest, inputs, outputs: outs.to_vec(), captured: reader.captured })
    }
}

fn identity(rank: usize) -> Vec<Subscript> {
    (0..rank).map(Subscript::Loop).collect()
}

/// The number of loops, and how they index each operand.
fn loops(ir: &Ir, op: &Op) -> Result<(usize, Vec<Vec<Subscript>>)> {
    let rank = ir.tensor(op.results[0])?.rank();
    let rank_of = |value: Value| match ir.ty(value) {
        Type::Scalar(_) => Ok(None),
        _ => ir.tensor(value).map(|ty| Some(ty.rank())),
    };
    let ranks = op.operands.iter().map(|&value| rank_of(value)).collect::<Result<Vec<_>>>()?;
    let (count, maps) = match op.kind {
        OpKind::Generic => {
            let iterators = op.attributes.array("iterator_types");
            let kinds = ["parallel", "reduction"].map(Attribute::from);
            let are_known = iterators.iter().all(|kind| kinds.contains(kind));
            ensure!(are_known, "has loops that are not parallel or reduction");
            (iterators.len(), indexing_maps(op, iterators.len())?)
        }
        OpKind::Broadcast => {
            let added = op.attributes.sizes("dimensions");
            let kept = (0..rank).filter(|i| !added.contains(i)).map(Subscript::Loop);
            (rank, vec![kept.collect(), identity(rank)])
        }
        OpKind::Transpose => {
            let (order, mut source) = (op.attributes.sizes("permutation"), identity(rank));
            (0..rank).for_each(|i| source[order[i]] = Subscript::Loop(i));
            (rank, vec![source, identity(rank)])
        }
        _ => (rank, ranks.iter().map(|found| identity(found.map_or(0, |_| rank))).collect()),
    };
    for (number, (map, rank)) in maps.iter().zip(ranks).enumerate() {
        let needed = map.len();
        ensure!(rank.unwrap_or(0) == needed, "needs operand #{number} to have rank {needed}");
    }
    let is_sized = |i: usize| maps.iter().flatten().any(|&found| found == Subscript::Loop(i));
    ensure!((0..count).all(is_sized), "has a loop that runs along no operand");
    Ok((count, maps))
}

/// The `indexing_maps` of an op that has `loops` loops.
pub(super) fn indexing_maps(op: &Op, loops: usize) -> Result<Vec<Vec<Subscript>>> {
    let maps = op.attributes.array("indexing_maps");
    ensure!(maps.len() == op.operands.len(), "needs one of `indexing_maps` for each operand");
    let subscripts = |map: &Attribute| match map {
        Attribute::Map(map @ AffineMap { symbols: 0, .. }) if map.dimensions == loops => map
            .subscripts()
            .ok_or_else(|| error!("supports only loops and constants as results of {map}")),
        _ => Err(error!("needs `indexing_maps` to be maps of {loops} dimensions")),
    };
    maps.iter().map(subscripts).collect()
}

/// Pairs the dimensions of an op's first operands that one loop runs along.
pub(super) fn sizes_of_loops(maps: &[Vec<Subscript>]) -> Vec<[Extent; 2]> {
    // The first few are all paired, since any of them may be the one that is static.
    const PAIRED: usize = 4;
    let mut seen: HashMap<usize, Vec<Extent>> = HashMap::new();
    let mut pairs = Vec::new();
    for (operand, map) in maps.iter().enumerate() {
        for (dimension, &subscript) in map.iter().enumerate() {
            let Subscript::Loop(index) = subscript else { continue };
            let extent = Extent { operand, dimension: Some(dimension) };
            let earlier = seen.entry(index).or_default();
            pairs.extend(earlier.iter().take(PAIRED).map(|&other| [other, extent]));
            earlier.push(extent);
        }
    }
    pairs
}

/// An operand, with its number in the nest if it is a tensor.
type Source = (Value, Option<usize>);

/// Turns the ops of a body into a formula. What the body does not use gets no node.
struct Reader<'a> {
    ir: &'a Ir,
    body: Formula,
    captured: Vec<Value>,
    nodes: HashMap<Value, usize>,
    arguments: HashMap<Value, Source>,
}

impl<'a> Reader<'a> {
    fn new(ir: &'a Ir) -> Self {
        let (nodes, arguments) = Default::default();
        Self { ir, body: Formula::default(), captured: Vec::new(), nodes, arguments }
    }

    fn extract(&mut self, value: Value, indices: Vec<usize>) -> Node {
        self.captured.push(value);
        Node::Extract { captured: self.captured.len() - 1, indices }
    }

    fn read(&mut self, (value, number): Source) -> usize {
        let node = number.map(Node::Argument).or(self.ir.as_constant(value).map(Node::Constant));
        let node = node.unwrap_or_else(|| self.extract(value, Vec::new()));
        self.body.push(node, self.ir.element(value))
    }

    fn node(&mut self, value: Value) -> usize {
        if !self.nodes.contains_key(&value) {
            let node = self.read(self.arguments.get(&value).copied().unwrap_or((value, None)));
            self.nodes.insert(value, node);
        }
        self.nodes[&value]
    }

    fn nodes(&mut self, values: &[Value]) -> Vec<usize> {
        values.iter().map(|&value| self.node(value)).collect()
    }

    /// Reads the body of `op`, and gives the nodes that it yields.
    fn region(&mut self, op: &Op, sources: &[Source], loops: usize) -> Result<Vec<usize>> {
        let (ir, block) = (self.ir, op.regions[0]);
        let are_elements = |scalars: &[Value], of: &[Value]| {
            scalars.iter().map(|&v| ir.ty(v).clone()).eq(of.iter().map(|&v| ir.element(v).into()))
        };
        let arguments = &ir[block].arguments;
        let is_short = op.kind == OpKind::Map && are_elements(arguments, op.ins_and_outs().0);
        let fits = is_short || are_elements(arguments, &op.operands);
        ensure!(fits, "needs its body to take an element of each operand");
        self.arguments = arguments.iter().copied().zip(sources.iter().copied()).collect();
        for inner in ir.ops(block) {
            let is_scalar = inner.results.iter().all(|&v| matches!(ir.ty(v), Type::Scalar(_)));
            let node = match inner.kind {
                OpKind::LinalgYield => {
                    let fits = are_elements(&inner.operands, &op.results);
                    ensure!(fits, "needs its body to yield an element of each result");
                    return Ok(self.nodes(&inner.operands));
                }
                OpKind::Constant if is_scalar => continue,
                OpKind::Assert => Node::Check(self.nodes(&inner.operands), inner.message().into()),
                OpKind::Scalar(op) if is_scalar => Node::Apply(op, self.nodes(&inner.operands)),
                OpKind::Index => {
                    let index = inner.attributes.size("dim").filter(|&index| index < loops);
                    Node::Index(index.ok_or_else(|| error!("asks for a loop that it lacks"))?)
                }
                OpKind::Extract => {
                    let indices = self.nodes(&inner.operands[1..]);
                    self.extract(inner.operands[0], indices)
                }
                _ => return Err(error!("supports only scalar code, not this `{}`", inner.name())),
            };
            let element = ir.element(*inner.results.first().unwrap_or_else(|| &inner.operands[0]));
            let node = self.body.push(node, element);
            self.nodes.extend(inner.results.iter().map(|&result| (result, node)));
        }
        Err(error!("must end by yielding"))
    }
}
