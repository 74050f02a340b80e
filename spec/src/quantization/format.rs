//! Every format, as the data that the generator, the packer and the portable kernel read.

use super::{Bits, Codes, Offset, Quantization, RUN, Scale};
use core::fmt;

/// A format of quantized weights: any [`Quantization`], or another of GGUF's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(non_camel_case_types, reason = "they are GGUF's names")]
pub enum WeightFormat {
    /// Four or eight bits, with a float scale for each group. Q4_0, Q4_1 and Q8_0 are among these.
    Grouped(Quantization),
    /// Five bits, and an f16 scale for each 32.
    Q5_0,
    /// Five bits, and an f16 scale and minimum for each 32.
    Q5_1,
    /// Four bits, and a scale and a minimum for each 32. Those are multiples of two f16 for each 256.
    Q4_K,
    /// The same with five bits.
    Q5_K,
    /// Six bits, and a scale for each 16. It is a multiple of an f16 for each 256.
    Q6_K,
    /// One of 16 unevenly spaced integers, and an f16 scale for each 32.
    IQ4_NL,
    /// The same integers, and a scale for each 32. It is a multiple of an f16 for each 256.
    IQ4_XS,
    /// A float of four bits, and a power of two for each 32.
    MXFP4,
}

/// What a format is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scheme {
    /// What a weight is stored as.
    pub codes: Codes,
    /// The products that are summed as integers, and then scaled: [`RUN`], or half of that.
    pub run: usize,
    /// The weights that share a scale, and any offset.
    pub group: usize,
    /// The type of those.
    pub scale: ScaleType,
    /// What the offset is.
    pub offset: Offset,
    /// Whether each run has a signed byte that multiplies the scale, and another for any offset.
    pub has_multipliers: bool,
}

/// How a group's scale is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScaleType {
    /// As a float.
    Float(Scale),
    /// As the byte e of 2^(e − 128). In a product, one that is subnormal counts as zero.
    Power,
}

const NONLINEAR: Codes =
    Codes::Table(&[-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113]);
/// Twice the floats that have two bits of exponent and one of fraction.
const E2M1: Codes = Codes::Table(&[0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12]);

impl Scheme {
    /// That of a format.
    pub const fn of(format: WeightFormat) -> Self {
        use {Codes::*, Offset::Minimum, WeightFormat::*};
        const PLAIN: Scheme = Scheme {
            codes: Four,
            run: RUN,
            group: RUN,
            scale: ScaleType::Float(Scale::F16),
            offset: Offset::None,
            has_multipliers: false,
        };
        const NESTED: Scheme = Scheme { group: 256, has_multipliers: true, ..PLAIN };
        match format {
            Q5_0 => Self { codes: Five, ..PLAIN },
            Q5_1 => Self { codes: Five, offset: Minimum, ..PLAIN },
            Q4_K => Self { codes: Four, offset: Minimum, ..NESTED },
            Q5_K => Self { codes: Five, offset: Minimum, ..NESTED },
            Q6_K => Self { codes: Six, run: 16, ..NESTED },
            IQ4_NL => Self { codes: NONLINEAR, ..PLAIN },
            IQ4_XS => Self { codes: NONLINEAR, ..NESTED },
            MXFP4 => Self { codes: E2M1, scale: ScaleType::Power, ..PLAIN },
            Grouped(Quantization { bits, group, scale, offset }) => {
                let codes = if matches!(bits, Bits::Four) { Four } else { Eight };
                Self { codes, group, scale: ScaleType::Float(scale), offset, ..PLAIN }
            }
        }
    }

    /// The integer that a code stands for, before any zero point is taken off.
    #[inline(always)]
    pub const fn integer(&self, code: u8) -> i16 {
        match (self.codes, self.offset) {
            (Codes::Table(table), _) => table[code as usize % 16] as i16,
            (codes, Offset::None) => code as i16 - (1 << (codes.bits() - 1)),
            (_, Offset::ZeroPoint | Offset::Minimum) => code as i16,
        }
    }

    /// How many numbers a group has: its scale, and any offset.
    pub const fn factors(&self) -> usize {
        if matches!(self.offset, Offset::None) { 1 } else { 2 }
    }

    /// How many multipliers a run has.
    pub const fn multipliers(&self) -> usize {
        if self.has_multipliers { self.factors() } else { 0 }
    }

    /// The bytes of one column's run.
    pub const fn run_bytes(&self) -> usize {
        self.codes.bytes(self.run) + self.multipliers()
    }

