//! Running the body of a dispatch for each workgroup in turn. On a CPU a workgroup is one thread.

use super::{Datum, Frame};
use crate::data::{Tensor, as_size};
use crate::dialects::{Grid, Level, Port, Processor, Workgroups, along_axes};
use crate::error::{Result, error};

impl Frame<'_> {
    pub(super) fn workgroups(&self, op: &Workgroups) -> Result<Vec<Datum>> {
        let mut counts: Vec<_> = op.workload.iter().map(|&size| self.datum(size).clone()).collect();
        if let Some(count) = op.count {
            counts = self.call(count, &counts, None)?;
        }
        let size =
            |it: &Datum| if let Datum::Scalar(it) = it { as_size(it.to_i64()) } else { Ok(0) };
        let counts = counts.iter().map(size).collect::<Result<Vec<_>>>()?;
        let grid = Grid::covering(along_axes(&counts, 1), [1; 3]);

        let capture = |port: &Port| match self.datum(port.value) {
            Datum::Tensor(tensor) => Datum::memory_of(Tensor::clone(tensor)),
            scalar => scalar.clone(),
        };
        let mut arguments: Vec<_> = op.captures.iter().map(capture).collect();
        for result in op.results.iter().filter(|result| op.tied(result).is_none()) {
            let ty = self.ir.tensor(result.value)?;
            let shape = self.sizes(&ty.with_dims(result.dims)?)?;
            arguments.push(Datum::memory_of(Tensor::zeros(ty.element, &shape)?));
        }
        grid.ids().try_for_each(|id| self.call(op.body, &arguments, Some((grid, id))).map(drop))?;
        let contents = |result: &Port| match &arguments[result.argument] {
            Datum::Memory(memory) => memory.borrow().clone().into(),
            other => other.clone(),
        };
        Ok(op.results.iter().map(contents).collect())
    }

    pub(super) fn answer(&self, question: Processor) -> Result<usize> {
        let (grid, id) = self.workgroup.ok_or_else(|| error!("can run only in a dispatch"))?;
        let id = if question.level == Level::Workgroup { id[question.axis] } else { 0 };
        Ok(question.constant(&grid.known()).unwrap_or(id))
    }
}
