//! A product whose weights are in groups of 32, in each form that a contestant takes them.

use std::rc::Rc;

use fastrand::Rng;
use tilewright::{Quantization, f16};

use crate::product::{F32, Product};
use crate::shape::Shape;

pub const GROUP: usize = 32;

/// Weights of type Q4_0 or Q8_0, and activations that lose nothing by becoming int8. So every
/// contestant is held to the check of an f32 product.
pub struct Quantized {
    pub format: Quantization,
    /// Its B is the weights, dequantized.
    pub product: F32,
    /// N×K.
    numbers: Vec<i8>,
    /// One for each group of `numbers`.
    pub scales: Vec<f32>,
}

impl Quantized {
    /// K must be a multiple of [`GROUP`].
    pub fn random(format: Quantization, shape: Shape) -> Self {
        let (Shape { n, k, .. }, mut rng) = (shape, Rng::with_seed(0));
        let range = if format == Quantization::Q4_0 { -8..=7 } else { -127..=127 };
        let numbers = Vec::from_iter((0..n * k).map(|_| rng.i8(range.clone())));
        let scale = |_| f16::from_f32(rng.f32() / f32::from(*range.end())).to_f32();
        let scales = Vec::from_iter((0..n * k / GROUP).map(scale));

        let mut product = Product::random(shape);
        let Product { a, b, .. } = Rc::get_mut(&mut product).expect("it is new");
        for group in a.chunks_mut(GROUP) {
            group.fill_with(|| f32::from(rng.i8(-127..=127)) / 128.0);
            group[rng.usize(..GROUP)] = 127.0 / 128.0;
        }
        for (index, &number) in numbers.iter().enumerate() {
            b[index % k * n + index / k] = f32::from(number) * scales[index / GROUP];
        }
        Self { format, product, numbers, scales }
    }

    /// The blocks of a GGUF tensor.
    pub fn gguf(&self) -> Vec<u8> {
        let mut blocks = Vec::new();
        for (group, &scale) in self.numbers.chunks(GROUP).zip(&self.scales) {
            blocks.extend(f16::from_f32(scale).to_le_bytes());
            if self.format == Quantization::Q4_0 {
                blocks.extend((0..GROUP / 2).map(|i| nibbles(group[i], group[i + GROUP / 2])));
            } else {
                blocks.extend(group.iter().map(|number| number.cast_unsigned()));
            }
        }
        blocks
    }

    /// The input B of MatMulNBits, for 4-bit weights.
    pub fn nbits(&self) -> Vec<u8> {
        self.numbers.chunks(2).map(|pair| nibbles(pair[0], pair[1])).collect()
    }
}

fn nibbles(low: i8, high: i8) -> u8 {
    (low + 8).cast_unsigned() | (high + 8).cast_unsigned() << 4
}
