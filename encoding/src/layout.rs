//! How one operand of a matmul is cut into tiles.

use crate::{Dim, Error, Materialized, Result, Size};
use tilewright_spec::{Element, Operand, Tile};

/// The packed form of one operand, from [`Materialized::operand`].
///
/// The *plain* operand is dense, with the dimensions that its encoding gave it. The packed one is dense
/// too. It has an *outer* dimension for each of those, which counts tiles, and then an *inner* one for
/// each but the batch. The methods have the names of the attributes of MLIR's `tensor.pack`.
#[derive(Clone, Copy, Debug)]
pub struct Layout<'a> {
    pub(crate) matmul: &'a Materialized,
    pub(crate) operand: Operand,
}

impl Layout<'_> {
    /// For each outer dimension, the plain one that it counts the tiles of.
    pub fn outer_dims_perm(&self) -> Vec<usize> {
        self.matmul.order().into_iter().filter_map(|dim| self.position(dim)).collect()
    }

    /// For each inner dimension, the plain one that it runs along.
    pub fn inner_dims_pos(&self) -> Vec<usize> {
        self.matmul.order()[1..].iter().filter_map(|&dim| self.position(dim)).collect()
    }

    /// The size of each inner dimension.
    pub fn inner_tiles(&self) -> Vec<usize> {
        self.inner_dims_pos().into_iter().map(|position| self.tile(self.dims()[position])).collect()
    }

    /// The sizes of the plain operand, each rounded up to whole tiles.
    pub fn padded_shape(&self) -> Vec<Size> {
        let padded = |&dim| Size::product(&[self.count(dim), Size::fixed(self.tile(dim))]);
        self.dims().iter().map(padded).collect()
    }

    /// The sizes of the outer dimensions, and then of the inner ones.
    pub fn packed_shape(&self) -> Vec<Size> {
        let outer =
            self.outer_dims_perm().into_iter().map(|position| self.count(self.dims()[position]));
        outer.chain(self.inner_tiles().into_iter().map(Size::fixed)).collect()
    }

    /// The room that the packed operand needs. It is fastest if aligned to 64 bytes.
    pub fn bytes(&self) -> Size {
        let bits = self.inner_tiles().into_iter().product::<usize>() * self.element().bits();
        let counts = self.dims().iter().map(|&dim| self.count(dim));
        Size::product(&Vec::from_iter(counts.chain([Size::fixed(bits.div_ceil(8))])))
    }

    /// Packs a constant, such as a layer's weights, as [`pack_call`](Self::pack_call) would on the target.
    ///
    /// Elements keep their byte order. 4-bit ones lie two to a byte, low nibble first, with no gap
    /// between rows.
    ///
    /// # Errors
    ///
    /// [`Error::DynamicConstant`], [`Error::WrongLength`], and [`Error::TooLarge`] if it does not fit in
    /// memory.
    pub fn pack(&self, plain: &[u8]) -> Result<Vec<u8>> {
        let fixed = |size: Size| size.as_static().ok_or(Error::DynamicConstant);
        let (bytes, bits) = (fixed(self.bytes())?, self.element().bits());
        let (found, count) = (plain.len(), fixed(Size::product(&self.shape(self.dims())))?);
        let expected = if bits == 4 { count.div_ceil(2) } else { count * (bits / 8) };
        if found != expected {
            return Err(Error::WrongLength { expected, found });
        }
        let mut packed = Vec::new();
        packed.try_reserve_exact(bytes).map_err(|_| Error::TooLarge)?;
        packed.resize(bytes, 0);

        // Every size is static by now.
        let [rows, columns] = self.matrix();
        let (dims, [height, width]) =
            ([Dim::Batch, rows, columns], [rows, columns].map(|dim| self.tile(dim)));
        let [sizes, strides] =
            [Self::size, Self::stride].map(|each| dims.map(|dim| each(self, dim).factor()));
        let [panels, across] = [rows, columns].map(|dim| self.count(dim).factor());
        for line in 0..count.checked_div(sizes[2]).unwrap_or(0) {
            let (batch, row) = (line / sizes[1], line % sizes[1]);
            let start = ((batch * panels + row / height) * across * height + row % height) * width;
            for column in 0..sizes[2] {
                let from = batch * strides[0] + row * strides[1] + column * strides[2];
                let to = start + column / width * height * width + column % width;
                match bits / 8 {
                    0 => {
                        packed[to / 2] |= (plain[from / 2] >> (from % 2 * 4) & 0xF) << (to % 2 * 4)
                    }
                    len => packed[to * len..][..len].copy_from_slice(&plain[from * len..][..len]),
                }
            }
        }
        Ok(packed)
    }

    pub(crate) fn element(&self) -> Element {
        self.matmul.encoding.elements[self.operand as usize].expect("only the compiler has others")
    }

    fn dims(&self) -> &[Dim] {
        &self.matmul.encoding.dims[self.operand as usize]
    }

    pub(crate) fn position(&self, dim: Dim) -> Option<usize> {
        self.dims().iter().position(|&own| own == dim)
    }

    /// Its rows and its columns in the mmt4d. A vector lacks one of them.
    pub(crate) fn matrix(&self) -> [Dim; 2] {
        match (self.operand, self.matmul.order()) {
            (Operand::Lhs, _) => [Dim::M, Dim::K],
            (Operand::Rhs, _) => [Dim::N, Dim::K],
            (Operand::Result, [_, rows, columns, _]) => [rows, columns],
        }
    }

    /// The size of a tile along `dim`. This and the next two are 1 along one that it lacks.
    pub(crate) fn tile(&self, dim: Dim) -> usize {
        let Tile { m0, n0, k0 } = self.matmul.tile();
        let mut tiles = self.matmul.order().into_iter().zip([1, m0, n0, k0]);
        tiles.find(|&(it, _)| it == dim && self.position(dim).is_some()).map_or(1, |(_, tile)| tile)
    }

    pub(crate) fn count(&self, dim: Dim) -> Size {
        Size::tiles(dim, self.known(dim), self.tile(dim))
    }

    pub(crate) fn size(&self, dim: Dim) -> Size {
        Size::tiles(dim, self.known(dim), 1)
    }

    /// The elements from one place along `dim` to the next, in the plain operand.
    pub(crate) fn stride(&self, dim: Dim) -> Size {
        let inner = self.position(dim).map_or(&[][..], |position| &self.dims()[position + 1..]);
        Size::product(&self.shape(inner))
    }

    fn shape(&self, dims: &[Dim]) -> Vec<Size> {
        dims.iter().map(|&dim| self.size(dim)).collect()
    }

    fn known(&self, dim: Dim) -> Option<usize> {
        self.position(dim).map_or(Some(1), |_| self.matmul.encoding.sizes[dim as usize])
    }

    /// Whether a pointer spans its static sizes in the widest elements. Then no product of them overflows.
    pub(crate) fn is_spanned(&self) -> bool {
        let times = |bytes: isize, &dim| {
            let size =
                self.known(dim).unwrap_or(1).max(1).checked_next_multiple_of(self.tile(dim))?;
            bytes.checked_mul(size.try_into().ok()?)
        };
        self.dims().iter().try_fold(4, times).is_some()
    }
}
