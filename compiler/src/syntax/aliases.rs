//! Reading aliases, within limits, and the opaque text that they may stand in.

use std::collections::HashMap;

use super::{Parser, Quoted, Text, cursor::is_word_character};
use crate::error::{Result, error};
use crate::ir::Attribute;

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
        let refuse = |why: &str| Err(error!("`{name}` {why}").at(span));
        if cost.bytes > MAX_ALIAS_BYTES {
            return refuse(&format!("stands for more than {MAX_ALIAS_BYTES} bytes of text"));
        }
        match self.aliases.defined.insert(name, (value, cost)) {
            Some(_) => refuse("is already defined"),
            None => Ok(()),
        }
    }

    pub(super) fn alias(&mut self, start: usize, name: &str) -> Result<Attribute> {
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
    pub(super) fn opaque(&mut self, name: &str) -> Result<Option<String>> {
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
}
