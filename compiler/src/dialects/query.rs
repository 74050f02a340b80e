//! Asking for tile sizes at run time: `iree_codegen.query_tile_sizes`, and the call it becomes.

use tilewright_spec::{MatmulType, Operand, choice, flags};

use super::Linkage;
use crate::data::{ElementType, Scalar, mmt4d_type};
use crate::ir::{Builder, Draft, Encoding, Ir, Mixed, Op, OpKind, Type, Value};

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
                Self::about(op.subject().ok().filter(|ty| ty.rank() == 2)?.encoding()?)
            }
            OpKind::QueryCall => {
                let bits = ir.as_constant(*op.operands.get(2)?)?.bits() as u32;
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
        let ty = self.subject().ok()?;
        let sizes = choice::PORTABLE.of(ty.encoding()?.operand);
        Some(sizes[sizes.len().checked_sub(ty.rank())?..].to_vec())
    }
}

impl Builder<'_> {
    /// The call that answers `op`, a `query_tile_sizes`.
    pub fn query_call(&mut self, op: &Op) -> Option<Vec<Value>> {
        let flags = Query::of(self, op)?.flags()?;
        let size = |size: &Option<usize>| size.map_or(Mixed::Static(Mixed::DYNAMIC), Mixed::from);
        let mut operands: Vec<_> =
            op.subject().ok()?.shape.iter().map(|s| self.index(size(s))).collect();
        operands.push(self.constant(Scalar::from_bits(ElementType::I32, flags.into())));
        let call = Draft { types: vec![Type::INDEX; 2], ..Draft::new(OpKind::QueryCall, operands) };
        let call = call.with("u_kernel_fn_name", NAME.into());
        Some(self.add_all(call.with("fn_def_attrs", Linkage::Vmvx.import())))
    }
}
