//! MLIR's scalar types, and what the kernels call them.

use std::{fmt, str::FromStr};

use tilewright_spec::{Element, MatmulType};

use crate::error::{Error, Result, error};

macro_rules! element_types {
    ($($variant:ident $name:literal $bits:literal,)*) => {
        /// The type of a scalar, or of a tensor's elements. Signless integers count as signed.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum ElementType {
            $(#[doc = concat!("`", $name, "`")] $variant,)*
        }

        impl ElementType {
            pub(crate) const ALL: &[Self] = &[$(Self::$variant),*];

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
        found.ok_or_else(|| error!("unsupported element type `{name}`"))
    }
}

/// The kernels' name for an element type.
pub(crate) fn kernel_element(element: ElementType) -> Option<Element> {
    Some(match element {
        ElementType::F32 => Element::F32,
        ElementType::F16 => Element::F16,
        ElementType::BF16 => Element::Bf16,
        ElementType::I32 => Element::S32,
        ElementType::I16 => Element::S16,
        ElementType::I8 => Element::S8,
        ElementType::I4 => Element::S4,
        ElementType::U4 => Element::U4,
        _ => return None,
    })
}

/// The same for a planned matmul, which also takes unsigned bytes and f64.
pub(crate) fn planned_element(element: ElementType) -> Option<Element> {
    match element {
        ElementType::U8 => Some(Element::U8),
        ElementType::F64 => Some(Element::F64),
        _ => kernel_element(element),
    }
}

/// The type of the planned matmul on these elements, if there is one.
pub(crate) fn planned_type(elements: [ElementType; 3]) -> Option<MatmulType> {
    let [lhs, rhs, out] = elements.map(planned_element);
    MatmulType::of([lhs?, rhs?, out?])
}

/// The type of the mmt4d on these elements, if IREE's ABI has one.
pub fn mmt4d_type(elements: [ElementType; 3]) -> Option<MatmulType> {
    planned_type(elements).filter(|&ty| tilewright_spec::flags::MMT4D_TYPE.encode(ty).is_some())
}

/// The narrowest types that have a kernel, if a contraction of `elements` can be converted to them and
/// keep its result. Its inputs count as converted to its result's type, whose integers wrap.
pub(crate) fn kernel_types(
    elements @ [lhs, rhs, out]: [ElementType; 3],
    is_planned: bool,
) -> Option<[ElementType; 3]> {
    let type_of = if is_planned { planned_type } else { mmt4d_type };
    if type_of(elements).is_some() {
        return Some(elements);
    }
    let sum = if out.is_float() || !(8..32).contains(&out.bits()) { out } else { ElementType::I32 };
    let holds = |from: ElementType, to: ElementType| match (from.is_float(), to.is_float()) {
        _ if from == to => {
            sum.is_float() == to.is_float()
                && (to == out || !out.is_float() || to.bits() < out.bits())
        }
        (_, true) => to == out || out == ElementType::F32 && from.bits() <= 8,
        (false, false) => {
            !out.is_float() && from.bits() < to.bits() && !to.is_unsigned() && to.bits() >= 8
        }
        (true, false) => false,
    };
    let holding = |from| ElementType::ALL.iter().copied().filter(move |&to| holds(from, to));
    let all = holding(lhs).flat_map(|lhs| holding(rhs).map(move |rhs| [lhs, rhs, sum]));
    all.filter(|&it| type_of(it).is_some()).min_by_key(|[lhs, rhs, _]| lhs.bits() + rhs.bits())
}
