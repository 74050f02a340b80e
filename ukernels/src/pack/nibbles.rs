//! pack and unpack of 4-bit elements.

use super::copy::Direction;
use super::{Packing, swap_if};
use crate::{Cpu, Strided};
use tilewright_spec::Element;

/// Runs a valid packing of nibbles.
///
/// # Safety
/// Every element of both sides must be valid.
pub unsafe fn run(
    packing: &Packing,
    cpu: Cpu,
    direction: Direction,
    flat: Strided<*mut u8>,
    packed: Strided<*mut u8>,
    padding: u64,
) {
    // The dimension that is contiguous within a tile.
    let last = usize::from(!packing.transpose_inner);
    let along = if packing.tile[last] == 1 { 1 - last } else { last };
    let distances =
        [flat.offset, flat.strides[1 - along], packed.offset, packed.strides[0], packed.strides[1]];
    let pairs_stay_together = flat.strides[along] == 1
        && (packing.size[along] | packing.tile[along]).is_multiple_of(2)
        && distances.iter().all(|distance| distance % 2 == 0);
    if !pairs_stay_together {
        // SAFETY: the caller vouches for both sides.
        return unsafe { one_by_one(packing, direction, flat, packed, padding as u8) };
    }

    let halved = |side: Strided<_>| Strided {
        offset: side.offset / 2,
        strides: side.strides.map(|s| s / 2),
        ..side
    };
    let (mut bytes, mut flat) = (Packing { element: Element::S8, ..*packing }, halved(flat));
    bytes.size[along] /= 2;
    bytes.tile[along] /= 2;
    flat.strides[along] = 1;
    // SAFETY: these are the same sides, counted in bytes.
    unsafe { bytes.run_bytes(cpu, direction, flat, halved(packed), (padding & 0xF) * 0x11) }
}

unsafe fn one_by_one(
    packing: &Packing,
    direction: Direction,
    flat: Strided<*mut u8>,
    packed: Strided<*mut u8>,
    padding: u8,
) {
    let Packing { size, tiles, tile, .. } = *packing;
    let outer = swap_if(packing.transpose_outer, packed.strides);
    let inner = packing.inner_strides().map(usize::cast_signed);
    let dot =
        |[i, j]: [usize; 2], strides: [isize; 2]| i as isize * strides[0] + j as isize * strides[1];
    let grid = |[rows, columns]: [usize; 2]| {
        (0..rows).flat_map(move |i| (0..columns).map(move |j| [i, j]))
    };
    grid(tiles).for_each(|which| {
        grid(tile).for_each(|within| {
            let place = [0, 1].map(|i| which[i] * tile[i] + within[i]);
            let inside = place[0] < size[0] && place[1] < size[1];
            let in_flat = || Nibble::at(flat, dot(place, flat.strides));
            let in_tile = Nibble::at(packed, dot(which, outer) + dot(within, inner));
            // SAFETY: the tile is the packed side's, and the flat side is touched only inside.
            unsafe {
                match (direction, inside) {
                    (Direction::Pack, true) => in_tile.set(in_flat().get()),
                    (Direction::Pack, false) => in_tile.set(padding),
                    (Direction::Unpack, true) => in_flat().set(in_tile.get()),
                    (Direction::Unpack, false) => {}
                }
            }
        });
    });
}

/// The place of a nibble.
struct Nibble {
    byte: *mut u8,
    shift: isize,
}

impl Nibble {
    fn at(side: Strided<*mut u8>, index: isize) -> Self {
        let index = side.offset.wrapping_add(index);
        Self { byte: side.data.wrapping_offset(index >> 1), shift: 4 * (index & 1) }
    }

    /// The nibble, in the low half of a byte.
    unsafe fn get(self) -> u8 {
        // SAFETY: the caller vouches for the byte.
        unsafe { *self.byte >> self.shift }
    }

    /// Stores the low half of `value`.
    unsafe fn set(self, value: u8) {
        // SAFETY: the caller vouches for the byte.
        unsafe { *self.byte = *self.byte & !(0xF << self.shift) | (value & 0xF) << self.shift };
    }
}
