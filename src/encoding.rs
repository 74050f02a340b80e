//! For a compiler that lowers its own matmuls: their tiles, their packed layouts, and the calls of the
//! C library's microkernels, on any target.
//!
//! An [`Encoding`] describes a matmul. Given a [`Target`](crate::Target) it is [`Materialized`], which
//! gives each operand a [`Layout`], and the [`Call`]s that pack, multiply and unpack. Nothing here runs a
//! kernel, or needs the `compiler` feature.
//!
//! ```
//! use tilewright::encoding::{Dim, Element::*, Encoding, Tiles};
//! use tilewright::{Operand, Target};
//!
//! let target = Target::parse("aarch64-linux-gnu", "+dotprod,+i8mm")?;
//! let layer = Encoding::matmul([S8, S8, S32]).size(Dim::N, 96).size(Dim::K, 64);
//! let matmul = layer.materialize(target, Tiles::Iree)?;
//! assert_eq!(matmul.tile().to_string(), "8x8x8");
//! assert_eq!(matmul.operand(Operand::Lhs).bytes().to_string(), "(m + 7) / 8 * 512");
//! assert_eq!(matmul.mmt4d_call(false)?.symbol, "iree_uk_mmt4d");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub use tilewright_encoding::{
    Argument, Buffer, Call, Dim, Encoding, Error, Layout, Materialized, Size, Tiles,
};
pub use tilewright_spec::Element;
