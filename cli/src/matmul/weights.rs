//! A B that is multiplied as its file has it: quantized, or packed.

use anyhow::{Result, ensure};
use bytemuck::{cast_slice, cast_slice_mut};
use tilewright::{
    MatMut, MatRef, Matmul,
    compiler::{ElementType, Tensor},
    weights,
};

use super::{Args, shapes::Shapes};

/// Whether `b` is used as it is stored. Any other B is copied out first.
pub fn suit(args: &Args, a: &Tensor, b: weights::Tensor<'_>) -> bool {
    let is_layer = args.transpose_b && a.element() == ElementType::F32;
    b.quantization().is_some() && !b.shape().contains(&0) || b.is_packed() && is_layer
}

pub fn product(args: &Args, a: &Tensor, b: weights::Tensor<'_>) -> Result<Tensor> {
    let rank = b.shape().len();
    ensure!(a.element() == ElementType::F32, "quantized weights need an A of f32");
    ensure!(rank <= 2, "quantized weights cannot be a batch");
    ensure!(
        args.transpose_b || rank == 1,
        "quantized weights are multiplied only as N×K. If the model has them so, give \
         --transpose-b. If it has them K×N, pack it with `--transpose {}` first",
        b.name()
    );
    let Shapes { size: [_, n, k], result, .. } = Shapes::new(a.shape(), b.shape(), true)?;
    let mut result = Tensor::zeros(ElementType::F32, &result)?;

    // With one B, a batch of A is just more rows.
    let (cpu, rows) = (args.execution.cpu(), result.len() / n);
    let a = MatRef::row_major(cast_slice(a.bytes()), rows, k)?;
    let out = cast_slice_mut(result.bytes_mut());
    let prepacked = args.prepack.then(|| b.weights_for(cpu, None)).transpose()?;
    args.execution.repeat(|| {
        let weights = match &prepacked {
            Some(weights) => weights,
            None => &b.weights_for(cpu, None)?,
        };
        Ok(Matmul::new(a, weights)
            .cpu(cpu)
            .rounding(args.rounding())
            .run(MatMut::row_major(out, rows, n)?)?)
    })?;
    Ok(result)
}
