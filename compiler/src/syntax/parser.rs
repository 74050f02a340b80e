//! Parsing ops, regions and uses of values.

use std::collections::HashMap;
use std::mem;
use std::ops::{Deref, DerefMut, Range};

use super::{Cursor, aliases::Aliases, cursor::is_word_character, dense::Resources};
use crate::error::{Result, Span, error};
use crate::ir::{BlockId, Draft, Ir, Mixed, OpId, OpKind, Type, Value};

pub(crate) struct Parser<'a> {
    cursor: Cursor<'a>,
    pub ir: Ir,
    pub(super) aliases: Aliases<'a>,
    pub(super) resources: Resources<'a>,
    read_op: ReadOp,
    /// Whether an op in the generic form is kept, though nothing is known of it.
    pub keeps_unknown: bool,
    /// The values in scope, one map for each open region.
    scopes: Vec<HashMap<&'a str, Vec<Value>>>,
}

/// Reads what follows the name of an op. Gives its results, and the ops that stand for it.
type ReadOp = fn(&mut Parser, &Head) -> Result<(Vec<Value>, Vec<OpId>)>;

/// The name of an op, as it is written.
pub(crate) struct Head {
    pub name: String,
    pub span: Span,
    pub is_generic: bool,
}

/// A block argument as it is declared.
pub(crate) struct Argument<'a> {
    name: &'a str,
    span: Span,
    ty: Type,
}

impl<'a> Deref for Parser<'a> {
    type Target = Cursor<'a>;

    fn deref(&self) -> &Cursor<'a> {
        &self.cursor
    }
}

impl DerefMut for Parser<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.cursor
    }
}

impl<'a> Parser<'a> {
    /// Reads a whole file, and wraps it in a module unless it is one.
    pub fn file(cursor: Cursor<'a>, read_op: ReadOp, keeps_unknown: bool) -> Result<Ir> {
        let (scopes, (ir, aliases, resources)) = (vec![HashMap::new()], Default::default());
        let mut parser = Self { cursor, ir, aliases, resources, read_op, keeps_unknown, scopes };
        let mut ops = Vec::new();
        while !parser.rest().is_empty() {
            if parser.at("#") || parser.at("!") {
                parser.alias_definition()?;
            } else if parser.eat("{-#") {
                parser.metadata()?;
            } else {
                ops.extend(parser.op()?);
            }
        }
        parser.resources.resolve()?;
        let mut ir = parser.ir;
        ir.root = match ops[..] {
            [root] if ir[root].kind == OpKind::Module => root,
            _ => {
                let body = ir.add_block([]);
                ir[body].ops = ops;
                ir.add_op(Draft::new(OpKind::Module, []).with_region(body), Span::default())
            }
        };
        Ok(ir)
    }

    fn op(&mut self) -> Result<Vec<OpId>> {
        let first = self.position();
        let mut names = Vec::new();
        if self.at("%") {
            names = self.separated(|p| {
                let start = p.position();
                let name = p.name('%', "a result's name")?;
                Ok((name, p.span_from(start), if p.eat(":") { p.size()? } else { 1 }))
            })?;
            self.expect("=")?;
        }
        let start = self.position();
        let is_generic = self.at("\"");
        let name = if is_generic { self.string()? } else { self.word("an op")?.into() };
        let head @ Head { span, .. } = Head { name, span: self.span_from(start), is_generic };
        let (results, ops) = (self.read_op)(self, &head).map_err(|error| error.at(span))?;
        self.location()?;

        let (needed, mut results) = (results.len(), results.into_iter());
        let named = names.iter().fold(0, |sum: usize, (.., count)| sum.saturating_add(*count));
        if !names.is_empty() && named != needed {
            let error = error!("expected {needed} result names for `{}`, found {named}", head.name);
            return Err(error.at(Span { start: first, ..span }));
        }
        for (name, span, count) in names {
            self.define(name, span, results.by_ref().take(count).collect())?;
        }
        Ok(ops)
    }

    fn lookup(&self, name: &str) -> Option<&Vec<Value>> {
        self.scopes.iter().find_map(|scope| scope.get(name))
    }

    fn define(&mut self, name: &'a str, span: Span, values: Vec<Value>) -> Result<()> {
        if self.lookup(name).is_some() {
            return Err(error!("`{name}` is already defined").at(span));
        }
        if let Some(scope) = self.scopes.last_mut() {
            scope.insert(name, values);
        }
        Ok(())
    }

