//! The options that name a CPU other than this one.

use anyhow::Result;
use tilewright::{Arch, Target};

#[derive(clap::Args)]
pub struct Foreign {
    /// The architecture whose tiles to use, as a triple [default: this one]
    #[arg(long, value_name = "TRIPLE", value_parser = parse_triple)]
    target: Option<String>,

    /// The features of the CPU, such as avx2,fma,f16c [default: this CPU's, or none with --target]
    #[arg(long, value_name = "FEATURES")]
    cpu: Option<String>,

    /// The length of its SVE or RVV registers [default: the least that its features allow]
    #[arg(long, value_name = "N", requires = "target")]
    vector_bits: Option<usize>,
}

impl Foreign {
    /// `own` says what a list of features means without `--target`, if there is one.
    pub fn target(&self, own: impl FnOnce(Target) -> Target) -> Result<Target> {
        let (triple, list) = (self.target.clone(), self.cpu.as_deref());
        if triple.is_none() && list.is_none() {
            return Ok(tilewright::Cpu::detect().target());
        }
        let is_own = triple.is_none();
        let target =
            Target::parse(&triple.unwrap_or(Arch::HOST.to_string()), list.unwrap_or("none"))?;
        let target = self.vector_bits.map_or(Ok(target), |bits| target.with_vector_bits(bits))?;
        Ok(if is_own { own(target) } else { target })
    }
}

fn parse_triple(triple: &str) -> Result<String> {
    Ok(Target::parse(triple, "").map(|_| triple.into())?)
}
