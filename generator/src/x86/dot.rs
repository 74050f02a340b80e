//! Dot products of integers within 32-bit lanes: one instruction with VNNI, and a few without.

use super::X86;
use super::vector::Broadcast;
use crate::asm::{Asm, Reg};
use crate::recipe::Shape;
use tilewright_spec::x86::{AVX512VNNI, AVXVNNI};

/// A 1 in both words of a lane, with which `pmaddwd` adds them.
pub const ONES: u32 = 0x0001_0001;

#[derive(Clone, Copy)]
pub struct Dot {
    x86: X86,
    /// With VNNI, what selects the encoding that the tier has.
    vnni: Option<&'static str>,
    /// Without it, [`ONES`] in every lane.
    ones: Option<Reg>,
}

impl Dot {
    pub fn of_words(shape: &Shape) -> Self {
        let encodings = [(AVX512VNNI, ""), (AVXVNNI, "{vex} ")];
        let vnni =
            encodings.into_iter().find(|&(feature, _)| shape.tier.features.contains(feature));
        Self { x86: *X86::of(shape.tier.isa), vnni: vnni.map(|(_, prefix)| prefix), ones: None }
    }

    pub fn of_bytes(asm: &mut Asm, shape: &Shape) -> Self {
        let dot = Self::of_words(shape);
        let ones = dot.vnni.is_none().then(|| match shape.strided {
            // A strip has no register for the address of a constant.
            true => {
                let ones = dot.x86.zeroed(asm);
                dot.x86.update(asm, "pcmpeqd", ones, ones);
                dot.x86.update(asm, "psrlw", ones, 15)
            }
            false => dot.x86.splat(asm, ONES),
        });
        Self { ones, ..dot }
    }

    /// Adds the products of one pair of words to each of `sums`, for its own columns. The one
    /// overflow, of two products of −32768, wraps like the sum that it goes into.
    pub fn words(self, asm: &mut Asm, lhs: Broadcast, sums: impl Iterator<Item = (Reg, Reg)>) {
        if let Some(encoding) = self.vnni {
            let lhs = self.x86.operand(asm, lhs);
            return sums.for_each(|(sum, columns)| {
                emit!(asm, "{encoding}vpdpwssd {sum}, {columns}, {lhs}")
            });
        }
        let lhs = self.x86.in_register(asm, lhs);
        // Zen 3 deals them out to its ports better in twos.
        for two in Vec::from_iter(sums).chunks(2) {
            let multiply = |&(sum, columns)| (sum, self.x86.binary(asm, "pmaddwd", lhs, columns));
            for (sum, products) in Vec::from_iter(two.iter().map(multiply)) {
                self.x86.update(asm, "paddd", sum, products);
            }
        }
    }

    /// Adds the products of (unsigned, signed) bytes to `sum`.
    ///
    /// Without VNNI, a pair of products from each term must add up within 16 bits. That holds for
    /// eight terms whose unsigned bytes are below 16, or for one whose signed bytes are within ±64.
    pub fn bytes(self, asm: &mut Asm, sum: Reg, terms: &[(Reg, Broadcast)]) {
        let (x86, mut words) = (self.x86, None);
        for &(unsigned, signed) in terms {
            if let Some(encoding) = self.vnni {
                emit!(asm, "{encoding}vpdpbusd {sum}, {unsigned}, {}", x86.operand(asm, signed));
            } else {
                let signed = x86.in_register(asm, signed);
                let pairs = x86.binary(asm, "pmaddubsw", unsigned, signed);
                words = Some(words.map_or(pairs, |words| x86.update(asm, "paddw", words, pairs)));
            }
        }
        if let Some((words, ones)) = words.zip(self.ones) {
            x86.update(asm, "pmaddwd", words, ones);
            x86.update(asm, "paddd", sum, words);
        }
    }
}
