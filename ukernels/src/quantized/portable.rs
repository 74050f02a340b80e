//! The kernel for CPUs that have no generated one.

use super::activations::FACTORS;
use super::{Kernels, Operands};
use crate::fused::Fused;
use core::array;
use half::f16;
use tilewright_spec::Tile;
use tilewright_spec::quantization::{Offset, RUN, Scale, ScaleType, Scheme};

pub const TILE: Tile = Tile::new(4, N0, K0);
const N0: usize = 8;
const K0: usize = 4;

/// Computes `height` rows of one panel.
///
/// # Safety
/// As for [`Kernels::run`].
pub unsafe fn run(kernels: &Kernels, height: usize, operands: &Operands) {
    let (scheme, fused) = (kernels.scheme, Fused::new(kernels.cpu));
    let (mut panel, mut tiles) = (Reader(operands.panels[0]), Reader(operands.strip));
    let mut factors = Reader(kernels.factors(operands.strip, height));
    let out =
        |row| operands.out.wrapping_add(operands.out_row.wrapping_mul(row)).cast::<[f32; N0]>();
    // SAFETY: the caller vouches for the operands, which are read as their layouts say.
    unsafe {
        if !operands.accumulate {
            (0..height).for_each(|row| out(row).write([0.0; N0]));
        }
        for _ in 0..kernels.groups {
            let of_group = [0, 1].map(|it| {
                if it < scheme.factors() { panel.floats(scheme.scale) } else { [0.0; N0] }
            });
            for _ in 0..scheme.group / scheme.run {
                let (columns, mut rows, mut of_run) =
                    (panel.integers(&scheme), [[0; RUN]; TILE.m0], of_group);
                for floats in &mut of_run[..scheme.multipliers()] {
                    let multipliers: [i8; N0] = panel.take();
                    *floats = array::from_fn(|j| floats[j] * f32::from(multipliers[j]));
                }
                let [scales, offsets] = of_run;
                for k in (0..scheme.run).step_by(K0) {
                    for row in &mut rows[..height] {
                        row[k..][..K0].copy_from_slice(&tiles.take::<[i8; K0]>().map(i16::from));
                    }
                }
                let mut by_row = [[0u32; FACTORS]; TILE.m0];
                for index in 0..FACTORS {
                    by_row[..height].iter_mut().for_each(|row| row[index] = factors.take());
                }
                for (row, [_, sum, scale]) in by_row.into_iter().enumerate().take(height) {
                    for (j, result) in (*out(row)).iter_mut().enumerate() {
                        let with = |offset, value| match scheme.offset == offset {
                            true => fused.multiply_add(offsets[j], f32::from_bits(sum), value),
                            false => value,
                        };
                        let exact = dot(&rows[row], &columns[j]);
                        let scaled = with(Offset::ZeroPoint, exact as f32) * scales[j];
                        let scaled = with(Offset::Minimum, scaled);
                        *result = fused.multiply_add(scaled, f32::from_bits(scale), *result);
                    }
                }
            }
        }
    }
}

#[inline(always)]
fn dot(row: &[i16; RUN], column: &[i16; RUN]) -> i32 {
    row.iter().zip(column).map(|(&a, &b)| i32::from(a) * i32::from(b)).sum()
}

/// Reads memory in order. Its caller vouches for what is there.
struct Reader(*const u8);

impl Reader {
    #[inline(always)]
    unsafe fn take<T>(&mut self) -> T {
        let at = self.0.cast::<T>();
        self.0 = at.wrapping_add(1).cast();
        // SAFETY: the caller vouches for a `T` here.
        unsafe { at.read() }
    }

    unsafe fn floats(&mut self, ty: ScaleType) -> [f32; N0] {
        let power = |exponent: u8| f32::from_bits(u32::from(exponent.saturating_sub(1)) << 23);
        // SAFETY: the caller vouches for a number for each column.
        unsafe {
            match ty {
                ScaleType::Float(Scale::F16) => self.take::<[f16; N0]>().map(f16::to_f32),
                ScaleType::Float(_) => self.take(),
                ScaleType::Power => self.take::<[u8; N0]>().map(power),
            }
        }
    }

    /// The integers of a run, column by column. Zeros follow a short one.
    #[inline(always)]
    unsafe fn integers(&mut self, scheme: &Scheme) -> [[i16; RUN]; N0] {
        let (codes, mut columns) = (scheme.codes, [[0; RUN]; N0]);
        let (bundle, tiles) = (codes.bundle(), self.0.cast::<[u8; N0 * K0]>());
        for first in (0..scheme.run / K0).step_by(bundle.len()) {
            for (step, fields) in (first..).zip(bundle) {
                let mut found = [codes.flip(); N0 * K0];
                for field in *fields {
                    // SAFETY: the caller vouches for the run.
                    let bytes = unsafe { tiles.add(codes.bytes(first) + field.tile).read() };
                    found = array::from_fn(|at| found[at] ^ bytes[at] >> field.shift & field.mask);
                }
                for (column, integers) in columns
                    .iter_mut()
                    .zip(found.map(|code| scheme.integer(code)).as_chunks::<K0>().0)
                {
                    column.as_chunks_mut().0[step] = *integers;
                }
            }
        }
        self.0 = self.0.wrapping_add(N0 * codes.bytes(scheme.run));
        columns
    }
}
