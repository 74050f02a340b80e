//! The ops that set an encoding, or ask what follows from one. An encoding changes a tensor's layout, but
//! not its contents.

use super::{Definition, op};
use crate::error::{Result, ensure, error};
use crate::ir::{Attribute, Builder, Draft, Ir, Op, OpKind, TensorType, Type, Value};

const RETYPE: &str = " {0}| encoding_dims{dims}|{attributes} : {type 0} -> {result}{dims}";
const SIZE_OF: &str = "| on({attribute affinity})| {attribute tensor_type}{dims} : {result}";

pub(super) fn define(kind: OpKind) -> Option<Definition> {
    // IREE 3.14 adds the dynamic sizes of the contraction and of the result, which we find by ourselves.
    let retype = op("tensor index* -> tensor", RETYPE)
        .finish(|_, op| Ok(Draft { operands: vec![op.operands[0]], ..op }))
        .shaped_like(|op| Some(op.operands[0]));
    let question = op("-> index index*", "{attributes} {attribute tensor_type} -> {results}");
    Some(match kind {
        OpKind::SetEncoding => retype.verify(|ir, op| {
            verify(ir, "set", ("source", op.operands[0]), ("result", op.results[0]))
        }),
        OpKind::UnsetEncoding => retype.verify(|ir, op| {
            verify(ir, "unset", ("result", op.results[0]), ("source", op.operands[0]))
        }),
        OpKind::UpperBoundTileSize | OpKind::QueryTileSizes => question.verify(|_, op| {
            ensure!(op.subject()?.rank() == op.results.len(), "must give one index per dimension");
            let has_tiles = op.kind != OpKind::QueryTileSizes || op.portable_tiles().is_some();
            ensure!(has_tiles, "must ask about an encoded vector or matrix");
            Ok(())
        }),
        // The bytes that the host sets aside for a tensor.
        OpKind::SizeOf => op("index* -> index", SIZE_OF).has_generic_form(false).verify(|_, op| {
            op.subject()?.with_dims(&op.operands).and(op.subject()?.roundings()).map(drop)
        }),
        _ => return None,
    })
}

fn verify(ir: &Ir, verb: &str, plain: (&str, Value), encoded: (&str, Value)) -> Result<()> {
    let (a, b) = (ir.tensor(plain.1)?, ir.tensor(encoded.1)?);
    ensure!(a.layout.is_none(), "{} of {verb}_encoding op cannot have a tensor encoding", plain.0);
    let (side, is_encoded) = (encoded.0, b.encoding().is_some());
    ensure!(is_encoded, "{side} of {verb}_encoding op expected to have a valid tensor encoding");
    ensure!(a.rank() == b.rank(), "cannot change the rank of the tensor");
    ensure!(a.element == b.element, "cannot change the element type of the tensor");
    ensure!(a.is_compatible(b), "expected to preserve the logical shape of the tensor");
    Ok(())
}

impl Op {
    /// The type whose tiles or size the op asks about.
    pub fn subject(&self) -> Result<&TensorType> {
        match self.attributes.get("tensor_type") {
            Some(Attribute::Type(Type::Tensor(ty))) => Ok(ty),
            _ => Err(error!("must ask about a tensor type")),
        }
    }
}

impl Builder<'_> {
    /// An `upper_bound_tile_size` or a `query_tile_sizes`.
    pub fn ask_about(&mut self, kind: OpKind, ty: TensorType) -> Vec<Value> {
        let op = Draft { types: vec![Type::INDEX; ty.rank()], ..Draft::new(kind, []) };
        self.add_all(op.with("tensor_type", Attribute::Type(ty.into())))
    }
}
