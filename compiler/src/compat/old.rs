//! The ops that IREE had in its early years: `stablehlo.dot`, and shapes as values.

use super::Foreign;
use crate::dialects::op;
use crate::error::{Result, ensure, error};
use crate::ir::{Builder, Draft, Op, OpKind, Value};

const DOT: &str = " {0}, {1}{attributes} : ({type 0}, {type 1}) -> {result}";
const SHAPES: [&str; 2] = ["flow.dispatch.shape", "shapex.get_ranked_shape"];

pub(super) fn foreign(name: &str) -> Option<Foreign> {
    Some(match name {
        "stablehlo.dot" => {
            Foreign { definition: op("tensor tensor -> tensor", DOT), is_kept: true, rewrite: dot }
        }
        // An unknown op may take a shape. Otherwise it is unused once its sizes are rewritten.
        _ if SHAPES.contains(&name) => {
            let definition = op("any -> any", " {0}{attributes} : {type 0} -> {result}");
            Foreign { definition, is_kept: true, rewrite: |_, op| Ok(Some(op.operands.clone())) }
        }
        "shapex.ranked_dim" => {
            let definition =
                op("any -> index", " {0}[{size index}]{attributes} : {type 0} -> {result}");
            Foreign { definition, is_kept: false, rewrite: ranked_dim }
        }
        _ => return None,
    })
}

/// A `linalg` op that adds to zeros.
fn dot(b: &mut Builder, op: &Op) -> Result<Option<Vec<Value>>> {
    let (lhs, rhs) = (b.sizes(op.operands[0])?, b.sizes(op.operands[1])?);
    let (kind, sizes) = match (&lhs[..], &rhs[..]) {
        ([_], [_]) => (OpKind::Dot, vec![]),
        (&[m, _], [_]) => (OpKind::Matvec, vec![m]),
        ([_], &[_, n]) => (OpKind::Vecmat, vec![n]),
        (&[m, _], &[_, n]) => (OpKind::Matmul, vec![m, n]),
        _ => return Err(error!("needs vectors or matrices")),
    };
    let ty = b.tensor(op.results[0])?.clone();
    let (zero, empty) = (b.zero(ty.element), b.empty_of(ty, &sizes)?);
    let out = b.fill(zero, empty);
    Ok(Some(vec![b.linalg(Draft::new(kind, [op.operands[0], op.operands[1], out]))]))
}

fn ranked_dim(b: &mut Builder, op: &Op) -> Result<Option<Vec<Value>>> {
    let shape = b.definition(op.operands[0]).filter(|it| SHAPES.contains(&it.name()));
    let Some(&[mut source]) = shape.map(|shape| &shape.operands[..]) else { return Ok(None) };
    let ty = b.ty(source).shaped().ok_or_else(|| error!("needs the shape of a tensor"))?.clone();
    let dimension = op.attributes.size("index").unwrap_or_default();
    ensure!(dimension < ty.rank(), "asks for dimension {dimension} of {ty:#}");
    if let Some(size) = ty.shape[dimension] {
        return Ok(Some(vec![b.index(size)]));
    }
    if b.binding(source).is_ok() {
        source = b.add(Draft::new(OpKind::Load, [source]).returning(ty));
    }
    Ok(Some(vec![b.size(source, dimension).map(|size| b.index(size))?]))
}
