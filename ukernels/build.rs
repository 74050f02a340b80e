//! Writes the target architecture's kernels, and the tables that find them, into `OUT_DIR`.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};
use tilewright_spec::catalog::{Family, Form};
use tilewright_spec::{Arch, MatmulType::*};

fn main() -> Result<(), Box<dyn Error>> {
    let arch = Arch::of_triple(&env::var("CARGO_CFG_TARGET_ARCH")?);
    let out = PathBuf::from(env::var("OUT_DIR")?);
    for (name, source) in tilewright_generator::modules(arch, is_kept)? {
        fs::write(out.join(name).with_extension("rs"), source)?;
    }
    println!("cargo::rerun-if-changed=build.rs");
    Ok(())
}

fn is_kept(family: &Family) -> bool {
    match family.ty {
        _ if matches!(family.form, Form::Quantized(_)) => cfg!(feature = "quantized"),
        F32F32F32 => cfg!(feature = "f32"),
        F64F64F64 => cfg!(feature = "f64"),
        F16F16F32 | F16F16F16 | F32F16F32 => cfg!(feature = "f16"),
        Bf16Bf16F32 | Bf16Bf16Bf16 | F32Bf16F32 => cfg!(feature = "bf16"),
        S8S8S32 | S8S4S32 | U8S8S32 | U8U8S32 => cfg!(feature = "int8"),
        S16S16S32 | S16U4S32 | S16S8S32 => cfg!(feature = "int16"),
    }
}
