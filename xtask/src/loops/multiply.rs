//! The instruction that does a loop's products, and a loop of nothing else to compare it with.

use anyhow::{Context, Result};
use regex_lite::{Captures, Regex};
use std::sync::LazyLock;

use super::k_loop::KLoop;
use super::listing::Instruction;

/// Each multiply, and how many products it makes for a lane of its result. x86's lanes are 32 bits, or 64 for f64.
#[rustfmt::skip]
const PRODUCTS: &[(&str, usize)] = &[
    ("mulps", 1), ("vfmadd231ps", 1), ("pmaddwd", 2), ("vpmaddwd", 2), ("vpmaddubsw", 4),
    ("mulpd", 1), ("vfmadd231pd", 1), ("vpdpwssd", 2), ("vpdpbusd", 4), ("vdpbf16ps", 2),
    ("fmla", 1), ("fmlal", 1), ("smlal", 1), ("sdot", 4), ("smmla", 8), ("bfmmla", 4),
    ("vfmacc", 1), ("vfwmacc", 1), ("vfwmaccbf16", 1), ("vwmacc", 1),
];

/// The multiplies that do not accumulate, and the addition that makes a multiply-add of each.
const ADDITIONS: &[(&str, &str)] = &[
    ("mulps", "addps"),
    ("mulpd", "addpd"),
    ("pmaddwd", "paddd"),
    ("vpmaddwd", "vpaddd"),
    ("vpmaddubsw", "vpaddw"),
];

static REGISTER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\b([xyz]mm|v|z)\d+").unwrap());

/// The commonest multiply of a loop.
pub struct Multiply<'a> {
    instruction: &'a Instruction,
    /// RVV's `vsetvli` that it runs under.
    setting: Option<&'a Instruction>,
    result: Vector,
    /// The products that one of them makes, with scalable vectors at 128 bits.
    products: usize,
    /// How many of them the loop has.
    pub count: usize,
}

/// The kind of register that a multiply writes.
struct Vector {
    lanes: usize,
    /// How many registers make one.
    group: usize,
    /// How many registers there are.
    registers: usize,
}

impl<'a> Multiply<'a> {
    pub fn of(k_loop: &'a KLoop) -> Result<Self> {
        let body = &k_loop.body;
        let uses = |name| Vec::from_iter((0..body.len()).filter(|&at| stem(&body[at]) == name));
        let (uses, per_lane) = PRODUCTS
            .iter()
            .map(|&(name, per_lane)| (uses(name), per_lane))
            .filter(|(uses, _)| !uses.is_empty())
            .max_by_key(|(uses, per_lane)| uses.len() * per_lane)
            .context("its K loop has none of the multiplies in xtask/src/loops/multiply.rs")?;
        // Bias terms, which may have another form, come before or after a step's products. If
        // only some multiplies read memory, one of those shows both forms.
        let from_memory = uses.iter().find(|&&at| body[at].operands.contains(" ptr "));
        let (count, typical) = (uses.len(), *from_memory.unwrap_or(&uses[uses.len() / 3]));
        let (instruction, setting) = (&body[typical], setting(k_loop, typical));
        let result = Vector::written_by(instruction, setting)
            .with_context(|| format!("cannot tell how many lanes `{instruction}` has"))?;
        Ok(Self { instruction, setting, products: per_lane * result.lanes, result, count })
    }

    /// How many of them it takes to make `products`. Any more in the loop sum bias terms.
    pub fn needed_for(&self, products: usize) -> f64 {
        products as f64 / self.products as f64
    }

    /// Loops of the multiply alone: on registers, and also as the kernel has it, if that reads
    /// memory. The faster is the peak, for a model may rate the two forms differently.
    pub fn peak(&self) -> Peak {
        let written = &self.instruction.operands;
        let on_registers = written
            .rsplit_once(", ")
            .filter(|(_, last)| last.contains(" ptr "))
            .map(|(rest, _)| format!("{rest}, {}0", &rest[..3]));
        let copies = 4 * (self.result.registers / self.result.group - 1);
        let forms = on_registers.iter().chain([written]).map(|form| self.repeated(form, copies));
        Peak { forms: forms.collect(), copies }
    }

    /// All copies read register 0, and take turns to write the others.
    fn repeated(&self, operands: &str, copies: usize) -> Code {
        let multiply = self.instruction.mnemonic.as_str();
        let addition = ADDITIONS.iter().find(|(name, _)| *name == multiply);
        let mnemonics = Vec::from_iter([multiply].into_iter().chain(addition.map(|it| it.1)));
        let Vector { group, registers, .. } = self.result;
        let results = (group..registers).step_by(group).cycle();
        let lines = mnemonics.iter().cycle().zip(results).map(|(mnemonic, result)| {
            let mut numbers = [result].into_iter();
            let renumber =
                |found: &Captures| format!("{}{}", &found[1], numbers.next().unwrap_or(0));
            format!("{mnemonic} {}\n", REGISTER.replace_all(operands, renumber))
        });
        Code::new(self.setting, lines.take(copies * mnemonics.len()).collect())
    }
}

