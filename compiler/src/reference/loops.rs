//! Plain loops over every element: nests, parts of tensors, and tiles.

use crate::data::{Nest, Scalar, Subscript, Tensor, Tiling};
use crate::error::{Result, ensure};

/// The sum of `step(dimension, position)` at each point of `shape`, in row-major order.
pub(super) fn offsets(
    shape: &[usize],
    step: impl Fn(usize, usize) -> usize,
) -> impl Iterator<Item = usize> {
    points(shape).map(move |point| point.into_iter().enumerate().map(|(i, at)| step(i, at)).sum())
}

fn points(shape: &[usize]) -> impl Iterator<Item = Vec<usize>> {
    std::iter::successors((!shape.contains(&0)).then(|| vec![0; shape.len()]), |point| {
        let i = (0..shape.len()).rfind(|&i| point[i] + 1 < shape[i])?;
        Some([&point[..i], &[point[i] + 1], &vec![0; shape.len() - i - 1]].concat())
    })
}

/// The sizes of `count` loops. Dimensions that share one have the same size.
pub(super) fn loop_sizes(
    count: usize,
    maps: &[Vec<Subscript>],
    operands: &[&Tensor],
) -> Vec<usize> {
    let dimensions = || maps.iter().zip(operands).flat_map(|(map, it)| map.iter().zip(it.shape()));
    let size =
        |i| dimensions().find(|(it, _)| **it == Subscript::Loop(i)).map_or(0, |(_, &size)| size);
    (0..count).map(size).collect()
}

impl Nest {
    pub(super) fn run(
        &self,
        inputs: &[&Tensor],
        captured: &[&Tensor],
        outs: &mut [Tensor],
    ) -> Result<()> {
        let operands: Vec<&Tensor> = inputs.iter().copied().chain(&*outs).collect();
        for (map, tensor) in self.maps.iter().zip(&operands) {
            let fits =
                |(it, &size): (&Subscript, _)| !matches!(*it, Subscript::Fixed(i) if i >= size);
            let fits = map.iter().zip(tensor.shape()).all(fits);
            ensure!(fits, "reaches past {}", tensor.described());
        }
        let strides: Vec<_> = operands.iter().map(|tensor| tensor.strides()).collect();
        for point in points(&loop_sizes(self.loops, &self.maps, &operands)) {
            let offset = |operand: usize| -> usize {
                let step = |(subscript, stride): (&Subscript, _)| match *subscript {
                    Subscript::Loop(index) => point[index] * stride,
                    Subscript::Fixed(position) => position * stride,
                };
                self.maps[operand].iter().zip(&strides[operand]).map(step).sum()
            };
            let operand = |i: usize| inputs.get(i).map_or_else(|| &outs[i - inputs.len()], |t| *t);
            let values = self.body.evaluate(&point, |i| operand(i).get(offset(i)), captured)?;
            for (i, (out, &result)) in outs.iter_mut().zip(&self.body.results).enumerate() {
                out.set(offset(inputs.len() + i), values[result]);
            }
        }
        Ok(())
    }
}

/// Where the elements of a part of `whole` are, given its offsets, its sizes and its strides.
pub(super) fn part<'a>(
    whole: &Tensor,
    [starts, sizes, steps]: &'a [Vec<usize>; 3],
) -> Result<impl Iterator<Item = usize> + use<'a>> {
    for (i, &size) in whole.shape().iter().enumerate() {
        let length =
            sizes[i].checked_sub(1).map_or(0, |n| n.saturating_mul(steps[i]).saturating_add(1));
        let (start, fits, ty) = (starts[i], starts[i].saturating_add(length) <= size, whole.ty());
        ensure!(fits, "{length} elements from {start} reach past dimension {i} of {ty:#}");
    }
    let strides = whole.strides();
    Ok(offsets(sizes, move |i, at| (starts[i] + at * steps[i]) * strides[i]))
}

impl Tiling {
    pub(super) fn pack(&self, flat: &Tensor, packed: &mut Tensor, padding: Scalar) -> Result<()> {
        packed.fill(padding);
        (0..).zip(self.places(flat, packed)?).for_each(|(i, at)| packed.set(at, flat.get(i)));
        Ok(())
    }

    pub(super) fn unpack(&self, packed: &Tensor, flat: &mut Tensor) -> Result<()> {
        (0..).zip(self.places(flat, packed)?).for_each(|(i, at)| flat.set(i, packed.get(at)));
        Ok(())
    }

    /// Where each element of `flat` is in `packed`.
    fn places(&self, flat: &Tensor, packed: &Tensor) -> Result<Vec<usize>> {
        self.check(&flat.ty(), &packed.ty())?;
        let strides = packed.strides();
        let step = |i, at: usize| {
            let (tile, within) =
                self.tile(i, packed.shape()).zip(self.tile(i, &strides)).unwrap_or((1, 0));
            at / tile * strides[self.outer.iter().take_while(|&&it| it != i).count()]
                + at % tile * within
        };
        Ok(offsets(flat.shape(), step).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::ElementType::I8;

    #[test]
    fn transposed_tiles_hold_columns_and_then_padding() -> Result<()> {
        let flat = Tensor::from_bytes(I8, &[2, 3], &[1, 2, 3, 4, 5, 6])?;
        let tiling = Tiling::of_matrix([true; 2]);
        let mut packed = Tensor::zeros(I8, &[2, 1, 2, 2])?;
        tiling.pack(&flat, &mut packed, Scalar::from_bits(I8, 9))?;
        assert_eq!(packed.bytes(), [1, 4, 2, 5, 3, 6, 9, 9]);

        let mut unpacked = Tensor::zeros(I8, &[2, 3])?;
        tiling.unpack(&packed, &mut unpacked)?;
        assert_eq!(unpacked, flat);
        Ok(())
    }
}
