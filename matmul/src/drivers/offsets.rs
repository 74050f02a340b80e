//! Makes up for what the kernels' bytes differ from the numbers that they stand for.
//!
//! A number is its byte less its zero point. The kernels multiply each byte as it is, or 128 less if
//! they want it signed. Where a and b are what they multiply, and a + u and b + v the numbers,
//!
//! Σ (a + u)(b + v) = Σ ab + u · Σ b + v · Σ (a + u)
//!
//! and each of the last two terms is a number of the row's times one of the column's.

use super::{Dims, Driver, Job};
use crate::memory::Room;
use crate::rhs::Summary;
use crate::select::Kernels;
use crate::sink::{Numbers, Op, Ops};
use crate::{Caches, Problem, Rooms, sums};
use core::slice;
use tilewright_spec::Element;
use tilewright_ukernels::Cpu;

#[derive(Clone, Copy, Debug)]
pub struct Offsets {
    /// What the kernels take off each byte of the LHS, and of the RHS.
    flips: [i32; 2],
    /// The driver for weights that are known to be small.
    for_small: Option<Driver>,
}

impl Offsets {
    /// The longest side of a piece, whose rows and columns each get two numbers in the workspace.
    pub const SIDE: usize = 4096;

    /// Those of `kernels` for pieces of this size. It adds what they need to `rooms`.
    pub fn new(
        cpu: Cpu,
        kernels: Kernels,
        caches: Caches,
        problem: &Problem,
        piece: Dims,
        rooms: &mut Rooms<usize>,
    ) -> Self {
        let flip = |given, read| if (given, read) == (Element::U8, Element::S8) { 128 } else { 0 };
        let flips =
            [flip(problem.ty.lhs(), kernels.lhs(problem.ty)), flip(problem.ty.rhs(), Element::S8)];
        let for_small = kernels.for_small_weights(cpu).map(|kernels| {
            let (driver, needed) = Driver::new(kernels, caches, problem, piece);
            *rooms = rooms.max(needed);
            driver
        });
        rooms.sums += Self::bytes(piece);
        Self { flips, for_small }
    }

    /// What they take of the room for sums.
    fn bytes(piece: Dims) -> usize {
        Element::S32.bytes(2 * (piece.m + piece.n)).next_multiple_of(64)
    }

    /// Adds the ops that correct a job's sums, and takes their room from the job. The sums of its
    /// columns are found now, unless there is a summary. It gives any driver that is faster for the weights.
    ///
    /// # Safety
    /// The numbers must be valid for the job's rows and columns.
    pub unsafe fn correct(
        &self,
        job: &mut Job<'_>,
        zero_points: [Option<Numbers>; 2],
        summary: Option<Summary>,
        ops: &mut Ops,
    ) -> Option<&Driver> {
        let (Dims { m, n, k }, room) = (job.size, job.rooms.sums);
        job.rooms.sums = room.after(Self::bytes(job.size));
        // SAFETY: the room is no longer the job's, and each part is taken once.
        let [u, row_sums, v, column_sums] = [(0, m), (m, m), (2 * m, n), (2 * m + n, n)]
            .map(|(first, len)| unsafe { words(room, first, len) });
        // Gives whether any is not zero.
        let fill = |side: usize, offsets: &mut [i32]| {
            // SAFETY: the caller vouches for the zero points.
            let zero_point =
                |index| zero_points[side].map_or(0, |it| unsafe { it.byte(side, index) });
            if zero_points[side].is_some_and(|it| it.strides[side] > 0) {
                offsets
                    .iter_mut()
                    .enumerate()
                    .for_each(|(index, it)| *it = self.flips[side] - zero_point(index));
            } else {
                offsets.fill(self.flips[side] - zero_point(0));
            }
            offsets.iter().any(|&offset| offset != 0)
        };
        let [has_u, has_v] = [fill(0, u), fill(1, v)];
        let (down, across) =
            (|it: &[i32]| Numbers::of(it, [1, 0]), |it: &[i32]| Numbers::of(it, [0, 1]));
        if has_u {
            match (summary, job.panel) {
                (Some(_), _) => {}
                (None, Some(tile)) => sums::of_panels(job.cpu, job.rhs, tile, n, |column, part| {
                    column_sums[column] = column_sums[column].wrapping_add(part)
                }),
                (None, None) => {
                    sums::of_rows(job.cpu, job.rhs.transposed(), column_sums);
                    let flipped = self.flips[1].wrapping_mul(k as i32);
                    column_sums.iter_mut().for_each(|sum| *sum = sum.wrapping_sub(flipped));
                }
            }
            ops.push(Op::AddProduct(down(u), summary.map_or(across(column_sums), Summary::sums)));
        }
        if has_v {
            sums::of_rows(job.cpu, job.lhs, row_sums);
            // One offset for all columns is multiplied here, where there is less to multiply.
            let is_shared = zero_points[1].is_none_or(|it| it.strides[1] == 0);
            for (sum, u) in row_sums.iter_mut().zip(&*u) {
                *sum = sum.wrapping_add((u - self.flips[0]).wrapping_mul(k as i32));
                *sum = sum.wrapping_mul(if is_shared { v[0] } else { 1 });
            }
            ops.push(if is_shared {
                Op::Add(down(row_sums))
            } else {
                Op::AddProduct(down(row_sums), across(v))
            });
        }
        // SAFETY: the caller vouches for the summary.
        self.for_small.as_ref().filter(|_| summary.is_some_and(|it| unsafe { it.is_small() }))
    }
}

/// # Safety
/// Nothing else may use this part of the room meanwhile.
unsafe fn words(room: Room<'_>, first: usize, len: usize) -> &mut [i32] {
    let row = room.after(Element::S32.bytes(first)).matrix(Element::S32, [1, len]);
    row.clear();
    // SAFETY: the row is in the room, and has just been written.
    unsafe { slice::from_raw_parts_mut(row.pointer().cast(), len) }
}
