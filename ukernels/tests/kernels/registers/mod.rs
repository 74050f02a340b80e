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

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
pub fn are_left_so_by_a_unit(
    cpu: tilewright_ukernels::Cpu,
    family: &tilewright_spec::catalog::Family,
) {
    let unit = tilewright_ukernels::units::Unit::of(host::granted(cpu), family.ty, family.rounding)
        .unwrap();
    let (zeros, mut sums) = (vec![0u32; 1 << 14], vec![1u32; 1 << 14]);
    let input = Panels { data: zeros.as_ptr().cast(), offset: 0, strides: [0] };
    let out = Panels { data: sums.as_mut_ptr().cast(), offset: 0, strides: [0] };
    host::around_unit(&mut || {
        let _mode = unit.enter();
        // SAFETY: each buffer holds the largest tile that there is.
        unsafe { unit.run(Mmt4d { m: 1, n: 1, k: 3, accumulate: false }, [input; 2], out) };
    });
    assert_eq!(sums.iter().filter(|&&sum| sum == 0).count(), unit.tile().m0 * unit.tile().n0);
}
