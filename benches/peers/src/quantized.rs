//! A product whose weights have one of GGUF's types, in each form that a contestant takes them.

use std::rc::Rc;

use anyhow::{Result, ensure};
use fastrand::Rng;
use tilewright::f16;
use tilewright_spec::quantization::{GgufType, Scheme};

use crate::peers::Peers;
use crate::product::{F32, Input, Product};
use crate::shape::Shape;

/// The weights that share a scale in Q4_0, and the fewest activations that do.
pub const GROUP: usize = 32;
/// So many columns differ. Quantizing is slow, and no rate depends on the numbers.
const DISTINCT: usize = 61;

/// Weights that ggml has quantized, and activations that lose nothing by becoming int8. So every
/// contestant is held to the check of an f32 product.
pub struct Quantized {
    pub ty: GgufType,
    /// Its B is the weights, as ggml dequantizes them.
    pub product: F32,
    /// Those of a GGUF tensor.
    pub blocks: Vec<u8>,
    /// A run multiplies by so many copies of them, one after the other.
    pub copies: usize,
}

impl Quantized {
    /// Random weights, in enough copies to fill `bytes`.
    pub fn random(peers: &Peers, ty: GgufType, shape: Shape, bytes: usize) -> Result<Self> {
        let (Shape { n, k, .. }, mut rng, group) =
            (shape, Rng::with_seed(0), Scheme::of(ty.format).group);
        ensure!(k % group == 0, "the K of {shape} is not a multiple of {group}");
        let mut columns = Vec::from_iter((0..DISTINCT * k).map(|_| f32::random(&mut rng)));
        let blocks = peers.quantize(ty, &mut columns)?;
        let blocks =
            Vec::from_iter(blocks.iter().cycle().take(blocks.len() / DISTINCT * n).copied());

        let mut product = Product::random(shape);
        let Product { a, b, .. } = Rc::get_mut(&mut product).expect("it is new");
        // ggml keeps the sum of a group as an f16, which must hold that too.
        for group in a.chunks_mut(GROUP) {
            group.fill_with(|| f32::from(rng.i8(-60..=60)) / 128.0);
            group[rng.usize(..GROUP)] = 127.0 / 128.0;
        }
        for (index, weight) in b.iter_mut().enumerate() {
            *weight = columns[index % n % DISTINCT * k + index / n];
        }
        Ok(Self { ty, product, copies: bytes.div_ceil(blocks.len()).max(1), blocks })
    }

    /// The inputs `B` and `scales` of MatMulNBits, for Q4_0.
    pub fn nbits(&self) -> (Vec<u8>, Vec<f32>) {
        let blocks = self.blocks.chunks(self.ty.block_bytes);
        let code = |block: &[u8], k: usize| block[2 + k % 16] >> (k / 16 * 4) & 15;
        let codes = blocks
            .clone()
            .flat_map(|it| (0..GROUP).step_by(2).map(move |k| code(it, k) | code(it, k + 1) << 4));
        (codes.collect(), blocks.map(|it| f16::from_le_bytes([it[0], it[1]]).to_f32()).collect())
    }
}
