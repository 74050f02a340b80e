//! MLIR's generic form of an op: `"name"(operands) <{properties}> ({regions}) {attributes} : type`.

use super::{Parser, Printer, Quoted, commas, emit};
use crate::{
    dialects::{OPAQUE_NAME, OpKind},
    error::{Result, ensure},
    ir::{Attribute, Draft, Mixed, Op, Type},
};

/// Attributes that only repeat what the operands and the op's name say.
const REDUNDANT: [&str; 3] =
    ["operandSegmentSizes", "operand_segment_sizes", "linalg.memoized_indexing_maps"];

impl Parser<'_> {
    /// What follows the name, made into the op that its own syntax would have given.
    pub(super) fn generic_form(&mut self, name: &str, mut op: Draft) -> Result<Draft> {
        op.operands = self.list("()", Self::value)?;
        if self.at("<") {
            op.attributes = self.within("<>", Self::dictionary)?;
        }
        if self.at("(") {
            op.regions = self.list("()", |p| p.region(Vec::new()))?;
        }
        if self.at("{") {
            op.attributes.set_all(self.dictionary()?);
        }
        self.expect(":")?;
        op = self.functional_type(op)?;
        if op.kind == OpKind::Opaque {
            return Ok(op.with(OPAQUE_NAME, Attribute::String(name.into())));
        }

        let definition = op.kind.definition();
        ensure!(!definition.signature.is_empty(), "`{name}` is not supported in the generic form");
        for name in REDUNDANT {
            op.attributes.remove(name);
        }
        // The region of a named linalg op says no more than its name does.
        if name.starts_with("linalg.") && !definition.signature.contains("{}") {
            op.regions.clear();
        }
        let (operands, results) = definition.signature.split_once("->").unwrap_or_default();
        let (operands, regions) = operands.split_once("{}").map_or((operands, 0), |(a, _)| (a, 1));
        ensure!(
            fits(operands, op.operands.iter().map(|&value| self.ir.ty(value)))
                && fits(results, op.types.iter())
                && op.regions.len() == regions,
            "these are not the operands, regions and results of `{name}`"
        );
        let op = (definition.adopt)(&self.ir, op)?;
        for name in definition.inherent {
            let is_valid = |&index: &i64| index >= 0 || index == Mixed::DYNAMIC;
            ensure!(op.attributes.integers(name).iter().all(is_valid), "`{name}` is negative");
        }
        Ok(op)
    }

    /// A function type from the types of the operands of `op` to those that it will return.
    pub fn functional_type(&mut self, op: Draft) -> Result<Draft> {
        let start = self.position();
        let [inputs, types] = self.function_type()?;
        if self.ir.types(&op.operands) != inputs {
            return Err(self.error_from(start, "these are not the types of the operands"));
        }
        Ok(Draft { types, ..op })
    }
}

/// Whether `types` are what one side of a [signature](crate::dialects::Definition) asks for.
fn fits<'a>(words: &str, types: impl Iterator<Item = &'a Type>) -> bool {
    let mut types = types.peekable();
    let all_found = words.split_whitespace().all(|word| {
        let is_one = |ty: &&Type| match word.trim_end_matches('*') {
            "tensor" => matches!(ty, Type::Tensor(_)),
            "scalar" => matches!(ty, Type::Scalar(_)),
            "index" => **ty == Type::INDEX,
            _ => true,
        };
        while word.ends_with('*') && types.next_if(is_one).is_some() {}
        word.ends_with('*') || types.next_if(is_one).is_some()
    });
    all_found && types.next().is_none()
}

impl Printer<'_> {
    /// An op that is known only by its name.
    pub(super) fn generic_form(&mut self, op: &Op) {
        let name = op.attributes.string(OPAQUE_NAME).unwrap_or_default();
        emit!(self, Quoted(name), "(", commas(&op.operands), ")");
        for (position, &region) in op.regions.iter().enumerate() {
            emit!(self, if position == 0 { " (" } else { ", " });
            self.labelled_region(op, region);
            emit!(self, if position + 1 == op.regions.len() { ")" } else { "" });
        }
        self.extra_attributes(" ", op);
        self.functional_type(op);
    }

    /// ` : (types) -> types`.
    pub fn functional_type(&mut self, op: &Op) {
        let types = [&op.operands, &op.results].map(|values| self.ir.types(values));
        emit!(self, " : ", Attribute::Function(types));
    }
}
