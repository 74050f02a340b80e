//! Writes the target architecture's kernels, and the tables that find them, into `OUT_DIR`.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};
use tilewright_spec::{Arch, Element, MatmulType};

fn main() -> Result<(), Box<dyn Error>> {
    let arch = Arch::of_triple(&env::var("CARGO_CFG_TARGET_ARCH")?);
    let types = Vec::from_iter(MatmulType::ALL.iter().copied().filter(|&ty| is_kept(ty)));
    let quantized = if cfg!(feature = "quantized") { arch } else { Arch::Other };
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("mmt4d.rs"), tilewright_generator::mmt4d_module(arch, &types)?)?;
    fs::write(out.join("pack.rs"), tilewright_generator::pack_module(arch)?)?;
    fs::write(out.join("strips.rs"), tilewright_generator::strips_module(arch, &types)?)?;
    fs::write(out.join("quantized.rs"), tilewright_generator::quantized_module(quantized)?)?;
    println!("cargo::rerun-if-changed=build.rs");
    Ok(())
}

fn is_kept(ty: MatmulType) -> bool {
    match (ty.lhs(), ty.rhs()) {
        (Element::S16, _) => cfg!(feature = "int16"),
        (Element::S8, _) => cfg!(feature = "int8"),
        (_, Element::F16) => cfg!(feature = "f16"),
        (_, Element::Bf16) => cfg!(feature = "bf16"),
        _ => cfg!(feature = "f32"),
    }
}
