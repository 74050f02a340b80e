//! Takes the codes of quantized weights out of the bytes that they share.

use crate::asm::{Address, Asm, Reg};
use crate::recipe::{Recipe, Shape};
use crate::scaling::{Constant, Scalable, Scaling, Weights};
use std::collections::BTreeMap;
use tilewright_spec::quantization::{Codes, Field};

/// The constants for one kind of code.
pub struct Unpacker<'a> {
    shape: &'a Shape,
    scaling: &'a dyn Scaling,
    codes: Codes,
    masks: BTreeMap<u8, Constant>,
    table: Option<Constant>,
}

impl<'a> Unpacker<'a> {
    pub fn new(
        asm: &mut Asm,
        shape: &'a Shape,
        scaling: &'a dyn Scaling,
        weights: &Weights,
    ) -> Self {
        let (codes, mut masks, mut table) = (weights.scheme.codes, BTreeMap::new(), None);
        for field in codes.bundle().concat().iter().filter(|_| codes != Codes::Eight) {
            masks
                .entry(field.mask)
                .or_insert_with(|| scaling.mask(asm, field.mask, codes == Codes::Four));
        }
        if let Codes::Table(integers) = codes {
            let bytes = integers.map(|it| (i16::from(it) + weights.products.lift) as u8);
            let word = |index: usize| u32::from_le_bytes(bytes.as_chunks().0[index]);
            table = Some(scaling.table(asm, [0, 1, 2, 3].map(word)));
        }
        Self { shape, scaling, codes, masks, table }
    }

    /// The recipes that do a bundle, one after the other. Only for plain nibbles are there the registers
    /// to take two steps from one load.
    pub fn recipes<R>(&'a self, bytes: &'a R) -> impl Iterator<Item = Unpacked<'a, R>> {
        let together = if self.codes == Codes::Four { 2 } else { 1 };
        self.codes.bundle().chunks(together).map(move |steps| Unpacked {
            unpacker: self,
            bytes,
            steps,
        })
    }
}

/// Some steps of a recipe for bytes. Its RHS is the start of their bundle.
pub struct Unpacked<'a, R> {
    unpacker: &'a Unpacker<'a>,
    bytes: &'a R,
    steps: &'static [&'static [Field]],
}

impl<R> Unpacked<'_, R> {
    /// The bytes of the LHS that the first `count` of them take.
    fn lhs_bytes(&self, count: usize) -> usize {
        count * self.unpacker.shape.tile.m0 * self.unpacker.shape.lhs_row_bytes()
    }

    /// The same for all of them.
    pub fn lhs_step(&self) -> usize {
        self.lhs_bytes(self.steps.len())
    }
}

impl<R: Scalable> Recipe for Unpacked<'_, R> {
    type Lhs = Vec<R::Lhs>;
    type Rhs = Vec<R::Rhs>;

    fn load_lhs(&self, asm: &mut Asm, rows: &[Address]) -> Self::Lhs {
        let rows = |step| Vec::from_iter(rows.iter().map(|&row| row + self.lhs_bytes(step)));
        (0..self.steps.len()).map(|step| self.bytes.load_lhs(asm, &rows(step))).collect()
    }

    fn load_rhs(&self, asm: &mut Asm, at: Address) -> Self::Rhs {
        let Unpacker { shape, scaling, codes, masks, table } = self.unpacker;
        if *codes == Codes::Eight {
            return vec![self.bytes.load_rhs(asm, at)];
        }
        let (mut tiles, mut steps) = (BTreeMap::new(), Vec::new());
        for fields in self.steps {
            let mut step = Vec::new();
            for &field in *fields {
                let tile = tiles.entry(field.tile).or_insert_with(|| {
                    let skipped =
                        (field.tile > 0).then(|| shape.per_column(asm, field.tile * shape.tile.k0));
                    let at = skipped.map_or(at, |skipped| asm.past(at, skipped));
                    self.bytes.load_tile(asm, at)
                });
                let take = |(index, &bytes)| {
                    scaling.take(asm, bytes, field, masks[&field.mask], step.get(index).copied())
                };
                step = Vec::from_iter(tile.iter().enumerate().map(take));
            }
            if let Some(table) = *table {
                step.iter_mut().for_each(|codes| *codes = scaling.look_up(asm, table, *codes));
            }
            steps.push(step);
        }
        self.bytes.steps(asm, steps)
    }

    fn multiply_add(&self, asm: &mut Asm, sums: &[Reg], lhs: &Self::Lhs, rhs: &Self::Rhs) {
        lhs.iter().zip(rhs).for_each(|(lhs, rhs)| self.bytes.multiply_add(asm, sums, lhs, rhs));
    }

    fn group(&self) -> usize {
        self.bytes.group()
    }
}
