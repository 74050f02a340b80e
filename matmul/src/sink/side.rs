//! How the pass moves groups of vectors out of one matrix, and into another.

use crate::problem::Matrix;
use crate::view::{View, ViewMut};
use tilewright_spec::Element;
use tilewright_ukernels::place;
use tilewright_ukernels::vector::{LANES, Vector};

/// The bytes in a lane.
const LANE: usize = size_of::<u32>();

/// What is held in registers at once. Choosing an op once for so many vectors costs little.
pub type Group<V> = [V; LANES];

/// A matrix of sums, halves or bytes, turned if its rows are not contiguous.
pub struct Side<'a, const WRITABLE: bool> {
    view: View<'a, WRITABLE>,
    is_turned: bool,
    start: *mut u8,
    /// The bytes in an element, and from row to row.
    width: usize,
    stride: usize,
}

/// Where some vectors are in memory. Without a stride, they follow each other.
#[derive(Clone, Copy)]
struct Lines {
    element: Element,
    start: *mut u8,
    stride: Option<usize>,
    count: usize,
}

impl<'a, const WRITABLE: bool> Side<'a, WRITABLE> {
    #[inline(always)]
    pub fn of(view: View<'a, WRITABLE>) -> Self {
        let is_turned = !view.is_row_major();
        let view = if is_turned { view.transposed() } else { view };
        Self {
            view,
            is_turned,
            start: view.pointer(),
            width: view.element().bytes(1),
            stride: view.row_bytes(),
        }
    }

    #[inline(always)]
    fn lines(&self, [row, column]: [usize; 2], stride: Option<usize>, count: usize) -> Lines {
        let start = self.start.wrapping_add(place([row, column], [self.stride, self.width]));
        Lines { element: self.view.element(), start, stride, count }
    }

    /// Where a square starts in the turned matrix, and how much of it is inside.
    #[inline(always)]
    fn square(&self, [row, column]: [usize; 2]) -> [[usize; 2]; 2] {
        let (at, [rows, columns]) =
            (if self.is_turned { [column, row] } else { [row, column] }, self.view.size());
        [at, [LANES.min(rows - at[0]), LANES.min(columns - at[1])]]
    }

    /// A dense square, for what is not whole vectors.
    #[inline(always)]
    fn buffer<'b>(&self, room: &'b mut Group<[u32; LANES]>) -> (ViewMut<'b>, Lines) {
        let (element, start) = (self.view.element(), room.as_mut_ptr().cast());
        // SAFETY: no element that goes through lanes is wider than one.
        let view = unsafe { View::new(start, Matrix::dense(element, [LANES; 2]), 0) };
        (view, Lines { element, start, stride: None, count: LANES })
    }
}

impl Side<'_, false> {
    /// # Safety
    /// The matrix must not be turned, and must hold the group.
    #[inline(always)]
    pub unsafe fn read_stretch<V: Vector>(&self, at: [usize; 2]) -> Group<V> {
        // SAFETY: the caller vouches for it.
        unsafe { self.lines(at, None, LANES).read() }
    }

    /// # Safety
    /// As for a stretch.
    #[inline(always)]
    pub unsafe fn read_whole<V: Vector>(&self, at: [usize; 2]) -> Group<V> {
        // SAFETY: the caller vouches for it.
        unsafe { self.lines(at, Some(self.stride), LANES).read() }
    }

    /// The rows of a square, with zeros outside the matrix.
    #[inline(always)]
    pub fn read_square<V: Vector>(&self, at: [usize; 2]) -> Group<V> {
        let [at, size] = self.square(at);
        let (mut room, mut lines) = (None, self.lines(at, Some(self.stride), size[0]));
        let is_short = size[1] < LANES && self.width == LANE;
        if !self.view.is_row_major() || size[1] < LANES && !is_short {
            let buffer;
            (buffer, lines) = self.buffer(room.insert([[0; LANES]; LANES]));
            buffer.copy_from(self.view.part(at, size));
            lines.stride = Some(LANES * self.width);
        }
        // SAFETY: the lines are in the matrix or in the buffer.
        let group = unsafe {
            if is_short && self.view.is_row_major() {
                lines.read_first(size[1])
            } else {
                lines.read()
            }
        };
        if self.is_turned { V::transpose(group) } else { group }
    }
}

