//! Parsing the types that only dispatches and shaders use.

use super::Parser;
use crate::{
    error::Result,
    ir::{Access, Binding, Type},
};

impl Parser<'_> {
    /// The next type, if it is one of these.
    pub(super) fn dispatch_type(&mut self) -> Result<Option<Type>> {
        let parameters: fn(&mut Self) -> Result<Type> = match () {
            () if self.eat("!flow.dispatch.tensor") => |p| {
                let access = Access::ALL.into_iter().find(|access| p.eat(access.name()));
                let access = access.ok_or_else(|| p.expected("an access such as `readonly`"))?;
                p.expect(":")?;
                p.binding(access)
            },
            () if self.eat("!flow.dispatch.input") => |p| p.binding(Access::ReadOnly),
            () if self.eat("!flow.dispatch.output") => |p| p.binding(Access::WriteOnly),
            () if self.eat("!shapex.ranked_shape") => |p| {
                let size = |p: &mut Self| if p.eat("?") { Ok(None) } else { p.size().map(Some) };
                p.list("[]", size).map(Type::Shape)
            },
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
        let tensor = if self.at("tensor") || self.at("!") {
            self.tensor_type()
        } else {
            self.tensor_parameters()
        };
        Ok(Type::Binding(Binding { access, tensor: tensor? }))
    }
}
