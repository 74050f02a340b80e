//! Makes each contraction a matmul or a batch of them, which is what the kernels take: one M, one
//! N and one K, and perhaps a batch that comes first. Several loops of one role are brought
//! together and collapsed, and a role that has none gets a dimension of size 1.

use std::ops::Range;

use super::fold;
use crate::compat;
use crate::data::{Contraction, Role};
use crate::dialects::Reshape;
use crate::error::Result;
use crate::ir::{BlockId, Builder, Ir, Mixed, TensorType, Value};

pub(super) fn run(ir: &mut Ir, body: BlockId) -> Result<()> {
    compat::rewrite(ir, body, |op| op.name() == "stablehlo.dot")?;
    ir.rewrite(body, |b, op| {
        let Some(sum) = b.plain_contraction(op) else { return Ok(None) };
        let Some(roles) = sum.roles().filter(|roles| roles.contains(&Role::K)) else {
            return Ok(None);
        };
        let plans = [0, 1, 2].map(|operand| Plan::new(&sum, &roles, operand));
        if plans.iter().all(Plan::changes_nothing) {
            return Ok(None);
        }
        let operands = plans.iter().zip(&op.operands).map(|(plan, &value)| plan.apply(b, value));
        let operands = operands.collect::<Result<Vec<_>>>()?;
        let matmul = Contraction::of_roles(&plans.each_ref().map(|plan| plan.roles.clone()));
        let product = b.linalg(op.draft(operands).with_loops(&matmul.loops));
        Ok(Some(vec![plans[2].undo(b, product, op.operands[2])?]))
    })?;
    fold::run(ir, body, &[fold::DIM, fold::EXPANDED_FILL, fold::COLLAPSED_FILL])
}

/// How one operand is reshaped.
struct Plan {
    /// The role of each dimension in the end.
    roles: Vec<Role>,
    /// The operand's dimensions in the order of those roles.
    permutation: Vec<usize>,
    /// The part of that order that each role takes.
    groups: Vec<Range<usize>>,
}

impl Plan {
    fn new(sum: &Contraction, of_loop: &[Role], operand: usize) -> Self {
        let own = &sum.loops[operand];
        let dimension = |index: usize| own.iter().position(|&found| found == index);
        let mut roles =
            [[Role::M, Role::K], [Role::K, Role::N], [Role::M, Role::N]][operand].to_vec();
        // A pack can transpose a matrix, so the two may come in either order.
        let places = [0, 1].map(|i| own.iter().position(|&index| of_loop[index] == roles[i]));
        if matches!(places, [Some(first), Some(second)] if second < first) {
            roles.reverse();
        }
        roles.splice(..0, of_loop.contains(&Role::Batch).then_some(Role::Batch));
        // Sums keep their order, and other loops take that of the result.
        let summed = (0..of_loop.len()).filter(|&index| of_loop[index] == Role::K);
        let order: Vec<_> = sum.loops[2].iter().copied().chain(summed).collect();
        let (mut permutation, mut groups) = (Vec::new(), Vec::new());
        for &role in &roles {
            let start = permutation.len();
            let loops = order.iter().copied().filter(|&index| of_loop[index] == role);
            permutation.extend(loops.filter_map(dimension));
            groups.push(start..permutation.len());
        }
        Self { roles, permutation, groups }
    }

    fn changes_nothing(&self) -> bool {
        self.permutation.is_sorted() && self.groups.iter().all(|group| group.len() == 1)
    }

    fn units(&self) -> Vec<bool> {
        self.groups.iter().map(Range::is_empty).collect()
    }

    /// The groups to collapse, unless none has several dimensions.
    fn merged(&self) -> Option<Vec<Range<usize>>> {
        let groups = self.groups.iter().filter(|group| !group.is_empty()).cloned();
        self.groups.iter().any(|group| group.len() > 1).then(|| groups.collect())
    }

    fn apply(&self, b: &mut Builder, mut value: Value) -> Result<Value> {
        if !self.permutation.is_sorted() {
            let (ty, sizes) = self.permuted(b, value)?;
            let out = b.empty_of(ty, &sizes)?;
            value = b.transpose(value, out, &self.permutation);
        }
        if let Some(groups) = self.merged() {
            value = b.collapse(value, groups)?;
        }
        b.add_units(value, &self.units())
    }

    /// `value` in the shape that `original` had before this plan was applied to it.
    fn undo(&self, b: &mut Builder, value: Value, original: Value) -> Result<Value> {
        let mut value = b.drop_units(value, &self.units())?;
        if let Some(groups) = self.merged() {
            let (ty, sizes) = self.permuted(b, original)?;
            value = b.reshape(&Reshape { source: value, groups, expanded: Some(sizes) }, ty);
        }
        if !self.permutation.is_sorted() {
            let mut inverse = vec![0; self.permutation.len()];
            self.permutation.iter().enumerate().for_each(|(i, &from)| inverse[from] = i);
            value = b.transpose(value, original, &inverse);
        }
        Ok(value)
    }

    fn permuted(&self, b: &mut Builder, value: Value) -> Result<(TensorType, Vec<Mixed>)> {
        let (sizes, ty) = (b.sizes(value)?, b.tensor(value)?);
        let shape = self.permutation.iter().map(|&i| ty.shape[i]);
        let sizes = self.permutation.iter().map(|&i| sizes[i]).collect();
        Ok((TensorType::new(shape, ty.element), sizes))
    }
}
