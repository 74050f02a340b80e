//! Ops as they are done to groups of vectors.

use super::side::Group;
use super::{Numbers, Op, Ops, convert};
use crate::Strides;
use crate::problem::Matrix;
use crate::view::View;
use core::mem::MaybeUninit;
use tilewright_spec::Element;
use tilewright_ukernels::Cpu;
use tilewright_ukernels::vector::{self, Binary, LANES, ROUNDER, Vector};

/// The ops of a part of the result.
#[derive(Clone, Copy)]
pub struct Steps<'a> {
    pub cpu: Cpu,
    pub ops: &'a [Op],
    pub sum: Element,
    /// Where the part starts in their numbers.
    pub origin: [usize; 2],
}

/// The elements that a group holds.
#[derive(Clone, Copy)]
pub enum Shape {
    /// Those of one row. The numbers must be upright.
    Stretch,
    /// A square. Likewise.
    Whole,
    /// So many rows and columns of one.
    Square([usize; 2]),
}

/// Where the numbers of a group are. Each vector is one of them, or those that follow it.
#[derive(Clone, Copy)]
struct Source {
    first: *const u32,
    apart: usize,
    /// The vectors after this one repeat it.
    last: usize,
    is_splat: bool,
}

impl Source {
    #[inline(always)]
    unsafe fn read<V: Vector>(self, index: usize, is_splat: bool) -> V {
        // SAFETY: the caller vouches for the numbers.
        unsafe {
            let at = self.first.wrapping_add(index.min(self.last).wrapping_mul(self.apart));
            if is_splat {
                V::splat(at.read_unaligned())
            } else {
                V::of(at.cast::<[u32; LANES]>().read_unaligned())
            }
        }
    }
}

/// Replaces each vector, given its index and its numbers. Choosing for the whole group at once keeps
/// it in registers.
macro_rules! update {
    ($group:ident, $source:expr, [$($flag:ident),*], |$index:pat_param, $it:ident, $other:ident| $value:expr) => {{
        let source: Source = $source;
        let is_splat = source.is_splat;
        update!(@either [is_splat $(, $flag)*] for (index, vector) in $group.iter_mut().enumerate() {
            let ($index, $it, $other) = (index, *vector, source.read::<V>(index, is_splat));
            *vector = $value;
        })
    }};
    (@either [] $action:expr) => { $action };
    (@either [$flag:ident $(, $rest:ident)*] $action:expr) => {
        if $flag {
            let $flag = true;
            update!(@either [$($rest),*] $action)
        } else {
            let $flag = false;
            update!(@either [$($rest),*] $action)
        }
    };
}

#[inline(always)]
fn combine<V: Vector>(is_float: bool, op: Binary, a: V, b: V) -> V {
    if is_float { a.floats(op, b) } else { a.integers(op, b) }
}

