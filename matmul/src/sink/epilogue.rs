//! What is done to the sums on their way into the result.

use crate::{Error, Memory};
use tilewright_spec::Element;

/// `clamp(sum × scale + bias)`, where each step is optional and rounds or wraps by itself.
///
/// All its numbers have the type of the sums. `B` is a byte slice, or [`Memory`].
#[derive(Clone, Copy, Debug)]
pub struct Epilogue<B> {
    /// A factor for each column.
    pub scale: Option<B>,
    /// A term for each column.
    pub bias: Option<B>,
    /// The bits of the least and the greatest result. A NaN result stays one.
    pub clamp: Option<[u32; 2]>,
}

impl<B> Default for Epilogue<B> {
    fn default() -> Self {
        Self { scale: None, bias: None, clamp: None }
    }
}

/// One step of an epilogue. A pointer leads to a number for each of the user's columns.
#[derive(Clone, Copy, Debug)]
pub enum Op {
    Scale(*const u32),
    Bias(*const u32),
    AtLeast(u32),
    AtMost(u32),
}

/// The steps of an epilogue, in order.
#[derive(Clone, Copy, Debug)]
pub struct Ops {
    all: [Op; Self::MOST],
    len: usize,
}

impl Ops {
    pub const MOST: usize = 4;

    #[inline]
    pub fn as_slice(&self) -> &[Op] {
        &self.all[..self.len]
    }
}

impl<B: Into<Memory>> Epilogue<B> {
    /// Checks it for a result of so many columns, whose sums are of `sum`.
    #[inline(always)]
    pub(crate) fn checked(
        self,
        sum: Element,
        columns: usize,
    ) -> Result<Epilogue<*const u32>, Error> {
        let per_column = |name, numbers: B| {
            let bytes = sum.checked_bytes(columns).unwrap_or(usize::MAX);
            numbers.into().holding(name, bytes, sum).map(|start| start.cast_const().cast())
        };
        let scale = self.scale.map(|scale| per_column("scale", scale)).transpose()?;
        let bias = self.bias.map(|bias| per_column("bias", bias)).transpose()?;
        let is_in_order = |bounds: [u32; 2]| match sum.is_float() {
            true => bounds.map(f32::from_bits).is_sorted(),
            false => bounds.map(u32::cast_signed).is_sorted(),
        };
        let clamp = self.clamp;
        clamp.is_none_or(is_in_order).then_some(Epilogue { scale, bias, clamp }).ok_or(Error::Clamp)
    }
}

impl Epilogue<*const u32> {
    #[inline(always)]
    pub(crate) fn is_empty(&self) -> bool {
        self.scale.is_none() && self.bias.is_none() && self.clamp.is_none()
    }

    /// Its steps, for sums of `sum`.
    pub(crate) fn ops(&self, sum: Element) -> Ops {
        let greatest = if sum.is_float() { f32::INFINITY.to_bits() } else { i32::MAX as u32 };
        let steps = [
            self.scale.map(Op::Scale),
            self.bias.map(Op::Bias),
            self.clamp.map(|[least, _]| Op::AtLeast(least)),
            self.clamp.and_then(|[_, most]| (most != greatest).then_some(Op::AtMost(most))),
        ];
        let mut ops = Ops { all: [Op::AtLeast(0); _], len: 0 };
        for op in steps.into_iter().flatten() {
            ops.all[ops.len] = op;
            ops.len += 1;
        }
        ops
    }
}
