//! Parsing and printing attributes.

use std::{collections::BTreeMap, fmt};

use super::{Parser, Print, Quoted, Symbol, Text, commas, emit};
use crate::data::ElementType;
use crate::error::Result;
use crate::ir::{Attribute, Attributes};

impl Parser<'_> {
    pub fn attribute(&mut self) -> Result<Attribute> {
        Ok(match self.or_text(Self::known_attribute, Attribute::Opaque)? {
            Attribute::Opaque(text) if self.keeps_unknown && self.eat(":") => {
                Attribute::Opaque(format!("{text} : {}", self.ty()?))
            }
            other => other,
        })
    }

    fn known_attribute(&mut self) -> Result<Attribute> {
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
                _ => Attribute::Type(p.known_type()?),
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

    pub fn dictionary(&mut self) -> Result<Attributes> {
        let mut entries = BTreeMap::new();
        self.list("{}", |p| {
            let start = p.position();
            let name = p.key()?;
            if entries.contains_key(&name) {
                return Err(p.error_from(start, format!("`{name}` is given twice")));
            }
            entries.insert(name, if p.eat("=") { p.attribute()? } else { Attribute::Unit });
            Ok(())
        })?;
        Ok(entries.into())
    }

    fn dialect_attribute(&mut self) -> Result<Attribute> {
        let start = self.position();
        match self.name('#', "an attribute")? {
            "#iree_encoding.encoding" => Ok(Attribute::Encoding(self.encoding()?.into())),
            "#hal.executable.target" => Ok(Attribute::Target(self.list("<>", Self::attribute)?)),
            "#hal.device.target" => {
                let device = Attribute::Device(self.list("<>", Self::attribute)?);
                if self.eat(":") { self.expect("!hal.device").map(|()| device) } else { Ok(device) }
            }
            "#linalg.iterator_type" => Ok(Attribute::String(self.within("<>", |p| p.key())?)),
            "#linalg.type_fn" => self.within("<>", |p| {
                let unsigned = p.eat("cast_unsigned");
                if !unsigned {
                    p.expect("cast_signed")?;
                }
                Ok(Attribute::Unsigned(unsigned))
            }),
            name => match self.opaque(name)? {
                Some(text) => Ok(Attribute::Opaque(text)),
                None => self.alias(start, name),
            },
        }
    }
}

impl Print for Attribute {
    fn print(&self, out: &mut Text) {
        match self {
            Self::Unit => emit!(out, "unit"),
            Self::Scalar(scalar) => emit!(out, scalar),
            Self::String(string) => emit!(out, Quoted(string)),
            Self::Type(ty) => emit!(out, ty),
            Self::Function([inputs, results]) => match &results[..] {
                [only] => emit!(out, "(", commas(inputs), ") -> ", only),
                _ => emit!(out, "(", commas(inputs), ") -> (", commas(results), ")"),
            },
            Self::Dense(dense) => emit!(out, **dense),
            Self::Opaque(text) => emit!(out, text),
            Self::Device(list) => emit!(out, "#hal.device.target<", commas(list), ">"),
            Self::Array(entries) => emit!(out, "[", commas(entries.iter().map(ArrayEntry)), "]"),
            Self::Dictionary(attributes) => emit!(out, attributes),
            Self::Integers(integers) if integers.is_empty() => emit!(out, "array<i64>"),
            Self::Integers(integers) => emit!(out, "array<i64: ", commas(integers), ">"),
            Self::Map(map) => emit!(out, map),
            Self::Encoding(encoding) => emit!(out, **encoding),
            Self::Target(list) => {
                let format = list.get(1).map(Text::inline).unwrap_or_default();
                let stem =
                    format.trim_matches('"').replace(|c: char| !c.is_ascii_alphanumeric(), "_");
                let text = format!("#hal.executable.target<{}>", Text::inline(&commas(list)));
                out.alias(&format!("executable_target_{stem}"), text);
            }
            Self::Unsigned(true) => emit!(out, "#linalg.type_fn<cast_unsigned>"),
            Self::Unsigned(false) => emit!(out, "#linalg.type_fn<cast_signed>"),
        }
    }
}

impl fmt::Display for Attribute {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Text::inline(self))
    }
}

/// In an array an `i64` goes without its type.
struct ArrayEntry<'a>(&'a Attribute);

impl Print for ArrayEntry<'_> {
    fn print(&self, out: &mut Text) {
        match self.0.scalar() {
            Some(scalar) if scalar.element() == ElementType::I64 => emit!(out, scalar.to_i64()),
            _ => emit!(out, self.0),
        }
    }
}

impl Print for (String, Attribute) {
    fn print(&self, out: &mut Text) {
        match &self.1 {
            Attribute::Unit => emit!(out, Symbol(&self.0)),
            value => emit!(out, Symbol(&self.0), " = ", value),
        }
    }
}

impl Print for Attributes {
    fn print(&self, out: &mut Text) {
        emit!(out, "{", commas(self.entries()), "}");
    }
}
