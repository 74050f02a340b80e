//! Moves sums between RISC-V's vector registers and the result.

use super::{Rvv, vector};
use crate::asm::{Address, Asm, Reg};
use crate::recipe::{Results, Shape};
use tilewright_spec::{Element, Rounding};

/// The width of a sum.
pub fn sum_bits(shape: &Shape) -> usize {
    if shape.rounding == Rounding::EachStep { shape.ty.out().bits() } else { shape.ty.sum().bits() }
}

/// Sets up the vector unit for the sums.
pub fn begin(asm: &mut Asm, shape: &Shape) {
    if shape.ty.out() == Element::Bf16 {
        asm.comment("Fixed-point shifts round to nearest even.");
        emit!(asm, "csrwi vxrm, 1");
    }
    vector::set_columns(asm, sum_bits(shape));
}

impl Results for Rvv {
    fn sums(&self, asm: &mut Asm, shape: &Shape, _: usize) -> Vec<Reg> {
        vec![vector::columns(asm, sum_bits(shape))]
    }

    fn zero(&self, asm: &mut Asm, sum: Reg) {
        emit!(asm, "vmv.v.i {sum}, 0");
    }

    fn load(&self, asm: &mut Asm, shape: &Shape, sums: &[Reg], at: Address) {
        match shape.ty.out() {
            out if out.bits() == sum_bits(shape) => vector::load(asm, out.bits(), sums[0], at),
            half => vector::load_as_f32(asm, half, sums[0], at),
        }
    }

    fn store(&self, asm: &mut Asm, shape: &Shape, sums: &[Reg], at: Address) {
        let (out, sum) = (shape.ty.out(), sums[0]);
        if out.bits() < sum_bits(shape) {
            vector::set_width(asm, 16);
            match out {
                Element::F16 => emit!(asm, "vfncvt.f.f.w {sum}, {sum}"),
                // A NaN came from a bf16 or is the default one, so nothing carries into it.
                _ => emit!(asm, "vnclipu.wi {sum}, {sum}, 16"),
            }
        }
        vector::store(asm, out.bits(), sum, at);
    }
}
