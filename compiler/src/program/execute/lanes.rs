//! Scalar ops on a block of elements at once, in loops that the compiler can vectorize.
//!
//! Each gives the bits of [`ScalarOp::apply`], and leaves to it what has no vector form here.

use std::array;

use bytemuck::{cast_slice, cast_slice_mut};
use half::{bf16, f16};

use crate::{
    ElementType::{self, BF16, F16, F32, F64},
    Scalar,
    data::{Predicate, ScalarOp},
    program::machine::{Input, Output},
};

/// Elements of one type. An f32 takes half a word, and any other a word that holds its bits.
#[derive(Clone)]
pub(super) struct Lanes {
    element: ElementType,
    words: Vec<u64>,
}

/// Where some elements lie in a buffer, and which lanes they are.
#[derive(Clone, Copy)]
pub(super) struct Stretch {
    pub offset: usize,
    pub stride: usize,
    pub lane: usize,
    pub len: usize,
}

impl Lanes {
    pub fn new(element: ElementType, len: usize) -> Self {
        Self { element, words: vec![0; len] }
    }

    fn singles(&self) -> &[f32] {
        cast_slice(&self.words)
    }

    fn singles_mut(&mut self) -> &mut [f32] {
        cast_slice_mut(&mut self.words)
    }

    fn mask(&self) -> u64 {
        u64::MAX >> (64 - self.element.bits())
    }

    pub fn get(&self, lane: usize) -> Scalar {
        let is_single = self.element == F32;
        let bits = if is_single { self.singles()[lane].to_bits().into() } else { self.words[lane] };
        Scalar::from_bits(self.element, bits)
    }

    pub fn set(&mut self, lane: usize, value: Scalar) {
        match self.element {
            F32 => self.singles_mut()[lane] = f32::from_bits(value.bits() as u32),
            _ => self.words[lane] = value.bits(),
        }
    }

    pub fn load(&mut self, from: &Input, at: Stretch) {
        let (data, mask) = (from.data, self.mask());
        match self.element.bits() {
            _ if self.element == F32 => gather(data, at, self.singles_mut(), f32::from_le_bytes),
            4 => (0..at.len).for_each(|i| {
                let index = at.offset + i * at.stride;
                self.words[at.lane + i] = u64::from(data[index / 2] >> (index % 2 * 4)) & mask;
            }),
            ..=8 => gather(data, at, &mut self.words, |[byte]| u64::from(byte) & mask),
            16 => gather(data, at, &mut self.words, |bytes| u16::from_le_bytes(bytes).into()),
            32 => gather(data, at, &mut self.words, |bytes| u32::from_le_bytes(bytes).into()),
            _ => gather(data, at, &mut self.words, u64::from_le_bytes),
        }
    }

    pub fn store(&self, to: &mut Output, at: Stretch) {
        let data = &mut *to.data;
        match self.element.bits() {
            _ if self.element == F32 => scatter(self.singles(), at, data, f32::to_le_bytes),
            4 => (0..at.len).for_each(|i| {
                let index = at.offset + i * at.stride;
                let (byte, shift) = (&mut data[index / 2], index % 2 * 4);
                *byte = *byte & !(0xF << shift) | (self.words[at.lane + i] as u8) << shift;
            }),
            ..=8 => scatter(&self.words, at, data, |word| [word as u8]),
            16 => scatter(&self.words, at, data, |word| (word as u16).to_le_bytes()),
            32 => scatter(&self.words, at, data, |word| (word as u32).to_le_bytes()),
            _ => scatter(&self.words, at, data, u64::to_le_bytes),
        }
    }

    pub fn copy_from(&mut self, other: &Self, len: usize) {
        self.words[..len].copy_from_slice(&other.words[..len]);
    }

