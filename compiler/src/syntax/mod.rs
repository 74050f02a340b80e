//! MLIR's textual form. Each op's own syntax is in its dialect's file.

mod affine;
mod attributes;
mod cursor;
mod dense;
mod dispatch;
mod encoding;
mod generic;
mod names;
mod parser;
mod printer;
mod text;

pub(crate) use cursor::Cursor;
pub(crate) use parser::{Parser, UnknownOps};
pub(crate) use printer::Printer;
pub(crate) use text::{Print, Quoted, Symbol, Text, commas, emit};
