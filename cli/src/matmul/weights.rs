//! A B that is multiplied as its file has it: quantized, or packed.

use anyhow::{Result, ensure};
use bytemuck::{cast_slice, cast_slice_mut};
use tilewright::{
    MatMut, MatRef, Matmul,
    compiler::{ElementType, Tensor},
    weights,
};

use super::{
    Args,
    shapes::{Shapes, operands_at},
};

/// Whether `b` is used as it is stored. Any other B is copied out first.
pub fn suit(args: &Args, a: &Tensor, b: weights::Tensor<'_>) -> bool {
    let is_layer = args.transpose_b && a.element() == ElementType::F32;
    b.weight_format().is_some() && !b.shape().contains(&0) || b.is_packed() && is_layer
}

pub fn product(args: &Args, a: &Tensor, b: weights::Tensor<'_>) -> Result<Tensor> {
    let rank = b.shape().len();
    ensure!(a.element() == ElementType::F32, "quantized weights need an A of f32");
    ensure!(
        args.transpose_b || rank == 1,
        "quantized weights are multiplied only as N×K. If the model has them so, give \
         --transpose-b. If it has them K×N, pack it with `--transpose {}` first",
        b.name()
    );
    let Shapes { size: [m, n, k], result, axes } = Shapes::new(a.shape(), b.shape(), true)?;
    let mut result = Tensor::zeros(ElementType::F32, &result)?;

    // With one B, a batch of A is just more rows.
    let (cpu, rows) = (args.execution.cpu(), if rank > 2 { m } else { result.len() / n });
    let (a, out) = (cast_slice(a.bytes()), cast_slice_mut(result.bytes_mut()));
    let prepacked = args.prepack.then(|| b.weights_for(cpu, None)).transpose()?;
    args.execution.repeat(|| {
        let weights = match &prepacked {
            Some(weights) => weights,
            None => &b.weights_for(cpu, None)?,
        };
        for (position, out) in out.chunks_mut((rows * n).max(1)).enumerate() {
            let [first, matrix] = operands_at(&axes, position);
            let (a, experts) = (
                MatRef::row_major(&a[first * m * k..], rows, k)?,
                vec![u32::try_from(matrix)?; if rank > 2 { m } else { 0 }],
            );
            let matmul = match rank {
                ..=2 => Matmul::new(a, weights),
                _ => Matmul::new(a, weights.batch(weights.shape()[1] / n)?).experts(&experts),
            };
            matmul.cpu(cpu).rounding(args.rounding()).run(MatMut::row_major(out, rows, n)?)?;
        }
        Ok(())
    })?;
    Ok(result)
}
