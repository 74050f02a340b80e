//! Printing ops and regions.

use std::ops::{Deref, DerefMut};

use super::{Text, commas, emit, names::name_values};
use crate::{
    dialects::OpKind,
    ir::{BlockId, Ir, Op, Value},
};

pub(crate) struct Printer<'a> {
    pub ir: &'a Ir,
    text: Text,
    depth: usize,
}

impl Deref for Printer<'_> {
    type Target = Text;

    fn deref(&self) -> &Text {
        &self.text
    }
}

impl DerefMut for Printer<'_> {
    fn deref_mut(&mut self) -> &mut Text {
        &mut self.text
    }
}

impl<'a> Printer<'a> {
    /// The text of a whole module.
    pub fn file(ir: &'a Ir, module: &Op) -> String {
        let names = name_values(ir, module.regions[0]);
        let text = Text { names, aliases: Some(Default::default()), ..Text::default() };
        let mut printer = Self { ir, text, depth: 0 };
        printer.op(module, "builtin.");
        printer.text.finish()
    }

    /// Prints one op on its own lines, leaving `default_dialect` out of its name.
    fn op(&mut self, op: &Op, default_dialect: &str) {
        emit!(self, "  ".repeat(self.depth));
        match op.results[..] {
            [] => {}
            [only] => emit!(self, only, " = "),
            [first, ..] => {
                let group = self.names[&first].replace("#0", ":");
                emit!(self, group, op.results.len(), " = ");
            }
        }
        if op.kind == OpKind::Opaque {
            self.generic_form(op);
        } else {
            emit!(self, op.name().strip_prefix(default_dialect).unwrap_or(op.name()));
            (op.kind.definition().print)(self, op);
        }
        emit!(self, "\n");
    }

    /// ` { ops }` for a region whose arguments `op` has printed already.
    pub fn body(&mut self, op: &Op) {
        self.block(op, op.regions[0]);
    }

    /// The same for any one of `op`'s regions.
    pub fn block(&mut self, op: &Op, block: BlockId) {
        emit!(self, " {\n");
        self.rest_of_region(op, block);
    }

    /// ` { ^bb0(arguments): ops }`.
    pub fn labelled_body(&mut self, op: &Op) {
        emit!(self, " ");
        self.labelled_region(op, op.regions[0]);
    }

    pub(super) fn labelled_region(&mut self, op: &Op, block: BlockId) {
        emit!(self, "{\n", "  ".repeat(self.depth), "^bb0");
        self.arguments(block);
        emit!(self, ":\n");
        self.rest_of_region(op, block);
    }

    /// `(%a: type, %b: type)`.
    pub fn arguments(&mut self, block: BlockId) {
        emit!(self, "(");
        for (position, &argument) in self.ir[block].arguments.iter().enumerate() {
            let gap = if position == 0 { "" } else { ", " };
            emit!(self, gap, argument, ": ", self.ir.ty(argument));
        }
        emit!(self, ")");
    }

    /// Breaks an op's line.
    pub fn continue_below(&mut self) {
        emit!(self, "\n", "  ".repeat(self.depth + 2));
    }

    fn rest_of_region(&mut self, owner: &Op, block: BlockId) {
        self.depth += 1;
        for op in self.ir.ops(block) {
            self.op(op, owner.kind.definition().default_dialect);
        }
        self.depth -= 1;
        emit!(self, "  ".repeat(self.depth), "}");
    }

    /// The attributes that the op's own syntax does not show, after `prefix`, if there are any.
    pub fn extra_attributes(&mut self, prefix: &str, op: &Op) {
        let inherent = op.kind.definition().inherent;
        let extra =
            op.attributes.entries().iter().filter(|(name, _)| !inherent.contains(&name.as_str()));
        if extra.clone().next().is_some() {
            emit!(self, prefix, "{", commas(extra), "}");
        }
    }

    /// ` word`, if `op` has that attribute.
    pub fn flag(&mut self, op: &Op, word: &str) {
        op.attributes.get(word).inspect(|_| emit!(self, " ", word));
    }

    /// ` on(device)`, if `op` names one.
    pub fn affinity(&mut self, op: &Op) {
        op.attributes.get("affinity").inspect(|device| emit!(self, " on(", device, ")"));
    }

    pub fn types(&mut self, values: &[Value]) {
        let ir = self.ir;
        emit!(self, commas(values.iter().map(|&value| ir.ty(value))));
    }

    /// The `{%rows, %columns}` that may follow a type.
    pub fn dims(&mut self, dims: &[Value]) {
        if !dims.is_empty() {
            emit!(self, "{", commas(dims), "}");
        }
    }

    pub fn type_and_dims(&mut self, value: Value, dims: &[Value]) {
        self.types(&[value]);
        self.dims(dims);
    }

    /// `%a, %b : type, type`.
    pub fn typed_values(&mut self, values: &[Value]) {
        emit!(self, commas(values), " : ");
        self.types(values);
    }

    /// ` keyword(%a, %b : type, type)`.
    pub fn clause(&mut self, keyword: &str, values: &[Value]) {
        emit!(self, " ", keyword, "(");
        self.typed_values(values);
        emit!(self, ")");
    }

    /// ` {attributes} : source-type arrow result-type`, the end of many ops.
    pub fn conversion(&mut self, op: &Op, arrow: &str) {
        self.extra_attributes(" ", op);
        let [source, result] = [op.operands[0], op.results[0]].map(|value| self.ir.ty(value));
        emit!(self, " : ", source, " ", arrow, " ", result);
    }
}
