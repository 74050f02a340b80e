//! A quantized linear layer: the weights are packed once, and each batch reuses all the memory.
//!
//! Run it with `cargo run --release --example int8_layer`.

use tilewright::{Mat, Matmul, PackedRhs};

const BATCH: usize = 3;
const INPUTS: usize = 100;
const OUTPUTS: usize = 5;

fn main() -> tilewright::Result<()> {
    let weights = Mat::from_fn(OUTPUTS, INPUTS, |output, input| ((output + input) % 7) as i8 - 3)?;
    let weights = PackedRhs::new(weights.view().transposed())?;
    let bias = [0, 1000, 2000, 3000, 4000];

    let (mut x, mut y) = (Mat::<i8>::zeros(BATCH, INPUTS)?, Mat::zeros(BATCH, OUTPUTS)?);
    for level in [1, -128] {
        x.as_mut_slice().fill(level);
        Matmul::new(&x, &weights).bias(&bias).relu().run(&mut y)?;
        println!("x = {level}: y = {y:?}");
    }
    Ok(())
}

#[test]
fn the_example_runs() -> tilewright::Result<()> {
    main()
}
