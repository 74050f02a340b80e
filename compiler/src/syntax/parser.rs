//! Parsing ops, regions and uses of values.

use std::{
    collections::HashMap,
    mem,
    ops::{Deref, DerefMut, Range},
};

use super::{Cursor, aliases::Aliases, dense::Resources};
use crate::{
    dialects::OpKind,
    error::{Error, Result, Span},
    ir::{Attribute, BlockId, Draft, Ir, Mixed, OpId, Type, Value},
};

pub(crate) struct Parser<'a> {
    cursor: Cursor<'a>,
    pub ir: Ir,
    pub(super) aliases: Aliases<'a>,
    pub(super) resources: Resources<'a>,
    unknown_ops: UnknownOps,
    /// The values in scope, one map for each open region.
    scopes: Vec<HashMap<&'a str, Vec<Value>>>,
}

/// What to make of an op in the generic form that no dialect here has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum UnknownOps {
    Refuse,
    Keep,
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
    pub fn file(cursor: Cursor<'a>, unknown_ops: UnknownOps) -> Result<(Ir, OpId)> {
        let scopes = vec![HashMap::new()];
        let (ir, aliases, resources) = Default::default();
        let mut parser = Self { cursor, ir, aliases, resources, unknown_ops, scopes };
        let mut ops = Vec::new();
        while !parser.rest().is_empty() {
            if parser.at("#") || parser.at("!") {
                parser.alias_definition()?;
            } else if parser.eat("{-#") {
                parser.metadata()?;
            } else {
                ops.push(parser.op()?);
            }
        }
        parser.resources.resolve()?;
        let mut ir = parser.ir;
        if let [root] = ops[..]
            && ir[root].kind == OpKind::Module
        {
            return Ok((ir, root));
        }
        let body = ir.add_block([]);
        ir[body].ops = ops;
        let module = Draft { regions: vec![body], ..Draft::new(OpKind::Module, []) };
        let root = ir.add_op(module, Span::default());
        Ok((ir, root))
    }

    fn op(&mut self) -> Result<OpId> {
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
        let span = self.span_from(start);
        let opaque = (is_generic && self.unknown_ops == UnknownOps::Keep).then_some(OpKind::Opaque);
        let unsupported = || Error::new(format!("unsupported op `{name}`")).at(span);
        let op = Draft::new(OpKind::named(&name).or(opaque).ok_or_else(unsupported)?, []);
        let draft = match is_generic {
            true => self.generic_form(&name, op),
            false => (op.kind.definition().parse)(self, op),
        };
        let id = self.ir.add_op(draft.map_err(|error| error.at(span))?, span);
        self.location()?;

        let mut results = self.ir[id].results.clone().into_iter();
        let named = names.iter().fold(0, |sum: usize, (.., count)| sum.saturating_add(*count));
        if !names.is_empty() && named != results.len() {
            let message =
                format!("expected {} result names for `{name}`, found {named}", results.len());
            return Err(Error::new(message).at(Span { start: first, ..span }));
        }
        for (name, span, count) in names {
            self.define(name, span, results.by_ref().take(count).collect())?;
        }
        Ok(id)
    }

    fn lookup(&self, name: &str) -> Option<&Vec<Value>> {
        self.scopes.iter().find_map(|scope| scope.get(name))
    }

    fn define(&mut self, name: &'a str, span: Span, values: Vec<Value>) -> Result<()> {
        if self.lookup(name).is_some() {
            return Err(Error::new(format!("`{name}` is already defined")).at(span));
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
            let op = self.nested(Self::op)?;
            self.ir[block].ops.push(op);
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

    /// `keyword = [1, 2]`.
    pub fn named_sizes(&mut self, keyword: &str) -> Result<Vec<usize>> {
        self.expect(keyword)?;
        self.expect("=")?;
        self.list("[]", |p| p.size())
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

    /// The type of `value`, and its dynamic sizes.
    pub fn type_and_dims(&mut self, value: Value) -> Result<Vec<Value>> {
        self.type_of(value)?;
        self.dims()
    }

    /// `: index`, which ends an op that gives one.
    pub fn index_result(&mut self, op: Draft) -> Result<Draft> {
        self.expect(":")?;
        self.expect("index")?;
        Ok(op.returning(Type::INDEX))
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

    /// `keyword(%a, %b : type, type)`, with exactly `N` values.
    pub fn clause<const N: usize>(&mut self, keyword: &str) -> Result<[Value; N]> {
        let start = self.position();
        self.expect(keyword)?;
        <[Value; N]>::try_from(self.within("()", Self::typed_values)?).map_err(|values| {
            self.error_from(start, format!("expected {N} in `{keyword}`, found {}", values.len()))
        })
    }

    /// An optional dictionary of attributes, which must not name any that `op` has or will get
    /// from its own syntax.
    pub fn extra_attributes(&mut self, mut op: Draft) -> Result<Draft> {
        let start = self.position();
        let extra = if self.at("{") { self.dictionary()? } else { Default::default() };
        if let Some(name) = op.kind.definition().inherent.iter().find(|n| extra.get(n).is_some()) {
            return Err(self.error_from(start, format!("`{name}` is set by the op's own syntax")));
        }
        op.attributes.set_all(extra);
        Ok(op)
    }

    /// Gives `op` the attribute `word`, if that comes next.
    pub fn flag(&mut self, op: Draft, word: &str) -> Draft {
        if self.eat(word) { op.with(word, Attribute::Unit) } else { op }
    }

    /// An optional `on(device)`.
    pub fn affinity(&mut self, op: Draft) -> Result<Draft> {
        if !self.eat("on") {
            return Ok(op);
        }
        Ok(op.with("affinity", self.within("()", Self::attribute)?))
    }

    /// `{attributes} : source-type arrow result-type`, the end of many ops.
    pub fn conversion(&mut self, op: Draft, arrow: &str) -> Result<Draft> {
        let op = self.extra_attributes(op)?;
        self.expect(":")?;
        self.type_of(op.operands[0])?;
        self.expect(arrow)?;
        Ok(op.returning(self.ty()?))
    }
}
