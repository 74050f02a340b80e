//! Moves a grid of equal tiles, by the fastest way that its strides allow.
//!
//! A strip of rows is interleaved by a generated kernel, which gives the strip's tiles one after
//! another. If the packed side wants them so, that is all. If not, several strips go through a
//! buffer and are transposed again, tile by tile, so that both sides still move in whole cache lines.

use super::copy::{Axis, Direction, copy};
use super::table::Shuffle;
use crate::Cpu;
use crate::cache::{Aligned, LINE};
use core::mem::MaybeUninit;
use tilewright_spec::Arch;
use tilewright_spec::catalog::Transposer;

/// Most of a small L1.
const BUFFER_BYTES: usize = 24 << 10;
/// Strips that are moved together when their tiles are scattered. An L1 set has no more ways.
const STRIPS: usize = 8;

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
            && (rows.len == 1 || rows.packed == unit)
            && (tiles.len == 1 || tiles.flat == row_bytes);
        let adjacent = tiles.len == 1 || tiles.packed == tile_bytes;
        // RISC-V cores may trap if a unit of the stream is not aligned as an element of its size.
        let aligned = || (self.packed.addr() | strips.packed | tiles.packed).is_multiple_of(unit);
        let shuffles = interleaved && (Arch::HOST != Arch::Riscv64 || aligned());
        let shuffle =
            |least| Shuffle::new(cpu, self.direction, rows.len, unit, least).filter(|_| shuffles);
        let each_strip = strips
            .places()
            .map(|(flat, packed)| (self.flat.wrapping_add(flat), self.packed.wrapping_add(packed)));

        // SAFETY: every path visits just the places along the four axes.
        unsafe {
            if tile_bytes == unit && adjacent && interleaved {
                copy(
                    self.direction,
                    self.flat,
                    self.packed,
                    tiles.len * unit,
                    [Axis::NONE, Axis::NONE, strips],
                );
            } else if tile_bytes == unit {
                self.move_units(cpu, unit);
            } else if (adjacent || Transposer::scatters(unit) && columns.len == 1)
                && let Some(shuffle) = shuffle(tiles.len * row_bytes)
            {
                let apart = if adjacent { rows.len * unit } else { tiles.packed };
                each_strip.for_each(|(flat, packed)| {
                    shuffle.scatter(flat, rows.flat, packed, apart, tiles.len * row_bytes)
                });
            } else if tile_bytes >= 2 * LINE
                && let Some(shuffle) = shuffle(row_bytes)
            {
                for (flat, packed) in each_strip {
                    tiles.places().for_each(|(i, j)| {
                        shuffle.run(flat.add(i), rows.flat, packed.add(j), row_bytes)
                    });
                }
            } else if let most @ 1.. = BUFFER_BYTES / STRIPS / tile_bytes
                && let width = even_width(tiles.len, most, row_bytes)
                && let Some(shuffle) = shuffle(width * row_bytes)
            {
                self.through_buffer(cpu, shuffle, width, row_bytes);
            } else if interleaved
                && rows.len > STRIPS
                && tiles.len > 1
                && (adjacent || columns.len == 1)
            {
                // No kernel has so many rows. Each column of a few rows is then a tile of its own.
                let tiles =
                    if adjacent { Axis { len: tiles.len * columns.len, ..columns } } else { tiles };
                each_strip.for_each(|(flat, packed)| {
                    Self { flat, packed, width: unit, ..self }.in_groups(cpu, tiles, rows)
                });
            } else {
                let axes = if columns.len == 1 {
                    [Axis::NONE, tiles, rows]
                } else {
                    [tiles, rows, columns]
                };
                each_strip
                    .for_each(|(flat, packed)| copy(self.direction, flat, packed, unit, axes));
            }
        }
    }

    /// Moves one strip as if each few of its rows were a strip.
    unsafe fn in_groups(self, cpu: Cpu, tiles: Axis, rows: Axis) {
        let whole = rows.len - rows.len % STRIPS;
        for (first, len, height) in [(0, whole / STRIPS, STRIPS), (whole, 1, rows.len - whole)] {
            let groups = Self {
                flat: self.flat.wrapping_add(first * rows.flat),
                packed: self.packed.wrapping_add(first * rows.packed),
                outer: [
                    Axis { len, flat: height * rows.flat, packed: height * rows.packed },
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

    /// Moves the grid in batches of `width` tiles from each of a few strips.
    #[inline(never)]
    unsafe fn through_buffer(&self, cpu: Cpu, shuffle: Shuffle, width: usize, row_bytes: usize) {
        let ([strips, tiles], rows) = (self.outer, self.inner[0]);
        let tile_bytes = rows.len * row_bytes;
        // A line between strips keeps them out of each other's cache sets.
        let pitch = width * tile_bytes + LINE;
        let mut buffer = MaybeUninit::<Aligned<[u8; BUFFER_BYTES + STRIPS * LINE]>>::uninit();
        let buffer = buffer.as_mut_ptr().cast::<u8>();

        for strip in (0..strips.len).step_by(STRIPS) {
            let strips = Axis { len: STRIPS.min(strips.len - strip), ..strips };
            // The last batch overlaps the one before it, so as not to be too short.
            for tile in (0..tiles.len).step_by(width).map(|tile| tile.min(tiles.len - width)) {
                let flat = self.flat.wrapping_add(strip * strips.flat + tile * tiles.flat);
                // To the second pass, each tile is one element.
                let scattered = Self {
                    flat: buffer,
                    packed: self.packed.wrapping_add(strip * strips.packed + tile * tiles.packed),
                    width: tile_bytes,
                    outer: [
                        Axis { flat: pitch, ..strips },
                        Axis { len: width, flat: tile_bytes, ..tiles },
                    ],
                    inner: [Axis::NONE; 2],
                    ..*self
                };
                // SAFETY: the batch lies within the grid, and fits the buffer.
                unsafe {
                    if self.direction == Direction::Unpack {
                        scattered.move_units(cpu, tile_bytes);
                    }
                    for i in 0..strips.len {
                        shuffle.run(
                            flat.add(i * strips.flat),
                            rows.flat,
                            buffer.add(i * pitch),
                            width * row_bytes,
                        );
                    }
                    if self.direction == Direction::Pack {
                        scattered.move_units(cpu, tile_bytes);
                    }
                }
            }
        }
    }

    /// Moves tiles that are one unit each.
    unsafe fn move_units(&self, cpu: Cpu, unit: usize) {
        let [strips, tiles] = self.outer;
        let shuffle = Shuffle::new(cpu, self.direction, STRIPS, unit, tiles.len * unit)
            .filter(|_| Transposer::scatters(unit) && (strips.packed, tiles.flat) == (unit, unit));
        for strip in (0..strips.len).step_by(STRIPS) {
            let group = Axis { len: STRIPS.min(strips.len - strip), ..strips };
            // SAFETY: the strips lie within the grid.
            unsafe {
                let (flat, packed) =
                    (self.flat.add(strip * strips.flat), self.packed.add(strip * strips.packed));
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

/// The width, up to `most`, of equal batches of `count` tiles: whole lines of each row if it can.
fn even_width(count: usize, most: usize, row_bytes: usize) -> usize {
    let even = count.div_ceil(count.div_ceil(most));
    even.next_multiple_of(LINE.div_ceil(row_bytes)).min(most).min(count)
}
