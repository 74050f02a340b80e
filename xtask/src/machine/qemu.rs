//! QEMU's user mode, which runs a Linux program of another architecture on this kernel.

use std::ffi::OsString;
use std::path::Path;

use tilewright_spec::Arch;

use crate::Target;

/// A CPU with every vector extension that we use. It fills agnostic lanes with ones, so that a
/// kernel which counts on their keeping a value fails.
pub(super) const RVV: &str = "rv64,v=true,zfh=true,zvfh=true,zfbfmin=true,zvfbfmin=true,\
    zvfbfwma=true,rvv_ta_all_1s=true,rvv_ma_all_1s=true";

/// The words to put before a program, for the QEMU under `root`.
pub(super) fn command_line(
    root: &Path,
    target: &Target,
    cpu: &str,
    vector_bits: Option<usize>,
) -> Vec<OsString> {
    let arch = Arch::of_triple(target.triple());
    let cpu = match (vector_bits, arch) {
        (None, _) => cpu.into(),
        (Some(bits), Arch::Aarch64) => format!(
            "{cpu},sve-default-vector-length={},sme-default-vector-length={},sme_fa64=off",
            bits / 8,
            streaming_bits(bits) / 8
        ),
        (Some(bits), _) => format!("{cpu},vlen={bits}"),
    };
    let qemu = root.join(format!("usr/bin/qemu-{arch}"));
    // Debian's cross packages have the loader and the C library here.
    let libraries = format!("/usr/{arch}-linux-gnu");
    vec![qemu.into(), "-L".into(), libraries.into(), "-cpu".into(), cpu.into()]
}

/// The length of SME's registers on a machine with SVE. The two differ, so that a kernel which takes
/// one for the other fails. Without `sme_fa64`, so does one that uses NEON in streaming mode.
fn streaming_bits(vector_bits: usize) -> usize {
    match vector_bits {
        128 => 512,
        256 => 128,
        _ => 2048,
    }
}
