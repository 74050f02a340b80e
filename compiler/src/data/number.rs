//! Tensors as slices of Rust's numbers.

use half::{bf16, f16};

use super::{ElementType, Tensor};
use crate::error::{Result, ensure};

/// A Rust type that a [`Tensor`]'s elements can have. `u8` is MLIR's `ui8`, and so on.
///
/// Tensors of `i1`, `i4`, `ui4` and `index` are made and read as [bytes](Tensor::from_bytes).
pub trait Number: sealed::Number {}

mod sealed {
    pub trait Number: bytemuck::Pod {
        const ELEMENT: super::ElementType;
    }
}

macro_rules! numbers {
    ($($number:ident $element:ident),*) => {$(
        impl Number for $number {}

        impl sealed::Number for $number {
            const ELEMENT: ElementType = ElementType::$element;
        }
    )*};
}

numbers!(i8 I8, i16 I16, i32 I32, i64 I64, u8 U8, u16 U16, u32 U32, u64 U64);
numbers!(f16 F16, bf16 BF16, f32 F32, f64 F64);

impl Tensor {
    /// A tensor with a copy of `elements`, which are in row-major order and must fill `shape`.
    pub fn from_slice<T: Number>(shape: &[usize], elements: &[T]) -> Result<Self> {
        let mut tensor = Self::zeros(T::ELEMENT, shape)?;
        let (found, ty) = (elements.len(), || tensor.described());
        ensure!(found == tensor.len(), "{found} elements do not make a {} tensor", ty());
        tensor.as_mut_slice()?.copy_from_slice(elements);
        Ok(tensor)
    }

    /// The elements in row-major order, or an error if they are not of type `T`.
    pub fn as_slice<T: Number>(&self) -> Result<&[T]> {
        self.expect(T::ELEMENT).map(|()| bytemuck::cast_slice(self.bytes()))
    }

    /// The elements in row-major order, or an error if they are not of type `T`.
    pub fn as_mut_slice<T: Number>(&mut self) -> Result<&mut [T]> {
        self.expect(T::ELEMENT).map(|()| bytemuck::cast_slice_mut(self.bytes_mut()))
    }

    fn expect(&self, element: ElementType) -> Result<()> {
        let fits = self.element() == element;
        ensure!(fits, "expected {element} elements, found {}", self.described());
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slice_comes_back_only_as_its_own_type() -> Result<()> {
        let mut tensor = Tensor::from_slice(&[1, 2], &[1.5, -2.0].map(bf16::from_f32))?;
        tensor.as_mut_slice()?[1] = bf16::ONE;
        assert_eq!(format!("{tensor:?}"), "1x2xbf16=1.5 1");
        let error = tensor.as_slice::<f16>().unwrap_err();
        assert_eq!(error.message(), "expected f16 elements, found 1x2xbf16");
        Ok(())
    }

    #[test]
    fn a_slice_must_fill_its_shape() -> Result<()> {
        let error = Tensor::from_slice(&[2, 2], &[1u8; 3]).unwrap_err();
        assert_eq!(error.message(), "3 elements do not make a 2x2xui8 tensor");
        assert_eq!(Tensor::from_slice::<f64>(&[2, 0], &[])?.as_slice::<f64>()?, []);
        Ok(())
    }
}
