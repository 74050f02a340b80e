//! Weights of four to eight bits, as the RHS of a matmul of f32.

use std::fmt;

use bytemuck::{cast_slice, cast_slice_mut};
use tilewright_matmul::{QuantizedLayout, Weights};

use crate::{
    Cpu, Element, Error, MatRef, Matmul, Quantization, Result, Rhs, WeightFormat,
    buffer::{Buffer, Memory},
};

/// K×N weights that are quantized in groups along K, and packed for one kind of CPU.
///
/// A [`Matmul`] of f32 takes a reference to them as its RHS. It quantizes each 32
/// numbers of a row of the LHS to 8 bits, so its result is close to the product with the
/// [dequantized](Self::dequantize_column) weights. Its bits are the same on every CPU.
///
/// ```
/// use tilewright::{Mat, MatRef, Matmul, Quantization, QuantizedRhs};
///
/// // Two outputs of 64 weights each, a row for each output.
/// let w = [[0.5f32; 64], [-2.0; 64]];
/// let w = MatRef::row_major(w.as_flattened(), 2, 64)?;
/// let weights = QuantizedRhs::quantize(w.transposed(), Quantization::Q4_0)?;
///
/// let mut y = Mat::zeros(1, 2)?;
/// Matmul::new(MatRef::row_major(&[1.0; 64], 1, 64)?, &weights).run(&mut y)?;
/// assert_eq!(y.as_slice(), [32.0, -128.0]);
/// # Ok::<(), tilewright::Error>(())
/// ```
///
/// Every constructor answers a group that is not a multiple of 32 with [`Error::InvalidGroup`], and
/// a size that does not fit in memory with [`Error::TooLarge`].
#[derive(Clone)]
pub struct QuantizedRhs<'a> {
    memory: Memory<'a, i8>,
    pub(super) layout: QuantizedLayout,
}

impl<'a> QuantizedRhs<'a> {
    /// Quantizes a K×N matrix of f32, f16 or bf16. For weights that are stored N×K, pass their
    /// [`transposed`](MatRef::transposed) view.
    ///
    /// # Errors
    ///
    /// [`Error::NotFinite`] if a weight is not, or a scale is too large for its type.
    pub fn quantize<T: Element<Sum = f32>>(
        weights: MatRef<'_, T>,
        format: Quantization,
    ) -> Result<Self> {
        let (data, layout) = weights.in_slice()?;
        let floats = Weights::Floats(T::TYPE, cast_slice(data.as_slice()), layout.alone());
        Self::pack(Cpu::detect(), floats, layout.shape, format.into())
    }

    /// Imports the data of a GGUF tensor without loss. `shape` is K and N, which is the order in
    /// which the file lists them.
    ///
    /// # Errors
    ///
    /// - [`Error::Unsupported`] unless the format is one of GGUF's, and K is whole blocks of it.
    /// - [`Error::WrongLength`] unless the blocks are exactly those of this shape.
    /// - [`Error::NotFinite`] if a scale or a minimum is not.
    pub fn from_gguf(
        blocks: &[u8],
        shape: [usize; 2],
        format: impl Into<WeightFormat>,
    ) -> Result<Self> {
        Self::pack(Cpu::detect(), Weights::Gguf(blocks), shape, format.into())
    }

    /// Imports the inputs `B`, `scales` and `zero_points` of onnxruntime's MatMulNBits without loss,
    /// from their little-endian bytes. `shape` is K and N, and the format's group the `block_size`.
    ///
    /// The zero points are those of type `uint8`. They are empty unless the format has
    /// [`Offset::ZeroPoint`](crate::Offset::ZeroPoint).
    ///
    /// # Errors
    ///
    /// - [`Error::Unsupported`] if the format has a minimum.
    /// - [`Error::WrongLength`] unless each input has exactly the length for this shape.
    /// - [`Error::NotFinite`] if a scale is not.
    pub fn from_matmul_nbits(
        codes: &[u8],
        scales: &[u8],
        zero_points: &[u8],
        shape: [usize; 2],
        format: Quantization,
    ) -> Result<Self> {
        let inputs = Weights::NBits { block: format.group, codes, scales, zero_points };
        Self::pack(Cpu::detect(), inputs, shape, format.into())
    }

