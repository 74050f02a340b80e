//! Asks Linux by raw system calls, since there may be no libc. AArch64 and RISC-V number them alike.

use core::arch::asm;

const OPENAT: usize = 56;
const CLOSE: usize = 57;
const READ: usize = 63;
pub const PRCTL: usize = 167;

/// The words `AT_HWCAP` and `AT_HWCAP2` of the auxiliary vector, or zeros if it cannot be had.
pub fn hwcaps() -> [usize; 2] {
    const PR_GET_AUXV: usize = 0x4155_5856;
    const O_CLOEXEC: usize = 0o2_000_000;
    let mut pairs = [[0; 2]; 64];
    let (buffer, bytes) = (pairs.as_mut_ptr() as usize, size_of_val(&pairs));
    // SAFETY: the path is a C string, both calls are told the buffer's size, and the file is ours.
    unsafe {
        // Before Linux 6.4 only `/proc` has it.
        if syscall(PRCTL, [PR_GET_AUXV, buffer, bytes]) < 0
            && let path = c"/proc/self/auxv".as_ptr() as usize
            && let Ok(file) = usize::try_from(syscall(OPENAT, [0, path, O_CLOEXEC]))
        {
            syscall(READ, [file, buffer, bytes]);
            syscall(CLOSE, [file, 0, 0]);
        }
    }
    [16, 26].map(|wanted| pairs.iter().find(|[key, _]| *key == wanted).map_or(0, |pair| pair[1]))
}

/// A system call whose further arguments are zero.
///
/// # Safety
/// The arguments must be valid for the call.
pub unsafe fn syscall(number: usize, [a, b, c]: [usize; 3]) -> isize {
    let result;
    // SAFETY: the caller vouches for the arguments. Linux may discard the vector registers, as any
    // C function may.
    unsafe {
        cfg_select! {
            target_arch = "aarch64" => asm!(
                "svc 0",
                inlateout("x0") a => result,
                in("x1") b, in("x2") c, in("x3") 0usize, in("x4") 0usize, in("x8") number,
                clobber_abi("C"),
                options(nostack),
            ),
            _ => asm!(
                "ecall",
                inlateout("a0") a => result,
                in("a1") b, in("a2") c, in("a3") 0usize, in("a4") 0usize, in("a7") number,
                clobber_abi("C"),
                options(nostack),
            ),
        }
    }
    result
}
