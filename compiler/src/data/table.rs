//! The ops of `arith` and `math`, with one row each for the interpreter and for every back end.
//!
//! Each is total. Where MLIR leaves a result undefined, a division by zero gives 0 and a shift by
//! the whole width shifts every bit out.

/// Calls the macro `$then` with the table. A row has an op's name and its types; its meaning, on
/// operands that are read as one [`Repr`](super::Repr); its C; and any SPIR-V instruction.
///
/// Floats are computed in f64 and then rounded, which gives the basic operations their correctly
/// rounded results. The system's `exp` and the like could give other bits on another machine.
/// An op that is a [`Function`](tilewright_spec::Function) runs the kernels' code for an f32, in C too.
///
/// In C the operands are `$a`, `$b` and `$c` as they are stored, `$u` and `$v` as unsigned, `$s` and
/// `$t` as signed, and `$x`, `$y` and `$z` as floats. `$f` and `$w` end the name of a function for floats.
macro_rules! scalar_ops {
    ($then:ident) => { $then! {
        AddF "arith.addf" FLOATS, f64 |a, b| a + b, "$x + $y", Op::FAdd;
        SubF "arith.subf" FLOATS, f64 |a, b| a - b, "$x - $y", Op::FSub;
        MulF "arith.mulf" FLOATS, f64 |a, b| a * b, "$x * $y", Op::FMul;
        DivF "arith.divf" FLOATS, f64 |a, b| a / b, "$x / $y", Op::FDiv;
        NegF "arith.negf" FLOATS, f64 |a| -a, "-$x", Op::FNegate;
        MaximumF "arith.maximumf" FLOATS, f64 |a, b| greater(a, b, a), "maximum_$w($x, $y)";
        MinimumF "arith.minimumf" FLOATS, f64 |a, b| -greater(-a, -b, a), "minimum_$w($x, $y)";
        MaxNumF "arith.maxnumf" FLOATS, f64 |a, b| greater(a, b, b), "maxnum_$w($x, $y)";
        MinNumF "arith.minnumf" FLOATS, f64 |a, b| -greater(-a, -b, b), "minnum_$w($x, $y)";
        AddI "arith.addi" INTEGERS, u64 |a, b| a.wrapping_add(b), "$u + $v", Op::IAdd;
        SubI "arith.subi" INTEGERS, u64 |a, b| a.wrapping_sub(b), "$u - $v", Op::ISub;
        MulI "arith.muli" INTEGERS, u64 |a, b| a.wrapping_mul(b), "$u * $v", Op::IMul;
        DivSI "arith.divsi" INTEGERS, i64 |a, b| by(a, b, i64::wrapping_div), "divsi($s, $t)", Op::SDiv;
        DivUI "arith.divui" INTEGERS, u64 |a, b| by(a, b, u64::wrapping_div), "divui($a, $b)", Op::UDiv;
        CeilDivUI "arith.ceildivui" INTEGERS, u64 |a, b| by(a, b, u64::div_ceil), "ceildivui($a, $b)";
        RemSI "arith.remsi" INTEGERS, i64 |a, b| by(a, b, i64::wrapping_rem), "remsi($s, $t)";
        RemUI "arith.remui" INTEGERS, u64 |a, b| by(a, b, u64::wrapping_rem), "remui($a, $b)", Op::UMod;
        MaxSI "arith.maxsi" INTEGERS, i64 |a, b| a.max(b), "$s > $t ? $a : $b", Glsl::SMax;
        MaxUI "arith.maxui" INTEGERS, u64 |a, b| a.max(b), "$a > $b ? $a : $b", Glsl::UMax;
        MinSI "arith.minsi" INTEGERS, i64 |a, b| a.min(b), "$s < $t ? $a : $b", Glsl::SMin;
        MinUI "arith.minui" INTEGERS, u64 |a, b| a.min(b), "$a < $b ? $a : $b", Glsl::UMin;
        AndI "arith.andi" INTEGERS, u64 |a, b| a & b, "$a & $b", Op::BitwiseAnd;
        OrI "arith.ori" INTEGERS, u64 |a, b| a | b, "$a | $b", Op::BitwiseOr;
        XOrI "arith.xori" INTEGERS, u64 |a, b| a ^ b, "$a ^ $b", Op::BitwiseXor;
        ShLI "arith.shli" INTEGERS, u64 |a, b| a.unbounded_shl(places(b)), "shli($a, $b)",
            Op::ShiftLeftLogical;
        ShRSI "arith.shrsi" INTEGERS, i64 |a, b| a.unbounded_shr(places(b)), "shrsi($s, $b)",
            Op::ShiftRightArithmetic;
        ShRUI "arith.shrui" INTEGERS, u64 |a, b| a.unbounded_shr(places(b)), "shrui($a, $b)",
            Op::ShiftRightLogical;
        Select "arith.select" Form::Select, Scalar |a, b, c| [c, b][a.bits() as usize], "$a ? $b : $c";
        ExtF "arith.extf" Convert(Float, Float, Some(Less)), f64 |a| a, "$x";
        ExtSI "arith.extsi" Convert(Integer, Integer, Some(Less)), i64 |a| a, "$s";
        ExtUI "arith.extui" Convert(Integer, Integer, Some(Less)), u64 |a| a, "$a", Op::CopyObject;
        TruncF "arith.truncf" Convert(Float, Float, Some(Greater)), f64 |a| a, "$x";
        TruncI "arith.trunci" Convert(Integer, Integer, Some(Greater)), u64 |a| a, "$a", Op::CopyObject;
        SIToFP "arith.sitofp" Convert(Integer, Float, None), i64 |a| a, "$s", Op::ConvertSToF;
        UIToFP "arith.uitofp" Convert(Integer, Float, None), u64 |a| a, "$a", Op::ConvertUToF;
        FPToSI "arith.fptosi" Convert(Float, Integer, None), f64 |a| a, "truncated($x)", Op::ConvertFToS;
        FPToUI "arith.fptoui" Convert(Float, Integer, None), f64 |a| a, "truncated($x)", Op::ConvertFToU;
        IndexCast "arith.index_cast" Convert(Integer, Integer, None), i64 |a| a, "$s", Op::CopyObject;
        IndexCastUI "arith.index_castui" Convert(Integer, Integer, None), u64 |a| a, "$a", Op::CopyObject;
        Bitcast "arith.bitcast" Convert(Any, Any, Some(Equal)), Scalar |a| a, "$a";
        AbsF "math.absf" FLOATS, f64 |a| a.abs(), "fabs$f($x)", Glsl::FAbs;
        AbsI "math.absi" INTEGERS, i64 |a| a.wrapping_abs(), "$s < 0 ? -$u : $u", Glsl::SAbs;
        Ceil "math.ceil" FLOATS, f64 |a| a.ceil(), "ceil$f($x)", Glsl::Ceil;
        Floor "math.floor" FLOATS, f64 |a| a.floor(), "floor$f($x)", Glsl::Floor;
        Round "math.round" FLOATS, f64 |a| a.round(), "round$f($x)";
        RoundEven "math.roundeven" FLOATS, f64 |a| a.round_ties_even(), "rint$f($x)", Glsl::RoundEven;
        Sqrt "math.sqrt" FLOATS, f64 |a| a.sqrt(), "sqrt$f($x)", Glsl::Sqrt;
        Rsqrt "math.rsqrt" FLOATS, Scalar |a| 1.0 / root(a), "1 / sqrt$f($x)", Glsl::InverseSqrt;
        Exp "math.exp" FLOATS, Scalar |a| function(a, Function::Exp, libm::exp), "exp($x)", Glsl::Exp;
        Log "math.log" FLOATS, f64 |a| libm::log(a), "log($x)", Glsl::Log;
        Erf "math.erf" FLOATS, Scalar |a| function(a, Function::Erf, libm::erf), "erf($x)";
        Tanh "math.tanh" FLOATS, Scalar |a| function(a, Function::Tanh, libm::tanh), "tanh($x)", Glsl::Tanh;
        Sin "math.sin" FLOATS, f64 |a| libm::sin(a), "sin($x)", Glsl::Sin;
        Cos "math.cos" FLOATS, f64 |a| libm::cos(a), "cos($x)", Glsl::Cos;
        PowF "math.powf" FLOATS, f64 |a, b| libm::pow(a, b), "pow($x, $y)";
        Fma "math.fma" FLOATS, Scalar |a, b, c| fused([a, b, c]), "fma$f($x, $y, $z)", Glsl::Fma;
    } };
}
pub(crate) use scalar_ops;
