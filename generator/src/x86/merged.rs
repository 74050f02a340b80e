//! s8 × s8 on IREE's tile for VNNI, whose K0 of 2 fills a lane only as words. Two steps merged
//! into one fill it as bytes, and `vpdpbusd` multiplies those at twice the rate.

use super::X86;
use super::bias::Biased;
use super::byte_dot::SummedBytes;
use super::machine::memory;
use crate::asm::{Address, Asm};
use crate::recipe::{Preparation, Recipe, Shape};
use tilewright_spec::{Operand, Tile};

type Bytes = Biased<SummedBytes>;

/// Merges each two steps of either operand, and then prepares them as a step with a K0 of 4.
pub struct Merged {
    x86: X86,
    bytes: Bytes,
}

fn merged(shape: &Shape) -> Shape {
    Shape { tile: Tile { k0: Bytes::ROW_BYTES, ..shape.tile }, ..*shape }
}

impl Preparation for Merged {
    const DEPTH: usize = 2;
    const ROW_BYTES: usize = Bytes::ROW_BYTES;
    const DEEP_ROW_BYTES: usize = Bytes::ROW_BYTES;

    fn recipe(asm: &mut Asm, shape: &Shape) -> impl Recipe + use<> {
        Bytes::recipe(asm, &merged(shape))
    }

    fn begin(asm: &mut Asm, shape: &Shape, operand: Operand) -> Self {
        Self { x86: *X86::of(shape.tier.isa), bytes: Bytes::begin(asm, &merged(shape), operand) }
    }

    fn rewrite(&self, asm: &mut Asm, from: Address, to: Address) {
        let x86 = self.x86;
        let [first, second] =
            [0, x86.bytes / 2].map(|step| x86.unary(asm, "pmovzxwd", memory(from + step)));
        x86.update(asm, "pslld", second, 16);
        x86.update(asm, "orps", first, second);
        x86.store(asm, first, to);
        self.bytes.rewrite(asm, to, to);
    }

    fn end(&self, asm: &mut Asm, to: Address) {
        self.bytes.end(asm, to);
    }
}
