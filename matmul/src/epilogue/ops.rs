//! A checked epilogue as the ops of the sink, for one rectangle of the result.

use super::{Epilogue, Extent, More, Number, Table};
use crate::sink::{Numbers, Op, Ops};
use crate::view::ViewMut;
use tilewright_spec::Element;
use tilewright_ukernels::place;

/// Where a rectangle starts.
#[derive(Clone, Copy)]
pub struct Position {
    /// Along each of the extent's sizes.
    pub indices: [usize; 4],
    /// Whether the user's rows are its columns.
    pub transposed: bool,
}

impl Table {
    /// Its numbers from there on.
    #[inline]
    pub fn at(&self, Position { indices, transposed }: Position) -> Numbers {
        let Self { element, data, strides: strides @ [.., row, column] } = *self;
        let skipped = place(indices, strides);
        let strides = if transposed { [column, row] } else { [row, column] };
        Numbers { element, data: data.wrapping_add(element.bytes(skipped)), strides }
    }
}

impl Epilogue<Table> {
    /// Whether the rows of a batch of `m` each can be taken for those of one tall matrix.
    pub(crate) fn follows_on(&self, m: usize) -> bool {
        let pairs = self.more.iter().flat_map(|it| [&it.matrices, &it.zero_points, &it.scales]);
        pairs
            .flatten()
            .flatten()
            .all(|&Table { strides: [_, batch, row, _], .. }| row.checked_mul(m) == Some(batch))
    }

    /// Adds its steps for the rectangle `out`. Some of them point into it.
    pub(crate) fn add_to(
        &self,
        ops: &mut Ops,
        extent: &Extent,
        position: Position,
        out: ViewMut<'_>,
    ) {
        let at = |table: &Option<Table>| table.as_ref().map(|it| it.at(position));
        let element = extent.number();
        let constant = |it: &Number| Numbers { element, data: it.pointer(), strides: [0, 0] };
        let (more, is_float) = (self.more.as_ref(), extent.result.is_float());
        let scaling = |divisor| {
            let scale = |side: usize| {
                more.and_then(|it| at(&it.scales[side])).unwrap_or(Numbers::of(&[1f32], [0, 0]))
            };
            let first = usize::from(position.transposed);
            Op::Scale([scale(first), scale(1 - first)], divisor)
        };
        if is_float && extent.converts() {
            ops.push(scaling(None));
        }
        ops.extend(more.and_then(|it| it.alpha.as_ref()).map(constant).map(Op::Multiply));
        ops.extend(at(&self.scale).map(Op::Multiply));
        ops.extend(at(&self.bias).map(Op::Add));
        if let Some(More { beta, function, matrices: [gate, addend], .. }) = more {
            let result =
                Numbers { element: out.element(), data: out.pointer(), strides: out.strides() };
            let beta = beta.as_ref().filter(|it| it.value(element) != 0.0);
            ops.extend(beta.map(|beta| Op::AddProduct(constant(beta), result)));
            ops.extend(function.map(Op::Function));
            ops.extend(at(gate).map(Op::Multiply));
            ops.extend(at(addend).map(Op::Add));
        }
        if let Some([least, most]) = self.clamp {
            let greatest = if is_float { f64::INFINITY } else { i32::MAX.into() };
            ops.push(Op::AtLeast(least));
            ops.extend((most.value(element) != greatest).then_some(Op::AtMost(most)));
        }
        if matches!(extent.result, Element::S8 | Element::U8) {
            let (scale, zero) = more.and_then(|it| it.requantized).unwrap_or((1.0, 0));
            let [least, most] = [0, 255]
                .map(|above| Number::new(&((extent.least() + above - zero) as f32).to_ne_bytes()));
            ops.extend([
                scaling(Some(scale)),
                Op::AtLeast(least),
                Op::AtMost(most),
                Op::Round(zero),
            ]);
        }
    }
}
