//! The elements of the LHS, which reach a multiply-add through scalar registers.

use super::machine::{general, memory};
use crate::asm::{Address, Asm, Class, Reg};
use tilewright_spec::Element;

/// How many elements are loaded before the first is used. Each of the others is loaded while an
/// earlier multiply-add keeps the vector unit busy, which costs an in-order core nothing.
const AHEAD: usize = 2;

/// The elements of one step, in the order of their use.
pub struct Scalars {
    load: Load,
    loaded: Vec<Reg>,
    later: Vec<Address>,
}

/// How an element gets into a register.
#[derive(Clone, Copy)]
pub enum Load {
    AsItIs(Element),
    Bf16AsF32,
}

impl Scalars {
    pub fn new(asm: &mut Asm, load: Load, places: &[Address]) -> Self {
        let (first, later) = places.split_at(AHEAD.min(places.len()));
        Self {
            load,
            loaded: first.iter().map(|&at| load.emit(asm, at)).collect(),
            later: later.into(),
        }
    }

    /// Emits `instruction` once for each element, with the next sum and columns of `operands`.
    pub fn multiply_add(
        &self,
        asm: &mut Asm,
        instruction: &str,
        operands: impl Iterator<Item = (Reg, Reg)>,
    ) {
        let mut loaded = self.loaded.clone();
        for (index, (sum, columns)) in operands.enumerate() {
            emit!(asm, "{instruction} {sum}, {}, {columns}", loaded[index]);
            loaded.extend(self.later.get(index).map(|&at| self.load.emit(asm, at)));
        }
    }
}

impl Load {
    pub fn emit(self, asm: &mut Asm, at: Address) -> Reg {
        let Self::AsItIs(element) = self else {
            let (bits, float) = (Self::AsItIs(Element::S16).emit(asm, at), float(asm));
            emit!(asm, "slli {bits}, {bits}, 16");
            emit!(asm, "fmv.w.x {float}, {bits}");
            return float;
        };
        let (instruction, to) = match (element.is_float(), element.bits()) {
            (true, 64) => ("fld", float(asm)),
            (true, 32) => ("flw", float(asm)),
            (true, _) => ("flh", float(asm)),
            (false, 16) => ("lh", general(asm)),
            (false, _) => ("lb", general(asm)),
        };
        emit!(asm, "{instruction} {to}, {}", memory(at));
        to
    }
}

fn float(asm: &mut Asm) -> Reg {
    asm.reg(Class::FLOAT, "ft")
}
