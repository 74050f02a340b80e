//! Moves a grid of equal tiles, by the fastest way that its strides allow.
//!
//! A strip of rows is interleaved by a generated kernel, which gives the strip's tiles one after
//! another. If the packed side wants them so, that is all. If not, several strips go through a
//! buffer and are transposed again, tile by tile, so that both sides still move in whole cache lines.

use super::copy::{Axis, Direction, copy};
use super::table::Shuffle;
use crate::cache::{Aligned, LINE};
use crate::{Cpu, place};
use core::mem::MaybeUninit;
use tilewright_spec::Arch;
use tilewright_spec::catalog::Transposer;

/// Most of the 16 KiB of stack that a call may take behind IREE's ABI.
const BUFFER_BYTES: usize = 10 << 10;
/// Strips that are moved together when their tiles are scattered. An L1 set has no more ways.
const STRIPS: usize = 8;
/// The bytes in the shortest row that any kernel takes.
const SHORTEST: usize = 16;

/// A grid of tiles, in pointers and bytes. Each pair of axes is (rows, columns).
#[derive(Clone, Copy)]
pub struct Tiles {
    pub direction: Direction,
    pub flat: *mut u8,
    pub packed: *mut u8,
    /// The bytes in an element.
    pub width: usize,
    /// From tile to tile.
    pub outer: [Axis; 2],
    /// Within a tile.
    pub inner: [Axis; 2],
}

/// The ways to move a grid, fastest first.
enum Route {
    /// Each strip is the same bytes on both sides.
    Whole,
    /// Each tile is one element.
    Units,
    /// One call of a kernel moves a strip.
    ByStrip(Shuffle),
    /// The tiles lie apart, but each is large enough for a call.
    ByTile(Shuffle),
    /// They are small, and so many of each strip go through the buffer at a time.
    Buffered(Shuffle, usize),
    /// No kernel has so many rows, so each few of them become a strip.
    InGroups,
    /// No kernel helps.
    ByElement,
}

impl Tiles {
    /// Moves the tiles.
    ///
    /// # Safety
    /// Every element of both sides must be valid, and the sides must not overlap.
    pub unsafe fn run(mut self, cpu: Cpu) {
        self.simplify();
        let Self { direction, width, outer: [strips, tiles], inner: [rows, columns], .. } = self;
        let row_bytes = width * columns.len;
        let each_strip = strips
            .places()
            .map(|(flat, packed)| (self.flat.wrapping_add(flat), self.packed.wrapping_add(packed)));

        // SAFETY: every route visits just the places along the four axes, and a shuffle was chosen
        // for the length that it is given.
        unsafe {
            match self.route(cpu) {
                Route::Whole => {
                    let axes = [Axis::NONE, Axis::NONE, strips];
                    copy(direction, self.flat, self.packed, tiles.len * width, axes);
                }
                Route::Units => self.move_units(cpu),
                Route::ByStrip(shuffle) => {
                    let apart = if self.are_adjacent() { rows.len * width } else { tiles.packed };
                    each_strip.for_each(|(flat, packed)| {
                        shuffle.scatter(flat, rows.flat, packed, apart, tiles.len * row_bytes)
                    });
                }
                Route::ByTile(shuffle) => each_strip.for_each(|(flat, packed)| {
                    for (i, j) in tiles.places() {
                        shuffle.run(flat.wrapping_add(i), rows.flat, packed.add(j), row_bytes);
                    }
                }),
                Route::Buffered(shuffle, batch) => self.through_buffer(cpu, shuffle, batch),
                Route::InGroups => each_strip
                    .for_each(|(flat, packed)| Self { flat, packed, ..self }.in_groups(cpu)),
                Route::ByElement => {
                    let axes = match columns.len {
                        1 => [Axis::NONE, tiles, rows],
                        _ => [tiles, rows, columns],
                    };
                    each_strip
                        .for_each(|(flat, packed)| copy(direction, flat, packed, width, axes));
                }
            }
        }
    }

