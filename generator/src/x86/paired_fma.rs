//! Floats in a tall AVX2 block of one panel, where a broadcast for each row would make more loads
//! than multiply-adds.
//!
//! Two rows are broadcast as a pair. One register then sums their even columns, as
//! `r0c0 r1c0 r0c2 r1c2 …`, and another their odd ones. The bits are the same.

use super::X86;
use super::machine::memory;
use super::vector::ZERO;
use crate::asm::{Address, Asm, Reg};
use crate::recipe::{Recipe, Shape};
use tilewright_spec::{Element, Isa};

pub struct PairedFma {
    x86: X86,
    input: Input,
}

enum Input {
    F32,
    F16,
    /// With `pshufb` patterns that widen all of eight elements, the even ones and the odd ones.
    Bf16 {
        all: Reg,
        halves: [Reg; 2],
    },
}

impl PairedFma {
    pub fn suits(shape: &Shape) -> bool {
        shape.tier.isa == Isa::Avx && (shape.block.rows, shape.block.panels) == (8, 1)
    }

    pub fn new(asm: &mut Asm, shape: &Shape) -> Self {
        let x86 = *X86::of(shape.tier);
        let mut widening = |element: fn(u8) -> u8| {
            x86.pattern(
                asm,
                |byte| if byte % 4 < 2 { ZERO } else { 2 * element(byte / 4) + byte % 2 },
            )
        };
        let input = match shape.ty.lhs() {
            Element::F32 => Input::F32,
            Element::F16 => Input::F16,
            _ => Input::Bf16 {
                all: widening(|lane| lane),
                halves: [widening(|lane| lane & !1), widening(|lane| lane | 1)],
            },
        };
        Self { x86, input }
    }

    /// Eight 16-bit elements, in both halves of a register.
    fn load_twice(&self, asm: &mut Asm, at: Address) -> Reg {
        self.x86.unary(asm, "broadcasti128", memory(at))
    }
}

impl Recipe for PairedFma {
    type Lhs = Reg;
    type Rhs = [Reg; 2];

    fn group(&self) -> usize {
        2
    }

    fn load_lhs(&self, asm: &mut Asm, rows: &[Address]) -> Reg {
        self.x86.unary(asm, "broadcastsd", format!("qword ptr {}", memory(rows[0])))
    }

    fn load_rhs(&self, asm: &mut Asm, at: Address) -> [Reg; 2] {
        let source = match self.input {
            Input::F32 => memory(at),
            Input::F16 => self.x86.load_widened(asm, Element::F16, at, 16).to_string(),
            Input::Bf16 { halves, .. } => {
                let columns = self.load_twice(asm, at);
                return halves.map(|pattern| self.x86.binary(asm, "pshufb", columns, pattern));
            }
        };
        ["movsldup", "movshdup"].map(|name| self.x86.unary(asm, name, &source))
    }

    fn multiply_add(&self, asm: &mut Asm, sums: &[Reg], lhs: &Reg, rhs: &[Reg; 2]) {
        for (sum, rhs) in sums.iter().zip(rhs) {
            emit!(asm, "vfmadd231ps {sum}, {rhs}, {lhs}");
        }
    }

    /// Swaps the odd lanes of the first register with the even lanes of the second.
    fn tangle(&self, asm: &mut Asm, sums: &[Reg]) {
        let odd = self.x86.unary(asm, "movshdup", sums[0]);
        let even = self.x86.unary(asm, "movsldup", sums[1]);
        self.x86.update(asm, "blendps", sums[0], format!("{even}, 0xAA"));
        self.x86.update(asm, "blendps", sums[1], format!("{odd}, 0x55"));
    }

    fn untangle(&self, asm: &mut Asm, sums: &[Reg]) {
        self.tangle(asm, sums);
    }

    fn staged_row_bytes(&self) -> Option<usize> {
        (!matches!(self.input, Input::F32)).then_some(4)
    }

    fn stage(&self, asm: &mut Asm, from: Address, to: Address) {
        let Input::Bf16 { all, .. } = self.input else {
            return self.x86.widen(asm, Element::F16, from, to, 16);
        };
        let rows = self.load_twice(asm, from);
        self.x86.update(asm, "pshufb", rows, all);
        self.x86.store(asm, rows, to);
    }
}
