//! MLIR's textual form. Each op's own syntax is in its dialect's file.

mod affine;
mod aliases;
mod attributes;
mod cursor;
mod dense;
mod encoding;
mod generic;
mod names;
mod numbers;
mod parser;
mod printer;
mod text;
mod types;

pub(crate) use cursor::Cursor;
pub(crate) use parser::{Head, Parser};
pub(crate) use printer::Printer;
pub(crate) use text::{Print, Quoted, Symbol, Text, commas, emit};
