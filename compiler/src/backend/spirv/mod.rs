//! A program as one Vulkan compute shader. Each thread computes whole elements of the results,
//! straight from the arguments, so the shader needs no other memory and no barrier.

mod elements;
mod limits;
mod scalars;
mod shader;

use self::{elements::Elements, shader::Shader};
use crate::analysis::launch;
use crate::data::ElementType;
use crate::dialects::Grid;
use crate::error::{Result, ensure};
use crate::ir::{Ir, Op};
use crate::program::Program;

/// The most elements in a tensor, and threads in a grid: so that 32 bits can count their bytes.
const MAX_COUNT: usize = 1 << 30;

pub(crate) fn grid(ir: &Ir, function: &Op) -> Result<Grid<Option<usize>>> {
    match function.attributes.has(launch::EXPORT) {
        true => launch::lists(function).and_then(|_| launch::static_grid(ir, function)),
        // Every device allows twice as many threads.
        false => Ok(Grid { count: [None; 3], tile: [Some(64), Some(1), Some(1)] }),
    }
}

/// The module's words, and what it needs of a device.
pub(crate) fn emit(
    program: &Program,
    grid: Grid<Option<usize>>,
) -> Result<(Vec<u32>, Vec<String>)> {
    count(grid.count.into_iter().chain(grid.tile).flatten(), "threads")?;
    let (arguments, mut buffers) = (program.inputs().len(), Vec::new());
    for ty in program.inputs().iter().chain(program.outputs()) {
        let is_stored = matches!(ty.element, ElementType::F32 | ElementType::I32);
        ensure!(is_stored, "can pass only f32 and i32 to SPIR-V, not {ty:#}");
        ensure!(ty.dynamic_count() == 0, "needs static sizes for SPIR-V, not {ty:#}");
        buffers.push(count(ty.shape.iter().flatten().copied(), &format!("elements in {ty:#}"))?);
    }
    let mut shader = Shader::new(grid, buffers.len())?;
    let (thread, threads) = shader.thread_and_count()?;
    for (result, &count) in buffers[arguments..].iter().enumerate() {
        let range = [thread, shader.size(count), threads];
        Elements::new(program, &mut shader).store(result, arguments + result, range)?;
    }
    Ok((shader.finish()?, limits::exceeded(grid, &buffers)))
}

/// The product of some sizes, if that of any of them is within the limit.
fn count(sizes: impl Iterator<Item = usize> + Clone, what: &str) -> Result<usize> {
    let most = sizes.clone().fold(1, |count: usize, size| count.saturating_mul(size.max(1)));
    ensure!(most <= MAX_COUNT, "has more than {MAX_COUNT} {what}, which is too many for SPIR-V");
    Ok(sizes.product())
}
