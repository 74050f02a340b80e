//! A convolution of f32 images whose channels lie in blocks.
//!
//! A row of the filter meets a contiguous run of the input, so each row of the result is a sum of
//! matmuls. Their LHS has a row for each pixel, and those rows overlap.

use crate::cache::{Aligned, covering, divide, parts};
use crate::fused::Fused;
use crate::strips::{Call, Prefetch, Strips, Upcoming};
use crate::view::size_in_bytes;
use crate::{Axis, Cpu, Direction, Error, Strided, copy};
use core::{cmp::Reverse, mem::MaybeUninit};
use tilewright_spec::catalog::Rhs;
use tilewright_spec::{Element, MatmulType, choice};

const F32: usize = size_of::<f32>();
/// The sums that are kept on the stack.
const ROOM: usize = 2048;

/// The sizes of one convolution, which has no padding or dilation. Every pair is (down, across).
///
/// The input is `[batch][inputs][..][..][c0]`, the filter `[outputs][inputs][window][c0][k0]` and the
/// result `[batch][outputs][size][k0]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Convolution {
    /// Images.
    pub batch: usize,
    /// Blocks of channels in the result.
    pub outputs: usize,
    /// Pixels of the result.
    pub size: [usize; 2],
    /// Blocks of channels in the input.
    pub inputs: usize,
    /// Pixels of the filter.
    pub window: [usize; 2],
    /// The channels in a block of the result.
    pub k0: usize,
    /// Those in a block of the input.
    pub c0: usize,
    /// Pixels of the input from one window to the next.
    pub steps: [usize; 2],
    /// Whether to add to the result. If not, it is never read.
    pub accumulate: bool,
}

/// An operand, with the strides of its first three dimensions.
pub type Image = Strided<*mut f32, 3>;

impl Image {
    fn at(&self, indices: [usize; 3]) -> *mut u8 {
        let each = indices.into_iter().zip(self.strides);
        let skipped = each.fold(self.offset, |sum, (index, stride)| {
            sum.wrapping_add(stride.wrapping_mul(index.cast_signed()))
        });
        self.data.wrapping_offset(skipped).cast()
    }

    /// A stride in bytes.
    fn pitch(&self, axis: usize) -> usize {
        self.strides[axis].cast_unsigned().wrapping_mul(F32)
    }
}

impl Convolution {
    /// The generated kernels for blocks of so many channels, if `cpu` has any.
    pub fn kernels(cpu: Cpu, [k0, c0]: [usize; 2]) -> Result<Option<Strips>, Error> {
        if ![k0, c0].iter().all(|size| (1..1 << 15).contains(size)) {
            return Err(Error::TileSize);
        }
        let ranked = choice::ranked(cpu.target(), MatmulType::F32F32F32);
        let built = ranked.filter_map(|(place, _)| Strips::of(cpu, place));
        let suits = |it: &Strips| {
            let edge = k0 % it.tile().n0;
            it.rhs() == Rhs::Panels && it.reads_exactly(edge) && it.writes_exactly(edge)
        };
        let suited = built.filter(suits).filter(|it| !it.family().is_outdone(cpu.target()));
        // The widest vectors that a block fills, and then panels of just its width.
        Ok(suited.min_by_key(|it| {
            let lanes = it.family().tier.isa.vector_bytes(cpu.target()) / F32;
            (lanes.saturating_sub(k0), Reverse(lanes), it.tile().n0 != k0)
        }))
    }

    /// Sums each element in the order of the filter's.
    ///
    /// # Safety
    /// Every element that the sizes describe must be valid and aligned, and the result must overlap no
    /// other operand.
    pub unsafe fn run(&self, cpu: Cpu, operands: [Image; 3]) -> Result<(), Error> {
        let Self { batch, outputs, size: [height, width], k0, c0, .. } = *self;
        let kernels = Self::kernels(cpu, [k0, c0])?;
        self.validate()?;
        if [batch, outputs, height, width].contains(&0) {
            return Ok(());
        }
        // If a block of channels is one panel, the kernels may have the registers for several.
        let widest = kernels.filter(|it| it.tile().n0 == k0).map(|it| it.widest(it.tile().m0));
        let together = widest.filter(|&it| it <= ROOM).map_or(1, |it| it / k0);
        for image in 0..batch {
            for first in (0..outputs).step_by(together) {
                let blocks = [first, together.min(outputs - first)];
                // SAFETY: these are some of the result's.
                unsafe { self.run_blocks(cpu, kernels, operands, image, blocks) };
            }
        }
        Ok(())
    }

