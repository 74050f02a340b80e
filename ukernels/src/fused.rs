//! A fused multiply-add, which `core` does not have.

use crate::Cpu;

/// Computes `a * b + c` with one rounding, by instruction if the CPU has one.
#[derive(Clone, Copy)]
#[allow(dead_code, reason = "only x86 has to ask")]
pub struct Fused(Cpu);

/// Gives the result, if the CPU has the instruction. The letters name its floats on x86 and on the others.
macro_rules! by_instruction {
    ($cpu:expr, $x86:literal, $others:literal, $a:ident, $b:ident, $c:ident) => {
        cfg_select! {
            target_arch = "x86_64" => {
                if $cpu.features().contains(tilewright_spec::x86::FMA) {
                    by_instruction!(concat!("vfmadd231", $x86, " {}, {}, {}"), xmm_reg, $a, $b, $c)
                }
            }
            all(target_arch = "aarch64", target_feature = "neon") => {
                by_instruction!(concat!("fmadd {0:", $others, "}, {1:", $others, "}, {2:", $others, "}, {0:", $others, "}"), vreg, $a, $b, $c)
            }
            // Linux requires the F and D extensions.
            all(target_arch = "riscv64", target_os = "linux") => {
                by_instruction!(concat!("fmadd.", $others, " {0}, {1}, {2}, {0}"), freg, $a, $b, $c)
            }
            _ => {}
        }
    };
    ($template:expr, $class:tt, $a:ident, $b:ident, $c:ident) => {{
        let mut sum = $c;
        // SAFETY: the CPU has the instruction, which touches only these registers.
        unsafe { core::arch::asm!($template, inout($class) sum, in($class) $a, in($class) $b, options(nomem, nostack)) };
        return sum;
    }};
}

#[allow(unreachable_code, reason = "some architectures always have the instruction")]
impl Fused {
    pub fn new(cpu: Cpu) -> Self {
        Self(cpu)
    }

    #[inline(always)]
    pub fn multiply_add(self, a: f32, b: f32, c: f32) -> f32 {
        by_instruction!(self.0, "ss", "s", a, b, c);
        software(a, b, c)
    }

    #[inline(always)]
    pub fn multiply_add_doubles(self, a: f64, b: f64, c: f64) -> f64 {
        by_instruction!(self.0, "sd", "d", a, b, c);
        libm::fma(a, b, c)
    }
}

/// The product is exact in f64. Rounding the sum to odd there, and then to nearest in f32, gives
/// the same as rounding once, because f64 has more than two bits to spare.
#[inline(never)]
fn software(a: f32, b: f32, c: f32) -> f32 {
    let (product, c) = (f64::from(a) * f64::from(b), f64::from(c));
    let sum = product + c;
    let from_c = sum - product;
    let lost = (product - (sum - from_c)) + (c - from_c);
    let odd = match sum.to_bits() & 1 {
        0 if lost > 0.0 => sum.next_up(),
        0 if lost < 0.0 => sum.next_down(),
        _ => sum,
    };
    odd as f32
}

#[cfg(test)]
mod tests {
    use super::software;

    #[test]
    fn software_rounds_once() {
        // Each product lies a hair from half an ulp of one of the addends, where f64 sees a tie.
        let (above, below) = (1.0 + f32::EPSILON, 1.0 - f32::EPSILON);
        let addends =
            [0.0, -0.0, 16_777_218.0, -16_777_218.0, 1e-45, 1e-40, f32::MAX, f32::INFINITY];
        for a in [above, -above, 0.0, 1e-20, 3e38, 2f32.powi(-75) * above] {
            for b in [below, -below, 1e-25, 2f32.powi(-75) * below] {
                for c in addends {
                    assert_eq!(
                        software(a, b, c).to_bits(),
                        a.mul_add(b, c).to_bits(),
                        "{a} {b} {c}"
                    );
                }
            }
        }
        assert_ne!(software(above, below, 16_777_218.0), 16_777_220.0);
    }
}