impl Vector {
    fn written_by(multiply: &Instruction, setting: Option<&Instruction>) -> Option<Self> {
        let single = |lanes, registers| Some(Self { lanes, group: 1, registers });
        let (mut words, lane) =
            (multiply.words(), if multiply.name().ends_with("pd") { 8 } else { 4 });
        match (words.next()?.trim_end_matches(char::is_numeric), words.next()?) {
            ("xmm", _) => single(16 / lane, 16),
            ("ymm", _) => single(32 / lane, 16),
            ("zmm", _) => single(64 / lane, 32),
            (_, "2d" | "d") => single(2, 32),
            (_, "4s" | "s") => single(4, 32),
            (_, "8h" | "h") => single(8, 32),
            _ => {
                let number =
                    |prefix| setting?.words().find_map(|it| it.strip_prefix(prefix)?.parse().ok());
                let bits: usize = number("e")?;
                let lanes = 128 * number("m").unwrap_or(1) / number("mf").unwrap_or(1) / bits;
                let widens = stem(multiply).contains('w');
                let group = (lanes * bits * if widens { 2 } else { 1 }).div_ceil(128);
                Some(Self { lanes, group, registers: 32 })
            }
        }
    }
}

/// A multiply's name without RVV's kinds of operand, or the `2` of NEON's upper halves.
fn stem(instruction: &Instruction) -> &str {
    instruction.name().split('.').next().unwrap_or_default().trim_end_matches('2')
}

/// The `vsetvli` that holds at a line of the loop.
fn setting(k_loop: &KLoop, line: usize) -> Option<&Instruction> {
    k_loop.before.iter().chain(&k_loop.body[..line]).rfind(|it| it.name().starts_with("vset"))
}

/// Loops of multiplies alone.
pub struct Peak {
    pub forms: Vec<Code>,
    /// How many multiplies each has.
    pub copies: usize,
}

/// A loop as llvm-mca reads it. The `vsetvli` before it tells the model how long its vectors are.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Code(pub String);

impl Code {
    pub fn of(k_loop: &KLoop) -> Self {
        Self::new(setting(k_loop, 0), k_loop.body.iter().map(|it| format!("{it}\n")).collect())
    }

    fn new(setting: Option<&Instruction>, body: String) -> Self {
        let setting = setting.map(Instruction::to_string).unwrap_or_default();
        Self(format!("{setting}\n# LLVM-MCA-BEGIN\n{body}# LLVM-MCA-END\n"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::loops::k_loop::tests::find;
    use tilewright_spec::Arch;

    fn x86(body: &[&str]) -> KLoop {
        find(Arch::X86_64, &[body, &["sub rdi, 0x1", "jge 0x0 <f>"]].concat()).unwrap()
    }

    fn first_copies(k_loop: &KLoop) -> Vec<String> {
        let forms = Multiply::of(k_loop).unwrap().peak().forms;
        forms.iter().flat_map(|code| code.0.lines().skip(2).take(2).map(Into::into)).collect()
    }

    #[test]
    fn a_bias_term_does_not_count() {
        let k_loop = x86(&["vpdpbusd zmm0, zmm1, zmm2"; 3]);
        assert_eq!(Multiply::of(&k_loop).unwrap().needed_for(2 * 16 * 4), 2.0);
    }

    #[test]
    fn a_multiply_from_memory_is_tried_on_registers_too() {
        let k_loop = x86(&["vfmadd231ps zmm7, zmm9, dword ptr [rax + 0x4]{1to16}"]);
        let expected = [
            "vfmadd231ps zmm1, zmm0, zmm0",
            "vfmadd231ps zmm2, zmm0, zmm0",
            "vfmadd231ps zmm1, zmm0, dword ptr [rax + 0x4]{1to16}",
            "vfmadd231ps zmm2, zmm0, dword ptr [rax + 0x4]{1to16}",
        ];
        assert_eq!(first_copies(&k_loop), expected);
    }

    #[test]
    fn a_multiply_that_does_not_accumulate_has_its_addition() {
        let k_loop = x86(&["pmaddwd xmm3, xmm4"]);
        assert_eq!(first_copies(&k_loop), ["pmaddwd xmm1, xmm0", "paddd xmm2, xmm0"]);
    }

    #[test]
    fn rvv_takes_its_lanes_from_the_setting_before_the_loop() {
        let setting = "vsetvli zero, a1, e16, m2, ta, ma";
        let lines = [setting, "vwmacc.vx v4, a2, v2", "addi a0, a0, -0x1", "bgez a0, 0x1 <f+0x1>"];
        let k_loop = find(Arch::Riscv64, &lines).unwrap();
        assert_eq!(Multiply::of(&k_loop).unwrap().products, 16);
        assert_eq!(first_copies(&k_loop), ["vwmacc.vx v4, a2, v0", "vwmacc.vx v8, a2, v0"]);
        assert!(Code::of(&k_loop).0.starts_with(setting));
    }
}
