//! Reading and writing for every command, so that no failure panics or leaves half a file, and no
//! output takes the place of an input.

use std::{
    borrow::Cow,
    fmt::Display,
    fs::{self, File},
    io::{self, BufWriter, Read, Write},
    path::{Path, PathBuf},
    sync::{Mutex, MutexGuard, PoisonError},
};

use anyhow::{Context, Result, ensure};
use atomic_write_file::AtomicWriteFile;

/// The files that this command has read.
fn inputs() -> MutexGuard<'static, Vec<PathBuf>> {
    static INPUTS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
    INPUTS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Notes that the command reads `path`, and gives it back.
pub fn input<P: AsRef<Path>>(path: P) -> P {
    inputs().extend(fs::canonicalize(&path).ok().filter(|path| path.is_file()));
    path
}

/// Refuses a path that leads to an [`input`].
pub fn check_output(path: &Path) -> Result<()> {
    let is_input = fs::canonicalize(path).is_ok_and(|path| inputs().contains(&path));
    ensure!(!is_input, "cannot write {}: it is an input of this command", path.display());
    Ok(())
}

/// Whether `path` is a pipe, a device or one of this process's open files, such as `/dev/stdout`.
pub fn is_stream(path: &Path) -> bool {
    let folder = path.parent().and_then(|folder| fs::canonicalize(folder).ok());
    let is_special = folder.is_some_and(|it| it == Path::new("/dev") || it.starts_with("/proc"));
    fs::metadata(path).is_ok_and(|found| is_special || !found.is_file())
}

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
            input("/dev/stdin");
            ("<stdin>".to_owned(), io::stdin().read_to_end(&mut bytes).map(|_| bytes))
        } else {
            (path.display().to_string(), fs::read(input(path)))
        };
        let mut bytes = bytes.with_context(|| format!("cannot read {name}"))?;
        let text = match encoding_rs::UTF_8.decode(&bytes).0 {
            Cow::Owned(text) => text,
            // The text may hold a model's weights, so it keeps its memory.
            Cow::Borrowed(text) => {
                let byte_order_mark = bytes.len() - text.len();
                bytes.drain(..byte_order_mark);
                String::from_utf8(bytes)?
            }
        };
        Ok(Self { name, text })
    }
}

/// Writes to standard output. A reader that has stopped listening, such as `head`, is no error.
pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    match write_buffered(io::stdout().lock(), write) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other.context("cannot write to standard output"),
    }
}

/// Writes a line to standard error. If that is closed, nobody wants to know.
pub fn tell(line: impl Display) {
    _ = writeln!(io::stderr(), "{line}");
}

/// Files that take their places once all are whole. Until then Linux gives them no name, so that a
/// command that is killed leaves nothing.
#[derive(Default)]
pub struct Outputs {
    staged: Vec<(AtomicWriteFile, PathBuf)>,
}

impl Outputs {
    /// Writes what `path` is to hold.
    pub fn stage(
        &mut self,
        path: &Path,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        check_output(path)?;
        self.try_stage(path, write).with_context(|| cannot_write(path))
    }

    fn try_stage(
        &mut self,
        path: &Path,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        if is_stream(path) {
            // Renaming would put a plain file in its place.
            return Ok(write_buffered(File::options().append(true).open(path)?, write)?);
        }
        // A symbolic link stays, and the file behind it is replaced.
        let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        ensure!(self.staged.iter().all(|(_, other)| *other != path), "it is named twice");

        let file = AtomicWriteFile::open(&path)?;
        write_buffered(file.as_file(), write)?;
        file.as_file().sync_all()?;
        self.staged.push((file, path));
        Ok(())
    }

    /// Gives every file its name. Dropping `self` instead leaves the old files as they were.
    pub fn commit(self) -> Result<()> {
        for (file, path) in self.staged {
            file.commit().with_context(|| cannot_write(&path))?;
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
