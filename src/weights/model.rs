//! Gathers a model's tensors from the files that it lies in.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{ErrorKind, Result};
use std::path::Path;

use super::error::{about, ensure, invalid};
use super::gguf::{self, Part};
use super::{Entry, Shard, WeightFile, safetensors};

impl WeightFile {
    pub(super) fn empty() -> Self {
        Self {
            shards: Vec::new(),
            entries: BTreeMap::new(),
            keys: BTreeMap::new(),
            paths: Vec::new(),
            missing_part: None,
        }
    }

    /// The tensors that an index of safetensors shards lists.
    pub(super) fn from_index(index: &Path) -> Result<Self> {
        let mut model = Self::empty();
        for (file, names) in safetensors::index(model.map(index)?.bytes())? {
            let shard = model.map(&index.with_file_name(&file)).map_err(about(&file))?;
            let names = BTreeSet::from_iter(names);
            model.add(shard, |name| names.contains(name)).map_err(about(&file))?;
            if let Some(name) = names.iter().find(|&name| !model.entries.contains_key(name)) {
                return Err(invalid!("{file} lacks `{name}`, which the index puts there"));
            }
        }
        Ok(model)
    }

    /// The tensors of one file, and of the other parts if it is one of a split model.
    pub(super) fn from_file(path: &Path) -> Result<Self> {
        let mut model = Self::empty();
        let shard = model.map(path)?;
        let part = model.add(shard, |_| true)?;
        if part.count > 1 {
            model.add_other_parts(path, part)?;
        }
        Ok(model)
    }

    /// A part that is not there blocks only what needs it.
    fn add_other_parts(&mut self, path: &Path, given: Part) -> Result<()> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let Some(stem) = name.strip_suffix(&given.suffix()) else {
            let suffix = given.suffix();
            let why =
                format!("the model's other parts are found only if its name ends in {suffix}");
            self.missing_part = Some(why);
            return Ok(());
        };
        for index in (0..given.count).filter(|&index| index != given.index) {
            let part = Part { index, ..given };
            let file = format!("{stem}{}", part.suffix());
            match self.map(&path.with_file_name(&file)) {
                Err(error) if error.kind() == ErrorKind::NotFound => {
                    self.missing_part.get_or_insert(format!("the model's part {file} is missing"));
                }
                shard => {
                    let found = shard.and_then(|shard| self.add(shard, |_| true));
                    let found = found.map_err(about(&file))?;
                    ensure!(
                        found == part,
                        "{file} says that it is another part than its name does"
                    );
                }
            }
        }
        Ok(())
    }

    fn map(&mut self, path: &Path) -> Result<Shard> {
        Shard::map(path).inspect(|_| self.paths.push(path.to_owned()))
    }

    /// Takes the wanted tensors of a file, whose contents say which kind it is.
    pub(super) fn add(&mut self, shard: Shard, is_wanted: impl Fn(&str) -> bool) -> Result<Part> {
        let (entries, keys, part) = match shard.bytes() {
            file if file.starts_with(gguf::MAGIC) => gguf::entries(file)?,
            file => (safetensors::entries(file)?, Vec::new(), Part::ONLY),
        };
        for (name, entry) in entries.into_iter().filter(|(name, _)| is_wanted(name)) {
            ensure!(!self.entries.contains_key(&name), "it has two tensors called `{name}`");
            self.entries.insert(name, Entry { shard: self.shards.len(), ..entry });
        }
        for (key, position) in keys {
            self.keys.entry(key).or_insert((self.shards.len(), position));
        }
        self.shards.push(shard);
        Ok(part)
    }
}
