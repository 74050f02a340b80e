//! The passes that every compiled function goes through.

use tilewright_spec::Target;

use super::{Pipeline, remarks};
use crate::{
    Module,
    dialects::{Function, OpKind},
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
    let Function { name, body, .. } = module.function(&module.find(name)?);
    let function = Some(name.to_owned());
    let remarks = remarks::slow_contractions(&module, body, how.fuse);
    dissolve_regions(&mut module.ir, body)?;
    let flags = [
        Some("tilewright-flatten-contractions"),
        Some("iree-global-opt-set-encoding=padding-ops=false"),
        Some("iree-codegen-cpu-materialize-upper-bound-tile-size=tiles=tuned"),
        how.fuse.then_some("tilewright-plan-matmuls"),
        Some("iree-codegen-cpu-materialize-encoding=tiles=tuned"),
        Some("canonicalize"),
        Some("cse"),
        how.fuse.then_some("tilewright-fuse-epilogues"),
        Some("iree-codegen-cpu-lower-to-ukernels"),
    ];
    let passes = Pipeline::from_flags(&Vec::from_iter(flags.into_iter().flatten()))?;
    Ok((Pipeline { function, target: Some(how.target), ..passes }.run(module)?, remarks))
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
