//! `tilewright.matmul`: a pack, an mmt4d and an unpack as one call, which does them a cache-sized
//! block at a time. It can also scale, bias and clamp each column, in that order.

use tilewright_spec::{Element, MatmulType};

use super::{Definition, Extent, OpKind, USUAL};
use crate::{
    ElementType, Scalar,
    data::{Contraction, Role, ScalarOp, kernel_element},
    error::{Error, Result, ensure},
    interp::{Datum, Frame},
    ir::{Attribute, Builder, Draft, Ir, Op, Value},
    syntax::{Quoted, emit},
};

/// The loops, in the order of their numbers.
const LETTERS: [char; 4] = ['b', 'm', 'n', 'k'];
const BATCH: usize = Role::Batch as usize;
const M: usize = Role::M as usize;
const N: usize = Role::N as usize;
const K: usize = Role::K as usize;
/// The loops that the LHS, the RHS and the result may have.
const ROLES: [[usize; 3]; 3] = [[BATCH, M, K], [BATCH, K, N], [BATCH, M, N]];
/// The optional operands, which follow the `outs`.
const VECTORS: [&str; 2] = ["scale", "bias"];

/// A typed view of the op.
#[derive(Clone)]
pub(crate) struct Planned {
    pub ty: MatmulType,
    pub lhs: Value,
    pub rhs: Value,
    pub start: Value,
    /// The loop of each dimension of those three.
    loops: [Vec<usize>; 3],
    pub scale: Option<Value>,
    pub bias: Option<Value>,
    pub clamp: Option<[Scalar; 2]>,
}

impl Planned {
    /// The op for `sum`, if an encoding can describe it. Its last result dimension is N
    /// wherever the types allow that.
    pub fn new(ty: MatmulType, sum: &Contraction, [lhs, rhs, start]: [Value; 3]) -> Option<Self> {
        let loops =
            sum.encodable()?.map(|roles| roles.into_iter().map(|role| role as usize).collect());
        let planned = Self { ty, lhs, rhs, start, loops, scale: None, bias: None, clamp: None };
        let last = sum.loops[2].len().checked_sub(1);
        Some(last.and_then(|last| planned.with_columns(last)).unwrap_or(planned))
    }

    /// The same op with N along this dimension of the result. Swapping the operands can make that
    /// of M, unless something is done to the columns already.
    pub fn with_columns(&self, dimension: usize) -> Option<Self> {
        let may_swap = self.ty.lhs() == self.ty.rhs() && self.scale.or(self.bias).is_none();
        let swap = |&index: &usize| if [M, N].contains(&index) { M + N - index } else { index };
        match self.loops[2][dimension] {
            N => Some(self.clone()),
            M if may_swap => {
                let loops = [1, 0, 2].map(|operand| self.loops[operand].iter().map(swap).collect());
                Some(Self { lhs: self.rhs, rhs: self.lhs, loops, ..*self })
            }
            _ => None,
        }
    }

    /// Which dimensions of the LHS, the RHS and the result are its batch, its rows and its columns.
    pub fn axes(&self) -> [[Option<usize>; 3]; 3] {
        [0, 1, 2]
            .map(|i| ROLES[i].map(|role| self.loops[i].iter().position(|&found| found == role)))
    }

    /// Whether the sums are rounded no further, so that an epilogue equals ops on the result.
    pub fn takes_epilogue(&self) -> bool {
        !self.ty.has_narrow_result()
    }

    /// Whether the kernels' clamp is a maximum and then a minimum with these.
    pub fn is_clamp([least, most]: [Scalar; 2]) -> bool {
        let is_negative_zero = |bound: Scalar| bound.to_f64() == 0.0 && bound.bits() != 0;
        least.to_f64() <= most.to_f64() && !is_negative_zero(least) && !is_negative_zero(most)
    }

