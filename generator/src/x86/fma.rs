//! Floats: each row's element is broadcast, and multiplied into a vector of columns.

use super::machine::memory;
use super::vector::{Broadcast, ZERO};
use super::{X86, packed};
use crate::asm::{Address, Asm, Bank, Machine, Reg};
use crate::columns::Turnable;
use crate::recipe::{Recipe, Shape};
use tilewright_spec::catalog::Block;
use tilewright_spec::{Element, Isa, MatmulType};

pub struct Fma {
    x86: X86,
    shape: Shape,
    /// The operand that makes `pshufb` widen eight bf16, which otherwise takes two instructions.
    bf16_pattern: Option<String>,
    /// AVX2's mask for a partial panel. One of halves is padded instead.
    mask: Option<Reg>,
}

impl Fma {
    pub fn new(asm: &mut Asm, shape: &Shape) -> Self {
        let (x86, Block { rows, panels }) = (*X86::of(shape.tier.isa), shape.block);
        let bf16_pattern =
            (shape.ty.rhs() == Element::Bf16 && shape.tier.isa == Isa::Avx).then(|| {
                let at = x86
                    .pattern(asm, |byte| if byte % 4 < 2 { ZERO } else { byte / 4 * 2 + byte % 2 });
                let room = (rows + 1) * panels * shape.tile.n0 / x86.lanes() + 1
                    < x86.registers(Bank::Vector);
                if room { x86.load(asm, at).to_string() } else { memory(at) }
            });
        let masks = shape.masked && shape.tier.isa == Isa::Avx && shape.ty.rhs().bits() >= 32;
        Self {
            x86,
            shape: *shape,
            bf16_pattern,
            mask: masks.then(|| x86.mask(asm, shape)).flatten(),
        }
    }

    /// The recipe for columns that have been widened as they were turned.
    pub fn turned(asm: &mut Asm, shape: &Shape) -> Self {
        let ty = MatmulType::of([shape.ty.sum(); 3]).expect("each float has a type of its own");
        Self::new(asm, &Shape { ty, masked: false, ..*shape })
    }

    /// The vectors in a row of a tile.
    fn vectors(&self) -> usize {
        self.shape.tile.n0 / self.x86.columns(&self.shape)
    }

    /// One vector of elements, as wide as the sums.
    fn load_vector(&self, asm: &mut Asm, at: Address) -> Reg {
        let x86 = self.x86;
        match (self.shape.ty.rhs(), &self.bf16_pattern) {
            (Element::F32 | Element::F64, _) => x86.load(asm, at),
            (half, None) => x86.load_widened(asm, half, at, x86.bytes / 2),
            (_, Some(pattern)) => {
                let twice = x86.unary(asm, "broadcasti128", memory(at));
                x86.update(asm, "pshufb", twice, pattern)
            }
        }
    }
}

impl Recipe for Fma {
    type Lhs = Broadcast;
    type Rhs = Vec<Reg>;

    fn load_lhs(&self, asm: &mut Asm, rows: &[Address]) -> Broadcast {
        match self.shape.lhs {
            Element::F64 => Broadcast::Held(self.x86.broadcast_double(asm, rows[0])),
            _ => self.x86.broadcast_for(asm, rows[0], self.shape.block.panels * self.vectors() > 1),
        }
    }

    fn load_rhs(&self, asm: &mut Asm, at: Address) -> Vec<Reg> {
        let (x86, element) = (self.x86, self.shape.ty.rhs());
        let load = |index| {
            let at = at + element.bytes(index * x86.columns(&self.shape));
            if !x86.is_masked(&self.shape, index) || x86.bytes < 64 && self.mask.is_none() {
                return self.load_vector(asm, at);
            }
            let columns = x86.vector(asm);
            x86.load_masked(asm, self.mask, element, columns, at)
        };
        (0..self.vectors()).map(load).collect()
    }

    fn multiply_add(&self, asm: &mut Asm, sums: &[Reg], lhs: &Broadcast, rhs: &Vec<Reg>) {
        let floats = packed(&self.shape);
        for (&sum, &columns) in sums.iter().zip(rhs) {
            if self.x86.avx {
                emit!(asm, "vfmadd231{floats} {sum}, {columns}, {}", self.x86.operand(asm, *lhs));
            } else {
                let lhs = self.x86.in_register(asm, *lhs);
                let products = self.x86.binary(asm, &format!("mul{floats}"), lhs, columns);
                self.x86.update(asm, &format!("add{floats}"), sum, products);
            }
        }
    }

    fn multiply_add_once(&self, asm: &mut Asm, sums: &[Reg], lhs: &Broadcast, rhs: Address) {
        if !self.x86.avx || self.shape.ty.rhs().bits() < 32 {
            let rhs = self.load_rhs(asm, rhs);
            return self.multiply_add(asm, sums, lhs, &rhs);
        }
        let (lhs, floats) = (self.x86.in_register(asm, *lhs), packed(&self.shape));
        for (index, sum) in sums.iter().enumerate() {
            emit!(asm, "vfmadd231{floats} {sum}, {lhs}, {}", memory(rhs + index * self.x86.bytes));
        }
    }

    fn staged_row_bytes(&self) -> Option<usize> {
        (self.shape.lhs.bits() < 32).then_some(4)
    }

    fn stage(&self, asm: &mut Asm, from: Address, to: Address) {
        let rows = self.shape.block.rows;
        if rows == self.x86.lanes() {
            let widened = self.load_vector(asm, from);
            self.x86.store(asm, widened, to);
        } else {
            self.x86.widen(asm, self.shape.lhs, from, to, 2 * rows);
        }
    }
}

impl Turnable for Fma {
    fn rhs(vectors: Vec<Reg>) -> Vec<Reg> {
        vectors
    }
}
