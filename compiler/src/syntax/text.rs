//! Text under construction, with its aliases, and the pieces that everything is printed from.

use std::collections::{BTreeMap, HashMap};
use std::mem;
use std::sync::Arc;

use super::cursor::is_word_character;
use crate::data::{ElementType, Tensor};
use crate::ir::{Mixed, Value};

/// Text under construction.
#[derive(Default)]
pub(crate) struct Text {
    pub(super) buffer: String,
    pub(super) names: HashMap<Value, String>,
    /// For each stem of a name, the number of each definition. `None` prints everything in place.
    pub(super) aliases: Option<BTreeMap<String, HashMap<String, usize>>>,
    /// The blobs that have to follow the text.
    pub(super) resources: BTreeMap<String, Arc<Tensor>>,
}

pub(crate) trait Print {
    fn print(&self, out: &mut Text);
}

/// Prints each piece in turn.
macro_rules! emit {
    ($out:expr, $($piece:expr),+) => {{
        $($crate::syntax::Print::print(&$piece, $out);)+
    }};
}
pub(crate) use emit;

impl Text {
    /// What `piece` prints without aliases.
    pub(super) fn inline(piece: &impl Print) -> String {
        let mut text = Self::default();
        piece.print(&mut text);
        text.buffer
    }

    /// Prints a name that stands for `definition`.
    pub(super) fn alias(&mut self, stem: &str, definition: String) {
        let Some(aliases) = &mut self.aliases else { return emit!(self, definition) };
        let numbers = aliases.entry(stem.to_owned()).or_default();
        let next = numbers.len();
        let name = alias_name(stem, *numbers.entry(definition).or_insert(next));
        emit!(self, name);
    }

    /// The text, after the definitions of the aliases that it uses.
    pub(super) fn finish(mut self) -> String {
        self.metadata();
        let mut body = mem::take(&mut self.buffer);
        for (stem, numbers) in self.aliases.take().unwrap_or_default() {
            let by_number: BTreeMap<_, _> =
                numbers.into_iter().map(|(text, n)| (n, text)).collect();
            for (number, definition) in by_number {
                emit!(&mut self, alias_name(&stem, number), " = ", definition, "\n");
            }
        }
        body.insert_str(0, &self.buffer);
        body
    }
}

/// A stem that ends in a digit gets a `_`, so that it cannot pass for another's later alias.
fn alias_name(stem: &str, number: usize) -> String {
    let gap = if stem.ends_with(|c: char| c.is_ascii_digit()) { "_" } else { "" };
    if number == 0 { format!("#{stem}{gap}") } else { format!("#{stem}{gap}{number}") }
}

macro_rules! print_as_displayed {
    ($($ty:ty),*) => {$(
        impl Print for $ty {
            fn print(&self, out: &mut Text) {
                out.buffer.push_str(&self.to_string());
            }
        }
    )*};
}

print_as_displayed!(str, String, usize, i64, ElementType);

impl<T: Print + ?Sized> Print for &T {
    fn print(&self, out: &mut Text) {
        T::print(self, out);
    }
}

struct Commas<I>(I);

/// The items with commas between them.
pub(crate) fn commas(items: impl IntoIterator<Item: Print> + Clone) -> impl Print {
    Commas(items)
}

impl<I: IntoIterator<Item: Print> + Clone> Print for Commas<I> {
    fn print(&self, out: &mut Text) {
        for (position, item) in self.0.clone().into_iter().enumerate() {
            emit!(out, if position == 0 { "" } else { ", " }, item);
        }
    }
}

/// A string in quotes.
pub(crate) struct Quoted<'a>(pub &'a str);

impl Print for Quoted<'_> {
    fn print(&self, out: &mut Text) {
        let escape = |byte| match byte {
            b'\\' => r"\\".to_owned(),
            b' '..=b'~' if byte != b'"' => char::from(byte).to_string(),
            _ => format!("\\{byte:02X}"),
        };
        emit!(out, "\"", self.0.bytes().map(escape).collect::<String>(), "\"");
    }
}

/// A name, in quotes only if it needs them.
pub(crate) struct Symbol<'a>(pub &'a str);

impl Print for Symbol<'_> {
    fn print(&self, out: &mut Text) {
        let starts_well = self.0.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
        match starts_well && self.0.chars().all(is_word_character) {
            true => emit!(out, self.0),
            false => emit!(out, Quoted(self.0)),
        }
    }
}

impl Print for Value {
    fn print(&self, out: &mut Text) {
        out.buffer.push_str(out.names.get(self).map_or("<<unknown value>>", String::as_str));
    }
}

impl Print for Mixed {
    fn print(&self, out: &mut Text) {
        match self {
            Self::Static(index) => emit!(out, index),
            Self::Dynamic(value) => emit!(out, value),
        }
    }
}
