//! MLIR's generic form of an op: `"name"(operands) <{properties}> ({regions}) {attributes} : type`.

use super::{Parser, Printer, Quoted, commas, emit};
use crate::error::Result;
use crate::ir::{Attribute, Draft, OPAQUE_NAME, Op};

impl Parser<'_> {
    /// What follows the name.
    pub fn generic_form(&mut self, mut op: Draft) -> Result<Draft> {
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
        self.functional_type(op)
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

impl Printer<'_> {
    /// An op that is known only by its name.
    pub fn generic_form(&mut self, op: &Op) {
        emit!(self, Quoted(op.name()), "(", commas(&op.operands), ")");
        for (position, &region) in op.regions.iter().enumerate() {
            emit!(self, if position == 0 { " (" } else { ", " });
            self.labelled_region(op.kind, region);
            emit!(self, if position + 1 == op.regions.len() { ")" } else { "" });
        }
        self.attributes(" ", op, |name| name != OPAQUE_NAME);
        self.functional_type(op);
    }

    /// ` : (types) -> types`.
    pub fn functional_type(&mut self, op: &Op) {
        let types = [&op.operands, &op.results].map(|values| self.ir.types(values));
        emit!(self, " : ", Attribute::Function(types));
    }
}
