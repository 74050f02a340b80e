//! The scalar oracle of matmuls with quantized weights, written from their definition.

use crate::Data;
use fastrand::Rng;
use std::iter;
use tilewright_spec::Element;
use tilewright_spec::quantization::{Bits, Offset, Quantization};

/// K×N quantized weights, as plain numbers.
pub struct Quantized {
    /// The format, whose group is a multiple of 32.
    pub format: Quantization,
    /// For each column, its groups.
    pub columns: Vec<Vec<Group>>,
}

/// One group of one column.
pub struct Group {
    /// The scale, which the format's type holds exactly.
    pub scale: f32,
    /// The zero point or the minimum, if the format has one.
    pub offset: f32,
    /// The unsigned codes, with any beyond K.
    pub codes: Vec<u8>,
}

impl Quantized {
    /// Random weights. Some groups have only the least or the greatest code, or a tiny scale.
    pub fn random(rng: &mut Rng, format: Quantization, [k, n]: [usize; 2]) -> Self {
        let top = u8::MAX >> (8 - format.bits as u8);
        let rounded =
            |value: f64| Data::from_fn(format.scale.element(), 1, |_| value).get(0) as f32;
        let mut group = || {
            let scale = rounded((rng.f64() - 0.5) * [1.0, 1.0, 1e-5][rng.usize(..3)]);
            let offset = match format.offset {
                Offset::ZeroPoint => rng.u8(..=top).into(),
                Offset::Minimum => rounded(rng.f64() * 8.0 - 4.0),
                _ => 0.0,
            };
            let mut codes = vec![if rng.bool() { 0 } else { top }; format.group];
            if rng.usize(..4) > 0 {
                rng.fill(&mut codes);
                codes.iter_mut().for_each(|code| *code &= top);
            }
            Group { scale, offset, codes }
        };
        let column = || iter::repeat_with(&mut group).take(k.div_ceil(format.group)).collect();
        Self { format, columns: iter::repeat_with(column).take(n).collect() }
    }

    /// The weight in row `k` of a column.
    pub fn weight(&self, k: usize, column: usize) -> f32 {
        let Group { scale, offset, codes } = &self.columns[column][k / self.format.group];
        let code = f32::from(codes[k % self.format.group]);
        match self.format.offset {
            Offset::Minimum => scale * code + offset,
            _ => scale * (code - self.zero(*offset) as f32),
        }
    }

    /// The products of a row of activations and each column, added to `starts`. All are f32.
    pub fn multiply(&self, row: &[f32], starts: impl Iterator<Item = f64>) -> Vec<f64> {
        let mut sums = Vec::from_iter(starts.map(|start| start as f32));
        let mut padded = row.to_vec();
        padded.resize(row.len().next_multiple_of(self.format.group), 0.0);
        let runs = Vec::from_iter(padded.chunks(32).map(quantize));
        for (groups, sum) in self.columns.iter().zip(&mut sums) {
            let weights =
                groups.iter().flat_map(|it| it.codes.chunks(32).map(move |run| (it, run)));
            for ((scale, values), (group, codes)) in runs.iter().zip(weights) {
                let zero = self.zero(group.offset);
                let products = values.iter().zip(codes).map(|(a, &b)| a * (i32::from(b) - zero));
                let mut scaled = products.sum::<i32>() as f32 * group.scale;
                if self.format.offset == Offset::Minimum {
                    scaled = group.offset.mul_add(values.iter().sum::<i32>() as f32, scaled);
                }
                *sum = scaled.mul_add(*scale, *sum);
            }
        }
        sums.into_iter().map(f64::from).collect()
    }

    fn zero(&self, offset: f32) -> i32 {
        match (self.format.offset, self.format.bits) {
            (Offset::None, Bits::Four) => 8,
            (Offset::None, _) => 128,
            (Offset::ZeroPoint, _) => offset as i32,
            _ => 0,
        }
    }

    /// The weights packed in tiles of one code, so that a panel is a column.
    pub fn packed_by_column(&self) -> Vec<u8> {
        let group = |group: &Group| {
            let codes = match self.format.bits {
                Bits::Four => self.squeezed(&group.codes),
                _ => group.codes.iter().map(|code| code ^ 0x80).collect(),
            };
            [self.factors(group), codes].concat()
        };
        self.columns.iter().flatten().flat_map(group).collect()
    }

    /// The data of a GGUF tensor, if the format is one of GGUF's.
    pub fn gguf(&self) -> Vec<u8> {
        let block = |group @ Group { codes, .. }: &Group| {
            let codes = match self.format.bits {
                Bits::Four => Vec::from_iter((0..16).map(|k| codes[k] | codes[k + 16] << 4)),
                _ => codes.iter().map(|code| code.wrapping_sub(128)).collect(),
            };
            [self.factors(group), codes].concat()
        };
        self.columns.iter().flatten().flat_map(block).collect()
    }

    /// `B`, `scales` and `zero_points` of MatMulNBits, if the format has no minimum.
    pub fn matmul_nbits(&self) -> [Vec<u8>; 3] {
        let groups = || self.columns.iter().flatten();
        let zero_points = |column: &Vec<Group>| match self.format.offset {
            Offset::None => Vec::new(),
            _ => self.squeezed(&Vec::from_iter(column.iter().map(|group| group.offset as u8))),
        };
        [
            groups().flat_map(|group| self.squeezed(&group.codes)).collect(),
            groups().flat_map(|group| self.floats(&[group.scale])).collect(),
            self.columns.iter().flat_map(zero_points).collect(),
        ]
    }

    fn factors(&self, group: &Group) -> Vec<u8> {
        let count = if self.format.offset == Offset::None { 1 } else { 2 };
        self.floats(&[group.scale, group.offset][..count])
    }

    fn floats(&self, values: &[f32]) -> Vec<u8> {
        Data::from_fn(self.format.scale.element(), values.len(), |index| values[index].into()).bytes
    }

    /// Codes in their own width, with the low nibble first.
    fn squeezed(&self, codes: &[u8]) -> Vec<u8> {
        match self.format.bits {
            Bits::Four => Data::from_fn(Element::U4, codes.len(), |k| codes[k].into()).bytes,
            _ => codes.into(),
        }
    }
}

/// The scale and the integers of 32 activations.
fn quantize(run: &[f32]) -> (f32, Vec<i32>) {
    let greatest = run.iter().fold(0f32, |most, value| most.max(value.abs()));
    let finite = run.iter().all(|value| value.is_finite());
    let scale = if finite { (greatest / 127.0).max(f32::MIN_POSITIVE) } else { f32::NAN };
    (scale, run.iter().map(|value| (value * scale.recip()).round_ties_even() as i32).collect())
}
