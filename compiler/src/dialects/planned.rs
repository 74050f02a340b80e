//! `tilewright.matmul`: a pack, an mmt4d and an unpack as one call, which does them a cache-sized
//! block at a time. It can go on to scale and bias each column, apply a function, multiply by a
//! tensor, add one, and clamp, in that order.

use tilewright_spec::{Element, Function, MatmulType};

use super::{Definition, Extent, op};
use crate::data::{Contraction, Role, Role::*, Scalar, planned_element};
use crate::error::{Error, Result, ensure, error};
use crate::ir::{Attribute, Builder, Draft, Ir, Op, OpKind, Value};

const TEMPLATE: &str = " {word type} {string loops} ins({0}, {1} : {type 0}, {type 1}) outs({2} : {type 2})\
    | scale({typed scale})|| bias({typed bias})|| apply {word function}|| times({typed times})|| plus({typed plus})|\
    | clamp {attribute clamp}| -> {result}";
/// The loops that the LHS, the RHS and the result may have.
const ROLES: [[Role; 3]; 3] = [[Batch, M, K], [Batch, K, N], [Batch, M, N]];
/// The optional operands, which follow the `outs`.
const OPTIONAL: [&str; 4] = ["scale", "bias", "times", "plus"];

/// A typed view of the op.
#[derive(Clone)]
pub(crate) struct Planned {
    pub ty: MatmulType,
    pub lhs: Value,
    pub rhs: Value,
    pub start: Value,
    /// The loop of each dimension of those three.
    loops: [Vec<Role>; 3],
    pub scale: Option<Value>,
    pub bias: Option<Value>,
    pub function: Option<Function>,
    /// These two have the result's shape.
    pub times: Option<Value>,
    pub plus: Option<Value>,
    pub clamp: Option<[Scalar; 2]>,
}

impl Planned {
    /// The op for `sum`, if an encoding can describe it. Its last result dimension is N
    /// wherever the types allow that.
    pub fn new(ty: MatmulType, sum: &Contraction, [lhs, rhs, start]: [Value; 3]) -> Option<Self> {
        let loops = sum.encodable()?;
        let planned = Self {
            ty,
            lhs,
            rhs,
            start,
            loops,
            scale: None,
            bias: None,
            function: None,
            times: None,
            plus: None,
            clamp: None,
        };
        let last = sum.loops[2].len().checked_sub(1);
        Some(last.and_then(|last| planned.with_columns(last)).unwrap_or(planned))
    }

