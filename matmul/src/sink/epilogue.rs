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

    #[inline]
    fn push(&mut self, op: Op) {
        self.all[self.len] = op;
        self.len += 1;
    }
}

impl<B: Into<Memory>> Epilogue<B> {
    /// Checks it for a result of so many columns, whose sums are of `sum`.
    #[inline]
    pub(crate) fn ops(self, sum: Element, columns: usize) -> Result<Ops, Error> {
        let mut ops = Ops { all: [Op::AtLeast(0); _], len: 0 };
        let per_column = |name, numbers: B| {
            let bytes = sum.checked_bytes(columns).unwrap_or(usize::MAX);
            numbers.into().holding(name, bytes, sum).map(|start| start.cast_const().cast())
        };
        if let Some(scale) = self.scale {
            ops.push(Op::Scale(per_column("scale", scale)?));
        }
        if let Some(bias) = self.bias {
            ops.push(Op::Bias(per_column("bias", bias)?));
        }
        if let Some(bounds @ [least, most]) = self.clamp {
            let (is_in_order, greatest) = if sum.is_float() {
                (bounds.map(f32::from_bits).is_sorted(), f32::INFINITY.to_bits())
            } else {
                (bounds.map(u32::cast_signed).is_sorted(), i32::MAX as u32)
            };
            if !is_in_order {
                return Err(Error::Clamp);
            }
            ops.push(Op::AtLeast(least));
            if most != greatest {
                ops.push(Op::AtMost(most));
            }
        }
        Ok(ops)
    }
}
