//! Integers, one product to a lane, for an RHS that is contiguous along N.
//!
//! A lane has its column in the low word and zero in the high one, so `pmaddwd` makes one product.
//! That is half its rate, but nothing has to be interleaved first.

use super::X86;
use super::dot::Dot;
use super::machine::memory;
use super::vector::Broadcast;
use crate::asm::{Address, Asm, Reg};
use crate::recipe::{Recipe, Shape};
use tilewright_spec::Element;

pub struct Widening {
    x86: X86,
    shape: Shape,
}

impl Widening {
    pub fn new(_: &mut Asm, shape: &Shape) -> Self {
        Self { x86: *X86::of(shape.tier.isa), shape: *shape }
    }

    /// One vector of columns.
    fn load_columns(&self, asm: &mut Asm, at: Address) -> Reg {
        let (x86, element) = (self.x86, self.shape.ty.rhs());
        let each_lane = |asm: &mut Asm, word: fn(u32) -> u32| {
            memory(asm.constant((0..x86.lanes() as u32).map(word).collect()))
        };
        let lanes = match element {
            Element::S16 => return x86.unary(asm, "pmovzxwd", memory(at)),
            Element::S8 => x86.unary(asm, "pmovsxbd", memory(at)),
            _ => {
                let (nibbles, to_top) = (x86.broadcast(asm, at), each_lane(asm, |it| 28 - 4 * it));
                x86.update(asm, "psllvd", nibbles, to_top);
                if element == Element::U4 {
                    return x86.update(asm, "psrld", nibbles, 28);
                }
                x86.update(asm, "psrad", nibbles, 28)
            }
        };
        let low_word = each_lane(asm, |_| 0xFFFF);
        x86.update(asm, "pand", lanes, low_word)
    }
}

impl Recipe for Widening {
    type Lhs = Reg;
    type Rhs = Vec<Reg>;

    fn load_lhs(&self, asm: &mut Asm, rows: &[Address]) -> Reg {
        self.x86.unary(asm, "pbroadcastw", format!("word ptr {}", memory(rows[0])))
    }

    fn load_rhs(&self, asm: &mut Asm, at: Address) -> Vec<Reg> {
        let columns = (0..self.shape.tile.n0).step_by(self.x86.lanes());
        columns.map(|first| self.load_columns(asm, at + self.shape.ty.rhs().bytes(first))).collect()
    }

    fn multiply_add(&self, asm: &mut Asm, sums: &[Reg], &lhs: &Reg, rhs: &Vec<Reg>) {
        let terms = sums.iter().copied().zip(rhs.iter().copied());
        Dot::of_words(&self.shape).words(asm, Broadcast::Held(lhs), terms);
    }
}
