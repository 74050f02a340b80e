//! The loops of every kernel. Nothing here names an instruction or an instruction set.

pub mod layout;
pub mod mmt4d;
pub mod prepare;
pub mod quantized;
mod sweep;
pub mod transpose;

use crate::asm::{Address, Asm, Reg, Stride};

/// A pointer that moves on by equal steps. Fixed steps gather in the offset until `settle`, or
/// until the next step would be out of reach.
#[derive(Clone, Copy)]
struct Cursor {
    at: Address,
    step: Stride,
}

impl Cursor {
    fn new(pointer: Reg, step: Stride) -> Self {
        Self { at: pointer.into(), step }
    }

    fn advance(&mut self, asm: &mut Asm) {
        match self.step {
            Stride::Fixed(bytes) => {
                self.at.offset += bytes;
                if self.at.offset + bytes > asm.machine.reach() {
                    self.settle(asm);
                }
            }
            Stride::Held(_) => asm.add(self.at.base, self.step),
        }
    }

    /// Moves the pointer itself, as the end of a loop must.
    fn settle(&mut self, asm: &mut Asm) {
        asm.add(self.at.base, Stride::Fixed(self.at.offset));
        self.at.offset = 0;
    }
}

/// Calls `visit` at `count` addresses, `stride` apart, holding at most two of them at once.
fn walk(
    asm: &mut Asm,
    mut at: Address,
    stride: Stride,
    count: usize,
    mut visit: impl FnMut(&mut Asm, usize, Address),
) {
    for index in 0..count {
        if index > 0 {
            at = asm.past(at, stride);
        }
        visit(asm, index, at);
    }
}
