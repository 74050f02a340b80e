//! The grid on which an exported function, or a dispatch, is launched.

use crate::dialects::{Grid, Workgroups, along_axes};
use crate::error::{Result, ensure, error};
use crate::ir::{Attribute, Ir, Op};

pub(crate) const EXPORT: &str = "iree.executable.export";
const WORKLOAD: &str = "iree.executable.workload";
const WORKGROUP_SIZE: &str = "iree.executable.workgroup_size";

fn sizes(function: &Op, name: &str) -> Result<Vec<usize>> {
    let missing = |name| error!("lacks the attribute `{name}`");
    function.attributes.get(EXPORT).ok_or_else(|| missing(EXPORT))?;
    let entries = match function.attributes.get(name).ok_or_else(|| missing(name))? {
        Attribute::Dense(dense)
            if matches!(dense.shape()[..], [1..=3]) && !dense.ty.element.is_float() =>
        {
            let tensor = dense.tensor()?;
            (0..tensor.len()).map(|i| tensor.get(i).to_i64()).collect()
        }
        _ => Vec::new(),
    };
    let is_valid = entries.iter().min().is_some_and(|&least| least > 0);
    ensure!(is_valid, "needs `{name}` to be a dense list of 1 to 3 positive integers");
    Ok(entries.into_iter().map(|entry| entry as usize).collect())
}

/// The threads that `function` is launched with along each axis, less trailing ones; the size of its
/// workgroups; and how many of those cover the threads.
pub(crate) fn lists(function: &Op) -> Result<[Vec<usize>; 3]> {
    let (mut threads, tile) = (sizes(function, WORKLOAD)?, sizes(function, WORKGROUP_SIZE)?);
    while let [_, .., 1] = threads[..] {
        threads.pop();
    }
    let count = Grid::covering(along_axes(&threads, 1), along_axes(&tile, 1)).count.into();
    Ok([threads, tile, count])
}

/// As much of the grid of a dispatch or a function as is known before it runs.
pub(crate) fn static_grid(ir: &Ir, op: &Op) -> Result<Grid<Option<usize>>> {
    if let Some(dispatch) = Workgroups::of(op) {
        return Ok(dispatch.static_grid(ir));
    }
    let read = |name| match op.attributes.has(EXPORT) && op.attributes.has(name) {
        true => sizes(op, name).map(|it| along_axes(&it, 1).map(Some)).map_err(|it| op.blame(it)),
        false => Ok([None; 3]),
    };
    let (workload, tile) = (read(WORKLOAD)?, read(WORKGROUP_SIZE)?);
    let count = |axis: usize| match workload[axis]? {
        1 => Some(1),
        size => Some(size.div_ceil(tile[axis]?)),
    };
    Ok(Grid { count: [0, 1, 2].map(count), tile })
}
