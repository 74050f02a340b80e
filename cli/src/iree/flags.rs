//! Reads the user's flags for `iree-compile`, and chooses those to add.

use std::{env, ffi::OsString, fmt, fs, path::Path};

use anyhow::{Context, Result};

use tilewright_spec::Rounding;

use super::library::{Library, Target};
use crate::files;

pub const LINKER: &str = "iree-llvmcpu-embedded-linker-path";
const DEVICE: &str = "iree-hal-target-device";
const BACKENDS: &str = "iree-hal-target-backends";
const LOCAL_BACKENDS: &str = "iree-hal-local-target-device-backends";
const TRIPLE: &str = "iree-llvmcpu-target-triple";
const CPU: &str = "iree-llvmcpu-target-cpu";
const CPU_FEATURES: &str = "iree-llvmcpu-target-cpu-features";
const UKERNELS: &str = "iree-llvmcpu-enable-ukernels";
const BITCODE: &str = "iree-llvmcpu-link-ukernel-bitcode";
const TUNING_SPEC: &str = "iree-codegen-tuning-spec-path";

/// The ways to tile data. The first is ours: it leaves each mmt4d alone in its dispatch, so that a
/// call can cover many tiles, and it compiles dynamic shapes.
const DATA_TILING: [&str; 4] = [
    "iree-global-opt-data-tiling",
    "iree-opt-data-tiling",
    "iree-dispatch-creation-data-tiling",
    "iree-opt-experimental-early-data-tiling",
];

/// A flag that we add.
pub struct Flag {
    name: &'static str,
    value: String,
}

impl Flag {
    /// Whether it leads IREE to our ukernels. The others name the target and the linker.
    pub fn calls_kernels(&self) -> bool {
        self.tiles() || [UKERNELS, BITCODE, TUNING_SPEC].contains(&self.name)
    }

    /// Whether it has IREE pack the operands of contractions.
    pub fn tiles(&self) -> bool {
        self.name == DATA_TILING[0]
    }

    /// As a word of a shell's command line. Only a path can need quotes.
    pub fn quoted(&self) -> Result<String> {
        let value = if self.value.contains('/') { &quote(&self.value)? } else { &self.value };
        Ok(format!("--{}={value}", self.name))
    }
}

impl fmt::Display for Flag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "--{}={}", self.name, self.value)
    }
}

/// The user's arguments, with each `@FILE` replaced by those that it holds.
pub struct Given {
    words: Vec<String>,
    /// The same, even where they are not UTF-8.
    exact: Vec<OsString>,
}

impl Given {
    pub fn new(arguments: &[OsString]) -> Self {
        let expand = |argument: &OsString| {
            // The compiler reports a bad file.
            let file = argument.to_str().and_then(|it| it.strip_prefix('@'));
            let text = file.and_then(|path| fs::read_to_string(files::input(path)).ok());
            let words = text.and_then(|text| shlex::split(&text.replace('\r', "")));
            words.map_or_else(
                || vec![argument.clone()],
                |it| it.into_iter().map(Into::into).collect(),
            )
        };
        let exact = Vec::from_iter(arguments.iter().flat_map(expand));
        Self { words: exact.iter().map(|it| it.to_string_lossy().into()).collect(), exact }
    }

    /// The same arguments with another source file, if it is clear which they have.
    pub fn with_source(&self, source: &Path) -> Option<Vec<OsString>> {
        let before = |index: usize| index.checked_sub(1).map_or("", |it| &self.words[it]);
        let is_file = |&it: &usize| {
            Path::new(&self.exact[it]).is_file() && !["-o", "--o"].contains(&before(it))
        };
        let mut files = Vec::from_iter((0..self.exact.len()).filter(is_file));
        if files.len() > 1 {
            // The others are the values of flags.
            files.retain(|&it| {
                !before(it).starts_with('-') || before(it).contains('=') || before(it) == "--"
            });
        }
        let ([index], mut arguments) = (files.try_into().ok()?, self.exact.clone());
        arguments[index] = source.into();
        Some(arguments)
    }

