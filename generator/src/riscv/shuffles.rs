//! RISC-V's shuffles for pack and unpack: a segment store interleaves up to eight adjacent
//! registers, and a segment load undoes that. The stream must be aligned to its units.

use super::Rvv;
use super::machine::general;
use super::vector::{group, part, pointer};
use crate::asm::{Address, Asm, Reg, Stride};
use crate::recipe::Shuffles;

impl Shuffles for Rvv {
    fn vector_bytes(&self, asm: &mut Asm, count: usize) -> Stride {
        let bytes = general(asm);
        emit!(asm, "csrr {bytes}, vlenb");
        if count > 1 {
            let factor = general(asm);
            emit!(asm, "li {factor}, {count}");
            emit!(asm, "mul {bytes}, {bytes}, {factor}");
        }
        Stride::Held(bytes)
    }

    /// Rows move as whole registers of bytes, which need no alignment.
    fn load_row(&self, asm: &mut Asm, at: Address) -> Reg {
        let (row, at) = (group(asm, 1), pointer(asm, at));
        emit!(asm, "vl1re8.v {row}, ({at})");
        row
    }

    fn store_row(&self, asm: &mut Asm, row: Reg, at: Address) {
        let at = pointer(asm, at);
        emit!(asm, "vs1r.v {row}, ({at})");
    }

    fn store_interleaved(&self, asm: &mut Asm, rows: Vec<Reg>, unit: usize, at: &[Address]) {
        let all = segments(asm, "vsseg", rows.len(), unit, at[0]);
        rows.into_iter().enumerate().for_each(|(index, row)| asm.place(row, all, index));
    }

    fn load_interleaved(
        &self,
        asm: &mut Asm,
        rows: usize,
        unit: usize,
        at: &[Address],
    ) -> Vec<Reg> {
        let all = segments(asm, "vlseg", rows, unit, at[0]);
        (0..rows).map(|index| part(asm, all, index)).collect()
    }
}

/// Loads or stores a new group of `rows` full registers, interleaved in `unit`s.
fn segments(asm: &mut Asm, access: &str, rows: usize, unit: usize, at: Address) -> Reg {
    let (all, lanes, at, bits) = (group(asm, rows), general(asm), pointer(asm, at), 8 * unit);
    emit!(asm, "vsetvli {lanes}, zero, e{bits}, m1, ta, ma");
    emit!(asm, "{access}{rows}e{bits}.v {all}, ({at})");
    all
}
