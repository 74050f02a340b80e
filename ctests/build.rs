//! Has bindgen read the header, for the tests that compare it with the Rust side.

use std::cell::RefCell;
use std::error::Error;
use std::path::PathBuf;
use std::rc::Rc;
use std::{env, fs};

use bindgen::callbacks::{IntKind, ParseCallbacks};
use bindgen::{CodegenConfig, Formatter};

const HEADER: &str = "../ffi/include/tilewright.h";

/// Collects the name and value of every integer macro.
#[derive(Clone, Debug, Default)]
struct Macros(Rc<RefCell<Vec<(String, i64)>>>);

impl ParseCallbacks for Macros {
    fn int_macro(&self, name: &str, value: i64) -> Option<IntKind> {
        if name.starts_with("IREE_UK_") || name.starts_with("TW_") {
            self.0.borrow_mut().push((name.into(), value));
        }
        None
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={HEADER}");
    println!("cargo::rustc-env=HOST={}", env::var("HOST")?);

    let out = PathBuf::from(env::var("OUT_DIR")?);
    let header = || {
        bindgen::builder().header(HEADER).allowlist_file(HEADER).formatter(Formatter::Prettyplease)
    };
    let macros = Macros::default();
    header()
        .with_codegen_config(CodegenConfig::TYPES)
        .parse_callbacks(Box::new(macros.clone()))
        .generate()?
        .write_to_file(out.join("types.rs"))?;
    header()
        .with_codegen_config(CodegenConfig::FUNCTIONS)
        .generate()?
        .write_to_file(out.join("functions.rs"))?;
    Ok(fs::write(out.join("macros.rs"), format!("{:?}", macros.0.borrow()))?)
}
