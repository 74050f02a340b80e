//! Parsing and printing types.

use std::{fmt, sync::Arc};

use super::{Parser, Print, Text, emit};
use crate::data::ElementType;
use crate::error::Result;
use crate::ir::{Access, Attribute, Binding, MAX_RANK, TensorType, Type};

impl Parser<'_> {
    pub fn ty(&mut self) -> Result<Type> {
        self.or_text(Self::known_type, |text| Type::Opaque(text.into()))
    }

    pub(super) fn known_type(&mut self) -> Result<Type> {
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

    fn tensor_parameters(&mut self) -> Result<TensorType> {
        let start = self.position();
        let mut shape = Vec::new();
        while self.rest().starts_with(|c: char| c == '?' || c.is_ascii_digit()) {
            shape.push(self.dimension()?);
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

    /// A size, or `?`.
    pub(super) fn dimension(&mut self) -> Result<Option<usize>> {
        if self.eat("?") { Ok(None) } else { self.size().map(Some) }
    }

    /// `(types) -> type` or `(types) -> (types)`.
    pub(super) fn function_type(&mut self) -> Result<[Vec<Type>; 2]> {
        let inputs = self.list("()", Self::ty)?;
        self.expect("->")?;
        Ok([inputs, if self.at("(") { self.list("()", Self::ty)? } else { vec![self.ty()?] }])
    }

    /// The next type, if it is one that only dispatches and shaders use.
    fn dispatch_type(&mut self) -> Result<Option<Type>> {
        let parameters: fn(&mut Self) -> Result<Type> = match () {
            () if self.eat("!flow.dispatch.tensor") => |p| {
                let access = Access::ALL.into_iter().find(|access| p.eat(access.name()));
                let access = access.ok_or_else(|| p.expected("an access such as `readonly`"))?;
                p.expect(":")?;
                p.binding(access)
            },
            () if self.eat("!flow.dispatch.input") => |p| p.binding(Access::ReadOnly),
            () if self.eat("!flow.dispatch.output") => |p| p.binding(Access::WriteOnly),
            () if self.eat("!spirv.array") => |p| {
                let length = p.size()?;
                p.expect("x")?;
                Ok(Type::Array(length, p.element_type()?))
            },
            () if self.eat("!spirv.ptr") => |p| {
                let target = p.ty()?;
                p.expect(",")?;
                p.expect("Function").map(|()| Type::Pointer(target.into()))
            },
            () => return Ok(None),
        };
        self.nested(|p| p.within("<>", parameters)).map(Some)
    }

    /// A tensor type, which older spellings write without `tensor<>`.
    fn binding(&mut self, access: Access) -> Result<Type> {
        let is_whole = self.at("tensor") || self.at("!");
        let tensor = if is_whole { self.tensor_type() } else { self.tensor_parameters() };
        Ok(Type::Binding(Binding { access, tensor: tensor? }))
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
