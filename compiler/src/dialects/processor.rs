//! The processor interface: one view of the ops that ask where in a grid they run.

use super::{Definition, op};
use crate::error::{Result, ensure};
use crate::ir::{Attribute, Draft, Op, OpKind};
use crate::syntax::{Parser, emit};

const AXES: [&str; 3] = ["x", "y", "z"];

/// A question about one axis of a grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Processor {
    pub level: Level,
    pub quantity: Quantity,
    /// 0, 1 or 2, for x, y or z.
    pub axis: usize,
}

/// Which processors are meant: the workgroups of a grid, or the threads of a workgroup.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Level {
    Workgroup,
    Thread,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Quantity {
    Id,
    Count,
    /// How much of the workload each one takes.
    TileSize,
}

impl Processor {
    pub fn of(op: &Op) -> Option<Self> {
        question(op.kind).map(|(level, quantity)| Self { level, quantity, axis: axis(op) })
    }

    /// The answer, if every processor of `grid` gets the same and it is known.
    pub fn constant(self, grid: &Grid<Option<usize>>) -> Option<usize> {
        let (count, tile) = match self.level {
            Level::Workgroup => (grid.count[self.axis], grid.tile[self.axis]),
            Level::Thread => (grid.tile[self.axis], Some(1)),
        };
        match self.quantity {
            Quantity::Id => (count == Some(1)).then_some(0),
            Quantity::Count => count,
            Quantity::TileSize => tile,
        }
    }
}

/// Workgroups along x, y and z. A size is an `Option` where it may not be known yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Grid<Size = usize> {
    pub count: [Size; 3],
    /// The workgroup size.
    pub tile: [Size; 3],
}

impl Grid {
    /// The fewest workgroups that cover `workload`. No tile may be 0.
    pub fn covering(workload: [usize; 3], tile: [usize; 3]) -> Self {
        Self { count: [0, 1, 2].map(|axis| workload[axis].div_ceil(tile[axis])), tile }
    }

    /// The id of each workgroup, x fastest.
    pub fn ids(&self) -> impl Iterator<Item = [usize; 3]> + use<> {
        let [x, y, z] = if self.count.contains(&0) { [0; 3] } else { self.count };
        (0..z).flat_map(move |k| (0..y).flat_map(move |j| (0..x).map(move |i| [i, j, k])))
    }

    pub fn known(&self) -> Grid<Option<usize>> {
        Grid { count: self.count.map(Some), tile: self.tile.map(Some) }
    }
}

/// The sizes along x, y and z, where those that `sizes` lacks are `one`.
pub(crate) fn along_axes<Size: Copy>(sizes: &[Size], one: Size) -> [Size; 3] {
    [0, 1, 2].map(|axis| sizes.get(axis).copied().unwrap_or(one))
}

fn question(kind: OpKind) -> Option<(Level, Quantity)> {
    use {Level::*, Quantity::*};
    Some(match kind {
        OpKind::ThreadId => (Thread, Id),
        OpKind::BlockDim => (Thread, Count),
        OpKind::FlowWorkgroupId | OpKind::HalWorkgroupId => (Workgroup, Id),
        OpKind::FlowWorkgroupCount | OpKind::HalWorkgroupCount => (Workgroup, Count),
        OpKind::FlowWorkgroupSize | OpKind::HalWorkgroupSize => (Workgroup, TileSize),
        _ => return None,
    })
}

fn axis(op: &Op) -> usize {
    op.attributes.size("axis").unwrap_or_default()
}

pub(super) fn define(kind: OpKind) -> Option<Definition> {
    let template = match question(kind)?.0 {
        Level::Thread => " {custom}| upper_bound {size upper_bound}|{attributes}{gives index}",
        Level::Workgroup => "[{size axis}]| upper_bound {size upper_bound}|{attributes} : {result}",
    };
    let asks = op("-> index", template).parse(parse_letter).print(|p, op| emit!(p, AXES[axis(op)]));
    Some(asks.shows(&["axis"]).verify(|_, op| {
        ensure!(axis(op) < AXES.len(), "needs an axis of 0, 1 or 2, found {}", axis(op));
        Ok(())
    }))
}

fn parse_letter(p: &mut Parser, op: Draft) -> Result<Draft> {
    let axis =
        AXES.iter().position(|axis| p.eat(axis)).ok_or_else(|| p.expected("`x`, `y` or `z`"))?;
    Ok(op.with("axis", Attribute::from_size(axis)))
}
