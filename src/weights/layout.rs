//! The layout of a packed matrix whose type is known only at run time.

use serde_json::{Value, json};
use tilewright_matmul::{Error, Header, PackedLayout, QuantizedLayout, RhsLayout};
use tilewright_spec::{Element, MatmulType};

use crate::{Offset, Target, WeightFormat};

/// The matmuls of f32 activations.
const TYPES: [MatmulType; 3] =
    [MatmulType::F32F32F32, MatmulType::F32F16F32, MatmulType::F32Bf16F32];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// The type is one of [`TYPES`].
    Floats(MatmulType, PackedLayout),
    Quantized(QuantizedLayout),
}

impl Layout {
    /// The layout that a header states, if it is one for f32 activations.
    pub fn of(header: Header) -> Option<Self> {
        match header.read()? {
            (ty, RhsLayout::Packed(layout)) if TYPES.contains(&ty) => {
                Some(Self::Floats(ty, layout))
            }
            (MatmulType::F32F32F32, RhsLayout::Quantized(layout)) => Some(Self::Quantized(layout)),
            _ => None,
        }
    }

    /// The layout in which `target` reads weights of f32, f16 or bf16.
    pub fn floats(target: Target, element: Element, [k, n]: [usize; 2]) -> Result<Self, Error> {
        let ty = TYPES.into_iter().find(|ty| ty.rhs() == element).expect("it is a float");
        PackedLayout::new(target, ty, k, n).map(|layout| Self::Floats(ty, layout))
    }

    /// The matmul that takes it, and how that sees it.
    pub fn parts(self) -> (MatmulType, RhsLayout) {
        match self {
            Self::Floats(ty, layout) => (ty, RhsLayout::Packed(layout)),
            Self::Quantized(layout) => (MatmulType::F32F32F32, RhsLayout::Quantized(layout)),
        }
    }

    pub fn header(self) -> Header {
        let (ty, layout) = self.parts();
        Header::new(ty, layout).expect("it is packed")
    }

    /// K and N.
    pub fn size(self) -> [usize; 2] {
        match self {
            Self::Floats(_, layout) => layout.size(),
            Self::Quantized(layout) => layout.size(),
        }
    }

    pub fn bytes(self) -> usize {
        match self {
            Self::Floats(_, layout) => layout.bytes(),
            Self::Quantized(layout) => layout.bytes(),
        }
    }

    /// What a packed file's metadata says of a tensor in this layout. Every word is part of the format.
    pub fn describe(self, shape: &[usize]) -> Value {
        let name = |element| match element {
            Element::F16 => "F16",
            Element::Bf16 => "BF16",
            _ => "F32",
        };
        match self {
            Self::Floats(ty, layout) => {
                json!({ "shape": shape, "tile": layout.tile(), "element": name(ty.rhs()) })
            }
            Self::Quantized(layout) => match layout.format() {
                WeightFormat::Grouped(format) => json!({
                    "shape": shape,
                    "tile": layout.tile(),
                    "bits": format.bits as u8,
                    "group": format.group,
                    "scale": name(format.scale.element()),
                    "offset": match format.offset {
                        Offset::ZeroPoint => "zero_point",
                        Offset::Minimum => "minimum",
                        _ => "none",
                    },
                }),
                named => {
                    json!({ "shape": shape, "tile": layout.tile(), "format": named.to_string() })
                }
            },
        }
    }
}
