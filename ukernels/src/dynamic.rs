//! Quantizes f32 to unsigned bytes over their own range, as ONNX's `DynamicQuantizeLinear` does.

use crate::Cpu;
use crate::vector::{self, Binary, LANES, Pass, ROUNDER, Vector};
use core::array;

/// What gives a vector of codes.
type Run = [f32; 4 * LANES];

/// Writes a code for each value, and gives their scale and their zero point. It writes nothing if the
/// range of the values is not finite.
///
/// # Panics
/// If the lengths differ.
pub fn quantize(cpu: Cpu, values: &[f32], codes: &mut [u8]) -> Option<(f32, u8)> {
    assert!(values.len() == codes.len());
    let ((runs, rest), (codes, last_codes)) = (values.as_chunks(), codes.as_chunks_mut());
    // The range takes in zero anyway.
    let (last, mut sizes) = ([array::from_fn(|at| rest.get(at).copied().unwrap_or(0.0))], [0; 2]);
    for runs in [runs, &last] {
        vector::run(cpu, Measuring(runs, &mut sizes));
    }
    let [above, below] = sizes.map(f32::from_bits);
    let scale = Some((above + below) / 255.0).filter(|scale| scale.is_finite())?;
    let scale = if scale == 0.0 { 1.0 } else { scale };
    let zero_point = ((below / scale).min(255.0) + ROUNDER).to_bits() as u8;

    let mut padded = [[0; _]];
    for (runs, codes) in [(runs, codes), (&last[..], &mut padded[..])] {
        vector::run(cpu, Rounding { runs, codes, scale, zero_point });
    }
    last_codes.iter_mut().zip(padded[0]).for_each(|(to, code)| *to = code);
    Some((scale, zero_point))
}

#[inline(always)]
fn load<V: Vector>(run: &Run, index: usize) -> V {
    V::of(run.as_chunks().0[index].map(f32::to_bits))
}

/// Raises the bits of the greatest magnitudes above zero and below it. As integers, magnitudes are in
/// the same order, with NaN above them all.
struct Measuring<'a>(&'a [Run], &'a mut [u32; 2]);

impl Pass for Measuring<'_> {
    #[inline(always)]
    fn run<V: Vector>(self) {
        let (mut above, mut below) = (V::splat(self.1[0]), V::splat(self.1[1]));
        for run in self.0 {
            for index in 0..4 {
                let values = load::<V>(run, index);
                above = above.integers(Binary::AtLeast, values);
                below = below.integers(Binary::AtLeast, values.xor(V::splat(1 << 31)));
            }
        }
        *self.1 = [above.reduce(Binary::AtLeast), below.reduce(Binary::AtLeast)];
    }
}

struct Rounding<'a> {
    runs: &'a [Run],
    codes: &'a mut [[u8; 4 * LANES]],
    scale: f32,
    zero_point: u8,
}

impl Pass for Rounding<'_> {
    #[inline(always)]
    fn run<V: Vector>(self) {
        let (scale, rounder) = (V::splat(self.scale.to_bits()), V::splat(ROUNDER.to_bits()));
        let offset = V::splat(u32::from(self.zero_point).wrapping_sub(ROUNDER.to_bits()));
        for (run, codes) in self.runs.iter().zip(self.codes) {
            let mut vectors = [rounder; 4];
            for (index, vector) in vectors.iter_mut().enumerate() {
                let rounded = load::<V>(run, index).divide(scale).floats(Binary::Add, rounder);
                let code =
                    rounded.integers(Binary::Add, offset).integers(Binary::AtLeast, V::splat(0));
                *vector = code.integers(Binary::AtMost, V::splat(255));
            }
            *codes = V::low_bytes(vectors);
        }
    }
}
