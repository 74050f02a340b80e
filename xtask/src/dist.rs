//! `cargo xtask dist`: what is installed, and where.

use std::fs;
use std::io::{self, Write};
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result};
use xshell::cmd;

use crate::Target;
use crate::archive::{self, BLAS, KERNELS, Library};

/// The text files that come with the archive, and the directory of each under the prefix.
const TEXT_FILES: [(&str, &str); 6] = [
    ("ffi/include/tilewright.h", "include"),
    ("ffi/package/tilewright.pc", "lib/pkgconfig"),
    ("ffi/package/tilewright-config.cmake", "lib/cmake/tilewright"),
    ("ffi/package/tilewright-config-version.cmake", "lib/cmake/tilewright"),
    ("cli/src/iree/iree-tuning.mlir", "share/tilewright"),
    ("LICENSE", "share/doc/tilewright"),
];

const READABLE: u32 = 0o644;
const EXECUTABLE: u32 = 0o755;

/// A directory to install into. No installed file names it, so it can be moved afterwards.
pub struct Prefix(PathBuf);

impl Prefix {
    /// Creates `dir` if it is missing, so that a bad path fails before the build does its work.
    pub fn create(dir: &Path) -> Result<Self> {
        let create = || fs::create_dir_all(dir).and_then(|()| path::absolute(dir));
        create().map(Self).with_context(|| format!("cannot create the directory {}", dir.display()))
    }

    /// Builds and installs the library, with everything that a C build needs to use it. `types`
    /// lists the Cargo features whose kernels to keep, if not all.
    pub fn install_library(&self, target: &Target, types: Option<&str>) -> Result<()> {
        self.install_binaries(&KERNELS, target, types)?;
        TEXT_FILES.into_iter().try_for_each(|(source, dir)| self.install_text(source, dir))
    }

    /// Builds and installs the BLAS library for this machine, if that runs Linux.
    pub fn install_blas(&self) -> Result<()> {
        if cfg!(target_os = "linux") {
            self.install_binaries(&BLAS, &Target::host()?, None)?;
            self.install_text("blas/package/tilewright-blas.pc", "lib/pkgconfig")?;
        }
        Ok(())
    }

    /// Builds and installs the `tilewright` program, which is optimized unless it is for `debug`.
    pub fn install_program(&self, debug: bool) -> Result<()> {
        let sh = crate::workspace()?;
        let dir = crate::target_dir(&sh);
        let (release, folder) =
            if debug { (None, "debug") } else { (Some("--release"), "release") };
        cmd!(sh, "cargo build {release...} --package tilewright-cli --target-dir {dir}").run()?;
        let program = sh.read_binary_file(dir.join(folder).join("tilewright"))?;
        self.install("bin/tilewright".as_ref(), &program, EXECUTABLE)
    }

    fn install_binaries(
        &self,
        library: &Library,
        target: &Target,
        types: Option<&str>,
    ) -> Result<()> {
        let (archive, name) = (archive::build(library, target, types)?, library.name);
        self.install(format!("lib/lib{name}.a").as_ref(), &fs::read(&archive)?, READABLE)?;
        if target.triple().contains("linux") {
            // Its number never changes, as no release breaks a program.
            let soname = format!("lib{name}.so.0");
            let shared = archive::share(library, target, &archive, &soname)?;
            self.install(&Path::new("lib").join(&soname), &shared, EXECUTABLE)?;
            self.link(&format!("lib/lib{name}.so"), &soname)?;
        }
        Ok(())
    }

    fn install_text(&self, source: &str, dir: &str) -> Result<()> {
        let text =
            crate::workspace()?.read_file(source)?.replace("@VERSION@", env!("CARGO_PKG_VERSION"));
        let name = Path::new(source).file_name().unwrap_or_default();
        self.install(&Path::new(dir).join(name), text.as_bytes(), READABLE)
    }

    /// Makes `name` stand for `neighbour`.
    fn link(&self, name: &str, neighbour: &str) -> Result<()> {
        let link = self.0.join(name);
        let sh = crate::workspace()?;
        Ok(cmd!(sh, "ln -sf {neighbour} {link}").quiet().run()?)
    }

    fn install(&self, name: &Path, contents: &[u8], mode: u32) -> Result<()> {
        let path = self.0.join(name);
        replace(&path, contents, mode)
            .with_context(|| format!("cannot write {}", path.display()))?;
        eprintln!("installed {}", path.display());
        Ok(())
    }
}

/// Renames a finished file into place, so that nobody sees half of one and a program that is
/// running can be replaced.
#[cfg_attr(not(unix), expect(unused_variables))]
fn replace(path: &Path, contents: &[u8], mode: u32) -> io::Result<()> {
    let dir = path.with_file_name("");
    fs::create_dir_all(&dir)?;
    let mut file = tempfile::NamedTempFile::new_in(dir)?;
    file.write_all(contents)?;
    #[cfg(unix)]
    file.as_file().set_permissions(std::os::unix::fs::PermissionsExt::from_mode(mode))?;
    file.persist(path)?;
    Ok(())
}
