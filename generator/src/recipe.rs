//! What the schedules need from an instruction set.

use crate::asm::{Address, Asm, Machine, Reg, Stride};
use crate::scaling::Weights;
use crate::schedule::layout::Layout;
use tilewright_spec::catalog::{Block, Family, Form, Rhs};
use tilewright_spec::{Element, MatmulType, Operand, Rounding, Tier, Tile};

/// What one mmt4d kernel computes.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub tier: Tier,
    pub ty: MatmulType,
    /// The element of the LHS, which is not the type's if the caller widens it.
    pub lhs: Element,
    pub rhs: Rhs,
    /// For scalable vectors, N0 is that of 128 bits, and the real one is `call.n0`.
    pub tile: Tile,
    pub block: Block,
    pub rounding: Rounding,
    /// Whether the rows of the LHS lie apart, and not in tiles.
    pub strided: bool,
    /// Whether its steps do too.
    pub takes_any_strides: bool,
    /// Whether the panel has only `call.lanes` columns in its last vector.
    pub masked: bool,
}

impl Shape {
    /// The widest block of one member of a family.
    pub fn of(member @ Family { tier, ty, tile, block, rounding, form, .. }: Family) -> Self {
        Self {
            tier,
            ty,
            lhs: member.lhs(),
            rhs: member.rhs(),
            tile,
            block,
            rounding,
            strided: matches!(form, Form::Strips(_) | Form::Unit),
            takes_any_strides: member.takes_any_strides() || form == Form::Unit,
            masked: false,
        }
    }

    /// The bytes in a sum.
    pub fn sum_bytes(&self) -> usize {
        self.ty.sum().bytes(1)
    }

    /// The bytes that one row of the LHS has in a step.
    pub fn lhs_row_bytes(&self) -> usize {
        self.lhs.bytes(self.tile.k0)
    }

    /// A register that holds a field of the call. Only a strided kernel is short enough of
    /// registers to load it late, which costs a call of one tile some cycles.
    pub fn argument(&self, asm: &mut Asm, field: &str) -> Reg {
        if self.strided { asm.machine.argument(asm, field) } else { asm.field(field) }
    }

    /// The size of something that has `bytes` for each column of a tile.
    pub fn per_column(&self, asm: &mut Asm, bytes: usize) -> Stride {
        if self.tier.isa.is_scalable() {
            let value = if bytes == 1 { "call.n0".into() } else { format!("call.n0 * {bytes}") };
            Stride::Held(asm.input(&format!("n0_times_{bytes}"), &value))
        } else {
            Stride::Fixed(bytes * self.tile.n0)
        }
    }
}

/// Everything that the generator knows of one instruction set.
pub trait Backend: Machine + Shuffles {
    /// Starts any kernel of `tier`.
    fn begin(&self, _: &mut Asm, _tier: Tier) {}

    /// Writes `body` within any mode that a matrix unit needs, and that compiled code cannot run in.
    fn on_unit(&self, asm: &mut Asm, body: &dyn Fn(&mut Asm)) {
        body(asm);
    }

    /// Writes an mmt4d kernel, by handing the schedule this instruction set's `recipe`.
    fn mmt4d(&self, asm: &mut Asm, recipe: tilewright_spec::Recipe, shape: &Shape, layout: Layout);

    /// Writes a kernel for quantized weights, whose steps are those of `shape`.
    fn quantized(
        &self,
        asm: &mut Asm,
        recipe: tilewright_spec::Recipe,
        weights: &Weights,
        shape: &Shape,
    );
}

/// How sums move between registers and the result. `sums` are one row of one tile.
pub trait Results {
    /// New registers for the sums of one of the block's rows.
    fn sums(&self, asm: &mut Asm, shape: &Shape, row: usize) -> Vec<Reg>;

    fn zero(&self, asm: &mut Asm, sum: Reg);

    /// Loads the result, widening it to the sums.
    fn load(&self, asm: &mut Asm, shape: &Shape, sums: &[Reg], at: Address);

    /// Stores the sums, rounding them to the result's type.
    fn store(&self, asm: &mut Asm, shape: &Shape, sums: &[Reg], at: Address);

    /// Stores all the sums of a block.
    fn store_block(&self, asm: &mut Asm, shape: &Shape, each: EachResult<'_>) {
        each(asm, &|asm, sums, at| self.store(asm, shape, sums, at));
    }
}

/// Visits the sums of each row in each panel of a block, with their address.
pub type EachResult<'a> = &'a dyn Fn(&mut Asm, &dyn Fn(&mut Asm, &[Reg], Address));

/// The sums of a block, by row and then by panel.
pub type Sums = [Vec<Vec<Reg>>];

