//! What a function is compiled for.

use tilewright_spec::{Arch, Features, Target, aarch64, riscv};

use crate::{
    error::{Error, Result},
    ir::{Attribute, Attributes, Ir},
    module::Path,
};

/// A CPU, and the microkernels that may be called on it.
pub(super) struct Backend {
    pub target: Target,
    /// Such as `mmt4d`, or `all`.
    ukernels: Vec<String>,
}

impl Backend {
    pub fn with_all_ukernels(target: Target) -> Self {
        Self { target, ukernels: vec!["all".into()] }
    }

    /// That of the `hal.executable.target` nearest to a function. Without one there is an unknown
    /// CPU with no microkernels.
    pub fn declared(ir: &Ir, function: &Path) -> Result<Self> {
        for op in function.iter().rev().map(|&id| &ir[id]) {
            let why = match op.attributes.get("hal.executable.target") {
                None => continue,
                Some(Attribute::Target(target)) if !target.backend.starts_with("vmvx") => {
                    return Ok(Self::configured(&target.configuration));
                }
                Some(Attribute::Target(_)) => "targets VMVX, which is not supported",
                Some(_) => "needs `hal.executable.target` to be a #hal.executable.target",
            };
            return Err(op.blame(Error::new(why)));
        }
        Ok(Self::configured(&Attributes::default()))
    }

    fn configured(configuration: &Attributes) -> Self {
        let arch = Arch::of_triple(configuration.string("target_triple").unwrap_or_default());
        let list = configuration.string("cpu_features").unwrap_or_default();
        // LLVM has many more features than affect a kernel, so unknown ones are no mistake.
        let names = || list.split(',').filter_map(|name| name.trim().strip_prefix('+'));
        let features =
            names().filter_map(|name| arch.feature(name)).fold(Features::NONE, Features::with);
        let is_scalable = match arch {
            Arch::Aarch64 => features.contains(aarch64::SVE) || features.contains(aarch64::SVE2),
            Arch::Riscv64 => features.contains(riscv::V),
            _ => false,
        };
        let lengths =
            names().filter_map(|name| name.strip_prefix("zvl")?.strip_suffix('b')?.parse().ok());
        let vector_bits = if is_scalable { lengths.fold(128, usize::max) } else { 0 };

        let has_default = match arch {
            Arch::X86_64 => true,
            Arch::Aarch64 => !is_scalable && !features.contains(aarch64::SME),
            _ => false,
        };
        let listed = configuration.string("ukernels").unwrap_or("default").split(',');
        let ukernels = listed.filter_map(|name| match name {
            "default" => has_default.then(|| "mmt4d".into()),
            "none" | "" => None,
            name => Some(name.into()),
        });
        Self { target: Target { arch, features, vector_bits }, ukernels: ukernels.collect() }
    }

    pub fn has_ukernels(&self) -> bool {
        !self.ukernels.is_empty()
    }

    pub fn has_ukernel(&self, name: &str) -> bool {
        self.ukernels.iter().any(|listed| listed == name || listed == "all")
    }
}
