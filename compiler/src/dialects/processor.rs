//! The processor interface: one view of the ops that ask where in a grid they run.

use super::{Definition, OpKind, USUAL};
use crate::{
    Scalar,
    error::{Error, Result, ensure},
    ir::{Attribute, Draft, Op, Type},
    syntax::{Parser, emit},
};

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
        use {Level::*, Quantity::*};
        let (level, quantity) = match op.kind {
            OpKind::ThreadId => (Thread, Id),
            OpKind::BlockDim => (Thread, Count),
            OpKind::FlowWorkgroupId | OpKind::HalWorkgroupId => (Workgroup, Id),
            OpKind::FlowWorkgroupCount | OpKind::HalWorkgroupCount => (Workgroup, Count),
            OpKind::FlowWorkgroupSize | OpKind::HalWorkgroupSize => (Workgroup, TileSize),
            _ => return None,
        };
        Some(Self { level, quantity, axis: axis(op) })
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

/// One workgroup of a grid, which on a CPU is one thread.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Workgroup {
    pub grid: Grid,
    pub id: [usize; 3],
}

impl Workgroup {
    pub fn answer(&self, question: Processor) -> usize {
        let id = if question.level == Level::Workgroup { self.id[question.axis] } else { 0 };
        question.constant(&self.grid.known()).unwrap_or(id)
    }
}

/// The sizes along x, y and z, where those that `sizes` lacks are `one`.
pub(crate) fn along_axes<Size: Copy>(sizes: &[Size], one: Size) -> [Size; 3] {
    [0, 1, 2].map(|axis| sizes.get(axis).copied().unwrap_or(one))
}

fn axis(op: &Op) -> usize {
    op.attributes.sizes("dimension")[0]
}

fn along(op: Draft, axis: usize) -> Result<Draft> {
    ensure!(axis < AXES.len(), "expected an axis of 0, 1 or 2, found {axis}");
    Ok(op.with("dimension", Attribute::from_sizes(&[axis])))
}

/// Skips what the op promises about its answer, and any attributes.
fn parse_hints(p: &mut Parser, op: Draft) -> Result<Draft> {
    if p.eat("upper_bound") {
        p.size()?;
    }
    if p.at("{") {
        p.dictionary()?;
    }
    Ok(op)
}

/// `name[0] : index`.
const fn numbered(name: &'static str) -> Definition {
    Definition {
        name,
        inherent: &["dimension"],
        parse: |p, op| {
            let axis = p.within("[]", |p| p.size())?;
            let op = parse_hints(p, op)?;
            along(p.index_result(op)?, axis)
        },
        print: |p, op| emit!(p, "[", axis(op), "] : index"),
        result_name: |op| {
            let stem = op.name().splitn(3, '.').last()?.replace('.', "_");
            Some(format!("{stem}_{}", AXES[axis(op)]))
        },
        evaluate: |frame, op| {
            let answer = frame.workgroup.zip(Processor::of(op)).map(|(at, op)| at.answer(op));
            let answer = answer.ok_or_else(|| Error::new("can run only in a dispatch"))?;
            Ok(vec![Scalar::index(answer as i64).into()])
        },
        ..USUAL
    }
}

/// `name x`.
const fn lettered(name: &'static str) -> Definition {
    Definition {
        parse: |p, op| {
            let axis = AXES.iter().position(|axis| p.eat(axis));
            let axis = axis.ok_or_else(|| p.expected("`x`, `y` or `z`"))?;
            along(parse_hints(p, op)?.returning(Type::INDEX), axis)
        },
        print: |p, op| emit!(p, " ", AXES[axis(op)]),
        ..numbered(name)
    }
}

pub(super) static THREAD_ID: Definition = lettered("gpu.thread_id");
pub(super) static BLOCK_DIM: Definition = lettered("gpu.block_dim");
pub(super) static FLOW_ID: Definition = numbered("flow.dispatch.workgroup.id");
pub(super) static FLOW_COUNT: Definition = numbered("flow.dispatch.workgroup.count");
pub(super) static FLOW_SIZE: Definition = numbered("flow.dispatch.workgroup.size");
pub(super) static HAL_ID: Definition = numbered("hal.interface.workgroup.id");
pub(super) static HAL_COUNT: Definition = numbered("hal.interface.workgroup.count");
pub(super) static HAL_SIZE: Definition = numbered("hal.interface.workgroup.size");
