//! The integers that a program needs before it touches any data: shapes, strides, offsets, grids.

use std::{collections::HashMap, ops::Range};

use tilewright_spec::MatmulType;

use crate::data::{ElementType, Scalar, ScalarOp};
use crate::dialects::Query;

/// The bits of an integer that is known now, or else one of a program's [`Sizes`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Size {
    Fixed(i64),
    Computed(usize),
}

impl Size {
    pub const ZERO: Self = Self::Fixed(0);
    pub const ONE: Self = Self::Fixed(1);

    /// Given those of the computed sizes.
    pub fn value(self, values: &[i64]) -> i64 {
        match self {
            Self::Fixed(value) => value,
            Self::Computed(position) => values[position],
        }
    }

    pub fn fixed(self) -> Option<i64> {
        if let Self::Fixed(value) = self { Some(value) } else { None }
    }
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
    /// Any other op on integers, and the type of its result. It ignores the operands that it has no use for.
    Scalar(ScalarOp, [(Size, ElementType); 3], ElementType),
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
            Size::Computed(position) => {
                !matches!(self.terms[position].0, Term::Binary(..) | Term::Scalar(..))
            }
        }
    }

    pub fn term(&mut self, term: Term) -> Size {
        let known = match term {
            Term::Argument { .. } => Known::InCall,
            Term::Binary(_, a, b) | Term::PackedBytes { k: a, n: b, .. } => {
                self.known(a).max(self.known(b))
            }
            Term::Scalar(_, operands, _) => {
                operands.iter().fold(Known::AtSetup, |it, (size, _)| it.max(self.known(*size)))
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

    /// `size` as the product of the rest and a fixed factor.
    fn split(&self, size: Size) -> (Size, i64) {
        match size {
            Size::Fixed(factor) => (Size::ONE, factor),
            Size::Computed(position) => match self.terms[position].0 {
                Term::Binary(Arithmetic::Mul, rest @ Size::Computed(_), Size::Fixed(factor)) => {
                    (rest, factor)
                }
                _ => (size, 1),
            },
        }
    }

    /// A product has its fixed factor last and the others in order, so that a reshape has the same count
    /// of elements as its source, and can be seen to need no copy.
    pub fn mul(&mut self, a: Size, b: Size) -> Size {
        let ((x, first), (y, second)) = (self.split(a), self.split(b));
        let Some(factor) = first.checked_mul(second) else {
            return self.binary(Arithmetic::Mul, a, b);
        };
        let rest = self.binary(Arithmetic::Mul, x.min(y), x.max(y));
        self.binary(Arithmetic::Mul, rest, Size::Fixed(factor))
    }

    /// The result of an op on integers, as a size that is known already if that can be seen.
    pub fn scalar(
        &mut self,
        op: ScalarOp,
        operands: &[(Size, ElementType)],
        to: ElementType,
    ) -> Size {
        use {ElementType::Index, ScalarOp::*};
        let all @ [(a, from), (b, _), _] = [0, 1, 2].map(|i| operands[i.min(operands.len() - 1)]);
        let fixed = |&(size, element)| {
            Size::fixed(size).map(|bits| Scalar::from_bits(element, bits as u64))
        };
        match (op, to, self.split(a), b) {
            (AddI, Index, ..) => self.add(a, b),
            (SubI, Index, ..) => self.binary(Arithmetic::Sub, a, b),
            (MulI, Index, ..) => self.mul(a, b),
            (DivSI, Index, (rest, factor), Size::Fixed(by @ 1..)) if factor % by == 0 => {
                self.mul(rest, Size::Fixed(factor / by))
            }
            (IndexCast | IndexCastUI, ..) if from.bits() == to.bits() => a,
            (MaxSI | MaxUI | MinSI | MinUI, ..) if a == b => a,
            _ => match all.iter().map(fixed).collect::<Option<Vec<_>>>() {
                Some(scalars) => Size::Fixed(op.apply(&scalars, to).bits() as i64),
                None => self.term(Term::Scalar(op, all, to)),
            },
        }
    }

    /// How many blocks of `block` cover `size`. An empty block counts as one of 1.
    pub fn blocks(&mut self, size: Size, block: Size) -> Size {
        let block = self.binary(Arithmetic::Max, block, Size::ONE);
        self.binary(Arithmetic::CeilDiv, size, block)
    }

    pub fn product(&mut self, sizes: &[Size]) -> Size {
        sizes.iter().rev().fold(Size::ONE, |product, &size| self.mul(product, size))
    }

    /// The product of each group of `sizes`.
    pub fn products(&mut self, sizes: &[Size], groups: &[Range<usize>]) -> Vec<Size> {
        groups.iter().map(|group| self.product(&sizes[group.clone()])).collect()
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
