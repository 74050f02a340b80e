//! Parsing and printing constant tensors and the resources at the end of a file. Elements are
//! decoded straight into their tensor, which is allocated only if the text is long enough for it.

use std::{collections::BTreeMap, ops::Range};

use super::{Parser, Print, Symbol, Text, emit, numbers::Untyped};
use crate::data::{ElementType, Scalar, Tensor};
use crate::error::{Result, Span, ensure, error};
use crate::ir::{Blob, Contents, Dense, TensorType};

/// MLIR prints more elements than this in hexadecimal.
const MAX_LISTED: usize = 100;

/// The most elements of one constant. A splat can ask for any number in a few bytes.
const MAX_ELEMENTS: usize = 1 << 30;

/// A resource starts with its alignment, in this many hexadecimal digits.
const ALIGNMENT_DIGITS: usize = 8;

#[derive(Default)]
pub(super) struct Resources<'a> {
    used: BTreeMap<String, (Dense, Blob)>,
    /// The digits of each blob, and where its name stands.
    defined: BTreeMap<String, (&'a str, Span)>,
}

impl<'a> Parser<'a> {
    /// `<elements> : type`. The elements are skipped until their type is known.
    pub(super) fn dense(&mut self) -> Result<Dense> {
        self.expect("<")?;
        let start = self.position();
        let length = self.rest().find('>').unwrap_or(self.rest().len());
        self.advance(length);
        let literal = start..self.position();
        self.expect(">")?;
        let ty = self.constant_type()?;
        let span = Span { start, end: start };
        self.rereading(literal.clone(), |p| p.elements(ty, literal)).map_err(|e| e.at(span))
    }

    fn constant_type(&mut self) -> Result<TensorType> {
        self.expect(":")?;
        let start = self.position();
        let ty = self.tensor_type()?;
        if ty.shape.contains(&None) || ty.layout.is_some() {
            return Err(self.error_from(start, "a constant needs static sizes and no encoding"));
        }
        if count(ty.shape.iter().flatten()) > MAX_ELEMENTS {
            return Err(
                self.error_from(start, format!("more than {MAX_ELEMENTS} elements in a constant"))
            );
        }
        Ok(ty)
    }

    fn elements(&mut self, ty: TensorType, literal: Range<usize>) -> Result<Dense> {
        let (element, shape) = (ty.element, ty.shape.iter().flatten().copied().collect::<Vec<_>>());
        let splat = |value| Dense { ty: ty.clone(), contents: Contents::Splat(value) };
        let dense = if self.at("\"") {
            let digits = self.hexadecimal()?;
            match digits.len() == 2 * element.bytes().unwrap_or(1) && count(&shape) != 1 {
                true => splat(decode(digits, element, &[])?.get(0)),
                false => decode(digits, element, &shape)?.into(),
            }
        } else if self.at("[") || self.rest().is_empty() {
            ensure!(count(&shape) <= literal.len(), "too few elements for {ty:#}");
            let mut tensor = Tensor::zeros(element, &shape)?;
            if !self.rest().is_empty() {
                self.rows(&shape, &mut tensor, &mut 0)?;
            }
            tensor.into()
        } else {
            splat(self.scalar_of(element)?)
        };
        if self.rest().is_empty() { Ok(dense) } else { Err(self.expected("`>`")) }
    }

    /// Nested lists of `shape`, which go into `tensor` from position `next` on.
    fn rows(&mut self, shape: &[usize], tensor: &mut Tensor, next: &mut usize) -> Result<()> {
        let Some((&size, inner)) = shape.split_first() else {
            tensor.set(*next, self.scalar_of(tensor.element())?);
            *next += 1;
            return Ok(());
        };
        self.expect("[")?;
        for position in 0..size {
            if position > 0 && !self.eat(",") {
                return Err(self.expected(&format!("{size} elements in this list")));
            }
            self.rows(inner, tensor, next)?;
        }
        self.expect("]")
    }

    /// The digits of `"0x..."`.
    fn hexadecimal(&mut self) -> Result<&'a str> {
        let digits = self.rest().strip_prefix("\"0x").and_then(|rest| rest.split_once('"'));
        let (digits, _) = digits.ok_or_else(|| self.expected("a string of the form \"0x...\""))?;
        self.advance(digits.len() + "\"0x\"".len());
        Ok(digits)
    }

    /// `<name> : type`.
    pub(super) fn dense_resource(&mut self) -> Result<Dense> {
        let start = self.position();
        let name = self.within("<>", |p| p.key())?;
        let (ty, blob) = (self.constant_type()?, Blob::default());
        let dense = Dense { ty, contents: Contents::Elements(blob.clone(), Some(name.clone())) };
        // This name stands for any constant that MLIR has left out.
        if name == "__elided__" {
            return Ok(dense);
        }
        let first = self.resources.used.entry(name).or_insert((dense.clone(), blob)).0.clone();
        if first.ty != dense.ty {
            return Err(self.error_from(start, format!("this resource is also a {:#}", first.ty)));
        }
        Ok(first)
    }

    /// What follows `{-#`: sections of groups of entries. Only blobs of `builtin` matter.
    pub(super) fn metadata(&mut self) -> Result<()> {
        self.separated(|p| {
            p.key()?;
            p.expect(":")?;
            p.list("{}", |p| {
                let is_builtin = p.key()? == "builtin";
                p.expect(":")?;
                p.list("{}", |p| p.entry(is_builtin))
            })
        })?;
        self.expect("#-}")
    }

    fn entry(&mut self, is_blob: bool) -> Result<()> {
        let start = self.position();
        let name = self.key()?;
        let span = self.span_from(start);
        self.expect(":")?;
        if !is_blob {
            return self.attribute().map(drop);
        }
        let digits = self.hexadecimal()?;
        match self.resources.defined.insert(name, (digits, span)) {
            Some(_) => Err(error!("this resource is already defined").at(span)),
            None => Ok(()),
        }
    }
}

