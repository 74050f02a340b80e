//! A user's `flow.dispatch.workgroups`, whose body becomes a stage of its own.

use std::{collections::HashMap, mem};

use super::{Builder, ops::Part};
use crate::dialects::{self, Grid, Processor, Quantity, along_axes};
use crate::error::{Result, ensure, error};
use crate::ir::{Mixed, Op, OpKind, Value};
use crate::program::{Known, Size, Term, View, Work, Workgroups};

/// The body that is being read.
pub(super) struct Workgroup {
    pub grid: usize,
    count: [Size; 3],
    /// The argument of the body that each binding is.
    arguments: HashMap<Value, Value>,
    stores: Vec<Store>,
    /// What each argument held at its last load, and the places in `stores` of those since.
    seen: HashMap<Value, View>,
    unseen: HashMap<Value, Vec<usize>>,
}

#[derive(Clone)]
struct Store {
    argument: Value,
    source: View,
    part: Part,
}

impl Builder<'_> {
    pub(super) fn workgroups(&mut self, op: &Op) -> Result<Vec<View>> {
        ensure!(self.workgroup.is_none(), "cannot be compiled inside another");
        let Some(view) = dialects::Workgroups::of(op) else { return Ok(Vec::new()) };
        let (ir, origin, summary) = (self.ir, self.origin, self.summary.clone());
        let mut workload = view.workload.to_vec();
        if let Some(count) = view.count {
            self.bind(&ir[count].arguments, &workload);
            workload = self.block(count)?;
            self.origin = origin;
        }
        let workload: Vec<_> = workload.into_iter().map(Mixed::Dynamic).collect();
        let count = along_axes(&self.list(&workload, 0)?, Size::ONE);

        let arguments = &ir[view.body].arguments;
        self.bind(arguments, &Vec::from_iter(view.captures.iter().map(|port| port.value)));
        let mut results = Vec::new();
        for port in &view.results {
            let (argument, ty) = (arguments[port.argument], ir.tensor(port.value)?);
            if view.tied(port).is_none() {
                let shape = self.list(&ty.with_dims(port.dims)?, 0)?;
                let zeros = self.zeros(ty.element, &shape)?;
                self.values.views.insert(argument, zeros);
            }
            // Loads go on reading what was there before, which no workgroup changes.
            let start = self.view(argument)?;
            let result = self.copy(&start);
            self.buffers[result.buffer.0].known = Known::InCall;
            results.push((argument, result));
        }

        // No two ops have one place in the source.
        let (grid, outer) = (op.span.start, mem::take(&mut self.dispatches));
        let bindings = arguments.iter().map(|&argument| (argument, argument)).collect();
        let (stores, seen, unseen) = Default::default();
        self.workgroup = Some(Workgroup { grid, count, arguments: bindings, stores, seen, unseen });
        self.block(view.body)?;
        let dispatches = mem::take(&mut self.dispatches);
        let body = self.stage(Known::PerWorkgroup(grid), dispatches);
        let targets: HashMap<_, _> = results.iter().cloned().collect();
        for store in self.workgroup.take().map_or(Vec::new(), |workgroup| workgroup.stores) {
            // Nothing outside sees a store into a capture that is no result.
            if let Some(result) = targets.get(&store.argument) {
                self.store(&store, result);
            }
        }
        let stores = mem::replace(&mut self.dispatches, outer);
        let results: Vec<_> = results.into_iter().map(|(_, result)| result).collect();
        (self.origin, self.summary) = (origin, summary);
        let work = Work::Workgroups(Workgroups { grid, count, body, stores });
        self.dispatch(work, Vec::new(), results.clone(), Vec::new());
        Ok(results)
    }

    /// Makes the arguments of a block stand for some values.
    fn bind(&mut self, arguments: &[Value], values: &[Value]) {
        for (&argument, &value) in arguments.iter().zip(values) {
            if let Ok(size) = self.size(value) {
                self.values.sizes.insert(argument, size);
            } else if let Ok(view) = self.view(value) {
                self.values.views.insert(argument, view);
            }
        }
    }

    fn running(&mut self) -> Result<&mut Workgroup> {
        self.workgroup.as_mut().ok_or_else(|| error!("can run only in a dispatch"))
    }

    pub(super) fn answer(&mut self, question: Processor) -> Result<Size> {
        let Workgroup { grid, count, .. } = *self.running()?;
        let fixed = |size: Size| size.fixed()?.try_into().ok();
        let known = Grid { count: count.map(fixed), tile: [Some(1); 3] };
        Ok(match (question.constant(&known), question.quantity) {
            (Some(answer), _) => answer.into(),
            (None, Quantity::Id) => {
                self.sizes().term(Term::WorkgroupId { grid, axis: question.axis })
            }
            (None, _) => count[question.axis],
        })
    }

    /// A load, a store or a `tie_shape`.
    pub(super) fn transfer(&mut self, op: &Op) -> Result<Vec<View>> {
        let (ir, binding) = (self.ir, op.operands[usize::from(op.kind == OpKind::Store)]);
        let (argument, bound) = (self.running()?.arguments[&binding], self.view(binding)?);
        if op.kind == OpKind::TieShape {
            let tied = self.list(&ir.binding(binding)?.tensor.with_dims(&op.operands[1..])?, 0)?;
            self.require_shape(&bound.shape, &tied)?;
            self.running()?.arguments.insert(op.results[0], argument);
            return Ok(vec![bound]);
        }
        let part = self.part_of(&bound, op)?;
        if op.kind == OpKind::Load {
            let contents = self.as_stored(argument, bound)?;
            return Ok(vec![part.of(self.sizes(), &contents)]);
        }
        let (source, target) = (self.view(op.operands[0])?, part.of(self.sizes(), &bound));
        self.require_shape(&source.shape, &target.shape)?;
        let workgroup = self.running()?;
        workgroup.unseen.entry(argument).or_default().push(workgroup.stores.len());
        workgroup.stores.push(Store { argument, source, part });
        Ok(Vec::new())
    }

    /// What the running workgroup finds in an argument that held `start`. It sees its own stores,
    /// at the price of a copy of the whole.
    fn as_stored(&mut self, argument: Value, start: View) -> Result<View> {
        let workgroup = self.running()?;
        let seen = workgroup.seen.get(&argument).cloned().unwrap_or(start);
        let Some(unseen) = workgroup.unseen.remove(&argument) else { return Ok(seen) };
        let stores: Vec<_> = unseen.into_iter().map(|i| workgroup.stores[i].clone()).collect();
        let contents = self.copy(&seen);
        stores.iter().for_each(|store| self.store(store, &contents));
        self.running()?.seen.insert(argument, contents.clone());
        Ok(contents)
    }

    fn store(&mut self, store: &Store, whole: &View) {
        let target = store.part.of(self.sizes(), whole);
        self.copy_into(&store.source, target);
    }
}
