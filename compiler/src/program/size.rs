//! The integers that a program needs before it touches any data: shapes, strides, offsets, grids.

use std::collections::HashMap;

use tilewright_spec::MatmulType;

use crate::{ElementType, data::Predicate, dialects::Query};

/// An integer that is known now, or else one of a program's [`Sizes`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Size {
    Fixed(i64),
    Computed(usize),
}

impl Size {
    pub const ZERO: Self = Self::Fixed(0);
    pub const ONE: Self = Self::Fixed(1);
}

impl From<usize> for Size {
    /// The parser keeps every size below 2⁶³.
    fn from(size: usize) -> Self {
        Self::Fixed(size as i64)
    }
}

/// How a size is computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Term {
    Argument {
        argument: usize,
        dimension: usize,
    },
    Binary(Arithmetic, Size, Size),
    /// One side of the tile that the query gives.
    Tile {
        query: Query,
        side: usize,
    },
    /// The bytes of a prepacked RHS.
    PackedBytes {
        ty: MatmulType,
        k: Size,
        n: Size,
    },
    /// One coordinate of the running workgroup, in the `grid`th `flow.dispatch.workgroups`.
    WorkgroupId {
        grid: usize,
        axis: usize,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Arithmetic {
    Add,
    Sub,
    Mul,
    FloorDiv,
    CeilDiv,
    Mod,
    Min,
    Max,
    /// 1 if the first is less than the second, and else 0.
    Less,
}

impl Arithmetic {
    /// There is no result on overflow, or with a divisor below 1.
    pub fn apply(self, a: i64, b: i64) -> Option<i64> {
        match self {
            Self::Add => a.checked_add(b),
            Self::Sub => a.checked_sub(b),
            Self::Mul => a.checked_mul(b),
            Self::Min => Some(a.min(b)),
            Self::Max => Some(a.max(b)),
            Self::Less => Some((a < b).into()),
            _ if b < 1 => None,
            Self::FloorDiv => Some(a.div_euclid(b)),
            Self::CeilDiv => Some(a.div_euclid(b) + i64::from(a.rem_euclid(b) > 0)),
            Self::Mod => Some(a.rem_euclid(b)),
        }
    }
}

/// How soon a size, or the contents of a buffer, can be known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Known {
    /// Once the CPU is.
    AtSetup,
    /// Once the arguments are.
    InCall,
    /// In each workgroup of the `flow.dispatch.workgroups` of this number.
    PerWorkgroup(usize),
}

/// A program's computed sizes. Each depends only on earlier ones, and no two are the same term.
#[derive(Clone, Debug, Default)]
pub(crate) struct Sizes {
    pub terms: Vec<(Term, Known)>,
    positions: HashMap<Term, usize>,
}

impl Sizes {
    pub fn known(&self, size: Size) -> Known {
        match size {
            Size::Fixed(_) => Known::AtSetup,
            Size::Computed(position) => self.terms[position].1,
        }
    }

    /// Whether `size` is known never to be negative.
    pub fn is_natural(&self, size: Size) -> bool {
        match size {
            Size::Fixed(value) => value >= 0,
            Size::Computed(position) => !matches!(self.terms[position].0, Term::Binary(..)),
        }
    }

    pub fn term(&mut self, term: Term) -> Size {
        let known = match term {
            Term::Argument { .. } => Known::InCall,
            Term::Binary(_, a, b) | Term::PackedBytes { k: a, n: b, .. } => {
                self.known(a).max(self.known(b))
            }
            Term::Tile { .. } => Known::AtSetup,
            Term::WorkgroupId { grid, .. } => Known::PerWorkgroup(grid),
        };
        Size::Computed(*self.positions.entry(term).or_insert_with(|| {
            self.terms.push((term, known));
            self.terms.len() - 1
        }))
    }

    /// `a` and `b` combined. What overflows stays a term, and so is an error when it is evaluated.
    pub fn binary(&mut self, arithmetic: Arithmetic, a: Size, b: Size) -> Size {
        use Arithmetic::*;
        match (arithmetic, a, b) {
            (_, Size::Fixed(a), Size::Fixed(b)) if let Some(value) = arithmetic.apply(a, b) => {
                Size::Fixed(value)
            }
            (Add | Mul, Size::Fixed(_), Size::Computed(_)) => self.binary(arithmetic, b, a),
            (Mul, _, Size::ZERO) => Size::ZERO,
            (Add | Sub, _, Size::ZERO) | (Mul | FloorDiv | CeilDiv, _, Size::ONE) => a,
            (Min | Max, ..) if a == b => a,
            _ => self.term(Term::Binary(arithmetic, a, b)),
        }
    }

