//! The passes that every compiled function goes through.

use tilewright_spec::Target;

use super::{Padding, Pass, Policy, remarks};
use crate::{
    Module,
    dialects::OpKind,
    error::Result,
    ir::{BlockId, Ir},
};

/// How a function is to be lowered.
#[derive(Clone, Copy, Debug)]
pub struct Lowering {
    /// The CPU whose tiles to use.
    pub target: Target,
    /// Whether a contraction becomes one planned matmul, with any scale, bias and clamp after it.
    /// If not, it becomes separate calls of pack, mmt4d and unpack, which are slower.
    pub fuse: bool,
}

/// Takes one function all the way to calls, with our fastest tiles for the target.
pub(crate) fn lower(
    mut module: Module,
    name: Option<&str>,
    how: Lowering,
) -> Result<(Module, Vec<String>)> {
    let function = &module.find(name)?;
    let body = module.function(function).body;
    let remarks = remarks::slow_contractions(&module, body, how.fuse);
    dissolve_regions(&mut module.ir, body)?;
    let passes = [
        Some(Pass::Flatten),
        Some(Pass::SetEncoding(Padding::Implied(None))),
        Some(Pass::MaterializeUpperBounds(Policy::Tuned)),
        how.fuse.then_some(Pass::PlanMatmuls),
        Some(Pass::Materialize(Policy::Tuned)),
        Some(Pass::Canonicalize),
        Some(Pass::Cse),
        how.fuse.then_some(Pass::FuseEpilogues),
        Some(Pass::LowerToUkernels { round_each_step: false }),
    ];
    for pass in passes.into_iter().flatten() {
        let outcome = pass.run_on_function(&mut module.ir, function, Some(how.target));
        outcome.map_err(|error| error.within(&module.source))?;
    }
    module.verify().map(|()| (module, remarks))
}

/// Puts the ops of each `flow.dispatch.region` in its place. Encodings pass from one region to the
/// next, and the dispatches are formed anew once those are gone.
fn dissolve_regions(ir: &mut Ir, body: BlockId) -> Result<()> {
    let mut ops = Vec::new();
    for id in ir[body].ops.clone() {
        if let (OpKind::Region, &[region]) = (ir[id].kind, &ir[id].regions[..]) {
            dissolve_regions(ir, region)?;
            let terminator = ir[region].ops.len() - 1;
            ops.extend(ir[region].ops.drain(..terminator));
        }
        ops.push(id);
    }
    ir[body].ops = ops;
    ir.rewrite(body, |b, op| {
        Ok((op.kind == OpKind::Region).then(|| b.returned(op.regions[0]).to_vec()))
    })?;
    Ok(())
}
