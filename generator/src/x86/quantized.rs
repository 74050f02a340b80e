//! Quantized weights: four products of bytes to a 32-bit lane, and the scaling of their sums.

use super::X86;
use super::bias::Columns;
use super::dot::{Dot, ONES};
use super::machine::memory;
use super::vector::Broadcast;
use crate::asm::{Address, Asm, Reg};
use crate::recipe::{Recipe, Shape};
use crate::scaling::{Scalable, Scaling};
use tilewright_spec::Element;
use tilewright_spec::catalog::Codes;
use tilewright_spec::quantization::Bits;

/// Weights times activations from −127 to 127.
pub struct Bytes {
    x86: X86,
    shape: Shape,
    form: Form,
}

#[derive(Clone, Copy)]
enum Form {
    /// `vpdpbusd`, on nibbles or on bytes that are biased to be unsigned.
    Vnni { biases: bool },
    /// `pmaddubsw` on nibbles. The 16 products of a run that go into a word fit it.
    Words,
    /// `pmaddubsw` on the weights' magnitudes, with their signs moved to the activations. Those are
    /// never −128, so they can be negated, and two products do not saturate.
    Signs { ones: Reg },
}

impl Bytes {
    pub fn new(asm: &mut Asm, shape: &Shape, codes: Codes) -> Self {
        let x86 = *X86::of(shape.tier.isa);
        let form = if codes.in_halves {
            Form::Words
        } else if shape.tier.has_vnni() {
            Form::Vnni { biases: codes.bits == Bits::Eight }
        } else {
            Form::Signs { ones: x86.splat(asm, ONES) }
        };
        Self { x86, shape: *shape, form }
    }
}

impl Recipe for Bytes {
    type Lhs = Broadcast;
    /// The unsigned bytes, and then any whose signs they have lost.
    type Rhs = Vec<Reg>;

    fn load_lhs(&self, asm: &mut Asm, rows: &[Address]) -> Broadcast {
        self.x86.broadcast_for(asm, rows[0], self.shape.block.panels > 1)
    }

    fn load_rhs(&self, asm: &mut Asm, at: Address) -> Vec<Reg> {
        match self.form {
            Form::Vnni { biases: true } => Columns::new(asm, &self.shape).load(asm, at),
            Form::Vnni { .. } | Form::Words => vec![self.x86.load(asm, at)],
            Form::Signs { .. } => {
                let signed = self.x86.load(asm, at);
                vec![self.x86.unary(asm, "pabsb", signed), signed]
            }
        }
    }

    fn multiply_add(&self, asm: &mut Asm, sums: &[Reg], &lhs: &Broadcast, rhs: &Vec<Reg>) {
        let x86 = self.x86;
        match self.form {
            Form::Vnni { .. } => Dot::of_words(&self.shape).bytes(asm, sums[0], &[(rhs[0], lhs)]),
            Form::Words => {
                let lhs = x86.in_register(asm, lhs);
                let pairs = x86.binary(asm, "pmaddubsw", rhs[0], lhs);
                x86.update(asm, "paddw", sums[0], pairs);
            }
            Form::Signs { ones } => {
                let lhs = x86.in_register(asm, lhs);
                let products = x86.binary(asm, "psignb", lhs, rhs[1]);
                x86.set(asm, products, "pmaddubsw", rhs[0], products);
                x86.update(asm, "pmaddwd", products, ones);
                x86.update(asm, "paddd", sums[0], products);
            }
        }
    }
}

impl Scalable for Bytes {
    fn start(&self, asm: &mut Asm, sums: &[Reg], _: usize, at: Address) {
        emit!(asm, "vpbroadcastd {}, dword ptr {}", sums[0], memory(at));
    }

    fn finish(&self, asm: &mut Asm, sums: &[Reg]) {
        if matches!(self.form, Form::Words) {
            let ones = asm.constant(vec![ONES; self.x86.lanes()]);
            self.x86.update(asm, "pmaddwd", sums[0], memory(ones));
        }
    }

    fn split(&self, asm: &mut Asm, rhs: Vec<Reg>, mask: Reg) -> [Vec<Reg>; 2] {
        let high = self.x86.binary(asm, "psrlw", rhs[0], 4);
        [rhs[0], high].map(|nibbles| vec![self.x86.update(asm, "andps", nibbles, mask)])
    }
}

impl Scaling for X86 {
    fn nibble_mask(&self, asm: &mut Asm) -> Reg {
        self.splat(asm, 0x0F0F_0F0F)
    }

    fn load_floats(&self, asm: &mut Asm, element: Element, at: Address) -> Reg {
        match element {
            Element::F32 => self.load(asm, at),
            half => self.load_widened(asm, half, at, self.bytes / 2),
        }
    }

    fn convert_sums(&self, asm: &mut Asm, sums: Reg) {
        emit!(asm, "vcvtdq2ps {sums}, {sums}");
    }

    fn multiply(&self, asm: &mut Asm, sums: Reg, by: Reg) {
        self.update(asm, "mulps", sums, by);
    }

    fn load_factor(&self, asm: &mut Asm, at: Address) -> Reg {
        self.broadcast(asm, at)
    }

    fn add_product(&self, asm: &mut Asm, sums: Reg, vector: Reg, factor: Reg) {
        emit!(asm, "vfmadd231ps {sums}, {vector}, {factor}");
    }
}
