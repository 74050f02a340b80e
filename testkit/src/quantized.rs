//! The scalar oracle of matmuls with quantized weights, written from their definition.

use crate::Data;
use fastrand::Rng;
use std::iter;
use tilewright_spec::Element;
use tilewright_spec::quantization::{Codes, Offset, ScaleType, Scheme, WeightFormat};

/// K×N quantized weights, as plain numbers.
pub struct Quantized {
    /// What their format is made of. Its group is whole runs.
    pub scheme: Scheme,
    /// For each column, its groups.
    pub columns: Vec<Vec<Group>>,
}

/// One group of one column.
pub struct Group {
    /// The scale, which the format's type holds exactly.
    pub scale: f32,
    /// The zero point or the minimum, if the format has one.
    pub offset: f32,
    /// For each run, what multiplies those two.
    pub multipliers: Vec<[i8; 2]>,
    /// The unsigned codes, with any beyond K.
    pub codes: Vec<u8>,
}

impl Quantized {
    /// Random weights. Some groups have only the least or the greatest code, or a tiny scale.
    pub fn random(rng: &mut Rng, format: WeightFormat, [k, n]: [usize; 2]) -> Self {
        let scheme = Scheme::of(format);
        let top = u8::MAX >> (8 - scheme.codes.bits());
        let rounded = |value: f64| match scheme.scale {
            ScaleType::Float(it) => Data::from_fn(it.element(), 1, |_| value).get(0) as f32,
            ScaleType::Power if value.abs() < 1e-5 => {
                2f64.powi((value.abs() * 4e5) as i32 * 2 - 128) as f32
            }
            ScaleType::Power => 2f32.powi((value * 16.0) as i32),
        };
        let mut group = || {
            let scale = rounded((rng.f64() - 0.5) * [1.0, 1.0, 1e-5][rng.usize(..3)]);
            let offset = match scheme.offset {
                Offset::ZeroPoint => rng.u8(..=top).into(),
                Offset::Minimum => rounded(rng.f64() * 8.0 - 4.0),
                _ => 0.0,
            };
            let multiplier =
                |_| if scheme.has_multipliers { [rng.i8(..), rng.i8(..)] } else { [1, 1] };
            let multipliers = (0..scheme.group / scheme.run).map(multiplier).collect();
            let mut codes = vec![if rng.bool() { 0 } else { top }; scheme.group];
            if rng.usize(..4) > 0 {
                rng.fill(&mut codes);
                codes.iter_mut().for_each(|code| *code &= top);
            }
            Group { scale, offset, multipliers, codes }
        };
        let column = || iter::repeat_with(&mut group).take(k.div_ceil(scheme.group)).collect();
        Self { scheme, columns: iter::repeat_with(column).take(n).collect() }
    }

    /// The weight in row `k` of a column.
    pub fn weight(&self, k: usize, column: usize) -> f32 {
        let (group, k) = (&self.columns[column][k / self.scheme.group], k % self.scheme.group);
        let [of_scale, of_offset] = group.multipliers[k / self.scheme.run].map(f32::from);
        let weight = group.scale * of_scale * self.integer(group, group.codes[k]) as f32;
        if self.scheme.offset == Offset::Minimum {
            weight + group.offset * of_offset
        } else {
            weight
        }
    }

    /// The products of a row of activations and each column from `first` on, added to `starts`. All are f32.
    pub fn multiply(
        &self,
        row: &[f32],
        starts: impl Iterator<Item = f64>,
        first: usize,
    ) -> Vec<f64> {
        let Scheme { run, group, offset, .. } = self.scheme;
        let mut sums = Vec::from_iter(starts.map(|start| start as f32));
        let mut padded = row.to_vec();
        padded.resize(row.len().next_multiple_of(group), 0.0);
        let rounded = Vec::from_iter(padded.chunks(32).map(quantize));
        let runs = Vec::from_iter(
            rounded.iter().flat_map(|(scale, all)| all.chunks(run).map(move |it| (scale, it))),
        );
        for (groups, sum) in self.columns[first..].iter().zip(&mut sums) {
            let weights = groups
                .iter()
                .flat_map(|it| it.codes.chunks(run).zip(&it.multipliers).map(move |run| (it, run)));
            for (&(scale, values), (group, (codes, multipliers))) in runs.iter().zip(weights) {
                let [of_scale, of_offset] = multipliers.map(f32::from);
                let is_flushed =
                    self.scheme.scale == ScaleType::Power && group.scale.is_subnormal();
                let products = values.iter().zip(codes).map(|(a, &b)| a * self.integer(group, b));
                let mut scaled = products.sum::<i32>() as f32
                    * if is_flushed { 0.0 } else { group.scale * of_scale };
                if offset == Offset::Minimum {
                    scaled = (group.offset * of_offset)
                        .mul_add(values.iter().sum::<i32>() as f32, scaled);
                }
                *sum = scaled.mul_add(*scale, *sum);
            }
        }
        sums.into_iter().map(f64::from).collect()
    }

