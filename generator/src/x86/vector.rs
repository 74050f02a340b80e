//! Vector instructions that read the same at every width. Names are SSE's, without AVX's `v`.

use super::X86;
use super::machine::memory;
use crate::asm::{Address, Asm, Class, Reg};
use std::fmt::Display;
use tilewright_spec::Element;

/// A byte that `pshufb` turns into zero.
pub const ZERO: u8 = 0x80;

/// Four bytes that are wanted in every lane.
#[derive(Clone, Copy)]
pub enum Broadcast {
    Held(Reg),
    /// Loaded at each use, which leaves a register free in between.
    InMemory(Address),
}

impl X86 {
    pub(super) fn prefix(self) -> &'static str {
        match self.bytes {
            16 => "xmm",
            32 => "ymm",
            _ => "zmm",
        }
    }

    pub(super) fn vector(self, asm: &mut Asm) -> Reg {
        asm.reg(Class::VECTOR, self.prefix())
    }

    /// Emits an instruction, in its AVX form if there is AVX.
    pub(super) fn emit(self, asm: &mut Asm, text: impl Display) {
        emit!(asm, "{}{text}", if self.avx { "v" } else { "" });
    }

    /// Sets `to` to `name(a, b)`.
    pub(super) fn set(self, asm: &mut Asm, to: Reg, name: &str, a: Reg, b: impl Display) {
        if self.avx {
            return emit!(asm, "v{name} {to}, {a}, {b}");
        }
        if to != a {
            emit!(asm, "movaps {to}, {a}");
        }
        emit!(asm, "{name} {to}, {b}");
    }

    /// Sets `a` to `name(a, b)`.
    pub(super) fn update(self, asm: &mut Asm, name: &str, a: Reg, b: impl Display) -> Reg {
        self.set(asm, a, name, a, b);
        a
    }

    /// A new register that holds `name(a, b)`.
    pub(super) fn binary(self, asm: &mut Asm, name: &str, a: Reg, b: impl Display) -> Reg {
        let to = self.vector(asm);
        self.set(asm, to, name, a, b);
        to
    }

    /// A new register that holds `name(source)`.
    pub(super) fn unary(self, asm: &mut Asm, name: &str, source: impl Display) -> Reg {
        let to = self.vector(asm);
        self.emit(asm, format!("{name} {to}, {source}"));
        to
    }

    pub(super) fn zeroed(self, asm: &mut Asm) -> Reg {
        let reg = self.vector(asm);
        self.update(asm, "xorps", reg, reg)
    }

    pub(super) fn load(self, asm: &mut Asm, at: Address) -> Reg {
        self.load_bytes(asm, at, self.bytes)
    }

    /// Loads `bytes` into the bottom of a register, and reads no further.
    pub(super) fn load_bytes(self, asm: &mut Asm, at: Address, bytes: usize) -> Reg {
        let (narrow, at) = (self.fitted(bytes), memory(at));
        let reg = match bytes {
            2 if self.avx => narrow.unary(asm, "pbroadcastw", format!("word ptr {at}")),
            2 => {
                let reg = narrow.zeroed(asm);
                narrow.update(asm, "pinsrw", reg, format!("word ptr {at}, 0"))
            }
            4 => narrow.unary(asm, "movd", format!("dword ptr {at}")),
            8 => narrow.unary(asm, "movq", format!("qword ptr {at}")),
            _ => narrow.unary(asm, "movups", at),
        };
        reg.view(self.prefix())
    }

    pub(super) fn store(self, asm: &mut Asm, reg: Reg, at: Address) {
        self.store_bytes(asm, reg, at, self.bytes);
    }

    /// Stores the bottom `bytes` of a register.
    pub(super) fn store_bytes(self, asm: &mut Asm, reg: Reg, at: Address, bytes: usize) {
        let name = match bytes {
            4 => "movd dword ptr",
            8 => "movq qword ptr",
            _ => "movups",
        };
        self.emit(asm, format!("{name} {}, {}", memory(at), reg.view(self.fitted(bytes).prefix())));
    }

    /// Loads four bytes into every lane.
    pub(super) fn broadcast(self, asm: &mut Asm, at: Address) -> Reg {
        if self.avx {
            return self.unary(asm, "broadcastss", format!("dword ptr {}", memory(at)));
        }
        let reg = self.load_bytes(asm, at, 4);
        emit!(asm, "pshufd {reg}, {reg}, 0");
        reg
    }

    /// The same for eight.
    pub(super) fn broadcast_double(self, asm: &mut Asm, at: Address) -> Reg {
        if self.avx {
            return self.unary(asm, "broadcastsd", format!("qword ptr {}", memory(at)));
        }
        let reg = self.load_bytes(asm, at, 8);
        self.update(asm, "punpcklqdq", reg, reg)
    }

    /// Four bytes for every lane, loaded now if `shared` among several uses. AVX-512 could load them
    /// in each use, but Ice Lake then waits for the loads, at half speed.
    pub(super) fn broadcast_for(self, asm: &mut Asm, at: Address, shared: bool) -> Broadcast {
        if shared { Broadcast::Held(self.broadcast(asm, at)) } else { Broadcast::InMemory(at) }
    }

    pub(super) fn in_register(self, asm: &mut Asm, value: Broadcast) -> Reg {
        match value {
            Broadcast::Held(reg) => reg,
            Broadcast::InMemory(at) => self.broadcast(asm, at),
        }
    }

    /// The last operand of an instruction on 32-bit lanes. AVX-512 can broadcast it from memory.
    pub(super) fn operand(self, asm: &mut Asm, value: Broadcast) -> String {
        match value {
            Broadcast::InMemory(at) if self.bytes == 64 => {
                format!("dword ptr {}{{1to16}}", memory(at))
            }
            _ => self.in_register(asm, value).to_string(),
        }
    }

    /// A register with `word` in every lane.
    pub(super) fn splat(self, asm: &mut Asm, word: u32) -> Reg {
        let at = asm.constant(vec![word]);
        self.broadcast(asm, at)
    }

    /// A constant vector whose every byte is given by its index, for `pshufb`.
    pub(super) fn pattern(self, asm: &mut Asm, byte: impl Fn(u8) -> u8) -> Address {
        let word = |lane: usize| u32::from_le_bytes([0, 1, 2, 3].map(|i| byte(4 * lane as u8 + i)));
        asm.constant((0..self.lanes()).map(word).collect())
    }

    /// Loads `bytes` of elements and doubles their width: s8 to s16, or f16 or bf16 to f32.
    pub(super) fn load_widened(
        self,
        asm: &mut Asm,
        element: Element,
        at: Address,
        bytes: usize,
    ) -> Reg {
        if !self.avx {
            let reg = self.load_bytes(asm, at, bytes);
            self.update(asm, "punpcklbw", reg, reg);
            return self.update(asm, "psraw", reg, 8);
        }
        let wide = self.fitted(2 * bytes);
        let source = match bytes {
            8.. => memory(at),
            _ => wide.load_bytes(asm, at, bytes).to_string(),
        };
        wide.widened(asm, element, source)
    }

    /// A vector of the elements in `source`, as f32 or as 16-bit integers.
    pub(super) fn widened(self, asm: &mut Asm, element: Element, source: impl Display) -> Reg {
        match element {
            Element::S8 => self.unary(asm, "pmovsxbw", source),
            Element::F16 => self.unary(asm, "cvtph2ps", source),
            Element::Bf16 => {
                let reg = self.unary(asm, "pmovzxwd", source);
                self.update(asm, "pslld", reg, 16)
            }
            // The product has the low nibble at the top of one word, and the high one of the other.
            Element::S4 | Element::U4 => {
                let reg = self.unary(asm, "pmovzxbd", source);
                let spreader = memory(asm.constant(vec![1 << 24 | 1 << 12; self.lanes()]));
                self.update(asm, "pmulld", reg, spreader);
                self.update(asm, if element == Element::S4 { "psraw" } else { "psrlw" }, reg, 12)
            }
            _ => unreachable!("{element} is wide enough"),
        }
    }

    /// Copies `bytes` of elements, doubling their width.
    pub(super) fn widen(
        self,
        asm: &mut Asm,
        element: Element,
        from: Address,
        to: Address,
        bytes: usize,
    ) {
        for (offset, bytes) in pieces(bytes, self.bytes / 2) {
            let reg = self.load_widened(asm, element, from + offset, bytes);
            self.store_bytes(asm, reg, to + 2 * offset, 2 * bytes);
        }
    }
}

/// `bytes` cut into powers of two of at most `most`, as (offset, length).
pub fn pieces(bytes: usize, most: usize) -> impl Iterator<Item = (usize, usize)> {
    let piece = move |offset: usize| {
        (offset < bytes).then(|| (offset, most.min(1 << (bytes - offset).ilog2())))
    };
    std::iter::successors(piece(0), move |(offset, len)| piece(offset + len))
}