    /// Whether the user has chosen how IREE tiles or which phases it runs, so that we cannot.
    pub fn steers(&self) -> bool {
        let stops_early =
            matches!(self.value("compile-to"), Some("start" | "input" | "abi" | "preprocessing"));
        let others =
            [UKERNELS, BITCODE, TUNING_SPEC, "compile-from", "compile-mode", "split-input-file"];
        stops_early || self.has_any(&DATA_TILING) || self.has_any(&others)
    }

    /// Each value of a flag. LLVM takes one dash or two, and a value after `=` or as the next
    /// argument. A switch takes none there, so what follows one is never `false`.
    fn values(&self, name: &str) -> impl Iterator<Item = &str> {
        self.words.iter().enumerate().filter_map(move |(index, argument)| {
            match argument.strip_prefix('-')?.trim_start_matches('-').strip_prefix(name)? {
                "" => Some(self.words.get(index + 1).map_or("", String::as_str)),
                rest => rest.strip_prefix('='),
            }
        })
    }

    /// The value of a flag that counts, which is its last.
    pub fn value(&self, name: &str) -> Option<&str> {
        self.values(name).last()
    }

    fn has_any(&self, names: &[&str]) -> bool {
        names.iter().any(|name| self.value(name).is_some())
    }

    fn turns_off(&self, switch: &str) -> bool {
        matches!(self.value(switch), Some("false" | "False" | "FALSE" | "0"))
    }

    /// Whether the code goes through the one linker that we can hook.
    fn links_embedded_library(&self) -> bool {
        let mut backends = self.values(BACKENDS).chain(self.values(LOCAL_BACKENDS));
        let for_cpu = match self.has_any(&[BACKENDS, LOCAL_BACKENDS]) {
            true => backends.any(|list| list.contains("llvm-cpu")),
            false => self.value(DEVICE).is_none_or(|device| device.contains("local")),
        };
        for_cpu
            && !self.turns_off("iree-llvmcpu-link-embedded")
            && !self.has_any(&["iree-llvmcpu-static-library-output-path"])
    }

    /// Refuses an output that another argument names too.
    pub fn check_output(&self) -> Result<()> {
        let Some(output) = self.value("o") else { return Ok(()) };
        let mut paths =
            Vec::from_iter(self.words.iter().map(|argument| match argument.starts_with('-') {
                true => argument.rsplit('=').next().unwrap_or_default(),
                false => argument,
            }));
        paths.iter().position(|&path| path == output).map(|position| paths.remove(position));
        paths.into_iter().for_each(|path| _ = files::input(path));
        files::check_output(output.as_ref())
    }

    /// More flags for the run whose IR we rewrite. It must keep its constants, and IREE is to split a
    /// product with zero points now, as it would later.
    pub fn preprocessing(&self) -> Vec<String> {
        const PIPELINE: &str = "iree-preprocessing-pass-pipeline";
        const SPLIT: &str = "builtin.module(util.func(iree-global-opt-quantized-matmul-to-matmul))";
        let eliding =
            ["mlir-elide-elementsattrs-if-larger", "mlir-elide-resource-strings-if-larger"];
        let undone = eliding
            .into_iter()
            .filter(|it| self.has_any(&[it]))
            .map(|it| format!("--{it}={}", u32::MAX));
        undone
            .chain((!self.has_any(&[PIPELINE])).then(|| format!("--{PIPELINE}={SPLIT}")))
            .collect()
    }

    /// What IREE asks of a call's sums.
    pub fn rounding(&self) -> Rounding {
        let each_step = self.turns_off("iree-llvmcpu-skip-intermediate-roundings");
        if each_step { Rounding::EachStep } else { Rounding::Fast }
    }

    /// Our library for the target, unless the code is not linked in a way that can have it.
    pub fn library(&self) -> Result<Option<Library>> {
        let find = || Library::find(Target::of_triple(self.value(TRIPLE))?);
        self.links_embedded_library().then(find).transpose()
    }

    /// The flags that make IREE call `library`, less those that the user has set.
    pub fn additions(&self, library: &Library) -> Result<Vec<Flag>> {
        let program = env::current_exe().context("cannot find this program's path")?;
        let mut flags = self.choose(text(&library.tuning_spec)?);
        // IREE hands this one to a shell.
        flags.push(Flag { name: LINKER, value: quote(text(&program)?)? });
        Ok(flags)
    }

