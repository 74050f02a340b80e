//! The linker hook. IREE runs this program in place of lld, and we run lld with our archive added.

use std::{
    collections::BTreeSet,
    env,
    ffi::OsString,
    fs::{self, File},
    io::Write,
    iter,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, anyhow, ensure};
use object::{Object, ObjectSection, ObjectSymbol, RelocationTarget, Section, SectionKind, Symbol};

use super::library::{Library, Target};

/// Names the file to which each link adds a line of JSON: its dispatches, or its error.
pub const REPORT: &str = "TILEWRIGHT_IREE_REPORT";
/// IREE's own way to name a linker, which the flag for the hook overrides.
pub const LINKER: &str = "IREE_LLVM_EMBEDDED_LINKER_PATH";

/// What the names of our library's functions for IREE start with.
const PREFIXES: [&str; 2] = ["iree_uk_", "tw_iree_"];

/// The functions that a dispatch calls, less their prefix: `mmt4d`, for one.
pub type Dispatch = BTreeSet<String>;

/// Whether IREE has started this program as its linker.
pub fn is_asked_for() -> bool {
    env::args_os().nth(1).is_some_and(|first| first == "-flavor")
}

pub fn main() -> Result<()> {
    let outcome = link(&Vec::from_iter(env::args_os().skip(1)));
    if let Some(report) = env::var_os(REPORT) {
        let entry = outcome.as_ref().map_err(|error| format!("{error:#}"));
        let line = serde_json::to_string(&entry)? + "\n";
        // Links can run side by side, so a line is one write.
        File::options().append(true).open(report)?.write_all(line.as_bytes())?;
    }
    outcome.map(drop)
}

/// The dispatches of all links, or the first error of one.
pub fn read_report(report: &str) -> Result<Vec<Dispatch>> {
    let mut dispatches = Vec::new();
    for line in report.lines() {
        let entry: Result<Vec<Dispatch>, String> = serde_json::from_str(line)?;
        dispatches.extend(entry.map_err(|error| anyhow!(error))?);
    }
    Ok(dispatches)
}

/// Links, and returns the dispatches that this adds to the user's module.
fn link(arguments: &[OsString]) -> Result<Vec<Dispatch>> {
    // The user's own objects, if any, follow IREE's.
    let mut paths = arguments.iter().map(Path::new);
    let path = paths.find(|path| path.extension() == Some("o".as_ref())).context("no object")?;
    let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let object = object::File::parse(&*bytes)?;
    let dispatches = dispatches(&object);

    let mut lld = Command::new(linker());
    // Without the variable, a linker that is this program again does not start a third.
    lld.args(arguments).env_remove(LINKER).env_remove(REPORT);
    if dispatches.iter().any(|kernels| !kernels.is_empty()) {
        let library = Library::find(Target::of_architecture(object.architecture())?)?;
        for kernel in dispatches.iter().flatten() {
            ensure!(
                PREFIXES.iter().any(|prefix| library.defines(&format!("{prefix}{kernel}"))),
                "{} has no `{kernel}`: install the library of this release, or leave the ukernel out of \
                 --iree-llvmcpu-enable-ukernels",
                library.archive.display()
            );
        }
        // Exported, our functions would be called through a PLT, which IREE's loader leaves
        // unfilled on AArch64. And those that the module never calls would be kept.
        lld.arg(library.archive).arg("--exclude-libs=ALL");
    }
    let name = lld.get_program().display().to_string();
    let status =
        lld.status().with_context(|| format!("cannot run {name}: set {LINKER} to an lld"))?;
    ensure!(status.success(), "{name} failed with {status}");

    // IREE also links the code with which it evaluates constants, and then discards it.
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    Ok(if name.starts_with("jit_eval") { Vec::new() } else { dispatches })
}

/// Each function has a section of its own, and the dispatches are those in the library's tables.
fn dispatches(object: &object::File) -> Vec<Dispatch> {
    let is_table = |section: &Section| section.name().is_ok_and(|name| name.starts_with(".data"));
    let listed = object.sections().filter(is_table).flat_map(|table| references(object, &table));
    let sections =
        listed.filter_map(|symbol| object.section_by_index(symbol.section_index()?).ok());
    let calls = |function| {
        let imports = references(object, &function).into_iter().filter(Symbol::is_undefined);
        let names = imports.filter_map(|it| it.name().ok());
        names
            .filter_map(|name| Some(PREFIXES.iter().find_map(|it| name.strip_prefix(it))?.into()))
            .collect()
    };
    sections.filter(|section| section.kind() == SectionKind::Text).map(calls).collect()
}

fn references<'data, 'file>(
    object: &'file object::File<'data>,
    section: &Section,
) -> Vec<Symbol<'data, 'file>> {
    let symbol = |target| match target {
        RelocationTarget::Symbol(index) => object.symbol_by_index(index).ok(),
        _ => None,
    };
    section.relocations().filter_map(|(_, relocation)| symbol(relocation.target())).collect()
}

/// The linker that IREE would have run: the user's, its own, or the system's.
///
/// Its own lies beside the compiler's binary, but what is on the PATH is a script that starts that
/// binary, or a shim that starts the script. So we ask the processes that started us.
fn linker() -> PathBuf {
    let parent = |process: &PathBuf| {
        let status = fs::read_to_string(process.join("status")).ok()?;
        let id = status.lines().find_map(|line| line.strip_prefix("PPid:"))?;
        Some(Path::new("/proc").join(id.trim()))
    };
    let mut beside_ancestors =
        iter::successors(Some("/proc/self".into()), parent).filter_map(|process| {
            Some(process.join("exe").read_link().ok()?.with_file_name("iree-lld"))
        });
    let named = env::var_os(LINKER).filter(|path| !path.is_empty()).map(PathBuf::from);
    named.or_else(|| beside_ancestors.find(|lld| lld.exists())).unwrap_or_else(|| "lld".into())
}
