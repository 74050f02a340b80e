//! Printing types and attributes as MLIR does, with its aliases.

use std::{
    collections::{BTreeMap, HashMap},
    fmt, mem,
    sync::Arc,
};

use super::cursor::is_word_character;
use crate::{
    ElementType, Scalar, Tensor,
    ir::{AffineMap, Attribute, Attributes, ExecutableTarget, Mixed, TensorType, Type, Value},
};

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

    fn alias(&mut self, stem: &str, definition: String) {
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

impl Print for Type {
    fn print(&self, out: &mut Text) {
        match self {
            Self::Scalar(element) => emit!(out, element),
            Self::Tensor(ty) => emit!(out, ty),
            Self::Opaque(text) => emit!(out, **text),
            Self::Array(length, element) => {
                emit!(out, "!spirv.array<", length, " x ", element, ">")
            }
            Self::Pointer(target) => emit!(out, "!spirv.ptr<", **target, ", Function>"),
            Self::Shape(shape) => {
                let sizes =
                    shape.iter().map(|size| size.map_or("?".into(), |size| size.to_string()));
                emit!(out, "!shapex.ranked_shape<[", sizes.collect::<Vec<_>>().join(","), "]>");
            }
            Self::Binding(ty) => {
                emit!(out, "!flow.dispatch.tensor<", ty.access.name(), ":", ty.tensor, ">")
            }
        }
    }
}

impl Print for TensorType {
    fn print(&self, out: &mut Text) {
        emit!(out, format!("tensor<{self:#}"));
        if let Some(layout) = &self.layout {
            emit!(out, ", ", **layout);
        }
        emit!(out, ">");
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Text::inline(self))
    }
}

impl fmt::Display for TensorType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !f.alternate() {
            return f.write_str(&Text::inline(self));
        }
        for size in &self.shape {
            match size {
                Some(size) => write!(f, "{size}x")?,
                None => f.write_str("?x")?,
            }
        }
        write!(f, "{}", self.element)
    }
}

/// A number without its type.
pub(super) struct Untyped(pub Scalar);

impl Print for Untyped {
    fn print(&self, out: &mut Text) {
        match self.0.element() {
            ElementType::I1 => emit!(out, (self.0.bits() == 1).to_string()),
            element if element.is_float() => emit!(out, float(self.0)),
            _ => emit!(out, self.0.to_string()),
        }
    }
}

impl Print for Scalar {
    fn print(&self, out: &mut Text) {
        emit!(out, Untyped(*self));
        if self.element() != ElementType::I1 {
            emit!(out, " : ", self.element());
        }
    }
}

/// Seven digits if they read back, else as many as any value of the type needs, else the bits.
fn float(scalar: Scalar) -> String {
    let (value, element) = (scalar.to_f64(), scalar.element());
    let bits = format!("0x{:01$X}", scalar.bits(), element.bits() as usize / 4);
    let scientific = |decimals: usize| {
        let text = format!("{value:.decimals$e}");
        let (digits, exponent) = text.split_once('e')?;
        Some((digits.to_owned(), exponent.parse::<i32>().ok()?))
    };
    let decimals = if element == ElementType::F64 { 16 } else { 8 };
    let (Some((few, few_exponent)), Some((all, exponent))) = (scientific(6), scientific(decimals))
    else {
        return bits;
    };
    let short = format!("{few}e{few_exponent:+03}");
    if Scalar::parse(element, &short).ok() == Some(scalar) {
        return short;
    }
    let all = all.trim_end_matches('0');
    let decimals = all.rsplit('.').next().map_or(0, str::len) as i32 - exponent;
    match decimals {
        1.. if exponent >= -3 => format!("{value:.0$}", decimals as usize),
        -3..=0 => bits,
        _ => format!("{all}E{exponent:+}"),
    }
}

impl Print for AffineMap {
    fn print(&self, out: &mut Text) {
        out.alias("map", self.to_string());
    }
}

impl Print for ExecutableTarget {
    fn print(&self, out: &mut Text) {
        emit!(out, "#hal.executable.target<", Quoted(&self.backend), ", ", Quoted(&self.format));
        if !self.configuration.0.is_empty() {
            emit!(out, ", ", self.configuration);
        }
        emit!(out, ">");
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
            Self::Device(device) => {
                emit!(out, "#hal.device.target<", Quoted(&device.name));
                if !device.configuration.0.is_empty() {
                    emit!(out, ", ", device.configuration);
                }
                emit!(out, ", [", commas(&device.targets), "]>");
            }
            Self::Array(entries) => emit!(out, "[", commas(entries.iter().map(ArrayEntry)), "]"),
            Self::Dictionary(attributes) => emit!(out, attributes),
            Self::Integers(integers) if integers.is_empty() => emit!(out, "array<i64>"),
            Self::Integers(integers) => emit!(out, "array<i64: ", commas(integers), ">"),
            Self::Map(map) => emit!(out, map),
            Self::Encoding(encoding) => emit!(out, **encoding),
            Self::Target(target) => {
                let format = target.format.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
                out.alias(&format!("executable_target_{format}"), Text::inline(&**target));
            }
            Self::Cast { unsigned: true } => emit!(out, "#linalg.type_fn<cast_unsigned>"),
            Self::Cast { unsigned: false } => emit!(out, "#linalg.type_fn<cast_signed>"),
        }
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

impl Print for (&String, &Attribute) {
    fn print(&self, out: &mut Text) {
        match self.1 {
            Attribute::Unit => emit!(out, Symbol(self.0)),
            value => emit!(out, Symbol(self.0), " = ", value),
        }
    }
}

impl Print for Attributes {
    fn print(&self, out: &mut Text) {
        emit!(out, "{", commas(&self.0), "}");
    }
}
