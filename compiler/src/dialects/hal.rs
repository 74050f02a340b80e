//! The `hal` ops through which IREE's runtime hands over values. Passes keep them and give their
//! tensors layouts, but only that runtime can run them.

use super::{Definition, op};
use crate::error::{Result, ensure};
use crate::ir::{Ir, Op, OpKind, Value};

const SUBSPAN: &str = "{clauses clauses}| offset({operand offset}){clauses after_offset}|{attributes} : {result}{dims}";
const IMPORT: &str =
    "| on({attribute affinity})|{flag consume} {0}| {string name}| : {type 0} -> {result}{dims}";
const EXPORT: &str =
    "| on({attribute affinity})|{flag consume} {0}| {string name}| : {type 0}{dims} -> {result}";

pub(super) fn define(kind: OpKind) -> Option<Definition> {
    Some(match kind {
        OpKind::ConstantLoad => op("-> scalar", "{clauses clauses}{attributes} : {result}"),
        OpKind::Subspan => op("index* -> binding", SUBSPAN).verify(|ir, op| {
            ir.binding(op.results[0])?.tensor.with_dims(op.offset_and_dims().1).map(drop)
        }),
        OpKind::TensorImport => op("any index* -> tensor", IMPORT)
            .verify(|ir, op| verify(ir, op, op.results[0], op.operands[0])),
        OpKind::TensorExport => op("tensor index* -> any", EXPORT)
            .verify(|ir, op| verify(ir, op, op.operands[0], op.results[0])),
        _ => return None,
    })
}

fn verify(ir: &Ir, op: &Op, tensor: Value, buffer: Value) -> Result<()> {
    ensure!(ir.tensor(buffer).is_err(), "needs a buffer on one side");
    ir.tensor(tensor)?.with_dims(&op.operands[1..]).map(drop)
}

impl Op {
    /// The operands of a `hal.interface.binding.subspan`.
    pub fn offset_and_dims(&self) -> (&[Value], &[Value]) {
        self.operands.split_at(self.attributes.has("offset").into())
    }
}
