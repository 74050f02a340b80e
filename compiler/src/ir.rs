//! Tensor types.
use crate::ElementType;
use std::fmt;

/// A ranked tensor type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TensorType {
    /// The size of each dimension; `None` where it is dynamic.
    pub shape: Vec<Option<usize>>,
    /// The type of the elements.
    pub element: ElementType,
}
impl TensorType {
    pub(crate) fn fixed(shape: &[usize], element: ElementType) -> Self {
        Self { shape: shape.iter().copied().map(Some).collect(), element }
    }
}
impl fmt::Display for TensorType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.shape.iter().try_for_each(|size| {
            write!(f, "{}x", size.map_or("?".into(), |size| size.to_string()))
        })?;
        self.element.fmt(f)
    }
}
