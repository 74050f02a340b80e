//! The ops that compute sizes, and what ops need of sizes.

use super::Builder;
use crate::data::{ElementType, Node, ScalarOp};
use crate::dialects::{Extent, Processor, Query};
use crate::error::{Result, error};
use crate::ir::{AffineExpr, Atom, Mixed, Op, OpKind, Operator, Type, Value};
use crate::program::{Arithmetic, Relation, Requirement, Size, Term};

impl Builder<'_> {
    /// An integer that does not depend on any tensor's elements.
    pub(super) fn size(&self, value: Value) -> Result<Size> {
        let constant = self.ir.as_constant(value).filter(|it| !it.element().is_float());
        let constant = constant.map(|it| Size::Fixed(it.bits() as i64));
        let unknown = || error!("needs sizes that follow from constants and shapes by arithmetic");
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
            OpKind::Scalar(scalar) => match (ir.ty(op.results[0]), operands(self)) {
                (&Type::Scalar(to), Ok(sizes)) if !to.is_float() => {
                    let typed = sizes.into_iter().zip(op.operands.iter().map(|&it| ir.element(it)));
                    self.sizes().scalar(scalar, &Vec::from_iter(typed), to)
                }
                _ => return Ok(None),
            },
            OpKind::Assert => return self.assert(op).map(|()| Some(Vec::new())),
            _ => return Ok(None),
        };
        Ok(Some(vec![size]))
    }

    /// If it says that two sizes are equal, then a failure can be blamed on an argument.
    fn assert(&mut self, op: &Op) -> Result<()> {
        let Ok(truth) = self.size(op.operands[0]) else {
            let (truth, check) =
                (self.view(op.operands[0])?, |it| Node::Check(it, op.message().into()));
            self.map(&[truth], |nesting, nodes| {
                nesting.formula.push(check(nodes), ElementType::I1)
            });
            return Ok(());
        };
        let sizes = match truth {
            Size::Computed(position)
                if let Term::Scalar(ScalarOp::CmpI(test), [a, b, _], _) =
                    self.sizes().terms[position].0
                    && (test.less, test.equal, test.greater) == (false, true, false) =>
            {
                [a.0, b.0]
            }
            _ => [truth, Size::ONE],
        };
        let message = Some(op.message().into());
        self.insist(Requirement { relation: Relation::Equal, sizes, origin: self.origin, message })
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
