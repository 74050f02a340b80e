//! Constants, and the `arith` and `math` ops, as SPIR-V instructions.

use rspirv::spirv::{GlslStd450Op as Glsl, Op, Word};

use super::shader::Shader;
use crate::{
    ElementType, Scalar, Tensor,
    data::{Predicate, ScalarOp},
    error::{Error, Result, ensure},
};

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
        ensure!(
            table.len() <= MAX_TABLE,
            "has more than {MAX_TABLE} elements, so it must be an argument in SPIR-V"
        );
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
        Ok(choices[0])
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
        ensure!(
            keeps_booleans || !has_booleans,
            "has `{}` on i1, which is not supported in SPIR-V",
            op.name()
        );
        let instruction = match op {
            AddF => Op::FAdd,
            SubF => Op::FSub,
            MulF => Op::FMul,
            DivF => Op::FDiv,
            NegF => Op::FNegate,
            AddI => Op::IAdd,
            SubI => Op::ISub,
            MulI => Op::IMul,
            DivSI => Op::SDiv,
            DivUI => Op::UDiv,
            RemUI => Op::UMod,
            AndI => Op::BitwiseAnd,
            OrI => Op::BitwiseOr,
            XOrI => Op::BitwiseXor,
            ShLI => Op::ShiftLeftLogical,
            ShRSI => Op::ShiftRightArithmetic,
            ShRUI => Op::ShiftRightLogical,
            SIToFP => Op::ConvertSToF,
            UIToFP => Op::ConvertUToF,
            FPToSI => Op::ConvertFToS,
            FPToUI => Op::ConvertFToU,
            ExtUI | IndexCast | IndexCastUI | Bitcast => {
                return self.bitcast(operands[0], source, ty);
            }
            CmpF(predicate) | CmpI(predicate) => return self.compare(predicate, source, operands),
            MaximumF | MinimumF | MaxNumF | MinNumF => {
                return self.extreme(op, operands[0], operands[1]);
            }
            Select => {
                let zero = self.size(0);
                let holds = self.op(Op::INotEqual, self.bool, &[operands[0], zero])?;
                return self.op(Op::Select, ty, &[holds, operands[1], operands[2]]);
            }
            // Vulkan leaves `OpSRem` undefined for negative operands.
            RemSI => {
                let quotient = self.op(Op::SDiv, ty, operands)?;
                let multiple = self.op(Op::IMul, ty, &[quotient, operands[1]])?;
                return self.op(Op::ISub, ty, &[operands[0], multiple]);
            }
            _ => return self.glsl(extended(op)?, ty, operands),
        };
        self.op(instruction, ty, operands)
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

/// The instruction of GLSL's extended set that means the same as `op`.
fn extended(op: ScalarOp) -> Result<Glsl> {
    use ScalarOp::*;
    Ok(match op {
        MaxSI => Glsl::SMax,
        MaxUI => Glsl::UMax,
        MinSI => Glsl::SMin,
        MinUI => Glsl::UMin,
        AbsF => Glsl::FAbs,
        AbsI => Glsl::SAbs,
        Ceil => Glsl::Ceil,
        Floor => Glsl::Floor,
        RoundEven => Glsl::RoundEven,
        Sqrt => Glsl::Sqrt,
        Rsqrt => Glsl::InverseSqrt,
        Exp => Glsl::Exp,
        Log => Glsl::Log,
        Tanh => Glsl::Tanh,
        Sin => Glsl::Sin,
        Cos => Glsl::Cos,
        Fma => Glsl::Fma,
        _ => {
            return Err(Error::new(format!(
                "has `{}`, which is not supported in SPIR-V",
                op.name()
            )));
        }
    })
}