/// How one instruction family does one step along K. A recipe knows nothing of loops.
pub trait Recipe {
    /// A step of one group of rows, ready to multiply.
    type Lhs;
    /// A step of one panel, ready to multiply.
    type Rhs;

    fn load_lhs(&self, asm: &mut Asm, rows: &[Address]) -> Self::Lhs;

    fn load_rhs(&self, asm: &mut Asm, at: Address) -> Self::Rhs;

    /// Adds the products of a group of rows and a panel to their sums, which go row by row.
    fn multiply_add(&self, asm: &mut Asm, sums: &[Reg], lhs: &Self::Lhs, rhs: &Self::Rhs);

    /// The same for several panels, each with its sums.
    fn multiply_add_each(
        &self,
        asm: &mut Asm,
        sums: &[Vec<Reg>],
        lhs: &Self::Lhs,
        rhs: &[Self::Rhs],
    ) {
        sums.iter().zip(rhs).for_each(|(sums, rhs)| self.multiply_add(asm, sums, lhs, rhs));
    }

    /// `load_rhs` and `multiply_add` for a step that is used once, which may take fewer instructions.
    fn multiply_add_once(&self, asm: &mut Asm, sums: &[Reg], lhs: &Self::Lhs, rhs: Address) {
        let rhs = self.load_rhs(asm, rhs);
        self.multiply_add(asm, sums, lhs, &rhs);
    }

    /// The rows in a group.
    fn group(&self) -> usize {
        1
    }

    /// Whether a step of a panel takes so many registers that only one can be held at a time.
    fn rhs_is_large(&self) -> bool {
        false
    }

    /// Whether a step's operands are loaded during the multiply-adds of the step before, so that an
    /// in-order core does not wait for them. It takes the registers of two steps, and no staging.
    fn loads_ahead(&self) -> bool {
        false
    }

    /// Sets up what the K loop needs and the loads of the result would disturb.
    fn enter(&self, _: &mut Asm) {}

    /// Rearranges the sums of a group and a panel from rows into what `multiply_add` wants.
    fn tangle(&self, _: &mut Asm, _sums: &[Reg]) {}

    /// Undoes `tangle`.
    fn untangle(&self, _: &mut Asm, _sums: &[Reg]) {}

    /// If `load_lhs` reads a staged copy of the LHS, the bytes that a row has there in one step.
    /// Converting a step of all rows at once is cheaper than converting each row.
    fn staged_row_bytes(&self) -> Option<usize> {
        None
    }

    /// Writes the staged copy of one step of the block's rows.
    fn stage(&self, _: &mut Asm, _from: Address, _to: Address) {}

    /// Sees each step of the block's rows once, to keep what `correct` needs.
    fn observe(&self, _: &mut Asm, _lhs: Address) {}

    /// Takes off what the steps added beyond the products. The addresses are past the last step.
    fn correct(&self, _: &mut Asm, _: &Sums, _rows: &[Address], _panels: &[Address]) {}
}

/// How a recipe's operands are rewritten into scratch before a large call.
///
/// A prepared panel is its steps, each as long for the LHS as for the RHS, and then one more with
/// the sums that [`Recipe::correct`] takes off.
pub trait Preparation {
    /// How many steps the recipe takes at once.
    const DEPTH: usize;
    /// The bytes that a row or column has in one prepared step.
    const ROW_BYTES: usize;
    /// The same for `DEPTH` steps of the operand, which is fewer if they are merged.
    const DEEP_ROW_BYTES: usize = Self::DEPTH * Self::ROW_BYTES;

    /// The recipe that reads what this writes.
    fn recipe(asm: &mut Asm, shape: &Shape) -> impl Recipe + use<Self>;

    /// Starts on a panel of `operand`.
    fn begin(asm: &mut Asm, shape: &Shape, operand: Operand) -> Self;

    /// Rewrites `DEPTH` steps.
    fn rewrite(&self, asm: &mut Asm, from: Address, to: Address);

    /// Writes the sums.
    fn end(&self, asm: &mut Asm, to: Address);
}

/// The shuffles that pack and unpack are made of. A unit is the bytes that stay together.
pub trait Shuffles {
    /// The bytes in `count` registers.
    fn vector_bytes(&self, asm: &mut Asm, count: usize) -> Stride;

    fn load_row(&self, asm: &mut Asm, at: Address) -> Reg;

    fn store_row(&self, asm: &mut Asm, row: Reg, at: Address);

    /// Stores the first unit of every row, then the second, and so on. `at` is where that stream
    /// starts, or, if it has gaps, where it goes on for each unit of a register.
    fn store_interleaved(&self, asm: &mut Asm, rows: Vec<Reg>, unit: usize, at: &[Address]);

    /// Undoes `store_interleaved`.
    fn load_interleaved(&self, asm: &mut Asm, rows: usize, unit: usize, at: &[Address])
    -> Vec<Reg>;
}
