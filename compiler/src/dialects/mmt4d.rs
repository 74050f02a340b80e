//! Which variant of the mmt4d kernel does a `linalg.mmt4d`.

use tilewright_spec::{Element, MatmulType};

use super::Structured;
use crate::data::{Contraction, Node, ScalarOp, mmt4d_type};
use crate::ir::{Ir, Op, OpKind, Value};

/// The variant of mmt4d that a program calls. The tile and the sizes are those of the operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mmt4d {
    /// The element types.
    pub ty: MatmulType,
    /// Whether to add to the result instead of overwriting it.
    pub accumulate: bool,
    /// Whether to round a 16-bit result after every product instead of once.
    pub round_each_step: bool,
}

impl Mmt4d {
    /// The call that does a `linalg.mmt4d`, or each batch of a `linalg.batch_mmt4d`, if a kernel
    /// has its type. It comes with its tensors: a kernel widens its inputs and starts from zero by
    /// itself, so those are from before any op that does that.
    pub(crate) fn of(ir: &Ir, op: &Op) -> Option<(Self, [Value; 3])> {
        op.kind.is_mmt4d().then_some(())?;
        let written = Contraction::of(ir, op)?;
        let zeroed = ir.as_fill(op.operands[2]).filter(|&(value, _)| ir.is_zero(value));
        let out = zeroed.map_or(op.operands[2], |(_, destination)| destination);
        let [lhs, rhs] = [0, 1].map(|i| {
            let narrow = before_widening(ir, op.operands[i]).filter(|_| !written.unsigned[i]);
            narrow.into_iter().chain([(op.operands[i], written.unsigned[i])])
        });
        let mut choices = lhs.flat_map(|lhs| rhs.clone().map(move |rhs| (lhs, rhs)));
        choices.find_map(|((lhs, lhs_unsigned), (rhs, rhs_unsigned))| {
            let sum = Contraction { unsigned: [lhs_unsigned, rhs_unsigned], ..written.clone() };
            let ty = mmt4d_type(sum.element_types([lhs, rhs, out].map(|v| ir.element(v))))?;
            let k0 = *ir.tensor(rhs).ok()?.shape.last()?;
            let splits_a_byte = ty.rhs().bits() == 4 && k0.is_none_or(|k0| k0 % 2 == 1);
            let call = Self { ty, accumulate: zeroed.is_none(), round_each_step: false };
            (!splits_a_byte).then_some((call, [lhs, rhs, out]))
        })
    }

    /// What the call sums.
    pub(crate) fn contraction(self) -> Contraction {
        let (unsigned, round_each_step) =
            ([false, self.ty.rhs() == Element::U4], self.round_each_step);
        Contraction { unsigned, round_each_step, ..Contraction::like(OpKind::Mmt4d) }
    }
}

/// The tensor whose elements were extended to make `wide`, and whether as unsigned.
fn before_widening(ir: &Ir, wide: Value) -> Option<(Value, bool)> {
    let Structured { nest, inputs, .. } = Structured::of(ir, ir.definition(wide)?)?;
    let [(Node::Argument(0), from), (Node::Apply(op, _), to)] = nest.body.nodes[..] else {
        return None;
    };
    let widens = matches!(op, ScalarOp::ExtF | ScalarOp::ExtSI | ScalarOp::ExtUI);
    let is_plain =
        inputs.len() == 1 && nest.body.results == [1] && (0..2).all(|i| nest.is_identity(i));
    let is_signless = !from.is_unsigned() && !to.is_unsigned();
    (widens && is_plain && is_signless).then(|| (inputs[0], op.converts_unsigned()))
}