    fn integer(&self, group: &Group, code: u8) -> i32 {
        match (self.scheme.codes, self.scheme.offset) {
            (Codes::Table(table), _) => table[usize::from(code)].into(),
            (codes, Offset::None) => i32::from(code) - (1 << codes.bits()) / 2,
            (_, Offset::ZeroPoint) => i32::from(code) - group.offset as i32,
            _ => code.into(),
        }
    }

    /// The weights packed in tiles of one code, so that a panel is a column.
    pub fn packed_by_column(&self) -> Vec<u8> {
        let with = |code: u8, bits: u8, place: u8| code | bits << place;
        let stored = |codes: &[u8]| match self.scheme.codes {
            Codes::Eight => codes.iter().map(|code| code ^ 0x80).collect(),
            Codes::Six => Vec::from_iter(
                codes
                    .chunks(4)
                    .flat_map(|it| [0, 1, 2].map(|k| with(it[k], it[3] >> (2 * k) & 3, 6))),
            ),
            Codes::Five => Vec::from_iter(codes.chunks(8).flat_map(|it| {
                let above = [
                    it[5] & 7,
                    it[6] & 7,
                    it[7] & 7,
                    with(it[5] >> 3, it[7] >> 3 & 1, 2),
                    with(it[6] >> 3, it[7] >> 4, 2),
                ];
                [0, 1, 2, 3, 4].map(|k| with(it[k], above[k], 5))
            })),
            _ => self.squeezed(codes),
        };
        let run = |(codes, multipliers): (&[u8], &[i8; 2])| {
            [stored(codes), multipliers.map(i8::cast_unsigned)[..self.scheme.multipliers()].into()]
                .concat()
        };
        let group = |it: &Group| {
            [
                self.factors(it),
                it.codes.chunks(self.scheme.run).zip(&it.multipliers).flat_map(run).collect(),
            ]
            .concat()
        };
        self.columns.iter().flatten().flat_map(group).collect()
    }

    /// The data of a GGUF tensor, if the format is Q4_0, Q4_1 or Q8_0.
    pub fn gguf(&self) -> Vec<u8> {
        let block = |group @ Group { codes, .. }: &Group| {
            let codes = match self.scheme.codes.bits() {
                4 => Vec::from_iter((0..16).map(|k| codes[k] | codes[k + 16] << 4)),
                _ => codes.iter().map(|code| code.wrapping_sub(128)).collect(),
            };
            [self.factors(group), codes].concat()
        };
        self.columns.iter().flatten().flat_map(block).collect()
    }

    /// `B`, `scales` and `zero_points` of MatMulNBits, if the format has no minimum.
    pub fn matmul_nbits(&self) -> [Vec<u8>; 3] {
        let groups = || self.columns.iter().flatten();
        let zero_points = |column: &Vec<Group>| match self.scheme.offset {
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
        let count = if self.scheme.offset == Offset::None { 1 } else { 2 };
        self.floats(&[group.scale, group.offset][..count])
    }

    fn floats(&self, values: &[f32]) -> Vec<u8> {
        match self.scheme.scale {
            ScaleType::Float(it) => {
                Data::from_fn(it.element(), values.len(), |index| values[index].into()).bytes
            }
            ScaleType::Power => vec![(f64::from(values[0]).log2() + 128.0).round() as u8],
        }
    }

    /// Codes in their own width, with the low nibble first.
    fn squeezed(&self, codes: &[u8]) -> Vec<u8> {
        match self.scheme.codes.bits() {
            4 => Data::from_fn(Element::U4, codes.len(), |k| codes[k].into()).bytes,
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
