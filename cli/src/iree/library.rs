//! Finds the installed archive for a target, or says how to get it.

use std::{
    env, fs,
    path::{self, Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use object::{Architecture, Object, ObjectSymbol, read::archive::ArchiveFile};
use tilewright_spec::MatmulType;

/// Names the prefix, for a program that was not installed in it.
const PREFIX: &str = "TILEWRIGHT_PREFIX";

/// An architecture whose archive IREE can link.
#[derive(Clone, Copy)]
pub struct Target {
    architecture: Architecture,
    /// What LLVM's triples for it start with.
    names: &'static [&'static str],
    /// What `cargo xtask dist` calls it.
    triple: &'static str,
}

const TARGETS: [Target; 3] = [
    Target {
        architecture: Architecture::X86_64,
        names: &["x86_64", "amd64"],
        triple: "x86_64-unknown-linux-gnu",
    },
    Target {
        architecture: Architecture::Aarch64,
        names: &["aarch64", "arm64"],
        triple: "aarch64-unknown-linux-gnu",
    },
    Target {
        architecture: Architecture::Riscv64,
        names: &["riscv64"],
        triple: "riscv64gc-unknown-linux-gnu",
    },
];

/// Words in the triples of the systems that keep AArch64's register x18 for themselves.
const RESERVE_X18: [&str; 8] =
    ["android", "apple", "darwin", "fuchsia", "ios", "macos", "ohos", "windows"];

impl Target {
    /// The target of an LLVM triple, or this machine's.
    pub fn of_triple(triple: Option<&str>) -> Result<Self> {
        let name = triple.and_then(|triple| triple.split('-').next()).unwrap_or(env::consts::ARCH);
        let target = TARGETS.into_iter().find(|target| target.names.contains(&name));
        let target = target.ok_or_else(|| unsupported(name))?;
        let triple = triple.unwrap_or_default();
        ensure!(
            target.architecture != Architecture::Aarch64
                || !RESERVE_X18.iter().any(|system| triple.contains(system)),
            "our AArch64 library uses register x18, which `{triple}` reserves: \
             run iree-compile by itself"
        );
        Ok(target)
    }

    pub fn of_architecture(architecture: Architecture) -> Result<Self> {
        let target = TARGETS.into_iter().find(|target| target.architecture == architecture);
        target.ok_or_else(|| unsupported(&format!("{architecture:?}")))
    }
}

fn unsupported(name: &str) -> anyhow::Error {
    let known = TARGETS.map(|target| target.names[0]).join(", ");
    anyhow!("IREE can have our kernels on {known}, but not on `{name}`: run iree-compile by itself")
}

/// What `cargo xtask dist` has installed for one target.
pub struct Library {
    pub archive: PathBuf,
    pub tuning_spec: PathBuf,
    /// The symbols that the archive defines.
    symbols: Vec<String>,
}

impl Library {
    pub fn defines(&self, name: &str) -> bool {
        self.symbols.iter().any(|symbol| symbol == name)
    }

    /// Whether it was built with the generated kernels of `ty`.
    pub fn has_kernels_for(&self, ty: MatmulType) -> bool {
        self.mentions(&format!("mmt4d_{ty}_"))
    }

    /// The same for quantized weights.
    pub fn has_quantized_kernels(&self) -> bool {
        self.mentions("matmul_q4_")
    }

    fn mentions(&self, stem: &str) -> bool {
        self.symbols.iter().any(|symbol| symbol.contains(stem))
    }

    /// Looks in the prefix, and in its folder named for the target.
    pub fn find(target: Target) -> Result<Self> {
        let prefix = match env::var_os(PREFIX) {
            Some(prefix) if !prefix.is_empty() => path::absolute(prefix)?,
            _ => env::current_exe()?.ancestors().nth(2).unwrap_or("/".as_ref()).to_owned(),
        };
        let (triple, nested) = (target.triple, prefix.join(target.triple));
        for folder in [&prefix, &nested] {
            let archive = folder.join("lib/libtilewright.a");
            let tuning_spec = folder.join("share/tilewright/iree-tuning.mlir");
            if archive.exists() && tuning_spec.exists() {
                let (architecture, symbols) = inspect(&archive)
                    .with_context(|| format!("cannot read {}", archive.display()))?;
                if architecture == target.architecture {
                    return Ok(Self { archive, tuning_spec, symbols });
                }
            }
        }
        bail!(
            "there is no libtilewright.a for {} under {}. In a checkout of tilewright, run\n    \
             cargo xtask dist --target {triple} --prefix {}\n\
             or set {PREFIX} to a prefix that has it",
            target.names[0],
            prefix.display(),
            shlex::try_quote(&nested.to_string_lossy())?,
        )
    }
}

/// The architecture and symbols of a sealed archive, which has one object.
fn inspect(archive: &Path) -> Result<(Architecture, Vec<String>)> {
    let bytes = fs::read(archive)?;
    let member = ArchiveFile::parse(&*bytes)?.members().next().context("it is empty")??;
    let object = object::File::parse(member.data(&*bytes)?)?;
    let defined = object.symbols().filter(|symbol| !symbol.is_undefined());
    let names = defined.map(|symbol| Ok(symbol.name()?.to_owned())).collect::<Result<_>>()?;
    Ok((object.architecture(), names))
}