    /// Makes the flat side row-major if it can be, and the elements as wide as they can be.
    #[inline(always)]
    fn simplify(&mut self) {
        // A column-major matrix is the transpose of a row-major one.
        let contiguous = |i: usize| {
            self.inner[i].flat == self.width && self.inner[i].len * self.outer[i].len > 1
        };
        if contiguous(0) && !contiguous(1) {
            self.outer.reverse();
            self.inner.reverse();
        }
        // What is contiguous on both sides moves as one element.
        let [rows, columns] = self.inner;
        if columns.len == 1 || (columns.flat, columns.packed) == (self.width, self.width) {
            self.width *= columns.len;
            self.inner[1] = Axis { len: 1, flat: self.width, packed: self.width * rows.len };
        }
    }

    /// The best way to move a simplified grid.
    #[inline(always)]
    fn route(&self, cpu: Cpu) -> Route {
        let Self { width, outer: [strips, tiles], inner: [rows, columns], .. } = *self;
        let (row_bytes, tile_bytes, adjacent) =
            (width * columns.len, self.tile_bytes(), self.are_adjacent());
        // Whether a strip is contiguous rows on one side, and tiles that interleave them on the other.
        let interleaved = (columns.flat, columns.packed) == (width, width * rows.len)
            && (rows.len == 1 || rows.packed == width)
            && (tiles.len == 1 || tiles.flat == row_bytes);
        if tile_bytes == width {
            return if adjacent && interleaved { Route::Whole } else { Route::Units };
        } else if !interleaved {
            return Route::ByElement;
        }

        // RISC-V cores may trap if a unit of the stream is not aligned as an element of its size.
        let aligned = Arch::HOST != Arch::Riscv64
            || (self.packed.addr() | strips.packed | tiles.packed).is_multiple_of(width);
        let shuffle =
            |least| Shuffle::new(cpu, self.direction, rows.len, width, least).filter(|_| aligned);
        if (adjacent || Transposer::scatters(width) && columns.len == 1)
            && let Some(shuffle) = shuffle(tiles.len * row_bytes)
        {
            Route::ByStrip(shuffle)
        } else if tile_bytes >= 2 * LINE
            && let Some(shuffle) = shuffle(row_bytes)
        {
            Route::ByTile(shuffle)
        } else if let most @ 1.. = BUFFER_BYTES / STRIPS / tile_bytes
            && let batch = even_batch(tiles.len, most, row_bytes)
            && let Some(shuffle) = shuffle(batch * row_bytes)
        {
            Route::Buffered(shuffle, batch)
        } else if rows.len > STRIPS
            && tiles.len > 1
            && tiles.len * row_bytes >= SHORTEST
            && (adjacent || columns.len == 1)
        {
            Route::InGroups
        } else {
            Route::ByElement
        }
    }

    #[inline(always)]
    fn tile_bytes(&self) -> usize {
        self.width * self.inner[0].len * self.inner[1].len
    }

    /// Whether the tiles of a strip follow each other on the packed side.
    #[inline(always)]
    fn are_adjacent(&self) -> bool {
        self.outer[1].len == 1 || self.outer[1].packed == self.tile_bytes()
    }

    /// Moves the first strip as if each few of its rows were a strip, and each column of those a tile.
    unsafe fn in_groups(self, cpu: Cpu) {
        let ([_, mut tiles], [rows, columns]) = (self.outer, self.inner);
        if self.are_adjacent() {
            tiles = Axis { len: tiles.len * columns.len, ..columns };
        }
        let whole = rows.len - rows.len % STRIPS;
        for (first, len, height) in [(0, whole / STRIPS, STRIPS), (whole, 1, rows.len - whole)] {
            let groups = Self {
                flat: self.flat.wrapping_add(first.wrapping_mul(rows.flat)),
                packed: self.packed.wrapping_add(first * rows.packed),
                outer: [
                    Axis {
                        len,
                        flat: height.wrapping_mul(rows.flat),
                        packed: height * rows.packed,
                    },
                    tiles,
                ],
                inner: [Axis { len: height, ..rows }, Axis { flat: self.width, ..Axis::NONE }],
                ..self
            };
            if height > 0 {
                // SAFETY: the rows are the strip's.
                unsafe { groups.run(cpu) };
            }
        }
    }