    /// Sets the first `len` lanes to `op` of the operands' lanes.
    pub fn apply(&mut self, op: ScalarOp, operands: &[&Self], len: usize) {
        // An op takes at most three operands, and ignores any more.
        let padded: [_; 3] = array::from_fn(|i| operands[i.min(operands.len() - 1)]);
        let done = match padded[2].element {
            _ if op == ScalarOp::Select => self.select(padded, len),
            F32 => self.of_singles(op, padded.map(Self::singles), len),
            F64 => self.of_doubles(op, padded.map(|lanes| cast_slice(&lanes.words)), len),
            F16 | BF16 => self.of_halves(op, padded, len),
            _ => self.of_integers(op, padded, len),
        };
        if done.is_none() {
            for lane in 0..len {
                let scalars = padded.map(|lanes| lanes.get(lane));
                self.set(lane, op.apply(&scalars[..operands.len()], self.element));
            }
        }
    }

    /// `op` of `start` and the first lane, of that and the second, and so on. It must commute.
    pub fn fold(&self, op: ScalarOp, start: Scalar, len: usize) -> Scalar {
        if (op, self.element) == (ScalarOp::AddF, F32) {
            let start = f32::from_bits(start.bits() as u32);
            let sum = self.singles()[..len].iter().fold(start, |sum, term| sum + term);
            return Scalar::from_bits(F32, sum.to_bits().into());
        }
        (0..len).fold(start, |so_far, lane| op.apply(&[so_far, self.get(lane)], self.element))
    }

    fn select(&mut self, [condition, yes, no]: [&Self; 3], len: usize) -> Option<()> {
        fn choose<T: Copy>(out: &mut [T], conditions: &[u64], yes: &[T], no: &[T]) -> Option<()> {
            for (((out, &condition), &yes), &no) in out.iter_mut().zip(conditions).zip(yes).zip(no)
            {
                *out = if condition == 0 { no } else { yes };
            }
            Some(())
        }
        match self.element {
            F32 => choose(self.singles_mut(), &condition.words[..len], yes.singles(), no.singles()),
            _ => choose(&mut self.words, &condition.words[..len], &yes.words, &no.words),
        }
    }

    fn of_singles(&mut self, op: ScalarOp, x: [&[f32]; 3], len: usize) -> Option<()> {
        let mask = self.mask();
        let words = &mut self.words[..len];
        match (op, self.element) {
            (ScalarOp::CmpF(predicate), _) => each(words, x, |[a, b, _]| holds(predicate, a, b)),
            (ScalarOp::TruncF, F16) => each(words, x, |[a, ..]| f16::from_f32(a).to_bits().into()),
            (ScalarOp::TruncF, BF16) => {
                each(words, x, |[a, ..]| bf16::from_f32(a).to_bits().into())
            }
            (ScalarOp::ExtF, F64) => each(words, x, |[a, ..]| f64::from(a).to_bits()),
            (ScalarOp::FPToSI | ScalarOp::FPToUI, _) => each(words, x, |[a, ..]| {
                mask & if a.abs() < 1e18 { a as i64 as u64 } else { a as i128 as u64 }
            }),
            (_, F32) => on_singles(op, &mut self.singles_mut()[..len], x),
            _ => None,
        }
    }

    fn of_doubles(&mut self, op: ScalarOp, x: [&[f64]; 3], len: usize) -> Option<()> {
        match (op, self.element) {
            (ScalarOp::CmpF(predicate), _) => {
                each(&mut self.words[..len], x, |[a, b, _]| holds(predicate, a, b))
            }
            (ScalarOp::TruncF, F32) => each(&mut self.singles_mut()[..len], x, |[a, ..]| a as f32),
            (_, F64) => on_doubles(op, cast_slice_mut(&mut self.words[..len]), x),
            _ => None,
        }
    }

