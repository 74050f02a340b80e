//! The functions that an epilogue can apply.

/// A function of one f32. It has the same bits on every CPU, and takes a NaN to a NaN.
///
/// An error in ulps counts units in the last place of the true value, where that is a normal number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Function {
    /// eˣ, within 1.1 ulps.
    Exp = 1,
    /// The error function, within 1.5 ulps.
    Erf = 2,
    /// The hyperbolic tangent, within 1.5 ulps.
    Tanh = 3,
    /// 1 / (1 + e⁻ˣ), within 3 ulps.
    Sigmoid = 4,
    /// x · sigmoid(x), within 4 ulps from −88 up. Below that it is within 10⁻³⁶ of zero.
    Silu = 5,
    /// x · (1 + erf(x / √2)) / 2, within 2·10⁻⁷ · max(1, x).
    Gelu = 6,
    /// x · (1 + tanh(√(2 / π) · (x + 0.044715 x³))) / 2, within 2·10⁻⁷ · max(1, x).
    GeluTanh = 7,
}

impl Function {
    /// Every function, with its name. Its number in the C ABI is its discriminant.
    #[doc(hidden)]
    pub const NAMED: &[(Self, &str)] = &[
        (Self::Exp, "exp"),
        (Self::Erf, "erf"),
        (Self::Tanh, "tanh"),
        (Self::Sigmoid, "sigmoid"),
        (Self::Silu, "silu"),
        (Self::Gelu, "gelu"),
        (Self::GeluTanh, "gelu_tanh"),
    ];

    /// Its name in [`NAMED`](Self::NAMED).
    #[doc(hidden)]
    pub fn name(self) -> &'static str {
        Self::NAMED.iter().find(|it| it.0 == self).expect("every function is named").1
    }
}
