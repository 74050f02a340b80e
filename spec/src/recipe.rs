//! The names of the generator's recipes, and the ways that they round.

/// One instruction family's way to do a step. An architecture has a file for each that it uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Recipe {
    /// A multiply-add of floats as wide as the sums: `vfmadd231ps`, `fmla`, `vfmacc`.
    Fma,
    /// A multiply-add into sums twice as wide as the operands: `smlal`, `fmlal`, `vwmacc`, or
    /// half of a `pmaddwd`.
    Widening,
    /// A dot product of two 16-bit integers in each lane: `pmaddwd`, or VNNI's `vpdpwssd`.
    WordDot,
    /// A dot product of four bytes in each lane: `pmaddubsw`, VNNI's `vpdpbusd`, or `sdot`.
    ByteDot,
    /// A dot product of two bf16 in each lane: `vdpbf16ps`.
    Bf16Dot,
    /// A 2×2 block of dot products in each 128 bits: `smmla`, `bfmmla`.
    Matrix,
    /// `pmaddwd` in Winograd's inner product, which halves the multiplications.
    Winograd,
    /// A product into a whole register of a matrix unit: `tdpbssd`, `fmopa`.
    Unit,
}

/// How a floating-point sum may be rounded. Integers are always exact.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Rounding {
    /// One chain of fused multiply-adds in f32, in K order, and one rounding to the result's
    /// type. The bits are the same on every CPU, but for f32 on an x86 that lacks AVX2, FMA or F16C.
    #[default]
    Reproducible,
    /// As `Reproducible`, but bf16 dot-product instructions may be used, which round their own way.
    /// A whole matmul may also split its sums along K, which is faster for some shapes and more
    /// accurate for a long K.
    Fast,
    /// As `Fast`, but an f16 or bf16 result is rounded after every multiply-add.
    EachStep,
}
