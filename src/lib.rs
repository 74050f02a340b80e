//! Matmul microkernels behind a safe API.
//!
//! A product takes three steps: pack the operands into tiles, multiply them with an [`Mmt4d`], and
//! unpack the result. Weights are packed once and kept.
//!
//! ```
//! use tilewright::{Cpu, Mat, MatRef, Mmt4d};
//!
//! let a = MatRef::row_major(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0], 2, 3)?;
//!
//! let kernel = Mmt4d::<f32, f32, f32>::new(Cpu::detect());
//! let (lhs, rhs) = (kernel.pack_lhs(a)?, kernel.pack_rhs(a.transposed())?);
//! let mut product = kernel.zeros(2, 2)?;
//! kernel.multiply(&lhs, &rhs, &mut product)?;
//!
//! let mut c = Mat::zeros(2, 2)?;
//! product.unpack(c.view_mut())?;
//! assert_eq!(c.as_slice(), [14.0, 32.0, 32.0, 77.0]);
//! # Ok::<(), tilewright::Error>(())
//! ```
//!
//! [`Supported`] lists the element types. The `compiler` feature adds an MLIR compiler, and runs
//! what it compiles on the same kernels.
#![forbid(unsafe_code)]

mod buffer;
mod element;
mod error;
mod mat;
mod mmt4d;
mod packed;
#[cfg(feature = "compiler")]
mod program;
mod view;

pub use element::{Element, I4x2, Supported, U4x2};
pub use error::{Error, Result};
pub use half::{bf16, f16};
pub use mat::Mat;
pub use mmt4d::Mmt4d;
pub use packed::Packed;
#[cfg(feature = "compiler")]
pub use program::Program;
#[cfg(feature = "compiler")]
pub use tilewright_compiler as compiler;
pub use tilewright_spec::{Arch, Features, Operand, Rounding, Tile};
pub use tilewright_ukernels::Cpu;
pub use view::{MatMut, MatRef};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
