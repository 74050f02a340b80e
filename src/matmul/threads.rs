//! Running a plan's tasks on rayon's threads, each with a workspace that it keeps.

use std::cell::{Cell, RefCell};

use tilewright_matmul::{Caches, Error, Operands, Plan, Problem, Tasks};

use crate::Cpu;

thread_local! {
    /// It only grows, and the sizes of the caches bound it.
    static WORKSPACE: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
    /// The last plan for two threads. Small matmuls come in runs, and would notice being planned anew.
    static LAST: RefCell<Option<(Cpu, Problem, Plan)>> = const { RefCell::new(None) };
}

/// Plans `problem` for the current pool, and computes it.
#[inline]
pub fn run(cpu: Cpu, problem: &Problem, operands: Operands<&[u8], &mut [u8]>) -> Result<(), Error> {
    let plan_for = |tasks| Plan::new(cpu, Caches::detect(), problem, tasks);
    LAST.with(|last| {
        let mut last = last.borrow_mut();
        let (.., plan) = match &mut *last {
            Some(known) if (known.0, &known.1) == (cpu, problem) => known,
            // Asking for the size of the global pool starts it, so see if a second thread would help.
            other => other.insert((cpu, *problem, plan_for(2)?)),
        };
        if plan.tasks() == 1 {
            let tasks = plan.bind(operands)?;
            return with_workspace(plan.workspace_bytes(), |workspace| tasks.run(workspace));
        }
        // While it waits for the others, this thread may start another matmul.
        drop(last);
        let plan = plan_for(problem.tasks_for(rayon::current_num_threads()))?;
        share(plan.bind(operands)?, plan.workspace_bytes())
    })
}

fn share(mut tasks: Tasks<'_>, workspace_bytes: usize) -> Result<(), Error> {
    if tasks.count() == 1 {
        return with_workspace(workspace_bytes, |workspace| tasks.run(workspace));
    }
    let later = tasks.split_off();
    let (first, second) =
        rayon::join(|| share(tasks, workspace_bytes), || share(later, workspace_bytes));
    first.and(second)
}

/// Lends this thread's workspace. A thread that is exiting may have none left, and gets a new one.
#[inline]
fn with_workspace<T>(bytes: usize, work: impl FnOnce(&mut [u8]) -> T) -> T {
    let mut workspace = WORKSPACE.try_with(Cell::take).unwrap_or_default();
    if workspace.len() < bytes {
        workspace = vec![0; bytes];
    }
    let outcome = work(&mut workspace);
    let _ = WORKSPACE.try_with(|kept| kept.set(workspace));
    outcome
}
