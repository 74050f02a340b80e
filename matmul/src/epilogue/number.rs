//! One of an epilogue's numbers, whose element only the problem knows.

use tilewright_spec::Element;

/// The bytes of an i32, an f32 or an f64, as they lie in memory.
#[derive(Clone, Copy, Debug, Default)]
pub struct Number([u8; 8]);

impl Number {
    /// The one that has these four or eight bytes.
    #[inline]
    pub fn new(bytes: &[u8]) -> Self {
        let mut number = Self::default();
        number.0[..bytes.len()].copy_from_slice(bytes);
        number
    }

    /// Its value, if it is of `element`.
    #[inline]
    pub fn value(self, element: Element) -> f64 {
        match element {
            Element::F64 => f64::from_ne_bytes(self.0),
            Element::F32 => f32::from_bits(self.bits()).into(),
            _ => self.bits().cast_signed().into(),
        }
    }

    /// Those of one that has 32.
    #[inline(always)]
    pub(crate) fn bits(self) -> u32 {
        u32::from_ne_bytes(self.0.as_chunks().0[0])
    }

    pub(crate) fn pointer(&self) -> *const u8 {
        self.0.as_ptr()
    }
}
