//! What a run had to leave out, because this host cannot get the tools for it.

use std::env;
use std::io::{self, Write};

use anyhow::{Context, Result};

/// The checks that were left out, each with the reason.
#[derive(Default)]
pub struct Gaps(Vec<String>);

impl Gaps {
    /// Notes that `what` is left out.
    pub(crate) fn note(&mut self, what: &str, why: &str) {
        self.0.push(format!("NOT RUN: {what}: {why}"));
    }

    /// Notes that `what` is left out if `tools` is an error. With `CI` set, nothing may be.
    pub fn allow<T>(&mut self, what: &str, tools: Result<T>) -> Result<Option<T>> {
        match tools {
            Err(error) if env::var_os("CI").is_none() => {
                self.note(what, &format!("{error:#}"));
                Ok(None)
            }
            _ => tools.map(Some).with_context(|| format!("CI may not leave out {what}")),
        }
    }
}

/// The report comes last, where it is seen, however the run ends.
impl Drop for Gaps {
    fn drop(&mut self) {
        if !self.0.is_empty() {
            let rule = "!".repeat(80);
            // The test harness would hide what `eprintln!` prints.
            writeln!(io::stderr(), "\n{rule}\n{}\n{rule}", self.0.join("\n")).ok();
        }
    }
}
