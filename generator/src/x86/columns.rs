//! Reads columns that are contiguous along K. Once it is widened, a step of a column is one lane.

use super::machine::memory;
use super::{X86, packed};
use crate::asm::{Address, Asm, Reg};
use crate::columns::{Columns, SPLIT_COLUMNS, column};
use crate::recipe::Shape;
use crate::schedule::transpose::perfect_shuffle;
use tilewright_spec::{Element, Isa};

/// The bytes that a shuffle reaches.
const HALF: usize = 16;

impl Columns for X86 {
    fn turned_steps(&self, shape: &Shape) -> usize {
        HALF / shape.sum_bytes()
    }

    /// A column shares its register with the one half a panel after it, so no shuffle has to cross the halves.
    fn turn(&self, asm: &mut Asm, shape: &Shape, at: Address, steps: usize) -> Vec<Vec<Reg>> {
        let (element, lane) = (shape.ty.rhs(), shape.sum_bytes());
        let bytes = element.bytes(shape.tile.k0 * steps);
        let load = |first| {
            let columns = Vec::from_iter((first..self.columns(shape)).step_by(steps));
            let gathered = self.gather(asm, at, &columns, bytes);
            if bytes == lane * steps { gathered } else { self.widened(asm, element, gathered) }
        };
        let loaded = (0..steps).map(load).collect();
        let turned = perfect_shuffle(loaded, steps.ilog2(), |a, b| self.zip(asm, lane, a, b));
        turned.into_iter().map(|step| vec![step]).collect()
    }

    fn split_steps(&self, shape: &Shape) -> usize {
        X86::of(Isa::Avx).columns(shape)
    }

    fn load_steps(&self, asm: &mut Asm, element: Element, at: Address) -> Reg {
        let long = X86::of(Isa::Avx);
        match element {
            Element::F32 | Element::F64 => long.load(asm, at),
            half => long.widened(asm, half, memory(at)),
        }
    }

    fn multiply_add_lanes(&self, asm: &mut Asm, shape: &Shape, sum: Reg, [a, b]: [Reg; 2]) {
        emit!(asm, "vfmadd231{} {}, {a}, {b}", packed(shape), sum.view("ymm"));
    }

    /// Each gets a register in which the other lanes are cleared.
    fn split(&self, asm: &mut Asm, shape: &Shape, sums: Reg) -> [Reg; SPLIT_COLUMNS] {
        let split = [sums, self.vector(asm), self.vector(asm), self.vector(asm)];
        let zeros = (shape.sum_bytes() == 8).then(|| self.zeroed(asm));
        for (lane, sum) in split.into_iter().enumerate().rev() {
            match zeros {
                Some(zeros) => {
                    self.set(asm, sum, "blendpd", zeros, format!("{sums}, {}", 1 << lane))
                }
                None => self.set(
                    asm,
                    sum,
                    "insertps",
                    sums,
                    format!("{sums}, {:#04X}", lane << 6 | 0b1110),
                ),
            }
        }
        split
    }

    fn join(&self, asm: &mut Asm, shape: &Shape, sums: [Reg; SPLIT_COLUMNS]) {
        let (long, [a, b, c, d]) = (X86::of(Isa::Avx), sums.map(|sum| sum.view("ymm")));
        if shape.sum_bytes() == 8 {
            let [low, high] =
                [[a, b], [c, d]].map(|[to, other]| long.update(asm, "haddpd", to, other));
            long.set(asm, b, "perm2f128", low, format!("{high}, 0x21"));
            long.update(asm, "blendpd", low, format!("{high}, 0xC"));
            return long.set(asm, a, "addpd", low, b);
        }
        for [to, other] in [[a, b], [c, d], [a, c]] {
            long.update(asm, "haddps", to, other);
        }
        let high = self.unary(asm, "extractf128", format!("{a}, 1"));
        self.update(asm, "addps", sums[0], high);
    }
}

impl X86 {
    /// Loads `bytes` of each of `columns`, side by side.
    fn gather(self, asm: &mut Asm, at: Address, columns: &[usize], bytes: usize) -> Reg {
        let short = self.fitted(16);
        if columns.len() * bytes > short.bytes {
            let (low, high) = columns.split_at(columns.len() / 2);
            let low = self.gather(asm, at, low, bytes).view("ymm");
            let high = match *high {
                [only] => memory(column(asm, at, only)),
                _ => self.gather(asm, at, high, bytes).to_string(),
            };
            return self.update(asm, "insertf128", low, format!("{high}, 1"));
        }
        let first = column(asm, at, columns[0]);
        let gathered = match bytes {
            1 => short.unary(asm, "pbroadcastb", format!("byte ptr {}", memory(first))),
            _ => short.load_bytes(asm, first, bytes),
        };
        for (place, &index) in columns.iter().enumerate().skip(1) {
            let (at, unit) = (memory(column(asm, at, index)), bytes.ilog2() as usize);
            let size = ["byte", "word", "dword", "qword"][unit];
            if bytes < 4 {
                let insert = ["pinsrb", "pinsrw"][unit];
                short.update(asm, insert, gathered, format!("{size} ptr {at}, {place}"));
            } else {
                // An insertion would take the port that Intel's cores shuffle on.
                let broadcast = ["pbroadcastd", "pbroadcastq"][unit - 2];
                let everywhere = short.unary(asm, broadcast, format!("{size} ptr {at}"));
                let lanes = ((1 << (bytes / 4)) - 1) << (place * bytes / 4);
                short.update(asm, "pblendd", gathered, format!("{everywhere}, {lanes}"));
            }
        }
        gathered
    }
}
