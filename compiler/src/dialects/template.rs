//! An op's own syntax, which is read and printed from one template, as with MLIR's assembly format.
//!
//! `tensor.dim` has `"{attributes} {0}, {1} : {type 0}{gives index}"`. What stands between two bars is
//! optional. It is read if its first token comes next, and printed if the op has an attribute that it names.
//!
//! | Hole | Stands for |
//! |---|---|
//! | `{0}`, `{type 0}` | An operand, and its type. Such operands come before all others |
//! | `{rest}`, `{typed}`, `{dims}` | The remaining operands: plain, with their types, or in braces |
//! | `{operand NAME}`, `{typed NAME}` | The next operand, which an attribute says is there |
//! | `{list NAME}` | `[4, %size]`: an attribute, and the next operands |
//! | `{result}`, `{results}` | Their types. `{gives …}` has no text: a result of a type, or like an operand |
//! | `{attribute NAME}` and its kin | One attribute. `{attributes}` is a dictionary of any others |
//! | `{body}`, `{region}` | A region without arguments, and one with a label that lists them |

use super::Definition;
use crate::error::Result;
use crate::ir::{Attribute, Draft, Mixed, Op, Type};
use crate::syntax::{Parser, Printer, Symbol, commas, emit};

pub(super) const VISIBILITIES: [&str; 3] = ["public", "private", "nested"];

/// Each text of `part`, and the word and the argument of the hole that follows it.
fn pieces(part: &str) -> impl Iterator<Item = [&str; 3]> {
    part.split_inclusive('}').map(|piece| {
        let (text, hole) = piece.trim_end_matches('}').split_once('{').unwrap_or((piece, ""));
        let (word, argument) = hole.split_once(' ').unwrap_or((hole, ""));
        [text, word, argument]
    })
}

/// The words, and the runs of punctuation.
fn tokens(text: &str) -> impl Iterator<Item = &str> {
    let is_letter = |byte: &u8| byte.is_ascii_alphabetic() || *byte == b'_';
    let runs = text
        .split(' ')
        .flat_map(move |it| it.as_bytes().chunk_by(move |a, b| is_letter(a) == is_letter(b)));
    runs.flat_map(str::from_utf8)
}

fn number(text: &str) -> usize {
    text.parse().expect("a template has only known holes")
}