    pub fn add(&mut self, a: Size, b: Size) -> Size {
        self.binary(Arithmetic::Add, a, b)
    }

    pub fn mul(&mut self, a: Size, b: Size) -> Size {
        // A product has its fixed factor last and the others in order, so that a reshape has the
        // same count of elements as its source, and can be seen to need no copy.
        let split = |size| match size {
            Size::Fixed(factor) => (Size::ONE, factor),
            Size::Computed(position) => match self.terms[position].0 {
                Term::Binary(Arithmetic::Mul, rest @ Size::Computed(_), Size::Fixed(factor)) => {
                    (rest, factor)
                }
                _ => (size, 1),
            },
        };
        let ((x, first), (y, second)) = (split(a), split(b));
        let Some(factor) = first.checked_mul(second) else {
            return self.binary(Arithmetic::Mul, a, b);
        };
        let rest = self.binary(Arithmetic::Mul, x.min(y), x.max(y));
        self.binary(Arithmetic::Mul, rest, Size::Fixed(factor))
    }

    /// The opposite of a truth, which is 0 or 1.
    pub fn not(&mut self, truth: Size) -> Size {
        self.binary(Arithmetic::Sub, Size::ONE, truth)
    }

    /// `a` if `truth` is 1, and `b` if it is 0.
    pub fn select(&mut self, truth: Size, a: Size, b: Size) -> Size {
        let falsehood = self.not(truth);
        let [a, b] = [(truth, a), (falsehood, b)].map(|(x, y)| self.binary(Arithmetic::Mul, x, y));
        self.add(a, b)
    }

    /// Whether two truths differ.
    pub fn differ(&mut self, a: Size, b: Size) -> Size {
        let opposite = self.not(b);
        self.select(a, opposite, b)
    }

    /// The truth of a comparison.
    pub fn compare(&mut self, predicate: Predicate, a: Size, b: Size) -> Size {
        let mut less = |a, b| self.binary(Arithmetic::Less, a, b);
        let (mut outcomes, signs) = ([less(a, b), less(b, a)], [a, b].map(|x| less(x, Size::ZERO)));
        if predicate.unsigned {
            let is_reversed = self.differ(signs[0], signs[1]);
            outcomes = outcomes.map(|outcome| self.differ(is_reversed, outcome));
        }
        let [less, equal, greater] = [predicate.less, predicate.equal, predicate.greater]
            .map(|holds| Size::Fixed(holds.into()));
        let otherwise = self.select(outcomes[1], greater, equal);
        self.select(outcomes[0], less, otherwise)
    }

    /// How many blocks of `block` cover `size`. An empty block counts as one of 1.
    pub fn blocks(&mut self, size: Size, block: Size) -> Size {
        let block = self.binary(Arithmetic::Max, block, Size::ONE);
        self.binary(Arithmetic::CeilDiv, size, block)
    }

    pub fn product(&mut self, sizes: &[Size]) -> Size {
        sizes.iter().rev().fold(Size::ONE, |product, &size| self.mul(product, size))
    }

    /// The bytes that `count` elements take.
    pub fn bytes(&mut self, element: ElementType, count: Size) -> Size {
        match element.bytes() {
            Some(bytes) => self.mul(count, bytes.into()),
            None => self.blocks(count, Size::Fixed(2)),
        }
    }

    /// The dynamic dimensions of the arguments.
    pub fn arguments(&self) -> impl Iterator<Item = Size> {
        let positions = 0..self.terms.len();
        positions.filter(|&i| matches!(self.terms[i].0, Term::Argument { .. })).map(Size::Computed)
    }

    /// The strides of a dense row-major array.
    pub fn dense_strides(&mut self, shape: &[Size]) -> Vec<Size> {
        (1..=shape.len()).map(|next| self.product(&shape[next..])).collect()
    }
}
