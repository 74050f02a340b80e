//! Finds a kernel's main loop over K, and refuses one that spills or calls.

use anyhow::{Context, Result, bail};
use tilewright_spec::Arch;

use super::listing::Instruction;

/// A loop that makes no call and stays out of the stack frame.
#[derive(Debug)]
pub struct KLoop {
    /// What the function does before the loop.
    pub before: Vec<Instruction>,
    pub body: Vec<Instruction>,
    /// How many steps along K one pass takes.
    pub steps: usize,
}

impl KLoop {
    /// The main loop is unrolled, so it is the longest in `function`.
    pub fn find(arch: Arch, function: &[Instruction]) -> Result<Self> {
        let loops = function.iter().enumerate().filter_map(|(end, branch)| {
            let target = branch.target.filter(|_| !is_call(arch, branch))?;
            let start = function[..end].iter().position(|it| it.address == target)?;
            Some(start..end + 1)
        });
        let lines = loops.max_by_key(|lines| lines.len()).context("it has no loop")?;
        let (before, body) = (function[..lines.start].to_vec(), function[lines].to_vec());
        for instruction in &body {
            if is_call(arch, instruction) {
                bail!("its K loop makes a call: `{instruction}`");
            } else if touches_frame(arch, instruction) {
                bail!("its K loop touches the stack frame: `{instruction}`");
            } else if instruction.mnemonic == "<unknown>" {
                bail!("llvm-objdump cannot read its instruction at {:#x}", instruction.address);
            }
        }
        let steps = steps(&body).context("its K loop does not end by counting down")?;
        Ok(Self { before, body, steps })
    }
}

fn is_call(arch: Arch, instruction: &Instruction) -> bool {
    let calls: &[_] = match arch {
        Arch::X86_64 => &["call"],
        Arch::Aarch64 => &["bl", "blr"],
        _ => &["jal", "jalr"],
    };
    calls.contains(&instruction.name())
}

/// Rust never gives `asm!` the stack or frame pointer, so a kernel's scratch does not count.
fn touches_frame(arch: Arch, instruction: &Instruction) -> bool {
    let pointers = match arch {
        Arch::X86_64 => ["rsp", "rbp"],
        Arch::Aarch64 => ["sp", "x29"],
        _ => ["sp", "s0"],
    };
    ["push", "pop"].contains(&instruction.name())
        || instruction.words().any(|word| pointers.contains(&word))
}

/// What the loop takes off its counter, just before it branches.
fn steps(body: &[Instruction]) -> Option<usize> {
    let [.., count_down, _] = body else { return None };
    let amount = count_down.words().last()?.strip_prefix("0x")?;
    usize::from_str_radix(amount, 16).ok()
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;
    use crate::loops::listing::Listing;

    /// Finds the loop among `lines`, which lie at the addresses 0, 1, 2 and so on.
    pub fn find(arch: Arch, lines: &[&str]) -> Result<KLoop> {
        let line = |(at, line): (_, &&str)| format!("{at:x}:\t{}\n", line.replacen(' ', "\t", 1));
        let text = String::from_iter(lines.iter().enumerate().map(line));
        KLoop::find(arch, Listing::parse(&format!("0 <f>:\n{text}")).function("f").unwrap())
    }

    /// A function whose loop of eight steps holds `line`.
    fn around(arch: Arch, line: &str) -> Result<KLoop> {
        let [frame, count_down, branch] = match arch {
            Arch::X86_64 => ["push rbx", "sub rdi, 0x8", "jge 0x1 <f+0x1>"],
            Arch::Aarch64 => ["sub sp, sp, #0x40", "subs x8, x8, #0x8", "b.ge 0x1 <f+0x1>"],
            _ => ["addi sp, sp, -0x40", "addi a0, a0, -0x8", "bgez a0, 0x1 <f+0x1>"],
        };
        find(arch, &[frame, line, count_down, branch, "ret"])
    }

    #[test]
    fn a_spill_is_caught() {
        for (arch, spill) in [
            (Arch::X86_64, "vmovups zmmword ptr [rsp + 0x40], zmm3"),
            (Arch::X86_64, "vfmadd231ps ymm0, ymm1, ymmword ptr [rbp - 0x20]"),
            (Arch::X86_64, "push rax"),
            (Arch::Aarch64, "str q0, [sp, #0x10]"),
            (Arch::Aarch64, "ldr z0, [x29, #-0x1, mul vl]"),
            (Arch::Riscv64, "fsw fa0, 0x8(sp)"),
            (Arch::Riscv64, "addi a1, s0, -0x20"),
        ] {
            let error = around(arch, spill).unwrap_err().to_string();
            assert_eq!(error, format!("its K loop touches the stack frame: `{spill}`"));
        }
    }

    #[test]
    fn a_call_is_caught() {
        for (arch, call) in [
            (Arch::X86_64, "call qword ptr [rip]"),
            (Arch::Aarch64, "bl 0x0 <f>"),
            (Arch::Aarch64, "blr x9"),
            (Arch::Riscv64, "jalr ra"),
        ] {
            let error = around(arch, call).unwrap_err().to_string();
            assert!(error.starts_with("its K loop makes a call"), "{call}: {error}");
        }
    }

    #[test]
    fn scratch_and_a_frame_outside_the_loop_are_allowed() {
        for (arch, store) in [
            (Arch::X86_64, "vmovups ymmword ptr [rsi + 0x20], ymm3"),
            (Arch::Aarch64, "str s0, [x9]"),
            (Arch::Riscv64, "fsw fs0, 0x8(a1)"),
        ] {
            let k_loop = around(arch, store).unwrap();
            assert_eq!((k_loop.body.len(), k_loop.steps), (3, 8));
        }
    }

    #[test]
    fn the_main_loop_is_the_longest() {
        let lines = ["nop", "sub rdi, 0x10", "jge 0x0 <f>", "sub rdi, 0x1", "jge 0x3 <f+0x3>"];
        assert_eq!(find(Arch::X86_64, &lines).unwrap().steps, 16);
        assert!(find(Arch::X86_64, &["jl 0x1 <f+0x1>", "ret"]).is_err());
    }
}