    /// An f32 has more than twice the digits of these types, so basic operations may round twice.
    fn of_halves(&mut self, op: ScalarOp, operands: [&Self; 3], len: usize) -> Option<()> {
        use ScalarOp::*;
        let widen = |lanes: &Self, out: &mut [f32]| match lanes.element {
            F16 => each(out, [&lanes.words[..]], |[a]| f16::from_bits(a as u16).into()),
            _ => each(out, [&lanes.words[..]], |[a]| bf16::from_bits(a as u16).into()),
        };
        match op {
            ExtF if self.element == F32 => {
                return widen(operands[0], &mut self.singles_mut()[..len]);
            }
            AddF | SubF | MulF | DivF | NegF | AbsF | Sqrt | CmpF(_) => {}
            MaximumF | MinimumF | MaxNumF | MinNumF => {}
            _ => return None,
        }
        let [mut a, mut b, mut wide] = [(); 3].map(|()| vec![0.0; len]);
        widen(operands[0], &mut a).and(widen(operands[1], &mut b))?;
        match op {
            CmpF(_) => self.of_singles(op, [&a, &b, &b], len),
            _ => on_singles(op, &mut wide, [&a, &b, &b])
                .and(self.of_singles(TruncF, [&wide; 3], len)),
        }
    }

    fn of_integers(&mut self, op: ScalarOp, operands: [&Self; 3], len: usize) -> Option<()> {
        use ScalarOp::*;
        let x = [0, 1].map(|i| &operands[i].words[..]);
        let (unused, mask) = (64 - operands[0].element.bits(), self.mask());
        let signed = |bits: u64| (bits << unused) as i64 >> unused;
        let places = |bits: u64| u32::try_from(bits).unwrap_or(u32::MAX);
        let out = &mut self.words[..len];
        match op {
            AddI => each(out, x, |[a, b]| a.wrapping_add(b) & mask),
            SubI => each(out, x, |[a, b]| a.wrapping_sub(b) & mask),
            MulI => each(out, x, |[a, b]| a.wrapping_mul(b) & mask),
            AndI => each(out, x, |[a, b]| a & b),
            OrI => each(out, x, |[a, b]| a | b),
            XOrI => each(out, x, |[a, b]| a ^ b),
            MaxSI => each(out, x, |[a, b]| if signed(a) > signed(b) { a } else { b }),
            MinSI => each(out, x, |[a, b]| if signed(a) < signed(b) { a } else { b }),
            MaxUI => each(out, x, |[a, b]| a.max(b)),
            MinUI => each(out, x, |[a, b]| a.min(b)),
            ShLI => each(out, x, |[a, b]| a.unbounded_shl(places(b)) & mask),
            ShRSI => each(out, x, |[a, b]| signed(a).unbounded_shr(places(b)) as u64 & mask),
            ShRUI => each(out, x, |[a, b]| a.unbounded_shr(places(b))),
            AbsI => each(out, x, |[a, _]| signed(a).unsigned_abs() & mask),
            CmpI(predicate) if predicate.unsigned => each(out, x, |[a, b]| holds(predicate, a, b)),
            CmpI(predicate) => each(out, x, |[a, b]| holds(predicate, signed(a), signed(b))),
            ExtSI | IndexCast => each(out, x, |[a, _]| signed(a) as u64 & mask),
            ExtUI | IndexCastUI | TruncI => each(out, x, |[a, _]| a & mask),
            SIToFP if self.element == F32 => {
                each(&mut self.singles_mut()[..len], x, |[a, _]| signed(a) as f32)
            }
            UIToFP if self.element == F32 => {
                each(&mut self.singles_mut()[..len], x, |[a, _]| a as f32)
            }
            _ => None,
        }
    }
}

