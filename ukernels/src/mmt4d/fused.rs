//! A fused multiply-add without libm, which `core` does not have.

use crate::Cpu;

/// Computes `a * b + c` with one rounding, by instruction if the CPU has one.
#[derive(Clone, Copy)]
pub struct Fused(Cpu);

impl Fused {
    pub fn new(cpu: Cpu) -> Self {
        Self(cpu)
    }

    #[inline(always)]
    pub fn multiply_add(self, a: f32, b: f32, c: f32) -> f32 {
        instruction(self.0, a, b, c).unwrap_or_else(|| software(a, b, c))
    }
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn instruction(cpu: Cpu, a: f32, b: f32, mut c: f32) -> Option<f32> {
    cpu.features().contains(tilewright_spec::x86::FMA).then(|| {
        // SAFETY: the CPU has FMA.
        unsafe {
            core::arch::asm!(
                "vfmadd231ss {}, {}, {}", inout(xmm_reg) c, in(xmm_reg) a, in(xmm_reg) b,
                options(nomem, nostack, preserves_flags),
            );
        }
        c
    })
}

#[cfg(not(target_arch = "x86_64"))]
fn instruction(_: Cpu, _: f32, _: f32, _: f32) -> Option<f32> {
    None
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
