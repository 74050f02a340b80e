//! The `linalg` ops that sum products, and one view of them all.

use super::structured::{indexing_maps, sizes_of_loops};
use super::{Definition, Extent, Structured, op};
use crate::data::{Contraction, ElementType, Formula, Node, Role, ScalarOp};
use crate::error::{Result, ensure, error};
use crate::ir::{AffineMap, Attribute, Ir, Op, OpKind, Value};

/// The letters of an op's loops, in order, and of the dimensions of each operand.
fn letters(kind: OpKind) -> Option<&'static str> {
    Some(match kind {
        OpKind::Contract => "",
        OpKind::Dot => "k k,k,",
        OpKind::Matvec => "mk mk,k,m",
        OpKind::Vecmat => "nk k,kn,n",
        OpKind::Matmul => "mnk mk,kn,mn",
        OpKind::MatmulTransposeA => "mnk km,kn,mn",
        OpKind::MatmulTransposeB => "mnk mk,nk,mn",
        OpKind::Mmt4d => "MNKmnk MKmk,NKnk,MNmn",
        OpKind::BatchMatvec => "bmk bmk,bk,bm",
        OpKind::BatchVecmat => "bnk bk,bkn,bn",
        OpKind::BatchMatmul => "bmnk bmk,bkn,bmn",
        OpKind::BatchMatmulTransposeA => "bmnk bkm,bkn,bmn",
        OpKind::BatchMatmulTransposeB => "bmnk bmk,bnk,bmn",
        OpKind::BatchMmt4d => "bMNKmnk bMKmk,bNKnk,bMNmn",
        _ => return None,
    })
}

pub(super) fn define(kind: OpKind) -> Option<Definition> {
    const TEMPLATE: &str = "| indexing_maps = {attribute indexing_maps}|{attributes} \
        ins({0}, {1} : {type 0}, {type 1}) outs({2} : {type 2}) -> {result}";
    letters(kind).map(|_| {
        op("tensor tensor tensor -> tensor", TEMPLATE)
            .verify(|ir, op| {
                op.check_destination(ir, 2).and(Contraction::named(op)?.check_ranks(ir, op))
            })
            .equal_sizes(|_, op| Contraction::named(op).map_or(vec![], |sum| sum.equal_sizes()))
            .shaped_like(|op| Some(op.operands[2]))
    })
}

impl Ir {
    /// The loops of `op`, if it is a contraction of tensors that have no layout yet.
    pub fn plain_contraction(&self, op: &Op) -> Option<Contraction> {
        let is_plain = |&value: &Value| self.tensor(value).is_ok_and(|ty| ty.layout.is_none());
        Contraction::of(self, op)
            .filter(|_| !op.kind.is_mmt4d() && op.operands.iter().all(is_plain))
    }
}

impl Contraction {
    /// The loops of a `linalg` op that adds the products of its two `ins` to its `outs`.
    pub fn of(ir: &Ir, op: &Op) -> Option<Self> {
        match op.kind {
            OpKind::Generic => Self::generic(ir, op),
            kind => letters(kind).and_then(|_| Self::named(op).ok()),
        }
    }

    /// What a named op is when no attribute says otherwise.
    pub fn like(kind: OpKind) -> Self {
        let (order, operands) =
            letters(kind).and_then(|all| all.split_once(' ')).unwrap_or_default();
        let mut operands = operands.split(',');
        let loops = |letters: &str| letters.chars().filter_map(|c| order.find(c)).collect();
        Self::new([(); 3].map(|()| operands.next().map_or(vec![], loops)))
    }

