//! MLIR's scalar types.

use std::{fmt, str::FromStr};

use crate::error::{Error, Result};

macro_rules! element_types {
    ($($variant:ident $name:literal $bits:literal,)*) => {
        /// The type of a scalar, or of a tensor's elements. Signless integers count as signed.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum ElementType {
            $(#[doc = concat!("`", $name, "`")] $variant,)*
        }

        impl ElementType {
            const ALL: &[Self] = &[$(Self::$variant),*];

            /// The width of a value in bits.
            pub const fn bits(self) -> u32 {
                match self { $(Self::$variant => $bits,)* }
            }

            const fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }
        }
    };
}

element_types! {
    I1 "i1" 1,
    I4 "i4" 4,
    I8 "i8" 8,
    I16 "i16" 16,
    I32 "i32" 32,
    I64 "i64" 64,
    U4 "ui4" 4,
    U8 "ui8" 8,
    U16 "ui16" 16,
    U32 "ui32" 32,
    U64 "ui64" 64,
    F16 "f16" 16,
    BF16 "bf16" 16,
    F32 "f32" 32,
    F64 "f64" 64,
    Index "index" 64,
}

impl ElementType {
    /// Whether this is a floating-point type.
    #[doc(hidden)]
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::BF16 | Self::F32 | Self::F64)
    }

    /// Whether this is an explicitly unsigned integer type.
    #[doc(hidden)]
    pub const fn is_unsigned(self) -> bool {
        matches!(self, Self::U4 | Self::U8 | Self::U16 | Self::U32 | Self::U64)
    }

    /// The unsigned integer type of this width, or this type if there is none.
    pub(crate) fn to_unsigned(self) -> Self {
        let same_width = |other: &Self| other.is_unsigned() && other.bits() == self.bits();
        let unsigned = Self::ALL.iter().copied().find(same_width);
        unsigned.filter(|_| !self.is_float()).unwrap_or(self)
    }

    /// The bytes that one element takes in memory, or `None` where two share a byte.
    pub(crate) fn bytes(self) -> Option<usize> {
        (self.bits() != 4).then(|| self.bits().div_ceil(8) as usize)
    }
}

impl fmt::Display for ElementType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for ElementType {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let found = Self::ALL.iter().copied().find(|element| element.name() == name);
        found.ok_or_else(|| Error::new(format!("unsupported element type `{name}`")))
    }
}
