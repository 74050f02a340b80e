//! Where an mmt4d kernel finds its operands, and the pointers that it walks them with.

use super::{Cursor, walk};
use crate::asm::{Address, Asm, Reg, Stride};
use crate::recipe::{Preparation, Shape, Shuffles};
use tilewright_spec::catalog::Rhs;

/// The strides of a kernel's operands, in bytes. Those of a step cover `depth` steps.
#[derive(Clone, Copy)]
pub struct Layout {
    /// How many steps the recipe takes at once.
    pub(super) depth: usize,
    /// From row to row within a tile of the LHS. A strided LHS has an address for each row.
    pub(super) lhs_row: usize,
    pub(super) lhs_step: usize,
    pub(super) rhs_step: Stride,
    /// From row to row of the result, unless the call says.
    out_row: Option<Stride>,
    out_panel: Stride,
    /// Whether the RHS needs no prefetching: it was written just now, or each column is a stream.
    pub(super) rhs_is_near: bool,
    /// The loads and stores with which to leave a packed copy of the RHS at `call.copy`.
    pub(super) copier: Option<&'static dyn Shuffles>,
    /// Whether the kernel walks along the rows of the RHS, and not down its columns.
    pub(super) is_swept: bool,
}

impl Layout {
    /// Tiles as mmt4d defines them.
    pub fn packed(asm: &mut Asm, shape: &Shape) -> Self {
        let (ty, tile) = (shape.ty, shape.tile);
        Self {
            depth: 1,
            rhs_is_near: false,
            copier: None,
            is_swept: false,
            lhs_row: shape.lhs_row_bytes(),
            lhs_step: tile.m0 * shape.lhs_row_bytes(),
            rhs_step: shape.per_column(asm, ty.rhs().bytes(tile.k0)),
            out_row: Some(shape.per_column(asm, ty.out().bytes(1))),
            out_panel: shape.per_column(asm, ty.out().bytes(tile.m0)),
        }
    }

    /// Operands as `P` rewrites them, and a result in tiles.
    pub fn prepared<P: Preparation>(asm: &mut Asm, shape: &Shape) -> Self {
        Self {
            depth: P::DEPTH,
            rhs_is_near: true,
            lhs_row: P::ROW_BYTES,
            lhs_step: P::DEEP_ROW_BYTES * shape.tile.m0,
            rhs_step: Stride::Fixed(P::DEEP_ROW_BYTES * shape.tile.n0),
            ..Self::packed(asm, shape)
        }
    }

    /// Tiles of bytes. Several steps read each tile of the RHS, so none of them moves on from it.
    pub fn quantized(asm: &mut Asm, shape: &Shape) -> Self {
        Self { rhs_step: Stride::Fixed(0), ..Self::packed(asm, shape) }
    }

    /// Operands with strides from the call.
    pub fn strided(asm: &mut Asm, shape: &Shape, copier: Option<&'static dyn Shuffles>) -> Self {
        Self {
            depth: 1,
            rhs_is_near: shape.rhs != Rhs::Panels,
            copier,
            is_swept: false,
            lhs_row: 0,
            lhs_step: shape.lhs_row_bytes(),
            rhs_step: match shape.rhs {
                Rhs::Panels => Stride::Held(asm.field("rhs_step")),
                Rhs::Turned | Rhs::Split => Stride::Fixed(shape.ty.rhs().bytes(shape.tile.k0)),
            },
            out_row: None,
            out_panel: shape.per_column(asm, shape.ty.out().bytes(1)),
        }
    }

    /// Those of a matrix unit. Each of a block's rows is a whole tile, and all its strides are the call's.
    pub fn of_unit(asm: &mut Asm, shape: &Shape) -> Self {
        Self { out_panel: Stride::Held(asm.field("out_panel")), ..Self::strided(asm, shape, None) }
    }

    /// The same operands, for a sweep.
    pub fn swept(self) -> Self {
        Self { is_swept: true, ..self }
    }

