//! The passes. `registry` lists them under IREE's names, and `lower` has those that compile a function.

mod backend;
mod cleanup;
mod dispatches;
mod epilogues;
mod flags;
mod flatten;
mod fold;
mod host_sizes;
mod lower;
mod materialize;
mod plan_matmuls;
mod registry;
mod set_encoding;
mod tensor_to_spirv;
mod tiles;
mod ukernels;
mod widen;

pub use lower::Lowering;
#[cfg(feature = "spirv")]
pub(crate) use lower::to_loops;
pub(crate) use lower::{matmuls_to_calls, to_calls};
pub use registry::pass_help;
use tilewright_spec::Target;

use self::backend::Backend;
use self::registry::{Options, Pass, Run};
use crate::dialects::{Path, verify};
use crate::error::Result;
use crate::ir::{BlockId, Ir, OpId, OpKind};

/// A sequence of passes.
#[derive(Default)]
pub(crate) struct Pipeline {
    steps: Vec<Step>,
}

/// A pass as it was asked for.
struct Step {
    pass: &'static Pass,
    options: Options,
    /// The kind of op that a function has to be, or be in.
    anchor: Option<OpKind>,
}

/// Where a pass is at work: in the body of a function, or of a dispatch in it.
struct Site<'a> {
    path: &'a Path,
    owner: OpId,
    body: BlockId,
    options: Options,
    /// What to compile for, in place of what the module declares.
    target: Option<Target>,
}

impl Site<'_> {
    fn backend(&self, ir: &Ir) -> Result<Backend> {
        let given = self.target.map(Backend::with_all_ukernels);
        given.map_or_else(|| Backend::declared(ir, self.path), Ok)
    }
}

impl Pipeline {
    /// Runs the passes. After each, what it replaced is freed and what it made is verified.
    pub fn run(&self, mut ir: Ir, target: Option<Target>) -> Result<Ir> {
        for &Step { pass, options, anchor } in &self.steps {
            for path in &ir.paths() {
                match pass.run {
                    _ if anchor.is_some_and(|it| path.outwards().all(|id| ir[id].kind != it)) => {}
                    Run::OnFunction(run) => run(&mut ir, path)?,
                    Run::OnBodies(run) => on_bodies(&mut ir, path, |ir, owner, body| {
                        run(ir, &Site { path, owner, body, options, target })
                    })?,
                }
            }
            ir = tidied(&ir)?;
        }
        Ok(ir)
    }
}

fn tidied(ir: &Ir) -> Result<Ir> {
    let ir = ir.compacted();
    verify(&ir, &ir[ir.root]).map(|()| ir)
}

/// Works on the body of a function, and then on that of each dispatch and unknown op in it.
fn on_bodies(
    ir: &mut Ir,
    path: &Path,
    run: impl Fn(&mut Ir, OpId, BlockId) -> Result<()>,
) -> Result<()> {
    let mut pending = vec![path.function];
    while let Some(owner) = pending.pop() {
        let count = if ir[owner].kind == OpKind::Opaque { usize::MAX } else { 1 };
        for body in ir[owner].regions.clone().into_iter().take(count) {
            run(ir, owner, body)?;
            let has_bodies =
                |&&id: &&OpId| matches!(ir[id].kind, OpKind::Workgroups | OpKind::Opaque);
            pending.extend(ir[body].ops.iter().filter(has_bodies));
        }
    }
    Ok(())
}
