//! Text in, passes, text out: what iree-opt does.

use std::{ops::Range, sync::Arc};

use crate::Module;
use crate::error::{Error, Result, Source, Span, error};
use crate::passes::Pipeline;

const SEPARATOR: &str = "// -----";

/// Parses `text`, runs the passes that `flags` name, and prints the result.
///
/// The flags are those of [`Module::run_passes`], and these:
///
/// - `--split-input-file` treats the parts between lines of `// -----` as separate files.
/// - `--allow-unregistered-dialect` keeps any unknown op that is in the generic form.
/// - `--verify-diagnostics` requires just the error that a comment of `expected-error` names.
pub fn opt(file_name: &str, text: impl Into<String>, flags: &[impl AsRef<str>]) -> Result<String> {
    let mut flags: Vec<_> = flags.iter().map(AsRef::as_ref).collect();
    let [splits, keeps_unknown, verifies] =
        ["split-input-file", "allow-unregistered-dialect", "verify-diagnostics"].map(|name| {
            flags.extract_if(.., |flag| flag.trim_start_matches('-') == name).count() > 0
        });
    let pipeline = Pipeline::from_flags(&flags)?;
    let source = Arc::new(Source::new(file_name, text.into()));
    let outputs = parts(&source.text, splits).into_iter().map(|part| {
        let output = Module::parse_part(source.clone(), part.clone(), keeps_unknown)
            .and_then(|mut module| module.run(&pipeline, None).map(|()| format!("{module}\n")));
        if verifies { as_expected(output, &source, part) } else { output }
    });
    let outputs = outputs.collect::<Result<Vec<_>>>()?.into_iter();
    Ok(outputs.reduce(|all, next| all + SEPARATOR + "\n" + &next).unwrap_or_default())
}

/// Lets an error pass if a comment such as `// expected-error @+1 {{cause}}` announces it, and
/// makes an error of any comment that does not come true.
fn as_expected(mut output: Result<String>, source: &Source, part: Range<usize>) -> Result<String> {
    const MARK: &str = "expected-error";
    for (offset, _) in source.text[part.clone()].match_indices(MARK) {
        let span = Span { start: part.start + offset, end: part.start + offset + MARK.len() };
        let comment = source.text[span.end..].lines().next().unwrap_or_default();
        let Some((place, cause)) = comment.split_once("{{") else { continue };
        let distance = match place.trim().trim_start_matches('@') {
            "below" => 1,
            "above" => -1,
            number => number.parse().unwrap_or(0),
        };
        let cause = cause.rsplit_once("}}").map_or(cause, |(cause, _)| cause);
        let line = source.line(span.start).checked_add_signed(distance);
        let is_there = |error: &Error| error.span().map(|span| source.line(span.start)) == line;
        output = match output {
            Err(error) if is_there(&error) && error.message().contains(cause) => Ok(String::new()),
            Err(error) => return Err(error),
            Ok(_) => return Err(error!("this error did not occur").at(span).within(source)),
        };
    }
    output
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
