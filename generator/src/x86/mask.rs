//! AVX-512's mask on the last vector of a partial panel. Memory under the other lanes is left
//! alone, and need not exist.

use super::X86;
use super::machine::memory;
use crate::asm::{Address, Asm, Reg};
use crate::recipe::Shape;
use tilewright_spec::Element;

impl X86 {
    /// Whether vector `index` of a panel's columns is the masked one.
    pub(super) fn is_masked(self, shape: &Shape, index: usize) -> bool {
        shape.masked && (index + 1) * self.lanes() == shape.tile.n0
    }

    /// Takes that vector's bits from the call.
    pub(super) fn set_mask(self, asm: &mut Asm, shape: &Shape) {
        let (call, field) = (asm.input("call", "call"), asm.offset_of("mask"));
        let byte = (shape.tile.n0 - self.lanes()) / 8;
        asm.changes("k1");
        emit!(asm, "kmovw k1, word ptr [{call} + {field} + {byte}]");
    }

    /// Loads elements as 32 bits each, and zeros in the other lanes.
    pub(super) fn load_masked(self, asm: &mut Asm, element: Element, to: Reg, at: Address) -> Reg {
        let name = match element {
            Element::F16 => "vcvtph2ps",
            Element::Bf16 => "vpmovzxwd",
            _ => "vmovups",
        };
        emit!(asm, "{name} {to} {{k1}}{{z}}, {}", memory(at));
        if element == Element::Bf16 { self.update(asm, "pslld", to, 16) } else { to }
    }

    pub(super) fn store_masked(self, asm: &mut Asm, sum: Reg, at: Address) {
        emit!(asm, "vmovups {} {{k1}}, {sum}", memory(at));
    }
}
