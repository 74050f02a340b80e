//! What each kind of op looks like and takes, typed views of ops, and the means to build them.

mod affine;
mod arith;
mod contraction;
mod definition;
mod encoding;
mod flow;
mod func;
mod hal;
mod linalg;
mod mmt4d;
mod pack;
mod pad;
mod planned;
mod processor;
mod query;
mod reshape;
mod scalar;
mod sizes;
mod slice;
mod spirv;
mod structured;
mod template;
mod tensor;
mod ukernel;
mod verify;
mod workgroups;

pub(crate) use definition::{Definition, Extent, Position, op};
pub(crate) use func::{Function, Path};
pub use mmt4d::Mmt4d;
pub(crate) use pad::Pad;
pub(crate) use planned::Planned;
pub(crate) use processor::{Grid, Level, Processor, Quantity, along_axes};
pub(crate) use query::Query;
pub(crate) use reshape::Reshape;
pub(crate) use slice::Slice;
pub(crate) use structured::Structured;
pub(crate) use ukernel::{Call, Linkage};
pub(crate) use verify::{check, verify};
pub(crate) use workgroups::{Port, Workgroups};

use crate::ir::OpKind;

impl OpKind {
    /// Its row in the table of its dialect's file.
    pub fn definition(self) -> Definition {
        let portable = [
            scalar::define,
            linalg::define,
            arith::define,
            tensor::define,
            func::define,
            contraction::define,
            slice::define,
            reshape::define,
            pack::define,
            pad::define,
            affine::define,
            encoding::define,
        ];
        // These have other attributes here than in their generic forms.
        let own = [
            flow::define,
            processor::define,
            hal::define,
            spirv::define,
            planned::define,
            ukernel::define,
        ];
        let own =
            || own.iter().find_map(|define| define(self)).map(|it| it.has_generic_form(false));
        let found = portable.iter().find_map(|define| define(self));
        found.or_else(own).unwrap_or(op("any* -> any*", ""))
    }
}

/// Whether `list` names only dimensions below `rank`, each at most once.
fn are_distinct_dimensions(list: &[usize], rank: usize) -> bool {
    (0..list.len()).all(|i| list[i] < rank && !list[..i].contains(&list[i]))
}
