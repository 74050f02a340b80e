//! Quantized weights: what `sdot` and `smmla` need around a run, and the scaling of its sums.

use super::Arm;
use super::byte_dot::ByteDot;
use super::machine::memory;
use super::matrix::Matrix;
use super::vector::{Lanes, Shift};
use crate::asm::{Address, Asm, Reg};
use crate::columns::Turnable;
use crate::recipe::Recipe;
use crate::scaling::{Constant, Scalable, Scaling};
use tilewright_spec::Element;
use tilewright_spec::quantization::Field;

impl Scalable for ByteDot {
    fn start(&self, asm: &mut Asm, sums: &[Reg], rows: usize, at: Address) {
        let words = self.arm.load_words(asm, at, rows);
        for (row, &sum) in sums.iter().enumerate() {
            emit!(asm, "dup {}, {words}.s[{row}]", self.arm.all(sum, Lanes::S));
        }
    }

    fn load_tile(&self, asm: &mut Asm, at: Address) -> Vec<Reg> {
        self.load_rhs(asm, at).concat()
    }

    fn steps(&self, _: &mut Asm, steps: Vec<Vec<Reg>>) -> Vec<Self::Rhs> {
        steps.into_iter().map(ByteDot::rhs).collect()
    }
}

impl Scalable for Matrix {
    /// Each segment has two sums of the first row, and then two of the second.
    fn start(&self, asm: &mut Asm, sums: &[Reg], rows: usize, at: Address) {
        let words = self.arm.load_words(asm, at, rows);
        sums.iter().for_each(|&sum| self.arm.set(asm, "zip1", Lanes::S, &[sum, words, words]));
    }

    fn load_tile(&self, asm: &mut Asm, at: Address) -> Vec<Reg> {
        self.load_rhs(asm, at).concat()
    }

    fn steps(&self, _: &mut Asm, steps: Vec<Vec<Reg>>) -> Vec<Self::Rhs> {
        steps.into_iter().map(ByteDot::rhs).collect()
    }
}

impl Arm {
    fn load_words(self, asm: &mut Asm, at: Address, count: usize) -> Reg {
        let words = self.indexable(asm, Lanes::S);
        self.load_segment(asm, words, at, 4 * count);
        words
    }

    /// Loads a byte into each 32-bit lane. `sign` is the `s` or the `u` of an instruction's name.
    fn load_bytes_as_words(self, asm: &mut Asm, sign: char, at: Address) -> Reg {
        let to = self.vector(asm);
        if self == Self::Sve {
            emit!(
                asm,
                "ld1{}b {{{to}.s}}, p0/z, {}",
                if sign == 's' { "s" } else { "" },
                memory(at)
            );
        } else {
            self.load_segment(asm, to, at, 4);
            emit!(asm, "{sign}xtl {to}.8h, {to}.8b");
            emit!(asm, "{sign}xtl {to}.4s, {to}.4h");
        }
        to
    }

    /// A new register with the same small number in all its `lanes`.
    fn splat(self, asm: &mut Asm, lanes: Lanes, number: u8) -> Reg {
        let (to, name) = (self.vector(asm), if self == Self::Neon { "movi" } else { "dup" });
        emit!(asm, "{name} {}, #{number}", self.all(to, lanes));
        to
    }
}

/// There are registers for every constant.
fn held(constant: Constant) -> Reg {
    let Constant::Held(reg) = constant else { unreachable!("none is left in memory") };
    reg
}

impl Scaling for Arm {
    fn mask(&self, asm: &mut Asm, byte: u8, _: bool) -> Constant {
        Constant::Held(self.splat(asm, Lanes::B, byte))
    }

    fn table(&self, asm: &mut Asm, words: [u32; 4]) -> Constant {
        Constant::Held(self.constant(asm, words))
    }

    fn take(
        &self,
        asm: &mut Asm,
        mut bytes: Reg,
        field: Field,
        mask: Constant,
        others: Option<Reg>,
    ) -> Reg {
        let (own, whole) =
            (self.vector(asm), if *self == Self::Neon { Lanes::B } else { Lanes::D });
        if field.shift > 0 {
            self.shift(asm, Lanes::B, [own, bytes], Shift::Right(field.shift));
            bytes = own;
        }
        if field.mask != u8::MAX >> field.shift {
            self.set(asm, "and", whole, &[own, bytes, held(mask)]);
        }
        others.inspect(|&others| self.set(asm, "orr", whole, &[own, own, others]));
        own
    }

    fn look_up(&self, asm: &mut Asm, table: Constant, codes: Reg) -> Reg {
        let [table, bytes] = [held(table), codes].map(|reg| self.all(reg, Lanes::B));
        emit!(asm, "tbl {bytes}, {{{table}}}, {bytes}");
        codes
    }

    fn load_floats(&self, asm: &mut Asm, element: Element, at: Address) -> Reg {
        match element {
            Element::F32 => self.load(asm, at, 0),
            Element::S8 => {
                let floats = self.load_bytes_as_words(asm, 's', at);
                self.convert_sums(asm, floats);
                floats
            }
            half => {
                let floats = self.vector(asm);
                self.load_widened(asm, half, floats, at, 0);
                floats
            }
        }
    }

    fn load_powers(&self, asm: &mut Asm, at: Address) -> Reg {
        let (exponents, ones) =
            (self.load_bytes_as_words(asm, 'u', at), self.splat(asm, Lanes::S, 1));
        self.set(asm, "uqsub", Lanes::S, &[exponents, exponents, ones]);
        self.shift(asm, Lanes::S, [exponents; 2], Shift::Left(23));
        exponents
    }

    fn convert_sums(&self, asm: &mut Asm, sums: Reg) {
        let predicate = if *self == Self::Neon { "" } else { "p0/m, " };
        emit!(asm, "scvtf {0}, {predicate}{0}", self.all(sums, Lanes::S));
    }

    fn multiply(&self, asm: &mut Asm, sums: Reg, by: Reg) {
        self.set(asm, "fmul", Lanes::S, &[sums, sums, by]);
    }

    fn load_factor(&self, asm: &mut Asm, at: Address) -> Reg {
        self.load_words(asm, at, 1)
    }

    fn add_product(&self, asm: &mut Asm, sums: Reg, vector: Reg, factor: Reg) {
        let [sums, vector] = [sums, vector].map(|reg| self.all(reg, Lanes::S));
        emit!(asm, "fmla {sums}, {vector}, {factor}.s[0]");
    }
}
