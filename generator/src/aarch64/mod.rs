//! AArch64.

pub fn backend(_: tilewright_spec::Isa) -> &'static dyn crate::recipe::Backend {
    unreachable!("the catalog has no AArch64 kernel")
}
