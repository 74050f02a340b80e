//! A tensor as the RHS of a matmul.

use std::{fmt, io::Result};

use bytemuck::{cast_slice, cast_slice_mut};
use tilewright_matmul::{QuantizedLayout, Strides, Weights as Source};
use tilewright_spec::Element;

use super::error::unsupported;
use super::tensor::{float, matrix_size, widen};
use super::{Encoding, Layout, Tensor};
use crate::buffer::{Buffer, Memory};
use crate::{Cpu, Quantization, Rhs, Target};

/// A packed K×N matrix of f32, f16, bf16 or quantized weights, whichever its file has.
///
/// A [`Matmul`](crate::Matmul) of f32 takes a reference to it as its RHS, with the results of a
/// [`PackedRhs`](crate::PackedRhs) or a [`QuantizedRhs`](crate::QuantizedRhs).
#[derive(Clone)]
pub struct Weights<'a> {
    layout: Layout,
    memory: Memory<'a, i8>,
}

impl Weights<'_> {
    /// K and N.
    pub fn shape(&self) -> [usize; 2] {
        self.layout.size()
    }

    /// The K weights of one of the N columns, if there is that column. It is a row of the tensor,
    /// such as a token's embedding.
    pub fn column(&self, column: usize) -> Option<Vec<f32>> {
        let [k, n] = self.shape();
        let mut weights = (column < n).then(|| vec![0.0; k])?;
        match self.layout {
            Layout::Floats(ty, layout) => {
                let read =
                    |(weight, place): (&mut _, _)| *weight = widen(ty.rhs(), self.bytes(), place);
                weights.iter_mut().zip(layout.places(column)).for_each(read);
            }
            Layout::Quantized(layout) => {
                layout.dequantize(self.bytes(), column, &mut weights).ok()?
            }
        }
        Some(weights)
    }

    /// Quantized weights as `count` matrices, as [`QuantizedRhs::batch`](crate::QuantizedRhs::batch) gives
    /// them. For a tensor of experts, that is its first size.
    ///
    /// # Errors
    ///
    /// As there, and if they are not quantized.
    pub fn batch(&self, count: usize) -> crate::Result<Rhs<'_, f32, f32, f32>> {
        Rhs::from(self).split(count)
    }

    /// Whether these are the file's own bytes. If not, they were packed or repacked into a copy.
    pub fn is_borrowed(&self) -> bool {
        matches!(self.memory, Memory::Borrowed(_))
    }

    pub(super) fn bytes(&self) -> &[u8] {
        cast_slice(self.memory.as_slice())
    }
}

impl<'a> From<&'a Weights<'_>> for Rhs<'a, f32, f32, f32> {
    fn from(weights: &'a Weights<'_>) -> Self {
        let (ty, layout) = weights.layout.parts();
        Self::packed(ty, layout, weights.shape(), weights.bytes())
    }
}

impl fmt::Debug for Weights<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Weights").field(&self.layout).finish()
    }
}

impl<'a> Tensor<'a> {
    /// This N×K tensor as the K×N weights of a layer. They are the file's own bytes if it has them
    /// in the tiles that this CPU reads, and are packed or repacked otherwise, with the same results.
    ///
    /// # Errors
    ///
    /// Unless it is quantized, or a matrix of f32, f16 or bf16; if it is empty; if a scale is not
    /// finite; and if there is no memory for a copy.
    pub fn weights(&self) -> Result<Weights<'a>> {
        self.weights_for(Cpu::detect(), None)
    }

    /// As [`weights`](Self::weights), for a matmul that is [restricted](crate::Matmul::cpu) to `cpu`.
    /// Floats are quantized if a format is given. Weights that are already quantized keep their own.
    ///
    /// # Errors
    ///
    /// As there, and if the format's group is not a multiple of 32.
    pub fn weights_for(&self, cpu: Cpu, quantization: Option<Quantization>) -> Result<Weights<'a>> {
        self.in_layout(cpu, self.layout_for(cpu.target(), quantization)?)
    }

    /// Says why, unless it is a matrix of weights, which a packed file has in tiles.
    #[doc(hidden)]
    pub fn check_weights(&self) -> Result<()> {
        self.as_matrix().map(drop)
    }

    /// The type of its numbers, and K and N.
    fn as_matrix(&self) -> Result<(Element, [usize; 2])> {
        let (name, shape, dtype) = (self.name(), self.shape(), self.dtype()?);
        let is_matrix =
            (self.weight_format().is_some() || shape.len() == 2) && !self.raw_bytes().is_empty();
        let found = float(dtype).zip(matrix_size(shape)).filter(|_| is_matrix);
        found.ok_or_else(|| {
            unsupported!("`{name}`, {shape:?} of {dtype}, is not a matrix of weights")
        })
    }

    /// The layout that it takes on `target`.
    pub(super) fn layout_for(
        &self,
        target: Target,
        wanted: Option<Quantization>,
    ) -> Result<Layout> {
        let (element, size @ [k, n]) = self.as_matrix()?;
        let layout = match self.weight_format().or(wanted.map(Into::into)) {
            Some(format) => QuantizedLayout::new(target, format, k, n).map(Layout::Quantized),
            None => Layout::floats(target, element, size),
        };
        layout.map_err(self.objection())
    }

    /// Its weights in a layout that [`layout_for`](Self::layout_for) gave.
    pub(super) fn in_layout(&self, cpu: Cpu, layout: Layout) -> Result<Weights<'a>> {
        use Layout::{Floats, Quantized};
        let (stored, encoding) = (self.raw_bytes(), &self.entry.encoding);
        if matches!(encoding, Encoding::Packed(found) if *found == layout) {
            return Ok(Weights { layout, memory: self.aligned(stored)? });
        }
        let mut buffer = Buffer::zeros(layout.bytes(), 1).ok_or_else(|| self.out_of_memory())?;
        let out = cast_slice_mut(buffer.as_mut_slice());
        let rows = Strides { batch: 0, row: 1, column: layout.size()[0] };
        let packing = match (encoding, layout) {
            (Encoding::Packed(Floats(_, from)), Floats(_, to)) => to.repack(from, stored, out),
            (_, Floats(_, to)) => {
                to.pack(cpu, cast_slice(self.aligned(&self.to_bytes()?)?.as_slice()), rows, out)
            }
            (Encoding::Packed(Quantized(from)), Quantized(to)) => {
                to.pack(Source::Packed(from.tile(), stored), out)
            }
            (Encoding::Blocks(_), Quantized(to)) => to.pack(Source::Gguf(stored), out),
            (_, Quantized(to)) => {
                to.pack(Source::Floats(self.as_matrix()?.0, &self.to_bytes()?, rows), out)
            }
        };
        packing.map_err(self.objection())?;
        Ok(Weights { layout, memory: Memory::Owned(buffer) })
    }

    /// The same bytes, aligned for f32. Nothing makes the writer of a safetensors file align them.
    fn aligned<'b>(&self, bytes: &'b [u8]) -> Result<Memory<'b, i8>> {
        if bytes.as_ptr().cast::<f32>().is_aligned() {
            return Ok(Memory::Borrowed(cast_slice(bytes)));
        }
        let mut copy = Buffer::zeros(bytes.len(), 1).ok_or_else(|| self.out_of_memory())?;
        copy.as_mut_slice().copy_from_slice(cast_slice(bytes));
        Ok(Memory::Owned(copy))
    }
}
