//! Groups of vector registers that hold one element for each column of a tile.

use super::machine::general;
use crate::asm::{Address, Asm, Class, Machine, Reg, Stride};
use crate::recipe::Shape;
use tilewright_spec::Element;
use tilewright_spec::catalog::Rhs;

/// A new group of adjacent registers.
pub fn group(asm: &mut Asm, registers: usize) -> Reg {
    asm.reg(Class { group: registers, ..Class::VECTOR }, "v")
}

/// The registers of `whole` from `index` on.
pub fn part(asm: &mut Asm, whole: Reg, index: usize) -> Reg {
    let part = group(asm, 1);
    asm.place(part, whole, index);
    part
}

/// The registers that the columns of a tile fill. A tile of f64 has half as many columns.
fn registers(bits: usize) -> usize {
    bits.min(32) / 8
}

/// A new group for elements of `bits`.
pub fn columns(asm: &mut Asm, bits: usize) -> Reg {
    group(asm, registers(bits))
}

/// Sets the vector length to N0, and the width of elements to `bits`.
pub fn set_columns(asm: &mut Asm, bits: usize) {
    let n0 = asm.field("n0");
    emit!(asm, "vsetvli zero, {n0}, e{bits}, m{}, ta, ma", registers(bits));
}

/// Changes the width of elements, and keeps their number. Loads and stores have their own width.
pub fn set_width(asm: &mut Asm, bits: usize) {
    emit!(asm, "vsetvli zero, zero, e{bits}, m{}, ta, ma", registers(bits));
}

/// Where the elements for the columns are.
#[derive(Clone, Copy)]
pub struct Source {
    at: Address,
    /// The bytes from each to the next, unless they are contiguous.
    apart: Option<Reg>,
}

impl From<Address> for Source {
    fn from(at: Address) -> Self {
        Self { at, apart: None }
    }
}

/// A step of the RHS. A strided load is all that it takes to turn one.
pub fn step(asm: &mut Asm, shape: &Shape, at: Address) -> Source {
    Source { at, apart: (shape.rhs == Rhs::Turned).then(|| asm.column(1)) }
}

pub fn load(asm: &mut Asm, bits: usize, to: Reg, from: impl Into<Source>) {
    let Source { at, apart } = from.into();
    let at = pointer(asm, at);
    match apart {
        Some(apart) => emit!(asm, "vlse{bits}.v {to}, ({at}), {apart}"),
        None => emit!(asm, "vle{bits}.v {to}, ({at})"),
    }
}

pub fn store(asm: &mut Asm, bits: usize, from: Reg, at: Address) {
    let at = pointer(asm, at);
    emit!(asm, "vse{bits}.v {from}, ({at})");
}

/// Loads f16 or bf16 as f32, which must be the width of elements.
pub fn load_as_f32(asm: &mut Asm, element: Element, to: Reg, from: impl Into<Source>) {
    // A group may be widened from its own upper half, which saves two registers.
    let halves = part(asm, to, 2);
    load(asm, 16, halves, from);
    if element == Element::Bf16 {
        emit!(asm, "vzext.vf2 {to}, {halves}");
        emit!(asm, "vsll.vi {to}, {to}, 16");
    } else {
        set_width(asm, 16);
        emit!(asm, "vfwcvt.f.f.v {to}, {halves}");
        set_width(asm, 32);
    }
}

/// An address in one register, since vector instructions take no offset.
pub fn pointer(asm: &mut Asm, at: Address) -> Reg {
    if at.offset == 0 {
        return at.base;
    }
    let sum = general(asm);
    super::Rvv.add(asm, sum, at.base, Stride::Fixed(at.offset));
    sum
}
