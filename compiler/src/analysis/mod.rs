//! What can be said of a function without changing it.

mod groups;
pub(crate) mod launch;
mod remarks;
mod signature;
mod summary;

pub(crate) use groups::groups;
pub(crate) use remarks::slow_contractions;
pub(crate) use signature::Signature;
pub(crate) use summary::summary;
