//! What compiled Rust expects of its surroundings, for the sealed archive, which has none.
//!
//! The optimizer turns a copying loop into a call of `memcpy` everywhere but in the function of
//! that name, and likewise for `memset`. So their loops must stay in their own bodies.

use core::ffi::{c_int, c_void};

/// The bytes that one turn of a loop moves: a cache line.
const LINE: usize = 64;

/// Calls `$put::<T>(state, at)` for words of `T` that together cover `0..$len`. Words overlap
/// at the end, where a loop over the remaining bytes would be slower.
macro_rules! cover {
    ($len:ident, $put:ident($($state:ident),*)) => {
        match $len {
            0 => {}
            1..4 => cover!($put($($state),*), u8: 0, $len / 2, $len - 1),
            4..8 => cover!($put($($state),*), u32: 0, $len - 4),
            8..16 => cover!($put($($state),*), u64: 0, $len - 8),
            16..32 => cover!($put($($state),*), Vector: 0, $len - 16),
            32..=LINE => cover!($put($($state),*), Vector: 0, 16, $len - 32, $len - 16),
            _ => {
                let (mut at, last) = (0, $len - LINE);
                while at < last {
                    cover!($put($($state),*), Vector: at, at + 16, at + 32, at + 48);
                    at += LINE;
                }
                cover!($put($($state),*), Vector: last, last + 16, last + 32, last + 48);
            }
        }
    };
    ($put:ident($($state:ident),*), $word:ty: $($at:expr),*) => {{
        let put = |at| $put::<$word>($($state,)* at);
        $(put($at);)*
    }};
}

/// Sixteen bytes, in one register where every CPU of the architecture has such a one.
type Vector = cfg_select! {
    target_arch = "x86_64" => core::arch::x86_64::__m128i,
    _ => u128,
};

#[inline(always)]
unsafe fn copy<T>(to: *mut c_void, from: *const c_void, at: usize) {
    // SAFETY: the caller has a `T` at this offset of both.
    unsafe {
        to.byte_add(at).cast::<T>().write_unaligned(from.byte_add(at).cast::<T>().read_unaligned());
    }
}

#[inline(always)]
unsafe fn fill<T>(to: *mut c_void, pattern: u128, at: usize) {
    // SAFETY: the caller has a `T` at this offset, and no `T` is wider than the pattern.
    unsafe { to.byte_add(at).cast::<T>().write_unaligned(core::mem::transmute_copy(&pattern)) }
}

#[cfg_attr(sealed, unsafe(no_mangle))]
unsafe extern "C" fn memcpy(to: *mut c_void, from: *const c_void, len: usize) -> *mut c_void {
    // SAFETY: every word lies within `len` bytes, which the caller has at both addresses.
    unsafe { cover!(len, copy(to, from)) };
    to
}

#[cfg_attr(sealed, unsafe(no_mangle))]
unsafe extern "C" fn memset(to: *mut c_void, byte: c_int, len: usize) -> *mut c_void {
    let pattern = u128::from_ne_bytes([byte as u8; 16]);
    // SAFETY: every word lies within `len` bytes, which the caller has.
    unsafe { cover!(len, fill(to, pattern)) };
    to
}

/// Arguments are checked before any work, so only a bug in the library gets here.
#[cfg(sealed)]
#[panic_handler]
fn trap(_: &core::panic::PanicInfo) -> ! {
    use core::arch::asm;
    // SAFETY: each instruction raises an exception, and does nothing else.
    unsafe {
        cfg_select! {
            target_arch = "x86_64" => asm!("ud2", options(noreturn)),
            any(target_arch = "riscv32", target_arch = "riscv64") => {
                asm!("unimp", options(noreturn))
            }
            any(target_arch = "aarch64", target_arch = "arm") => asm!("udf #0", options(noreturn)),
            _ => loop {},
        }
    }
}

/// The unwind tables of the compiler's builtins name this. Nothing unwinds, so nothing calls it.
#[cfg(sealed)]
#[unsafe(no_mangle)]
extern "C" fn rust_eh_personality() -> ! {
    unreachable!()
}

#[cfg(test)]
mod tests {
    use super::*;

    const SIZE: usize = 5 * LINE;

    fn ranges() -> impl Iterator<Item = (usize, usize)> {
        (0..17).flat_map(|start| (0..=4 * LINE).map(move |len| (start, len)))
    }

    #[test]
    fn memcpy_copies_exactly_its_range() {
        let from: [u8; SIZE] = core::array::from_fn(|i| (i % 255) as u8 + 1);
        for (start, len) in ranges() {
            let (mut actual, mut expected) = ([0; SIZE], [0; SIZE]);
            expected[start..][..len].copy_from_slice(&from[3..][..len]);
            let to = actual[start..].as_mut_ptr().cast();
            // SAFETY: the slices above have just been checked to hold `len` bytes.
            assert_eq!(unsafe { memcpy(to, from[3..].as_ptr().cast(), len) }, to);
            assert_eq!(actual, expected);
        }
    }

    #[test]
    fn memset_fills_exactly_its_range_with_the_low_byte() {
        for (start, len) in ranges() {
            let (mut actual, mut expected) = ([0u8; SIZE], [0; SIZE]);
            expected[start..][..len].fill(0xA7);
            let to = actual[start..].as_mut_ptr().cast();
            // SAFETY: the slice above has just been checked to hold `len` bytes.
            assert_eq!(unsafe { memset(to, 0x3A7, len) }, to);
            assert_eq!(actual, expected);
        }
    }
}
