//! What is done to the sums on their way into the result.

mod check;
mod number;
mod ops;

pub(crate) use check::{Extent, Given, Table};
pub use number::Number;
pub(crate) use ops::Position;
use tilewright_spec::Function;

/// `clamp(function(sum × α × scale + bias + β × result) × gate + addend)`, where each step is optional and
/// rounds or wraps by itself.
///
/// Its numbers are f64 for such a result, f32 for other floats, and else i32. Integer sums become floats before all
/// that, and bytes after it. `B` is a byte slice, or [`Memory`](crate::Memory).
#[derive(Clone, Copy, Debug)]
pub struct Epilogue<B> {
    /// A factor for each column.
    pub scale: Option<B>,
    /// A term for each column.
    pub bias: Option<B>,
    /// The least and the greatest result. A NaN result stays one.
    pub clamp: Option<[Number; 2]>,
    /// The rest, which a small product would notice looking through.
    pub more: Option<More<B>>,
}

/// The rest of an [`Epilogue`].
#[derive(Clone, Copy, Debug)]
pub struct More<B> {
    /// α.
    pub alpha: Option<Number>,
    /// β. The problem must read its result, which is not done if β is zero.
    pub beta: Option<Number>,
    /// For f32 only.
    pub function: Option<Function>,
    /// The gate and the addend.
    pub matrices: [Option<B>; 2],
    /// Their strides: along the outer axis, the batch, a column and a row.
    pub strides: [[usize; 4]; 2],
    /// Those of the LHS and the RHS, in their elements. The LHS has one, one for each row, or one for
    /// each row of each product. The RHS has one, or one for each column.
    pub zero_points: [Option<B>; 2],
    /// As many f32. Sums that leave the integers are multiplied by the product of the two.
    pub scales: [Option<B>; 2],
    /// The scale and the zero point of a result of bytes.
    pub requantized: Option<(f32, i32)>,
    /// For each row of the result, a u32 that says which of the [`Experts`](crate::Experts) makes it.
    pub experts: Option<B>,
}

/// Which of an epilogue's buffers one is. An index is that in its array.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "they are the fields")]
pub enum Role {
    Scale,
    Bias,
    Matrix(usize),
    ZeroPoints(usize),
    Scales(usize),
    Experts,
}

impl<B> Default for Epilogue<B> {
    fn default() -> Self {
        Self::NONE
    }
}

impl<B> Default for More<B> {
    fn default() -> Self {
        Self {
            alpha: None,
            beta: None,
            function: None,
            matrices: [None, None],
            strides: [[0; 4]; 2],
            zero_points: [None, None],
            scales: [None, None],
            requantized: None,
            experts: None,
        }
    }
}

impl<B> Epilogue<B> {
    /// The one that does nothing.
    pub const NONE: Self = Self { scale: None, bias: None, clamp: None, more: None };

    /// The same with other buffers.
    #[inline(always)]
    pub fn try_map<'a, C, E>(
        &'a self,
        map: impl Fn(Role, &'a B) -> Result<C, E>,
    ) -> Result<Epilogue<C>, E> {
        let scale = self.scale.as_ref().map(|it| map(Role::Scale, it)).transpose()?;
        let bias = self.bias.as_ref().map(|it| map(Role::Bias, it)).transpose()?;
        let mut mapped = Epilogue { scale, bias, clamp: self.clamp, more: None };
        if let Some(more) = &self.more {
            mapped.more = Some(more.try_map(&map)?);
        }
        Ok(mapped)
    }

    #[inline(always)]
    pub(crate) fn is_empty(&self) -> bool {
        self.scale.is_none() && self.bias.is_none() && self.clamp.is_none() && self.more.is_none()
    }
}

impl<B> More<B> {
    #[inline(never)]
    fn try_map<'a, C, E>(
        &'a self,
        map: &dyn Fn(Role, &'a B) -> Result<C, E>,
    ) -> Result<More<C>, E> {
        let one = |role, it: &'a Option<B>| it.as_ref().map(|it| map(role, it)).transpose();
        let two = |role: fn(usize) -> Role, [a, b]: &'a [Option<B>; 2]| {
            Ok([one(role(0), a)?, one(role(1), b)?])
        };
        let Self { alpha, beta, function, strides, requantized, .. } = *self;
        Ok(More {
            matrices: two(Role::Matrix, &self.matrices)?,
            zero_points: two(Role::ZeroPoints, &self.zero_points)?,
            scales: two(Role::Scales, &self.scales)?,
            experts: one(Role::Experts, &self.experts)?,
            alpha,
            beta,
            function,
            strides,
            requantized,
        })
    }
}
