//! Constants, and the `arith` and `math` ops, as SPIR-V instructions.

use rspirv::spirv::{GlslStd450Op as Glsl, Op, Word};

use super::shader::Shader;
use crate::data::{ElementType, Predicate, Scalar, ScalarOp, Tensor, scalar_ops};
use crate::error::{Result, ensure, error};

/// The most elements of a constant, each of which costs an instruction.
const MAX_TABLE: usize = 1 << 16;

impl Shader {
    pub fn scalar(&mut self, scalar: Scalar) -> Result<Word> {
        let fits = scalar.element() != ElementType::Index || i32::try_from(scalar.to_i64()).is_ok();
        ensure!(fits, "has the index {scalar}, which does not fit the 32 bits of one in SPIR-V");
        Ok(self.constant(self.ty(scalar.element())?, scalar.bits() as u32))
    }

    /// The element of a constant at a row-major `position`, each bit of which halves the choice.
    /// An array would be shorter, but Mesa's software driver takes minutes to compile a long one.
    pub fn pick(&mut self, table: &Tensor, position: Word) -> Result<Word> {
        let fits = table.len() <= MAX_TABLE;
        ensure!(fits, "has more than {MAX_TABLE} elements, so it must be an argument in SPIR-V");
        let (ty, zero) = (self.ty(table.element())?, self.size(0));
        let mut choices =
            (0..table.len()).map(|i| self.scalar(table.get(i))).collect::<Result<Vec<_>>>()?;
        for bit in 0..table.len().next_power_of_two().ilog2() {
            let mask = self.size(1 << bit);
            let masked = self.op(Op::BitwiseAnd, self.int, &[position, mask])?;
            let is_clear = self.op(Op::IEqual, self.bool, &[masked, zero])?;
            let choose =
                |pair: &[Word]| self.op(Op::Select, ty, &[is_clear, pair[0], pair[pair.len() - 1]]);
            choices = choices.chunks(2).map(choose).collect::<Result<_>>()?;
        }
        Ok(choices.first().copied().unwrap_or(self.constant(ty, 0)))
    }

    /// `op` at `operands`, the last of which is a `from`.
    pub fn apply(
        &mut self,
        op: ScalarOp,
        operands: &[Word],
        from: ElementType,
        to: ElementType,
    ) -> Result<Word> {
        use ScalarOp::*;
        let (source, ty) = (self.ty(from)?, self.ty(to)?);
        let keeps_booleans =
            matches!(op, AndI | OrI | XOrI | Select | ExtUI | UIToFP | IndexCastUI)
                && (to != ElementType::I1 || from == to);
        let is_comparison = matches!(op, CmpF(_) | CmpI(_));
        let has_booleans = from == ElementType::I1 || to == ElementType::I1 && !is_comparison;
        let unsupported =
            |what| error!("has `{}`{what}, which is not supported in SPIR-V", op.name());
        match op {
            _ if has_booleans && !keeps_booleans => Err(unsupported(" on i1")),
            Bitcast => self.bitcast(operands[0], source, ty),
            CmpF(predicate) | CmpI(predicate) => self.compare(predicate, source, operands),
            MaximumF | MinimumF | MaxNumF | MinNumF => self.extreme(op, operands[0], operands[1]),
            Select => {
                let zero = self.size(0);
                let holds = self.op(Op::INotEqual, self.bool, &[operands[0], zero])?;
                self.op(Op::Select, ty, &[holds, operands[1], operands[2]])
            }
            // Vulkan leaves `OpSRem` undefined for negative operands.
            RemSI => {
                let quotient = self.op(Op::SDiv, ty, operands)?;
                let multiple = self.op(Op::IMul, ty, &[quotient, operands[1]])?;
                self.op(Op::ISub, ty, &[operands[0], multiple])
            }
            _ => self.listed(op, ty, operands).ok_or_else(|| unsupported(""))?,
        }
    }

    fn compare(&mut self, predicate: Predicate, ty: Word, operands: &[Word]) -> Result<Word> {
        let [less, equal, greater] = match (ty == self.float, predicate.unsigned) {
            (true, _) => [Op::FOrdLessThan, Op::FOrdEqual, Op::FOrdGreaterThan],
            (false, true) => [Op::ULessThan, Op::IEqual, Op::UGreaterThan],
            (false, false) => [Op::SLessThan, Op::IEqual, Op::SGreaterThan],
        };
        // The outcome is unordered if it is none of the others.
        let mut result = self.size(predicate.unordered.into());
        for (test, holds) in
            [(less, predicate.less), (equal, predicate.equal), (greater, predicate.greater)]
        {
            if holds != predicate.unordered {
                let (is_outcome, holds) =
                    (self.op(test, self.bool, operands)?, self.size(holds.into()));
                result = self.op(Op::Select, self.int, &[is_outcome, holds, result])?;
            }
        }
        Ok(result)
    }

    /// GLSL's own minimum and maximum leave NaNs and the order of the two zeros open.
    fn extreme(&mut self, op: ScalarOp, a: Word, b: Word) -> Result<Word> {
        let (beats, merge_signs) = match op {
            ScalarOp::MaximumF | ScalarOp::MaxNumF => (Op::FOrdGreaterThan, Op::BitwiseAnd),
            _ => (Op::FOrdLessThan, Op::BitwiseOr),
        };
        let nan_wins = matches!(op, ScalarOp::MaximumF | ScalarOp::MinimumF);
        let (int, float, bool) = (self.int, self.float, self.bool);
        let a_beats_b = self.op(beats, bool, &[a, b])?;
        let a_wins_by_nan = self.op(Op::IsNan, bool, &[if nan_wins { a } else { b }])?;
        let a_wins = self.op(Op::LogicalOr, bool, &[a_beats_b, a_wins_by_nan])?;
        let winner = self.op(Op::Select, float, &[a_wins, a, b])?;
        let bits = [self.bitcast(a, float, int)?, self.bitcast(b, float, int)?];
        let merged = self.op(merge_signs, int, &bits)?;
        let (is_tie, merged) =
            (self.op(Op::FOrdEqual, bool, &[a, b])?, self.bitcast(merged, int, float)?);
        self.op(Op::Select, float, &[is_tie, merged, winner])
    }
}

macro_rules! instructions {
    ($($op:ident $name:literal $form:expr, $ty:ty |$($operand:ident),*| $meaning:expr, $c:literal $(, $set:ident::$spirv:ident)?;)*) => {
        impl Shader {
            /// The instruction that the table has for `op`.
            fn listed(&mut self, op: ScalarOp, ty: Word, operands: &[Word]) -> Option<Result<Word>> {
                match op {
                    $($(ScalarOp::$op => Some(instructions!($set)(self, $set::$spirv, ty, operands)),)?)*
                    _ => None,
                }
            }
        }
    };
    (Op) => { Shader::op };
    (Glsl) => { Shader::glsl };
}

scalar_ops!(instructions);
