//! A quantized linear layer: the weights are packed once, and each batch reuses all the memory.
//!
//! Run it with `cargo run --release --example int8_layer`.

use tilewright::{Cpu, Mat, MatRef, Mmt4d};

const BATCH: usize = 3;
const INPUTS: usize = 100;
const OUTPUTS: usize = 5;

fn main() -> tilewright::Result<()> {
    let weights = Mat::from_fn(OUTPUTS, INPUTS, |output, input| ((output + input) % 7) as i8 - 3)?;
    let bias = [0, 1000, 2000, 3000, 4000];
    // A row stride of 0 repeats the bias for every row of the batch.
    let bias = MatRef::strided(&bias, BATCH, OUTPUTS, [0, 1])?;

    let kernel = Mmt4d::<i8, i8, i32>::for_rows(Cpu::detect(), BATCH);
    println!("tile: {}", kernel.tile());
    let rhs = kernel.pack_rhs(weights.view().transposed())?;

    let (mut x, mut y) = (Mat::zeros(BATCH, INPUTS)?, Mat::zeros(BATCH, OUTPUTS)?);
    let (mut lhs, mut sums) = (kernel.pack_lhs(x.view())?, kernel.zeros(BATCH, OUTPUTS)?);
    for level in [1, -128] {
        x.as_mut_slice().fill(level);
        lhs.pack(x.view())?;
        sums.pack(bias)?;
        kernel.accumulate(&lhs, &rhs, &mut sums)?;
        sums.unpack(y.view_mut())?;
        println!("x = {level}: y = {y:?}");
    }
    Ok(())
}
