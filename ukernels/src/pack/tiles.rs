//! Moves a grid of equal tiles, by the fastest way that its strides allow.
//!
//! A strip of rows is interleaved by a generated kernel, which gives the strip's tiles one after
//! another. If the packed side wants them so, that is all. If not, several strips go through a
//! buffer, so that both sides are still moved in whole cache lines.

use super::copy::{Axis, Direction, copy};
use super::table::Shuffle;
use crate::Cpu;
use core::mem::MaybeUninit;

/// Half of a small L1.
const BUFFER_BYTES: usize = 16 << 10;
/// Rows that are walked together when tiles are only copied. An L1 set has no more ways.
const ROWS_TOGETHER: usize = 8;
/// How much of the packed side is moved at once when tiles are scattered.
const RUN_BYTES: usize = 256;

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

impl Tiles {
    /// Moves the tiles.
    ///
    /// # Safety
    /// Every element of both sides must be valid, and the sides must not overlap.
    pub unsafe fn run(mut self, cpu: Cpu) {
        // A column-major matrix is the transpose of a row-major one.
        let contiguous = |i: usize| {
            self.inner[i].flat == self.width && self.inner[i].len * self.outer[i].len > 1
        };
        if contiguous(0) && !contiguous(1) {
            self.outer.reverse();
            self.inner.reverse();
        }
        let ([strips, tiles], [rows, mut columns]) = (self.outer, self.inner);
        // What is contiguous on both sides moves as one unit.
        let mut unit = self.width;
        if columns.len == 1 || (columns.flat, columns.packed) == (unit, unit) {
            unit *= columns.len;
            columns = Axis { len: 1, flat: unit, packed: unit * rows.len };
        }
        let (row_bytes, tile_bytes) = (unit * columns.len, unit * columns.len * rows.len);
        let interleaved = (columns.flat, columns.packed) == (unit, unit * rows.len)
            && rows.packed == unit
            && (tiles.len == 1 || tiles.flat == row_bytes);
        let adjacent = tiles.len == 1 || tiles.packed == tile_bytes;
        let shuffle = |least| {
            Shuffle::new(cpu, self.direction, rows.len, unit, least).filter(|_| interleaved)
        };

        // SAFETY: every path visits just the places along the four axes.
        unsafe {
            if adjacent && let Some(shuffle) = shuffle(tiles.len * row_bytes) {
                for (flat, packed) in strips.places() {
                    shuffle.run(
                        self.flat.add(flat),
                        rows.flat,
                        self.packed.add(packed),
                        tiles.len * row_bytes,
                    );
                }
            } else if let Some(batch) = self.batch(tile_bytes)
                && let Some(shuffle) = shuffle(batch[1] * row_bytes)
            {
                self.through_buffer(shuffle, batch, row_bytes);
            } else {
                self.copy_units(unit, columns);
            }
        }
    }

    /// How many strips, and tiles of each, fit the buffer together.
    fn batch(&self, tile_bytes: usize) -> Option<[usize; 2]> {
        let strips = RUN_BYTES.div_ceil(tile_bytes).min(self.outer[0].len);
        let tiles = (BUFFER_BYTES / (strips * tile_bytes)).min(self.outer[1].len);
        (tiles > 0).then_some([strips, tiles])
    }

    #[inline(never)]
    unsafe fn through_buffer(&self, shuffle: Shuffle, batch: [usize; 2], row_bytes: usize) {
        let ([strips, tiles], rows) = (self.outer, self.inner[0]);
        let tile_bytes = rows.len * row_bytes;
        let mut buffer = MaybeUninit::<crate::Aligned<[u8; BUFFER_BYTES]>>::uninit();
        let buffer = buffer.as_mut_ptr().cast::<u8>();
        for strip in (0..strips.len).step_by(batch[0]) {
            // The last batch of tiles overlaps the one before it, so as not to be too short.
            for tile in (0..tiles.len).step_by(batch[1]).map(|tile| tile.min(tiles.len - batch[1]))
            {
                let in_buffer = Axis {
                    len: batch[0].min(strips.len - strip),
                    packed: batch[1] * tile_bytes,
                    ..strips
                };
                let scattered = [
                    Axis::NONE,
                    Axis { len: batch[1], flat: tile_bytes, ..tiles },
                    Axis { flat: in_buffer.packed, packed: strips.packed, ..in_buffer },
                ];
                // SAFETY: the batch lies within the grid, and fits the buffer.
                unsafe {
                    let flat = self.flat.add(strip * strips.flat + tile * tiles.flat);
                    let packed = self.packed.add(strip * strips.packed + tile * tiles.packed);
                    if self.direction == Direction::Unpack {
                        copy(self.direction, buffer, packed, tile_bytes, scattered);
                    }
                    for (strip, stream) in in_buffer.places() {
                        shuffle.run(
                            flat.add(strip),
                            rows.flat,
                            buffer.add(stream),
                            batch[1] * row_bytes,
                        );
                    }
                    if self.direction == Direction::Pack {
                        copy(self.direction, buffer, packed, tile_bytes, scattered);
                    }
                }
            }
        }
    }

    /// Copies unit by unit, a few rows at a time.
    unsafe fn copy_units(&self, unit: usize, columns: Axis) {
        let ([strips, tiles], rows) = (self.outer, self.inner[0]);
        let (together, unit, axes) = match (rows.len, columns.len) {
            (1, 1) if (tiles.flat, tiles.packed) == (unit, unit) => {
                (strips.len, unit * tiles.len, [Axis::NONE; 3])
            }
            (1, 1) => (ROWS_TOGETHER, unit, [Axis::NONE, tiles, Axis::NONE]),
            (_, 1) => (1, unit, [Axis::NONE, tiles, rows]),
            _ => (1, unit, [tiles, rows, columns]),
        };
        for strip in (0..strips.len).step_by(together) {
            let group = Axis { len: together.min(strips.len - strip), ..strips };
            let axes = if together > 1 { [axes[0], axes[1], group] } else { axes };
            // SAFETY: the strips lie within the grid.
            unsafe {
                copy(
                    self.direction,
                    self.flat.add(strip * strips.flat),
                    self.packed.add(strip * strips.packed),
                    unit,
                    axes,
                );
            }
        }
    }
}
