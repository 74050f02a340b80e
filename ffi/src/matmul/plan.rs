//! A plan in the caller's storage, and the running of its tasks.

use super::packed::tiles;
use super::{
    Input, MatmulCpu, MatmulEpilogue, MatmulExtras, MatmulProblem, Output, given, numbers, optional,
};
use crate::{Status, exports, reply};
use core::{mem::MaybeUninit, ptr};
use tilewright_matmul::{Epilogue, Extras, Header, Operands, Plan};

/// Tells a plan from storage that was never planned.
const MAGIC: u64 = u64::from_le_bytes(*b"tw plan ");

/// The room for a [`Planned`]. It is part of the ABI.
type Storage = [MaybeUninit<u64>; 126];

const _: () = assert!(size_of::<Planned>() <= size_of::<Storage>());
const _: () = assert!(align_of::<Planned>() <= align_of::<Storage>());

/// A `tw_matmul_plan_t`. Its public fields are answers, and are never read back.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct MatmulPlan {
    /// How many tasks there are.
    pub tasks: usize,
    /// The workspace that a task needs while it runs.
    pub workspace_bytes: usize,
    /// The plan itself.
    pub opaque: Storage,
}

#[repr(C)]
struct Planned {
    magic: u64,
    plan: Plan,
    /// What the RHS starts with, if it is packed.
    header: Option<Header>,
}

/// A `tw_matmul_operands_t`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct MatmulOperands {
    /// The LHS.
    pub lhs: Input,
    /// The RHS, unless it is packed.
    pub rhs: Input,
    /// The RHS, if it is. Having a field of its own, it is never taken for a matrix.
    pub packed_rhs: Input,
    /// The result.
    pub out: Output,
    /// A factor for each column, or null.
    pub scale: Input,
    /// A term for each column, or null.
    pub bias: Input,
    /// The least and the greatest result, or null.
    pub clamp: Input,
    /// Room for later releases.
    pub reserved: [Input; 2],
}

impl Planned {
    /// # Safety
    /// `plan` must be null, or point to a plan or other initialized memory.
    unsafe fn within<'a>(plan: *const MatmulPlan) -> Result<&'a Self, Status> {
        // SAFETY: the caller vouches for the pointer.
        let storage = unsafe { &given(plan)?.opaque };
        // SAFETY: the first word is initialized, and only `tw_matmul_plan` puts the magic there.
        unsafe {
            Status::INVALID_PLAN.unless(storage[0].assume_init() == MAGIC)?;
            Ok(&*storage.as_ptr().cast())
        }
    }

    /// # Safety
    /// As for [`tw_matmul_run_with`].
    #[inline(never)]
    unsafe fn run(
        &self,
        operands: *const MatmulOperands,
        epilogue: *const MatmulEpilogue,
        task: usize,
        workspace: Output,
    ) -> Result<(), Status> {
        let Self { plan, header, .. } = self;
        Status::INVALID_TASK.unless(task < plan.tasks())?;
        // SAFETY: the task was just checked. The caller vouches for the buffers, and keeps them apart.
        unsafe {
            let given = given(operands)?;
            Status::INVALID_FLAGS
                .unless(given.reserved.iter().all(|input| input.data.is_null()))?;
            let (scale, bias) = (optional(given.scale), optional(given.bias));
            let mut steps =
                Epilogue { scale, bias, clamp: numbers(given.clamp, plan.result())?, more: None };
            if !epilogue.is_null() {
                steps.more = Some(MatmulEpilogue::decode(epilogue, plan.result())?);
            }
            let rhs = header.as_ref().map_or(Ok(given.rhs), |it| tiles(given.packed_rhs, it))?;
            let operands =
                Operands { lhs: given.lhs, rhs, out: given.out, summary: plan.summary_in(rhs) };
            plan.bind_raw(operands, &steps, task..task + 1)?.run_in(plan.rooms(workspace)?);
        }
        Ok(())
    }
}

exports!(
    /// Plans `problem` as at most `threads` tasks.
    fn tw_matmul_plan(
        cpu: *const MatmulCpu,
        problem: *const MatmulProblem,
        threads: usize,
        plan: *mut MatmulPlan,
    ) {
        make(given(cpu)?, given(problem)?, Extras::NONE, threads, plan)
    }

    /// The same with extras, unless those are null.
    fn tw_matmul_plan_with(
        cpu: *const MatmulCpu,
        problem: *const MatmulProblem,
        extras: *const MatmulExtras,
        threads: usize,
        plan: *mut MatmulPlan,
    ) {
        make(given(cpu)?, given(problem)?, MatmulExtras::decode(extras)?, threads, plan)
    }

    /// Runs one of a plan's tasks. Other threads may write the result meanwhile, in other tasks.
    fn tw_matmul_run(
        plan: *const MatmulPlan,
        operands: *const MatmulOperands,
        task: usize,
        workspace: Output,
    ) {
        Planned::within(plan)?.run(operands, ptr::null(), task, workspace)
    }

    /// The same with more of an epilogue, unless that is null.
    fn tw_matmul_run_with(
        plan: *const MatmulPlan,
        operands: *const MatmulOperands,
        epilogue: *const MatmulEpilogue,
        task: usize,
        workspace: Output,
    ) {
        Planned::within(plan)?.run(operands, epilogue, task, workspace)
    }
);

/// # Safety
/// As for [`tw_matmul_plan`].
#[inline(never)]
unsafe fn make(
    cpu: &MatmulCpu,
    asked: &MatmulProblem,
    extras: Extras,
    threads: usize,
    plan: *mut MatmulPlan,
) -> Result<(), Status> {
    Status::NULL_POINTER.unless(!plan.is_null())?;
    // SAFETY: the caller vouches for the features.
    let (caches, cpu) = (cpu.caches(), unsafe { cpu.granted() });
    let problem = asked.decode(cpu, extras)?;
    let planned = Planned {
        magic: MAGIC,
        plan: Plan::new(cpu, caches, &problem, threads)?,
        header: Header::new(problem.ty, problem.rhs),
    };
    // SAFETY: `plan` is not null, so it can be written, and its storage fits a `Planned`.
    unsafe {
        (*plan).tasks = planned.plan.tasks();
        (*plan).workspace_bytes = planned.plan.workspace_bytes();
        reply((&raw mut (*plan).opaque).cast(), planned)
    }
}
