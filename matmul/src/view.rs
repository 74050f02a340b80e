//! A strided matrix that is known to lie within its memory, and so is safe to cut and to copy.
//!
//! Views may overlap, since they never become references and stay on one thread.

use crate::memory::Room;
use crate::problem::Matrix;
use core::marker::PhantomData;
use core::slice;
use tilewright_spec::Element;
use tilewright_ukernels::cache::covering;
use tilewright_ukernels::strips::Upcoming;
use tilewright_ukernels::{Axis, Cpu, Direction, Packing, Strided, copy, place};

/// A matrix whose every element can be read for `'a`. Every pair is (rows, columns).
#[derive(Clone, Copy)]
pub struct View<'a, const WRITABLE: bool = false> {
    element: Element,
    data: *mut u8,
    /// In elements, as are the strides.
    offset: usize,
    size: [usize; 2],
    strides: [usize; 2],
    memory: PhantomData<&'a [u8]>,
}

/// One that can be written too.
pub type ViewMut<'a> = View<'a, true>;

impl<'a, const WRITABLE: bool> View<'a, WRITABLE> {
    /// One matrix of a batch.
    ///
    /// # Safety
    /// The elements must be aligned and valid for `'a`, and no other thread may write them.
    pub unsafe fn new(
        data: *mut u8,
        Matrix { element, size, strides }: Matrix,
        index: usize,
    ) -> Self {
        let (offset, strides) = (index.wrapping_mul(strides.batch), [strides.row, strides.column]);
        Self { element, data, offset, size, strides, memory: PhantomData }
    }

    pub fn element(&self) -> Element {
        self.element
    }

    pub fn size(&self) -> [usize; 2] {
        self.size
    }

    pub fn strides(&self) -> [usize; 2] {
        self.strides
    }

    /// The bytes from one row to the next.
    pub fn row_bytes(&self) -> usize {
        self.element.bytes(self.strides[0])
    }

    /// Whether each row is contiguous.
    pub fn is_row_major(&self) -> bool {
        self.strides[1] == 1
    }

    /// The first element, which must start a byte.
    pub fn pointer(&self) -> *mut u8 {
        self.data.wrapping_add(self.element.bytes(self.offset))
    }

    /// The part of `size` that starts at `origin`.
    pub fn part(self, origin: [usize; 2], size: [usize; 2]) -> Self {
        assert!(origin[0] + size[0] <= self.size[0] && origin[1] + size[1] <= self.size[1]);
        Self { offset: self.offset.wrapping_add(place(origin, self.strides)), size, ..self }
    }

    /// Some of its rows.
    pub fn rows(self, first: usize, count: usize) -> Self {
        self.part([first, 0], [count, self.size[1]])
    }

    /// Some of its columns.
    pub fn columns(self, first: usize, count: usize) -> Self {
        self.part([0, first], [self.size[0], count])
    }

    /// Where the elements of one row are. They need not start a byte.
    pub fn row(self, row: usize) -> Strided<*const u8, 1> {
        let Self { data, offset, strides: [_, column], .. } = self.rows(row, 1);
        Strided { data, offset: offset.cast_signed(), strides: [column.cast_signed()] }
    }

    /// Whether its rows follow each other.
    pub fn is_dense(&self) -> bool {
        self.strides == [self.size[1], 1]
    }

    /// A dense matrix, with each `count` rows joined into one. Any that are left are left out.
    pub fn folded(self, count: usize) -> Self {
        assert!(self.is_dense());
        let columns = count * self.size[1];
        Self { size: [self.size[0] / count, columns], strides: [columns, 1], ..self }
    }

    /// One contiguous row, cut into rows of `columns`.
    pub fn unfolded(self, columns: usize) -> Self {
        assert!(self.size[0] == 1 && self.is_row_major());
        Self { size: [self.size[1] / columns, columns], strides: [columns, 1], ..self }
    }

    pub fn transposed(self) -> Self {
        let swap = |[rows, columns]: [usize; 2]| [columns, rows];
        Self { size: swap(self.size), strides: swap(self.strides), ..self }
    }

    /// Its memory, for blocks of `steps` to prefetch.
    pub fn upcoming(self, steps: usize) -> Upcoming {
        let runs = if self.is_row_major() { self } else { self.transposed() };
        let [count, len] = runs.size;
        Upcoming::new(runs.pointer(), count, runs.element.bytes(len), runs.row_bytes(), steps)
    }