impl Parser<'_> {
    pub fn own_form(&mut self, definition: &Definition, mut op: Draft) -> Result<Draft> {
        for (position, part) in definition.template.split('|').enumerate() {
            let first = || {
                tokens(&part.replace("{string", "\"").replace("{symbol", "@"))
                    .next()
                    .is_some_and(|it| self.at(it))
            };
            if position % 2 == 0 || first() {
                for [text, word, argument] in pieces(part) {
                    tokens(text).try_for_each(|token| self.expect(token))?;
                    op = self.hole(definition, op, word, argument)?;
                }
            }
        }
        definition.complete(&self.ir, op)
    }

    fn hole(
        &mut self,
        definition: &Definition,
        mut op: Draft,
        word: &str,
        name: &str,
    ) -> Result<Draft> {
        match word {
            "" => {}
            "custom" => return (definition.parse)(self, op),
            "type" => self.type_of(op.operands[number(name)])?,
            "rest" if self.at("%") => op.operands.extend(self.separated(Self::value)?),
            "typed" if name.is_empty() => op.operands.extend(self.typed_values()?),
            "dims" => op.operands.extend(self.dims()?),
            "operand" | "typed" => {
                op.operands.push(self.value()?);
                if word == "typed" {
                    self.expect(":")
                        .and_then(|()| self.type_of(op.operands[op.operands.len() - 1]))?;
                }
                op.attributes.set(name, Attribute::Unit);
            }
            "list" => return Ok(op.with_mixed(name, &self.mixed_list()?)),
            "result" => op.types.push(self.ty()?),
            "results" => op.types = self.separated(Self::ty)?,
            "gives" => op.types.push(match name {
                "element" => self.ir.element(op.operands[0]).into(),
                _ => name
                    .parse()
                    .map_or_else(|_| self.ir.ty(op.operands[number(name)]).clone(), Type::Scalar),
            }),
            "attribute" => op.attributes.set(name, self.attribute()?),
            "size" => op.attributes.set(name, Attribute::from_size(self.size()?)),
            "sizes" => {
                op.attributes.set(name, Attribute::from_sizes(&self.list("[]", |p| p.size())?))
            }
            "word" => op.attributes.set(name, self.word(&format!("a {name}"))?.into()),
            "string" => op.attributes.set(name, Attribute::String(self.string()?)),
            "symbol" => op.attributes.set(name, Attribute::String(self.symbol()?)),
            "clauses" => op.attributes.set(name, Attribute::String(self.clauses()?)),
            "flag" if self.eat(name) => op.attributes.set(name, Attribute::Unit),
            "visibility" if let Some(word) = VISIBILITIES.into_iter().find(|it| self.eat(it)) => {
                op.attributes.set(name, word.into());
            }
            "attributes" => return self.extra_attributes(definition, op),
            "keyed-attributes" if self.eat("attributes") => {
                return self.extra_attributes(definition, op);
            }
            "body" | "region" => op.regions.push(self.region(Vec::new())?),
            "rest" | "flag" | "visibility" | "keyed-attributes" => {}
            _ => op.operands.insert(number(word), self.value()?),
        }
        Ok(op)
    }

    /// An optional dictionary of attributes, which must not name any of the op's own.
    pub(super) fn extra_attributes(
        &mut self,
        definition: &Definition,
        mut op: Draft,
    ) -> Result<Draft> {
        let start = self.position();
        let extra = if self.at("{") { self.dictionary()? } else { Default::default() };
        if let Some((name, _)) = extra.entries().iter().find(|(it, _)| definition.is_inherent(it)) {
            return Err(self.error_from(start, format!("`{name}` is set by the op's own syntax")));
        }
        op.attributes.set_all(extra);
        Ok(op)
    }

    /// The text of clauses such as `set(0) binding(1)`, up to an `offset`.
    fn clauses(&mut self) -> Result<String> {
        let mut text = if self.at("[") { self.bracketed()? } else { String::new() };
        while self.rest().starts_with(|c: char| c.is_ascii_alphabetic()) && !self.at("offset") {
            text += &format!(" {}{}", self.word("a clause")?, self.bracketed()?);
        }
        Ok(text)
    }
}

impl Printer<'_> {
    pub fn own_form(&mut self, definition: &Definition, op: &Op) {
        let (Definition { template, print, .. }, attributes) = (definition, &op.attributes);
        let fixed = (0..).take_while(|i| template.contains(&format!("{{{i}}}"))).count();
        let mut rest = op.operands[fixed..].iter().copied();
        let is_given = |part| pieces(part).any(|[.., name]| attributes.has(name));
        let parts =
            template.split('|').enumerate().filter(|&(i, part)| i % 2 == 0 || is_given(part));
        for [text, word, name] in parts.flat_map(|(_, part)| pieces(part)) {
            let (string, is_extra) =
                (attributes.string(name), |name: &str| !definition.is_inherent(name));
            emit!(self, text);
            match word {
                "" | "gives" => {}
                "custom" => print(self, op),
                "type" => self.types(&[op.operands[number(name)]]),
                "rest" => emit!(self, commas(Vec::from_iter(&mut rest))),
                "typed" if name.is_empty() => self.typed_values(&Vec::from_iter(&mut rest)),
                "dims" => self.dims(&Vec::from_iter(&mut rest)),
                "operand" => emit!(self, commas(rest.next())),
                "typed" => self.typed_values(rest.next().as_slice()),
                "list" | "sizes" => {
                    emit!(self, "[", commas(Mixed::list(attributes.integers(name), &mut rest)), "]")
                }
                "result" | "results" => self.types(&op.results),
                "attribute" | "string" => emit!(self, commas(attributes.get(name))),
                "size" => emit!(self, commas(attributes.size(name))),
                "word" | "clauses" => emit!(self, commas(string)),
                "symbol" => emit!(self, "@", Symbol(string.unwrap_or_default())),
                "flag" | "visibility" => {
                    _ = attributes.get(name).inspect(|_| emit!(self, " ", string.unwrap_or(name)))
                }
                "attributes" => self.attributes(" ", op, is_extra),
                "keyed-attributes" => self.attributes(" attributes ", op, is_extra),
                "body" => self.block(op.kind, op.regions[0]),
                "region" => self.labelled_region(op.kind, op.regions[0]),
                _ => emit!(self, op.operands[number(word)]),
            }
        }
    }
}
