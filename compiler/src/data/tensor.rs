//! Tensors in memory: the arguments and results of programs.

use std::fmt;

use super::{ElementType, Scalar};
use crate::error::{Result, ensure, error};

const CACHE_LINE: usize = 64;

/// An argument or a result: a dense row-major array of little-endian elements.
///
/// 4-bit elements lie two to a byte, low nibble first, with no gap between rows. An `i1` takes a
/// byte. Two tensors are equal when their types and bits are.
pub struct Tensor {
    element: ElementType,
    shape: Vec<usize>,
    /// Longer than the data by a cache line less one byte, so that the data can start on one.
    storage: Box<[u8]>,
}

impl Tensor {
    /// A tensor of zeros, or an error if it does not fit in memory.
    pub fn zeros(element: ElementType, shape: &[usize]) -> Result<Self> {
        let storage = byte_count(element, shape)
            .and_then(|bytes| bytemuck::try_zeroed_slice_box(bytes + CACHE_LINE - 1).ok());
        let too_large = || error!("a {} tensor does not fit in memory", described(shape, element));
        Ok(Self { element, shape: shape.to_vec(), storage: storage.ok_or_else(too_large)? })
    }

    /// A tensor with a copy of `bytes`, which must hold exactly its elements.
    pub fn from_bytes(element: ElementType, shape: &[usize], bytes: &[u8]) -> Result<Self> {
        let (found, fits) = (bytes.len(), byte_count(element, shape) == Some(bytes.len()));
        ensure!(fits, "{found} bytes do not make a {} tensor", described(shape, element));
        let mut tensor = Self::zeros(element, shape)?;
        tensor.bytes_mut().copy_from_slice(bytes);
        Ok(tensor)
    }

    pub(crate) fn splat(value: Scalar, shape: &[usize]) -> Result<Self> {
        let mut tensor = Self::zeros(value.element(), shape)?;
        tensor.fill(value);
        Ok(tensor)
    }

    /// The type of the elements.
    pub fn element(&self) -> ElementType {
        self.element
    }

    /// The size of each dimension.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// Its type, as in `2x3xf32`.
    pub(crate) fn described(&self) -> String {
        described(&self.shape, self.element)
    }

    /// The number of elements.
    #[doc(hidden)]
    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// Whether some dimension is zero.
    #[doc(hidden)]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The elements as they lie in memory.
    pub fn bytes(&self) -> &[u8] {
        &self.storage[self.aligned_part()]
    }

    /// The elements as they lie in memory.
    #[doc(hidden)]
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        let part = self.aligned_part();
        &mut self.storage[part]
    }

    fn aligned_part(&self) -> std::ops::Range<usize> {
        let start = self.storage.as_ptr().addr().wrapping_neg() % CACHE_LINE;
        start..start + self.storage.len() - (CACHE_LINE - 1)
    }

    /// The element at a row-major position. Panics if there is none.
    #[doc(hidden)]
    pub fn get(&self, index: usize) -> Scalar {
        let mut bits = [0; 8];
        match self.element.bytes() {
            Some(size) => bits[..size].copy_from_slice(&self.bytes()[index * size..][..size]),
            None => bits[0] = self.bytes()[index / 2] >> (index % 2 * 4),
        }
        Scalar::from_bits(self.element, u64::from_le_bytes(bits))
    }

    /// Stores `value`, converted to the element type, at a row-major position. Panics if there is
    /// none.
    #[doc(hidden)]
    pub fn set(&mut self, index: usize, value: Scalar) {
        let bits = value.cast(self.element).bits().to_le_bytes();
        if let Some(size) = self.element.bytes() {
            self.bytes_mut()[index * size..][..size].copy_from_slice(&bits[..size]);
        } else {
            let (byte, shift) = (&mut self.bytes_mut()[index / 2], index % 2 * 4);
            *byte = *byte & !(0xF << shift) | bits[0] << shift;
        }
    }

    /// Stores `value`, converted to the element type, everywhere.
    #[doc(hidden)]
    pub fn fill(&mut self, value: Scalar) {
        let value = value.cast(self.element);
        let Some(size) = self.element.bytes() else {
            return (0..self.len()).for_each(|index| self.set(index, value));
        };
        let bits = &value.bits().to_le_bytes()[..size];
        self.bytes_mut().chunks_exact_mut(size).for_each(|element| element.copy_from_slice(bits));
    }

    /// The same elements in another shape, which must have as many.
    pub(crate) fn reshaped(self, shape: &[usize]) -> Result<Self> {
        let fits = byte_count(self.element, shape).is_some();
        let fits = fits && shape.iter().product::<usize>() == self.len();
        ensure!(fits, "cannot give {} the sizes {shape:?}", self.described());
        Ok(Self { shape: shape.to_vec(), ..self })
    }

    /// The distance in elements between neighbours along each dimension.
    pub(crate) fn strides(&self) -> Vec<usize> {
        (1..=self.shape.len()).map(|next| self.shape[next..].iter().product()).collect()
    }
}

pub(crate) fn described(shape: &[usize], element: ElementType) -> String {
    shape.iter().map(|size| format!("{size}x")).chain([element.to_string()]).collect()
}

pub(crate) fn as_size(value: i64) -> Result<usize> {
    value.try_into().map_err(|_| error!("{value} is not a valid size"))
}

/// The size of a tensor's data. Even an empty one is refused if its strides would overflow.
fn byte_count(element: ElementType, shape: &[usize]) -> Option<usize> {
    let element_bits = element.bytes().map_or(4, |bytes| bytes * 8);
    let bits = shape.iter().try_fold(element_bits, |bits, &size| bits.checked_mul(size.max(1)))?;
    Some(if shape.contains(&0) { 0 } else { bits.div_ceil(8) })
}

impl Clone for Tensor {
    fn clone(&self) -> Self {
        let storage = vec![0; self.storage.len()].into();
        let mut copy = Self { element: self.element, shape: self.shape.clone(), storage };
        copy.bytes_mut().copy_from_slice(self.bytes());
        copy
    }
}

impl PartialEq for Tensor {
    fn eq(&self, other: &Self) -> bool {
        (self.element, &self.shape) == (other.element, &other.shape)
            && (0..self.len()).all(|index| self.get(index) == other.get(index))
    }
}

impl fmt::Debug for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}=", self.described())?;
        let gap = |index| if index == 0 { "" } else { " " };
        (0..self.len()).try_for_each(|index| write!(f, "{}{}", gap(index), self.get(index)))
    }
}

#[cfg(test)]
mod tests {
    use super::{ElementType::*, *};

    #[test]
    fn the_low_nibble_comes_first() {
        let tensor = Tensor::from_bytes(I4, &[2], &[0x78]).unwrap();
        assert_eq!([tensor.get(0).to_i64(), tensor.get(1).to_i64()], [-8, 7]);
    }

    #[test]
    fn a_size_that_overflows_is_an_error() {
        assert!(Tensor::zeros(F32, &[usize::MAX / 2, 2]).is_err());
        assert!(Tensor::zeros(F32, &[0, usize::MAX, usize::MAX]).is_err());
    }

    #[test]
    fn a_clone_is_aligned_and_equal() {
        let tensor = Tensor::from_bytes(I8, &[3], &[1, 2, 3]).unwrap();
        let copy = tensor.clone();
        assert_eq!(copy.bytes().as_ptr().addr() % CACHE_LINE, 0);
        assert_eq!(copy, tensor);
    }
}
