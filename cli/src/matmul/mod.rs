//! `tilewright matmul`: multiplies two tensors.

mod shapes;
mod weights;

use std::borrow::Cow;

use anyhow::{Context, Result, bail, ensure};
use bytemuck::{cast_slice, cast_slice_mut};
use rayon::prelude::*;
use tilewright::{
    Batch, Byte, Element, I4x2, MatMut, MatRef, Matmul, PackedRhs, Rhs, Rounding, Supported, U4x2,
    bf16,
    compiler::{ElementType, Tensor},
    f16,
};

use self::shapes::{Axis, Shapes, operands_at};
use crate::{
    execution::Execution,
    value::{self, Destination, Stored},
};

#[derive(clap::Args)]
pub struct Args {
    /// The LHS: '2x2xf32=1 2 3 4', 4x4xi8=1, @a.npy or @model.safetensors:TENSOR
    a: String,

    /// The RHS, spelled in the same way. A GGUF or packed file's tensor may be quantized
    b: String,

    /// Take B's matrices as N×K, which is how models store their weights
    #[arg(long)]
    transpose_b: bool,

    /// Pack B first, outside the time that --repeat reports
    #[arg(long)]
    prepack: bool,

    /// Let float sums be split along K. That can be faster and more accurate, but the bits then
    /// depend on the CPU and the shapes
    #[arg(long)]
    fast: bool,

    /// Take this off each byte of A: one number, or a vector with one for each row. It is spelled as A is
    #[arg(long, value_name = "VALUE", allow_hyphen_values = true)]
    a_zero_point: Option<String>,

    /// The same for B, with one number or one for each column
    #[arg(long, value_name = "VALUE", allow_hyphen_values = true)]
    b_zero_point: Option<String>,

    /// Where the result goes: @OUT.npy, or - to print it
    #[arg(long, value_name = "@OUT.npy", default_value = "-")]
    output: Destination,

    #[command(flatten)]
    execution: Execution,
}

impl Args {
    /// Refuses zero points, unless this operand is of bytes.
    fn check_zero_points(&self, operand: &Tensor) -> Result<()> {
        let has_none = self.a_zero_point.is_none() && self.b_zero_point.is_none();
        ensure!(
            has_none || operand.element().bits() == 8,
            "only i8 and ui8 matrices have zero points"
        );
        Ok(())
    }

    fn rounding(&self) -> Rounding {
        if self.fast { Rounding::Fast } else { Rounding::Reproducible }
    }
}

pub fn main(args: Args) -> Result<()> {
    let a = value::read(&args.a, None).context("A")?;
    args.check_zero_points(&a)?;
    let result = match Stored::open(&args.b).context("B")? {
        Some(b) if weights::suit(&args, &a, b.tensor()) => {
            let (name, shape) = (b.tensor().name(), b.tensor().shape());
            weights::product(&args, &a, b.tensor())
                .with_context(|| format!("cannot multiply {:#} by `{name}`, {shape:?}", a.ty()))?
        }
        stored => {
            let b = stored.map_or_else(|| value::read(&args.b, None), |b| b.read()).context("B")?;
            product(&args, &a, &b)
                .with_context(|| format!("cannot multiply {:#} by {:#}", a.ty(), b.ty()))?
        }
    };
    value::write(&[result], &[args.output])
}

fn product(args: &Args, a: &Tensor, b: &Tensor) -> Result<Tensor> {
    use ElementType::*;
    let multiply = match (a.element(), b.element()) {
        (F32, F32) => plain::<f32, f32, f32>,
        (F64, F64) => plain::<f64, f64, f64>,
        (F32, F16) => plain::<f32, f16, f32>,
        (F32, BF16) => plain::<f32, bf16, f32>,
        (F16, F16) => plain::<f16, f16, f32>,
        (BF16, BF16) => plain::<bf16, bf16, f32>,
        (I8, I8) => bytes::<i8, i8>,
        (U8, I8) => bytes::<u8, i8>,
        (U8, U8) => bytes::<u8, u8>,
        (I8, I4) => plain::<i8, I4x2, i32>,
        (I16, I16) => plain::<i16, i16, i32>,
        (I16, I8) => plain::<i16, i8, i32>,
        (I16, U4) => plain::<i16, U4x2, i32>,
        _ => bail!(
            "the types must be f32 by f32, f16 or bf16; f64 by f64; f16 by f16; bf16 by bf16; \
             i8 by i8 or i4; ui8 by i8 or ui8; or i16 by i16, i8 or ui4"
        ),
    };
    args.check_zero_points(b)?;
    let shapes = Shapes::new(a.shape(), b.shape(), args.transpose_b)?;
    let sum = match a.element() {
        F64 => F64,
        it if it.is_float() => F32,
        _ => I32,
    };
    let mut result = Tensor::zeros(sum, &shapes.result)?;
    if result.is_empty() {
        args.execution.repeat(|| Ok(()))?;
    } else {
        multiply(args, &shapes, a, b, &mut result)?;
    }
    Ok(result)
}

fn plain<L: Element, R: Element, O: Element>(
    args: &Args,
    shapes: &Shapes,
    a: &Tensor,
    b: &Tensor,
    result: &mut Tensor,
) -> Result<()>
where
    (L, R, O): Supported,
{
    multiply::<L, R, O>(args, shapes, a, b, result, |matmul, out| matmul.run(out))
}

