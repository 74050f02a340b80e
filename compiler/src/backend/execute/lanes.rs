//! Scalar ops on a block of elements at once, in loops that the compiler can vectorize.

use bytemuck::{cast_slice, cast_slice_mut};

use super::machine::{Input, Output};
use crate::data::{
    ElementType, ElementType::F32, Operands, Repr, Scalar, ScalarOp, apply_function,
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

    /// Sets the first `len` lanes to `op` of the operands' lanes. It ignores any that it has no use for.
    pub fn apply(&mut self, op: ScalarOp, operands @ [condition, yes, no]: [&Self; 3], len: usize) {
        if let Some(function) = op.function(self.element) {
            let values = &mut self.singles_mut()[..len];
            values.copy_from_slice(&operands[0].singles()[..len]);
            return apply_function(function, values);
        }
        if (op, self.element) != (ScalarOp::Select, F32) {
            return op.on(Block { out: self, operands, len });
        }
        let choices = condition.words[..len].iter().zip(yes.singles()).zip(no.singles());
        for (out, ((&condition, &yes), &no)) in self.singles_mut().iter_mut().zip(choices) {
            *out = if condition == 0 { no } else { yes };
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
}

/// Where an op's result goes, and its operands. Those are all f32, or none of them is.
struct Block<'a> {
    out: &'a mut Lanes,
    operands: [&'a Lanes; 3],
    len: usize,
}

impl Operands for Block<'_> {
    type Output = ();

    fn apply<I: Repr, O: Repr>(self, meaning: impl Fn([I; 3], ElementType) -> O) {
        let Self { out, operands, len } = self;
        let (from, to) = (operands[2].element, out.element);
        let read = |from, bits| I::read(Scalar::from_bits(from, bits));
        let (single, word) = (|it: f32| read(F32, it.to_bits().into()), |it| read(from, it));
        let to_single = |it| f32::from_bits(meaning(it, F32).write(F32).bits() as u32);
        let to_word = |it| meaning(it, to).write(to).bits();
        let (singles, words) = (operands.map(Lanes::singles), operands.map(|it| &it.words[..]));
        match (from, to) {
            (F32, F32) => each(&mut out.singles_mut()[..len], singles, single, to_single),
            (F32, _) => each(&mut out.words[..len], singles, single, to_word),
            (_, F32) => each(&mut out.singles_mut()[..len], words, word, to_single),
            _ => each(&mut out.words[..len], words, word, to_word),
        }
    }
}

fn each<T: Copy, I, U>(
    out: &mut [U],
    [a, b, c]: [&[T]; 3],
    read: impl Fn(T) -> I,
    apply: impl Fn([I; 3]) -> U,
) {
    for (((out, &a), &b), &c) in out.iter_mut().zip(a).zip(b).zip(c) {
        *out = apply([read(a), read(b), read(c)]);
    }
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
