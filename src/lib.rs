//! Matrix multiplication on generated microkernels, behind a safe API.
//!
//! A [`Matmul`] multiplies matrices with any strides, on the threads of the current rayon pool.
//! Weights that are used many times are packed once, as a [`PackedRhs`], or in four or eight bits
//! as a [`QuantizedRhs`]. A product that is repeated can be kept as a [`Plan`].
//!
//! ```
//! use tilewright::{Mat, MatRef, Matmul, PackedRhs};
//!
//! // A linear layer with three inputs and two outputs, and a row of weights for each output.
//! let w = MatRef::<f32>::row_major(&[1.0, 2.0, 3.0, -4.0, -5.0, -6.0], 2, 3)?;
//! let weights = PackedRhs::new(w.transposed())?;
//!
//! let x = MatRef::row_major(&[1.0, 1.0, 1.0], 1, 3)?;
//! let mut y = Mat::zeros(1, 2)?;
//! Matmul::new(x, &weights).bias(&[0.5, 0.5]).relu().run(&mut y)?;
//! assert_eq!(y.as_slice(), [6.5, 0.0]);
//! # Ok::<(), tilewright::Error>(())
//! ```
//!
//! [`Supported`] lists the element types, and a [`Batch`] holds the operands of many products.
//! [`Mmt4d`] is the microkernel by itself, for callers that keep all their matrices in tiles.
//! [`encoding`] is for compilers, which lower their own matmuls to calls of the microkernels.
//!
//! | Feature | Adds |
//! |---|---|
//! | `compiler` | An MLIR compiler, and running what it compiles on the same kernels |
//! | `spirv` | Vulkan shaders from that compiler |
//! | `weights` | Reading models from safetensors, GGUF and packed files |
//! | `ndarray` | `TryFrom` that crate's views, and its products in `linalg` |
//! | `f64` | That element type. With it, a matrix of bare literals such as `1.0` is of f64 and no longer of f32 |
//! | `f32`, `f16`, `bf16`, `int8`, `int16`, `quantized` | The generated kernels of those types. These are the default features; a type that is left out runs on the portable kernel |
#![deny(unsafe_code)]

#[cfg(feature = "ndarray")]
#[allow(unsafe_code)]
mod arrays;
mod batch;
mod buffer;
mod element;
pub mod encoding;
mod error;
#[cfg(feature = "ndarray")]
pub mod linalg;
mod mat;
mod matmul;
mod mmt4d;
mod packed;
#[cfg(feature = "compiler")]
mod program;
mod slices;
mod view;
#[cfg(feature = "weights")]
pub mod weights;

pub use batch::Batch;
pub use element::{Byte, Element, Float, I4x2, Supported, U4x2};
pub use error::{Error, Result};
pub use half::{bf16, f16};
pub use mat::Mat;
pub use matmul::{Matmul, PackedRhs, Plan, QuantizedLhs, QuantizedRhs, Rhs, Task};
pub use mmt4d::Mmt4d;
pub use packed::Packed;
#[cfg(feature = "compiler")]
pub use program::Executable;
pub use slices::{apply, quantize_dynamic};
#[cfg(feature = "compiler")]
pub use tilewright_compiler as compiler;
pub use tilewright_spec::quantization::{Bits, Offset, Quantization, Scale, WeightFormat};
pub use tilewright_spec::{
    Arch, Features, Function, InvalidTarget, Operand, Rounding, Target, Tile, UnknownFeature,
};
pub use tilewright_ukernels::Cpu;
pub use view::{MatMut, MatRef};

/// The target that this library was built for, and the compiler that built it.
#[doc(hidden)]
pub const BUILD: [&str; 2] = [env!("TILEWRIGHT_TARGET"), env!("TILEWRIGHT_COMPILER")];

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

#[cfg(doctest)]
#[doc = include_str!("../docs/matmul.md")]
struct MatmulPage;

#[cfg(all(doctest, feature = "ndarray"))]
#[doc = include_str!("../docs/drop-in.md")]
struct DropInPage;

#[cfg(doctest)]
#[doc = include_str!("../docs/layers.md")]
struct LayersPage;

#[cfg(doctest)]
#[doc = include_str!("../docs/quantized.md")]
struct QuantizedPage;

#[cfg(all(doctest, feature = "compiler"))]
#[doc = include_str!("../docs/programs.md")]
struct ProgramsPage;

#[cfg(all(doctest, feature = "compiler"))]
#[doc = include_str!("../docs/compiler.md")]
struct CompilerPage;

#[cfg(doctest)]
#[doc = include_str!("../docs/lowering.md")]
struct LoweringPage;
