//! Running a plan's tasks on rayon's threads, each with a workspace that it keeps.

use std::cell::{Cell, RefCell};

use tilewright_matmul::{Caches, Epilogue, Error, Memory, Operands, Plan, Problem, Tasks};

use crate::Cpu;

/// What a plan was made from. The last is how many threads it was offered.
type Key = (Cpu, Problem, usize);

thread_local! {
    /// It only grows, and the sizes of the caches bound it.
    static WORKSPACE: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
    /// The last plan. Small matmuls come in runs, and would notice being planned anew.
    static LAST: RefCell<Option<(Key, Plan)>> = const { RefCell::new(None) };
}

/// Asking for the size of the global pool starts it. So a plan is first offered this many threads,
/// to see if a second would help.
const TRIAL: usize = 2;

/// Plans `problem` for so many threads, or else for the current pool.
pub fn plan(cpu: Cpu, problem: &Problem, threads: Option<usize>) -> Result<Plan, Error> {
    let trial = Plan::new(cpu, Caches::detect(), problem, threads.unwrap_or(TRIAL))?;
    if threads.is_some() || trial.tasks() == 1 { Ok(trial) } else { for_the_pool(cpu, problem) }
}

fn for_the_pool(cpu: Cpu, problem: &Problem) -> Result<Plan, Error> {
    Plan::new(cpu, Caches::detect(), problem, problem.tasks_for(rayon::current_num_threads()))
}

/// Plans `problem` likewise, and computes it.
///
/// # Safety
/// As for [`Plan::bind_raw`].
#[inline]
#[allow(unsafe_code)]
pub unsafe fn run(
    cpu: Cpu,
    problem: &Problem,
    threads: Option<usize>,
    operands: Operands<impl Into<Memory>, impl Into<Memory>>,
    epilogue: &Epilogue<&[u8]>,
) -> Result<(), Error> {
    let offered = threads.unwrap_or(TRIAL);
    LAST.with(|last| {
        let mut last = last.borrow_mut();
        let (_, trial) = match &mut *last {
            Some(it) if (it.0.0, &it.0.1, it.0.2) == (cpu, problem, offered) => it,
            other => {
                let plan = Plan::new(cpu, Caches::detect(), problem, offered)?;
                other.insert(((cpu, *problem, offered), plan))
            }
        };
        if trial.tasks() == 1 {
            // SAFETY: the caller vouches for the operands.
            return run_here(unsafe { trial.bind_raw(operands, epilogue, 0..1)? });
        }
        let plan = if threads.is_some() { *trial } else { for_the_pool(cpu, problem)? };
        // While it waits for the others, this thread may start another matmul.
        drop(last);
        // SAFETY: likewise.
        share(unsafe { plan.bind_raw(operands, epilogue, 0..plan.tasks())? })
    })
}

/// Runs tasks on the current pool, unless there is only one.
#[inline]
pub fn share(tasks: Tasks<'_>) -> Result<(), Error> {
    if tasks.count() == 1 { run_here(tasks) } else { halve(tasks) }
}

fn halve(mut tasks: Tasks<'_>) -> Result<(), Error> {
    let later = tasks.split_off();
    let (first, second) = rayon::join(|| share(tasks), || share(later));
    first.and(second)
}

/// Runs tasks in this thread's workspace. A thread that is exiting may have none left, and gets a
/// new one.
#[inline]
pub fn run_here(tasks: Tasks<'_>) -> Result<(), Error> {
    tasks.run(|bytes, work| {
        let mut workspace = WORKSPACE.try_with(Cell::take).unwrap_or_default();
        if workspace.len() < bytes {
            workspace = vec![0; bytes];
        }
        let outcome = work(&mut workspace);
        let _ = WORKSPACE.try_with(|kept| kept.set(workspace));
        outcome
    })
}
