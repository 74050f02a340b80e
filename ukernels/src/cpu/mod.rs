//! Proof that the running CPU has some features.

use tilewright_spec::{Arch, Features, Target};

cfg_select! {
    target_arch = "x86_64" => {
        mod x86;
        use x86 as host;
    }
    target_arch = "aarch64" => {
        mod aarch64;
        #[cfg(target_os = "linux")]
        mod linux;
        use aarch64 as host;
    }
    target_arch = "riscv64" => {
        #[cfg(any(target_os = "linux", target_os = "android"))]
        mod linux;
        mod riscv;
        use riscv as host;
    }
    _ => {
        mod host {
            pub fn detect() -> super::Features {
                super::Features::NONE
            }

            pub fn vector_bits(_: super::Features) -> usize {
                0
            }
        }
    }
}

/// Proof that the running CPU, and its operating system, support a set of features.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cpu(Features);

impl Cpu {
    /// Everything that the running CPU supports.
    pub fn detect() -> Self {
        // In a virtual machine, asking takes microseconds.
        #[cfg(feature = "std")]
        static DETECTED: std::sync::LazyLock<Features> = std::sync::LazyLock::new(host::detect);
        Self(cfg_select! {
            feature = "std" => *DETECTED,
            _ => host::detect(),
        })
    }

    /// Takes the caller's word for the features.
    ///
    /// # Safety
    /// The CPU and the operating system must support every one of them.
    #[inline]
    #[doc(hidden)]
    pub const unsafe fn assume(features: Features) -> Self {
        Self(features)
    }

    /// The same CPU, using no features but `allowed`.
    pub const fn restrict(self, allowed: Features) -> Self {
        Self(self.0.within(allowed))
    }

    /// The features that may be used.
    #[inline]
    pub const fn features(self) -> Features {
        self.0
    }

    /// The same CPU, as a target to compile for.
    #[inline]
    pub fn target(self) -> Target {
        Target { arch: Arch::HOST, features: self.0, vector_bits: host::vector_bits(self.0) }
    }
}
