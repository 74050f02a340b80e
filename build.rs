//! Records what builds the library, and for which target, for reports of its speed.

use std::env;
use std::error::Error;
use std::process::Command;

fn main() -> Result<(), Box<dyn Error>> {
    let version = Command::new(env::var("RUSTC")?).arg("--version").output()?.stdout;
    println!("cargo::rustc-env=TILEWRIGHT_COMPILER={}", String::from_utf8(version)?.trim());
    println!("cargo::rustc-env=TILEWRIGHT_TARGET={}", env::var("TARGET")?);
    println!("cargo::rerun-if-changed=build.rs");
    Ok(())
}
