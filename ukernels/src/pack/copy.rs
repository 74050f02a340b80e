//! Strided copying, which is all of pack and unpack that needs no shuffles.

use core::slice;

/// Which side is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// The packed one.
    Pack,
    /// The flat one.
    Unpack,
}

/// One dimension of a copy, with its stride in bytes on each side.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "they are said above")]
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
        (0..self.len).map(move |i| (i.wrapping_mul(self.flat), i.wrapping_mul(self.packed)))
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
    let [a, b, c] = if c.len < 4 && b.len > c.len { [a, c, b] } else { axes };
    // Moves so many bytes from each of these places in each unit. A call of `memcpy` would cost more.
    macro_rules! moves {
        ($len:literal, $offsets:expr) => {
            for (a, b) in a.places().flat_map(|a| b.places().map(move |b| (a, b))) {
                let (from, to) = (
                    from.wrapping_add(a.0).wrapping_add(b.0),
                    to.wrapping_add(a.1).wrapping_add(b.1),
                );
                for (from, to) in
                    c.places().map(|(i, j)| (from.wrapping_add(i), to.wrapping_add(j)))
                {
                    for at in $offsets {
                        // SAFETY: the caller vouches for the units, and each move lies within one.
                        unsafe { to.add(at).copy_from_nonoverlapping(from.add(at), $len) };
                    }
                }
            }
        };
    }
    match unit {
        0 => {}
        1 => moves!(1, [0]),
        2 => moves!(2, [0]),
        3 => moves!(2, [0, 1]),
        4 => moves!(4, [0]),
        5..8 => moves!(4, [0, unit - 4]),
        8 => moves!(8, [0]),
        9..=16 => moves!(8, [0, unit - 8]),
        17..=32 => moves!(16, [0, unit - 16]),
        33..=64 => moves!(32, [0, unit - 32]),
        65.. => moves!(32, (0..unit - 32).step_by(32).chain([unit - 32])),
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
            4 => slice::from_raw_parts_mut(to.cast(), count).fill(Uninit::new(value as u32)),
            _ => slice::from_raw_parts_mut(to.cast(), count).fill(Uninit::new(value)),
        }
    }
}
