//! Feature detection on x86-64, from CPUID and XCR0.

use core::arch::x86_64::{__cpuid_count, _xgetbv, CpuidResult};
use tilewright_spec::Features;
use tilewright_spec::x86::*;

/// The bits of XCR0 that say the OS saves a register file.
const XMM: u64 = 0;
const YMM: u64 = 0b110;
const ZMM: u64 = YMM | 0b111 << 5;
const TMM: u64 = 0b11 << 17;

/// No x86 register has a length that varies.
#[inline]
pub fn vector_bits(_: Features) -> usize {
    0
}

/// What CPUID reports, less what the operating system has not enabled.
pub fn detect() -> Features {
    let os_uses_xsave = __cpuid_count(1, 0).ecx >> 27 & 1 == 1;
    // SAFETY: OSXSAVE says that XGETBV is enabled.
    let xcr0 = if os_uses_xsave { unsafe { _xgetbv(0) } } else { 0 };
    let std_has_avx512 = cfg_select! {
        feature = "std" => std::is_x86_feature_detected!("avx512f"),
        _ => false,
    };
    decode(__cpuid_count, saved_state(xcr0, std_has_avx512))
}

/// The register files that the operating system saves. macOS leaves those of AVX-512 out of XCR0
/// until a thread first uses them, so the standard library's word counts too.
fn saved_state(xcr0: u64, std_has_avx512: bool) -> u64 {
    if std_has_avx512 { xcr0 | ZMM } else { xcr0 }
}

fn decode(cpuid: impl Fn(u32, u32) -> CpuidResult, xcr0: u64) -> Features {
    let absent = CpuidResult { eax: 0, ebx: 0, ecx: 0, edx: 0 };
    let (basic, extended) = (cpuid(1, 0).ecx, cpuid(0x8000_0001, 0).ecx);
    let seven = if cpuid(0, 0).eax >= 7 { cpuid(7, 0) } else { absent };
    let more = if seven.eax >= 1 { cpuid(7, 1).eax } else { 0 };
    let CpuidResult { ebx, ecx, edx, .. } = seven;
    #[rustfmt::skip]
    let table = [
        (SSE3, basic, 0, XMM), (SSSE3, basic, 9, XMM), (SSE4_1, basic, 19, XMM),
        (SSE4_2, basic, 20, XMM), (SSE4A, extended, 6, XMM),
        (AVX, basic, 28, YMM), (FMA, basic, 12, YMM), (F16C, basic, 29, YMM),
        (FMA4, extended, 16, YMM), (XOP, extended, 11, YMM), (AVX2, ebx, 5, YMM),
        (AVXVNNI, more, 4, YMM),
        (AVX512F, ebx, 16, ZMM), (AVX512DQ, ebx, 17, ZMM), (AVX512IFMA, ebx, 21, ZMM),
        (AVX512CD, ebx, 28, ZMM), (AVX512BW, ebx, 30, ZMM), (AVX512VL, ebx, 31, ZMM),
        (AVX512VBMI, ecx, 1, ZMM), (AVX512VBMI2, ecx, 6, ZMM), (AVX512VNNI, ecx, 11, ZMM),
        (AVX512BITALG, ecx, 12, ZMM), (AVX512VPOPCNTDQ, ecx, 14, ZMM),
        (AVX512BF16, more, 5, ZMM), (AVX512FP16, edx, 23, ZMM),
        (AMX_BF16, edx, 22, TMM), (AMX_TILE, edx, 24, TMM), (AMX_INT8, edx, 25, TMM),
    ];
    table
        .iter()
        .filter(|&&(_, word, bit, state)| word >> bit & 1 == 1 && xcr0 & state == state)
        .fold(Features::NONE, |all, &(feature, ..)| all.with(feature))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_feature_counts_only_if_the_os_saves_its_registers() {
        let everything = |_, _| CpuidResult { eax: !0, ebx: !0, ecx: !0, edx: !0 };
        let has = |xcr0| [SSE4_2, AVX2, AVX512F].map(|f| decode(everything, xcr0).contains(f));
        assert_eq!(has(0xE7), [true, true, true]);
        assert_eq!(has(0x7), [true, true, false]);
        assert_eq!(has(0x3), [true, false, false]);
        assert_eq!([false, true].map(|std| has(saved_state(0x7, std))[2]), [false, true]);
    }

    #[test]
    fn detection_agrees_with_the_standard_library() {
        macro_rules! compare {
            ($($name:tt)*) => {$(
                let feature = tilewright_spec::Arch::X86_64.feature($name).unwrap();
                assert_eq!(detect().contains(feature), std::is_x86_feature_detected!($name), $name);
            )*};
        }
        compare!("sse3" "ssse3" "sse4.1" "sse4.2" "sse4a" "avx" "fma" "f16c" "avx2" "avxvnni");
        compare!("avx512f" "avx512cd" "avx512vl" "avx512dq" "avx512bw" "avx512vnni" "avx512bf16");
    }
}
