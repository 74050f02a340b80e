//! Reading and writing for every command, so that no failure panics or leaves half a file.

use std::{
    fs::{self, File},
    io::{self, BufWriter, Read, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

/// A text, with the name that errors call it by.
pub struct Source {
    pub name: String,
    pub text: String,
}

impl Source {
    /// Reads a file, or standard input if the path is `-`.
    pub fn read(path: &Path) -> Result<Self> {
        let (name, bytes) = if path == "-" {
            let mut bytes = Vec::new();
            ("<stdin>".to_owned(), io::stdin().read_to_end(&mut bytes).map(|_| bytes))
        } else {
            (path.display().to_string(), fs::read(path))
        };
        let bytes = bytes.with_context(|| format!("cannot read {name}"))?;
        Ok(Self { name, text: encoding_rs::UTF_8.decode(&bytes).0.into_owned() })
    }
}

/// Writes to standard output. A reader that has stopped listening, such as `head`, is no error.
pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    match write_buffered(io::stdout().lock(), write) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other.context("cannot write to standard output"),
    }
}

/// Files that are written under temporary names, and take their places once all are whole.
#[derive(Default)]
pub struct Outputs {
    staged: Vec<(NamedTempFile, PathBuf)>,
}

impl Outputs {
    /// Writes what `path` is to hold.
    pub fn stage(
        &mut self,
        path: &Path,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        self.try_stage(path, write).with_context(|| cannot_write(path))
    }

    fn try_stage(
        &mut self,
        path: &Path,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        let old = fs::metadata(path).ok();
        if old.as_ref().is_some_and(|old| !old.is_file()) {
            // Renaming would put a plain file in the place of a pipe or a device.
            return Ok(write_buffered(File::create(path)?, write)?);
        }
        // A symbolic link stays, and the file behind it is replaced.
        let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        ensure!(self.staged.iter().all(|(_, other)| *other != path), "it is named twice");

        let folder = path.parent().context("it is not a file")?;
        let file = tempfile::Builder::new().make_in(folder, |name| File::create_new(name))?;
        if let Some(old) = old {
            file.as_file().set_permissions(old.permissions())?;
        }
        write_buffered(file.as_file(), write)?;
        file.as_file().sync_all()?;
        self.staged.push((file, path));
        Ok(())
    }

    /// Gives every file its name. Dropping `self` instead leaves the old files as they were.
    pub fn commit(self) -> Result<()> {
        for (file, path) in self.staged {
            file.persist(&path).map_err(io::Error::from).with_context(|| cannot_write(&path))?;
        }
        Ok(())
    }
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

fn write_buffered(
    sink: impl Write,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut sink = BufWriter::new(sink);
    write(&mut sink)?;
    sink.flush()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn replace(path: &Path) {
        let mut outputs = Outputs::default();
        outputs.stage(path, |out| out.write_all(b"new")).unwrap();
        outputs.commit().unwrap();
    }

    #[test]
    fn a_full_disk_leaves_the_old_file_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("kept");
        fs::write(&path, "old").unwrap();
        let failure = Outputs::default().stage(&path, |out| {
            out.write_all(&[0; 100_000])?;
            Err(io::ErrorKind::StorageFull.into())
        });
        assert_eq!(failure.unwrap_err().to_string(), cannot_write(&path));
        assert_eq!(fs::read(&path).unwrap(), b"old");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }

    #[test]
    #[cfg(unix)]
    fn a_replaced_file_keeps_its_links_and_permissions() {
        use std::os::unix::fs::{PermissionsExt, symlink};
        let folder = tempfile::tempdir().unwrap();
        let [file, link] = ["file", "link"].map(|name| folder.path().join(name));
        fs::write(&file, "old").unwrap();
        fs::set_permissions(&file, fs::Permissions::from_mode(0o640)).unwrap();
        symlink(&file, &link).unwrap();
        replace(&link);
        assert_eq!(fs::read(&file).unwrap(), b"new");
        assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o640);
    }

    #[test]
    #[cfg(unix)]
    fn a_pipe_is_written_into() {
        let (mut reader, writer) = io::pipe().unwrap();
        replace(format!("/dev/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&writer)).as_ref());
        let mut received = [0; 3];
        reader.read_exact(&mut received).unwrap();
        assert_eq!(&received, b"new");
    }
}
