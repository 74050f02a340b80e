//! What a function is compiled for.

use tilewright_spec::{Arch, Features, Target, aarch64};

use crate::{
    dialects::Linkage,
    error::{Error, Result},
    ir::{Attribute, ExecutableTarget, Ir},
    module::Path,
};

/// A CPU, and the microkernels that may be called on it.
pub(super) struct Backend {
    pub target: Target,
    pub linkage: Linkage,
    /// Such as `mmt4d`, or `all`.
    ukernels: Vec<String>,
}

impl Backend {
    pub fn with_all_ukernels(target: Target) -> Self {
        Self { target, linkage: Linkage::Cpu, ukernels: vec!["all".into()] }
    }

    /// An unknown CPU with no microkernels, which has no tiles.
    pub fn unknown() -> Self {
        let target = Target::new(Arch::Other, Features::NONE);
        Self { target, linkage: Linkage::Cpu, ukernels: Vec::new() }
    }

    /// That of the `hal.executable.target` nearest to a function, or else of the only target of
    /// its devices.
    pub fn declared(ir: &Ir, function: &Path) -> Result<Self> {
        for op in function.outwards().map(|id| &ir[id]) {
            let why = "needs `hal.executable.target` to be a #hal.executable.target";
            match op.attributes.get("hal.executable.target") {
                Some(Attribute::Target(target)) => return Ok(Self::of(target)),
                Some(_) => return Err(op.blame(Error::new(why))),
                None => {}
            }
        }
        Ok(Self::of_devices(ir, function))
    }

    /// The CPU that all the `hal.device.targets` around a function compile for, if there is one.
    pub fn of_devices(ir: &Ir, function: &Path) -> Self {
        let is_cpu = |target: &&ExecutableTarget| {
            target.backend == "llvm-cpu" || target.backend.starts_with("vmvx")
        };
        Self::only_target(ir, function).filter(is_cpu).map_or_else(Self::unknown, Self::of)
    }

    fn only_target<'a>(ir: &'a Ir, function: &Path) -> Option<&'a ExecutableTarget> {
        let mut lists = function.outwards().map(|id| ir[id].attributes.array("hal.device.targets"));
        let mut targets =
            lists.find(|list| !list.is_empty())?.iter().flat_map(|device| match device {
                Attribute::Device(device) => &device.targets[..],
                other => std::slice::from_ref(other),
            });
        match targets.next()? {
            first @ Attribute::Target(target) if targets.all(|other| other == first) => {
                Some(target)
            }
            _ => None,
        }
    }

    fn of(target: &ExecutableTarget) -> Self {
        let configuration = &target.configuration;
        let linkage = if target.backend.starts_with("vmvx") { Linkage::Vmvx } else { Linkage::Cpu };
        let arch = Arch::of_triple(configuration.string("target_triple").unwrap_or_default());
        let list = configuration.string("cpu_features").unwrap_or_default();
        let cpu = Target::of_llvm(arch, list);

        let has_default = match arch {
            Arch::X86_64 => true,
            Arch::Aarch64 => cpu.vector_bits == 0 && !cpu.features.contains(aarch64::SME),
            _ => false,
        };
        let listed = configuration.string("ukernels").unwrap_or("default").split(',');
        let ukernels = listed.filter_map(|name| match name {
            "default" => has_default.then(|| "mmt4d".into()),
            "none" | "" => None,
            name => Some(name.into()),
        });
        Self { target: cpu, linkage, ukernels: ukernels.collect() }
    }

    pub fn has_ukernels(&self) -> bool {
        !self.ukernels.is_empty()
    }

    pub fn has_ukernel(&self, name: &str) -> bool {
        self.ukernels.iter().any(|listed| listed == name || listed == "all")
    }
}