    /// Moves the grid in batches of `batch` tiles from each of a few strips.
    #[inline(never)]
    unsafe fn through_buffer(&self, cpu: Cpu, shuffle: Shuffle, batch: usize) {
        let ([strips, tiles], rows) = (self.outer, self.inner[0]);
        let (row_bytes, tile_bytes) = (self.width * self.inner[1].len, self.tile_bytes());
        // A line between strips keeps them out of each other's cache sets.
        let pitch = batch * tile_bytes + LINE;
        let mut buffer = MaybeUninit::<Aligned<[u8; BUFFER_BYTES + STRIPS * LINE]>>::uninit();
        let buffer = buffer.as_mut_ptr().cast::<u8>();

        for strip in (0..strips.len).step_by(STRIPS) {
            let strips = Axis { len: STRIPS.min(strips.len - strip), ..strips };
            // The last batch overlaps the one before it, so as not to be too short.
            for tile in (0..tiles.len).step_by(batch).map(|tile| tile.min(tiles.len - batch)) {
                let flat = self.flat.wrapping_add(place([strip, tile], [strips.flat, tiles.flat]));
                // To the second pass, each tile is one element.
                let scattered = Self {
                    flat: buffer,
                    packed: self.packed.wrapping_add(strip * strips.packed + tile * tiles.packed),
                    width: tile_bytes,
                    outer: [
                        Axis { flat: pitch, ..strips },
                        Axis { len: batch, flat: tile_bytes, ..tiles },
                    ],
                    inner: [Axis::NONE; 2],
                    ..*self
                };
                // SAFETY: the batch lies within the grid, and fits the buffer.
                unsafe {
                    if self.direction == Direction::Unpack {
                        scattered.move_units(cpu);
                    }
                    for i in 0..strips.len {
                        shuffle.run(
                            flat.wrapping_add(i.wrapping_mul(strips.flat)),
                            rows.flat,
                            buffer.add(i * pitch),
                            batch * row_bytes,
                        );
                    }
                    if self.direction == Direction::Pack {
                        scattered.move_units(cpu);
                    }
                }
            }
        }
    }

    /// Moves tiles that are one element each.
    unsafe fn move_units(&self, cpu: Cpu) {
        let ([strips, tiles], unit) = (self.outer, self.width);
        let shuffle = Shuffle::new(cpu, self.direction, STRIPS, unit, tiles.len * unit)
            .filter(|_| Transposer::scatters(unit) && (strips.packed, tiles.flat) == (unit, unit));
        for strip in (0..strips.len).step_by(STRIPS) {
            let group = Axis { len: STRIPS.min(strips.len - strip), ..strips };
            // SAFETY: the strips lie within the grid.
            unsafe {
                let (flat, packed) = (
                    self.flat.wrapping_add(strip.wrapping_mul(strips.flat)),
                    self.packed.add(strip * strips.packed),
                );
                match shuffle {
                    Some(shuffle) if group.len == STRIPS => {
                        shuffle.scatter(flat, strips.flat, packed, tiles.packed, tiles.len * unit)
                    }
                    _ => copy(self.direction, flat, packed, unit, [Axis::NONE, tiles, group]),
                }
            }
        }
    }
}

/// The length, up to `most`, of equal batches of `count` tiles: whole lines of each row if it can.
fn even_batch(count: usize, most: usize, row_bytes: usize) -> usize {
    let even = count.div_ceil(count.div_ceil(most));
    even.next_multiple_of(LINE.div_ceil(row_bytes)).min(most).min(count)
}
