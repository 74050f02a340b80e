//! What a plan knows of the CPU, which is more than IREE's `cpu_data` can say.

use crate::{CPU_DATA_WORDS, Status, exports, reply};
use tilewright_matmul::Caches;
use tilewright_spec::{Features, x86};
use tilewright_ukernels::Cpu;

/// A `tw_matmul_cpu_t`.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct MatmulCpu {
    /// The features that IREE numbers.
    pub cpu_data: [u64; CPU_DATA_WORDS],
    /// Those that it does not.
    pub extra_features: u64,
    /// The size of a core's first data cache, or 0 for a common one.
    pub l1_bytes: usize,
    /// The same for its second.
    pub l2_bytes: usize,
    /// Room for later releases, which is not read.
    pub reserved: [u64; 5],
}

impl MatmulCpu {
    /// AVX-VNNI, in `extra_features`.
    pub const EXTRA_AVXVNNI: u64 = 1;
    /// The caller's word that the system has granted AMX's registers. Detection never sets it.
    pub const EXTRA_AMX_GRANTED: u64 = 2;

    const EXTRAS: [(u64, Features); 2] =
        [(Self::EXTRA_AVXVNNI, x86::AVXVNNI), (Self::EXTRA_AMX_GRANTED, x86::AMX_STATE)];

    /// The one that has these.
    pub fn describing(features: Features, Caches { l1, l2 }: Caches) -> Self {
        let mut cpu = Self { l1_bytes: l1, l2_bytes: l2, ..Self::default() };
        cpu.cpu_data[0] = features.cpu_data();
        let extras = Self::EXTRAS.into_iter().filter(|&(_, extra)| features.contains(extra));
        cpu.extra_features = extras.map(|(bit, _)| bit).sum();
        cpu
    }

    fn features(&self) -> Features {
        let given = Self::EXTRAS.into_iter().filter(|(bit, _)| self.extra_features & bit != 0);
        given.fold(Features::from_cpu_data(self.cpu_data[0]), |all, (_, extra)| all.with(extra))
    }

    /// # Safety
    /// The running CPU must have these features.
    pub(crate) unsafe fn granted(&self) -> Cpu {
        // SAFETY: the caller vouches for them.
        unsafe { Cpu::assume(self.features()) }
    }

    pub(super) fn caches(&self) -> Caches {
        let or = |bytes, common| if bytes == 0 { common } else { bytes };
        Caches {
            l1: or(self.l1_bytes, Caches::COMMON.l1),
            l2: or(self.l2_bytes, Caches::COMMON.l2),
        }
    }
}

exports!(
    /// Fills in this CPU's features and caches.
    fn tw_matmul_cpu_detect(cpu: *mut MatmulCpu) {
        reply(cpu, MatmulCpu::describing(Cpu::detect().features(), Caches::detect()))
    }
);

#[cfg(test)]
mod tests {
    use super::*;
    use tilewright_spec::catalog;

    #[test]
    fn every_feature_of_every_architecture_reaches_the_plan() {
        let caches = Caches { l1: 48 << 10, l2: 2 << 20 };
        for &(name, feature) in catalog::ARCHES.iter().flat_map(|arch| arch.features()) {
            let cpu = MatmulCpu::describing(feature, caches);
            assert_eq!((cpu.features(), cpu.caches()), (feature, caches), "{name}");
        }
    }

    #[test]
    fn zeros_mean_the_baseline_with_common_caches() {
        let cpu = MatmulCpu::default();
        assert_eq!((cpu.features(), cpu.caches()), (Features::NONE, Caches::COMMON));
    }
}