    pub fn of(ir: &Ir, op: &Op) -> Result<Self> {
        let text = |name| op.attributes.string(name).unwrap_or_default();
        let ty = MatmulType::ALL.iter().copied().find(|ty| ty.to_string() == text("type"));
        let ty = ty.ok_or_else(|| Error::new(format!("has no kernel for `{}`", text("type"))))?;
        let [lhs, rhs, start] = [0, 1, 2].map(|i| op.operands[i]);
        let mut vectors = op.operands[3..].iter().copied();
        let [scale, bias] =
            VECTORS.map(|name| op.attributes.get(name).and_then(|_| vectors.next()));

        let number = |letter| LETTERS.iter().position(|&known| known == letter);
        let loops = text("loops").split(',').map(|letters| letters.chars().map(number).collect());
        let loops = loops.collect::<Option<Vec<Vec<usize>>>>().and_then(|all| all.try_into().ok());
        let loops = loops.ok_or_else(|| Error::new("needs loops such as \"mk,kn,mn\""))?;
        let clamp = match op.attributes.array("clamp") {
            [] => None,
            &[Attribute::Scalar(least), Attribute::Scalar(most)] => Some([least, most]),
            _ => return Err(Error::new("needs two numbers to clamp to")),
        };
        let planned = Self { ty, lhs, rhs, start, loops, scale, bias, clamp };
        planned.verify(ir).map(|()| planned)
    }

    fn verify(&self, ir: &Ir) -> Result<()> {
        let has = |operand: usize, index| self.loops[operand].contains(&index);
        for (i, value) in [self.lhs, self.rhs, self.start].into_iter().enumerate() {
            let (ty, loops, wanted) = (ir.tensor(value)?, &self.loops[i], self.ty.elements()[i]);
            let is_needed = |role: &&usize| (0..3).any(|operand| has(operand, **role));
            let needed: Vec<_> = ROLES[i].iter().filter(is_needed).collect();
            let fits = loops.len() == ty.rank() && needed.len() == ty.rank();
            ensure!(
                fits && needed.iter().all(|&&role| has(i, role)),
                "has the wrong loops for {ty:#}"
            );
            let elements = [ty.element, ty.element.to_unsigned()];
            let is_wanted =
                elements.into_iter().any(|element| kernel_element(element) == Some(wanted));
            ensure!(is_wanted, "needs {wanted} elements, found {ty:#}");
        }
        let element = ir.element(self.start);
        for vector in self.scale.into_iter().chain(self.bias) {
            let ty = ir.tensor(vector)?;
            let fits = ty.rank() == 1 && ty.element == element && has(2, N);
            ensure!(fits && self.takes_epilogue(), "cannot apply {ty:#} to its columns");
        }
        let is_valid = |bounds: [Scalar; 2]| {
            self.takes_epilogue()
                && bounds.map(Scalar::element) == [element; 2]
                && Self::is_clamp(bounds)
        };
        ensure!(self.clamp.is_none_or(is_valid), "cannot clamp to these bounds");
        Ok(())
    }

    /// The sum, with its loops numbered as a contraction's must be.
    pub fn contraction(&self) -> Contraction {
        let is_used = |index: &usize| self.loops.iter().any(|loops| loops.contains(index));
        let renumber = |&index: &usize| (0..index).filter(is_used).count();
        let sum = Contraction::new(
            self.loops.each_ref().map(|loops| loops.iter().map(renumber).collect()),
        );
        Contraction { unsigned: [false, self.ty.rhs() == Element::U4], ..sum }
    }

