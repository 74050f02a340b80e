//! The `linalg` ops that sum products, and one view of them all.

use super::{
    Definition, Extent, OpKind, Structured,
    linalg::named,
    structured::{indexing_maps, sizes_of_loops},
};
use crate::{
    ElementType,
    data::{Contraction, Formula, Node, ScalarOp, Subscript},
    error::{Error, Result, ensure},
    interp::{Datum, Frame},
    ir::{AffineMap, Attribute, Ir, Op, Value},
    syntax::emit,
};

const fn contraction(name: &'static str) -> Definition {
    Definition {
        inherent: &["indexing_maps"],
        signature: "tensor tensor tensor -> tensor",
        parse: |p, mut op| {
            if p.eat("indexing_maps") {
                p.expect("=")?;
                op = op.with("indexing_maps", p.attribute()?);
            }
            (named::<2>("").parse)(p, op)
        },
        print: |p, op| {
            op.attributes.get("indexing_maps").inspect(|maps| emit!(p, " indexing_maps = ", maps));
            (named::<2>("").print)(p, op);
        },
        verify: |ir, op| Contraction::named(op)?.check_ranks(ir, op),
        equal_sizes: |_, op| Contraction::named(op).map_or(vec![], |sum| sum.equal_sizes()),
        evaluate: |frame, op| Contraction::named(op)?.evaluate(frame, op),
        ..named::<2>(name)
    }
}

macro_rules! contractions {
    ($($definition:ident $kind:ident $name:literal $loops:literal,)*) => {
        $(pub(super) static $definition: Definition = contraction($name);)*

        /// The letters of an op's loops, in order, and of the dimensions of each operand.
        fn letters(kind: OpKind) -> Option<&'static str> {
            match kind {
                $(OpKind::$kind => Some($loops),)*
                _ => None,
            }
        }
    };
}

contractions! {
    CONTRACT Contract "linalg.contract" "",
    DOT Dot "linalg.dot" "k k,k,",
    MATVEC Matvec "linalg.matvec" "mk mk,k,m",
    VECMAT Vecmat "linalg.vecmat" "nk k,kn,n",
    MATMUL Matmul "linalg.matmul" "mnk mk,kn,mn",
    MATMUL_A MatmulTransposeA "linalg.matmul_transpose_a" "mnk km,kn,mn",
    MATMUL_B MatmulTransposeB "linalg.matmul_transpose_b" "mnk mk,nk,mn",
    MMT4D Mmt4d "linalg.mmt4d" "MNKmnk MKmk,NKnk,MNmn",
    BATCH_MATVEC BatchMatvec "linalg.batch_matvec" "bmk bmk,bk,bm",
    BATCH_VECMAT BatchVecmat "linalg.batch_vecmat" "bnk bk,bkn,bn",
    BATCH_MATMUL BatchMatmul "linalg.batch_matmul" "bmnk bmk,bkn,bmn",
    BATCH_MATMUL_A BatchMatmulTransposeA "linalg.batch_matmul_transpose_a" "bmnk bkm,bkn,bmn",
    BATCH_MATMUL_B BatchMatmulTransposeB "linalg.batch_matmul_transpose_b" "bmnk bmk,bnk,bmn",
    BATCH_MMT4D BatchMmt4d "linalg.batch_mmt4d" "bMNKmnk bMKmk,bNKnk,bMNmn",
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
        if op.kind == OpKind::Contract || op.attributes.get("indexing_maps").is_some() {
            let count = match op.attributes.array("indexing_maps") {
                [Attribute::Map(first), ..] if op.kind == OpKind::Contract => first.dimensions,
                _ => sum.loop_count(),
            };
            let may_differ = [OpKind::Contract, OpKind::Matmul, OpKind::BatchMatmul];
            ensure!(may_differ.contains(&op.kind), "takes no `indexing_maps`");
            sum = Self::of_maps(&indexing_maps(op, count)?, count).ok_or_else(|| {
                Error::new("needs `indexing_maps` that permute some of its loops")
            })?;
        }
        let unsigned = match op.attributes.get("cast") {
            None => false,
            Some(&Attribute::Cast { unsigned }) => unsigned,
            Some(_) => return Err(Error::new("has an invalid `cast`")),
        };
        Ok(Self { unsigned: [unsigned; 2], ..sum })
    }

    /// The contraction of three maps that have distinct loops as results, and use all `count`.
    pub fn of_maps(maps: &[Vec<Subscript>], count: usize) -> Option<Self> {
        let loops = |map: &Vec<Subscript>| {
            let loops: Vec<_> = map.iter().filter_map(|subscript| subscript.as_loop()).collect();
            let is_valid =
                loops.len() == map.len() && super::are_distinct_dimensions(&loops, count);
            is_valid.then_some(loops)
        };
        let [lhs, rhs, out] = maps else { return None };
        let sum = Self::new([loops(lhs)?, loops(rhs)?, loops(out)?]);
        (0..count).all(|i| sum.loops.iter().any(|loops| loops.contains(&i))).then_some(sum)
    }

    fn generic(ir: &Ir, op: &Op) -> Option<Self> {
        let Structured { nest, inputs, .. } = Structured::of(ir, op)?;
        let sum = Self::of_maps(&nest.maps, nest.loops)?;
        let reduces = |kind: &Attribute| *kind == Attribute::String("reduction".into());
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
        let subscripts = |loops: &Vec<usize>| loops.iter().copied().map(Subscript::Loop).collect();
        sizes_of_loops(&self.loops.each_ref().map(subscripts))
    }

    pub(super) fn check_ranks(&self, ir: &Ir, op: &Op) -> Result<()> {
        for (number, (&operand, loops)) in op.operands.iter().zip(&self.loops).enumerate() {
            let (ty, rank) = (ir.tensor(operand)?, loops.len());
            ensure!(ty.rank() == rank, "needs operand #{number} to have rank {rank}, found {ty:#}");
        }
        Ok(())
    }

    pub(super) fn evaluate(&self, frame: &Frame, op: &Op) -> Result<Vec<Datum>> {
        frame.update(op.operands[2], |out| {
            self.accumulate([0, 1].map(|i| frame.tensor(op.operands[i])), out);
            Ok(())
        })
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
