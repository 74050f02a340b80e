//! The steps that take a sum into the result.

use bytemuck::{bytes_of, cast_slice};
use tilewright_matmul::{Epilogue, Experts, Extras, More, Number, Problem};

use super::Matmul;
use crate::element::sealed::{Half, Sum};
use crate::{Batch, Element, Error, Float, Function, MatRef, Result, Supported};

/// An epilogue as it was asked for.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Steps<'a> {
    pub given: Epilogue<&'a [u8]>,
    /// The sizes of the gate and of the addend, if there is either.
    sizes: Option<[[usize; 4]; 2]>,
    /// Why they cannot be done, if that was seen when they were asked for.
    pub fault: Option<Fault>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Fault {
    /// Numbers were given before their type was changed.
    OutOfOrder,
    /// A matrix borrows no slice.
    NoSlice,
}

impl<'a> Steps<'a> {
    pub fn more(&mut self) -> &mut More<&'a [u8]> {
        self.given.more.get_or_insert_default()
    }

    /// What a plan has to know of them, for an LHS of so many rows.
    #[inline(always)]
    pub fn extras(&self, rows: usize) -> Result<Extras> {
        let Some(more) = &self.given.more else { return Ok(Extras::NONE) };
        let choices = more.experts.map_or(Ok(0), |bytes| {
            let named = bytes.len() / size_of::<u32>();
            let each =
                u32::try_from(named.checked_div(rows).unwrap_or(0).max(1)).unwrap_or(u32::MAX);
            Error::check_length("list of experts", rows.saturating_mul(each as usize), named)
                .map(|()| each)
        })?;
        Ok(Extras {
            reads_result: more.beta.is_some(),
            zero_points: more.zero_points.iter().any(Option::is_some),
            experts: Experts { count: 1, choices },
            ..Extras::NONE
        })
    }

    /// The epilogue, if its sizes are those of the problem's result.
    #[inline(always)]
    pub fn epilogue(
        &self,
        &Problem { ty, batch, m, n, extras, .. }: &Problem,
    ) -> Result<&Epilogue<&'a [u8]>> {
        match self.fault {
            Some(Fault::OutOfOrder) => {
                return Err(Error::InvalidCombination(
                    "`dequantize` must come before the steps of the epilogue",
                ));
            }
            Some(Fault::NoSlice) => return Err(Error::NotContiguous),
            None => {}
        }
        for (name, numbers) in [("scale", self.given.scale), ("bias", self.given.bias)] {
            numbers.map_or(Ok(()), |bytes| {
                Error::check_length(name, n, bytes.len() / ty.sum().bytes(1))
            })?;
        }
        let expected = [extras.outer.count, batch, m, n];
        for (matrix, found) in ["matrix of `times`", "matrix of `plus`"]
            .into_iter()
            .zip(self.sizes.into_iter().flatten())
        {
            if found.into_iter().zip(expected).any(|(size, wanted)| size != 1 && size != wanted) {
                return Err(Error::WrongBroadcast { matrix, expected, found });
            }
        }
        Ok(&self.given)
    }

    fn set_matrix<N: Element>(
        &mut self,
        index: usize,
        Batch { first, counts, strides }: Batch<MatRef<'a, N>>,
    ) {
        let ([rows, columns], [down, across]) = (first.shape(), first.strides());
        let (sizes, strides) =
            ([counts[0], counts[1], rows, columns], [strides[0], strides[1], down, across]);
        self.sizes.get_or_insert([[1; 4]; 2])[index] = sizes;
        self.more().strides[index] =
            std::array::from_fn(|it| if sizes[it] == 1 { 0 } else { strides[it] });
        self.more().matrices[index] = first.slice().map(cast_slice);
        if first.slice().is_none() {
            self.fault = Some(Fault::NoSlice);
        }
    }
}

impl<'a, L: Element, R: Element, O: Element, Y: Element, N: Sum> Matmul<'a, L, R, O, Y, N>
where
    (L, R, O): Supported,
{
    /// Multiplies every sum by one factor.
    pub fn alpha(mut self, alpha: N) -> Self {
        self.steps.more().alpha = Some(Number::new(bytes_of(&alpha)));
        self
    }

    /// Multiplies each of the N columns by its own factor.
    pub fn scale(mut self, scale: &'a [N]) -> Self {
        self.steps.given.scale = Some(cast_slice(scale));
        self
    }

    /// Adds its own term to each of the N columns, after any scale.
    pub fn bias(mut self, bias: &'a [N]) -> Self {
        self.steps.given.bias = Some(cast_slice(bias));
        self
    }

    /// Adds so many times the number that was in the result, after any bias. With 0 that is not read.
    pub fn beta(mut self, beta: N) -> Self {
        self.steps.more().beta = (!beta.is_zero()).then(|| Number::new(bytes_of(&beta)));
        self
    }

    /// Multiplies by a matrix, number by number, after any function. It may be a [`Batch`].
    ///
    /// Each of its sizes is the result's, or is 1 and then repeats. So a matrix of one row serves all.
    pub fn times(mut self, gate: impl Into<Batch<MatRef<'a, N>>>) -> Self
    where
        N: Element,
    {
        self.steps.set_matrix(0, gate.into());
        self
    }

    /// Adds a matrix, after any [`times`](Self::times). It repeats in the same way.
    pub fn plus(mut self, addend: impl Into<Batch<MatRef<'a, N>>>) -> Self
    where
        N: Element,
    {
        self.steps.set_matrix(1, addend.into());
        self
    }

    /// Keeps the results from `min` to `max`, after every other step. A NaN result stays one.
    pub fn clamp(mut self, min: N, max: N) -> Self {
        self.steps.given.clamp = Some([Number::new(bytes_of(&min)), Number::new(bytes_of(&max))]);
        self
    }

    /// A [`clamp`](Self::clamp) from zero up, in place of any other.
    pub fn relu(self) -> Self {
        self.clamp(N::zero(), N::GREATEST)
    }
}

impl<T: Float> Matmul<'_, T, T, T>
where
    (T, T, T): Supported,
{
    /// [`alpha`](Self::alpha) and [`beta`](Self::beta), in the fewest steps. With factors of 1 the
    /// sums start from the result, as for [`accumulate`](Self::accumulate).
    #[doc(hidden)]
    #[inline]
    pub fn scaled(self, alpha: T, beta: T) -> Self {
        match (alpha.is_one(), beta) {
            (true, beta) if beta.is_zero() => self,
            (true, beta) if beta.is_one() => self.accumulate(),
            (true, _) => self.beta(beta),
            (false, _) => self.alpha(alpha).beta(beta),
        }
    }
}

impl<'a, L: Element, R: Element, O: Element, Y: Element> Matmul<'a, L, R, O, Y, f32>
where
    (L, R, O): Supported,
{
    /// Applies a function, after any bias and beta.
    pub fn apply(mut self, function: Function) -> Self {
        self.steps.more().function = Some(function);
        self
    }
}

impl<'a, L: Element, R: Element, O: Element> Matmul<'a, L, R, O, f32, f32>
where
    (L, R, O): Supported,
{
    /// Makes the result [`f16`](crate::f16) or [`bf16`](crate::bf16). It is rounded once, after the epilogue.
    pub fn narrow<Y: Half>(self) -> Matmul<'a, L, R, O, Y, f32> {
        self.with_elements()
    }
}
