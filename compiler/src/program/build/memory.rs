//! Finishing a program: dropping what nothing reads, splitting off the setup, and giving each
//! buffer a place.

use std::collections::{HashMap, HashSet};
use std::mem;

use super::Builder;
use crate::program::Work;
use crate::program::{Arithmetic, BufferId, Dispatch, Known, Place, Program, Size, Stage, View};

impl Builder<'_> {
    pub fn finish(mut self) -> Program {
        let is_result = |i: &usize| matches!(self.buffers[*i].place, Some(Place::Result(_)));
        let mut needed = (0..self.buffers.len()).filter(is_result).map(BufferId).collect();
        let dispatches = mem::take(&mut self.dispatches);
        let mut call = self.stage(Known::InCall, dispatches);
        let mut setup = self.stage(Known::AtSetup, Vec::new());
        self.sift(&mut call, &mut needed, &mut setup.dispatches);
        setup.dispatches.reverse();

        let read_by_calls: Vec<_> = buffers(&call.dispatches).collect();
        for buffer in read_by_calls {
            if self.buffers[buffer.0].known == Known::AtSetup {
                self.keep(buffer);
            }
        }
        buffers(&setup.dispatches).for_each(|buffer| self.place_literal(buffer));
        for (stage, word) in [(&mut setup, "setup"), (&mut call, "dispatch")] {
            self.share_scratch(stage, &[]);
            for (number, dispatch) in stage.dispatches.iter_mut().enumerate() {
                dispatch.name =
                    format!("{}_{word}_{number}_{}", self.program.signature.name, dispatch.name);
            }
        }
        for dispatch in &mut call.dispatches {
            if let Work::Workgroups(workgroups) = &mut dispatch.work {
                self.share_scratch(&mut workgroups.body, &workgroups.stores);
            }
        }
        let places = self.buffers.iter().map(|buffer| buffer.place).collect();
        Program { places, setup, call, ..self.program }
    }

    pub(super) fn stage(&self, when: Known, dispatches: Vec<Dispatch>) -> Stage {
        let requirements = self.requirements.get(&when).cloned().unwrap_or_default();
        Stage { requirements, scratch: Vec::new(), dispatches }
    }

    /// Keeps the dispatches that write what is `needed`. Those that depend on constants alone move
    /// to `setup`, last first.
    fn sift(&self, stage: &mut Stage, needed: &mut HashSet<BufferId>, setup: &mut Vec<Dispatch>) {
        for mut dispatch in mem::take(&mut stage.dispatches).into_iter().rev() {
            let checks = matches!(&dispatch.work, Work::Loops(it) if it.formula.checks());
            if !checks && !dispatch.outputs.iter().any(|view| needed.contains(&view.buffer)) {
                continue;
            }
            if let Work::Workgroups(workgroups) = &mut dispatch.work {
                needed.extend(buffers(&workgroups.stores));
                self.sift(&mut workgroups.body, needed, setup);
                let used = workgroups.body.dispatches.iter().chain(&workgroups.stores);
                let is_outer = |view: &&View| self.buffers[view.buffer.0].known <= Known::InCall;
                dispatch.inputs =
                    used.flat_map(|inner| &inner.inputs).filter(is_outer).cloned().collect();
            }
            needed.extend(dispatch.inputs.iter().map(|view| view.buffer));
            match self.buffers[dispatch.outputs[0].buffer.0].known {
                Known::AtSetup => setup.push(dispatch),
                _ => stage.dispatches.push(dispatch),
            }
        }
        stage.dispatches.reverse();
    }

    fn place_literal(&mut self, id: BufferId) {
        if let Some(literal) = self.buffers[id.0].literal.take() {
            self.program.literals.push(literal);
            self.place(id, Place::Literal(self.program.literals.len() - 1));
        }
    }

    /// Gives a constant buffer a place that outlasts the setup.
    fn keep(&mut self, id: BufferId) {
        self.place_literal(id);
        if self.buffers[id.0].place.is_none() {
            self.place(id, Place::Prepared(self.program.bytes.len()));
        }
    }

    /// Puts a buffer in `place`, which grows to hold it.
    pub(super) fn place(&mut self, id: BufferId, place: Place) {
        let (buffer, sizes) = (&mut self.buffers[id.0], &mut self.program.sizes);
        buffer.place = Some(place);
        let grow = |bytes: &mut Size| *bytes = sizes.binary(Arithmetic::Max, *bytes, buffer.bytes);
        self.program.bytes.entry(place).and_modify(grow).or_insert(buffer.bytes);
    }

    /// Puts the buffers that have no place yet in scratch, which each gives up after its last use
    /// in the stage or in the dispatches that follow it.
    fn share_scratch(&mut self, stage: &mut Stage, following: &[Dispatch]) {
        let mut last_uses = HashMap::new();
        for (position, dispatch) in stage.dispatches.iter().chain(following).enumerate() {
            let unplaced = buffers([dispatch]).filter(|id| self.buffers[id.0].place.is_none());
            last_uses.extend(unplaced.map(|buffer| (buffer, position)));
        }
        let mut free = Vec::new();
        for (position, dispatch) in stage.dispatches.iter().enumerate() {
            for view in &dispatch.outputs {
                if self.buffers[view.buffer.0].place.is_none() {
                    let place = free.pop().unwrap_or_else(|| {
                        stage.scratch.push(Place::Scratch(self.program.bytes.len()));
                        stage.scratch[stage.scratch.len() - 1]
                    });
                    self.place(view.buffer, place);
                }
            }
            for buffer in buffers([dispatch]) {
                if last_uses.get(&buffer) == Some(&position) {
                    last_uses.remove(&buffer);
                    free.extend(self.buffers[buffer.0].place);
                }
            }
        }
    }
}

/// The buffers that some dispatches read or write.
fn buffers<'a>(
    dispatches: impl IntoIterator<Item = &'a Dispatch>,
) -> impl Iterator<Item = BufferId> {
    let views = dispatches.into_iter().flat_map(|each| each.inputs.iter().chain(&each.outputs));
    views.map(|view| view.buffer)
}