impl Resources<'_> {
    /// Gives each resource that is used its elements, if the file has them.
    pub fn resolve(self) -> Result<()> {
        for (name, (dense, blob)) in self.used {
            let Some(&(digits, span)) = self.defined.get(&name) else { continue };
            let digits = digits.get(ALIGNMENT_DIGITS..).unwrap_or_default();
            let tensor =
                decode(digits, dense.ty.element, &dense.shape()).map_err(|e| e.at(span))?;
            blob.0.get_or_init(|| tensor.into());
        }
        Ok(())
    }
}

fn count<'a>(shape: impl IntoIterator<Item = &'a usize>) -> usize {
    shape.into_iter().fold(1, |count, &size| count.saturating_mul(size))
}

/// Little-endian elements. Those narrower than a byte may have one each, or share them as older
/// releases of MLIR had it.
fn decode(digits: &str, element: ElementType, shape: &[usize]) -> Result<Tensor> {
    let (bits, count) = (element.bits() as usize, count(shape));
    let fits = |stride: usize| count.saturating_mul(stride).div_ceil(8) * 2 == digits.len();
    let stride = [bits.max(8), bits].into_iter().find(|&stride| fits(stride)).ok_or_else(|| {
        let ty = TensorType::fixed(shape, element);
        error!("{} hexadecimal digits do not make a {ty:#} tensor", digits.len())
    })?;
    let invalid = |_| error!("this is not hexadecimal");
    let mut tensor = Tensor::zeros(element, shape)?;
    if bits >= 8 {
        base16ct::mixed::decode(digits, tensor.bytes_mut()).map_err(invalid)?;
    } else {
        let bytes = base16ct::mixed::decode_vec(digits).map_err(invalid)?;
        for i in 0..count {
            let value = bytes[i * stride / 8] >> (i * stride % 8);
            // Any byte but zero is true.
            let value = if (bits, stride) == (1, 8) { value.min(1) } else { value };
            tensor.set(i, Scalar::from_bits(element, value.into()));
        }
    }
    Ok(tensor)
}

impl Print for Dense {
    fn print(&self, out: &mut Text) {
        match &self.contents {
            Contents::Splat(value) => emit!(out, "dense<", Untyped(*value)),
            Contents::Elements(blob, Some(name)) => {
                out.resources.extend(blob.0.get().map(|tensor| (name.clone(), tensor.clone())));
                emit!(out, "dense_resource<", Symbol(name));
            }
            Contents::Elements(blob, None) => {
                emit!(out, "dense<");
                match blob.0.get().filter(|tensor| !tensor.is_empty()) {
                    Some(tensor) if tensor.len() > MAX_LISTED && tensor.element().bits() >= 8 => {
                        out.hexadecimal("", tensor);
                    }
                    Some(tensor) => out.rows(tensor, tensor.shape(), 0),
                    None => {}
                }
            }
        }
        emit!(out, "> : ", self.ty);
    }
}

impl Text {
    /// The `number`th of the parts of `tensor` that have `shape`.
    fn rows(&mut self, tensor: &Tensor, shape: &[usize], number: usize) {
        let Some((&size, inner)) = shape.split_first() else {
            return emit!(self, Untyped(tensor.get(number)));
        };
        for position in 0..size {
            emit!(self, if position == 0 { "[" } else { ", " });
            self.rows(tensor, inner, number * size + position);
        }
        emit!(self, "]");
    }

    fn hexadecimal(&mut self, prefix: &str, tensor: &Tensor) {
        emit!(self, "\"0x", prefix);
        for chunk in tensor.bytes().chunks(4096) {
            self.buffer.push_str(&base16ct::upper::encode_string(chunk));
        }
        emit!(self, "\"");
    }

    /// The blobs of the resources that have been printed.
    pub(super) fn metadata(&mut self) {
        let resources = std::mem::take(&mut self.resources);
        for (position, (name, tensor)) in resources.iter().enumerate() {
            let opening = "\n{-#\n  dialect_resources: {\n    builtin: {\n";
            emit!(self, if position == 0 { opening } else { ",\n" }, "      ", Symbol(name), ": ");
            self.hexadecimal("40000000", tensor);
        }
        if !resources.is_empty() {
            emit!(self, "\n    }\n  }\n#-}\n");
        }
    }
}
