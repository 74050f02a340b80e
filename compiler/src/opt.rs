//! Text in, passes, text out: what iree-opt does.

use std::{ops::Range, sync::Arc};

use crate::{
    Module, Pipeline,
    error::{Result, Source},
};

const SEPARATOR: &str = "// -----";

/// Parses `text`, runs the passes that `flags` name, and prints the result.
///
/// The flags are those of [`Pipeline::from_flags`], and `--split-input-file`, which treats the
/// parts between lines of `// -----` as separate files.
pub fn opt(file_name: &str, text: &str, flags: &[impl AsRef<str>]) -> Result<String> {
    let flags = flags.iter().map(AsRef::as_ref);
    let (split, passes): (Vec<_>, Vec<_>) =
        flags.partition(|flag| flag.trim_start_matches('-') == "split-input-file");
    let pipeline = Pipeline::from_flags(&passes)?;
    let source = Arc::new(Source { name: file_name.into(), text: text.into() });
    let outputs = parts(text, !split.is_empty()).into_iter().map(|part| {
        let mut module = Module::parse_part(source.clone(), part)?;
        pipeline.run(&mut module)?;
        Ok(format!("{module}\n"))
    });
    Ok(outputs.collect::<Result<Vec<_>>>()?.join(&format!("{SEPARATOR}\n")))
}

fn parts(text: &str, split: bool) -> Vec<Range<usize>> {
    let (mut parts, mut start, mut end) = (Vec::new(), 0, 0);
    for line in text.split_inclusive('\n') {
        if split && line.trim() == SEPARATOR {
            parts.push(start..end);
            start = end;
        }
        end += line.len();
    }
    parts.push(start..end);
    parts
}
