//! IREE's `cpu_data`: filling it in, and taking its word.

use crate::{Status, exports, reply};
use tilewright_spec::Features;
use tilewright_ukernels::Cpu;

/// The length of `cpu_data`. Only the first word holds features.
pub const CPU_DATA_WORDS: usize = 8;

exports!(
    /// Fills in the features that this CPU has and its operating system has enabled.
    fn tw_cpu_detect(cpu_data: *mut u64) {
        let mut words = [0; CPU_DATA_WORDS];
        words[0] = Cpu::detect().features().cpu_data();
        reply(cpu_data.cast(), words)
    }
);

/// The CPU that `cpu_data` describes.
///
/// # Safety
/// `cpu_data` must be null or readable. No kernel may run on features that this CPU lacks.
#[inline(always)]
pub(crate) unsafe fn granted(cpu_data: *const u64) -> Result<Cpu, Status> {
    Status::NULL_POINTER.unless(!cpu_data.is_null())?;
    // SAFETY: the pointer is not null, and the caller vouches for the features.
    Ok(unsafe { Cpu::assume(Features::from_cpu_data(*cpu_data)) })
}