    fn named(op: &Op) -> Result<Self> {
        let mut sum = Self::like(op.kind);
        if op.kind == OpKind::Contract || op.attributes.has("indexing_maps") {
            let count = match op.attributes.array("indexing_maps") {
                [Attribute::Map(first), ..] if op.kind == OpKind::Contract => first.dimensions,
                _ => sum.loop_count(),
            };
            let may_differ = [OpKind::Contract, OpKind::Matmul, OpKind::BatchMatmul];
            ensure!(may_differ.contains(&op.kind), "takes no `indexing_maps`");
            sum = Self::of_maps(&indexing_maps(op, count)?, count)
                .ok_or_else(|| error!("needs `indexing_maps` that permute some of its loops"))?;
        }
        let unsigned = match op.attributes.get("cast") {
            None => false,
            Some(&Attribute::Unsigned(unsigned)) => unsigned,
            Some(_) => return Err(error!("has an invalid `cast`")),
        };
        Ok(Self { unsigned: [unsigned; 2], ..sum })
    }

    /// The one whose dimensions have these roles.
    pub fn of_roles(roles: &[Vec<Role>; 3]) -> Self {
        let is_used = |role: &&Role| roles.iter().any(|own| own.contains(role));
        let number = |&role: &Role| Role::ALL[..role as usize].iter().filter(is_used).count();
        Self::new(roles.each_ref().map(|own| own.iter().map(number).collect()))
    }

    fn generic(ir: &Ir, op: &Op) -> Option<Self> {
        let Structured { nest, inputs, .. } = Structured::of(ir, op)?;
        let sum = Self::of_maps(&nest.maps, nest.loops)?;
        let reduces = |kind: &Attribute| *kind == "reduction".into();
        let declared: Vec<_> = op.attributes.array("iterator_types").iter().map(reduces).collect();
        let is_as_declared = (0..nest.loops).all(|i| declared[i] != sum.loops[2].contains(&i));
        let is_plain = inputs.len() == 2 && op.operands.len() == 3 && declared.contains(&true);
        let unsigned = multiply_add(&nest.body).filter(|_| is_plain && is_as_declared)?;
        // A conversion may read a `ui` type as signed, which a contraction cannot.
        let keeps_sign = |i: usize| unsigned[i] || !ir.element(inputs[i]).is_unsigned();
        (keeps_sign(0) && keeps_sign(1)).then_some(Self { unsigned, ..sum })
    }

    pub fn maps(&self) -> [AffineMap; 3] {
        self.loops.each_ref().map(|loops| AffineMap::projection(self.loop_count(), loops))
    }

    pub(super) fn equal_sizes(&self) -> Vec<[Extent; 2]> {
        sizes_of_loops(&self.subscripts())
    }

    pub(super) fn check_ranks(&self, ir: &Ir, op: &Op) -> Result<()> {
        for (number, (&operand, loops)) in op.operands.iter().zip(&self.loops).enumerate() {
            let (ty, rank) = (ir.tensor(operand)?, loops.len());
            ensure!(ty.rank() == rank, "needs operand #{number} to have rank {rank}, found {ty:#}");
        }
        Ok(())
    }
}

/// If `body` adds the product of its converted inputs to its output: which inputs are unsigned.
fn multiply_add(body: &Formula) -> Option<[bool; 2]> {
    use ScalarOp::{AddF, AddI, ExtF, ExtSI, ExtUI, MulF, MulI, SIToFP, TruncF, TruncI, UIToFP};
    let operands = |node: usize, ops: [ScalarOp; 2]| match &body.nodes[node] {
        // Booleans add differently here and in a named op.
        (Node::Apply(op, operands), element) if *element != ElementType::I1 && ops.contains(op) => {
            Some([[operands[0], operands[1]], [operands[1], operands[0]]])
        }
        _ => None,
    };
    let is_argument = |node: usize, number| body.nodes[node].0 == Node::Argument(number);
    let input = |node: usize, number| match &body.nodes[node].0 {
        Node::Apply(op @ (ExtF | ExtSI | ExtUI | TruncF | TruncI | SIToFP | UIToFP), source) => {
            is_argument(source[0], number).then_some(op.converts_unsigned())
        }
        _ => is_argument(node, number).then_some(false),
    };
    let terms = operands(body.results[0], [AddF, AddI])?;
    let [_, product] = terms.into_iter().find(|&[out, _]| is_argument(out, 2))?;
    operands(product, [MulF, MulI])?
        .into_iter()
        .find_map(|[a, b]| Some([input(a, 0)?, input(b, 1)?]))
}