    /// Whether a run is whole bundles, with steps of `k0`.
    pub const fn suits(&self, k0: usize) -> bool {
        (RUN / 2).is_multiple_of(k0) && self.run.is_multiple_of(self.codes.bundle().len() * k0)
    }
}

impl ScaleType {
    /// Its size.
    pub const fn bytes(self) -> usize {
        if let Self::Float(scale) = self { scale as usize / 8 } else { 1 }
    }
}

/// One of GGUF's types that we multiply by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GgufType {
    /// Its `ggml_type`.
    pub number: u32,
    /// What it is called.
    pub name: &'static str,
    /// The size of a *block*, which is how GGUF stores a group.
    pub block_bytes: usize,
    /// The format.
    pub format: WeightFormat,
}

impl GgufType {
    /// All of them.
    pub const ALL: [Self; 11] = {
        use WeightFormat::*;
        const fn row(
            number: u32,
            name: &'static str,
            block_bytes: usize,
            format: WeightFormat,
        ) -> GgufType {
            GgufType { number, name, block_bytes, format }
        }
        [
            row(2, "Q4_0", 18, Grouped(Quantization::Q4_0)),
            row(3, "Q4_1", 20, Grouped(Quantization::Q4_1)),
            row(6, "Q5_0", 22, Q5_0),
            row(7, "Q5_1", 24, Q5_1),
            row(8, "Q8_0", 34, Grouped(Quantization::Q8_0)),
            row(12, "Q4_K", 144, Q4_K),
            row(13, "Q5_K", 176, Q5_K),
            row(14, "Q6_K", 210, Q6_K),
            row(20, "IQ4_NL", 18, IQ4_NL),
            row(23, "IQ4_XS", 136, IQ4_XS),
            row(39, "MXFP4", 17, MXFP4),
        ]
    };

    /// The one with this format.
    pub fn of(format: WeightFormat) -> Option<&'static Self> {
        Self::ALL.iter().find(|it| it.format == format)
    }

    /// The one with this number.
    pub fn numbered(number: u32) -> Option<&'static Self> {
        Self::ALL.iter().find(|it| it.number == number)
    }

    /// The one whose kernels multiply by `format`. Those of Q4_0 and Q8_0 take any [`Quantization`] of
    /// their bits, as arguments.
    pub fn serving(format: WeightFormat) -> &'static Self {
        let served = match format {
            WeightFormat::Grouped(Quantization { bits, .. }) => {
                Quantization { bits, ..Quantization::Q4_0 }.into()
            }
            named => named,
        };
        Self::of(served).expect("every format has kernels")
    }
}

/// In place of the bits of a code, C and files have this and the number of a [`GgufType`].
const NAMED: u32 = 128;

impl WeightFormat {
    /// The format that C and files give as the bits of a code and of a scale, the offset and the group.
    #[doc(hidden)]
    pub fn numbered(numbers @ [bits, scale, offset]: [u32; 3], group: usize) -> Option<Self> {
        if let Some(number) = bits.checked_sub(NAMED) {
            return GgufType::numbered(number)
                .map(|it| it.format)
                .filter(|it| it.numbers() == (numbers, group));
        }
        let offsets = [Offset::None, Offset::ZeroPoint, Offset::Minimum];
        Some(Self::Grouped(Quantization {
            bits: [Bits::Four, Bits::Eight].into_iter().find(|&it| it as u32 == bits)?,
            group,
            scale: [Scale::F16, Scale::F32].into_iter().find(|&it| it as u32 == scale)?,
            offset: offsets.into_iter().find(|&it| it as u32 == offset)?,
        }))
    }

    /// Undoes [`numbered`](Self::numbered).
    #[doc(hidden)]
    pub fn numbers(self) -> ([u32; 3], usize) {
        match self {
            Self::Grouped(it) => ([it.bits as u32, it.scale as u32, it.offset as u32], it.group),
            named => ([NAMED + GgufType::serving(named).number, 0, 0], 0),
        }
    }

    /// The same as a [`Quantization`], if it is one.
    pub fn grouped(self) -> Option<Quantization> {
        if let Self::Grouped(it) = self { Some(it) } else { None }
    }
}

impl From<Quantization> for WeightFormat {
    fn from(format: Quantization) -> Self {
        Self::Grouped(format)
    }
}

impl fmt::Display for WeightFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Grouped(it) => it.fmt(f),
            named => f.write_str(GgufType::serving(named).name),
        }
    }
}
