//! `cargo xtask docs`: follows each page as a reader would, with the program and the library
//! installed. `docs/testing.md` says what is required of each kind of block.

mod block;

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use xshell::{Shell, cmd};

use crate::dist::Prefix;
use crate::download::Model;
use crate::{Target, iree};
use block::Block;

const PRELUDE: &str = include_str!("cargo.sh");

/// Checks the pages whose paths contain `filter`.
pub fn run(filter: &str) -> Result<()> {
    let checkout = crate::workspace()?;
    let mut pages = tracked(&checkout, "*.md")?;
    pages.retain(|page| page.contains(filter));
    ensure!(!pages.is_empty(), "no page has `{filter}` in its path");

    // The examples' programs come from the build that the tests share.
    crate::test::build()?;
    // Inside the checkout, where Cargo finds the workspace.
    let scratch = tempfile::tempdir_in(checkout.create_dir("target")?)?;
    let prefix = scratch.path().join("prefix");
    Prefix::create(&prefix)?.install_library(&Target::host()?, None)?;
    Prefix::create(&prefix)?.install_blas()?;
    Prefix::create(&prefix)?.install_program(true)?;

    for page in &pages {
        let mut reader = Reader::new(&scratch.path().join(page), &prefix)?;
        let text = checkout.read_file(page)?;
        for block in Block::all(&text) {
            reader.follow(page, &block).with_context(|| format!("in {page}:\n{}", block.code))?;
        }
    }
    eprintln!("the commands and samples of {} pages work", pages.len());
    Ok(())
}

/// The files of the checkout that match `pattern`, whether or not they are committed yet.
fn tracked(checkout: &Shell, pattern: &str) -> Result<Vec<String>> {
    let files = cmd!(checkout, "git ls-files --cached --others --exclude-standard {pattern}");
    Ok(files.read()?.lines().filter(|file| checkout.path_exists(file)).map(Into::into).collect())
}

/// Someone who works through one page, in a folder that has only the examples.
struct Reader {
    checkout: Shell,
    sh: Shell,
    /// What the last commands printed.
    printed: String,
}

impl Reader {
    fn new(folder: &Path, prefix: &Path) -> Result<Self> {
        let (checkout, sh) = (crate::workspace()?, Shell::new()?);
        sh.change_dir(sh.create_dir(folder)?);
        for example in tracked(&checkout, ":(glob)examples/*")? {
            sh.write_file(&example, checkout.read_binary_file(&example)?)?;
        }
        iree::environment()?.into_iter().for_each(|(name, value)| sh.set_var(name, value));
        let inherited = Vec::from_iter(env::split_paths(&sh.var_os("PATH").unwrap_or_default()));
        sh.set_var("PATH", env::join_paths([vec![prefix.join("bin")], inherited].concat())?);
        sh.set_var("PKG_CONFIG_PATH", prefix.join("lib/pkgconfig"));
        sh.set_var("CHECKOUT", checkout.current_dir());
        sh.set_var("CARGO_TARGET_DIR", crate::target_dir(&checkout));
        // pip is to find its packages there already, and to leave this system as it is.
        sh.set_var("PIP_DRY_RUN", "1");
        sh.set_var("PIP_REPORT", "pip.json");
        Ok(Self { checkout, sh, printed: String::new() })
    }

    fn follow(&mut self, page: &str, block: &Block) -> Result<()> {
        if let Some(name) = block.file() {
            return Ok(self.sh.write_file(name, block.code)?);
        }
        match block.language {
            "sh" => self.printed = self.run(block.code)?,
            "text" if block.prose.is_empty() => {
                ensure!(self.printed == block.code.trim_end(), "it printed\n{}", self.printed);
            }
            "text" | "json" => {}
            "mlir" if block.is_excerpt_of(&self.printed) => {}
            "mlir" => drop(cmd!(self.sh, "sh -c 'tilewright opt'").stdin(block.code).read()?),
            "rust" => {
                let doctests = self.checkout.read_file("src/lib.rs")?;
                ensure!(
                    doctests.contains(&format!("\"../{page}\"")),
                    "src/lib.rs does not test it"
                );
            }
            "rust,ignore" => self.find_excerpt(block, "rs")?,
            "c" => self.find_excerpt(block, "[ch]")?,
            other => bail!("nothing checks a block of `{other}`"),
        }
        Ok(())
    }

    fn run(&self, commands: &str) -> Result<String> {
        let mut script = format!("{PRELUDE}{commands}");
        for model in [Model::MINILM, Model::SMOLLM2] {
            if script.contains(&model.url()) {
                script =
                    script.replace(&model.url(), &format!("file://{}", model.folder()?.display()));
            }
        }
        // What a command says on the way matters only if it fails.
        let output = cmd!(self.sh, "sh -euc {script}").ignore_status().output()?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        Ok(String::from_utf8(output.stdout)?.trim_end().into())
    }

    /// Looks in the checkout's sources, which other tests run, and in what the page has written.
    fn find_excerpt(&self, block: &Block, extension: &str) -> Result<()> {
        let sources = tracked(&self.checkout, &format!("*.{extension}"))?;
        let sources = sources.iter().map(|source| self.checkout.current_dir().join(source));
        let mut files = sources.chain(self.sh.read_dir(".")?);
        let holds_it =
            |file: PathBuf| self.sh.read_file(file).is_ok_and(|it| block.is_excerpt_of(&it));
        ensure!(files.any(holds_it), "no one file has all of these lines");
        Ok(())
    }
}
