//! x86's shuffles for pack and unpack.
//!
//! `punpck` works within 128-bit lanes, so each lane is a transposition of its own, and has its
//! own stretch of the stream.

use super::X86;
use super::machine::memory;
use crate::asm::{Address, Asm, Reg, Stride};
use crate::recipe::Shuffles;
use crate::schedule::transpose::perfect_shuffle;

const LANE: usize = 16;

impl Shuffles for X86 {
    fn vector_bytes(&self, _: &mut Asm, count: usize) -> Stride {
        Stride::Fixed(count * self.bytes)
    }

    fn load_row(&self, asm: &mut Asm, at: Address) -> Reg {
        self.load(asm, at)
    }

    fn store_row(&self, asm: &mut Asm, row: Reg, at: Address) {
        self.store(asm, row, at);
    }

    fn store_interleaved(&self, asm: &mut Asm, rows: Vec<Reg>, unit: usize, at: Address) {
        let count = rows.len();
        let stream = perfect_shuffle(rows, count.ilog2(), |a, b| self.zip(asm, unit, a, b));
        for lane in 0..self.bytes / LANE {
            for (index, &reg) in stream.iter().enumerate() {
                let at = at + (lane * count + index) * LANE;
                match lane {
                    0 => self.store_bytes(asm, reg, at, LANE),
                    _ => emit!(asm, "vextracti128 {}, {reg}, {lane}", memory(at)),
                }
            }
        }
    }

    /// There is no unzip, but enough further rounds of the shuffle come full circle.
    fn load_interleaved(&self, asm: &mut Asm, rows: usize, unit: usize, at: Address) -> Vec<Reg> {
        let load = |index| {
            let reg = self.load_bytes(asm, at + index * LANE, LANE);
            for lane in 1..self.bytes / LANE {
                let at = memory(at + (lane * rows + index) * LANE);
                emit!(asm, "vinserti128 {reg}, {reg}, {at}, {lane}");
            }
            reg
        };
        let stream = (0..rows).map(load).collect();
        perfect_shuffle(stream, (LANE / unit).ilog2(), |a, b| self.zip(asm, unit, a, b))
    }
}

impl X86 {
    fn zip(self, asm: &mut Asm, unit: usize, a: Reg, b: Reg) -> [Reg; 2] {
        let sizes = ["bw", "wd", "dq", "qdq"][unit.ilog2() as usize];
        let low = self.binary(asm, &format!("punpckl{sizes}"), a, b);
        [low, self.update(asm, &format!("punpckh{sizes}"), a, b)]
    }
}
