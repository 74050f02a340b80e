//! The one schedule of pack and unpack: a register of every row at a time.

use super::walk;
use crate::asm::{Address, Asm, Bank, Reg, Stride};
use crate::recipe::Shuffles;
use tilewright_spec::catalog::Transposer;

/// Writes the kernel that interleaves rows.
pub fn pack(asm: &mut Asm, isa: &dyn Shuffles, pair: Transposer) {
    along_rows(asm, isa, pair, |asm, flat, stride, rows, packed| {
        let mut loaded = Vec::new();
        walk(asm, flat, stride, rows, |asm, _, at| loaded.push(isa.load_row(asm, at)));
        isa.store_interleaved(asm, loaded, pair.unit, packed);
    });
}

/// Writes the kernel that undoes `pack`.
pub fn unpack(asm: &mut Asm, isa: &dyn Shuffles, pair: Transposer) {
    along_rows(asm, isa, pair, |asm, flat, stride, rows, packed| {
        let loaded = isa.load_interleaved(asm, rows, pair.unit, packed);
        walk(asm, flat, stride, rows, |asm, row, at| isa.store_row(asm, loaded[row], at));
    });
}

fn along_rows(
    asm: &mut Asm,
    isa: &dyn Shuffles,
    pair: Transposer,
    step: impl Fn(&mut Asm, Address, Stride, usize, &[Address]),
) {
    let [flat, stride, packed, steps] =
        ["flat", "stride", "packed", "steps"].map(|name| asm.field(name));
    let vector = isa.vector_bytes(asm, 1);
    // Rows that would take every register go in two bands, whose units take turns in the stream.
    let bands = if pair.rows < asm.machine.registers(Bank::Vector) { 1 } else { 2 };
    let rows = pair.rows / bands;
    let (stretches, apart) = match vector {
        Stride::Fixed(bytes) if Transposer::scatters(pair.unit) => {
            (bytes / pair.unit, Stride::Held(asm.field("apart")))
        }
        Stride::Fixed(bytes) if bands > 1 => {
            (bytes / pair.unit, Stride::Fixed(pair.rows * pair.unit))
        }
        _ => (1, isa.vector_bytes(asm, pair.rows)),
    };
    asm.repeat(steps, 1, |asm| {
        for band in 0..bands {
            let (mut stream, first) = (Vec::new(), Address::from(packed) + band * rows * pair.unit);
            walk(asm, first, apart, stretches, |_, _, at| stream.push(at));
            let flat = if band == 0 {
                flat
            } else {
                asm.input(
                    "lower",
                    &format!("call.flat.wrapping_add(call.stride.wrapping_mul({rows}))"),
                )
            };
            step(asm, flat.into(), Stride::Held(stride), rows, &stream);
            asm.add(flat, vector);
        }
        match apart {
            Stride::Fixed(bytes) => asm.add(packed, Stride::Fixed(stretches * bytes)),
            Stride::Held(_) => (0..stretches).for_each(|_| asm.add(packed, apart)),
        }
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
