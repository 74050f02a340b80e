//! Vector instructions that read the same for NEON and SVE. An SVE kernel keeps `p0` all true.

use super::Arm;
use super::machine::memory;
use crate::asm::{Address, Asm, Class, Reg};
use tilewright_spec::Element;

/// The bytes in a NEON register, and in the part of an SVE one that an element's index counts in.
pub const SEGMENT: usize = 16;

/// The width of the elements that an instruction sees, under the assembler's letter for it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lanes {
    B,
    H,
    S,
    D,
}

impl Lanes {
    pub fn of_bytes(bytes: usize) -> Self {
        [Self::B, Self::H, Self::S, Self::D][bytes.ilog2() as usize]
    }

    /// How many there are in a segment.
    pub fn count(self) -> usize {
        SEGMENT >> self as usize
    }

    pub fn letter(self) -> &'static str {
        ["b", "h", "s", "d"][self as usize]
    }

    /// The letter in the names of SVE's loads and stores.
    fn in_memory(self) -> &'static str {
        ["b", "h", "w", "d"][self as usize]
    }
}

#[derive(Clone, Copy)]
pub enum Shift {
    Left(u32),
    Right(u32),
    SignedRight(u32),
}

/// The low `bytes` of a register.
fn scalar(reg: Reg, bytes: usize) -> Reg {
    reg.view(if bytes == SEGMENT { "q" } else { Lanes::of_bytes(bytes).letter() })
}

/// The `index`th SVE register's worth of elements at `at`.
fn scalable(Address { base, offset, .. }: Address, index: usize) -> String {
    assert_eq!(offset, 0, "an address counts either bytes or vectors");
    if index == 0 { format!("[{base}]") } else { format!("[{base}, #{index}, mul vl]") }
}

