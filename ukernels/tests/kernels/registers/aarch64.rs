//! AArch64 code keeps values in d8 to d15 across a call.

use std::arch::asm;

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
