//! Quantized weights: what `vwmacc` needs around a run, and the scaling of its sums.

use super::machine::{general, memory};
use super::scalars::Load;
use super::widening::Widening;
use super::{Rvv, vector};
use crate::asm::{Address, Asm, Class, Reg};
use crate::scaling::{Scalable, Scaling};
use tilewright_spec::Element;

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

    fn split(&self, asm: &mut Asm, rhs: Vec<Reg>, mask: Reg) -> [Vec<Reg>; 2] {
        let (low, high) = (rhs[0], vector::columns(asm, 16));
        emit!(asm, "vsrl.vi {high}, {low}, 4");
        [low, high].map(|nibbles| {
            emit!(asm, "vand.vx {nibbles}, {nibbles}, {mask}");
            vec![nibbles]
        })
    }
}

impl Scaling for Rvv {
    fn nibble_mask(&self, asm: &mut Asm) -> Reg {
        immediate(asm, 15)
    }

    fn load_floats(&self, asm: &mut Asm, element: Element, at: Address) -> Reg {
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

fn immediate(asm: &mut Asm, bits: u32) -> Reg {
    let reg = general(asm);
    emit!(asm, "li {reg}, {}", bits.cast_signed());
    reg
}
