//! Asking Linux for AMX, as a C caller does.

/// Whether this process may use AMX's registers, or runs where there is no such thing to ask for.
pub fn is_granted() -> bool {
    cfg_select! {
        all(target_os = "linux", target_arch = "x86_64") => {
            unsafe extern "C" {
                fn syscall(number: i64, ...) -> i64;
            }
            // SAFETY: arch_prctl(ARCH_REQ_XCOMP_PERM, 18) touches no memory.
            unsafe { syscall(158, 0x1023i64, 18i64) == 0 }
        }
        _ => !cfg!(target_arch = "x86_64"),
    }
}
