//! The sizes of the caches that a plan blocks for.

/// The bytes in one core's data caches. They decide speed and workspace, and never the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Caches {
    /// The first level.
    pub l1: usize,
    /// The second level.
    pub l2: usize,
}

impl Caches {
    /// What is assumed where the CPU cannot be asked.
    pub const COMMON: Self = Self { l1: 32 << 10, l2: 512 << 10 };

    /// The running CPU's caches.
    pub fn detect() -> Self {
        fn ask() -> Caches {
            let Caches { l1, l2 } = Caches::COMMON;
            Caches { l1: data_cache(1).unwrap_or(l1), l2: data_cache(2).unwrap_or(l2) }
        }
        // In a virtual machine, asking takes microseconds.
        #[cfg(feature = "std")]
        static DETECTED: std::sync::LazyLock<Caches> = std::sync::LazyLock::new(ask);
        cfg_select! {
            feature = "std" => *DETECTED,
            _ => ask(),
        }
    }

    /// The same, within the sizes that blocking makes sense for. A very large L2 is a shared one.
    pub(crate) fn within_reason(self) -> Self {
        Self { l1: self.l1.clamp(4 << 10, 128 << 10), l2: self.l2.clamp(16 << 10, 2 << 20) }
    }
}

/// Intel lists its caches in CPUID's leaf 4, and AMD, in the same form, in leaf 0x8000001D.
#[cfg(target_arch = "x86_64")]
fn data_cache(level: u32) -> Option<usize> {
    use core::arch::x86_64::__cpuid_count as cpuid;
    const INSTRUCTIONS: u32 = 2;
    let leaves = [4, 0x8000_001D].into_iter().filter(|&leaf| cpuid(leaf & 1 << 31, 0).eax >= leaf);
    let listed =
        |leaf| (0..8).map(move |index| cpuid(leaf, index)).take_while(|cache| cache.eax & 31 != 0);
    let cache = leaves
        .flat_map(listed)
        .find(|cache| cache.eax >> 5 & 7 == level && cache.eax & 31 != INSTRUCTIONS)?;
    let [ways, partitions, line, sets] =
        [cache.ebx >> 22, cache.ebx >> 12 & 0x3FF, cache.ebx & 0xFFF, cache.ecx];
    Some([ways, partitions, line, sets].iter().map(|&less_one| less_one as usize + 1).product())
}

/// Linux lists the L1 for data first, then the L1 for instructions, then the L2.
#[cfg(all(not(target_arch = "x86_64"), feature = "std"))]
fn data_cache(level: u32) -> Option<usize> {
    let path = std::format!("/sys/devices/system/cpu/cpu0/cache/index{}/size", 2 * (level - 1));
    let kibibytes: usize =
        std::fs::read_to_string(path).ok()?.trim().strip_suffix('K')?.parse().ok()?;
    Some(kibibytes << 10)
}

#[cfg(all(not(target_arch = "x86_64"), not(feature = "std")))]
fn data_cache(_: u32) -> Option<usize> {
    None
}