macro_rules! on_floats {
    ($name:ident, $float:ty) => {
        /// An op whose operands have the type of its result.
        fn $name(op: ScalarOp, out: &mut [$float], x: [&[$float]; 3]) -> Option<()> {
            use ScalarOp::*;
            // Where they are equal, the bits decide between the two zeros. A NaN `b` passes through.
            let greater = |a: $float, b: $float| match a == b {
                true => <$float>::from_bits(a.to_bits() & b.to_bits()),
                false if a > b => a,
                false => b,
            };
            let lesser = |a: $float, b: $float| -greater(-a, -b);
            let wide = |out: &mut [$float], function: fn(f64) -> f64| {
                each(out, x, |[a, ..]| function(a.into()) as $float)
            };
            match op {
                AddF => each(out, x, |[a, b, _]| a + b),
                SubF => each(out, x, |[a, b, _]| a - b),
                MulF => each(out, x, |[a, b, _]| a * b),
                DivF => each(out, x, |[a, b, _]| a / b),
                NegF => each(out, x, |[a, ..]| -a),
                AbsF => each(out, x, |[a, ..]| a.abs()),
                Sqrt => each(out, x, |[a, ..]| a.sqrt()),
                Rsqrt => each(out, x, |[a, ..]| 1.0 / a.sqrt()),
                Fma => each(out, x, |[a, b, c]| a.mul_add(b, c)),
                MaximumF => each(out, x, |[a, b, _]| if a.is_nan() { a } else { greater(a, b) }),
                MinimumF => each(out, x, |[a, b, _]| if a.is_nan() { a } else { lesser(a, b) }),
                MaxNumF => each(out, x, |[a, b, _]| if b.is_nan() { a } else { greater(a, b) }),
                MinNumF => each(out, x, |[a, b, _]| if b.is_nan() { a } else { lesser(a, b) }),
                Ceil => wide(out, f64::ceil),
                Floor => wide(out, f64::floor),
                Round => wide(out, f64::round),
                RoundEven => wide(out, f64::round_ties_even),
                Exp => wide(out, libm::exp),
                Log => wide(out, libm::log),
                Erf => wide(out, libm::erf),
                Tanh => wide(out, libm::tanh),
                _ => None,
            }
        }
    };
}

on_floats!(on_singles, f32);
on_floats!(on_doubles, f64);

/// Fills `out` with `function` of the operands. It gives `Some`, as an op that is done does.
fn each<T: Copy, U, const N: usize>(
    out: &mut [U],
    operands: [&[T]; N],
    function: impl Fn([T; N]) -> U,
) -> Option<()> {
    let operands = operands.map(|operand| &operand[..out.len()]);
    for lane in 0..out.len() {
        out[lane] = function(array::from_fn(|i| operands[i][lane]));
    }
    Some(())
}

fn holds<T: PartialOrd>(predicate: Predicate, a: T, b: T) -> u64 {
    let Predicate { less, equal, greater, unordered, .. } = predicate;
    let (is_less, is_equal, is_greater) = (a < b, a == b, a > b);
    let is_unordered = !(is_less | is_equal | is_greater);
    (less & is_less | equal & is_equal | greater & is_greater | unordered & is_unordered).into()
}

fn gather<T: Copy, const N: usize>(
    data: &[u8],
    at: Stretch,
    to: &mut [T],
    read: impl Fn([u8; N]) -> T,
) {
    let (from, to) = (&data.as_chunks().0[at.offset..], &mut to[at.lane..][..at.len]);
    match at.stride {
        0 => to.fill(read(from[0])),
        1 => to.iter_mut().zip(from).for_each(|(lane, &bytes)| *lane = read(bytes)),
        stride => to.iter_mut().enumerate().for_each(|(i, lane)| *lane = read(from[i * stride])),
    }
}

fn scatter<T: Copy, const N: usize>(
    from: &[T],
    at: Stretch,
    data: &mut [u8],
    write: impl Fn(T) -> [u8; N],
) {
    let (from, to) = (&from[at.lane..][..at.len], &mut data.as_chunks_mut().0[at.offset..]);
    match at.stride {
        1 => to.iter_mut().zip(from).for_each(|(bytes, &lane)| *bytes = write(lane)),
        stride => from.iter().enumerate().for_each(|(i, &lane)| to[i * stride] = write(lane)),
    }
}
