//! Memory between two pages that fault when touched.

use region::{Allocation, Protection};

/// The guard page that a buffer touches.
#[derive(Clone, Copy, Debug)]
pub enum Edge {
    /// The one before its first byte.
    Start,
    /// The one after its last byte.
    End,
}

/// Room for one buffer at a time. It is reused, because an emulator may never free a mapping.
pub struct Guarded {
    pages: Allocation,
}

impl Guarded {
    /// Room for up to `capacity` bytes.
    pub fn new(capacity: usize) -> Self {
        let page = region::page::size();
        let inside = capacity.next_multiple_of(page);
        let pages = region::alloc(inside + 2 * page, Protection::NONE).expect("memory to map");
        // SAFETY: the range lies within the new mapping, which nothing else refers to.
        unsafe { region::protect(pages.as_ptr::<u8>().add(page), inside, Protection::READ_WRITE) }
            .expect("pages to unprotect");
        Self { pages }
    }

    /// A copy of `bytes` that touches one guard page.
    pub fn place(&mut self, bytes: &[u8], edge: Edge) -> &mut [u8] {
        let page = region::page::size();
        let len = self.pages.len() - 2 * page;
        // SAFETY: `new` made these bytes readable and writable, and `self` stays borrowed.
        let inside =
            unsafe { std::slice::from_raw_parts_mut(self.pages.as_mut_ptr::<u8>().add(page), len) };
        let buffer = match edge {
            Edge::Start => &mut inside[..bytes.len()],
            Edge::End => &mut inside[len - bytes.len()..],
        };
        buffer.copy_from_slice(bytes);
        buffer
    }
}
