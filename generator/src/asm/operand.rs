//! The operands of instructions: registers, addresses, strides and labels.

use std::fmt;
use std::ops::Add;

/// A set of registers that are numbered together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Bank {
    General,
    Float,
    Vector,
    /// Those of a matrix unit. Compiled code keeps nothing in them.
    Tile,
}

/// Which registers an instruction can take.
#[derive(Clone, Copy, Debug)]
pub struct Class {
    pub bank: Bank,
    /// How many adjacent registers act as one. The first one's number is a multiple of this.
    pub group: usize,
    /// A bound on the number, where the encoding has few bits for it.
    pub below: Option<usize>,
}

impl Class {
    pub const GENERAL: Self = Self { bank: Bank::General, group: 1, below: None };
    pub const FLOAT: Self = Self { bank: Bank::Float, ..Self::GENERAL };
    pub const VECTOR: Self = Self { bank: Bank::Vector, ..Self::GENERAL };
    pub const TILE: Self = Self { bank: Bank::Tile, ..Self::GENERAL };
}

/// A register that gets its number once the whole kernel is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reg {
    pub(super) id: usize,
    prefix: &'static str,
}

impl Reg {
    /// In the text of an instruction a register is one character, counted from this private one.
    const FIRST_MARK: u32 = 0xF_0000;

    /// The id of the register that a character of an instruction stands for, if any.
    pub(super) fn id_of(mark: char) -> Option<usize> {
        u32::from(mark).checked_sub(Self::FIRST_MARK).map(|id| id as usize)
    }

    pub(super) fn new(id: usize, prefix: &'static str) -> Self {
        Self { id, prefix }
    }

    /// The same register under another name, such as `xmm` for the low half of a `ymm`.
    pub fn view(self, prefix: &'static str) -> Self {
        Self { prefix, ..self }
    }
}

impl fmt::Display for Reg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mark = char::from_u32(Self::FIRST_MARK + self.id as u32).ok_or(fmt::Error)?;
        write!(f, "{}{mark}", self.prefix)
    }
}

/// A register plus a constant, and on x86 perhaps plus a second register.
#[derive(Clone, Copy, Debug)]
pub struct Address {
    pub base: Reg,
    /// The second register, and what it is multiplied by.
    pub index: Option<(Reg, usize)>,
    pub offset: usize,
}

impl From<Reg> for Address {
    fn from(base: Reg) -> Self {
        Self { base, index: None, offset: 0 }
    }
}

impl Add<usize> for Address {
    type Output = Self;

    fn add(self, bytes: usize) -> Self {
        Self { offset: self.offset + bytes, ..self }
    }
}

/// A distance in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stride {
    /// Known now, so that it can be folded into addresses.
    Fixed(usize),
    /// Known only when the kernel runs.
    Held(Reg),
}

/// A local label, as a branch names it.
#[derive(Clone, Copy, Debug)]
pub struct Label {
    pub(super) number: usize,
    direction: char,
}

impl Label {
    /// The `nth` label. A number of only zeros and ones would read as a binary literal.
    pub(super) fn new(nth: usize) -> Self {
        Self { number: 20 + nth, direction: 'f' }
    }

    pub(super) fn backward(self) -> Self {
        Self { direction: 'b', ..self }
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.number, self.direction)
    }
}
