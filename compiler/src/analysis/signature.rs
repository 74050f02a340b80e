//! What a function takes and gives, if it can be run.

use crate::data::Tensor;
use crate::dialects::Function;
use crate::error::{Result, ensure, error};
use crate::ir::{Ir, TensorType, Value};

#[derive(Clone)]
pub(crate) struct Signature {
    pub name: String,
    pub inputs: Vec<TensorType>,
    pub outputs: Vec<TensorType>,
}

impl Signature {
    pub fn of(ir: &Ir, Function { name, arguments, results, .. }: Function) -> Result<Self> {
        let tensor = |&value: &Value| {
            ir.tensor(value).cloned().map_err(|_| {
                let ty = ir.ty(value).to_string();
let hint = ": only IREE's runtime has those, so give iree-compile --compile-to=input \
                    and --iree-torch-emit-async-entry-points=false";
let hint = if ty.starts_with("!hal.") { hint } else { "" };
error!("to be run, @{name} must take and return only tensors, not {ty}{hint}")
})
        };
        let tensors = |values: &[Value]| values.iter().map(tensor).collect::<Result<_>>();
        Ok(Self { name: name.into(), inputs: tensors(arguments)?, outputs: tensors(results)? })
    }

    /// Checks each argument by itself. Whether their dynamic sizes agree is up to the ops.
    pub fn check(&self, arguments: &[&Tensor]) -> Result<()> {
        let (name, wanted, given) = (&self.name, self.inputs.len(), arguments.len());
        let plural = if wanted == 1 { "" } else { "s" };
        ensure!(wanted == given, "@{name} takes {wanted} argument{plural}, found {given}");
        for (number, (expected, argument)) in (1..).zip(self.inputs.iter().zip(arguments)) {
            let found = argument.ty();
            let fits = expected.is_compatible(&found);
            ensure!(fits, "argument {number} of @{name}: expected {expected:#}, found {found:#}");
        }
        Ok(())
    }
}
