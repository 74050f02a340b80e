//! Constant tensors. Their elements are shared, so no pass copies them.

use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};

use super::TensorType;
use crate::data::{Scalar, Tensor};
use crate::error::{Result, error};

/// `dense<...>` or `dense_resource<...>`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Dense {
    /// Its sizes are all static.
    pub ty: TensorType,
    pub contents: Contents,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Contents {
    /// One value everywhere.
    Splat(Scalar),
    /// Elements that stand in the attribute itself, or with a name at the end of the file.
    Elements(Blob, Option<String>),
}

/// Elements, which a resource gets only after its uses are read. Blobs are compared by identity.
#[derive(Clone, Debug, Default)]
pub(crate) struct Blob(pub Arc<OnceLock<Arc<Tensor>>>);

impl PartialEq for Blob {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Blob {}

impl Hash for Blob {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.0).hash(state);
    }
}

impl From<Tensor> for Dense {
    fn from(tensor: Tensor) -> Self {
        let ty = tensor.ty();
        Self { ty, contents: Contents::Elements(Blob(Arc::new(Arc::new(tensor).into())), None) }
    }
}

impl Dense {
    pub fn shape(&self) -> Vec<usize> {
        self.ty.shape.iter().flatten().copied().collect()
    }

    pub fn splat(&self) -> Option<Scalar> {
        match self.contents {
            Contents::Splat(value) => Some(value),
            Contents::Elements(..) => None,
        }
    }

    /// The same elements, as a list of `length`.
    pub fn flattened(&self, length: usize) -> Result<Self> {
        Ok(match self.splat() {
            Some(_) => Self { ty: TensorType::fixed(&[length], self.ty.element), ..self.clone() },
            None => Tensor::clone(&*self.tensor()?).reshaped(&[length])?.into(),
        })
    }

    /// The elements. Only for a splat does this allocate.
    pub fn tensor(&self) -> Result<Arc<Tensor>> {
        match &self.contents {
            Contents::Splat(value) => Ok(Tensor::splat(*value, &self.shape())?.into()),
            Contents::Elements(blob, name) => blob.0.get().cloned().ok_or_else(|| {
                let name = name.as_deref().unwrap_or_default();
                error!("needs the resource `{name}`, which the file does not hold")
            }),
        }
    }
}
