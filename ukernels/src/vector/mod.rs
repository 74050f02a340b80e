//! Short passes over data that are written once, and run in the vectors that the CPU has.

mod floats;
mod functions;
mod portable;

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
mod neon;

use crate::Cpu;
use core::array;
pub use floats::ROUNDER;
pub use functions::apply;

/// The numbers in a [`Vector`].
pub const LANES: usize = 8;

/// What can be done to two vectors, lane by lane. Floats round once, and integers wrap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    /// Their sum.
    Add,
    /// Their product.
    Multiply,
    /// The second where the first is no greater, and else the first. So a NaN stays one, and −0
    /// raised to +0 is +0.
    AtLeast,
    /// The second where the first is greater, and else the first.
    AtMost,
}

/// Eight lanes of 32 bits. A type that needs a CPU's feature can be had only from [`run`].
pub trait Vector: Copy {
    /// The vector of these bits.
    fn of(lanes: [u32; LANES]) -> Self;

    /// Its bits.
    fn lanes(self) -> [u32; LANES];

    /// Combines it with `other`, as f32.
    fn floats(self, op: Binary, other: Self) -> Self;

    /// Combines it with `other`, as i32.
    fn integers(self, op: Binary, other: Self) -> Self;

    /// Combines all its lanes, as i32.
    fn reduce(self, op: Binary) -> u32;

    /// The bits that both have.
    fn and(self, other: Self) -> Self;

    /// The bits that just one has.
    fn xor(self, other: Self) -> Self;

    /// Divides it by `other`, as f32.
    fn divide(self, other: Self) -> Self;

    /// All ones where it is less than `other` as f32, and else zeros.
    fn is_below(self, other: Self) -> Self;

    /// The f32 that is nearest to each i32.
    fn to_floats(self) -> Self;

    /// Lanes that add up to what its unsigned bytes do.
    #[inline(always)]
    fn sum_bytes(self) -> Self {
        let pairs = self.lanes().map(|lane| (lane & 0x00FF_00FF) + (lane >> 8 & 0x00FF_00FF));
        Self::of(pairs.map(|lane| (lane & 0xFFFF) + (lane >> 16)))
    }

    /// The f32 of each f16.
    fn widen_f16(halves: [u16; LANES]) -> Self;

    /// The f32 of each bf16.
    fn widen_bf16(halves: [u16; LANES]) -> Self;

    /// Rounds each f32 to the nearest f16, and a tie to the even one.
    fn narrow_f16(self) -> [u16; LANES];

    /// The same for bf16.
    fn narrow_bf16(self) -> [u16; LANES];

    /// The columns of a square.
    fn transpose(rows: [Self; LANES]) -> [Self; LANES];

    /// The lowest byte of each lane.
    fn low_bytes(vectors: [Self; 4]) -> [u8; 4 * LANES];

    /// Reads `count` lanes, which are fewer than all, and makes the others zeros.
    ///
    /// # Safety
    /// Those must be valid.
    #[inline(always)]
    unsafe fn read_first(from: *const u32, count: usize) -> Self {
        // SAFETY: the caller vouches for the lanes that are read.
        let read = |lane| unsafe { from.add(lane).read() };
        Self::of(array::from_fn(|lane| if lane < count { read(lane) } else { 0 }))
    }

    /// A vector that starts with the `COUNT` lanes after its first `COUNT`.
    #[inline(always)]
    fn after<const COUNT: usize>(self) -> Self {
        let lanes = self.lanes();
        Self::of(array::from_fn(|lane| lanes[lane ^ COUNT]))
    }

    /// The same bits in every lane.
    #[inline(always)]
    fn splat(bits: u32) -> Self {
        Self::of([bits; LANES])
    }
}

/// Work on vectors of any kind.
pub trait Pass {
    /// Does the work. It must be `#[inline(always)]`, as must all that it calls with vectors, to be
    /// compiled for their instructions.
    fn run<V: Vector>(self);
}

/// Runs `pass` on the best vectors of `cpu`. AVX-512 and SVE would not make so little work faster,
/// and stable Rust cannot name the vectors of RVV.
#[inline]
#[allow(unused_variables, reason = "not every architecture has a choice")]
pub fn run(cpu: Cpu, pass: impl Pass) {
    #[cfg(target_arch = "x86_64")]
    if cpu.features().contains(tilewright_spec::Tier::AVX2.features) {
        // SAFETY: the `Cpu` is proof of the features.
        return unsafe { avx2::run(pass) };
    }
    run_on_baseline(pass)
}

#[inline(never)]
fn run_on_baseline(pass: impl Pass) {
    cfg_select! {
        all(target_arch = "aarch64", target_feature = "neon") => pass.run::<neon::Neon>(),
        _ => pass.run::<portable::Portable>(),
    }
}

#[cfg(test)]
mod tests {
    use super::portable::Portable;
    use super::*;

    /// Zeros, ties of both 16-bit types, the ends of their ranges, infinity and NaN.
    const BITS: [u32; 14] = [
        0,
        1,
        0x3F80_8000,
        0x3F81_8000,
        0x3F80_1000,
        0x3F80_3000,
        0x3F80_8001,
        0x3300_0001,
        0x387F_F000,
        0x477F_F000,
        0x7F7F_FFFF,
        0x7F80_0000,
        0x7FFF_FFFF,
        0x7F80_0001,
    ];

    /// Every operation on the vectors from `first` on. The payload of a NaN is not specified.
    fn results<V: Vector>(first: usize) -> std::vec::Vec<u32> {
        let bits = |at: usize| BITS[at % BITS.len()] ^ (at as u32 / 3) << 31;
        let rows = [0, 1, 2, 3, 5, 7, 11, 13]
            .map(|step| V::of(array::from_fn(|lane| bits(first + step * lane))));
        let [a, b, c, d, ..] = rows;
        let floats = |it: V| it.lanes().map(|x| if f32::from_bits(x).is_nan() { 7 } else { x });
        let mut all = V::transpose(rows).map(V::lanes).concat();
        for op in [Binary::Add, Binary::Multiply, Binary::AtLeast, Binary::AtMost] {
            all.extend([floats(a.floats(op, b)), a.integers(op, b).lanes()].concat());
            all.push(b.reduce(op));
        }
        all.extend(
            [V::widen_f16(b.narrow_f16()), V::widen_bf16(b.narrow_bf16())].map(floats).concat(),
        );
        all.extend([a.and(b), a.xor(b), a.is_below(b), b.to_floats()].map(V::lanes).concat());
        all.extend(floats(a.divide(b)));
        all.push(b.sum_bytes().reduce(Binary::Add));
        // SAFETY: fewer lanes are read than there are.
        all.extend(unsafe { V::read_first(b.lanes().as_ptr(), first % LANES) }.lanes());
        all.extend(V::low_bytes([a, b, c, d]).map(u32::from));
        all
    }

    #[test]
    fn native_vectors_agree_with_portable_ones() {
        struct Compare;
        impl Pass for Compare {
            fn run<V: Vector>(self) {
                (0..42)
                    .for_each(|at| assert_eq!(results::<V>(at), results::<Portable>(at), "{at}"));
            }
        }
        run(Cpu::detect(), Compare);
    }
}
