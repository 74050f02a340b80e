//! Strided copying, which is all of pack and unpack that needs no shuffles.

use core::{ptr, slice};

/// Which side is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Pack,
    Unpack,
}

/// One dimension of a copy, with its stride in bytes on each side.
#[derive(Clone, Copy, Debug)]
pub struct Axis {
    pub len: usize,
    pub flat: usize,
    pub packed: usize,
}

impl Axis {
    /// A dimension that is not there.
    pub const NONE: Self = Self { len: 1, flat: 0, packed: 0 };

    /// The offsets, on the flat and the packed side, of each place along the axis.
    #[inline(always)]
    pub fn places(self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.len).map(move |i| (i * self.flat, i * self.packed))
    }
}

/// Copies `unit` bytes at every place along three axes, of which the last is as a rule walked fastest.
///
/// # Safety
/// All those bytes must be valid on both sides, and the sides must not overlap.
pub unsafe fn copy(
    direction: Direction,
    flat: *mut u8,
    packed: *mut u8,
    unit: usize,
    axes: [Axis; 3],
) {
    let (from, to, axes) = match direction {
        Direction::Pack => (flat, packed, axes),
        Direction::Unpack => {
            (packed, flat, axes.map(|a| Axis { flat: a.packed, packed: a.flat, ..a }))
        }
    };
    // A very short loop would cost more than it moves.
    let [a, b, c] = axes;
    let axes = if c.len < 4 && b.len > c.len { [a, c, b] } else { axes };
    // A unit whose size the compiler knows becomes a few moves, and not a call.
    let copy = match unit {
        1 => copy_units::<1>,
        2 => copy_units::<2>,
        4 => copy_units::<4>,
        8 => copy_units::<8>,
        16 => copy_units::<16>,
        32 => copy_units::<32>,
        64 => copy_units::<64>,
        _ => copy_units::<0>,
    };
    // SAFETY: the caller vouches for the bytes.
    unsafe { copy(from, to, unit, axes) }
}

/// Copies from the axes' flat side to their packed side. `UNIT` is `unit`, or 0 for any.
unsafe fn copy_units<const UNIT: usize>(
    from: *const u8,
    to: *mut u8,
    unit: usize,
    [a, b, c]: [Axis; 3],
) {
    let unit = if UNIT == 0 { unit } else { UNIT };
    for (a_from, a_to) in a.places() {
        for (b_from, b_to) in b.places() {
            for (c_from, c_to) in c.places() {
                // SAFETY: the caller vouches for the bytes.
                unsafe {
                    ptr::copy_nonoverlapping(
                        from.add(a_from + b_from + c_from),
                        to.add(a_to + b_to + c_to),
                        unit,
                    );
                }
            }
        }
    }
}

/// Sets `count` elements of `width` bytes to the low bits of `value`.
///
/// # Safety
/// The elements must be valid and aligned.
pub unsafe fn fill(to: *mut u8, width: usize, count: usize, value: u64) {
    use core::mem::MaybeUninit as Uninit;
    // SAFETY: the caller vouches for the elements.
    unsafe {
        match width {
            1 => to.write_bytes(value as u8, count),
            2 => slice::from_raw_parts_mut(to.cast(), count).fill(Uninit::new(value as u16)),
            _ => slice::from_raw_parts_mut(to.cast(), count).fill(Uninit::new(value as u32)),
        }
    }
}
