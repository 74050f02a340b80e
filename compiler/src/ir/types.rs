//! The types of values.

use std::sync::Arc;

use super::{Attribute, Encoding, Mixed, Value};
use crate::data::{ElementType, Tensor};
use crate::error::{Result, ensure};

pub(crate) const MAX_RANK: usize = 16;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Type {
    Scalar(ElementType),
    Tensor(TensorType),
    Binding(Binding),
    /// `!spirv.array`, with its length.
    Array(usize, ElementType),
    /// `!spirv.ptr` into a function's own storage.
    Pointer(Box<Type>),
    /// The text of any other dialect's type, such as `!hal.buffer_view`.
    Opaque(Arc<str>),
}

/// `!flow.dispatch.tensor`: memory that holds a tensor, as the body of a dispatch sees it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Binding {
    pub access: Access,
    pub tensor: TensorType,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Access {
    ReadOnly,
    WriteOnly,
    ReadWrite,
}

impl Access {
    pub const ALL: [Self; 3] = [Self::ReadOnly, Self::WriteOnly, Self::ReadWrite];

    pub fn name(self) -> &'static str {
        ["readonly", "writeonly", "readwrite"][self as usize]
    }
}

/// A ranked tensor type. It displays as `tensor<2x?xf32>`, and with `{:#}` as `2x?xf32`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TensorType {
    /// The size of each dimension, or `None` where it is dynamic.
    pub shape: Vec<Option<usize>>,
    /// The type of the elements.
    pub element: ElementType,
    /// MLIR allows any attribute here; only an [`Encoding`] means something to the passes.
    pub(crate) layout: Option<Arc<Attribute>>,
}

impl Type {
    pub const INDEX: Self = Self::Scalar(ElementType::Index);

    pub fn element(&self) -> ElementType {
        match self {
            Self::Scalar(element)
            | Self::Array(_, element)
            | Self::Tensor(TensorType { element, .. }) => *element,
            Self::Binding(binding) => binding.tensor.element,
            Self::Pointer(_) | Self::Opaque(_) => ElementType::Index,
        }
    }

    /// The type of a tensor, or of the one in a binding.
    pub fn shaped(&self) -> Option<&TensorType> {
        let (Self::Tensor(ty) | Self::Binding(Binding { tensor: ty, .. })) = self else {
            return None;
        };
        Some(ty)
    }

    pub fn encoding(&self) -> Option<&Encoding> {
        self.shaped()?.encoding()
    }
}

impl Tensor {
    /// The shape and the element type together.
    #[doc(hidden)]
    pub fn ty(&self) -> TensorType {
        TensorType::fixed(self.shape(), self.element())
    }
}

impl TensorType {
    pub(crate) fn new(
        shape: impl IntoIterator<Item = Option<usize>>,
        element: ElementType,
    ) -> Self {
        Self { shape: shape.into_iter().collect(), element, layout: None }
    }

    pub(crate) fn fixed(shape: &[usize], element: ElementType) -> Self {
        Self::new(shape.iter().copied().map(Some), element)
    }

    pub(crate) fn sized(sizes: &[Mixed], element: ElementType) -> Self {
        Self::new(sizes.iter().map(|size| size.dimension()), element)
    }

    pub(crate) fn rank(&self) -> usize {
        self.shape.len()
    }

    pub(crate) fn encoding(&self) -> Option<&Encoding> {
        match self.layout.as_deref()? {
            Attribute::Encoding(encoding) => Some(encoding),
            _ => None,
        }
    }

    pub(crate) fn encoded(&self, encoding: Encoding) -> Self {
        Self { layout: Some(Arc::new(Attribute::Encoding(encoding.into()))), ..self.clone() }
    }

    pub(crate) fn unencoded(&self) -> Self {
        Self { layout: None, ..self.clone() }
    }

    pub(crate) fn dynamic_count(&self) -> usize {
        self.shape.iter().filter(|size| size.is_none()).count()
    }

    /// Every size of the type, with `dims` for those that are dynamic.
    pub(crate) fn with_dims(&self, dims: &[Value]) -> Result<Vec<Mixed>> {
        let (needed, found) = (self.dynamic_count(), dims.len());
        ensure!(needed == found, "needs {needed} dynamic sizes for {self:#}, found {found}");
        let mut dims = dims.iter().copied().map(Mixed::Dynamic);
        let sizes = self.shape.iter().map(|size| size.map(Mixed::from).or_else(|| dims.next()));
        Ok(sizes.flatten().collect())
    }

    /// Whether some tensor has both types, layouts aside.
    pub(crate) fn is_compatible(&self, other: &Self) -> bool {
        let agree =
            |(a, b): (&Option<usize>, &Option<usize>)| a.zip(*b).is_none_or(|(a, b)| a == b);
        self.element == other.element
            && self.rank() == other.rank()
            && self.shape.iter().zip(&other.shape).all(agree)
    }
}

impl From<TensorType> for Type {
    fn from(ty: TensorType) -> Self {
        Self::Tensor(ty)
    }
}

impl From<ElementType> for Type {
    fn from(element: ElementType) -> Self {
        Self::Scalar(element)
    }
}
