//! AArch64 code keeps values in d8 to d15 across a call.

use std::arch::asm;
use tilewright_ukernels::Cpu;

/// d8 to d15 hold after `call` what they held before it.
pub fn around(mut call: &mut dyn FnMut()) {
    extern "C" fn enter(call: &mut &mut dyn FnMut()) {
        call();
    }
    let sentinels: [f64; 8] = std::array::from_fn(|index| 1234.5 + index as f64);
    let mut found = sentinels;
    // SAFETY: `enter` gets its argument as the C convention wants, and may change what that allows.
    unsafe {
        asm!(
            "bl {}",
            sym enter,
            in("x0") &raw mut call,
            inout("d8") found[0], inout("d9") found[1], inout("d10") found[2],
            inout("d11") found[3], inout("d12") found[4], inout("d13") found[5],
            inout("d14") found[6], inout("d15") found[7],
            clobber_abi("C"),
        );
    }
    assert_eq!(found, sentinels);
}

/// SME needs no permission.
pub fn granted(cpu: Cpu) -> Cpu {
    cpu
}

/// The same, and afterwards streaming mode and ZA are off, and no flag of the floats is raised. A
/// row of ZA that was left to be saved has been.
pub fn around_unit(call: &mut dyn FnMut()) {
    #[repr(C, align(16))]
    struct LazySave(*mut u8, u64);

    for is_dormant in [false, true] {
        let (row, mut saved) = ([7u8; 256], [0u8; 512]);
        let block = LazySave(saved.as_mut_ptr(), 1);
        let (modes, status, pending, bytes): (u64, u64, u64, usize);
        // SAFETY: the CPU has SME, and both arrays hold the longest row.
        unsafe {
            asm!(".arch_extension sme", "msr fpsr, xzr", "rdsvl {}, #1", out(reg) bytes);
            if is_dormant {
                asm!(".arch_extension sme", "smstart za", "ldr za[w12, 0], [{}]", "msr tpidr2_el0, {}", in(reg) &row, in(reg) &block, in("w12") 0);
            }
            around(call);
            asm!(".arch_extension sme", "mrs {}, svcr", "mrs {}, fpsr", "mrs {}, tpidr2_el0", out(reg) modes, out(reg) status, out(reg) pending);
        }
        assert_eq!([modes, status, pending], [0; 3]);
        assert_eq!(saved.iter().filter(|&&it| it == 7).count(), if is_dormant { bytes } else { 0 });
    }
}