    /// Runs `parse` one level of nesting deeper.
    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.descend(1)?;
        self.aliases.reach(self.depth);
        let parsed = parse(self)?;
        self.depth -= 1;
        Ok(parsed)
    }

    /// `{ ops }`. The block's arguments are `arguments`, or else those of its label.
    pub fn region(&mut self, mut arguments: Vec<Argument<'a>>) -> Result<BlockId> {
        self.expect("{")?;
        if arguments.is_empty() && self.at("^") {
            self.name('^', "a block's label")?;
            if self.at("(") {
                arguments = self.list("()", Self::argument)?;
            }
            self.expect(":")?;
        }
        let block = self.ir.add_block(arguments.iter().map(|argument| argument.ty.clone()));
        self.scopes.push(HashMap::new());
        for (argument, value) in arguments.iter().zip(self.ir[block].arguments.clone()) {
            self.define(argument.name, argument.span, vec![value])?;
        }
        while !self.eat("}") {
            let ops = self.nested(Self::op)?;
            self.ir[block].ops.extend(ops);
        }
        self.scopes.pop();
        Ok(block)
    }

    /// A region that sees no value from outside it, and so may use their names again.
    pub fn isolated_region(&mut self, arguments: Vec<Argument<'a>>) -> Result<BlockId> {
        let outer = mem::take(&mut self.scopes);
        let block = self.region(arguments);
        self.scopes = outer;
        block
    }

    /// `%name: type`.
    pub fn argument(&mut self) -> Result<Argument<'a>> {
        let start = self.position();
        let name = self.name('%', "an argument such as `%lhs`")?;
        let span = self.span_from(start);
        self.expect(":")?;
        let ty = self.ty()?;
        self.location()?;
        Ok(Argument { name, span, ty })
    }

    /// Skips any `loc(...)`: errors point at this file, not at the one that it was made from.
    pub fn location(&mut self) -> Result<()> {
        if self.eat("loc") { self.bracketed().map(drop) } else { Ok(()) }
    }

    /// Runs `parse` on a part of the text that has been skipped.
    pub(super) fn rereading<T>(
        &mut self,
        range: Range<usize>,
        parse: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let earlier = self.cursor.over(range);
        let later = mem::replace(&mut self.cursor, earlier);
        let parsed = parse(self);
        self.cursor = later;
        parsed
    }

    /// Runs `parse`. If that fails on a type or an attribute that is to be kept, this takes its text instead.
    pub(super) fn or_text<T>(
        &mut self,
        parse: fn(&mut Self) -> Result<T>,
        opaque: fn(String) -> T,
    ) -> Result<T> {
        let start = self.cursor.clone();
        let error = match parse(self) {
            // Its elements would not be printed back.
            Err(error) if self.keeps_unknown && !start.at("dense_resource") => error,
            other => return other,
        };
        self.cursor = start;
        let mut text = self.take_while(|c| is_word_character(c) || "#!+-".contains(c)).to_owned();
        if !self.follows_a_gap() && self.at("<") {
            text += &self.bracketed()?;
        }
        // Without its definition an alias would mean nothing.
        if text.is_empty() || text.starts_with(['#', '!']) && !text.contains(['.', '<']) {
            return Err(error);
        }
        Ok(opaque(text))
    }

    /// One or more items with commas between them.
    pub fn separated<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Something between the two characters of `brackets`.
    pub fn within<T>(
        &mut self,
        brackets: &str,
        inner: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.expect(&brackets[..1])?;
        let parsed = inner(self)?;
        self.expect(&brackets[1..])?;
        Ok(parsed)
    }

    /// Any number of items between the two characters of `brackets`.
    pub fn list<T>(
        &mut self,
        brackets: &str,
        item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.within(brackets, |p| if p.at(&brackets[1..]) { Ok(vec![]) } else { p.separated(item) })
    }

    /// A use of a value, such as `%x` or `%pair#1`.
    pub fn value(&mut self) -> Result<Value> {
        let start = self.position();
        let name = self.name('%', "a value such as `%0`")?;
        let number = if self.eat("#") { self.size()? } else { 0 };
        match self.lookup(name).map(|values| values.get(number)) {
            Some(Some(&value)) => Ok(value),
            Some(None) => Err(self.error_from(start, format!("`{name}` has no result {number}"))),
            None => Err(self.error_from(start, format!("`{name}` is not defined"))),
        }
    }

    /// A use of a value that has to be an `index`.
    pub fn index(&mut self) -> Result<Value> {
        let start = self.position();
        let value = self.value()?;
        match self.ir.ty(value) {
            &Type::INDEX => Ok(value),
            other => Err(self.error_from(start, format!("expected an index, found {other}"))),
        }
    }

    /// `[0, %size]`.
    pub fn mixed_list(&mut self) -> Result<Vec<Mixed>> {
        self.list("[]", |p| match p.at("%") {
            true => p.index().map(Mixed::Dynamic),
            false => p.size().map(Mixed::from),
        })
    }

    /// A type that has to be that of `value`.
    pub fn type_of(&mut self, value: Value) -> Result<()> {
        let start = self.position();
        let (written, actual) = (self.ty()?, self.ir.ty(value));
        if written != *actual {
            return Err(
                self.error_from(start, format!("the value has type {actual}, not {written}"))
            );
        }
        Ok(())
    }

    /// The `{%rows, %columns}` that may follow a type.
    pub fn dims(&mut self) -> Result<Vec<Value>> {
        if self.at("{") { self.list("{}", Self::index) } else { Ok(Vec::new()) }
    }

    /// `%a, %b : type, type`, or nothing.
    pub fn typed_values(&mut self) -> Result<Vec<Value>> {
        if !self.at("%") {
            return Ok(Vec::new());
        }
        let values = self.separated(Self::value)?;
        for (position, &value) in values.iter().enumerate() {
            self.expect(if position == 0 { ":" } else { "," })?;
            self.type_of(value)?;
        }
        Ok(values)
    }

    /// `keyword(%a, %b : type, type)`.
    pub fn clause(&mut self, keyword: &str) -> Result<Vec<Value>> {
        self.expect(keyword)?;
        self.within("()", Self::typed_values)
    }
}