    /// Borrows weights that were packed earlier, on any CPU, given their
    /// [`as_bytes`](Self::as_bytes), [`shape`](Self::shape), [`weight_format`](Self::weight_format) and
    /// [`tile_shape`](Self::tile_shape). Follow it with [`repacked`](Self::repacked).
    ///
    /// # Errors
    ///
    /// [`Error::InvalidTile`] if no CPU has such tiles, [`Error::WrongLength`] if `memory` has
    /// another length, and [`Error::Unsupported`] unless it is aligned to 4 bytes.
    pub fn from_bytes(
        memory: &'a [u8],
        [k, n]: [usize; 2],
        format: impl Into<WeightFormat>,
        tile_shape: [usize; 2],
    ) -> Result<Self> {
        let layout =
            QuantizedLayout::with_tile(format.into(), k, n, tile_shape).map_err(Error::of)?;
        Error::check_length("packed RHS", layout.bytes(), memory.len())?;
        if !memory.is_empty() && !memory.as_ptr().cast::<f32>().is_aligned() {
            return Err(Error::Unsupported("packed quantized weights are aligned to 4 bytes"));
        }
        Ok(Self { memory: Memory::Borrowed(cast_slice(memory)), layout })
    }

    /// The same weights in the tiles that `cpu` reads. They are copied only if they are in others.
    ///
    /// # Errors
    ///
    /// [`Error::NotFinite`] if a scale or an offset to be copied is not.
    pub fn repacked(self, cpu: Cpu) -> Result<Self> {
        let (shape @ [k, n], format) = (self.shape(), self.weight_format());
        if QuantizedLayout::new(cpu.target(), format, k, n) == Ok(self.layout) {
            return Ok(self);
        }
        Self::pack(cpu, Weights::Packed(self.tile_shape(), self.as_bytes()), shape, format)
    }

    /// K and N, without padding.
    pub fn shape(&self) -> [usize; 2] {
        self.layout.size()
    }

    /// The format. The group of a [`Quantization`] is no longer than K, rounded up to a multiple of 32.
    pub fn weight_format(&self) -> WeightFormat {
        self.layout.format()
    }

    /// The same, for weights that have a [`Quantization`]. For any others its group is 0, which every
    /// constructor refuses.
    pub fn format(&self) -> Quantization {
        self.weight_format().grouped().unwrap_or(Quantization { group: 0, ..Quantization::Q4_0 })
    }

    /// Its columns as `count` matrices, one after the other, as GGUF stores a layer's experts. They are a
    /// batch, unless the rows [name their experts](crate::Matmul::experts).
    ///
    /// # Errors
    ///
    /// [`Error::InvalidCombination`] unless `count` divides N.
    pub fn batch(&self, count: usize) -> Result<Rhs<'_, f32, f32, f32>> {
        Rhs::from(self).split(count)
    }

    /// The size of a tile: N0×K0.
    pub fn tile_shape(&self) -> [usize; 2] {
        self.layout.tile()
    }

    /// The packed scales, offsets and codes.
    pub fn as_bytes(&self) -> &[u8] {
        cast_slice(self.memory.as_slice())
    }

    /// The K weights of one of the N columns, such as a token's embedding, if there is that column.
    pub fn dequantize_column(&self, column: usize) -> Option<Vec<f32>> {
        let [k, n] = self.shape();
        let mut weights = (column < n).then(|| vec![0.0; k])?;
        self.layout.dequantize(self.as_bytes(), column, &mut weights).ok().map(|()| weights)
    }

    fn pack(
        cpu: Cpu,
        weights: Weights<'_>,
        shape @ [k, n]: [usize; 2],
        format: WeightFormat,
    ) -> Result<Self> {
        let layout = QuantizedLayout::new(cpu.target(), format, k, n).map_err(Error::of)?;
        // A wrong shape is refused before it costs any memory.
        layout.check(weights).map_err(Error::of)?;
        let mut buffer = Buffer::zeros(layout.bytes(), 1).ok_or(Error::TooLarge { shape })?;
        layout.pack(weights, cast_slice_mut(buffer.as_mut_slice())).map_err(Error::of)?;
        Ok(Self { memory: Memory::Owned(buffer), layout })
    }
}

impl fmt::Debug for QuantizedRhs<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "QuantizedRhs({})", self.layout)
    }
}

impl<'a, Y: Element> Matmul<'a, f32, f32, f32, Y, f32> {
    /// Has each row of the LHS multiplied by some of a [batch](QuantizedRhs::batch) of quantized weights.
    ///
    /// The result has a row for each of `experts`, which says whose weights make it. So with two for each
    /// row of the LHS, rows 0 and 1 of the result come from the first of those.
    pub fn experts(mut self, experts: &'a [u32]) -> Self {
        self.steps.more().experts = Some(cast_slice(experts));
        self
    }
}
