//! mmt4d and pack, written as their definitions read.

use crate::Data;
use half::{bf16, f16};
use std::iter::zip;
use tilewright_spec::{Element, Tile};

/// How products of floats are summed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Summation {
    /// Fused multiply-adds in f32, or in f64.
    Fused,
    /// A rounded product and then a sum, as on a CPU without FMA.
    Unfused,
    /// Fused multiply-adds, each rounded to the result's type.
    EachStep,
}

/// A row of the LHS or a column of the RHS. Converting it once, and not for each product, spares
/// an emulator's time.
pub enum Line {
    /// Of f64.
    Doubles(Vec<f64>),
    /// Of any other float type.
    Floats(Vec<f32>),
    /// Of any integer type.
    Integers(Vec<i32>),
}

impl Line {
    /// The elements at some places of `data`.
    pub fn new(data: &Data, places: impl Iterator<Item = usize>) -> Self {
        let values = places.map(|place| data.get(place));
        if data.element == Element::F64 {
            Self::Doubles(values.collect())
        } else if data.element.is_float() {
            Self::Floats(values.map(|value| value as f32).collect())
        } else {
            Self::Integers(values.map(|value| value as i32).collect())
        }
    }
}

/// `start + Σ a·b`, in order, for a result of type `element`.
pub fn dot(element: Element, summation: Summation, start: f64, lhs: &Line, rhs: &Line) -> f64 {
    let step = |sum: f32, (&a, &b): (&f32, &f32)| match (summation, element) {
        (Summation::Unfused, _) => sum + a * b,
        (Summation::EachStep, Element::F16) => f16::from_f32(a.mul_add(b, sum)).into(),
        (Summation::EachStep, Element::Bf16) => bf16::from_f32(a.mul_add(b, sum)).into(),
        _ => a.mul_add(b, sum),
    };
    match (lhs, rhs) {
        (Line::Doubles(a), Line::Doubles(b)) => zip(a, b).fold(start, |sum, (a, &b)| {
            if summation == Summation::Unfused { sum + a * b } else { a.mul_add(b, sum) }
        }),
        (Line::Floats(a), Line::Floats(b)) => zip(a, b).fold(start as f32, step).into(),
        (Line::Integers(a), Line::Integers(b)) => {
            zip(a, b).fold(start as i32, |sum, (a, b)| sum.wrapping_add(a * b)).into()
        }
        _ => panic!("no type multiplies floats by integers"),
    }
}

/// An operand of an mmt4d.
#[derive(Clone, Debug)]
pub struct Panels {
    /// The buffer.
    pub data: Data,
    /// Elements before the first panel.
    pub offset: usize,
    /// Elements from one panel to the next.
    pub stride: usize,
}

impl Panels {
    /// A grid of `tiles`, each of size `tile`, from a matrix given by row and column.
    pub fn from_fn(
        element: Element,
        tiles: [usize; 2],
        [height, width]: [usize; 2],
        value: impl Fn(usize, usize) -> f64,
    ) -> Self {
        let stride = tiles[1] * height * width;
        let data = Data::from_fn(element, tiles[0] * stride, |index| {
            let (panel, tile) = (index / stride, index % stride / (height * width));
            value(panel * height + index / width % height, tile * width + index % width)
        });
        Self { data, offset: 0, stride }
    }
}

/// One mmt4d, with its operands.
#[derive(Clone, Debug)]
pub struct Mmt4d {
    /// The layout.
    pub tile: Tile,
    /// M, N and K, in tiles.
    pub size: [usize; 3],
    /// Whether to add to the result.
    pub accumulate: bool,
    /// The LHS, the RHS and the result.
    pub operands: [Panels; 3],
}

impl Mmt4d {
    /// The result's buffer afterwards.
    pub fn expected(&self, summation: Summation) -> Data {
        let ([m, n, _], Tile { m0, n0, .. }, out) = (self.size, self.tile, &self.operands[2]);
        let mut result = out.data.clone();
        let columns: Vec<_> = (0..n * n0).map(|column| self.line(1, column)).collect();
        for row in 0..m * m0 {
            let lhs = self.line(0, row);
            for (column, rhs) in columns.iter().enumerate() {
                let place = self.place(row, column);
                result.set(place, self.sum(summation, place, &lhs, rhs));
            }
        }
        result
    }

    /// The index of one element of the result.
    pub fn place(&self, row: usize, column: usize) -> usize {
        let (Tile { m0, n0, .. }, out) = (self.tile, &self.operands[2]);
        out.offset + row / m0 * out.stride + (column / n0 * m0 + row % m0) * n0 + column % n0
    }

    /// One element of the result, before it is rounded to its type.
    pub fn element(&self, summation: Summation, row: usize, column: usize) -> f64 {
        self.sum(summation, self.place(row, column), &self.line(0, row), &self.line(1, column))
    }

    /// A row of the LHS (operand 0) or a column of the RHS (operand 1), along K.
    fn line(&self, operand: usize, line: usize) -> Line {
        let (Tile { m0, n0, k0 }, Panels { data, offset, stride }) =
            (self.tile, &self.operands[operand]);
        let width = [m0, n0][operand];
        let first = offset + line / width * stride + line % width * k0;
        Line::new(data, (0..self.size[2] * k0).map(|k| first + k / k0 * width * k0 + k % k0))
    }

    fn sum(&self, summation: Summation, place: usize, lhs: &Line, rhs: &Line) -> f64 {
        let out = &self.operands[2].data;
        let start = if self.accumulate { out.get(place) } else { 0.0 };
        dot(out.element, summation, start, lhs, rhs)
    }
}

/// Where the elements of a pack or unpack lie. Pairs are (rows, columns) of the flat matrix.
#[derive(Clone, Copy, Debug)]
pub struct Packing {
    /// The size of the matrix.
    pub size: [usize; 2],
    /// The number of tiles.
    pub tiles: [usize; 2],
    /// The size of a tile.
    pub tile: [usize; 2],
    /// Whether tiles are stored column by column.
    pub transpose_inner: bool,
    /// The offset, and the strides of rows and columns, on the flat side.
    pub flat: [usize; 3],
    /// The offset, and the strides of rows and columns of tiles, on the packed side.
    pub packed: [usize; 3],
}

impl Packing {
    /// Each element's index on the packed side, and on the flat side unless it is padding.
    fn places(self) -> impl Iterator<Item = (usize, Option<usize>)> {
        let Self { size, tiles, tile: [height, width], flat, packed, .. } = self;
        (0..tiles[0] * height).flat_map(move |row| {
            (0..tiles[1] * width).map(move |column| {
                let (i, j) = (row % height, column % width);
                let within = if self.transpose_inner { j * height + i } else { i * width + j };
                let in_tiles =
                    packed[0] + row / height * packed[1] + column / width * packed[2] + within;
                let inside = row < size[0] && column < size[1];
                (in_tiles, inside.then(|| flat[0] + row * flat[1] + column * flat[2]))
            })
        })
    }

    /// Packs `flat` into `packed`.
    pub fn pack(self, flat: &Data, packed: &mut Data, padding: u64) {
        self.places().for_each(|(to, from)| {
            packed.set_bits(to, from.map_or(padding, |from| flat.bits(from)))
        });
    }

    /// Unpacks `packed` into `flat`.
    pub fn unpack(self, packed: &Data, flat: &mut Data) {
        for (from, to) in self.places() {
            to.into_iter().for_each(|to| flat.set_bits(to, packed.bits(from)));
        }
    }
}
