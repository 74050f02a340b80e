//! The layout of a packed tensor, and packing one element at a time.

use super::{Scalar, Tensor, walk};
use crate::{
    TensorType,
    error::{Result, ensure},
};

/// How `tensor.pack` cuts a flat tensor into tiles. The packed tensor has one outer dimension for
/// each flat one, and then one inner dimension for each that is tiled. Its shape says how large
/// the tiles are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Tiling {
    /// The flat dimension of each outer one.
    pub outer: Vec<usize>,
    /// The flat dimension of each inner one.
    pub inner: Vec<usize>,
}

/// Which pairs of a packed matrix's dimensions have the columns before the rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Transposes {
    /// The first two, which count tiles.
    pub outer: bool,
    /// The last two, which lie within a tile.
    pub inner: bool,
}

impl Tiling {
    pub fn of_matrix(transposes: Transposes) -> Self {
        let order = |swapped| if swapped { vec![1, 0] } else { vec![0, 1] };
        Self { outer: order(transposes.outer), inner: order(transposes.inner) }
    }

    /// The tiling as the kernels know it, if it cuts both dimensions of a matrix.
    pub fn transposes(&self) -> Option<Transposes> {
        match (&self.outer[..], &self.inner[..]) {
            (&[outer, _], &[inner, _]) => Some(Transposes { outer: outer == 1, inner: inner == 1 }),
            _ => None,
        }
    }

    /// The size of a tile along a flat dimension, among the sizes of the inner dimensions or of
    /// the whole packed tensor. There is none if that dimension is not tiled.
    pub fn tile<T: Copy>(&self, flat: usize, sizes: &[T]) -> Option<T> {
        let inner = self.inner.iter().position(|&tiled| tiled == flat)?;
        Some(sizes[sizes.len() - self.inner.len() + inner])
    }

    /// Checks that `packed` has enough tiles, as far as its sizes are known.
    pub fn check(&self, flat: &TensorType, packed: &TensorType) -> Result<()> {
        let holds = |(&i, count): (&usize, &Option<usize>)| match (
            flat.shape[i],
            self.tile(i, &packed.shape).unwrap_or(Some(1)),
            *count,
        ) {
            (_, Some(0), _) => false,
            (Some(size), Some(tile), Some(count)) => size.div_ceil(tile) <= count,
            _ => true,
        };
        ensure!(
            packed.element == flat.element
                && packed.rank() == flat.rank() + self.inner.len()
                && self.outer.iter().zip(&packed.shape).all(holds),
            "{packed:#} does not hold {flat:#} in tiles"
        );
        Ok(())
    }

    pub fn pack(&self, flat: &Tensor, packed: &mut Tensor, padding: Scalar) -> Result<()> {
        self.check(&flat.ty(), &packed.ty())?;
        packed.fill(padding);
        walk(flat.shape(), self.offsets(flat, packed), |[i, j]| packed.set(j, flat.get(i)));
        Ok(())
    }

    pub fn unpack(&self, packed: &Tensor, flat: &mut Tensor) -> Result<()> {
        self.check(&flat.ty(), &packed.ty())?;
        let shape = flat.shape().to_vec();
        walk(&shape, self.offsets(flat, packed), |[i, j]| flat.set(i, packed.get(j)));
        Ok(())
    }

    /// What a position along a flat dimension adds to the flat offset and to the packed one.
    fn offsets(
        &self,
        flat: &Tensor,
        packed: &Tensor,
    ) -> impl Fn(usize, usize) -> [usize; 2] + use<> {
        let (strides, packed_strides) = (flat.strides(), packed.strides());
        let (mut between, mut within) = (vec![0; strides.len()], vec![0; strides.len()]);
        let (outer, inner) = packed_strides.split_at(strides.len());
        self.outer.iter().zip(outer).for_each(|(&flat, &stride)| between[flat] = stride);
        self.inner.iter().zip(inner).for_each(|(&flat, &stride)| within[flat] = stride);
        let tile = |flat| self.tile(flat, packed.shape()).unwrap_or(1);
        let tiles: Vec<_> = (0..strides.len()).map(tile).collect();
        move |flat, i| {
            let tile = tiles[flat];
            [i * strides[flat], i / tile * between[flat] + i % tile * within[flat]]
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ElementType::I8;

    #[test]
    fn transposed_tiles_hold_columns_and_then_padding() -> Result<()> {
        let flat = Tensor::from_bytes(I8, &[2, 3], &[1, 2, 3, 4, 5, 6])?;
        let tiling = Tiling::of_matrix(Transposes { outer: true, inner: true });
        let mut packed = Tensor::zeros(I8, &[2, 1, 2, 2])?;
        tiling.pack(&flat, &mut packed, Scalar::from_bits(I8, 9))?;
        assert_eq!(packed.bytes(), [1, 4, 2, 5, 3, 6, 9, 9]);

        let mut unpacked = Tensor::zeros(I8, &[2, 3])?;
        tiling.unpack(&packed, &mut unpacked)?;
        assert_eq!(unpacked, flat);
        Ok(())
    }
}