    /// The same op with N along this dimension of the result. Swapping the operands can make that
    /// of M, unless something is done to the columns already.
    pub fn with_columns(&self, dimension: usize) -> Option<Self> {
        let may_swap = self.ty.lhs() == self.ty.rhs() && self.scale.or(self.bias).is_none();
        let swap = |&role: &Role| [Batch, N, M, K][role as usize];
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

    /// The operands that may follow the `outs`.
    pub fn optional(&self) -> [Option<Value>; 4] {
        [self.scale, self.bias, self.times, self.plus]
    }

    /// Whether the sums have 32 bits and are rounded no further, so that an epilogue equals ops on the result.
    pub fn takes_epilogue(&self) -> bool {
        self.ty.elements()[2].bits() == 32
    }

    /// Whether the kernels' clamp is a maximum and then a minimum with these.
    pub fn is_clamp([least, most]: [Scalar; 2]) -> bool {
        let is_negative_zero = |bound: Scalar| bound.to_f64() == 0.0 && bound.bits() != 0;
        least.to_f64() <= most.to_f64() && !is_negative_zero(least) && !is_negative_zero(most)
    }

    pub fn of(ir: &Ir, op: &Op) -> Result<Self> {
        let text = |name| op.attributes.string(name).unwrap_or_default();
        let ty = MatmulType::ALL.iter().copied().find(|ty| ty.to_string() == text("type"));
        let ty = ty.ok_or_else(|| error!("has no kernel for `{}`", text("type")))?;
        let [lhs, rhs, start] = [0, 1, 2].map(|i| op.operands[i]);
        let mut optional = op.operands[3..].iter().copied();
        let [scale, bias, times, plus] =
            OPTIONAL.map(|name| op.attributes.get(name).and_then(|_| optional.next()));

        tilewright_encoding::Encoding::new(ty.elements(), text("loops")).map_err(Error::new)?;
        let role = |letter| Some(Role::ALL["bmnk".find(letter)?]);
        let mut lists = text("loops").split(',').map(|it| it.chars().filter_map(role).collect());
        let loops = [(); 3].map(|()| lists.next().unwrap_or_default());
        let clamp = match op.attributes.array("clamp") {
            [] => None,
            &[Attribute::Scalar(least), Attribute::Scalar(most)] => Some([least, most]),
            _ => return Err(error!("needs two numbers to clamp to")),
        };
        let function = Function::NAMED.iter().find(|it| it.1 == text("function")).map(|it| it.0);
        ensure!(
            function.is_some() == op.attributes.has("function"),
            "has no function `{}`",
            text("function")
        );
        let planned =
            Self { ty, lhs, rhs, start, loops, scale, bias, function, times, plus, clamp };
        planned.verify(ir).map(|()| planned)
    }

    fn verify(&self, ir: &Ir) -> Result<()> {
        for (i, value) in [self.lhs, self.rhs, self.start].into_iter().enumerate() {
            let (ty, wanted) = (ir.tensor(value)?, self.ty.elements()[i]);
            ensure!(self.loops[i].len() == ty.rank(), "has the wrong loops for {ty:#}");
            let elements = [ty.element, ty.element.to_unsigned()];
            let is_wanted =
                elements.into_iter().any(|element| planned_element(element) == Some(wanted));
            ensure!(is_wanted, "needs {wanted} elements, found {ty:#}");
        }
        let element = ir.element(self.start);
        for vector in self.scale.into_iter().chain(self.bias) {
            let ty = ir.tensor(vector)?;
            let fits = ty.rank() == 1 && ty.element == element && self.loops[2].contains(&N);
            ensure!(fits && self.takes_epilogue(), "cannot apply {ty:#} to its columns");
        }
        for tensor in self.times.into_iter().chain(self.plus) {
            let ty = ir.tensor(tensor)?;
            let fits = ty.rank() == self.loops[2].len() && ty.element == element;
            ensure!(fits && self.takes_epilogue(), "cannot apply {ty:#} to its result");
        }
        ensure!(
            self.function.is_none() || self.ty.out() == Element::F32,
            "can apply a function only to f32"
        );
        let is_valid = |bounds: [Scalar; 2]| {
            self.takes_epilogue()
                && bounds.map(Scalar::element) == [element; 2]
                && Self::is_clamp(bounds)
        };
        ensure!(self.clamp.is_none_or(is_valid), "cannot clamp to these bounds");
        Ok(())
    }

    pub fn contraction(&self) -> Contraction {
        let unsigned =
            [self.ty.lhs(), self.ty.rhs()].map(|it| matches!(it, Element::U4 | Element::U8));
        Contraction { unsigned, ..Contraction::of_roles(&self.loops) }
    }
}

pub(super) fn define(kind: OpKind) -> Option<Definition> {
    (kind == OpKind::Planned).then(|| {
        op("tensor tensor tensor tensor* -> tensor", TEMPLATE)
            .verify(|ir, op| op.check_destination(ir, 2).and(Planned::of(ir, op)).map(drop))
            .equal_sizes(equal_sizes)
            .shaped_like(|op| Some(op.operands[2]))
    })
}

fn equal_sizes(ir: &Ir, op: &Op) -> Vec<[Extent; 2]> {
    let Ok(planned) = Planned::of(ir, op) else { return Vec::new() };
    let columns = Extent { operand: 2, dimension: planned.axes()[2][2] };
    let first_tensor = 3 + planned.scale.iter().chain(&planned.bias).count();
    let extent = |operand, dimension| Extent { operand, dimension: Some(dimension) };
    let vectors = (3..first_tensor).map(|operand| [columns, extent(operand, 0)]);
    let tensors = (first_tensor..op.operands.len()).flat_map(|operand| {
        (0..planned.loops[2].len()).map(move |i| [extent(2, i), extent(operand, i)])
    });
    planned.contraction().equal_sizes().into_iter().chain(vectors).chain(tensors).collect()
}

impl Builder<'_> {
    pub fn planned(&mut self, planned: &Planned) -> Value {
        let Planned { ty, lhs, rhs, start, ref loops, function, clamp, .. } = *planned;
        let optional = planned.optional();
        let letters =
            loops.each_ref().map(|loops| String::from_iter(loops.iter().map(Role::to_string)));
        let mut op = Draft::new(
            OpKind::Planned,
            [lhs, rhs, start].into_iter().chain(optional.into_iter().flatten()),
        )
        .with("type", Attribute::String(ty.to_string()))
        .with("loops", Attribute::String(letters.join(",")));
        let bounds = clamp.map(|bounds| Attribute::Array(bounds.map(Attribute::Scalar).into()));
        let name = function.map(|it| Attribute::String(it.name().into()));
        let units = OPTIONAL.into_iter().zip(optional.map(|it| it.and(Some(Attribute::Unit))));
        for (name, given) in units.chain([("function", name), ("clamp", bounds)]) {
            op = given.into_iter().fold(op, |op, attribute| op.with(name, attribute));
        }
        self.add(op.returning(self.ty(start).clone()))
    }
}
