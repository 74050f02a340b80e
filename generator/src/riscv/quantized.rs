//! Quantized weights: what `vwmacc` needs around a run, and the scaling of its sums.

use super::machine::{general, memory};
use super::scalars::Load;
use super::widening::Widening;
use super::{Rvv, vector};
use crate::asm::{Address, Asm, Class, Reg};
use crate::scaling::{Constant, Scalable, Scaling};
use tilewright_spec::Element;
use tilewright_spec::quantization::Field;

impl Scalable for Widening {
    fn start(&self, asm: &mut Asm, sums: &[Reg], _: usize, at: Address) {
        for (row, sum) in sums.iter().enumerate() {
            let word = general(asm);
            emit!(asm, "lw {word}, {}", memory(at + 4 * row));
            emit!(asm, "vmv.v.x {sum}, {word}");
        }
    }

    fn finish(&self, asm: &mut Asm, _: &[Reg]) {
        vector::set_width(asm, 32);
    }

    fn load_tile(&self, asm: &mut Asm, at: Address) -> Vec<Reg> {
        let bytes = vector::columns(asm, 8);
        vector::load(asm, 8, bytes, at);
        vector::set_width(asm, 8);
        vec![bytes]
    }

    fn steps(&self, asm: &mut Asm, mut steps: Vec<Vec<Reg>>) -> Vec<Vec<Reg>> {
        for step in steps.iter_mut().flatten() {
            let bytes = std::mem::replace(step, vector::columns(asm, 16));
            emit!(asm, "vwcvt.x.x.v {step}, {bytes}");
        }
        vector::set_width(asm, 16);
        steps
    }
}

impl Scaling for Rvv {
    fn mask(&self, asm: &mut Asm, byte: u8, _: bool) -> Constant {
        Constant::Held(immediate(asm, byte.into()))
    }

    /// Scaling takes every vector register.
    fn table(&self, asm: &mut Asm, words: [u32; 4]) -> Constant {
        Constant::InMemory(asm.constant(words.into()))
    }

    fn take(
        &self,
        asm: &mut Asm,
        mut bytes: Reg,
        field: Field,
        mask: Constant,
        others: Option<Reg>,
    ) -> Reg {
        let (own, Constant::Held(mask)) = (vector::columns(asm, 8), mask) else {
            unreachable!("a mask is a scalar")
        };
        if field.shift > 0 {
            emit!(asm, "vsrl.vi {own}, {bytes}, {}", field.shift);
            bytes = own;
        }
        if field.mask != u8::MAX >> field.shift {
            emit!(asm, "vand.vx {own}, {bytes}, {mask}");
        }
        others.inspect(|others| emit!(asm, "vor.vv {own}, {own}, {others}"));
        own
    }

    fn look_up(&self, asm: &mut Asm, table: Constant, codes: Reg) -> Reg {
        let Constant::InMemory(at) = table else { unreachable!("a table is in memory") };
        let [table, found] = [(); 2].map(|()| vector::columns(asm, 8));
        emit!(asm, "vsetivli zero, 16, e8, m1, ta, ma");
        vector::load(asm, 8, table, at);
        vector::set_columns(asm, 8);
        emit!(asm, "vrgather.vv {found}, {table}, {codes}");
        found
    }

    fn load_powers(&self, asm: &mut Asm, at: Address) -> Reg {
        let exponents = load_bytes_as_words(asm, "vzext", at);
        emit!(asm, "vssubu.vx {exponents}, {exponents}, {}", immediate(asm, 1));
        emit!(asm, "vsll.vi {exponents}, {exponents}, 23");
        exponents
    }

    fn load_floats(&self, asm: &mut Asm, element: Element, at: Address) -> Reg {
        if element == Element::S8 {
            let floats = load_bytes_as_words(asm, "vsext", at);
            self.convert_sums(asm, floats);
            return floats;
        }
        let floats = vector::columns(asm, 32);
        if element == Element::F32 {
            vector::load(asm, 32, floats, at);
            return floats;
        }
        // Converting f16 takes an extension. With its fields moved to those of an f32, a finite
        // one is only too small by the difference of the two exponents' biases.
        let (halves, factor) = (vector::part(asm, floats, 2), asm.reg(Class::FLOAT, "ft"));
        vector::load(asm, 16, halves, at);
        emit!(asm, "vsext.vf2 {floats}, {halves}");
        emit!(asm, "vsll.vi {floats}, {floats}, 13");
        emit!(asm, "vand.vx {floats}, {floats}, {}", immediate(asm, 0x8FFF_E000));
        emit!(asm, "fmv.w.x {factor}, {}", immediate(asm, 2f32.powi(127 - 15).to_bits()));
        emit!(asm, "vfmul.vf {floats}, {floats}, {factor}");
        floats
    }

    fn convert_sums(&self, asm: &mut Asm, sums: Reg) {
        emit!(asm, "vfcvt.f.x.v {sums}, {sums}");
    }

    fn multiply(&self, asm: &mut Asm, sums: Reg, by: Reg) {
        emit!(asm, "vfmul.vv {sums}, {sums}, {by}");
    }

    fn load_factor(&self, asm: &mut Asm, at: Address) -> Reg {
        Load::AsItIs(Element::F32).emit(asm, at)
    }

    fn add_product(&self, asm: &mut Asm, sums: Reg, vector: Reg, factor: Reg) {
        emit!(asm, "vfmacc.vf {sums}, {factor}, {vector}");
    }
}

fn load_bytes_as_words(asm: &mut Asm, extend: &str, at: Address) -> Reg {
    let words = vector::columns(asm, 32);
    let bytes = vector::part(asm, words, 3);
    vector::load(asm, 8, bytes, at);
    emit!(asm, "{extend}.vf4 {words}, {bytes}");
    words
}

fn immediate(asm: &mut Asm, bits: u32) -> Reg {
    let reg = general(asm);
    emit!(asm, "li {reg}, {}", bits.cast_signed());
    reg
}
