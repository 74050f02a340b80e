//! Prints the example network as C.

use anyhow::{Result, bail};
use tilewright::{Cpu, Target};
use tilewright_pass::{Network, lower};

fn main() -> Result<()> {
    let target = match &Vec::from_iter(std::env::args().skip(1))[..] {
        [] => Cpu::detect().target(),
        [triple, features] => Target::parse(triple, features)?,
        [triple, features, bits] => {
            Target::parse(triple, features)?.with_vector_bits(bits.parse()?)?
        }
        _ => bail!("usage: pass [TRIPLE FEATURES [VECTOR_BITS]]"),
    };
    print!("{}", lower(&Network::example(), target)?);
    Ok(())
}
