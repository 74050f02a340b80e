//! Covers a rectangle of the result with blocks, in few calls of a family's kernels.

use super::{Call, Prefetch, Strips};
use crate::cache::{covering, divide};
use core::{array, num::NonZero, ptr};
use tilewright_spec::catalog::{Edge, Rhs, Variant};

/// From this many steps on, the blocks along a strip get a call each. Beside so much work that costs
/// nothing, and a Zen 3 measures 5% faster for it.
const LONG: usize = 16;

/// A grid of equal blocks. Every pair is (rows, columns).
#[derive(Clone, Copy, Debug)]
pub(super) struct Blocks {
    pub kernel: unsafe fn(&Call),
    /// Where it starts, in rows and panels, and the same for the size of a block.
    pub origin: [u32; 2],
    pub size: [u8; 2],
    pub count: [u32; 2],
    /// Those of the call.
    pub n0: u16,
    pub lanes: u16,
}

/// All the blocks of a rectangle: in strips of two heights, each with wide blocks, single panels and
/// a partial one.
#[derive(Clone, Copy, Debug)]
pub struct Cover {
    grids: [Blocks; 6],
    len: u8,
    reads_columns: bool,
    /// The bytes in a panel's row of the result.
    panel_bytes: u16,
}

impl Strips {
    /// The blocks for some rows and columns. Strips share the rows evenly, so that none is too short
    /// to run at full speed.
    pub fn cover(&self, [rows, columns]: [usize; 2]) -> Cover {
        let (n0, strips) = (self.tile.n0, covering(rows, self.tile.m0).max(1));
        let ((low, taller), (panels, edge)) = (divide(rows, strips), divide(columns, n0));
        let mut cover = Cover { len: 0, ..Cover::of(self, self.blocks([0; 2], [0; 2], [0; 2])) };
        for (top, height, down) in
            [(0, low + 1, taller), (taller * (low + 1), low, strips - taller)]
        {
            let widest = self.widest(height);
            let (wide, left) = divide(panels * n0, widest);
            let across = [
                (0, widest, wide),
                (panels * n0 - left, n0, divide(left, n0).0),
                (panels * n0, edge, 1),
            ];
            for (first, width, count) in
                across.into_iter().filter(|it| height * down * it.1 * it.2 > 0)
            {
                cover.grids[usize::from(cover.len)] =
                    self.blocks([top, first], [height, width], [down, count]);
                cover.len += 1;
            }
        }
        cover
    }

    #[inline]
    pub(super) fn blocks(
        &self,
        [top, first]: [usize; 2],
        [rows, columns]: [usize; 2],
        count: [usize; 2],
    ) -> Blocks {
        let (n0, edge) = (self.tile.n0, self.strided.edge);
        let (variant, width) = match edge {
            _ if columns > n0 => (Variant::Wide, n0),
            _ if columns == n0 => (Variant::One, n0),
            _ if self.strided.halves && 2 * columns <= n0 => (Variant::Half, n0 / 2),
            Edge::Padded => (Variant::One, n0),
            Edge::Clipped | Edge::Masked => (Variant::Masked, n0),
            Edge::Any => (Variant::One, columns),
        };
        // A panel that has halves is two vectors.
        let before = if variant == Variant::Masked && self.strided.halves { n0 / 2 } else { 0 };
        Blocks {
            kernel: if rows > 0 { self.kernel(rows, variant) } else { |_| {} },
            origin: [top as u32, divide(first, n0).0 as u32],
            size: [rows as u8, covering(columns, n0) as u8],
            count: count.map(|count| count.try_into().expect("a part is bounded by the caches")),
            n0: width as u16,
            lanes: (columns.min(n0) - before) as u16,
        }
    }
}

impl Cover {
    pub(super) fn of(strips: &Strips, blocks: Blocks) -> Self {
        let panel_bytes = strips.reads[2].bytes(strips.tile.n0) as u16;
        Self { grids: [blocks; _], len: 1, reads_columns: strips.rhs() != Rhs::Panels, panel_bytes }
    }

