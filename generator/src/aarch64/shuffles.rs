//! AArch64's shuffles for pack and unpack. `zip` and `uzp` span a register of any length.

use super::Arm;
use super::vector::{Lanes, SEGMENT};
use crate::asm::{Address, Asm, Class, Reg, Stride};
use crate::recipe::Shuffles;
use crate::schedule::transpose::perfect_shuffle;

impl Shuffles for Arm {
    fn vector_bytes(&self, asm: &mut Asm, count: usize) -> Stride {
        if *self == Self::Neon {
            return Stride::Fixed(count * SEGMENT);
        }
        let bytes = asm.reg(Class::GENERAL, "");
        emit!(asm, "rdvl {bytes}, #{count}");
        Stride::Held(bytes)
    }

    fn load_row(&self, asm: &mut Asm, at: Address) -> Reg {
        self.load(asm, at, 0)
    }

    fn store_row(&self, asm: &mut Asm, row: Reg, at: Address) {
        self.store(asm, row, at, 0);
    }

    fn store_interleaved(&self, asm: &mut Asm, rows: Vec<Reg>, unit: usize, at: &[Address]) {
        let lanes = Lanes::of_bytes(unit);
        let height = self.band_height(rows.len(), lanes);
        let mut zip = |a, b| self.permute(asm, "zip", lanes, [a, b]);
        let bands: Vec<_> = rows
            .chunks(height)
            .map(|band| perfect_shuffle(band.to_vec(), height.ilog2(), &mut zip))
            .collect();
        for index in 0..rows.len() {
            self.store(asm, bands[index % bands.len()][index / bands.len()], at[0], index);
        }
    }

    fn load_interleaved(
        &self,
        asm: &mut Asm,
        rows: usize,
        unit: usize,
        at: &[Address],
    ) -> Vec<Reg> {
        let lanes = Lanes::of_bytes(unit);
        let height = self.band_height(rows, lanes);
        let bands = rows / height;
        let band = |first| {
            let stream = (first..rows).step_by(bands).map(|index| self.load(asm, at[0], index));
            let stream = stream.collect();
            (0..height.ilog2()).fold(stream, |regs: Vec<_>, _| self.unzip(asm, lanes, &regs))
        };
        (0..bands).flat_map(band).collect()
    }
}

impl Arm {
    /// How many rows are shuffled together. Those beyond a register's lanes need not be, if the
    /// number of lanes is known: bands of that many rows take turns in the stream.
    fn band_height(self, rows: usize, lanes: Lanes) -> usize {
        match self {
            Self::Neon => rows.min(lanes.count()),
            Self::Sve => rows,
        }
    }

    /// Undoes one round of the perfect shuffle.
    fn unzip(self, asm: &mut Asm, lanes: Lanes, regs: &[Reg]) -> Vec<Reg> {
        let pairs = regs.as_chunks().0.iter().map(|&pair| self.permute(asm, "uzp", lanes, pair));
        let (even, odd): (Vec<_>, Vec<_>) = pairs.map(<(_, _)>::from).unzip();
        [even, odd].concat()
    }
}
