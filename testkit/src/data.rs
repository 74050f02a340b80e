//! Buffers of any element type, and ways to fill them.

use fastrand::Rng;
use half::{bf16, f16};
use tilewright_spec::Element;

/// What to fill a buffer with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Values {
    /// Integers over their whole range, and floats whose sums must be rounded.
    Any,
    /// The ends of an integer's range, and floats from subnormal to near overflow.
    Extreme,
    /// −1, 0 and 1, whose sums are exact however they are rounded.
    Exact,
    /// Whole numbers from 0 to 127, whose bytes are the same with a sign or without.
    Positive,
}

/// Little-endian elements of one type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Data {
    /// The type.
    pub element: Element,
    /// The elements, with the low nibble first if they have four bits.
    pub bytes: Vec<u8>,
}

impl Data {
    /// `len` elements given by their index.
    pub fn from_fn(element: Element, len: usize, mut value: impl FnMut(usize) -> f64) -> Self {
        let mut data = Self { element, bytes: vec![0; (len * element.bits()).div_ceil(8)] };
        (0..len).for_each(|index| data.set(index, value(index)));
        data
    }

    /// `len` random elements. To spare an emulator's time, they repeat after twice a large prime.
    pub fn random(rng: &mut Rng, element: Element, len: usize, values: Values) -> Self {
        const PERIOD: usize = 2 * 4099;
        if len > PERIOD {
            let mut bytes =
                Self::random(rng, element, PERIOD, values).bytes.repeat(len.div_ceil(PERIOD));
            bytes.truncate((len * element.bits()).div_ceil(8));
            return Self { element, bytes };
        }
        let range = 1i64 << element.bits().min(32);
        let least = if matches!(element, Element::U4 | Element::U8) { 0 } else { -range / 2 };
        let scales = match element {
            Element::F16 => [6e-8, 1e-4, 1.0, 200.0],
            Element::F64 => [1e-310, 1e-160, 1e-154, 1e150],
            _ => [1e-40, 1e-20, 1e-19, 1e18],
        };
        Self::from_fn(element, len, |_| match (values, element.is_float()) {
            (Values::Exact, _) => rng.i64(least.max(-1)..=1) as f64,
            (Values::Positive, _) => rng.u8(..128).into(),
            (Values::Any, false) => rng.i64(least..least + range) as f64,
            (Values::Extreme, false) => {
                [least, least, least + range - 1, least.max(-1)][rng.usize(..4)] as f64
            }
            (Values::Any, true) => rng.f64() * 4.0 - 2.0,
            (Values::Extreme, true) => (rng.f64() * 4.0 - 2.0) * scales[rng.usize(..4)],
        })
    }

    /// The bits of one element.
    pub fn bits(&self, index: usize) -> u64 {
        let (width, mut bytes) = (self.element.bytes(1), [0; 8]);
        match width {
            0 => bytes[0] = self.bytes[index / 2] >> (index % 2 * 4) & 0xF,
            1 => bytes[0] = self.bytes[index],
            2 => bytes.as_chunks_mut::<2>().0[0] = self.bytes.as_chunks().0[index],
            4 => bytes.as_chunks_mut::<4>().0[0] = self.bytes.as_chunks().0[index],
            _ => bytes = self.bytes.as_chunks().0[index],
        }
        u64::from_le_bytes(bytes)
    }

    /// Sets one element to the low bits of `bits`.
    pub(crate) fn set_bits(&mut self, index: usize, bits: u64) {
        match self.element.bits() {
            4 => {
                let (byte, shift) = (&mut self.bytes[index / 2], index % 2 * 4);
                *byte = *byte & 0xF0 >> shift | (bits as u8 & 0xF) << shift;
            }
            8 => self.bytes[index] = bits as u8,
            16 => self.bytes.as_chunks_mut().0[index] = (bits as u16).to_le_bytes(),
            32 => self.bytes.as_chunks_mut().0[index] = (bits as u32).to_le_bytes(),
            _ => self.bytes.as_chunks_mut().0[index] = bits.to_le_bytes(),
        }
    }

    /// The value of one element. An f64 holds every one exactly.
    pub fn get(&self, index: usize) -> f64 {
        let (bits, unused) = (self.bits(index), 64 - self.element.bits());
        match self.element {
            Element::F64 => f64::from_bits(bits),
            Element::F32 => f32::from_bits(bits as u32).into(),
            Element::F16 => f16::from_bits(bits as u16).into(),
            Element::Bf16 => bf16::from_bits(bits as u16).into(),
            Element::U4 | Element::U8 => bits as f64,
            _ => ((bits << unused).cast_signed() >> unused) as f64,
        }
    }

    /// Sets one element, rounding a 16-bit float through f32.
    pub fn set(&mut self, index: usize, value: f64) {
        let bits = match self.element {
            Element::F64 => value.to_bits(),
            Element::F32 => (value as f32).to_bits().into(),
            Element::F16 => f16::from_f32(value as f32).to_bits().into(),
            Element::Bf16 => bf16::from_f32(value as f32).to_bits().into(),
            _ => value as i64 as u64,
        };
        self.set_bits(index, bits);
    }

    /// The first element whose bits differ from `expected`'s, described. All NaNs are alike.
    pub fn difference(&self, expected: &Self) -> Option<String> {
        if self == expected {
            return None;
        }
        (0..self.bytes.len() * 8 / self.element.bits()).find_map(|index| {
            let (found, wanted) = (self.get(index), expected.get(index));
            let same =
                self.bits(index) == expected.bits(index) || found.is_nan() && wanted.is_nan();
            (!same).then(|| format!("element {index} is {found:e}, not {wanted:e}"))
        })
    }
}
