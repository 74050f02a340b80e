//! The last vector of a partial panel. Memory past its `call.lanes` is left alone, and need not exist.

use super::X86;
use super::machine::memory;
use crate::asm::{Address, Asm, Class, Machine, Reg};
use crate::recipe::{EachResult, Shape};
use tilewright_spec::Element;

impl X86 {
    /// Whether vector `index` of a panel's columns is the masked one.
    pub(super) fn is_masked(self, shape: &Shape, index: usize) -> bool {
        shape.masked && (index + 1) * self.columns(shape) == shape.tile.n0
    }

    /// Sets the lanes that count: in `k1` with AVX-512, and else in a new vector. An f64 has two.
    pub(super) fn mask(self, asm: &mut Asm, shape: &Shape) -> Option<Reg> {
        let (call, field) = (asm.input("call", "call"), asm.offset_of("lanes"));
        let count = self.unary(asm, "pbroadcastd", format!("dword ptr [{call} + {field}]"));
        let column = |lane| (4 * lane / shape.sum_bytes()) as u32;
        let indices = memory(asm.constant((0..self.lanes()).map(column).collect()));
        if self.bytes < 64 {
            return Some(self.update(asm, "pcmpgtd", count, indices));
        }
        asm.changes("k1");
        emit!(asm, "vpcmpgtd k1, {count}, {indices}");
        None
    }

    /// Loads elements as 32 bits each, and zeros in the other lanes. AVX2 can mask only whole lanes.
    pub(super) fn load_masked(
        self,
        asm: &mut Asm,
        mask: Option<Reg>,
        element: Element,
        to: Reg,
        at: Address,
    ) -> Reg {
        let at = memory(at);
        match (mask, element) {
            (Some(mask), _) => emit!(asm, "vmaskmovps {to}, {mask}, {at}"),
            (None, Element::F16) => emit!(asm, "vcvtph2ps {to} {{k1}}{{z}}, {at}"),
            (None, Element::Bf16) => emit!(asm, "vpmovzxwd {to} {{k1}}{{z}}, {at}"),
            (None, _) => emit!(asm, "vmovups {to} {{k1}}{{z}}, {at}"),
        }
        if element == Element::Bf16 { self.update(asm, "pslld", to, 16) } else { to }
    }

    /// AMD's cores take dozens of cycles for a masked store of AVX2, so there the last vectors are
    /// stored in a piece for each bit of their length.
    pub(super) fn store_masked(self, asm: &mut Asm, shape: &Shape, each: EachResult<'_>) {
        let last =
            |sums: &[Reg], at: Address| (sums[sums.len() - 1], at + (sums.len() - 1) * self.bytes);
        each(asm, &|asm, sums, at| {
            for (index, &sum) in sums[..sums.len() - 1].iter().enumerate() {
                self.store(asm, sum, at + index * self.bytes);
            }
            if let (64, (sum, at)) = (self.bytes, last(sums, at)) {
                emit!(asm, "vmovups {} {{k1}}, {sum}", memory(at));
            }
        });
        if self.bytes == 64 {
            return;
        }
        let done = asm.reg(Class::GENERAL, "");
        emit!(asm, "mov {done}, 0");
        let each_column = shape.sum_bytes() / 4;
        let pieces = [(8, "vmovups"), (4, "vmovups"), (2, "vmovlps"), (1, "vmovss")];
        for (lanes, store) in
            pieces.into_iter().filter(|&(lanes, _)| (each_column..=self.lanes()).contains(&lanes))
        {
            let bit = self.argument(asm, "lanes");
            emit!(asm, "and {bit}, {}", lanes / each_column);
            asm.if_set(bit, |asm| {
                each(asm, &|asm, sums, at| {
                    let (sum, at) = last(sums, at);
                    let low = if lanes == 8 { sum } else { sum.view("xmm") };
                    emit!(
                        asm,
                        "{store} {}, {low}",
                        memory(Address { index: Some((done, 1)), ..at })
                    );
                    match lanes {
                        _ if lanes == self.lanes() => {}
                        4 => emit!(asm, "vextractf128 {low}, {sum}, 1"),
                        2 => emit!(asm, "vmovhlps {low}, {low}, {low}"),
                        _ => {}
                    }
                });
                emit!(asm, "add {done}, {}", 4 * lanes);
            });
        }
    }
}
