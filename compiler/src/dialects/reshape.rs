//! `tensor.expand_shape` and `tensor.collapse_shape`, which keep elements in their order.

use std::ops::Range;

use super::{Definition, op};
use crate::error::{Result, ensure, error};
use crate::ir::{Attribute, Builder, Draft, Ir, Mixed, Op, OpKind, TensorType, Value};

const GROUPS: &str = "reassociation";
const SIZES: &str = "static_output_shape";
const TEMPLATE: &str = " {0} {attribute reassociation}| output_shape {list static_output_shape}|{attributes} : {type 0} into {result}";

/// A typed view of either op.
pub(crate) struct Reshape {
    pub source: Value,
    /// For each dimension of the collapsed tensor, those of the expanded one that make it up.
    pub groups: Vec<Range<usize>>,
    /// The result's sizes, if the op expands.
    pub expanded: Option<Vec<Mixed>>,
}

impl Reshape {
    pub fn of(op: &Op) -> Self {
        let mut end = 0;
        let group = |group: &Attribute| {
            let start = end;
            end += if let Attribute::Array(dimensions) = group { dimensions.len() } else { 0 };
            start..end
        };
        let groups = op.attributes.array(GROUPS).iter().map(group).collect();
        let [sizes] = op.mixed(1, [SIZES]);
        let expanded = (op.kind == OpKind::ExpandShape).then_some(sizes);
        Self { source: op.operands[0], groups, expanded }
    }

    /// The collapsed shape of an expanded `shape`.
    pub fn collapse(&self, shape: &[Option<usize>]) -> Vec<Option<usize>> {
        let times = |product: usize, size: &Option<usize>| product.checked_mul((*size)?);
        self.groups.iter().map(|group| shape[group.clone()].iter().try_fold(1, times)).collect()
    }

    fn verify(ir: &Ir, op: &Op) -> Result<()> {
        let reshape = Self::of(op);
        let (from, to) = (ir.tensor(reshape.source)?, ir.tensor(op.results[0])?);
        let (short, long) = if reshape.expanded.is_some() { (from, to) } else { (to, from) };
        let covers = match reshape.groups.last() {
            Some(last) => last.end == long.rank() && !reshape.groups.iter().any(Range::is_empty),
            None => long.shape.iter().all(|&size| size == Some(1)),
        };
        let is_in_order = op.attributes.get(GROUPS) == Some(&groups_attribute(&reshape.groups));
        ensure!(covers && is_in_order, "needs groups of the dimensions of {long:#} in order");
        let expected = TensorType::new(reshape.collapse(&long.shape), long.element);
        let has_sizes = reshape.expanded.is_none_or(|sizes| {
            sizes.iter().map(|size| size.dimension()).eq(to.shape.iter().copied())
        });
        ensure!(expected.is_compatible(short) && has_sizes, "cannot make {to:#} from {from:#}");
        Ok(())
    }
}

fn groups_attribute(groups: &[Range<usize>]) -> Attribute {
    let group =
        |group: &Range<usize>| Attribute::Array(group.clone().map(Attribute::from_size).collect());
    Attribute::Array(groups.iter().map(group).collect())
}

pub(super) fn define(kind: OpKind) -> Option<Definition> {
    let reshape = match kind {
        OpKind::ExpandShape => op("tensor index* -> tensor", TEMPLATE).finish(with_sizes),
        OpKind::CollapseShape => op("tensor -> tensor", TEMPLATE),
        _ => return None,
    };
    Some(reshape.verify(Reshape::verify))
}

/// Before 2024 an expansion took its sizes from its type.
fn with_sizes(_: &Ir, op: Draft) -> Result<Draft> {
    let Some(ty) = op.types[0].shaped().filter(|_| !op.attributes.has(SIZES)) else {
        return Ok(op);
    };
    let sizes: Option<Vec<_>> = ty.shape.iter().copied().collect();
    let sizes = sizes.ok_or_else(|| error!("a dynamic size needs `output_shape`"))?;
    Ok(op.with(SIZES, Attribute::from_sizes(&sizes)))
}

/// Groups that put each of `units` with the next other dimension, or with the last. There are none
/// to make if there is no unit.
fn unit_groups(units: &[bool]) -> Option<Vec<Range<usize>>> {
    let mut groups: Vec<Range<usize>> = Vec::new();
    for end in (1..=units.len()).filter(|end| !units[end - 1]) {
        groups.push(groups.last().map_or(0, |last| last.end)..end);
    }
    if let Some(last) = groups.last_mut() {
        last.end = units.len();
    }
    units.contains(&true).then_some(groups)
}

impl Builder<'_> {
    /// The op that `reshape` describes, with a result of type `ty`.
    pub fn reshape(&mut self, reshape: &Reshape, ty: TensorType) -> Value {
        let op = match &reshape.expanded {
            Some(sizes) => Draft::new(OpKind::ExpandShape, [reshape.source])
                .with_mixed(SIZES, &self.as_typed(&ty.shape, sizes)),
            None => Draft::new(OpKind::CollapseShape, [reshape.source]),
        };
        self.add(op.with(GROUPS, groups_attribute(&reshape.groups)).returning(ty))
    }

    pub fn collapse(&mut self, source: Value, groups: Vec<Range<usize>>) -> Result<Value> {
        let (reshape, from) = (Reshape { source, groups, expanded: None }, self.tensor(source)?);
        Ok(self.reshape(&reshape, TensorType::new(reshape.collapse(&from.shape), from.element)))
    }

    /// `source` with a new dimension of size 1 at each place of the result where `units` is set.
    pub fn add_units(&mut self, source: Value, units: &[bool]) -> Result<Value> {
        let Some(groups) = unit_groups(units) else { return Ok(source) };
        let (sizes, ty) = (self.sizes(source)?, self.tensor(source)?);
        let mut old = ty.shape.iter().copied().zip(sizes);
        let size = |&is_unit: &bool| if is_unit { Some((Some(1), 1.into())) } else { old.next() };
        let (shape, sizes): (Vec<_>, _) = units.iter().filter_map(size).unzip();
        let ty = TensorType::new(shape, ty.element);
        Ok(self.reshape(&Reshape { source, groups, expanded: Some(sizes) }, ty))
    }

    /// The opposite of [`Self::add_units`].
    pub fn drop_units(&mut self, source: Value, units: &[bool]) -> Result<Value> {
        unit_groups(units).map_or(Ok(source), |groups| self.collapse(source, groups))
    }
}