    pub fn read_only(self) -> View<'a> {
        let Self { element, data, offset, size, strides, memory } = self;
        View { element, data, offset, size, strides, memory }
    }

    /// Packs it into tiles, which are filled up with `padding`. The result has a row for each panel.
    pub fn pack<'b>(self, cpu: Cpu, tile: [usize; 2], room: Room<'b>, padding: u64) -> ViewMut<'b> {
        self.pack_in_steps(cpu, tile, 1, room, padding)
    }

    /// The same, with each panel filled up to whole steps of so many tiles.
    #[inline]
    pub fn pack_in_steps<'b>(
        self,
        cpu: Cpu,
        tile: [usize; 2],
        step: usize,
        room: Room<'b>,
        padding: u64,
    ) -> ViewMut<'b> {
        let (mut packing, flat) = self.packing(tile);
        packing.tiles[1] = covering(packing.tiles[1], step) * step;
        let panels =
            room.matrix(self.element, [packing.tiles[0], packing.tiles[1] * tile[0] * tile[1]]);

        // SAFETY: both sides are views.
        let done = unsafe { packing.run(cpu, Direction::Pack, flat, panels.tiles(tile), padding) };
        debug_assert_eq!(done, Ok(()));
        panels
    }

    /// The same as kernels read it: unsigned bytes become signed ones, which are 128 less.
    pub fn pack_signed<'b>(
        self,
        cpu: Cpu,
        tile: [usize; 2],
        step: usize,
        room: Room<'b>,
        padding: u64,
    ) -> ViewMut<'b> {
        if self.element != Element::U8 {
            return self.pack_in_steps(cpu, tile, step, room, padding);
        }
        let panels = self.pack_in_steps(cpu, tile, step, room, padding ^ 0x80);
        // SAFETY: the panels follow each other, and have just been written.
        let bytes =
            unsafe { slice::from_raw_parts_mut(panels.pointer(), panels.size[0] * panels.size[1]) };
        bytes.iter_mut().for_each(|byte| *byte ^= 0x80);
        View { element: Element::S8, ..panels }
    }

    fn packing(self, tile: [usize; 2]) -> (Packing, Strided<*mut u8>) {
        let Self { element, data, offset, size, strides, .. } = self;
        let tiles = [0, 1].map(|side| covering(size[side], tile[side]));
        let packing =
            Packing { element, size, tiles, tile, transpose_inner: false, transpose_outer: false };
        (
            packing,
            Strided { data, offset: offset as isize, strides: strides.map(usize::cast_signed) },
        )
    }

    /// Its rows, as panels of tiles.
    fn tiles(self, [height, width]: [usize; 2]) -> Strided<*mut u8> {
        let strides = [self.strides[0], height * width].map(usize::cast_signed);
        Strided { data: self.data, offset: self.offset as isize, strides }
    }
}

impl ViewMut<'_> {
    /// Undoes `pack`.
    pub fn unpack(self, cpu: Cpu, tile: [usize; 2], panels: View<'_>) {
        let (packing, flat) = self.packing(tile);
        let panels = panels.part([0, 0], [packing.tiles[0], packing.tiles[1] * tile[0] * tile[1]]);
        assert!(panels.element == self.element && panels.is_row_major());
        // SAFETY: both sides are views, and the panels were just found to hold the tiles.
        let done = unsafe { packing.run(cpu, Direction::Unpack, flat, panels.tiles(tile), 0) };
        debug_assert_eq!(done, Ok(()));
    }

    /// Fills a dense matrix with zeros.
    pub fn clear(self) {
        assert!(self.is_dense());
        // SAFETY: the rows were just found to follow each other.
        unsafe { self.pointer().write_bytes(0, self.size[0] * self.row_bytes()) }
    }

    /// Copies a matrix of whole bytes to its start.
    pub fn copy_from(self, from: View<'_>) {
        assert!(from.element == self.element);
        let (to, width) = (self.part([0, 0], from.size), self.element.bytes(1));
        let [rows, columns] = [0, 1].map(|side| Axis {
            len: from.size[side],
            flat: from.strides[side].wrapping_mul(width),
            packed: to.strides[side].wrapping_mul(width),
        });
        let (unit, across) = match from.is_row_major() && to.is_row_major() {
            true => (columns.len * width, Axis::NONE),
            false => (width, columns),
        };
        // SAFETY: both sides are views of this size, and the units are their rows or their elements.
        unsafe {
            copy(Direction::Pack, from.pointer(), to.pointer(), unit, [Axis::NONE, across, rows])
        }
    }
}
