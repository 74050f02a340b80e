//! A convolution of channels in blocks, written as its definition reads.

use crate::oracle::{Line, Summation, dot};
use crate::{Data, Rng, Values};
use tilewright_spec::Element;

/// One convolution, with its operands.
#[derive(Clone, Debug)]
pub struct Convolution {
    /// Pixels of the input from one window to the next: down, and across.
    pub steps: [usize; 2],
    /// The input, the filter and the result.
    pub operands: [Data; 3],
    /// The sizes of each, which are `[N][IC][H][W][c0][1]`, `[OC][IC][FH][FW][c0][k0]` and
    /// `[N][OC][OH][OW][k0][1]`.
    pub shapes: [[usize; 6]; 3],
    /// Their strides.
    pub strides: [[usize; 6]; 3],
}

impl Convolution {
    /// Random operands for a filter's shape, with a `gap` after each of the first three dimensions.
    pub fn random(
        rng: &mut Rng,
        filter: [usize; 6],
        [n, oh, ow]: [usize; 3],
        steps: [usize; 2],
        gap: usize,
    ) -> Self {
        let [oc, ic, fh, fw, c0, k0] = filter;
        let reach =
            |len: usize, step, window| len.checked_sub(1).map_or(0, |it| it * step + window);
        let shapes = [
            [n, ic, reach(oh, steps[0], fh), reach(ow, steps[1], fw), c0, 1],
            filter,
            [n, oc, oh, ow, k0, 1],
        ];
        let strides = shapes.map(|shape| {
            let mut strides = [1; 6];
            for i in (0..5).rev() {
                strides[i] = strides[i + 1] * shape[i + 1] + if i < 3 { gap } else { 0 };
            }
            strides
        });
        let operands = [0, 1, 2].map(|it| {
            let last = || place(strides[it], shapes[it].map(|size| size - 1));
            let len = if shapes[it].contains(&0) { 0 } else { last() + 1 };
            Data::random(rng, Element::F32, len, Values::Any)
        });
        Self { steps, operands, shapes, strides }
    }

    /// The result's buffer afterwards.
    pub fn expected(&self, summation: Summation, accumulate: bool) -> Data {
        let ([input, filter, out], [down, across]) = (&self.operands, self.steps);
        let ([_, ic, fh, fw, c0, _], mut result) = (self.shapes[1], out.clone());
        let terms = Vec::from_iter(indices([1, ic, fh, fw, c0, 1]));
        for at @ [n, oc, y, x, k, _] in indices(self.shapes[2]) {
            let pixel = |&[_, ic, fy, fx, c, _]: &[usize; 6]| {
                place(self.strides[0], [n, ic, y * down + fy, x * across + fx, c, 0])
            };
            let weight = |&[_, ic, fy, fx, c, _]: &[usize; 6]| {
                place(self.strides[1], [oc, ic, fy, fx, c, k])
            };
            let (lhs, rhs) = (
                Line::new(input, terms.iter().map(pixel)),
                Line::new(filter, terms.iter().map(weight)),
            );
            let at = place(self.strides[2], at);
            let start = if accumulate { out.get(at) } else { 0.0 };
            result.set(at, dot(Element::F32, summation, start, &lhs, &rhs));
        }
        result
    }
}

fn place(strides: [usize; 6], indices: [usize; 6]) -> usize {
    strides.into_iter().zip(indices).map(|(stride, index)| stride * index).sum()
}

/// Every index into `shape`, in row-major order.
fn indices(shape: [usize; 6]) -> impl Iterator<Item = [usize; 6]> {
    let within = move |axis: usize| shape[axis + 1..].iter().product::<usize>();
    (0..shape.iter().product())
        .map(move |it: usize| std::array::from_fn(|axis| it / within(axis) % shape[axis]))
}
