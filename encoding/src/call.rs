//! The calls of pack, mmt4d and unpack, with their arguments in the order of the C ABI.

use crate::{Dim, Error, Layout, Materialized, Result, Size};
use tilewright_spec::{Element, MatmulType, Operand, flags};

/// A call of one of the C library's microkernels. It returns a `tw_status_t`, which is 0 on success.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Call {
    /// The function, such as `iree_uk_mmt4d`.
    pub symbol: String,
    /// Its arguments, in order.
    pub arguments: Vec<Argument>,
    /// How often to call it: once for each matrix of a batch.
    pub batch: Size,
}

/// One argument of a [`Call`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Argument {
    /// A pointer to the start of a buffer.
    Buffer(Buffer),
    /// An `intptr_t`: this, times the number of the matrix in its batch. Without a batch it is 0.
    Offset(Size),
    /// An `intptr_t`: a size or a stride.
    Index(Size),
    /// An `int32_t`: one side of the tile.
    Tile(i32),
    /// A `uint64_t`: the bits to pad with.
    Padding(u64),
    /// A `uint32_t`.
    Flags(u32),
    /// A pointer to these words, which say what the target has. A program that may also run on lesser
    /// CPUs passes what `tw_cpu_detect` finds instead.
    CpuData([u64; 8]),
}

/// One form of one operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Buffer {
    /// Dense, with the dimensions of its encoding.
    Plain(Operand),
    /// In its [`Layout`].
    Packed(Operand),
}

/// The signature of a microkernel. Its buffers come first, and the last of those is written.
#[doc(hidden)]
#[derive(Debug, PartialEq, Eq)]
pub struct Routine {
    pub name: &'static str,
    pub inputs: usize,
    /// How many strides follow each buffer's offset.
    pub strides: usize,
    /// The buffer and the dimension of each size.
    pub sizes: [[usize; 2]; 6],
    /// How many of those are indices. The rest are the tile.
    pub indices: usize,
    /// Whether the bits to pad with come before the flags.
    pub pads: bool,
}

#[rustfmt::skip]
#[doc(hidden)]
impl Routine {
    pub const MMT4D: Self = Self {
        name: "mmt4d", inputs: 2, strides: 1, indices: 3, pads: false,
        sizes: [[0, 0], [1, 0], [1, 1], [0, 2], [1, 2], [1, 3]],
    };
    pub const PACK: Self = Self {
        name: "pack", inputs: 1, strides: 2, indices: 6, pads: true,
        sizes: [[0, 0], [0, 1], [1, 0], [1, 1], [1, 2], [1, 3]],
    };
    pub const UNPACK: Self = Self {
        name: "unpack", inputs: 1, strides: 2, indices: 6, pads: false,
        sizes: [[0, 0], [0, 1], [0, 2], [0, 3], [1, 0], [1, 1]],
    };
}

#[doc(hidden)]
impl Routine {
    /// The flags of an mmt4d, if the ABI has its type.
    pub fn mmt4d_flags(ty: MatmulType, accumulate: bool, round_each_step: bool) -> Option<u32> {
        let options = flag(flags::MMT4D_ACCUMULATE, accumulate)
            | flag(flags::MMT4D_SKIP_INTERMEDIATE_ROUNDINGS, !round_each_step);
        Some(
            flags::MMT4D_TYPE.encode(ty)?
                | flags::MMT4D_ALLOW_GENERIC_FALLBACK_TILE_FUNCTION
                | options,
        )
    }

    /// Those of a pack or an unpack, given which pairs of packed dimensions have the columns first.
    pub fn pack_flags(element: Element, outer: bool, inner: bool) -> Option<u32> {
        let transposes = flag(flags::TRANSPOSE_OUTER, outer) | flag(flags::TRANSPOSE_INNER, inner);
        Some(flags::PACK_TYPE.encode(element)? | transposes)
    }
}

fn flag(bit: u32, is_set: bool) -> u32 {
    if is_set { bit } else { 0 }
}

/// A batch of arrays. The strides start with the batch's.
struct Array {
    buffer: Buffer,
    shape: Vec<Size>,
    strides: [Size; 3],
}

