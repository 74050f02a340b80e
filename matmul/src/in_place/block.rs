//! Some rows of the LHS times one slab, a strip at a time.

use crate::epilogue::Finish;
use crate::matrix::Matrix;
use crate::tasks::Slab;
use tilewright_spec::{Element, Tile};
use tilewright_ukernels::blocks::{Call, Strips, Upcoming};

/// The elements of an LHS that fits a small L1.
const NEAR: usize = 4 << 10;

/// Panels of the RHS, and their bytes from one step along K to the next.
#[derive(Clone, Copy)]
pub struct Panels {
    pub slab: Slab,
    pub step: usize,
}

/// A slab as the kernels read it: whole panels, and then a partial one.
pub struct Columns {
    pub whole: Panels,
    /// Where the first strip finds the whole panels, if it is to pack them for the others.
    pub source: Option<Panels>,
    pub panels: usize,
    pub edge: Panels,
    pub edge_columns: usize,
}

pub struct Block<'a> {
    pub strips: &'a Strips,
    /// Rows, columns and steps along K.
    pub size: [usize; 3],
    pub lhs: Matrix,
    pub rhs: Columns,
    pub out: Matrix,
    pub accumulate: bool,
    /// The epilogue, if these are the last steps.
    pub finish: Option<Finish>,
    /// Room for the sums of a strip that a kernel cannot write where they belong.
    pub room: *mut u8,
}

impl Block<'_> {
    /// Computes the block. Each strip prefetches the next one's LHS, but the last ones the next slab.
    ///
    /// # Safety
    /// The block must lie within its matrices, and the room hold what goes through it.
    pub unsafe fn run(&self, mut next_slab: Upcoming) {
        let ([rows, _, steps], Tile { m0, .. }) = (self.size, self.strips.tile());
        // A single panel leaves no time to prefetch, and a small LHS has no need.
        let next_lhs = if self.rhs.panels > 1 && rows * steps > NEAR {
            Upcoming::new(self.lhs.pointer(), m0, 4 * steps, self.lhs.row_bytes(), steps)
        } else {
            Upcoming::NONE
        };
        // Only the tallest strip can pack. The others differ by one row at most, so that none is
        // too short to run at full speed.
        let (count, packing) = (rows.div_ceil(m0), usize::from(self.rhs.source.is_some()));
        let (others, their_rows) = ((count - packing).max(1), rows - packing * m0);
        let (shortest, taller, mut row) = (their_rows / others, their_rows % others, 0);
        let for_lhs = count.saturating_sub(match next_slab.blocks() {
            0 => 1,
            blocks => (blocks * self.strips.widest(shortest)).div_ceil(self.size[1]),
        });
        for index in 0..count {
            let height =
                if index < packing { m0 } else { shortest + usize::from(index - packing < taller) };
            let mut next_lhs = next_lhs.moved_to(self.lhs.at(row + height, 0).pointer());
            // SAFETY: the strip lies within the block.
            unsafe {
                self.strip(
                    row,
                    height,
                    if index < for_lhs { &mut next_lhs } else { &mut next_slab },
                )
            };
            row += height;
        }
    }

    #[inline(always)]
    unsafe fn strip(&self, row: usize, rows: usize, upcoming: &mut Upcoming) {
        let ([_, columns, steps], n0, rhs) = (self.size, self.strips.tile().n0, &self.rhs);
        let (out, whole) = (self.out.at(row, 0), columns - rhs.edge_columns);
        let call = |Panels { slab, step }, sums: Matrix| Call {
            lhs: self.lhs.at(row, 0).pointer(),
            lhs_row: self.lhs.row_bytes(),
            rhs: slab.data,
            rhs_panel: slab.stride,
            rhs_step: step,
            out: sums.pointer(),
            out_row: sums.row_bytes(),
            steps,
            accumulate: self.accumulate.into(),
            ..Call::default()
        };
        let scattered = out.column != 1;
        let sums = if scattered {
            Matrix::row_major(Element::F32, self.room, columns.next_multiple_of(n0))
        } else {
            out
        };

        // SAFETY: the caller vouches for the strip, and the room holds whatever goes through it.
        unsafe {
            if scattered {
                self.fetch(out, sums, [rows, columns]);
            }
            match rhs.source.filter(|_| row == 0) {
                Some(source) => self.strips.run_packing(
                    rhs.panels,
                    Call { copy: rhs.whole.slab.data.cast_mut(), ..call(source, sums) },
                ),
                None => self.strips.run(rows, rhs.panels, call(rhs.whole, sums), upcoming),
            }
            if rhs.edge_columns > 0 {
                let (edge, size) = (sums.at(0, whole), [rows, rhs.edge_columns]);
                let mut multiply =
                    |sums| self.strips.run_edge(rows, size[1], call(rhs.edge, sums), upcoming);
                if scattered || self.strips.computes_exactly(size[1]) {
                    multiply(edge);
                } else {
                    let padded = Matrix::row_major(Element::F32, self.room, n0);
                    self.fetch(edge, padded, size);
                    multiply(padded);
                    padded.copy_sums(edge, size);
                }
            }
            if let Some(finish) = &self.finish {
                finish.at(row, 0).apply(sums, [rows, columns]);
            }
            if scattered {
                sums.copy_sums(out, [rows, columns]);
            }
        }
    }

    /// Brings a part of the result into the room, if the sums start from it.
    unsafe fn fetch(&self, out: Matrix, room: Matrix, size: [usize; 2]) {
        if self.accumulate {
            // SAFETY: the caller vouches for both. What lay beyond the columns could be subnormal,
            // which is slow.
            unsafe {
                room.pointer().write_bytes(0, size[0] * room.row_bytes());
                out.copy_sums(room, size);
            }
        }
    }
}
