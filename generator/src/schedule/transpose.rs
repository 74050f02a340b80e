//! The one schedule of pack and unpack: a register of every row at a time.

use super::walk;
use crate::asm::{Address, Asm, Reg, Stride};
use crate::recipe::Shuffles;
use tilewright_spec::catalog::Transposer;

/// Writes the kernel that interleaves rows.
pub fn pack(asm: &mut Asm, isa: &dyn Shuffles, Transposer { rows, unit, .. }: Transposer) {
    along_rows(asm, isa, rows, |asm, flat, stride, packed| {
        let mut loaded = Vec::new();
        walk(asm, flat, stride, rows, |asm, _, at| loaded.push(isa.load_row(asm, at)));
        isa.store_interleaved(asm, loaded, unit, packed);
    });
}

/// Writes the kernel that undoes `pack`.
pub fn unpack(asm: &mut Asm, isa: &dyn Shuffles, Transposer { rows, unit, .. }: Transposer) {
    along_rows(asm, isa, rows, |asm, flat, stride, packed| {
        let loaded = isa.load_interleaved(asm, rows, unit, packed);
        walk(asm, flat, stride, rows, |asm, row, at| isa.store_row(asm, loaded[row], at));
    });
}

fn along_rows(
    asm: &mut Asm,
    isa: &dyn Shuffles,
    rows: usize,
    step: impl Fn(&mut Asm, Address, Stride, Address),
) {
    let [flat, stride, packed, steps] =
        ["flat", "stride", "packed", "steps"].map(|name| asm.input(name, &format!("call.{name}")));
    let vectors = [1, rows].map(|count| isa.vector_bytes(asm, count));
    asm.repeat(steps, 1, |asm| {
        step(asm, flat.into(), Stride::Held(stride), packed.into());
        asm.add(flat, vectors[0]);
        asm.add(packed, vectors[1]);
    });
}

/// Interleaves the first half of `regs` with the second, `rounds` times over, given a `zip` that
/// interleaves two registers. Each round rotates the bits of every unit's index by one.
pub fn perfect_shuffle(
    mut regs: Vec<Reg>,
    rounds: u32,
    mut zip: impl FnMut(Reg, Reg) -> [Reg; 2],
) -> Vec<Reg> {
    for _ in 0..rounds {
        let (first, second) = regs.split_at(regs.len() / 2);
        regs = first.iter().zip(second).flat_map(|(&a, &b)| zip(a, b)).collect();
    }
    regs
}