impl Arm {
    pub(super) fn prefix(self) -> &'static str {
        match self {
            Self::Neon => "v",
            Self::Sve => "z",
        }
    }

    pub(super) fn vector(self, asm: &mut Asm) -> Reg {
        asm.reg(Class::VECTOR, self.prefix())
    }

    /// A register whose `lanes` can be multiplied by. The index takes bits from its number.
    pub(super) fn indexable(self, asm: &mut Asm, lanes: Lanes) -> Reg {
        let below = match self {
            Self::Neon => (lanes == Lanes::H).then_some(16),
            Self::Sve => Some(8),
        };
        asm.reg(Class { below, ..Class::VECTOR }, self.prefix())
    }

    /// A whole register as an operand.
    pub(super) fn all(self, reg: Reg, lanes: Lanes) -> String {
        match self {
            Self::Neon => format!("{reg}.{}{}", lanes.count(), lanes.letter()),
            Self::Sve => format!("{reg}.{}", lanes.letter()),
        }
    }

    /// Emits an instruction whose operands all have the same lanes. The first is the result.
    pub(super) fn set(self, asm: &mut Asm, name: &str, lanes: Lanes, operands: &[Reg]) {
        let operands: Vec<_> = operands.iter().map(|&reg| self.all(reg, lanes)).collect();
        emit!(asm, "{name} {}", operands.join(", "));
    }

    /// New registers with the two halves of a `zip` or a `uzp`.
    pub(super) fn permute(self, asm: &mut Asm, name: &str, lanes: Lanes, of: [Reg; 2]) -> [Reg; 2] {
        [1, 2].map(|half| {
            let to = self.vector(asm);
            self.set(asm, &format!("{name}{half}"), lanes, &[to, of[0], of[1]]);
            to
        })
    }

    pub(super) fn copy(self, asm: &mut Asm, to: Reg, from: Reg) {
        self.set(asm, "mov", if self == Self::Neon { Lanes::B } else { Lanes::D }, &[to, from]);
    }

    /// Sets `to` to `from`, shifted.
    pub(super) fn shift(self, asm: &mut Asm, lanes: Lanes, [to, from]: [Reg; 2], shift: Shift) {
        let (neon, sve, bits) = match shift {
            Shift::Left(bits) => ("shl", "lsl", bits),
            Shift::Right(bits) => ("ushr", "lsr", bits),
            Shift::SignedRight(bits) => ("sshr", "asr", bits),
        };
        let name = if self == Self::Neon { neon } else { sve };
        emit!(asm, "{name} {}, {}, #{bits}", self.all(to, lanes), self.all(from, lanes));
    }

    /// The low and the high nibble of lanes that each hold one signed byte. `reg` is used up.
    pub(super) fn signed_nibbles(self, asm: &mut Asm, lanes: Lanes, reg: Reg) -> [Reg; 2] {
        let (low, above) = (self.vector(asm), (8 << lanes as u32) - 4);
        self.shift(asm, lanes, [low, reg], Shift::Left(above));
        self.shift(asm, lanes, [reg, reg], Shift::SignedRight(4));
        self.shift(asm, lanes, [low, low], Shift::SignedRight(above));
        [low, reg]
    }

    /// Loads the `index`th vector at `at` into a new register.
    pub(super) fn load(self, asm: &mut Asm, at: Address, index: usize) -> Reg {
        let to = self.vector(asm);
        self.load_into(asm, to, at, index);
        to
    }

    /// `ldp` would load two, but llvm-mca finds it slower on Neoverse V2 and Cortex-A55.
    pub(super) fn load_into(self, asm: &mut Asm, to: Reg, at: Address, index: usize) {
        match self {
            Self::Neon => self.load_segment(asm, to, at + index * SEGMENT, SEGMENT),
            Self::Sve => emit!(asm, "ld1b {{{to}.b}}, p0/z, {}", scalable(at, index)),
        }
    }

    /// Loads `count` vectors of s8 or s4 as signed bytes. One of s4 gives its even nibbles, then
    /// its odd ones.
    pub(super) fn load_bytes(
        self,
        asm: &mut Asm,
        element: Element,
        at: Address,
        count: usize,
    ) -> Vec<Vec<Reg>> {
        let loaded: Vec<_> = (0..count).map(|index| self.load(asm, at, index)).collect();
        let split = |reg| match element {
            Element::S4 => self.signed_nibbles(asm, Lanes::B, reg).into(),
            _ => vec![reg],
        };
        loaded.into_iter().map(split).collect()
    }

    /// Stores the `index`th vector at `at`.
    pub(super) fn store(self, asm: &mut Asm, reg: Reg, at: Address, index: usize) {
        match self {
            Self::Neon => emit!(asm, "str {}, {}", reg.view("q"), memory(at + index * SEGMENT)),
            Self::Sve => emit!(asm, "st1b {{{reg}.b}}, p0, {}", scalable(at, index)),
        }
    }

    /// Loads `bytes` into the bottom of every segment, and reads no further.
    pub(super) fn load_segment(self, asm: &mut Asm, to: Reg, at: Address, bytes: usize) {
        let at = memory(at);
        match (self, bytes) {
            (Self::Neon, _) => emit!(asm, "ldr {}, {at}", scalar(to, bytes)),
            (Self::Sve, SEGMENT) => emit!(asm, "ld1rqb {{{to}.b}}, p0/z, {at}"),
            (Self::Sve, _) => {
                let lanes = Lanes::of_bytes(bytes);
                emit!(asm, "ld1r{} {{{}}}, p0/z, {at}", lanes.in_memory(), self.all(to, lanes));
            }
        }
    }

    /// A new register with `words` in every segment.
    pub(super) fn constant(self, asm: &mut Asm, words: [u32; 4]) -> Reg {
        let (to, at) = (self.vector(asm), asm.constant(words.into()));
        self.load_segment(asm, to, at, SEGMENT);
        to
    }

    /// Loads the `index`th vector's worth of f16 or bf16 at `at`, as f32.
    pub(super) fn load_widened(
        self,
        asm: &mut Asm,
        half: Element,
        to: Reg,
        at: Address,
        index: usize,
    ) {
        match self {
            Self::Neon => self.load_segment(asm, to, at + index * SEGMENT / 2, SEGMENT / 2),
            Self::Sve => emit!(asm, "ld1h {{{to}.s}}, p0/z, {}", scalable(at, index)),
        }
        self.convert(asm, half, to);
    }

    /// Widens the f16 or bf16 that `load_segment` left in `reg`, four at most, to f32.
    pub(super) fn widen_segment(self, asm: &mut Asm, half: Element, reg: Reg) {
        if self == Self::Sve {
            // The load repeated them all along the register, so every segment gets the same.
            emit!(asm, "uunpklo {reg}.s, {reg}.h");
        }
        self.convert(asm, half, reg);
    }

    /// Makes f32 of halves, which NEON wants side by side and SVE at the bottom of their lanes.
    fn convert(self, asm: &mut Asm, half: Element, reg: Reg) {
        match (self, half) {
            (Self::Neon, Element::F16) => emit!(asm, "fcvtl {reg}.4s, {reg}.4h"),
            (Self::Neon, _) => emit!(asm, "shll {reg}.4s, {reg}.4h, #16"),
            (Self::Sve, Element::F16) => emit!(asm, "fcvt {reg}.s, p0/m, {reg}.h"),
            (Self::Sve, _) => self.shift(asm, Lanes::S, [reg, reg], Shift::Left(16)),
        }
    }

    /// Undoes `load_widened`: rounds to f16, or cuts off to bf16. `reg` is used up.
    pub(super) fn store_narrowed(
        self,
        asm: &mut Asm,
        half: Element,
        reg: Reg,
        at: Address,
        index: usize,
    ) {
        match (self, half) {
            (Self::Neon, Element::F16) => emit!(asm, "fcvtn {reg}.4h, {reg}.4s"),
            (Self::Neon, _) => emit!(asm, "shrn {reg}.4h, {reg}.4s, #16"),
            (Self::Sve, Element::F16) => emit!(asm, "fcvt {reg}.h, p0/m, {reg}.s"),
            (Self::Sve, _) => self.shift(asm, Lanes::S, [reg, reg], Shift::Right(16)),
        }
        match self {
            Self::Neon => emit!(asm, "str {}, {}", reg.view("d"), memory(at + index * SEGMENT / 2)),
            Self::Sve => emit!(asm, "st1h {{{reg}.s}}, p0, {}", scalable(at, index)),
        }
    }
}
