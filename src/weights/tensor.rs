//! One tensor of a file, and its numbers.

use std::io::{ErrorKind, Result};
use std::{borrow::Cow, fmt};

use half::{bf16, f16};
use safetensors::Dtype;
use tilewright_matmul::PackedLayout;
use tilewright_spec::{Element, quantization::GgufType};

use super::error::{about, invalid, unsupported};
use super::{Encoding, Entry, Layout, Shard, WeightFile};
use crate::{Quantization, WeightFormat};

/// A tensor of a [`WeightFile`]. However it is stored, it has the shape and the numbers that it had
/// in the model.
#[derive(Clone, Copy)]
pub struct Tensor<'a> {
    name: &'a str,
    pub(super) entry: &'a Entry,
    shard: &'a Shard,
}

impl<'a> Tensor<'a> {
    pub(super) fn new(file: &'a WeightFile, (name, entry): (&'a String, &'a Entry)) -> Self {
        Self { name, entry, shard: &file.shards[entry.shard] }
    }

    /// Its name in the file.
    pub fn name(&self) -> &'a str {
        self.name
    }

    /// Its sizes, outermost first. A layer's weights are N×K.
    pub fn shape(&self) -> &'a [usize] {
        &self.entry.shape
    }

    /// Its format, if it is quantized in one that is supported.
    pub fn weight_format(&self) -> Option<WeightFormat> {
        match self.entry.encoding {
            Encoding::Blocks(format) => Some(format),
            Encoding::Packed(Layout::Quantized(layout)) => Some(layout.format()),
            _ => None,
        }
    }

    /// The same, if that is a [`Quantization`].
    pub fn quantization(&self) -> Option<Quantization> {
        self.weight_format()?.grouped()
    }

    /// Its bytes as the file has them, whatever its type. Those of a GGUF type that is newer than this
    /// release end with any padding.
    pub fn raw_bytes(&self) -> &'a [u8] {
        &self.shard.bytes()[self.entry.bytes.clone()]
    }

    /// What those are, as its file names it: `BF16`, `Q4_K`, `IQ2_XS` and so on. Tiles are `packed`.
    pub fn raw_type(&self) -> String {
        match &self.entry.encoding {
            Encoding::Plain { dtype, big_endian: false } => dtype.to_string(),
            Encoding::Plain { dtype, .. } => format!("big-endian {dtype}"),
            Encoding::Blocks(format) => GgufType::of(*format).map_or("", |it| it.name).into(),
            Encoding::Packed(_) => "packed".into(),
            Encoding::Transposed(entry) => Self { entry, ..*self }.raw_type(),
            Encoding::Unsupported(ty) => {
                ty.split_once(" type ").map_or(&ty[..], |(_, name)| name).into()
            }
        }
    }

    /// Whether it comes from a packed file, and is in tiles.
    pub fn is_packed(&self) -> bool {
        matches!(self.entry.encoding, Encoding::Packed(_))
    }

    /// The type of the numbers in [`to_bytes`](Self::to_bytes), as safetensors names it: `BF16`, `I8`
    /// and so on. A quantized tensor's is `F32`.
    ///
    /// # Errors
    ///
    /// If its type is not supported.
    pub fn element(&self) -> Result<String> {
        self.dtype().map(|dtype| dtype.to_string())
    }

    /// Its numbers, row by row and little-endian. They are borrowed if the file has them so, and may
    /// then have any alignment.
    ///
    /// # Errors
    ///
    /// If its type is not supported, or there is no memory for a copy.
    pub fn to_bytes(&self) -> Result<Cow<'a, [u8]>> {
        let (stored, size) = (self.raw_bytes(), self.dtype()?.bitsize() / 8);
        if stored.is_empty()
            || matches!(self.entry.encoding, Encoding::Plain { big_endian: false, .. })
        {
            return Ok(stored.into());
        }
        let len = self.shape().iter().product::<usize>().saturating_mul(size);
        let mut bytes = bytemuck::try_zeroed_vec(len).map_err(|()| self.out_of_memory())?;
        match self.entry.encoding {
            Encoding::Transposed(ref entry) => {
                let (original, columns) = (Self { entry, ..*self }.to_bytes()?, entry.shape[1]);
                for (column, row) in bytes.chunks_mut(entry.shape[0] * size).enumerate() {
                    let numbers = original.chunks(size).skip(column).step_by(columns);
                    row.chunks_mut(size)
                        .zip(numbers)
                        .for_each(|(to, from)| to.copy_from_slice(from));
                }
            }
            Encoding::Plain { .. } => {
                bytes.copy_from_slice(stored);
                bytes.chunks_mut(size).for_each(<[u8]>::reverse);
            }
            Encoding::Packed(Layout::Floats(_, layout)) => {
                let [k, n] = layout.size();
                let rows = PackedLayout::with_tile(layout.element(), k, n, [1, 1]);
                let rows = rows.expect("it is no larger than its tiles");
                rows.repack(&layout, stored, &mut bytes).map_err(self.objection())?;
            }
            _ => {
                let weights = self.weights()?;
                let numbers = (0..).map_while(|column| weights.column(column)).flatten();
                let places = bytes.as_chunks_mut().0.iter_mut();
                places.zip(numbers).for_each(|(place, number)| *place = number.to_le_bytes());
            }
        }
        Ok(bytes.into())
    }

    /// Its numbers, row by row, such as those of a bias.
    ///
    /// # Errors
    ///
    /// As for [`to_bytes`](Self::to_bytes), and unless it is quantized or of f32, f16 or bf16.
    pub fn to_f32(&self) -> Result<Vec<f32>> {
        let (dtype, bytes) = (self.dtype()?, self.to_bytes()?);
        let Some(element) = float(dtype) else {
            return Err(unsupported!("`{}` is of {dtype}, and not F32, F16 or BF16", self.name));
        };
        Ok((0..bytes.len() / element.bytes(1)).map(|index| widen(element, &bytes, index)).collect())
    }

    pub(super) fn dtype(&self) -> Result<Dtype> {
        match &self.entry.encoding {
            Encoding::Plain { dtype, .. } => Ok(*dtype),
            Encoding::Packed(Layout::Floats(ty, _)) if ty.rhs() == Element::F16 => Ok(Dtype::F16),
            Encoding::Packed(Layout::Floats(ty, _)) if ty.rhs() == Element::Bf16 => Ok(Dtype::BF16),
            Encoding::Packed(_) | Encoding::Blocks(_) => Ok(Dtype::F32),
            Encoding::Transposed(entry) => Self { entry, ..*self }.dtype(),
            Encoding::Unsupported(ty) => Err(unsupported!(
                "`{}` has the unsupported {ty}; the quantized types that are read are {}",
                self.name,
                GgufType::ALL.map(|it| it.name).join(", ")
            )),
        }
    }

    pub(super) fn release(&self) {
        self.shard.release(self.entry.bytes.clone());
    }

    pub(super) fn objection(&self) -> impl FnOnce(tilewright_matmul::Error) -> std::io::Error {
        |error| invalid!("`{}`: {error}", self.name)
    }

    pub(super) fn out_of_memory(&self) -> std::io::Error {
        about(format_args!("`{}`", self.name))(ErrorKind::OutOfMemory.into())
    }
}

/// K and N of a tensor whose rows are its last dimension, if it has one.
pub fn matrix_size(shape: &[usize]) -> Option<[usize; 2]> {
    let (&k, outer) = shape.split_last()?;
    let n = outer.iter().try_fold(1, |n, &size| usize::checked_mul(n, size))?;
    Some([k, n])
}

/// The element, if it is one that f32 activations can be multiplied by.
pub fn float(dtype: Dtype) -> Option<Element> {
    match dtype {
        Dtype::F32 => Some(Element::F32),
        Dtype::F16 => Some(Element::F16),
        Dtype::BF16 => Some(Element::Bf16),
        _ => None,
    }
}

/// One of the floats in `bytes`.
pub fn widen(element: Element, bytes: &[u8], index: usize) -> f32 {
    match element {
        Element::F16 => f16::from_le_bytes(bytes.as_chunks().0[index]).to_f32(),
        Element::Bf16 => bf16::from_le_bytes(bytes.as_chunks().0[index]).to_f32(),
        _ => f32::from_le_bytes(bytes.as_chunks().0[index]),
    }
}

impl fmt::Debug for Tensor<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Tensor({:?}, {:?}, {:?})", self.name, self.shape(), self.entry.encoding)
    }
}
