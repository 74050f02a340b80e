//! Printing ops and regions.

use std::ops::{Deref, DerefMut};

use super::{Text, commas, emit, names::name_values};
use crate::ir::{BlockId, Ir, Op, OpKind, Value};

pub(crate) struct Printer<'a> {
    pub ir: &'a Ir,
    text: Text,
    depth: usize,
    write_op: WriteOp,
}

/// Prints an op from its name on, given the prefix that its name may go without.
type WriteOp = fn(&mut Printer, &Op, &str);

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
    pub fn file(ir: &'a Ir, write_op: WriteOp) -> String {
        let names = name_values(ir, ir[ir.root].regions[0]);
        let text = Text { names, aliases: Some(Default::default()), ..Text::default() };
        let mut printer = Self { ir, text, depth: 0, write_op };
        printer.op(&ir[ir.root], OpKind::Module);
        printer.text.finish()
    }

    /// Prints one op on its own lines.
    fn op(&mut self, op: &Op, parent: OpKind) {
        emit!(self, "  ".repeat(self.depth));
        match op.results[..] {
            [] => {}
            [only] => emit!(self, only, " = "),
            [first, ..] => {
                let group = self.names[&first].replace("#0", ":");
                emit!(self, group, op.results.len(), " = ");
            }
        }
        let default_dialect = match parent {
            OpKind::Module => "builtin.",
            OpKind::Func => "func.",
            _ => "",
        };
        (self.write_op)(self, op, default_dialect);
        let end = self.buffer.trim_end_matches(' ').len();
        self.buffer.replace_range(end.., "\n");
    }

    /// ` { ops }` for a region whose arguments its owner has printed already.
    pub fn block(&mut self, owner: OpKind, block: BlockId) {
        emit!(self, " {\n");
        self.rest_of_region(owner, block);
    }

    /// `{ ^bb0(arguments): ops }`.
    pub fn labelled_region(&mut self, owner: OpKind, block: BlockId) {
        if self.ir[block].ops.is_empty() && self.ir[block].arguments.is_empty() {
            return emit!(self, "{}");
        }
        emit!(self, "{\n", "  ".repeat(self.depth), "^bb0");
        self.arguments(block);
        emit!(self, ":\n");
        self.rest_of_region(owner, block);
    }

    /// `(%a: type, %b: type)`.
    pub fn arguments(&mut self, block: BlockId) {
        let ir = self.ir;
        self.list("()", &ir[block].arguments, |p, &it| emit!(p, it, ": ", ir.ty(it)));
    }

    /// Items with commas between them, within any `brackets`.
    pub fn list<T>(
        &mut self,
        brackets: &str,
        items: impl IntoIterator<Item = T>,
        mut print: impl FnMut(&mut Self, T),
    ) {
        let (open, close) = brackets.split_at(brackets.len() / 2);
        emit!(self, open);
        for (position, item) in items.into_iter().enumerate() {
            emit!(self, if position == 0 { "" } else { ", " });
            print(self, item);
        }
        emit!(self, close);
    }

    /// Breaks an op's line.
    pub fn continue_below(&mut self) {
        emit!(self, "\n", "  ".repeat(self.depth + 2));
    }

    fn rest_of_region(&mut self, owner: OpKind, block: BlockId) {
        self.depth += 1;
        self.ir.ops(block).for_each(|op| self.op(op, owner));
        self.depth -= 1;
        emit!(self, "  ".repeat(self.depth), "}");
    }

    /// A dictionary of the attributes that are `wanted`, after `prefix`, if there are any.
    pub fn attributes(&mut self, prefix: &str, op: &Op, wanted: impl Fn(&str) -> bool) {
        let entries =
            Vec::from_iter(op.attributes.entries().iter().filter(|(name, _)| wanted(name)));
        if !entries.is_empty() {
            emit!(self, prefix, "{", commas(entries), "}");
        }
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

    /// `%a, %b : type, type`, or nothing.
    pub fn typed_values(&mut self, values: &[Value]) {
        emit!(self, commas(values), if values.is_empty() { "" } else { " : " });
        self.types(values);
    }

    /// ` keyword(%a, %b : type, type)`.
    pub fn clause(&mut self, keyword: &str, values: &[Value]) {
        emit!(self, " ", keyword, "(");
        self.typed_values(values);
        emit!(self, ")");
    }
}
