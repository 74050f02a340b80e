//! Running one dispatch: cutting its outputs among workgroups, and what each of those does.

use std::{mem, ops::Range};

use super::machine::{Input, Machine, Output};
use super::{Memory, Run, loops};
use crate::dialects::Grid;
use crate::error::Result;
use crate::program::{Dispatch, Known, Work, Workgroups};

/// One workgroup's part of a dispatch.
struct Share<'a> {
    /// Along the first dimensions of the whole outputs.
    ranges: Vec<Range<usize>>,
    outputs: Vec<Output<'a>>,
}

impl<M: Machine> Run<'_, M> {
    pub(super) fn dispatch_all(&mut self, dispatches: &[Dispatch]) -> Result<()> {
        dispatches.iter().try_for_each(|dispatch| {
            let outcome = match &dispatch.work {
                Work::Workgroups(workgroups) => self.workgroups(workgroups),
                _ => self.dispatch(dispatch),
            };
            outcome.map_err(|error| error.at(dispatch.origin.span))
        })
    }

    fn dispatch(&mut self, dispatch: &Dispatch) -> Result<()> {
        let places = dispatch.outputs.iter().map(|view| self.program.place(view));
        let mut written: Vec<_> = places.filter_map(|at| self.memory.remove_entry(&at)).collect();
        let outputs = dispatch.outputs.iter().zip(&mut written);
        let outputs = outputs.map(|(view, (_, tensor))| self.window(view, tensor.bytes_mut()));
        let shares = cut(outputs.collect::<Result<_>>()?, &self.sizes(&dispatch.tile)?);
        let inputs = dispatch.inputs.iter().map(|view| self.input(view));
        let inputs = inputs.collect::<Result<Vec<_>>>()?;
        let outcomes =
            self.machine.launch(shares, |share| self.work(&dispatch.work, &inputs, share));
        self.memory.extend(written);
        outcomes.into_iter().collect()
    }

    fn work(&self, work: &Work, inputs: &[Input], share: Share) -> Result<()> {
        let (machine, Share { ranges, mut outputs }) = (self.machine, share);
        if let Work::Loops(nest) = work {
            return loops::run(nest, &self.sizes(&nest.reductions)?, inputs, &ranges, outputs);
        }
        let mut out = outputs.remove(0);
        match work {
            Work::Matmul(product) => return machine.matmul(product, inputs, out),
            Work::Prepack(ty) => return machine.prepack(*ty, &inputs[0], out.data),
            Work::Store(size) => {
                out.data[..8].copy_from_slice(&self.value(*size).to_le_bytes());
                return Ok(());
            }
            _ => {}
        }
        for (position, member) in ranges[0].clone().enumerate() {
            let rows_of = |input: usize, rows: Range<usize>| {
                let mut matrix = inputs[input].clone().member(member);
                matrix.narrow(0, rows);
                matrix
            };
            let (out, Range { start, end }) = (out.borrowed().member(position), ranges[1].clone());
            match *work {
                Work::Pack { transposed, padding } => {
                    let height = out.shape[2 + usize::from(transposed)];
                    machine.pack(rows_of(0, start * height..end * height), out, transposed, padding)
                }
                Work::Unpack { transposed } => {
                    let height = inputs[0].shape[3 + usize::from(transposed)];
                    let packed = rows_of(0, start / height..end.div_ceil(height));
                    machine.unpack(packed, out, transposed)
                }
                Work::Mmt4d(call) => {
                    machine.mmt4d(call, rows_of(0, start..end), rows_of(1, ranges[2].clone()), out)
                }
                _ => unreachable!("all other work is done whole"),
            }?;
        }
        Ok(())
    }

    /// Runs the bodies a few at a time, and then their stores in the order of the ids. So even
    /// stores that overlap give the same result on any number of threads.
    fn workgroups(&mut self, workgroups: &Workgroups) -> Result<()> {
        let Workgroups { grid, count, body, stores } = workgroups;
        let count = [self.size(count[0])?, self.size(count[1])?, self.size(count[2])?];
        let mut ids = Grid::covering(count, [1; 3]).ids().peekable();
        while ids.peek().is_some() {
            let wave = ids.by_ref().take(4 * self.machine.threads()).collect();
            let outcomes = self.machine.launch(wave, |id| -> Result<_> {
                let outer = [&self.outer[..], &[&self.memory]].concat();
                let mut run =
                    Run { values: self.values.clone(), memory: Memory::new(), outer, ..*self };
                run.enter(body, Known::PerWorkgroup(*grid), id)?;
                run.dispatch_all(&body.dispatches)?;
                Ok((run.values, run.memory))
            });
            for outcome in outcomes {
                let (values, scratch) = outcome?;
                self.values = values;
                self.memory.extend(scratch);
                self.dispatch_all(stores)?;
            }
        }
        Ok(())
    }
}

/// Gives each workgroup the bytes from its first element to that of the next.
fn cut<'a>(mut outputs: Vec<Output<'a>>, tile: &[usize]) -> Vec<Share<'a>> {
    let shape = outputs[0].shape.clone();
    if shape.contains(&0) {
        return Vec::new();
    }
    let axes = |sizes: &[usize]| {
        [1, 2, 3].map(|back| tile.len().checked_sub(back).map_or(1, |dimension| sizes[dimension]))
    };
    let ids: Vec<_> = Grid::covering(axes(&shape), axes(tile)).ids().collect();
    let share = |id: &[usize; 3]| {
        let range = |dimension: usize| {
            let start = id[tile.len() - 1 - dimension] * tile[dimension];
            start..shape[dimension].min(start.saturating_add(tile[dimension]))
        };
        let ranges: Vec<_> = (0..tile.len()).map(range).collect();
        let take_end = |output: &mut Output<'a>| {
            let mut part = output.within(());
            ranges.iter().enumerate().for_each(|(i, range)| part.narrow(i, range.clone()));
            // Two 4-bit elements share a byte, so such an output has one workgroup.
            let start = part.element.bytes().map_or(0, |bytes| bytes * mem::take(&mut part.offset));
            part.within(output.data.split_off_mut(start..).expect("a view lies in its buffer"))
        };
        Share { outputs: outputs.iter_mut().map(take_end).collect(), ranges }
    };
    let mut shares: Vec<_> = ids.iter().rev().map(share).collect();
    shares.reverse();
    shares
}
