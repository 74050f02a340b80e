//! Some rows of the LHS times one slab, a strip at a time.

use super::rows::Rows;
use crate::epilogue::Finish;
use crate::matrix::Matrix;
use tilewright_ukernels::strips::{Call, Strips, Upcoming};

/// The elements of an LHS that fits a small L1.
const NEAR: usize = 4 << 10;

/// Panels of the RHS.
#[derive(Clone, Copy)]
pub struct Panels {
    /// The steps of the first one.
    pub first: Rows,
    /// Bytes from one panel to the next.
    pub stride: usize,
}

/// A slab as the kernels read it: whole panels, and then a partial one.
pub struct Columns {
    pub whole: Panels,
    /// Where the first strip finds the whole panels, if it is to pack them for the others.
    pub source: Option<Panels>,
    pub panels: usize,
    pub edge: Rows,
    pub edge_columns: usize,
}

pub struct Block<'a> {
    pub strips: &'a Strips,
    /// Rows, columns and steps along K.
    pub size: [usize; 3],
    pub lhs: Rows,
    pub rhs: Columns,
    pub out: Matrix,
    /// Whether there is one row, and the panels are side by side and worth a sweep.
    pub sweeps: bool,
    pub accumulate: bool,
    /// The epilogue, if there is one and these are the last steps.
    pub finish: Option<Finish>,
    /// Room for the sums of a strip that a kernel cannot write where they belong.
    pub room: *mut u8,
}

impl Block<'_> {
    /// Computes the block. Each strip prefetches the next one's LHS, but the last ones the next slab.
    ///
    /// # Safety
    /// The block must lie within its matrices, and the room hold what goes through it.
    #[inline(always)]
    pub unsafe fn run(&self, mut next_slab: Upcoming) {
        let ([rows, columns, steps], m0) = (self.size, self.strips.tile().m0);
        // A single panel leaves no time to prefetch, and a small LHS has no need.
        let next_lhs = if self.rhs.panels > 1 && rows * steps > NEAR {
            Upcoming::new(self.lhs.data, m0, 4 * steps, self.lhs.stride, steps)
        } else {
            Upcoming::NONE
        };
        let for_slab = match next_slab.blocks() {
            0 => m0,
            blocks => (blocks * self.strips.widest(m0)).div_ceil(columns) * m0,
        };
        let (out, mut row) = (Rows::from(self.out), 0);
        while row < rows {
            // Only the tallest strip can pack. The last two share their rows evenly, so that
            // neither is too short to run at full speed.
            let (left, packs) = (rows - row, row == 0 && self.rhs.source.is_some());
            let height = if left > m0 && !packs { m0.min(left.div_ceil(2)) } else { m0.min(left) };
            let mut next_lhs = next_lhs.moved_to(self.lhs.at(row + height, 0).data);
            let upcoming = if left > for_slab { &mut next_lhs } else { &mut next_slab };
            // SAFETY: the strip lies within the block.
            unsafe {
                if self.out.column == 1 {
                    self.strip(row, height, out.at(row, 0), upcoming);
                } else {
                    self.scattered_strip(row, height, upcoming);
                }
            }
            row += height;
        }
    }

    /// Computes `rows` rows from `row` on, whose sums are contiguous.
    #[inline(always)]
    unsafe fn strip(&self, row: usize, rows: usize, sums: Rows, upcoming: &mut Upcoming) {
        let ([_, columns, steps], rhs) = (self.size, &self.rhs);
        let call = |Panels { first, stride }, sums: Rows| Call {
            lhs: self.lhs.at(row, 0).data,
            lhs_row: self.lhs.stride,
            rhs: first.data,
            rhs_panel: stride,
            rhs_step: first.stride,
            out: sums.data,
            out_row: sums.stride,
            steps,
            accumulate: self.accumulate.into(),
            ..Call::default()
        };
        // SAFETY: the caller vouches for the strip, and the room holds a panel of it.
        unsafe {
            match rhs.source.filter(|_| row == 0) {
                _ if rhs.panels == 0 => {}
                Some(source) => {
                    let call = Call { copy: rhs.whole.first.data, ..call(source, sums) };
                    self.strips.run_packing(rhs.panels, call);
                }
                None if self.sweeps => self.strips.run_sweeping(rhs.panels, call(rhs.whole, sums)),
                None => self.strips.run(rows, rhs.panels, call(rhs.whole, sums), upcoming),
            }
            if rhs.edge_columns > 0 {
                let (edge, bytes) =
                    (sums.at(0, 4 * (columns - rhs.edge_columns)), 4 * rhs.edge_columns);
                let padded =
                    self.out.column == 1 && !self.strips.computes_exactly(rhs.edge_columns);
                let room = Rows { data: self.room, stride: 4 * self.strips.tile().n0 };
                if padded && self.accumulate {
                    edge.pad_into(room, rows, bytes);
                }
                let call =
                    call(Panels { first: rhs.edge, stride: 0 }, if padded { room } else { edge });
                self.strips.run_edge(rows, rhs.edge_columns, call, upcoming);
                if padded {
                    room.copy_to(edge, rows, bytes);
                }
            }
            if let Some(finish) = &self.finish {
                let sums = Matrix::row_major(self.out.element, sums.data, sums.stride / 4);
                finish.at(row, 0).apply(sums, [rows, columns]);
            }
        }
    }

    /// Computes a strip whose columns lie apart, in the room.
    #[inline(never)]
    unsafe fn scattered_strip(&self, row: usize, rows: usize, upcoming: &mut Upcoming) {
        let (out, columns) = (self.out.at(row, 0), self.size[1]);
        let pitch = columns.next_multiple_of(self.strips.tile().n0);
        let sums = Matrix::row_major(self.out.element, self.room, pitch);
        // SAFETY: the caller vouches for the strip, and the room holds its whole panels.
        unsafe {
            if self.accumulate {
                self.room.write_bytes(0, 4 * rows * pitch);
                out.copy_sums(sums, [rows, columns]);
            }
            self.strip(row, rows, sums.into(), upcoming);
            sums.copy_sums(out, [rows, columns]);
        }
    }
}
