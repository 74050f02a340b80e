//! What a function takes and gives, if it can be run.

use crate::{
    Tensor, TensorType,
    dialects::Function,
    error::{Error, Result, ensure},
    ir::{Ir, Value},
};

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
                let ty = ir.ty(value);
                Error::new(format!(
                    "to be run, @{name} must take and return only tensors, not {ty}"
                ))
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
            ensure!(
                expected.is_compatible(&found),
                "argument {number} of @{name}: expected {expected:#}, found {found:#}"
            );
        }
        Ok(())
    }
}
