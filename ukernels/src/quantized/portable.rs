//! The kernel for CPUs that have no generated one.

use super::activations::FACTORS;
use super::{Kernels, Operands};
use crate::fused::Fused;
use core::array;
use half::f16;
use tilewright_spec::Tile;
use tilewright_spec::quantization::{Bits, Offset, RUN, Scale};

pub const TILE: Tile = Tile::new(4, N0, K0);
const N0: usize = 8;
const K0: usize = 4;

/// Computes `height` rows of one panel.
///
/// # Safety
/// As for [`Kernels::run`].
pub unsafe fn run(kernels: &Kernels, height: usize, operands: &Operands) {
    let (format, fused) = (kernels.format, Fused::new(kernels.cpu));
    let (mut panel, mut tiles) = (Reader(operands.panels[0]), Reader(operands.strip));
    let mut factors = Reader(kernels.factors(operands.strip, height));
    let out = |row| operands.out.wrapping_add(row * operands.out_row).cast::<[f32; N0]>();
    // SAFETY: the caller vouches for the operands, which are read as their layouts say.
    unsafe {
        if !operands.accumulate {
            (0..height).for_each(|row| out(row).write([0.0; N0]));
        }
        for _ in 0..kernels.groups {
            let scales = panel.floats(format.scale);
            let offsets = (format.offset != Offset::None).then(|| panel.floats(format.scale));
            for _ in 0..format.group / RUN {
                let (columns, mut rows) = (panel.codes(format.bits), [[0; RUN]; TILE.m0]);
                for k in (0..RUN).step_by(K0) {
                    for row in &mut rows[..height] {
                        row[k..][..K0].copy_from_slice(&tiles.take::<[i8; K0]>().map(i16::from));
                    }
                }
                let mut by_row = [[0u32; FACTORS]; TILE.m0];
                for index in 0..FACTORS {
                    by_row[..height].iter_mut().for_each(|row| row[index] = factors.take());
                }
                for (row, [start, sum, scale]) in by_row.into_iter().enumerate().take(height) {
                    for (j, result) in (*out(row)).iter_mut().enumerate() {
                        let with = |offset, value| match offsets {
                            Some(offsets) if format.offset == offset => {
                                fused.multiply_add(offsets[j], f32::from_bits(sum), value)
                            }
                            _ => value,
                        };
                        let exact = start.cast_signed() + dot(&rows[row], &columns[j]);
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

    unsafe fn floats(&mut self, scale: Scale) -> [f32; N0] {
        // SAFETY: the caller vouches for a number for each column.
        unsafe {
            if scale == Scale::F16 {
                self.take::<[f16; N0]>().map(f16::to_f32)
            } else {
                self.take()
            }
        }
    }

    /// The unsigned codes of a run, column by column.
    #[inline(always)]
    unsafe fn codes(&mut self, bits: Bits) -> [[i16; RUN]; N0] {
        type Tiles<const COUNT: usize> = [[[u8; K0]; N0]; COUNT];
        if bits == Bits::Four {
            // SAFETY: the caller vouches for the run.
            let pairs: Tiles<{ RUN / K0 / 2 }> = unsafe { self.take() };
            let code = |j: usize, k: usize| pairs[k / K0 / 2][j][k % K0] >> (k / K0 % 2 * 4) & 15;
            return array::from_fn(|j| array::from_fn(|k| code(j, k).into()));
        }
        // SAFETY: the caller vouches for the run.
        let tiles: Tiles<{ RUN / K0 }> = unsafe { self.take() };
        array::from_fn(|j| array::from_fn(|k| (tiles[k / K0][j][k % K0] ^ 0x80).into()))
    }
}