    /// Computes `count` blocks of one image's channels. The kernels write a pixel's sums side by side,
    /// so those of several blocks go through the stack.
    unsafe fn run_blocks(
        &self,
        cpu: Cpu,
        kernels: Option<Strips>,
        [input, filter, out]: [Image; 3],
        image: usize,
        [first, count]: [usize; 2],
    ) {
        let Self { size: [height, width], inputs, window, k0, c0, steps, .. } = *self;
        let (run, runs) = (window[1] * c0, if window[1] > 0 { inputs * window[0] } else { 0 });
        let (m0, n0) = kernels.map_or((1, k0), |it| (it.tile().m0, it.tile().n0));
        let (columns, is_staged) = (count * k0, count > 1);
        let call = Call {
            lhs_row: steps[1].wrapping_mul(c0 * F32),
            lhs_step: F32,
            rhs_step: k0 * F32,
            rhs_panel: if is_staged { filter.pitch(0) } else { n0 * F32 },
            out_row: columns * F32,
            steps: run,
            ..Call::default()
        };
        // The filters of the next blocks may have to come from memory.
        let (next, bytes) = (filter.at([first + count, 0, 0]), runs * run * k0 * F32);
        let next = Upcoming::new(next, count, bytes, filter.pitch(0), run);
        let rest = next.slowed((height * runs * covering(width, m0) / next.blocks()).max(1));
        let mut prefetch = Prefetch { rest, ..Prefetch::default() };
        let mut room = MaybeUninit::<Aligned<[f32; ROOM]>>::uninit();

        for (x, pixels) in parts(width, if is_staged { ROOM / columns } else { width }, 1) {
            let cover = kernels.map(|it| it.cover([pixels, columns]));
            let axes = [
                Axis::NONE,
                Axis { len: count, flat: out.pitch(1), packed: k0 * F32 },
                Axis { len: pixels, flat: k0 * F32, packed: columns * F32 },
            ];
            for y in 0..height {
                let out = out.at([image, first, y]).wrapping_add(x * k0 * F32);
                let sums = if is_staged { room.as_mut_ptr().cast() } else { out };
                // SAFETY: these are some pixels of a row of each operand, whose edge the kernels take
                // exactly. The room holds their sums.
                unsafe {
                    if is_staged && self.accumulate {
                        copy(Direction::Pack, out, sums, k0 * F32, axes);
                    } else if runs == 0 && !self.accumulate {
                        sums.write_bytes(0, pixels * columns * F32);
                    }
                    for (from, row) in (0..runs).map(|it| divide(it, window[0])) {
                        let lhs =
                            input.at([image, from, y.wrapping_mul(steps[0]).wrapping_add(row)]);
                        let mut call = Call {
                            lhs: lhs.wrapping_add(x.wrapping_mul(call.lhs_row)),
                            rhs: filter.at([first, from, row]),
                            out: sums,
                            accumulate: (self.accumulate || from + row > 0).into(),
                            ..call
                        };
                        match &cover {
                            Some(cover) => cover.run(&mut call, &mut prefetch),
                            None => portable(Fused::new(cpu), [pixels, k0], &call),
                        }
                    }
                    if is_staged {
                        copy(Direction::Unpack, out, sums, k0 * F32, axes);
                    }
                }
            }
        }
    }

    fn validate(&self) -> Result<(), Error> {
        let Self { batch, outputs, size, inputs, window, k0, c0, steps, .. } = *self;
        let sizes = [[batch, outputs], size, [inputs, 0], window, steps];
        if sizes.as_flattened().iter().any(|&it| it >= 1 << 31) || steps.contains(&0) {
            return Err(Error::TooLarge);
        }
        let operands = [
            [batch, outputs, size[0], size[1], k0, 1],
            [outputs, inputs, window[0], window[1], c0, k0],
        ];
        operands.into_iter().try_for_each(|sizes| {
            size_in_bytes(Element::F32, sizes.into_iter().fold(1, usize::saturating_mul)).map(drop)
        })
    }
}

/// What the strips do, for a CPU or a block that has none.
unsafe fn portable(fused: Fused, [rows, columns]: [usize; 2], call: &Call) {
    for row in 0..rows {
        // SAFETY: the caller vouches for the rows, the columns and the steps.
        unsafe {
            let lhs = call.lhs.add(row * call.lhs_row).cast::<f32>();
            let out = call.out.add(row * call.out_row).cast::<f32>();
            if call.accumulate == 0 {
                out.write_bytes(0, columns);
            }
            for step in 0..call.steps {
                let (a, rhs) = (*lhs.add(step), call.rhs.add(step * call.rhs_step).cast::<f32>());
                (0..columns)
                    .for_each(|j| *out.add(j) = fused.multiply_add(a, *rhs.add(j), *out.add(j)));
            }
        }
    }
}
