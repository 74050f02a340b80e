//! The CPU's f32 peak: independent multiply-adds that touch no memory.

use crate::Workload;
use tilewright_ukernels::Cpu;

const ROUNDS: usize = 20_000;

/// The widest multiply-adds that `cpu` has.
pub fn workload(cpu: Cpu) -> Workload {
    let (multiply_adds, run) = host::widest(cpu);
    // SAFETY: the loop was chosen for this CPU.
    let run = Box::new(move || unsafe { run() });
    Workload { amount: (2 * ROUNDS * multiply_adds) as f64, run }
}

#[cfg(target_arch = "x86_64")]
mod host {
    use tilewright_spec::{Tier, x86};

    /// A loop of twelve independent chains, which is more than latency times ports on any core.
    macro_rules! chains {
        ($start:literal, $step:literal, $end:literal) => {
            // SAFETY: only registers that a call may change are touched.
            || unsafe {
                std::arch::asm!(
                    ".irp r, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12", $start, ".endr",
                    ".p2align 6",
                    "2:",
                    ".irp r, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11", $step, ".endr",
                    "dec rcx",
                    "jnz 2b",
                    $end,
                    inout("rcx") super::ROUNDS => _,
                    clobber_abi("sysv64"),
                )
            }
        };
    }

    /// The multiply-adds in a round, and the loop.
    pub fn widest(cpu: super::Cpu) -> (usize, unsafe fn()) {
        if cpu.features().contains(x86::AVX512F) {
            (
                12 * 16,
                chains!(
                    r"vxorps xmm\r, xmm\r, xmm\r",
                    r"vfmadd231ps zmm\r, zmm12, zmm12",
                    "vzeroupper"
                ),
            )
        } else if Tier::AVX2.runs_on(cpu.target()) {
            (
                12 * 8,
                chains!(
                    r"vxorps xmm\r, xmm\r, xmm\r",
                    r"vfmadd231ps ymm\r, ymm12, ymm12",
                    "vzeroupper"
                ),
            )
        } else {
            (
                12 * 4,
                chains!(
                    r"xorps xmm\r, xmm\r",
                    r"movaps xmm13, xmm12; mulps xmm13, xmm12; addps xmm\r, xmm13",
                    ""
                ),
            )
        }
    }
}

#[cfg(target_arch = "aarch64")]
mod host {
    /// A loop of sixteen independent chains.
    macro_rules! chains {
        ($start:literal, $step:literal) => {
            // SAFETY: only registers that a call may change are touched.
            || unsafe {
                std::arch::asm!(
                    $start,
                    ".irp r, 0, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31", r"movi v\r\().4s, 0", ".endr",
                    "2:",
                    ".irp r, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31", $step, ".endr",
                    "subs x0, x0, 1",
                    "b.ne 2b",
                    inout("x0") super::ROUNDS => _,
                    clobber_abi("C"),
                )
            }
        };
    }

    /// The multiply-adds in a round, and the loop.
    pub fn widest(cpu: super::Cpu) -> (usize, unsafe fn()) {
        match cpu.target().vector_bits {
            0 => (16 * 4, chains!("", r"fmla v\r\().4s, v0.4s, v0.4s")),
            bits => {
                (16 * bits / 32, chains!(".arch_extension sve", r"fmla z\r\().s, z0.s, z0.s[0]"))
            }
        }
    }
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod host {
    use std::hint::black_box;

    /// Few enough for the compiler to keep in scalar registers.
    const CHAINS: usize = 16;

    /// The multiply-adds in a round, and the loop.
    #[allow(unused_variables, reason = "only RISC-V has a choice")]
    pub fn widest(cpu: super::Cpu) -> (usize, unsafe fn()) {
        #[cfg(target_arch = "riscv64")]
        if let bits @ 1.. = cpu.target().vector_bits {
            // SAFETY: only registers that a call may change are touched.
            return (28 * bits / 32, || unsafe {
                std::arch::asm!(
                    ".option push", ".option arch, +v", "vsetvli a1, zero, e32, m4, ta, ma",
                    ".irp r, 0, 4, 8, 12, 16, 20, 24, 28", r"vmv.v.i v\r, 0", ".endr",
                    "2:",
                    ".irp r, 4, 8, 12, 16, 20, 24, 28", r"vfmacc.vv v\r, v0, v0", ".endr",
                    "addi a0, a0, -1", "bnez a0, 2b", ".option pop",
                    inout("a0") super::ROUNDS => _,
                    clobber_abi("C"),
                )
            });
        }
        (CHAINS, || {
            let (factor, start) = black_box((0.0f32, [0.0f32; CHAINS]));
            black_box(
                (0..super::ROUNDS)
                    .fold(start, |sums, _| sums.map(|sum| factor.mul_add(factor, sum))),
            );
        })
    }
}