    /// Computes the rectangle that `call` starts. It leaves `call` at some block of it.
    ///
    /// # Safety
    /// The operands must hold the rectangle, with a partial panel padded as the family needs.
    #[inline(always)]
    pub unsafe fn run(&self, call: &mut Call, prefetch: &mut Prefetch) {
        let start = [call.lhs, call.rhs, call.out.cast_const()];
        for grid in &self.grids[..self.len.into()] {
            let ([down, across], [below, right]) =
                (grid.count.map(|it| it as usize), self.moves(grid, call));
            let (mut strip, mut row) = (self.enter(grid, call, start), grid.origin[0] as usize);
            // A block prefetches the result below it, unless that is many blocks away.
            call.ahead = if across > 4 { right[2] } else { below[2] };
            if across == 1 && prefetch.is_idle() {
                (call.upcoming, call.pace) = (start[0], 0);
                // SAFETY: these are the blocks of the grid.
                unsafe { self.repeat(grid, call, strip, below, down) };
                continue;
            }
            for _ in 0..down {
                let (mut block, mut left) = (strip, across);
                strip = moved(strip, below, 1);
                let upcoming = prefetch.for_strip(row, strip[0]);
                while left > 0 {
                    let count = upcoming.give(call, if call.steps < LONG { left } else { 1 });
                    // SAFETY: these are some of the strip's.
                    unsafe { self.repeat(grid, call, block, right, count) };
                    (block, left) = (moved(block, right, count), left - count);
                }
                row += usize::from(grid.size[0]);
            }
        }
    }

    /// [`run`](Self::run) for each of `count` products, whose operands lie so many bytes apart. A
    /// call computes the same block of them all.
    ///
    /// # Safety
    /// As there, for each product.
    pub(super) unsafe fn run_batch(&self, call: &mut Call, count: usize, apart: [usize; 3]) {
        if count == 1 {
            // SAFETY: the caller vouches for the one product.
            return unsafe { self.run(call, &mut Prefetch::default()) };
        }
        let start = [call.lhs, call.rhs, call.out.cast_const()];
        (call.upcoming, call.pace, call.ahead) = (call.lhs, 0, apart[2]);
        for grid in &self.grids[..self.len.into()] {
            let ([below, right], first) = (self.moves(grid, call), self.enter(grid, call, start));
            for strip in (0..grid.count[0]).map(|index| moved(first, below, index as usize)) {
                for block in (0..grid.count[1]).map(|index| moved(strip, right, index as usize)) {
                    // SAFETY: this is one of the blocks of the grid.
                    unsafe { self.repeat(grid, call, block, apart, count) };
                }
            }
        }
    }

    /// The same rectangle with the strides, the steps and the `accumulate` of `call`.
    pub fn settled(self, mut call: Call) -> Settled {
        let grid = &self.grids[0];
        let ([down, across], [below, right]) =
            (grid.count.map(|it| it as usize), self.moves(grid, &call));
        let is_one_call = self.len == 1 && (across == 1 || down == 1 && call.steps < LONG);
        aim(&mut call, [ptr::null(); 3], if across == 1 { below } else { right }, down * across);
        let Call {
            lhs_row,
            lhs_step,
            rhs_panel,
            rhs_step,
            rhs_column,
            out_row,
            steps,
            accumulate,
            ..
        } = call;
        Settled {
            cover: self,
            fields: [
                lhs_row, lhs_step, rhs_panel, rhs_step, rhs_column, out_row, steps, accumulate,
            ],
            skips: [call.lhs_skip, call.rhs_skip, call.out_skip],
            end: NonZero::new(call.end.addr()).filter(|_| is_one_call),
        }
    }

