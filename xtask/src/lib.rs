//! Builds, installs and tests tilewright. The C tests install the library through this crate, so
//! they link the archive that users get.

mod api;
mod apt;
mod archive;
mod cache;
pub mod dist;
pub mod docs;
pub mod download;
pub mod emulate;
mod gaps;
pub mod installs;
pub mod iree;
mod lint;
pub mod llama;
pub mod loops;
pub mod machine;
pub mod peers;
pub mod setup;
mod sysroot;
mod target;
pub mod test;
pub mod wheel;

pub use apt::allow_apt;
pub use gaps::Gaps;
pub use target::Target;

use std::path::{Path, PathBuf};

use anyhow::Result;
use xshell::Shell;

/// A shell in the root of the workspace.
fn workspace() -> Result<Shell> {
    let sh = Shell::new()?;
    sh.change_dir(Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(""));
    // A test may have been started under clippy, which is not to build what the test installs.
    sh.set_var("RUSTC_WORKSPACE_WRAPPER", "");
    Ok(sh)
}

/// Where to have Cargo build, so that we know where its products are.
fn target_dir(sh: &Shell) -> PathBuf {
    sh.current_dir().join(sh.var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into()))
}