    fn choose(&self, tuning_spec: &str) -> Vec<Flag> {
        let names_target = self.has_any(&[DEVICE, BACKENDS, LOCAL_BACKENDS]);
        let calls_mmt4d = self.value(UKERNELS).is_none_or(|list| {
            list.split(',').any(|ukernel| ["mmt4d", "all", "default"].contains(&ukernel))
        });
        let wanted = [
            (DEVICE, "local", !self.has_any(&[BACKENDS])),
            (LOCAL_BACKENDS, "llvm-cpu", !self.has_any(&[BACKENDS])),
            // Someone who has named a target expects the module to run wherever it did before.
            (CPU, "host", !names_target && !self.has_any(&[TRIPLE, CPU_FEATURES])),
            (DATA_TILING[0], "true", !self.has_any(&DATA_TILING)),
            (UKERNELS, "mmt4d,pack,unpack,conv_nchwc", true),
            (BITCODE, "false", true),
            (TUNING_SPEC, tuning_spec, calls_mmt4d),
        ];
        let unset = wanted.into_iter().filter(|&(name, _, due)| due && !self.has_any(&[name]));
        unset.map(|(name, value, _)| Flag { name, value: value.to_owned() }).collect()
    }
}

fn text(path: &Path) -> Result<&str> {
    path.to_str().with_context(|| format!("the path {} is not UTF-8", path.display()))
}

fn quote(text: &str) -> Result<String> {
    Ok(shlex::try_quote(text)?.into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn given(line: &str) -> Given {
        Given::new(&Vec::from_iter(line.split_whitespace().map(OsString::from)))
    }

    /// The flags that are added to no arguments, and not to `line`.
    fn displaced_by(line: &str) -> Vec<&'static str> {
        let names = |line| given(line).choose("spec").into_iter().map(|flag| flag.name);
        names("").filter(|name| names(line).all(|kept| kept != *name)).collect()
    }

    #[test]
    fn the_users_flags_win_however_they_are_spelled() {
        assert_eq!(displaced_by("-iree-llvmcpu-target-cpu znver3"), [CPU]);
        assert_eq!(displaced_by("--iree-opt-data-tiling=false"), [DATA_TILING[0]]);
        assert_eq!(displaced_by("--iree-llvmcpu-enable-ukernels=pack,mmt4d"), [UKERNELS]);
        assert!(displaced_by("iree-opt-data-tiling --iree-opt-data-tiling-x").is_empty());

        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, "-o 'a b'\r\n--iree-llvmcpu-target-cpu=generic\r\n").unwrap();
        let from_file = Given::new(&[format!("@{}", file.path().display()).into()]);
        assert_eq!(from_file.value(CPU), Some("generic"));
    }

    #[test]
    fn the_source_is_told_from_the_files_that_flags_name() {
        let replaced = |line| Some(given(line).with_source("new".as_ref())?.join(" ".as_ref()));
        assert_eq!(replaced("-o Cargo.toml --x src/main.rs").unwrap(), "-o Cargo.toml --x new");
        assert_eq!(replaced("--x Cargo.toml src/main.rs").unwrap(), "--x Cargo.toml new");
        assert_eq!(replaced("--x Cargo.toml --y src/main.rs"), None);
    }

    #[test]
    fn a_named_target_is_not_narrowed_to_this_cpu() {
        assert_eq!(displaced_by("--iree-hal-target-device=local"), [DEVICE, CPU]);
        assert_eq!(displaced_by("--iree-llvmcpu-target-triple=aarch64-linux-gnu"), [CPU]);
        let all = [DEVICE, LOCAL_BACKENDS, CPU];
        assert_eq!(displaced_by("--iree-hal-target-backends=llvm-cpu"), all);
    }

    #[test]
    fn nothing_is_added_where_our_library_cannot_be_linked() {
        for line in [
            "--iree-hal-target-device=vulkan",
            "--iree-hal-target-device=local --iree-hal-local-target-device-backends=vmvx",
            "--iree-llvmcpu-link-embedded=false",
        ] {
            assert!(given(line).library().unwrap().is_none(), "{line}");
        }
    }
}
