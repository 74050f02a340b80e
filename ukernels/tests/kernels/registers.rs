//! A kernel leaves the registers as the calling convention wants them.

use std::arch::asm;
use tilewright_spec::Operand;
use tilewright_ukernels::{Kernel, Mmt4d, Panels};

pub fn are_left_as_the_abi_wants(kernel: Kernel) {
    for (n, k) in [(1, 0), (1, 1), (4, 0), (4, 17)] {
        let len = |operand| kernel.tile().of(operand).iter().product::<usize>() * k.max(n);
        let [lhs, rhs, mut out] = Operand::ALL.map(|operand| vec![0u32; n * len(operand)]);
        let stride = len(Operand::Rhs) as isize;
        let [lhs, rhs] =
            [&lhs, &rhs].map(|data| Panels { data: data.as_ptr().cast(), offset: 0, stride });
        let out = Panels { data: out.as_mut_ptr().cast(), offset: 0, stride: 0 };
        // SAFETY: each buffer has a word for every element of its panels.
        around(&mut || unsafe {
            kernel.run_unchecked(Mmt4d { m: 1, n, k, accumulate: false }, lhs, rhs, out).unwrap();
        });
    }
}

/// The upper halves of the vector registers are clean after `call`.
#[cfg(target_arch = "x86_64")]
fn around(call: &mut dyn FnMut()) {
    if !is_x86_feature_detected!("avx") {
        return call();
    }
    // SAFETY: the CPU has AVX.
    unsafe { asm!("vzeroupper", clobber_abi("C")) };
    call();
    let mut upper_halves = [[0u64; 2]; 16];
    // SAFETY: the CPU has AVX, and the array has room for every store.
    unsafe {
        asm!(
            ".irp r, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
            r"vextractf128 [{} + 16 * \r], ymm\r, 1",
            ".endr",
            in(reg) &mut upper_halves,
        );
    }
    assert_eq!(upper_halves, [[0; 2]; 16]);
}

#[cfg(not(target_arch = "x86_64"))]
fn around(call: &mut dyn FnMut()) {
    call();
}
