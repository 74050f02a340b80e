//! What a function is compiled for.

use tilewright_spec::{Arch, Features, Target, aarch64};

use crate::dialects::{Linkage, Path};
use crate::error::{Result, error};
use crate::ir::{Attribute, Attributes, Ir};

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
        const NAME: &str = "hal.executable.target";
        let nearest = function.outwards().map(|id| &ir[id]).find(|op| op.attributes.has(NAME));
        let Some(op) = nearest else { return Ok(Self::of_devices(ir, function)) };
        let backend = op.attributes.get(NAME).and_then(|it| Self::of(it, |_| true));
        backend.ok_or_else(|| op.blame(error!("needs `{NAME}` to be a #{NAME}")))
    }

    /// The CPU that all the `hal.device.targets` around a function compile for, if there is one.
    pub fn of_devices(ir: &Ir, function: &Path) -> Self {
        let mut lists = function.outwards().map(|id| ir[id].attributes.array("hal.device.targets"));
        let devices = lists.find(|list| !list.is_empty()).unwrap_or_default();
        let mut targets = devices.iter().flat_map(|device| match device {
            Attribute::Device(list) if let [.., Attribute::Array(all)] = &list[..] => &all[..],
            other => std::slice::from_ref(other),
        });
        let only = targets.next().filter(|&first| targets.all(|other| other == first));
        let is_cpu = |name: &str| name == "llvm-cpu" || name.starts_with("vmvx");
        only.and_then(|target| Self::of(target, is_cpu)).unwrap_or_else(Self::unknown)
    }

    fn of(target: &Attribute, is_wanted: fn(&str) -> bool) -> Option<Self> {
        let Attribute::Target(list) = target else { return None };
        let (name, configuration) = match &list[..] {
            [Attribute::String(name), _, Attribute::Dictionary(entries)] => (name, entries.clone()),
            [Attribute::String(name), _] => (name, Attributes::default()),
            _ => return None,
        };
        let linkage = if name.starts_with("vmvx") { Linkage::Vmvx } else { Linkage::Cpu };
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
        is_wanted(name).then(|| Self { target: cpu, linkage, ukernels: ukernels.collect() })
    }

    pub fn has_ukernels(&self) -> bool {
        !self.ukernels.is_empty()
    }

    pub fn has_ukernel(&self, name: &str) -> bool {
        self.ukernels.iter().any(|listed| listed == name || listed == "all")
    }
}