impl Steps<'_> {
    pub fn none(cpu: Cpu, sum: Element) -> Self {
        Self { cpu, ops: &[], sum, origin: [0, 0] }
    }

    /// Those of the part that starts at `origin`.
    #[inline(always)]
    pub fn at(self, [row, column]: [usize; 2]) -> Self {
        Self { origin: [self.origin[0] + row, self.origin[1] + column], ..self }
    }

    #[inline(always)]
    pub fn are_upright(&self) -> bool {
        self.ops.iter().filter_map(Op::numbers).all(Numbers::are_upright)
    }

    /// The ops for `count` rows of `columns` that are joined into one, if all rows have the same
    /// numbers, and those fit in `room` so many times.
    ///
    /// # Safety
    /// The numbers must be valid for the columns.
    pub unsafe fn joined(
        &self,
        columns: usize,
        count: usize,
        room: &mut [MaybeUninit<u32>],
    ) -> Option<Ops> {
        let (mut ops, mut rooms) = (Ops::none(), room.chunks_exact_mut(columns * count));
        for &(mut op) in self.ops {
            match &mut op {
                Op::Multiply(numbers) | Op::Add(numbers)
                    if numbers.strides[0] == 0 && numbers.are_upright() =>
                {
                    let (room, first) =
                        (rooms.next()?, self.splats(numbers, [0, 0], Shape::Whole).first);
                    for row in room.chunks_exact_mut(columns) {
                        for (column, to) in row.iter_mut().enumerate() {
                            // SAFETY: the caller vouches for the column.
                            to.write(unsafe {
                                first.add(column * numbers.strides[1]).read_unaligned()
                            });
                        }
                    }
                    *numbers = Numbers::of(room, [0, 1]);
                }
                other if other.numbers().is_some() => return None,
                _ => {}
            }
            ops.push(op);
        }
        Some(ops)
    }

    /// Does each op to the group that starts `at`.
    ///
    /// # Safety
    /// Their numbers must be valid for it.
    #[inline(always)]
    pub unsafe fn apply<V: Vector>(&self, group: &mut Group<V>, at: [usize; 2], shape: Shape) {
        use Binary::*;
        let (mut is_float, mut room) = (self.sum.is_float(), MaybeUninit::uninit());
        for op in self.ops {
            // SAFETY: the caller vouches for the numbers.
            unsafe {
                match op {
                    Op::Multiply(factors) => update!(
                        group,
                        self.source(factors, at, shape, &mut room),
                        [is_float],
                        |_, it, factor| combine(is_float, Multiply, it, factor)
                    ),
                    Op::Add(terms) => update!(
                        group,
                        self.source(terms, at, shape, &mut room),
                        [is_float],
                        |_, it, term| combine(is_float, Add, it, term)
                    ),
                    Op::AddProduct(first, second) => {
                        let first = self.splats(first, at, shape);
                        update!(
                            group,
                            self.source(second, at, shape, &mut room),
                            [is_float],
                            |index, it, second| {
                                combine(
                                    is_float,
                                    Add,
                                    it,
                                    combine(is_float, Multiply, first.read(index, true), second),
                                )
                            }
                        )
                    }
                    Op::Scale([first, second], divisor) => {
                        let (first, divides) = (self.splats(first, at, shape), divisor.is_some());
                        let divisor = V::splat(divisor.unwrap_or(1.0).to_bits());
                        is_float = true;
                        update!(
                            group,
                            self.source(second, at, shape, &mut room),
                            [divides],
                            |index, it, second| {
                                let factor = first.read::<V>(index, true).floats(Multiply, second);
                                it.to_floats().floats(
                                    Multiply,
                                    if divides { factor.divide(divisor) } else { factor },
                                )
                            }
                        )
                    }
                    &Op::AtLeast(bound) => with_constant(group, is_float, AtLeast, bound.bits()),
                    &Op::AtMost(bound) => with_constant(group, is_float, AtMost, bound.bits()),
                    &Op::Round(zero_point) => {
                        with_constant(group, true, Add, ROUNDER.to_bits());
                        with_constant(group, false, Add, zero_point.cast_unsigned());
                    }
                    &Op::Function(function) => {
                        let mut values = [[0.0; LANES]; LANES];
                        values.iter_mut().zip(&*group).for_each(
                            #[inline(always)]
                            |(to, it)| *to = it.lanes().map(f32::from_bits),
                        );
                        vector::apply(self.cpu, function, values.as_flattened_mut());
                        group.iter_mut().zip(values).for_each(
                            #[inline(always)]
                            |(to, it)| *to = V::of(it.map(f32::to_bits)),
                        );
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn first(&self, numbers: &Numbers, at: [usize; 2]) -> *const u8 {
        numbers.at(self.at(at).origin)
    }

    /// Where the first number of each of a group's rows is, if they have 32 bits.
    #[inline(always)]
    fn splats(&self, numbers: &Numbers, at: [usize; 2], shape: Shape) -> Source {
        let (apart, last) = match shape {
            Shape::Stretch => (0, LANES),
            Shape::Whole => (numbers.strides[0], LANES),
            Shape::Square([rows, _]) => (numbers.strides[0], rows - 1),
        };
        Source { first: self.first(numbers, at).cast(), apart, last, is_splat: true }
    }

    /// Where all of its numbers are. They are copied into `room` unless they lie as vectors.
    #[inline(always)]
    unsafe fn source(
        &self,
        numbers: &Numbers,
        at: [usize; 2],
        shape: Shape,
        room: &mut MaybeUninit<[[u32; LANES]; LANES]>,
    ) -> Source {
        let source =
            Source { is_splat: numbers.strides[1] == 0, ..self.splats(numbers, at, shape) };
        match shape {
            Shape::Stretch => Source { apart: numbers.strides[1] * LANES, ..source },
            Shape::Square(size)
                if !numbers.are_upright() || size[1] < LANES && !source.is_splat =>
            {
                // SAFETY: the caller vouches for the numbers.
                unsafe { self.gather(numbers, at, size, room.write([[0; _]; _])) }
            }
            Shape::Whole | Shape::Square(_) => source,
        }
    }

    #[inline(never)]
    unsafe fn gather(
        &self,
        numbers: &Numbers,
        at: [usize; 2],
        size: [usize; 2],
        room: &mut [[u32; LANES]; LANES],
    ) -> Source {
        let (Numbers { element, strides: [row, column], .. }, start) =
            (*numbers, room.as_mut_ptr().cast::<u32>());
        let first = self.first(numbers, at);
        // SAFETY: the caller vouches for the numbers, and the room holds a square.
        unsafe {
            if row == 0 && element.bits() == 32 {
                (0..size[1]).for_each(|lane| {
                    start.add(lane).write(
                        first
                            .cast::<u32>()
                            .wrapping_add(lane.wrapping_mul(column))
                            .read_unaligned(),
                    )
                });
            } else {
                let from = View::new(
                    first.cast_mut(),
                    Matrix { element, size, strides: Strides { batch: 0, row, column } },
                    0,
                );
                let wide = if element.bits() == 32 { element } else { Element::F32 };
                convert(
                    self.cpu,
                    from,
                    View::new(start.cast(), Matrix::dense(wide, [LANES; 2]), 0),
                );
            }
        }
        Source {
            first: start,
            apart: LANES,
            last: if row == 0 { 0 } else { LANES },
            is_splat: false,
        }
    }
}

#[inline(always)]
fn with_constant<V: Vector>(group: &mut Group<V>, is_float: bool, op: Binary, bits: u32) {
    update!(@either [is_float] for vector in group {
        *vector = combine(is_float, op, *vector, V::splat(bits));
    })
}
