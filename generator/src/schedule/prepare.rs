//! The loop that rewrites one panel into scratch.

use super::Cursor;
use crate::asm::{Asm, Stride};
use crate::recipe::{Preparation, Shape};
use tilewright_spec::Operand;

/// Writes the kernel that prepares a panel of `operand`, from `call.lhs` to `call.out`.
pub fn kernel<P: Preparation>(asm: &mut Asm, shape: &Shape, operand: Operand) {
    let [width, k0] = shape.tile.of(operand);
    let step_bytes = shape.ty.elements()[operand as usize].bytes(width * k0);
    let mut from = Cursor::new(asm.input("from", "call.lhs"), Stride::Fixed(P::DEPTH * step_bytes));
    let mut to = Cursor::new(asm.input("to", "call.out"), Stride::Fixed(width * P::DEEP_ROW_BYTES));
    let steps = asm.field("steps");

    let preparation = P::begin(asm, shape, operand);
    asm.repeat(steps, P::DEPTH, |asm| {
        preparation.rewrite(asm, from.at, to.at);
        for cursor in [&mut from, &mut to] {
            cursor.advance(asm);
            cursor.settle(asm);
        }
    });
    preparation.end(asm, to.at);
}
