//! Quantized weights: four products of bytes to a 32-bit lane, and the scaling of their sums.

use super::X86;
use super::bias::Columns;
use super::dot::{Dot, ONES};
use super::machine::memory;
use super::vector::Broadcast;
use crate::asm::{Address, Asm, Reg};
use crate::recipe::{Recipe, Shape};
use crate::scaling::{Constant, Scalable, Scaling, Weights};
use tilewright_spec::Element;
use tilewright_spec::quantization::Field;

/// Weights times activations from −127 to 127.
pub struct Bytes {
    x86: X86,
    shape: Shape,
    form: Form,
}

#[derive(Clone, Copy)]
enum Form {
    /// `vpdpbusd`, on unsigned weights.
    Vnni,
    /// `pmaddubsw` on small weights. A word may wrap on the way, but ends a run within its range.
    Words,
    /// `pmaddubsw` on the weights' magnitudes, with their signs moved to the activations. Those are
    /// never −128, so they can be negated, and two products do not saturate.
    Signs { ones: Reg },
}

impl Bytes {
    pub fn new(asm: &mut Asm, shape: &Shape, weights: &Weights) -> Self {
        let x86 = *X86::of(shape.tier.isa);
        let form = if weights.products.in_halves {
            Form::Words
        } else if shape.tier.has_vnni() {
            Form::Vnni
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
            Form::Vnni => Columns::new(asm, &self.shape).load(asm, at),
            Form::Words | Form::Signs { .. } => {
                let tile = self.load_tile(asm, at);
                self.steps(asm, vec![tile]).remove(0)
            }
        }
    }

    fn multiply_add(&self, asm: &mut Asm, sums: &[Reg], &lhs: &Broadcast, rhs: &Vec<Reg>) {
        let x86 = self.x86;
        match self.form {
            Form::Vnni => Dot::of_words(&self.shape).bytes(asm, sums[0], &[(rhs[0], lhs)]),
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

    fn load_tile(&self, asm: &mut Asm, at: Address) -> Vec<Reg> {
        vec![self.x86.load(asm, at)]
    }

    fn steps(&self, asm: &mut Asm, mut steps: Vec<Vec<Reg>>) -> Vec<Vec<Reg>> {
        if matches!(self.form, Form::Signs { .. }) {
            steps.iter_mut().for_each(|step| step.insert(0, self.x86.unary(asm, "pabsb", step[0])));
        }
        steps
    }
}

impl Scaling for X86 {
    fn mask(&self, asm: &mut Asm, byte: u8, only: bool) -> Constant {
        match only {
            true => Constant::Held(self.splat(asm, u32::from_le_bytes([byte; 4]))),
            false => Constant::InMemory(self.pattern(asm, |_| byte)),
        }
    }

    fn table(&self, asm: &mut Asm, words: [u32; 4]) -> Constant {
        Constant::InMemory(asm.constant(words.repeat(self.lanes() / 4)))
    }

    fn take(
        &self,
        asm: &mut Asm,
        bytes: Reg,
        field: Field,
        mask: Constant,
        others: Option<Reg>,
    ) -> Reg {
        let mask = match mask {
            Constant::Held(reg) => reg.to_string(),
            Constant::InMemory(at) => memory(at),
        };
        let shifted =
            if field.shift > 0 { self.binary(asm, "psrlw", bytes, field.shift) } else { bytes };
        if let (Some(others), 64) = (others, self.bytes) {
            emit!(asm, "vpternlogd {others}, {shifted}, {mask}, 0xF8");
            return others;
        }
        let own = self.binary(asm, "andps", shifted, mask);
        others.map_or(own, |others| self.update(asm, "orps", others, own))
    }

    fn look_up(&self, asm: &mut Asm, table: Constant, codes: Reg) -> Reg {
        let table = match table {
            Constant::Held(reg) => reg,
            Constant::InMemory(at) => self.load(asm, at),
        };
        self.binary(asm, "pshufb", table, codes)
    }

    fn load_floats(&self, asm: &mut Asm, element: Element, at: Address) -> Reg {
        match element {
            Element::F32 => self.load(asm, at),
            Element::S8 => {
                let integers = self.unary(asm, "pmovsxbd", memory(at));
                self.unary(asm, "cvtdq2ps", integers)
            }
            half => self.load_widened(asm, half, at, self.bytes / 2),
        }
    }

    fn load_powers(&self, asm: &mut Asm, at: Address) -> Reg {
        let (exponents, ones) =
            (self.unary(asm, "pmovzxbd", memory(at)), asm.constant(vec![1; self.lanes()]));
        self.update(asm, "psubusw", exponents, memory(ones));
        self.update(asm, "pslld", exponents, 23)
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
