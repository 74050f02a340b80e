//! Where complaints go.

use std::ffi::c_int;
use std::fmt::Display;
use std::io::{self, Write};

use crate::arguments::Argument;

/// It takes a routine's name, the place of its bad argument, and the length of the name.
type Handler = unsafe extern "C" fn(*const u8, *const c_int, usize);

// Stable Rust has no weak reference. The linker leaves this word null if nothing defines `xerbla_`.
#[cfg(target_os = "linux")]
std::arch::global_asm!(
    ".weak xerbla_",
    ".pushsection .data.rel.ro.tilewright_xerbla, \"aw\"",
    ".balign 8",
    ".globl tilewright_xerbla",
    ".hidden tilewright_xerbla",
    "tilewright_xerbla: .dc.a xerbla_",
    ".popsection",
);

#[cfg(target_os = "linux")]
unsafe extern "C" {
    #[link_name = "tilewright_xerbla"]
    safe static XERBLA: Option<Handler>;
}

#[cfg(not(target_os = "linux"))]
static XERBLA: Option<Handler> = None;

/// Tells the program's `xerbla_` of a bad argument, or else standard error.
#[cold]
pub fn bad(routine: &str, Argument(place, name): Argument) {
    match XERBLA {
        // SAFETY: BLAS gives it this signature.
        Some(xerbla) => unsafe { xerbla(routine.as_ptr(), &place, routine.len()) },
        None => say(format_args!("{routine}was called with an invalid `{name}`")),
    }
}

/// A program whose standard error is closed goes on.
#[cold]
pub fn say(message: impl Display) {
    _ = writeln!(io::stderr(), "tilewright: {message}");
}
