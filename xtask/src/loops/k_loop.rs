//! Finds a kernel's main loop over K, and refuses one that spills or calls.

use std::ops::Range;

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
    /// The main loop is unrolled, so it is the longest in `function` that holds no other.
    pub fn find(arch: Arch, function: &[Instruction]) -> Result<Self> {
        let loops = function.iter().enumerate().filter_map(|(end, branch)| {
            let target = branch.target.filter(|_| !is_call(arch, branch))?;
            let start = function[..end].iter().position(|it| it.address == target)?;
            Some(start..end + 1)
        });
        let loops = Vec::from_iter(loops);
        let is_inner = |it: &&Range<usize>| !loops.iter().any(|inner| it.contains(&inner.end));
        let lines = loops
            .iter()
            .filter(is_inner)
            .cloned()
            .max_by_key(|lines| lines.len())
            .context("it has no loop")?;
        let (before, body) = (function[..lines.start].to_vec(), function[lines].to_vec());
        let pointers = frame_pointers(arch, &before);
        for instruction in &body {
            if is_call(arch, instruction) {
                bail!("its K loop makes a call: `{instruction}`");
            } else if touches_frame(&pointers, instruction) {
                bail!("its K loop touches the stack frame: `{instruction}`");
            } else if instruction.mnemonic == "<unknown>" {
                bail!("llvm-objdump cannot read its instruction at {:#x}", instruction.address);
            }
        }
        let steps = steps(&body).context("its K loop does not end by counting down")?;
        Ok(Self { before, body, steps })
    }

    /// Whether it multiplies on a matrix unit at least as often as it loads a tile or a vector.
    pub fn keeps_a_unit_busy(&self) -> bool {
        let count = |names: [&str; 2]| {
            self.body.iter().filter(|it| names.iter().any(|name| it.name().contains(name))).count()
        };
        (1..=count(["tdp", "mopa"])).contains(&count(["tileload", "ld1"]))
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

/// The stack pointer, and the frame pointer if `prologue` sets one up. Without a frame, that is a
/// register like any other. A kernel's scratch has a pointer of its own, so it does not count.
fn frame_pointers(arch: Arch, prologue: &[Instruction]) -> Vec<&'static str> {
    let [frame, stack] = match arch {
        Arch::X86_64 => ["rbp", "rsp"],
        Arch::Aarch64 => ["x29", "sp"],
        _ => ["s0", "sp"],
    };
    let sets_up = |it: &Instruction| {
        ["mov", "add", "addi"].contains(&it.name()) && it.words().take(2).eq([frame, stack])
    };
    if prologue.iter().any(sets_up) { vec![stack, frame] } else { vec![stack] }
}

fn touches_frame(pointers: &[&str], instruction: &Instruction) -> bool {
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
            Arch::X86_64 => ["mov rbp, rsp", "sub rdi, 0x8", "jge 0x1 <f+0x1>"],
            Arch::Aarch64 => ["add x29, sp, #0x40", "subs x8, x8, #0x8", "b.ge 0x1 <f+0x1>"],
            _ => ["addi s0, sp, 0x40", "addi a0, a0, -0x8", "bgez a0, 0x1 <f+0x1>"],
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
    fn the_frame_pointer_is_free_in_a_function_without_a_frame() {
        let lines = ["sd s0, 0x8(sp)", "lb s0, 0x1(a7)", "addi a0, a0, -0x1", "bgez a0, 0x1 <f>"];
        assert!(find(Arch::Riscv64, &lines).is_ok());
    }

    #[test]
    fn the_main_loop_is_the_longest() {
        let lines = ["nop", "sub rdi, 0x10", "jge 0x0 <f>", "sub rdi, 0x1", "jge 0x3 <f+0x3>"];
        assert_eq!(find(Arch::X86_64, &lines).unwrap().steps, 16);
        assert!(find(Arch::X86_64, &["jl 0x1 <f+0x1>", "ret"]).is_err());
    }
}
