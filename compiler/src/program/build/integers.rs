//! The ops that compute sizes, and what ops need of sizes.

use super::Builder;
use crate::{
    ElementType,
    data::ScalarOp,
    dialects::{Extent, OpKind, Processor, Query},
    error::{Error, Result},
    ir::{AffineExpr, Atom, Mixed, Op, Operator, Type, Value},
    program::{Arithmetic, Relation, Size, Term},
};

impl Builder<'_> {
    /// An integer that does not depend on any tensor's elements.
    pub(super) fn size(&self, value: Value) -> Result<Size> {
        // A kernel takes its tile as an i32, which has to equal an index anyway.
        let cast = self.ir.defined_by(value, OpKind::Scalar(ScalarOp::IndexCast));
        let value = cast
            .filter(|_| self.ir.element(value) == ElementType::I32)
            .map_or(value, |op| op.operands[0]);
        let constant = self.ir.as_constant(value).map(|constant| match constant.element() {
            ElementType::I1 => Size::Fixed(constant.bits() as i64),
            _ => Size::Fixed(constant.to_i64()),
        });
        let unknown =
            || Error::new("needs sizes that follow from constants and shapes by arithmetic");
        constant.or(self.values.sizes.get(&value).copied()).ok_or_else(unknown)
    }

    /// Sizes, offsets or strides, which must not be below `least`.
    pub(super) fn list(&mut self, list: &[Mixed], least: i64) -> Result<Vec<Size>> {
        let size = |size: &Mixed| {
            let size = match *size {
                Mixed::Static(size) => Size::Fixed(size),
                Mixed::Dynamic(value) => self.size(value)?,
            };
            self.require(Relation::Valid, Size::Fixed(least), size).map(|()| size)
        };
        list.iter().map(size).collect()
    }

    /// The results of `op`, if they are sizes.
    pub(super) fn integers(&mut self, op: &Op) -> Result<Option<Vec<Size>>> {
        let ir = self.ir;
        let operands = |this: &Self| {
            op.operands.iter().map(|&value| this.size(value)).collect::<Result<Vec<_>>>()
        };
        if let Some(query) = Query::of(ir, op) {
            return Ok(Some(
                [0, 1].map(|side| self.sizes().term(Term::Tile { query, side })).into(),
            ));
        }
        let size = match op.kind {
            _ if let Some(question) = Processor::of(op) => self.answer(question)?,
            OpKind::Dim => self.shape(op.operands[0])[ir.queried_dimension(op)?],
            OpKind::RankedDim => self.shape(op.operands[0])[op.attributes.sizes("index")[0]],
            OpKind::Ordinal => self.size(op.operands[0])?,
            OpKind::Apply | OpKind::AffineMin => {
                let (map, operands) = (op.affine_map()?, operands(self)?);
                let inputs = operands.split_at(map.dimensions);
                let first = self.affine(&map.results[0], inputs);
                map.results[1..].iter().fold(first, |least, result| {
                    let next = self.affine(result, inputs);
                    self.sizes().binary(Arithmetic::Min, least, next)
                })
            }
            // A bound that no target has resolved is 1, as in the interpreter.
            OpKind::UpperBoundTileSize | OpKind::CountFromSlice => {
                return Ok(Some(vec![Size::ONE; op.results.len()]));
            }
            OpKind::Scalar(scalar) if let Some(size) = self.choice(scalar, op) => size,
            OpKind::Scalar(scalar) if *ir.ty(op.results[0]) == Type::INDEX => {
                let (Some((arithmetic, is_signed)), Ok(&[a, b])) =
                    (arithmetic(scalar), operands(self).as_deref())
                else {
                    return Ok(None);
                };
                if !is_signed {
                    self.require(Relation::Valid, Size::ZERO, a)?;
                    self.require(Relation::Valid, Size::ZERO, b)?;
                }
                self.sizes().binary(arithmetic, a, b)
            }
            _ => return Ok(None),
        };
        Ok(Some(vec![size]))
    }

    /// The result of an op that compares sizes, combines such truths, or selects by one.
    fn choice(&mut self, scalar: ScalarOp, op: &Op) -> Option<Size> {
        use {ElementType::*, ScalarOp::*};
        let &Type::Scalar(element) = self.ir.ty(*op.operands.last()?) else { return None };
        let operands = op.operands.iter().map(|&value| self.size(value).ok());
        let (operands, sizes) = (operands.collect::<Option<Vec<_>>>()?, self.sizes());
        Some(match (scalar, element, &operands[..]) {
            (CmpI(predicate), Index, &[a, b]) => sizes.compare(predicate, a, b),
            (Select, Index | I1, &[truth, a, b]) => sizes.select(truth, a, b),
            (AndI, I1, &[a, b]) => sizes.binary(Arithmetic::Min, a, b),
            (OrI, I1, &[a, b]) => sizes.binary(Arithmetic::Max, a, b),
            (XOrI, I1, &[a, b]) => sizes.differ(a, b),
            _ => return None,
        })
    }

    fn affine(&mut self, expression: &AffineExpr, inputs: (&[Size], &[Size])) -> Size {
        let (terms, constant) = expression.terms();
        let sum = terms.fold(Size::ZERO, |sum, (atom, factor)| {
            let value = match atom {
                Atom::Dimension(position) => inputs.0[*position],
                Atom::Symbol(position) => inputs.1[*position],
                Atom::Binary(operator, sides) => {
                    let [a, b] = [0, 1].map(|i| self.affine(&sides[i], inputs));
                    let arithmetic = match operator {
                        Operator::Mul => Arithmetic::Mul,
                        Operator::FloorDiv => Arithmetic::FloorDiv,
                        Operator::CeilDiv => Arithmetic::CeilDiv,
                        Operator::Mod => Arithmetic::Mod,
                    };
                    self.sizes().binary(arithmetic, a, b)
                }
            };
            let term = self.sizes().mul(value, Size::Fixed(factor));
            self.sizes().add(sum, term)
        });
        self.sizes().add(sum, Size::Fixed(constant))
    }

    pub(super) fn require_equal_sizes(&mut self, op: &Op) -> Result<()> {
        for pair in (op.kind.definition().equal_sizes)(self.ir, op) {
            let [a, b] = pair.map(|Extent { operand, dimension }| match dimension {
                Some(dimension) => Ok(self.shape(op.operands[operand])[dimension]),
                None => self.size(op.operands[operand]),
            });
            self.require(Relation::Equal, a?, b?)?;
        }
        Ok(())
    }

    pub(super) fn require_shape(&mut self, found: &[Size], expected: &[Size]) -> Result<()> {
        expected.iter().zip(found).try_for_each(|(&a, &b)| self.require(Relation::Equal, a, b))
    }
}

/// What an op on indices is as an op on sizes, and whether that holds for negative ones too.
fn arithmetic(op: ScalarOp) -> Option<(Arithmetic, bool)> {
    Some(match op {
        ScalarOp::AddI => (Arithmetic::Add, true),
        ScalarOp::SubI => (Arithmetic::Sub, true),
        ScalarOp::MulI => (Arithmetic::Mul, true),
        ScalarOp::MinSI => (Arithmetic::Min, true),
        ScalarOp::MaxSI => (Arithmetic::Max, true),
        ScalarOp::MinUI => (Arithmetic::Min, false),
        ScalarOp::MaxUI => (Arithmetic::Max, false),
        ScalarOp::DivSI | ScalarOp::DivUI => (Arithmetic::FloorDiv, false),
        ScalarOp::CeilDivUI => (Arithmetic::CeilDiv, false),
        ScalarOp::RemSI | ScalarOp::RemUI => (Arithmetic::Mod, false),
        _ => return None,
    })
}
