//! Callee-saved registers.

pub fn around(call: &mut dyn FnMut()) {
    call();
}