    fn evaluate(&self, frame: &Frame) -> Result<Vec<Datum>> {
        use ScalarOp::{AddF, AddI, MaxSI, MaximumF, MinSI, MinimumF, MulF, MulI};
        frame.update(self.start, |out| {
            self.contraction().accumulate([frame.tensor(self.lhs), frame.tensor(self.rhs)], out);
            let is_float = out.element() != ElementType::I32;
            let ops = if is_float {
                [MulF, AddF, MaximumF, MinimumF]
            } else {
                [MulI, AddI, MaxSI, MinSI]
            };
            let columns = self.axes()[2][2].map_or((1, 1), |i| (out.strides()[i], out.shape()[i]));
            for index in 0..out.len() {
                let own = |vector| frame.tensor(vector).get(index / columns.0 % columns.1);
                let [least, most] = [0, 1].map(|i| self.clamp.map(|bounds| bounds[i]));
                let steps =
                    ops.into_iter().zip([self.scale.map(own), self.bias.map(own), least, most]);
                let step = |sum: Scalar, (op, with): (ScalarOp, Option<Scalar>)| {
                    with.map_or(sum, |with| op.apply(&[sum, with], sum.element()))
                };
                out.set(index, steps.fold(out.get(index), step));
            }
            Ok(())
        })
    }
}

pub(super) static MATMUL: Definition = Definition {
    name: "tilewright.matmul",
    inherent: &["type", "loops", "scale", "bias", "clamp"],
    parse: |p, mut op| {
        op = op.with("type", Attribute::String(p.word("a matmul's type")?.into()));
        op = op.with("loops", Attribute::String(p.string()?));
        op.operands.extend(p.clause::<2>("ins")?);
        op.operands.extend(p.clause::<1>("outs")?);
        for name in VECTORS {
            if p.at(name) {
                op.operands.extend(p.clause::<1>(name)?);
                op = op.with(name, Attribute::Unit);
            }
        }
        if p.eat("clamp") {
            op = op.with("clamp", p.attribute()?);
        }
        p.expect("->")?;
        p.type_of(op.operands[2])?;
        let ty = p.ir.ty(op.operands[2]).clone();
        Ok(op.returning(ty))
    },
    print: |p, op| {
        let text = |name| op.attributes.string(name).unwrap_or_default();
        emit!(p, " ", text("type"), " ", Quoted(text("loops")));
        p.clause("ins", &op.operands[..2]);
        p.clause("outs", &op.operands[2..3]);
        let given = VECTORS.into_iter().filter(|name| op.attributes.get(name).is_some());
        given.zip(&op.operands[3..]).for_each(|(name, &vector)| p.clause(name, &[vector]));
        op.attributes.get("clamp").inspect(|bounds| emit!(p, " clamp ", bounds));
        emit!(p, " -> ", p.ir.ty(op.results[0]));
    },
    verify: |ir, op| Planned::of(ir, op).map(drop),
    equal_sizes: |ir, op| {
        let Ok(planned) = Planned::of(ir, op) else { return Vec::new() };
        let columns = Extent { operand: 2, dimension: planned.axes()[2][2] };
        let vectors =
            (3..op.operands.len()).map(|operand| [columns, Extent { operand, dimension: Some(0) }]);
        planned.contraction().equal_sizes().into_iter().chain(vectors).collect()
    },
    shaped_like: |op| Some(op.operands[2]),
    evaluate: |frame, op| Planned::of(frame.ir, op)?.evaluate(frame),
    ..USUAL
};

impl Builder<'_> {
    pub fn planned(&mut self, planned: &Planned) -> Value {
        let Planned { ty, lhs, rhs, start, ref loops, scale, bias, clamp } = *planned;
        let letters =
            loops.each_ref().map(|loops| String::from_iter(loops.iter().map(|&i| LETTERS[i])));
        let mut op =
            Draft::new(OpKind::Planned, [lhs, rhs, start].into_iter().chain(scale).chain(bias))
                .with("type", Attribute::String(ty.to_string()))
                .with("loops", Attribute::String(letters.join(",")))
                .returning(self.ty(start).clone());
        for (name, _) in VECTORS.into_iter().zip([scale, bias]).filter(|(_, given)| given.is_some())
        {
            op = op.with(name, Attribute::Unit);
        }
        if let Some(bounds) = clamp {
            op = op.with("clamp", Attribute::Array(bounds.map(Attribute::Scalar).into()));
        }
        self.add(op)
    }
}
