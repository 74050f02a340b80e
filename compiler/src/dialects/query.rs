//! Asking for tile sizes at run time: `iree_codegen.query_tile_sizes`, and the call it becomes.

use tilewright_spec::{MatmulType, Operand, choice, flags};

use super::{Definition, OpKind, USUAL, encoding::ABOUT_A_TYPE};
use crate::{
    ElementType, Scalar,
    data::mmt4d_type,
    error::{Result, ensure},
    interp::{Datum, Frame},
    ir::{Attribute, Builder, Draft, Encoding, Ir, Mixed, Op, Type, Value},
    syntax::{Parser, Quoted, emit},
};

pub(super) const NAME: &str = "vmvx.query_tile_sizes.2d";

/// A typed view of either op. Its results are the two sizes of one operand's tiles, outer first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Query {
    pub ty: MatmulType,
    pub operand: Operand,
}

impl Query {
    pub fn of(ir: &Ir, op: &Op) -> Option<Self> {
        match op.kind {
            OpKind::QueryTileSizes => {
                Self::about(op.subject().filter(|ty| ty.rank() == 2)?.encoding()?)
            }
            OpKind::QueryCall => {
                let bits = ir.as_constant(op.operands[2])?.bits() as u32;
                let operand = flags::QUERY_OPERAND.decode(bits)?;
                Some(Self { ty: flags::QUERY_OPERATION.decode(bits)?, operand })
            }
            _ => None,
        }
    }

    /// The query for an encoding, if that is of a matmul whose type the ABI can ask about.
    pub fn about(encoding: &Encoding) -> Option<Self> {
        encoding.maps.iter().flatten().all(|map| map.results.len() == 2).then_some(())?;
        let query = Self { ty: mmt4d_type(encoding.element_types)?, operand: encoding.operand };
        query.flags().map(|_| query)
    }

    pub fn flags(self) -> Option<u32> {
        Some(flags::QUERY_OPERATION.encode(self.ty)? | flags::QUERY_OPERAND.encode(self.operand)?)
    }
}

impl Op {
    /// What a CPU with no kernels answers to a `query_tile_sizes`. That is also the answer wherever
    /// the ABI cannot ask: about a type that it lacks, or about a product with a vector.
    pub fn portable_tiles(&self) -> Option<Vec<usize>> {
        let ty = self.subject()?;
        let sizes = choice::PORTABLE.of(ty.encoding()?.operand);
        Some(sizes[sizes.len().checked_sub(ty.rank())?..].to_vec())
    }
}

/// No result depends on the tile, so the interpreter takes the portable one.
fn evaluate(frame: &Frame, op: &Op) -> Result<Vec<Datum>> {
    let asked = Query::of(frame.ir, op).map(|query| choice::PORTABLE.of(query.operand).into());
    let sizes = asked.or_else(|| op.portable_tiles()).into_iter().flatten();
    Ok(sizes.map(|size| Scalar::index(size as i64).into()).collect())
}

pub(super) static QUERY: Definition = Definition {
    name: "iree_codegen.query_tile_sizes",
    verify: |ir, op| {
        ensure!(op.portable_tiles().is_some(), "must ask about an encoded vector or matrix");
        (ABOUT_A_TYPE.verify)(ir, op)
    },
    evaluate,
    ..ABOUT_A_TYPE
};

/// What the parser of `iree_codegen.ukernel.generic` hands over to after this kernel's name.
pub(super) static CALL: Definition = Definition {
    name: "iree_codegen.ukernel.generic",
    inherent: &["fn_def_attrs"],
    parse: |p, mut op| {
        op.operands = p.clause::<3>("ins")?.into();
        if p.eat("fn_def_attrs") {
            op = op.with("fn_def_attrs", Attribute::Dictionary(p.dictionary()?));
        }
        p.expect("->")?;
        op.types = p.separated(Parser::ty)?;
        ensure!(op.types == [Type::INDEX; 2], "`{NAME}` gives two of `index`");
        Ok(op)
    },
    print: |p, op| {
        p.extra_attributes(" ", op);
        emit!(p, " ", Quoted(NAME));
        p.clause("ins", &op.operands);
        op.attributes.get("fn_def_attrs").inspect(|extra| emit!(p, " fn_def_attrs ", extra));
        emit!(p, " -> index, index");
    },
    verify: |ir, op| {
        ensure!(Query::of(ir, op).is_some(), "needs constant flags of a type and an operand");
        Ok(())
    },
    evaluate,
    ..USUAL
};

impl Builder<'_> {
    /// The call that answers `op`, a `query_tile_sizes`.
    pub fn query_call(&mut self, op: &Op) -> Option<Vec<Value>> {
        let flags = Query::of(self, op)?.flags()?;
        let size = |size: &Option<usize>| size.map_or(Mixed::Static(Mixed::DYNAMIC), Mixed::from);
        let mut operands: Vec<_> =
            op.subject()?.shape.iter().map(|s| self.index(size(s))).collect();
        operands.push(self.constant(Scalar::from_bits(ElementType::I32, flags.into())));
        let call = Draft { types: vec![Type::INDEX; 2], ..Draft::new(OpKind::QueryCall, operands) };
        Some(self.add_all(call.with("fn_def_attrs", super::Linkage::Vmvx.import())))
    }
}
