//! A kernel leaves the registers as the calling convention wants them.

#[cfg_attr(target_arch = "x86_64", path = "x86.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
#[cfg_attr(target_arch = "riscv64", path = "riscv.rs")]
mod host;

use tilewright_spec::Operand;
use tilewright_ukernels::{Kernel, Mmt4d, Panels};

pub fn are_left_as_the_abi_wants(kernel: Kernel) {
    for (n, k) in [(1, 0), (1, 1), (4, 0), (4, 17)] {
        let len = |operand| kernel.tile().of(operand).iter().product::<usize>() * k.max(n);
        let [lhs, rhs, mut out] = Operand::ALL.map(|operand| vec![0u32; n * len(operand)]);
        let stride = len(Operand::Rhs) as isize;
        let [lhs, rhs] = [&lhs, &rhs].map(|data| Panels {
            data: data.as_ptr().cast(),
            offset: 0,
            strides: [stride],
        });
        let out = Panels { data: out.as_mut_ptr().cast(), offset: 0, strides: [0] };
        // SAFETY: each buffer has a word for every element of its panels.
        host::around(&mut || unsafe {
            kernel.run_unchecked(Mmt4d { m: 1, n, k, accumulate: false }, lhs, rhs, out).unwrap();
        });
    }
}
