//! The passes, under IREE's names, and running a sequence of them. `registry` lists them.

mod backend;
mod cleanup;
pub(crate) mod dispatches;
mod epilogues;
mod flags;
mod flatten;
mod fold;
mod host_sizes;
pub(crate) mod launch;
mod lower;
mod materialize;
mod plan_matmuls;
mod registry;
mod remarks;
mod set_encoding;
pub(crate) mod summary;
mod tensor_to_spirv;
mod tiles;
mod ukernels;

pub use lower::Lowering;
pub(crate) use lower::lower;
pub use registry::pass_help;
use tilewright_spec::Target;

use self::{
    backend::Backend,
    registry::{Options, Pass, Run},
};
use crate::{
    Module,
    dialects::OpKind,
    error::Result,
    ir::{BlockId, Ir, OpId},
    module::Path,
};

/// A sequence of passes.
#[derive(Default)]
pub(crate) struct Pipeline {
    steps: Vec<Step>,
    /// The name of the only function to run on, if it is not all.
    function: Option<String>,
    /// What to compile for, in place of what the module declares.
    target: Option<Target>,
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
    target: Option<Target>,
}

impl Site<'_> {
    fn backend(&self, ir: &Ir) -> Result<Backend> {
        match self.target {
            Some(target) => Ok(Backend::with_all_ukernels(target)),
            None => Backend::declared(ir, self.path),
        }
    }
}

impl Pipeline {
    /// Runs the passes. After each, what it replaced is freed and what it made is verified.
    pub fn run(&self, mut module: Module) -> Result<Module> {
        for step in &self.steps {
            for path in module.paths() {
                let is_named = |name: &str| module.function(&path).name == name;
                let is_within = |kind| path.outwards().any(|id| module.ir[id].kind == kind);
                if self.function.as_deref().is_none_or(is_named)
                    && step.anchor.is_none_or(is_within)
                {
                    let outcome = step.run(&mut module.ir, &path, self.target);
                    outcome.map_err(|error| error.within(&module.source))?;
                }
            }
            module = module.compacted();
            module.verify()?;
        }
        Ok(module)
    }
}

impl Step {
    fn run(&self, ir: &mut Ir, path: &Path, target: Option<Target>) -> Result<()> {
        let run = match self.pass.run {
            Run::OnFunction(run) => return run(ir, path),
            Run::OnBodies(run) => run,
        };
        let mut pending = vec![path.function];
        while let Some(owner) = pending.pop() {
            let body = ir[owner].regions[0];
            run(ir, &Site { path, owner, body, options: self.options, target })?;
            pending.extend(ir[body].ops.iter().filter(|&&id| ir[id].kind == OpKind::Workgroups));
        }
        Ok(())
    }
}
