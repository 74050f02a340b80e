//! AMX: a register is 16 rows of 64 bytes, and one instruction multiplies two of them into a third.
//!
//! A step of the LHS is one register. A step of a panel is two side by side, and so is a tile of sums.

use super::machine::memory;
use crate::asm::{Address, Asm, Class, Reg};
use crate::recipe::{Recipe, Results, Shape};
use tilewright_spec::Element;

const ROW_BYTES: usize = 64;

#[derive(Clone, Copy)]
pub struct Amx {
    mnemonic: &'static str,
}

impl Amx {
    pub fn new(shape: &Shape) -> Self {
        let mnemonic = match shape.lhs {
            Element::S8 => "tdpbssd",
            Element::U8 => "tdpbusd",
            Element::Bf16 => "tdpbf16ps",
            other => unreachable!("AMX has no {other}"),
        };
        Self { mnemonic }
    }
}

fn tile(asm: &mut Asm) -> Reg {
    asm.reg(Class::TILE, "tmm")
}

/// Each of `count` registers that lie side by side, as memory operands. Their index is the pitch.
fn side_by_side(asm: &mut Asm, mut at: Address, count: usize) -> Vec<String> {
    if at.index.is_some() {
        let base = asm.reg(Class::GENERAL, "");
        emit!(asm, "lea {base}, {}", memory(at));
        at = base.into();
    }
    let index = Some((asm.input("pitch", &format!("{ROW_BYTES}usize")), count));
    (0..count).map(|it| memory(Address { index, ..at } + it * ROW_BYTES)).collect()
}

fn load(asm: &mut Asm, tiles: &[Reg], at: Address) {
    for (tile, from) in tiles.iter().zip(side_by_side(asm, at, tiles.len())) {
        emit!(asm, "tileloadd {tile}, {from}");
    }
}

impl Results for Amx {
    fn sums(&self, asm: &mut Asm, _: &Shape, _: usize) -> Vec<Reg> {
        vec![tile(asm), tile(asm)]
    }

    fn zero(&self, asm: &mut Asm, sum: Reg) {
        emit!(asm, "tilezero {sum}");
    }

    fn load(&self, asm: &mut Asm, _: &Shape, sums: &[Reg], at: Address) {
        load(asm, sums, at);
    }

    fn store(&self, asm: &mut Asm, _: &Shape, sums: &[Reg], at: Address) {
        for (sum, to) in sums.iter().zip(side_by_side(asm, at, sums.len())) {
            emit!(asm, "tilestored {to}, {sum}");
        }
    }
}

impl Recipe for Amx {
    type Lhs = Vec<Reg>;
    type Rhs = [Reg; 2];

    fn load_lhs(&self, asm: &mut Asm, rows: &[Address]) -> Vec<Reg> {
        let tiles = Vec::from_iter(rows.iter().map(|_| tile(asm)));
        tiles.iter().zip(rows).for_each(|(&tile, &at)| load(asm, &[tile], at));
        tiles
    }

    fn load_rhs(&self, asm: &mut Asm, at: Address) -> [Reg; 2] {
        let tiles = [tile(asm), tile(asm)];
        load(asm, &tiles, at);
        tiles
    }

    fn multiply_add(&self, asm: &mut Asm, sums: &[Reg], lhs: &Vec<Reg>, rhs: &[Reg; 2]) {
        for (index, sum) in sums.iter().enumerate() {
            emit!(asm, "{} {sum}, {}, {}", self.mnemonic, lhs[index / 2], rhs[index % 2]);
        }
    }

    /// Tiles are not renamed, so a second load into the same one would wait for the first's products.
    fn group(&self) -> usize {
        2
    }
}
