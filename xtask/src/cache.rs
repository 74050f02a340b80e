//! Tools that are slow to get, kept in the user's cache folder so that every checkout shares them.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// A folder of the cache. If it exists, it is complete.
pub(crate) struct Entry(PathBuf);

impl Entry {
    /// The name must change whenever the contents would.
    pub(crate) fn named(name: &str) -> Result<Self> {
        let cache = dirs::cache_dir().context("this user has no cache folder")?;
        Ok(Self(cache.join("tilewright").join(name)))
    }

    pub(crate) fn exists(&self) -> bool {
        self.0.exists()
    }

    /// Returns the folder. If it is missing, `fill` first makes its contents in an empty one.
    pub(crate) fn get_or_fill(self, fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
        let create = || {
            fs::create_dir_all(self.0.with_file_name(""))?;
            File::create(self.0.with_added_extension("lock"))
        };
        let lock = create().with_context(|| format!("cannot create {}", self.0.display()))?;
        lock.lock()?;
        if !self.exists() {
            eprintln!("setting up {}", self.0.display());
            let draft = tempfile::tempdir_in(self.0.with_file_name(""))?;
            fill(draft.path())?;
            fs::rename(draft.path(), &self.0)?;
        }
        Ok(self.0)
    }
}
