//! Parsing types, attributes and their aliases.

use std::{collections::HashMap, sync::Arc};

use super::{Parser, Quoted, Symbol, Text, cursor::is_word_character};
use crate::{
    ElementType, Scalar,
    error::{Error, Result},
    ir::{Attribute, Attributes, DeviceTarget, ExecutableTarget, TensorType, Type},
};

const MAX_RANK: usize = 16;

/// The most text that one alias may stand for. A few lines of aliases that each use the last one
/// twice would otherwise fill any memory.
const MAX_ALIAS_BYTES: usize = 4096;

/// All uses of aliases so far may stand for this much text, and for [`MAX_GROWTH`] bytes more with
/// each byte that has been read. Every use is a copy.
const FREE_BYTES: usize = 1 << 20;
const MAX_GROWTH: usize = 64;

#[derive(Default)]
pub(super) struct Aliases<'a> {
    defined: HashMap<&'a str, (Attribute, Cost)>,
    /// Of what has been read since the last definition began.
    cost: Cost,
    /// The bytes that all uses stand for.
    total: usize,
}

/// The length and the depth of some text with the aliases in it written out.
#[derive(Clone, Copy, Default)]
struct Cost {
    bytes: usize,
    depth: usize,
}

impl Aliases<'_> {
    pub fn reach(&mut self, depth: usize) {
        self.cost.depth = self.cost.depth.max(depth);
    }
}

