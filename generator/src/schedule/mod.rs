//! The loops of every kernel. Nothing here names an instruction or an instruction set.

mod codes;
pub mod columns;
pub mod layout;
pub mod mmt4d;
mod prefetch;
pub mod prepare;
pub mod quantized;
mod sweep;
pub mod transpose;

use crate::asm::{Address, Asm, Stride};

/// A pointer that moves on by equal steps. Fixed steps gather in the offset until `settle`, or
/// until the next step would be out of reach.
#[derive(Clone, Copy)]
struct Cursor {
    at: Address,
    step: Stride,
}

impl Cursor {
    fn new(at: impl Into<Address>, step: Stride) -> Self {
        Self { at: at.into(), step }
    }

    fn advance(&mut self, asm: &mut Asm) {
        match self.step {
            Stride::Fixed(bytes) => {
                self.at.offset += bytes;
                if self.at.offset + bytes > asm.machine.reach() {
                    self.settle(asm);
                }
            }
            Stride::Held(_) => self.move_pointer(asm, self.step),
        }
    }

    /// Moves the pointer itself, as the end of a loop must.
    fn settle(&mut self, asm: &mut Asm) {
        self.move_pointer(asm, Stride::Fixed(self.at.offset));
        self.at.offset = 0;
    }

    /// An address with an index shares the pointer of another cursor, which moves it.
    fn move_pointer(&self, asm: &mut Asm, stride: Stride) {
        if self.at.index.is_none() {
            asm.add(self.at.base, stride);
        }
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
