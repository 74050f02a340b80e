//! `tilewright gen`: one kernel's source, for any architecture.

use anyhow::{Result, bail};
use tilewright_generator::kernels;

use crate::files;

#[derive(clap::Args)]
pub struct Args {
    /// A name from `tilewright kernels`
    kernel: String,
}

pub fn main(Args { kernel: name }: Args) -> Result<()> {
    let Some(kernel) = kernels().find(|kernel| kernel.to_string() == name) else {
        let names = kernels().map(|kernel| kernel.to_string());
        let nearest =
            names.min_by_key(|known| strsim::levenshtein(known, &name)).unwrap_or_default();
        bail!("there is no kernel named `{name}`; the nearest is `{nearest}`");
    };
    let source = kernel.source()?;
    files::print(|out| out.write_all(source.as_bytes()))
}