impl Parser<'_> {
    /// `#name = attribute` or `!name = type`.
    pub(super) fn alias_definition(&mut self) -> Result<()> {
        let start = self.position();
        let is_type = self.at("!");
        let name = self.name(if is_type { '!' } else { '#' }, "an alias")?;
        let span = self.span_from(start);
        self.expect("=")?;
        if self.at("loc") {
            return self.location();
        }
        self.aliases.cost = Cost::default();
        let value = if is_type { Attribute::Type(self.ty()?) } else { self.attribute()? };
        let mut cost = self.aliases.cost;
        cost.bytes += self.span_from(start).end - start;
        let refuse = |why: &str| Err(Error::new(format!("`{name}` {why}")).at(span));
        if cost.bytes > MAX_ALIAS_BYTES {
            return refuse(&format!("stands for more than {MAX_ALIAS_BYTES} bytes of text"));
        }
        match self.aliases.defined.insert(name, (value, cost)) {
            Some(_) => refuse("is already defined"),
            None => Ok(()),
        }
    }

    fn alias(&mut self, start: usize, name: &str) -> Result<Attribute> {
        let Some((value, cost)) = self.aliases.defined.get(name).cloned() else {
            return Err(self.error_from(start, format!("`{name}` is not defined")));
        };
        self.descend(cost.depth)?;
        self.aliases.reach(self.depth);
        self.depth -= cost.depth;
        self.aliases.cost.bytes = self.aliases.cost.bytes.saturating_add(cost.bytes);
        self.aliases.total = self.aliases.total.saturating_add(cost.bytes);
        if self.aliases.total.saturating_sub(FREE_BYTES) / MAX_GROWTH > start {
            let message = format!("aliases make the text more than {MAX_GROWTH} times as long");
            return Err(self.error_from(start, message));
        }
        Ok(value)
    }

    /// The text of a type or an attribute that begins with `name`, unless that is an alias.
    fn opaque(&mut self, name: &str) -> Result<Option<String>> {
        let has_body = self.at("<") && !self.follows_a_gap();
        let body = if has_body { self.bracketed()? } else { String::new() };
        Ok((has_body || name.contains('.')).then(|| format!("{name}{body}")))
    }

    /// The text from a bracket to its match, with any aliases written out.
    pub fn bracketed(&mut self) -> Result<String> {
        let (mut text, mut closers) = (String::new(), Vec::new());
        loop {
            let start = self.position();
            let next = self.rest().chars().next().unwrap_or(')');
            if let Some(kind) = "([{<".find(next) {
                self.descend(1)?;
                closers.push(&")]}>"[kind..=kind]);
                text += self.advance(1);
            } else if closers.is_empty() {
                return Err(self.expected("a bracket"));
            } else if ")]}>".contains(next) {
                let closer = closers.pop().unwrap_or_default();
                self.expect(closer)?;
                self.depth -= 1;
                text += closer;
                if closers.is_empty() {
                    return Ok(text);
                }
            } else if next == '"' {
                text += &Text::inline(&Quoted(&self.string()?));
            } else if self.eat("->") {
                text += "->";
            } else if is_word_character(next) {
                text += self.take_while(is_word_character);
            } else if "#!".contains(next) {
                let name = self.name(next, "a name")?;
                match self.aliases.defined.contains_key(name) {
                    true => text += &Text::inline(&self.alias(start, name)?),
                    false => text += name,
                }
            } else {
                text += self.advance(next.len_utf8());
            }
            text += if self.follows_a_gap() { " " } else { "" };
        }
    }

    pub fn ty(&mut self) -> Result<Type> {
        let start = self.position();
        if let Some(ty) = self.dispatch_type()? {
            return Ok(ty);
        }
        if self.at("!") {
            let name = self.name('!', "a type")?;
            if let Some(text) = self.opaque(name)? {
                return Ok(Type::Opaque(text.into()));
            }
            return match self.alias(start, name)? {
                Attribute::Type(ty) => Ok(ty),
                _ => Err(self.error_from(start, "expected a type")),
            };
        }
        if self.eat("tensor") {
            return self.nested(|p| p.within("<>", Self::tensor_parameters)).map(Type::Tensor);
        }
        let name = self.word("a type")?;
        let unsupported = |_| self.error_from(start, format!("unsupported type `{name}`"));
        name.parse().map(Type::Scalar).map_err(unsupported)
    }

    pub fn element_type(&mut self) -> Result<ElementType> {
        let start = self.position();
        match self.ty()? {
            Type::Scalar(element) => Ok(element),
            other => Err(self.error_from(start, format!("expected a scalar type, found {other}"))),
        }
    }

    pub fn tensor_type(&mut self) -> Result<TensorType> {
        let start = self.position();
        match self.ty()? {
            Type::Tensor(ty) => Ok(ty),
            other => Err(self.error_from(start, format!("expected a tensor type, found {other}"))),
        }
    }

    pub(super) fn tensor_parameters(&mut self) -> Result<TensorType> {
        let start = self.position();
        let mut shape = Vec::new();
        while self.rest().starts_with(|c: char| c == '?' || c.is_ascii_digit()) {
            shape.push(if self.eat("?") { None } else { Some(self.size()?) });
            if shape.len() > MAX_RANK {
                return Err(self.error_from(start, format!("more than {MAX_RANK} dimensions")));
            }
            if !self.rest().starts_with('x') {
                return Err(self.expected("`x`"));
            }
            self.advance(1);
        }
        let element = self.element_type()?;
        let layout = if self.eat(",") { Some(Arc::new(self.attribute()?)) } else { None };
        let ty = TensorType { shape, element, layout };
        match ty.encoding().and_then(|encoding| encoding.original_type.as_ref()) {
            Some(original) if original.rank() != ty.rank() => {
                Err(self.error_from(start, "`original_type` must have the rank of the tensor"))
            }
            _ => Ok(ty),
        }
    }

    pub fn attribute(&mut self) -> Result<Attribute> {
        self.nested(|p| {
            Ok(match p.rest().chars().next() {
                Some('"') => Attribute::String(p.string()?),
                Some('[') => Attribute::Array(p.list("[]", Self::attribute)?),
                Some('{') => Attribute::Dictionary(p.dictionary()?),
                Some('(') => Attribute::Function(p.function_type()?),
                Some('@') => p.symbol_reference()?,
                Some('#') => p.dialect_attribute()?,
                Some('0'..='9' | '-') => Attribute::Scalar(p.scalar()?),
                _ if p.at("true") || p.at("false") => Attribute::Scalar(p.scalar()?),
                _ if p.eat("unit") => Attribute::Unit,
                _ if p.eat("affine_map") => Attribute::Map(p.within("<>", Self::affine_map)?),
                _ if p.eat("array") => p.dense_array()?,
                _ if p.eat("dense") => Attribute::Dense(p.dense()?.into()),
                _ if p.eat("dense_resource") => Attribute::Dense(p.dense_resource()?.into()),
                _ => Attribute::Type(p.ty()?),
            })
        })
    }

    /// `<i64: 1, 2>`. Arrays of other types mean nothing here.
    fn dense_array(&mut self) -> Result<Attribute> {
        if !self.rest().trim_start_matches('<').trim_start().starts_with("i64") {
            return Ok(Attribute::Opaque(format!("array{}", self.bracketed()?)));
        }
        self.within("<>", |p| {
            p.expect("i64")?;
            let integers = if p.eat(":") { p.separated(|p| p.integer())? } else { Vec::new() };
            Ok(Attribute::Integers(integers))
        })
    }

    /// `@outer::@inner`.
    fn symbol_reference(&mut self) -> Result<Attribute> {
        let mut names = Vec::new();
        while names.is_empty() || self.eat("::") {
            names.push(Text::inline(&Symbol(&self.symbol()?)));
        }
        Ok(Attribute::Opaque(format!("@{}", names.join("::@"))))
    }

    /// A boolean, or a number with an optional type.
    pub(super) fn scalar(&mut self) -> Result<Scalar> {
        if self.at("true") || self.at("false") {
            return self.scalar_of(ElementType::I1);
        }
        let start = self.position();
        let text = self.number()?;
        let default = if text.contains('.') { ElementType::F64 } else { ElementType::I64 };
        let element = if self.eat(":") { self.element_type()? } else { default };
        number(text, element).map_err(|error| error.at(self.span_from(start)))
    }

    /// A number or a boolean whose type is known.
    pub(super) fn scalar_of(&mut self, element: ElementType) -> Result<Scalar> {
        if element == ElementType::I1 && (self.at("true") || self.at("false")) {
            return Ok(Scalar::from_bits(element, (self.word("a boolean")? == "true").into()));
        }
        let start = self.position();
        number(self.number()?, element).map_err(|error| error.at(self.span_from(start)))
    }

    pub fn dictionary(&mut self) -> Result<Attributes> {
        let mut attributes = Attributes::default();
        self.list("{}", |p| {
            let start = p.position();
            let name = p.key()?;
            if attributes.get(&name).is_some() {
                return Err(p.error_from(start, format!("`{name}` is given twice")));
            }
            attributes.set(&name, if p.eat("=") { p.attribute()? } else { Attribute::Unit });
            Ok(())
        })?;
        Ok(attributes)
    }

    fn dialect_attribute(&mut self) -> Result<Attribute> {
        let start = self.position();
        match self.name('#', "an attribute")? {
            "#iree_encoding.encoding" => Ok(Attribute::Encoding(self.encoding()?.into())),
            "#hal.executable.target" => self.within("<>", |p| {
                let backend = p.string()?;
                p.expect(",")?;
                let format = p.string()?;
                let configuration = if p.eat(",") { p.dictionary()? } else { Default::default() };
                Ok(Attribute::Target(ExecutableTarget { backend, format, configuration }.into()))
            }),
            "#hal.device.target" => {
                let device = self.within("<>", |p| {
                    let (name, configuration, targets) =
                        (p.string()?, Attributes::default(), vec![]);
                    let mut device = DeviceTarget { name, configuration, targets };
                    while p.eat(",") {
                        match p.attribute()? {
                            Attribute::Dictionary(entries) => device.configuration = entries,
                            Attribute::Array(targets) => device.targets = targets,
                            _ => return Err(p.error_from(start, "expected a list of targets")),
                        }
                    }
                    Ok(device)
                })?;
                if self.eat(":") {
                    self.expect("!hal.device")?;
                }
                Ok(Attribute::Device(device.into()))
            }
            "#linalg.iterator_type" => Ok(Attribute::String(self.within("<>", |p| p.key())?)),
            "#linalg.type_fn" => self.within("<>", |p| {
                let unsigned = p.eat("cast_unsigned");
                if !unsigned {
                    p.expect("cast_signed")?;
                }
                Ok(Attribute::Cast { unsigned })
            }),
            name => match self.opaque(name)? {
                Some(text) => Ok(Attribute::Opaque(text)),
                None => self.alias(start, name),
            },
        }
    }
}

/// A decimal number, or in hexadecimal the bits.
fn number(text: &str, element: ElementType) -> Result<Scalar> {
    match text.strip_prefix("0x").map(|digits| u64::from_str_radix(digits, 16)) {
        Some(Ok(bits)) if Scalar::from_bits(element, bits).bits() == bits => {
            Ok(Scalar::from_bits(element, bits))
        }
        _ => Scalar::parse(element, text),
    }
}