impl Materialized {
    /// Multiplies the packed operands. The product is added to the packed result if it is to
    /// `accumulate`, and else replaces it. A 16-bit result is rounded once.
    ///
    /// # Errors
    ///
    /// [`Error::NoKernel`]. With [`Tiles::Tuned`](crate::Tiles::Tuned) there is always one.
    pub fn mmt4d_call(&self, accumulate: bool) -> Result<Call> {
        let mut arrays = Operand::ALL.map(|operand| self.operand(operand).packed());
        let is_fit = |ty: &MatmulType| {
            let splits_a_byte = ty.rhs().bits() == 4 && self.tile().k0 % 2 == 1;
            !splits_a_byte && (!self.is_transposed() || ty.lhs() == ty.rhs())
        };
        let flags = self
            .encoding
            .ty()
            .filter(is_fit)
            .and_then(|ty| Routine::mmt4d_flags(ty, accumulate, false));
        arrays.swap(0, self.is_transposed().into());
        Ok(self.call(&Routine::MMT4D, &arrays, flags.ok_or(Error::NoKernel)?))
    }

    fn call(&self, routine: &Routine, arrays: &[Array], flags: u32) -> Call {
        let (batch, mut arguments) = (self.operand(Operand::Result).size(Dim::Batch), Vec::new());
        for &Array { buffer, strides, .. } in arrays {
            let offset = if batch.as_static() == Some(1) { Size::fixed(0) } else { strides[0] };
            arguments.extend([Argument::Buffer(buffer), Argument::Offset(offset)]);
            arguments.extend(strides[1..=routine.strides].iter().copied().map(Argument::Index));
        }
        for (position, [array, dimension]) in routine.sizes.into_iter().enumerate() {
            let size = arrays[array].shape[dimension];
            let is_index = position < routine.indices;
            arguments.push(if is_index {
                Argument::Index(size)
            } else {
                Argument::Tile(size.factor() as i32)
            });
        }
        arguments.extend(routine.pads.then_some(Argument::Padding(0)));
        let cpu_data =
            std::array::from_fn(|word| if word == 0 { self.features.cpu_data() } else { 0 });
        arguments.extend([Argument::Flags(flags), Argument::CpuData(cpu_data)]);
        Call { symbol: format!("iree_uk_{}", routine.name), arguments, batch }
    }
}

impl Layout<'_> {
    /// Copies the plain operand into the packed one, and pads that with zeros.
    ///
    /// # Errors
    ///
    /// [`Error::NoPacking`] for 4-bit elements.
    pub fn pack_call(&self) -> Result<Call> {
        Ok(self.matmul.call(&Routine::PACK, &[self.plain(), self.packed()], self.flags()?))
    }

    /// Copies the packed operand into the plain one, and drops the padding.
    ///
    /// # Errors
    ///
    /// As there.
    pub fn unpack_call(&self) -> Result<Call> {
        Ok(self.matmul.call(&Routine::UNPACK, &[self.packed(), self.plain()], self.flags()?))
    }

    /// Whether the plain operand has the columns of the packed one before its rows.
    fn is_turned(&self) -> bool {
        matches!(self.matrix().map(|dim| self.position(dim)), [Some(rows), Some(columns)] if columns < rows)
    }

    fn flags(&self) -> Result<u32> {
        // Only the width matters, and the ABI names no 16-bit integer.
        let element = if self.element() == Element::S16 { Element::F16 } else { self.element() };
        Routine::pack_flags(element, self.is_turned(), self.is_turned())
            .ok_or(Error::NoPacking(element))
    }

    fn plain(&self) -> Array {
        let mut dims = self.matrix();
        dims.swap(0, self.is_turned().into());
        let strides = [Dim::Batch, dims[0], dims[1]].map(|dim| self.stride(dim));
        Array {
            buffer: Buffer::Plain(self.operand),
            shape: dims.map(|dim| self.size(dim)).into(),
            strides,
        }
    }

    fn packed(&self) -> Array {
        let dims = self.matrix();
        let shape =
            [dims.map(|dim| self.count(dim)), dims.map(|dim| Size::fixed(self.tile(dim)))].concat();
        let strides = [0, 1, 2].map(|first| Size::product(&shape[first..]));
        Array { buffer: Buffer::Packed(self.operand), shape, strides }
    }
}