fn bytes<L: Byte, R: Byte>(
    args: &Args,
    shapes: &Shapes,
    a: &Tensor,
    b: &Tensor,
    result: &mut Tensor,
) -> Result<()>
where
    (L, R, i32): Supported,
{
    let [m, n, _] = shapes.size;
    let of_a =
        zero_points(args.a_zero_point.as_deref(), a.element(), m).context("--a-zero-point")?;
    let of_b =
        zero_points(args.b_zero_point.as_deref(), b.element(), n).context("--b-zero-point")?;
    multiply::<L, R, i32>(args, shapes, a, b, result, |matmul, out| {
        // It lives no longer than the zero points.
        let mut matmul: Matmul<'_, L, R, i32> = matmul;
        if let Some(it) = &of_a {
            matmul = matmul.lhs_zero_points(cast_slice(it.bytes()));
        }
        if let Some(it) = &of_b {
            matmul = matmul.rhs_zero_points(cast_slice(it.bytes()));
        }
        matmul.run(out)
    })
}

/// One zero point of `element`, or `count` of them, if any is given.
fn zero_points(text: Option<&str>, element: ElementType, count: usize) -> Result<Option<Tensor>> {
    let Some(text) = text else { return Ok(None) };
    let spelled =
        if text.parse::<i64>().is_ok() { format!("{element}={text}") } else { text.into() };
    let found = value::read(&spelled, None)?;
    let fits =
        found.element() == element && found.shape().len() <= 1 && [1, count].contains(&found.len());
    ensure!(fits, "expected 1 or {count} of {element}, found {:#}", found.ty());
    Ok(Some(found))
}

/// Fills a result that is not empty. `run` finishes each matmul.
fn multiply<L: Element, R: Element, O: Element>(
    args: &Args,
    shapes: &Shapes,
    a: &Tensor,
    b: &Tensor,
    result: &mut Tensor,
    run: impl Fn(Matmul<'_, L, R, O>, Batch<MatMut<'_, O>>) -> tilewright::Result<()> + Sync,
) -> Result<()>
where
    (L, R, O): Supported,
{
    let (cpu, [m, n, k]) = (args.execution.cpu(), shapes.size);
    let a = Matrices::new(a, [m, k], [k, 1])?;
    let b = Matrices::new(b, [k, n], if args.transpose_b { [1, k] } else { [n, 1] })?;
    let [_, last] = operands_at(&shapes.axes, result.len() / (m * n) - 1);
    let pack = |index| Ok(PackedRhs::for_cpu(cpu, b.get(index)?)?);
    let packed =
        args.prepack.then(|| (0..=last).map(pack).collect::<Result<Vec<_>>>()).transpose()?;

    // A call takes the innermost axis as its batch, unless that needs more than one packed B.
    let (batch, calls) = match shapes.axes.split_first() {
        Some((&inner, outer)) if !args.prepack || inner.steps[1] == 0 => (inner, outer),
        _ => (Axis::UNIT, &shapes.axes[..]),
    };
    let call = |(position, part): (usize, &mut [O])| {
        let [a_index, b_index] = operands_at(calls, position);
        let lhs = a.get(a_index)?.batch(batch.len, batch.steps[0] * a.stride)?;
        let rhs: Rhs<'_, L, R, O> = match &packed {
            Some(packed) => (&packed[b_index]).into(),
            None => b.get(b_index)?.batch(batch.len, batch.steps[1] * b.stride)?.into(),
        };
        let part = MatMut::row_major(part, m, n)?.batch(batch.len, m * n)?;
        Ok(run(Matmul::new(lhs, rhs).cpu(cpu).rounding(args.rounding()), part)?)
    };
    let result = cast_slice_mut(result.bytes_mut());
    args.execution
        .repeat(|| result.par_chunks_mut(batch.len * m * n).enumerate().try_for_each(call))
}

/// A tensor as a list of matrices, each of which starts on a byte.
struct Matrices<'a> {
    tensor: Cow<'a, Tensor>,
    shape: [usize; 2],
    strides: [usize; 2],
    /// The elements from one matrix to the next.
    stride: usize,
}

impl<'a> Matrices<'a> {
    fn new(tensor: &'a Tensor, shape: [usize; 2], strides: [usize; 2]) -> Result<Self> {
        let len = shape[0] * shape[1];
        if tensor.element().bits() != 4 || len.is_multiple_of(2) {
            return Ok(Self { tensor: Cow::Borrowed(tensor), shape, strides, stride: len });
        }
        let mut spaced = Tensor::zeros(tensor.element(), &[tensor.len() / len, len + 1])?;
        (0..tensor.len()).for_each(|index| spaced.set(index + index / len, tensor.get(index)));
        Ok(Self { tensor: Cow::Owned(spaced), shape, strides, stride: len + 1 })
    }

    /// One matrix, in a slice that holds the later ones too.
    fn get<T: Element>(&self, index: usize) -> tilewright::Result<MatRef<'_, T>> {
        let start = index * self.stride * self.tensor.element().bits() as usize / 8;
        let [rows, cols] = self.shape;
        MatRef::strided(cast_slice(&self.tensor.bytes()[start..]), rows, cols, self.strides)
    }
}
