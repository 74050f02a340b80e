//! A function as one Vulkan compute shader. Each thread computes whole elements of the results,
//! straight from the arguments, so the shader needs no other memory and no barrier.

mod elements;
mod limits;
mod scalars;
mod shader;

use self::{elements::Elements, shader::Shader};
use crate::{
    ElementType, Module,
    dialects::Grid,
    error::{Result, ensure},
    ir::{Ir, Op, Value},
    passes::launch,
};

/// That of a function that is not exported. Every device allows twice as many threads.
const DEFAULT_GRID: Grid<Option<usize>> =
    Grid { count: [None; 3], tile: [Some(64), Some(1), Some(1)] };

/// The most elements in a tensor, and threads in a grid: so that 32 bits can count their bytes.
const MAX_COUNT: usize = 1 << 30;

impl Module {
    /// The words of a Vulkan compute module for a function. This needs the `spirv` feature.
    ///
    /// Its entry point is `main`. The arguments, and then the results, are the storage buffers of
    /// set 0. Any number of workgroups computes the results, unless the function is exported with
    /// a launch size.
    pub fn to_spirv(&self, name: Option<&str>) -> Result<Vec<u32>> {
        Ok(self.to_spirv_with_remarks(name)?.0)
    }

    /// The same, with a remark for each limit of Vulkan's that a device need not have so high.
    #[doc(hidden)]
    pub fn to_spirv_with_remarks(&self, name: Option<&str>) -> Result<(Vec<u32>, Vec<String>)> {
        let path = self.find(name)?;
        let (op, function) = (&self.ir[path.function], self.function(&path));
        let emitted = emit(&self.ir, op, function.arguments, function.results);
        let (words, needs) = emitted.map_err(|error| op.blame(error).within(&self.source))?;
        Ok((words, needs.iter().map(|need| self.source.remark(need, op.span)).collect()))
    }
}

/// The module's words, and what it needs of a device.
fn emit(
    ir: &Ir,
    function: &Op,
    arguments: &[Value],
    results: &[Value],
) -> Result<(Vec<u32>, Vec<String>)> {
    let grid = if function.attributes.get(launch::EXPORT).is_some() {
        launch::grid(function)?.known()
    } else {
        DEFAULT_GRID
    };
    let sizes: Vec<_> = grid.count.into_iter().chain(grid.tile).flatten().collect();
    ensure!(fits(&sizes), "has more than {MAX_COUNT} threads, which is too many for SPIR-V");
    let mut buffers = Vec::new();
    for &value in arguments.iter().chain(results) {
        let ty = ir.tensor(value)?;
        let is_stored = matches!(ty.element, ElementType::F32 | ElementType::I32);
        ensure!(is_stored, "can pass only f32 and i32 to SPIR-V, not {ty:#}");
        buffers.push(shape(ir, value)?.iter().product());
    }

    let mut shader = Shader::new(grid, arguments.len(), results.len())?;
    let (thread, threads) = shader.thread_and_count()?;
    let mut elements = Elements::new(ir, &mut shader, arguments);
    for (binding, &result) in (arguments.len()..).zip(results) {
        elements.store(result, binding, thread, threads)?;
    }
    Ok((shader.finish()?, limits::exceeded(grid, &buffers)))
}

fn fits(sizes: &[usize]) -> bool {
    sizes.iter().fold(1, |count: usize, &size| count.saturating_mul(size.max(1))) <= MAX_COUNT
}

/// The sizes of a tensor, or none for a scalar.
fn shape(ir: &Ir, value: Value) -> Result<Vec<usize>> {
    let Ok(ty) = ir.tensor(value) else { return Ok(Vec::new()) };
    let sizes: Vec<_> = ty.shape.iter().flatten().copied().collect();
    ensure!(sizes.len() == ty.rank(), "needs static sizes for SPIR-V, not {ty:#}");
    ensure!(
        fits(&sizes),
        "has more than {MAX_COUNT} elements in {ty:#}, which is too many for SPIR-V"
    );
    Ok(sizes)
}
