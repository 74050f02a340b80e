//! Moves sums between x86 registers and the result.

use super::X86;
use super::machine::memory;
use crate::asm::{Address, Asm, Reg};
use crate::recipe::{EachResult, Results, Shape};
use tilewright_spec::Element;

impl Results for X86 {
    fn sums(&self, asm: &mut Asm, shape: &Shape, _: usize) -> Vec<Reg> {
        (0..shape.tile.n0 / self.columns(shape)).map(|_| self.vector(asm)).collect()
    }

    fn zero(&self, asm: &mut Asm, sum: Reg) {
        self.update(asm, "xorps", sum, sum);
    }

    fn load(&self, asm: &mut Asm, shape: &Shape, sums: &[Reg], at: Address) {
        let element = shape.ty.out();
        for (index, &sum) in sums.iter().enumerate() {
            let at = at + element.bytes(index * self.columns(shape));
            match element {
                _ if self.is_masked(shape, index) => {
                    let mask = if self.bytes < 64 { self.mask(asm, shape) } else { None };
                    self.load_masked(asm, mask, element, sum, at);
                }
                Element::F16 => emit!(asm, "vcvtph2ps {sum}, {}", memory(at)),
                Element::Bf16 => {
                    emit!(asm, "vpmovzxwd {sum}, {}", memory(at));
                    emit!(asm, "vpslld {sum}, {sum}, 16");
                }
                _ => self.emit(asm, format!("movups {sum}, {}", memory(at))),
            }
        }
    }

    fn store(&self, asm: &mut Asm, shape: &Shape, sums: &[Reg], at: Address) {
        let element = shape.ty.out();
        for (index, &sum) in sums.iter().enumerate() {
            let at = at + element.bytes(index * self.columns(shape));
            match element {
                // The 0 rounds to nearest even, whatever MXCSR says.
                Element::F16 => emit!(asm, "vcvtps2ph {}, {sum}, 0", memory(at)),
                Element::Bf16 => self.store_bf16(asm, sum, at),
                _ => X86::store(*self, asm, sum, at),
            }
        }
    }

    fn store_block(&self, asm: &mut Asm, shape: &Shape, each: EachResult<'_>) {
        match shape.masked {
            true => self.store_masked(asm, shape, each),
            false => each(asm, &|asm, sums, at| Results::store(self, asm, shape, sums, at)),
        }
    }
}

impl X86 {
    /// Rounds to nearest even by adding 0x7FFF and the lowest bit that is kept. A NaN is safe: it
    /// came from a bf16 or is the default one, so its low half is zero and nothing carries.
    fn store_bf16(self, asm: &mut Asm, sum: Reg, at: Address) {
        let odd = self.binary(asm, "pslld", sum, 15);
        self.update(asm, "psrld", odd, 31);
        self.update(asm, "paddd", sum, odd);
        let almost_half = self.splat(asm, 0x7FFF);
        self.update(asm, "paddd", sum, almost_half);
        self.update(asm, "psrld", sum, 16);
        if self.bytes == 64 {
            return emit!(asm, "vpmovdw {}, {sum}", memory(at));
        }
        let half = self.fitted(16);
        let high = half.unary(asm, "extracti128", format!("{sum}, 1"));
        let packed = half.binary(asm, "packusdw", sum.view("xmm"), high);
        half.store(asm, packed, at);
    }
}
