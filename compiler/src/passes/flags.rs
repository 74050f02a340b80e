//! Reading passes and their options as iree-opt spells them.

use super::registry::{Options, PASSES};
use super::{Pipeline, Step};
use crate::error::{Result, ensure, error};
use crate::ir::OpKind;

impl Pipeline {
    /// Reads flags such as `--cse`, `--iree-global-opt-set-encoding=pad-factor=16` and
    /// `--pass-pipeline=builtin.module(func.func(canonicalize,cse))`.
    pub fn from_flags(flags: &[impl AsRef<str>]) -> Result<Self> {
        let mut pipeline = Self::default();
        let mut flags = flags.iter().map(|flag| flag.as_ref().trim_start_matches('-'));
        while let Some(flag) = flags.next() {
            match flag.split_once('=').unwrap_or((flag, "")) {
                ("pass-pipeline", "") => pipeline.add_nested(flags.next().unwrap_or_default())?,
                ("pass-pipeline", text) => pipeline.add_nested(text)?,
                (name, options) => pipeline.add(name, options, None)?,
            }
        }
        Ok(pipeline)
    }

    fn add(&mut self, name: &str, words: &str, anchor: Option<OpKind>) -> Result<()> {
        let Some(pass) = PASSES.iter().find(|pass| pass.name == name) else {
            let known: Vec<_> = PASSES.iter().map(|pass| pass.name).collect();
            return Err(error!("unknown pass `{name}`; there are {}", known.join(", ")));
        };
        let mut options = Options::default();
        for word in words.split_whitespace() {
            let (key, value) = word.split_once('=').unwrap_or((word, "true"));
            let setting = pass.settings.iter().find(|setting| setting.name == key);
            let setting = setting.ok_or_else(|| error!("`{name}` has no option `{key}`"))?;
            let is_valid = (setting.set)(&mut options, value);
            ensure!(is_valid, "`{value}` is not a valid value of `{key}`");
        }
        self.steps.push(Step { pass, options, anchor });
        Ok(())
    }

    /// Adds the passes of `anchor(pass, pass{options}, anchor(...))`.
    fn add_nested(&mut self, text: &str) -> Result<()> {
        let malformed = || error!("`{text}` is not a pipeline such as `builtin.module(cse)`");
        let mut anchors = Vec::new();
        let mut rest = text.trim();
        while !rest.is_empty() {
            let end = rest.find(['(', ')', '{', ',']).ok_or_else(malformed)?;
            let (name, mut options) = (rest[..end].trim(), "");
            rest = &rest[end..];
            if let Some(inner) = rest.strip_prefix('(') {
                let holds_ops =
                    |it: &_| [OpKind::Module, OpKind::Func, OpKind::UtilFunc].contains(it);
                anchors.push(OpKind::named(name).filter(holds_ops).ok_or_else(malformed)?);
                rest = inner;
                continue;
            }
            if let Some(inner) = rest.strip_prefix('{') {
                (options, rest) = inner.split_once('}').ok_or_else(malformed)?;
            }
            if !name.is_empty() {
                self.add(name, options, Some(*anchors.last().ok_or_else(malformed)?))?;
            }
            if let Some(after) = rest.strip_prefix(')') {
                anchors.pop().ok_or_else(malformed)?;
                rest = after;
            }
            rest = rest.strip_prefix(',').unwrap_or(rest);
        }
        if anchors.is_empty() && !text.trim().is_empty() { Ok(()) } else { Err(malformed()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The name, the `pad-factor` and the anchor of each pass.
    fn passes(flags: &[&str]) -> Result<Vec<(&'static str, u32, Option<OpKind>)>> {
        let describe = |step: &Step| (step.pass.name, step.options.pad_factor, step.anchor);
        Ok(Pipeline::from_flags(flags)?.steps.iter().map(describe).collect())
    }

    #[test]
    fn a_pass_belongs_to_the_innermost_anchor() {
        let pipeline =
            "builtin.module(func.func(iree-global-opt-set-encoding{pad-factor=16}), cse)";
        let expected = [
            ("iree-global-opt-set-encoding", 16, Some(OpKind::Func)),
            ("cse", 0, Some(OpKind::Module)),
        ];
        assert_eq!(passes(&[&format!("--pass-pipeline={pipeline}")]).unwrap(), expected);
        assert_eq!(passes(&["-pass-pipeline", pipeline]).unwrap(), expected);
    }

    #[test]
    fn a_mistake_is_named() {
        for (flag, cause) in [
            ("--csee", "unknown pass `csee`"),
            ("--cse=deep", "`cse` has no option `deep`"),
            (
                "--iree-global-opt-set-encoding=pad-factor=-1",
                "`-1` is not a valid value of `pad-factor`",
            ),
            ("--pass-pipeline=builtin.module(cse", "is not a pipeline"),
            ("--pass-pipeline=builtin.module(cse))", "is not a pipeline"),
            ("--pass-pipeline=cse", "is not a pipeline"),
            ("--pass-pipeline", "is not a pipeline"),
        ] {
            assert!(passes(&[flag]).unwrap_err().message().contains(cause), "{flag}");
        }
    }
}
