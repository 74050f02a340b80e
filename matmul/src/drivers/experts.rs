//! Quantized weights that are several matrices: a batch, or experts that the rows choose among.

use super::quantized::Rows;
use super::{Dims, Driver, Job};
use crate::sink::Numbers;
use crate::{Experts, Problem, Rooms};
use core::slice;
use tilewright_spec::Element;

/// The most rows that are sorted by their experts at once.
const SORTED: usize = 1 << 14;

/// Finds the weights for each row of a piece.
#[derive(Clone, Copy, Debug)]
pub struct Routing {
    experts: Experts,
    /// The columns of each matrix, and the products in a row that share one.
    columns: usize,
    group: usize,
    /// Where its own part of the room for the RHS starts.
    start: usize,
}

impl Routing {
    /// That for pieces of this size. It adds what it needs to `rooms`.
    pub fn new(problem: &Problem, piece: Dims, rooms: &mut Rooms<usize>) -> Self {
        let start = rooms.rhs;
        rooms.rhs += size_of::<[u32; 2]>() * piece.m.min(SORTED);
        Self {
            experts: problem.extras.experts,
            columns: problem.n,
            group: problem.extras.group,
            start,
        }
    }

    /// Computes the piece that `job` has the sink of, and that starts at these indices of the result.
    /// Its operands are whole.
    ///
    /// # Safety
    /// If the rows are `named` their experts, there must be a valid u32 for each.
    pub unsafe fn run(
        &self,
        driver: &Driver,
        job: &Job<'_>,
        [_, product, top, left]: [usize; 4],
        named: Option<Numbers>,
    ) {
        let (Driver::Quantized(driver), [m, _]) = (driver, job.sink.size()) else {
            unreachable!("only quantized weights are experts")
        };
        let Some(named) = named else {
            let job = Job { lhs: job.lhs.rows(top, m), ..*job };
            return driver.run_rows(&job, Rows::All, product / self.group * self.columns + left);
        };
        for first in (0..m).step_by(SORTED) {
            let count = SORTED.min(m - first);
            let room = job
                .rooms
                .rhs
                .after(self.start)
                .matrix(Element::S32, [count, 2])
                .pointer()
                .cast::<[u32; 2]>();
            // SAFETY: the caller vouches for the experts, and the room was cut for what is written here.
            let rows = unsafe {
                (0..count).for_each(|row| {
                    room.add(row)
                        .write([named.data.cast::<u32>().add(first + row).read(), row as u32])
                });
                slice::from_raw_parts_mut(room, count)
            };
            rows.sort_unstable_by_key(|&[expert, row]| u64::from(expert) << 32 | u64::from(row));
            for list in rows.chunk_by(|a, b| a[0] == b[0]) {
                let rows = Rows::Listed { list, first, top, choices: self.experts.rows() };
                driver.run_rows(job, rows, list[0][0] as usize * self.columns + left);
            }
        }
    }
}
