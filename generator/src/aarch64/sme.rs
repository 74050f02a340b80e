//! SME: one instruction adds the outer product of two vectors to a square of sums.
//!
//! Its vectors exist only in streaming mode, where NEON does not.

use super::machine::memory;
use crate::asm::{Address, Asm, Class, Reg, Stride};
use crate::recipe::{Recipe, Results, Shape};
use tilewright_spec::Element;

#[rustfmt::skip]
const PREDICATES: [&str; 17] = [
    "p0", "p1", "p2", "p3", "p4", "p5", "p6", "p7", "p8", "p9", "p10", "p11", "p12", "p13", "p14", "p15", "ffr",
];

/// Changing the mode clears every vector and predicate, and raises every flag of the floats' status.
pub fn streaming(asm: &mut Asm, body: &dyn Fn(&mut Asm)) {
    asm.changes_all_vectors();
    PREDICATES.into_iter().for_each(|it| asm.changes(it));
    // Only w12 to w15 can number a tile's rows.
    asm.changes("x12");
    let status = asm.reg(Class::GENERAL, "");
    emit!(asm, "mrs {status}, fpsr");
    emit!(asm, "smstart sm");
    emit!(asm, "ptrue p0.b");
    body(asm);
    emit!(asm, "smstop sm");
    emit!(asm, "msr fpsr, {status}");
}

#[derive(Clone, Copy)]
pub struct Sme {
    mnemonic: &'static str,
    /// The suffix of the inputs' lanes.
    lanes: char,
}

impl Sme {
    pub fn new(shape: &Shape) -> Self {
        let (mnemonic, lanes) = match shape.lhs {
            Element::F32 => ("fmopa", 's'),
            Element::F16 => ("fmopa", 'h'),
            Element::Bf16 => ("bfmopa", 'h'),
            Element::S8 => ("smopa", 'b'),
            Element::U8 => ("usmopa", 'b'),
            other => unreachable!("SME has no {other}"),
        };
        Self { mnemonic, lanes }
    }
}

/// Loads or stores a tile a row at a time. Its rows follow each other in memory.
fn each_row(asm: &mut Asm, mnemonic: &str, sum: Reg, predicate: &str, at: Address) {
    let [row, count] = [(); 2].map(|()| asm.reg(Class::GENERAL, ""));
    asm.machine.add(asm, row, at.base, Stride::Fixed(at.offset));
    emit!(asm, "cntw {count}");
    emit!(asm, "mov w12, #0");
    asm.repeat(count, 1, |asm| {
        emit!(asm, "{mnemonic} {{{sum}h.s[w12, 0]}}, {predicate}, [{row}]");
        emit!(asm, "addvl {row}, {row}, #1");
        emit!(asm, "add w12, w12, #1");
    });
}

impl Results for Sme {
    fn sums(&self, asm: &mut Asm, _: &Shape, _: usize) -> Vec<Reg> {
        vec![asm.reg(Class::TILE, "za")]
    }

    fn zero(&self, asm: &mut Asm, sum: Reg) {
        emit!(asm, "zero {{{sum}.s}}");
    }

    fn load(&self, asm: &mut Asm, _: &Shape, sums: &[Reg], at: Address) {
        each_row(asm, "ld1w", sums[0], "p0/z", at);
    }

    fn store(&self, asm: &mut Asm, _: &Shape, sums: &[Reg], at: Address) {
        each_row(asm, "st1w", sums[0], "p0", at);
    }
}

impl Recipe for Sme {
    type Lhs = Reg;
    type Rhs = Reg;

    fn load_lhs(&self, asm: &mut Asm, rows: &[Address]) -> Reg {
        self.load_rhs(asm, rows[0])
    }

    fn load_rhs(&self, asm: &mut Asm, at: Address) -> Reg {
        let vector = asm.reg(Class::VECTOR, "z");
        emit!(asm, "ld1b {{{vector}.b}}, p0/z, {}", memory(at));
        vector
    }

    fn multiply_add(&self, asm: &mut Asm, sums: &[Reg], lhs: &Reg, rhs: &Reg) {
        let Self { mnemonic, lanes } = self;
        emit!(asm, "{mnemonic} {}.s, p0/m, p0/m, {lhs}.{lanes}, {rhs}.{lanes}", sums[0]);
    }
}
