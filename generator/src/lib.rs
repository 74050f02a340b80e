//! Writes the kernels of the catalog as Rust source.
use tilewright_spec::Arch;

/// The mmt4d kernels of `arch`, and their table.
pub fn mmt4d_module(_: Arch) -> Result<String, std::fmt::Error> {
    Ok("pub fn entries(_: MatmulType, _: usize) -> &'static [Entry] { &[] }".into())
}

/// The pack and unpack kernels of `arch`, and their table.
pub fn pack_module(_: Arch) -> Result<String, std::fmt::Error> {
    Ok("pub fn entries(_: usize, _: usize) -> &'static [Entry] { &[] }".into())
}
