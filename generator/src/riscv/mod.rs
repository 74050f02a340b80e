//! RISC-V.

pub fn backend() -> &'static dyn crate::recipe::Backend {
    unreachable!("the catalog has no RISC-V kernel")
}