    /// The bytes in each operand to the block below, and to the one on the right.
    #[inline(always)]
    fn moves(&self, grid: &Blocks, call: &Call) -> [[usize; 3]; 2] {
        let [rows, panels] = grid.size.map(usize::from);
        let below = [rows.wrapping_mul(call.lhs_row), 0, rows.wrapping_mul(call.out_row)];
        [below, [0, panels.wrapping_mul(call.rhs_panel), panels * usize::from(self.panel_bytes)]]
    }

    /// Sets up `call` for a grid, and gives its first block.
    #[inline(always)]
    fn enter(&self, grid: &Blocks, call: &mut Call, start: [*const u8; 3]) -> [*const u8; 3] {
        (call.n0, call.lanes) = (grid.n0.into(), grid.lanes.into());
        if self.reads_columns {
            call.columns =
                array::from_fn(|it| it.min(call.lanes - 1).wrapping_mul(call.rhs_column));
        }
        let [below, right] = self.moves(&Blocks { size: [1, 1], ..*grid }, call);
        moved(moved(start, below, grid.origin[0] as usize), right, grid.origin[1] as usize)
    }

    /// Computes `count` blocks from `first` on, which lie so many bytes apart.
    #[inline(always)]
    unsafe fn repeat(
        &self,
        grid: &Blocks,
        call: &mut Call,
        first: [*const u8; 3],
        apart: [usize; 3],
        count: usize,
    ) {
        aim(call, first, apart, count);
        // SAFETY: `Strips::of` found that the CPU runs the kernel, and the caller vouches for the blocks.
        unsafe { (grid.kernel)(call) }
    }
}

/// A cover and its call, for operands that always lie in the same way.
#[derive(Clone, Copy, Debug)]
pub struct Settled {
    cover: Cover,
    /// What is known of the call. All of one would not fit in a plan.
    fields: [usize; 8],
    skips: [usize; 3],
    /// How far into the result it ends, if one call does it all.
    end: Option<NonZero<usize>>,
}

impl Settled {
    /// Computes `count` products, whose operands lie so many bytes apart.
    ///
    /// # Safety
    /// As for [`Cover::run`], for each product.
    #[inline(always)]
    pub unsafe fn run(&self, [lhs, rhs, out]: [*mut u8; 3], count: usize, apart: &[usize; 3]) {
        let [lhs_row, lhs_step, rhs_panel, rhs_step, rhs_column, out_row, steps, accumulate] =
            self.fields;
        let [lhs_skip, rhs_skip, out_skip] = self.skips;
        #[rustfmt::skip]
        let mut call = Call {
            lhs, lhs_row, lhs_step, lhs_skip, rhs, rhs_panel, rhs_step, rhs_column, rhs_skip,
            out, out_row, out_skip, steps, accumulate, upcoming: lhs, ..Call::default()
        };
        // SAFETY: the caller vouches for the operands.
        unsafe {
            let Some(end) = self.end.filter(|_| count == 1) else {
                return self.cover.run_batch(&mut call, count, *apart);
            };
            call.end = out.wrapping_add(end.get());
            self.cover.enter(&self.cover.grids[0], &mut call, [ptr::null(); 3]);
            (self.cover.grids[0].kernel)(&call);
        }
    }
}

/// Points `call` at `count` blocks from `first` on, which lie so many bytes apart.
#[inline(always)]
fn aim(call: &mut Call, first: [*const u8; 3], apart: [usize; 3], count: usize) {
    (call.lhs, call.rhs, call.out) = (first[0], first[1], first[2].cast_mut());
    call.lhs_skip = apart[0].wrapping_sub(call.steps.wrapping_mul(call.lhs_step));
    call.rhs_skip = apart[1].wrapping_sub(call.steps.wrapping_mul(call.rhs_step));
    (call.out_skip, call.end) = (apart[2], moved(first, apart, count)[2].cast_mut());
}

#[inline(always)]
fn moved(from: [*const u8; 3], apart: [usize; 3], count: usize) -> [*const u8; 3] {
    let each = |index: usize| from[index].wrapping_add(apart[index].wrapping_mul(count));
    [each(0), each(1), each(2)]
}