impl Side<'_, true> {
    /// # Safety
    /// The matrix must not be turned, and must hold the group.
    #[inline(always)]
    pub unsafe fn write_stretch<V: Vector>(&self, at: [usize; 2], group: Group<V>) {
        // SAFETY: the caller vouches for it.
        unsafe { self.lines(at, None, LANES).write(group) }
    }

    /// # Safety
    /// As for a stretch.
    #[inline(always)]
    pub unsafe fn write_whole<V: Vector>(&self, at: [usize; 2], group: Group<V>) {
        // SAFETY: the caller vouches for it.
        unsafe { self.lines(at, Some(self.stride), LANES).write(group) }
    }

    /// Writes as much of a square as the matrix has.
    #[inline(always)]
    pub fn write_square<V: Vector>(&self, at: [usize; 2], group: Group<V>) {
        let (group, [at, size]) =
            (if self.is_turned { V::transpose(group) } else { group }, self.square(at));
        let (mut room, mut lines) = (None, self.lines(at, Some(self.stride), size[0]));
        if self.view.is_row_major() && size[1] < LANES && self.width == LANE {
            // SAFETY: the lines are rows of the matrix, which has so many columns.
            return unsafe { lines.write_first(group, size[1]) };
        }
        let buffer = (size[1] < LANES || !self.view.is_row_major()).then(|| {
            let buffer;
            (buffer, lines) = self.buffer(room.insert([[0; LANES]; LANES]));
            buffer
        });
        // SAFETY: the lines are in the matrix or in the buffer.
        unsafe { lines.write(group) };
        if let Some(buffer) = buffer {
            self.view.part(at, size).copy_from(buffer.read_only().part([0, 0], size));
        }
    }
}

/// Does something with each of the lines' vectors and its place, whose type gives its length.
macro_rules! each {
    ($lines:ident, $vectors:expr, |$vector:ident, $place:ident: $ty:ty| $action:expr) => {
        for (index, $vector) in $vectors.enumerate() {
            if index < $lines.count {
                let $place = $lines
                    .start
                    .wrapping_add(index.wrapping_mul($lines.stride.unwrap_or(size_of::<$ty>())))
                    .cast::<$ty>();
                // SAFETY: the caller vouches for the lines.
                unsafe { $action }
            }
        }
    };
}

impl Lines {
    /// Widens any halves. The vectors past the last are zeros.
    #[inline(always)]
    unsafe fn read<V: Vector>(self) -> Group<V> {
        let mut group = [V::splat(0); LANES];
        match self.element {
            Element::F16 => {
                each!(self, group.iter_mut(), |it, at: [u16; LANES]| *it = V::widen_f16(at.read()))
            }
            Element::Bf16 => {
                each!(self, group.iter_mut(), |it, at: [u16; LANES]| *it = V::widen_bf16(at.read()))
            }
            _ => each!(self, group.iter_mut(), |it, at: [u32; LANES]| *it = V::of(at.read())),
        }
        group
    }

    /// Narrows any halves or bytes.
    #[inline(always)]
    unsafe fn write<V: Vector>(self, group: Group<V>) {
        match self.element {
            Element::F16 => {
                each!(self, group.into_iter(), |it, at: [u16; LANES]| at.write(it.narrow_f16()))
            }
            Element::Bf16 => {
                each!(self, group.into_iter(), |it, at: [u16; LANES]| at.write(it.narrow_bf16()))
            }
            Element::S8 | Element::U8 => {
                each!(self, group.into_iter(), |it, at: [u8; LANES]| at
                    .write(V::low_bytes([it; 4]).as_chunks().0[0]))
            }
            _ => each!(self, group.into_iter(), |it, at: [u32; LANES]| at.write(it.lanes())),
        }
    }

    /// Reads the first lanes of each vector, and makes the others zeros.
    #[inline(always)]
    unsafe fn read_first<V: Vector>(self, count: usize) -> Group<V> {
        let mut group = [V::splat(0); LANES];
        each!(self, group.iter_mut(), |it, at: u32| *it = V::read_first(at, count));
        group
    }

    /// Writes them, in a piece for each bit of their count.
    #[inline(always)]
    unsafe fn write_first<V: Vector>(mut self, mut group: Group<V>, count: usize) {
        macro_rules! piece {
            ($($len:literal),*) => {$(
                if count & $len != 0 {
                    each!(self, group.iter(), |it, at: [u32; $len]| at.write(it.lanes().as_chunks().0[0]));
                    for vector in &mut group {
                        *vector = vector.after::<$len>();
                    }
                    self.start = self.start.wrapping_add($len * LANE);
                }
            )*};
        }
        piece!(4, 2, 1);
    }
}
