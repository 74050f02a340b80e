//! Bytes that start on a cache line, as IREE's buffers do.

/// A copy of some bytes, aligned to 64.
pub struct Buffer {
    storage: Vec<u8>,
    start: usize,
}

impl Buffer {
    pub fn new(bytes: &[u8]) -> Self {
        let mut storage = Vec::<u8>::with_capacity(bytes.len() + 64);
        let start = storage.as_ptr().addr().wrapping_neg() % 64;
        storage.resize(start, 0);
        storage.extend(bytes);
        Self { storage, start }
    }

    pub fn bytes(&mut self) -> &mut [u8] {
        &mut self.storage[self.start..]
    }

    pub fn pointer(&mut self) -> *mut u8 {
        self.bytes().as_mut_ptr()
    }
}
