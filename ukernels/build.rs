//! Writes the target architecture's kernels, and the tables that find them, into `OUT_DIR`.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};
use tilewright_spec::Arch;

fn main() -> Result<(), Box<dyn Error>> {
    let arch = Arch::of_triple(&env::var("CARGO_CFG_TARGET_ARCH")?);
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("mmt4d.rs"), tilewright_generator::mmt4d_module(arch)?)?;
    fs::write(out.join("pack.rs"), tilewright_generator::pack_module(arch)?)?;
    fs::write(out.join("strips.rs"), tilewright_generator::strips_module(arch)?)?;
    fs::write(out.join("quantized.rs"), tilewright_generator::quantized_module(arch)?)?;
    println!("cargo::rerun-if-changed=build.rs");
    Ok(())
}
