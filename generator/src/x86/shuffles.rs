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

    /// Stores are what limits a transposition, so lanes are gathered into whole registers first.
    fn store_interleaved(&self, asm: &mut Asm, rows: Vec<Reg>, unit: usize, at: &[Address]) {
        let count = rows.len();
        let rounds = if unit < LANE { count.ilog2() } else { 0 };
        let stream = perfect_shuffle(rows, rounds, |a, b| self.zip(asm, unit, a, b));
        if unit.max(LANE) == self.bytes {
            return (0..count)
                .for_each(|index| self.store(asm, stream[index], at[0] + index * self.bytes));
        }
        for (group, regs) in stream.chunks(self.bytes / LANE).enumerate() {
            for (lane, reg) in self.transpose_lanes(asm, regs.into()).into_iter().enumerate() {
                self.store(
                    asm,
                    reg,
                    self.place(at, count, lane * count * LANE + group * self.bytes),
                );
            }
        }
    }

    /// There is no unzip, but enough further rounds of the shuffle come full circle.
    fn load_interleaved(
        &self,
        asm: &mut Asm,
        rows: usize,
        unit: usize,
        at: &[Address],
    ) -> Vec<Reg> {
        let piece = unit.max(LANE);
        let load = |index| {
            let reg = self.load_bytes(asm, self.place(at, rows, index * piece), piece);
            let insert = if self.bytes == 64 { "vinserti32x4" } else { "vinserti128" };
            for lane in 1..self.bytes / piece {
                emit!(
                    asm,
                    "{insert} {reg}, {reg}, {}, {lane}",
                    memory(self.place(at, rows, (lane * rows + index) * LANE))
                );
            }
            reg
        };
        let stream = (0..rows).map(load).collect();
        perfect_shuffle(stream, (piece / unit).ilog2(), |a, b| self.zip(asm, unit, a, b))
    }
}

impl X86 {
    /// Where a byte of the stream of `rows` registers lies, which has equal stretches `at` some places.
    fn place(self, at: &[Address], rows: usize, byte: usize) -> Address {
        let stretch = rows * self.bytes / at.len();
        at[byte / stretch] + byte % stretch
    }

    /// Transposes a square of lanes, by taking the even ones and then the odd ones in each round.
    fn transpose_lanes(self, asm: &mut Asm, mut regs: Vec<Reg>) -> Vec<Reg> {
        let (name, picks) = if self.bytes == 64 {
            ("shufi32x4", ["0x88", "0xDD"])
        } else {
            ("perm2i128", ["0x20", "0x31"])
        };
        for _ in 0..regs.len().ilog2() {
            let pairs = picks
                .iter()
                .flat_map(|pick| regs.as_chunks().0.iter().map(move |pair| (pair, pick)));
            regs = pairs
                .map(|(&[a, b], pick)| self.binary(asm, name, a, format!("{b}, {pick}")))
                .collect();
        }
        regs
    }

    pub(super) fn zip(self, asm: &mut Asm, unit: usize, a: Reg, b: Reg) -> [Reg; 2] {
        let sizes = ["bw", "wd", "dq", "qdq"][unit.ilog2() as usize];
        let low = self.binary(asm, &format!("punpckl{sizes}"), a, b);
        [low, self.update(asm, &format!("punpckh{sizes}"), a, b)]
    }
}
