//! The launch of an exported function, and folding the processor ops that a launch decides.

use crate::{
    dialects::{Grid, Processor, Workgroups, along_axes},
    error::{Error, Result, ensure},
    ir::{Attribute, Ir, Op, OpId},
    module::Path,
};

pub(crate) const EXPORT: &str = "iree.executable.export";
const WORKLOAD: &str = "iree.executable.workload";
const WORKGROUP_SIZE: &str = "iree.executable.workgroup_size";

/// How many threads `function` is launched with along each axis, less trailing ones.
fn launch_size(function: &Op) -> Result<Vec<usize>> {
    let mut sizes = sizes(function, WORKLOAD)?;
    while let [_, .., 1] = sizes[..] {
        sizes.pop();
    }
    Ok(sizes)
}

fn sizes(function: &Op, name: &str) -> Result<Vec<usize>> {
    let missing = |name| Error::new(format!("lacks the attribute `{name}`"));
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

/// The workgroups that cover the launch size of `function`.
pub(crate) fn grid(function: &Op) -> Result<Grid> {
    let (workload, tile) = (launch_size(function)?, sizes(function, WORKGROUP_SIZE)?);
    Ok(Grid::covering(along_axes(&workload, 1), along_axes(&tile, 1)))
}

/// As much of [`grid`] as the attributes that `function` has decide.
fn static_grid(function: &Op) -> Result<Grid<Option<usize>>> {
    let read = |name| match function.attributes.get(EXPORT).and(function.attributes.get(name)) {
        Some(_) => sizes(function, name).map(|sizes| along_axes(&sizes, 1).map(Some)),
        None => Ok([None; 3]),
    };
    let (workload, tile) = (read(WORKLOAD)?, read(WORKGROUP_SIZE)?);
    let count = |axis: usize| match workload[axis]? {
        1 => Some(1),
        size => Some(size.div_ceil(tile[axis]?)),
    };
    Ok(Grid { count: [0, 1, 2].map(count), tile })
}

/// Writes down on a function how it is launched.
pub(super) fn annotate(ir: &mut Ir, path: &Path) -> Result<()> {
    let function = path.function;
    let op = &ir[function];
    let read = || Ok([launch_size(op)?, sizes(op, WORKGROUP_SIZE)?, grid(op)?.count.to_vec()]);
    let lists = read().map_err(|error| op.blame(error))?;
    for (name, list) in ["launch_size", "workgroup_size", "workgroup_count"].into_iter().zip(lists)
    {
        ir[function].attributes.set(name, Attribute::from_sizes(&list));
    }
    Ok(())
}

/// Replaces each processor op whose answer is known, in the body of a function or a dispatch.
pub(super) fn fold(ir: &mut Ir, owner: OpId) -> Result<()> {
    let op = &ir[owner];
    let grid = Workgroups::of(op).map_or_else(|| static_grid(op), |view| Ok(view.static_grid(ir)));
    let (grid, body) = (grid.map_err(|error| op.blame(error))?, op.regions[0]);
    let answer = |op: &Op| Processor::of(op)?.constant(&grid);
    ir.rewrite(body, |b, op| Ok(answer(op).map(|answer| vec![b.index(answer)]))).map(drop)
}