    /// The pointers at the first step.
    pub(super) fn streams(&self, asm: &mut Asm, shape: &Shape) -> Streams {
        let [lhs, rhs] = ["lhs", "rhs"].map(|name| asm.field(name));
        let (mut rows, mut panels) = (vec![lhs.into()], vec![rhs]);
        if shape.strided && shape.block.rows > 1 {
            let stride = asm.machine.argument(asm, "lhs_row");
            rows = asm.machine.rows(asm, lhs, stride, shape.block.rows);
        }
        if shape.strided && shape.block.panels > 1 {
            let stride = Stride::Held(asm.machine.argument(asm, "rhs_panel"));
            let second = asm.past(rhs.into(), stride);
            walk(asm, second, stride, shape.block.panels - 1, |_, _, at| panels.push(at.base));
        } else {
            let panel = |index| asm.input(&format!("rhs{index}"), &format!("call.panel({index})"));
            panels.extend((1..shape.block.panels).map(panel));
        }
        let lhs_step = match shape.takes_any_strides {
            true => Stride::Held(asm.field("lhs_step")),
            false => Stride::Fixed(self.lhs_step),
        };
        let step = Stride::Fixed(shape.ty.rhs().bytes(shape.tile.n0));
        Streams {
            copy: self.copier.map(|copier| (copier, Cursor::new(asm.field("copy"), step))),
            lhs: rows.into_iter().map(|row: Address| Cursor::new(row, lhs_step)).collect(),
            rhs: panels.into_iter().map(|panel| Cursor::new(panel, self.rhs_step)).collect(),
        }
    }

    /// Visits each row of each panel of the block of the result at `out`.
    pub(super) fn each_result(
        &self,
        asm: &mut Asm,
        shape: &Shape,
        out: Reg,
        visit: impl Fn(&mut Asm, [usize; 2], Address),
    ) {
        let out_row = match self.out_row {
            None if shape.block.rows > 1 => Stride::Held(asm.machine.argument(asm, "out_row")),
            known => known.unwrap_or(Stride::Fixed(0)),
        };
        walk(asm, out.into(), out_row, shape.block.rows, |asm, row, at| {
            walk(asm, at, self.out_panel, shape.block.panels, |asm, panel, at| {
                visit(asm, [row, panel], at)
            });
        });
    }
}

/// The pointers that move along K.
#[derive(Clone)]
pub(super) struct Streams {
    /// One for a tile's rows together, or one for each strided row.
    lhs: Vec<Cursor>,
    rhs: Vec<Cursor>,
    copy: Option<(&'static dyn Shuffles, Cursor)>,
}

impl Streams {
    /// Where the first row is.
    pub fn lhs(&self) -> Address {
        self.lhs[0].at
    }

    /// Where each of `count` rows is, given the stride within a tile.
    pub fn rows(&self, count: usize, row_bytes: usize) -> Vec<Address> {
        (0..count)
            .map(|row| self.lhs.get(row).map_or(self.lhs() + row * row_bytes, |own| own.at))
            .collect()
    }

    /// Where each panel is.
    pub fn panels(&self) -> Vec<Address> {
        self.rhs.iter().map(|panel| panel.at).collect()
    }

    /// Loads a step of one panel, and moves on at once, so that the next load does not wait for that.
    pub fn take_panel<T>(
        &mut self,
        asm: &mut Asm,
        index: usize,
        load: impl Fn(&mut Asm, Address) -> T,
    ) -> T {
        let loaded = load(asm, self.rhs[index].at);
        if let Some((copier, to)) = &mut self.copy
            && let (Stride::Fixed(step), Stride::Fixed(vector)) =
                (to.step, copier.vector_bytes(asm, 1))
        {
            for offset in (0..step).step_by(vector) {
                let bytes = copier.load_row(asm, self.rhs[index].at + offset);
                copier.store_row(asm, bytes, to.at + offset);
            }
            to.advance(asm);
        }
        self.rhs[index].advance(asm);
        loaded
    }

    /// Moves the LHS on by a step.
    pub fn advance(&mut self, asm: &mut Asm) {
        self.lhs.iter_mut().for_each(|cursor| cursor.advance(asm));
    }

    /// Moves the RHS on by some steps, which were not taken with `take_panel`.
    pub fn advance_panels(&mut self, asm: &mut Asm, steps: usize) {
        self.rhs.iter_mut().for_each(|cursor| (0..steps).for_each(|_| cursor.advance(asm)));
    }

    /// Moves the RHS on by any stride.
    pub fn skip(&mut self, asm: &mut Asm, step: Stride) {
        for cursor in &mut self.rhs {
            let mut moved = Cursor { step, ..*cursor };
            moved.advance(asm);
            cursor.at = moved.at;
        }
    }

    /// Sets how far each step moves the LHS on.
    pub fn set_lhs_step(&mut self, bytes: usize) {
        self.lhs.iter_mut().for_each(|cursor| cursor.step = Stride::Fixed(bytes));
    }

    pub fn settle(&mut self, asm: &mut Asm) {
        let copy = self.copy.iter_mut().map(|(_, cursor)| cursor);
        self.lhs.iter_mut().chain(&mut self.rhs).chain(copy).for_each(|cursor| cursor.settle(asm));
    }
}
