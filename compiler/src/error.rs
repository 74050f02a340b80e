//! Errors, and the places in a source file that they point at.

use std::{fmt, sync::OnceLock};

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

/// A range of bytes in a source file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Span {
    pub start: usize,
    pub end: usize,
}

/// A named piece of MLIR text.
pub(crate) struct Source {
    pub name: String,
    pub text: String,
    /// Where each line ends. It is found for the first report.
    line_ends: OnceLock<Vec<usize>>,
}

/// The most of a line that a report shows on each side of its place, in bytes.
const CONTEXT: usize = 200;

impl Source {
    pub fn new(name: &str, text: String) -> Self {
        Self { name: name.into(), text, line_ends: OnceLock::new() }
    }

    /// The number of the line that holds `offset`, from 1.
    pub fn line(&self, offset: usize) -> usize {
        let find = || self.text.match_indices('\n').map(|(end, _)| end).collect();
        1 + self.line_ends.get_or_init(find).partition_point(|&end| end < offset)
    }

    /// A report of something that a user should know about a correct program.
    pub fn remark(&self, message: &str, span: Span) -> String {
        self.report(Level::NOTE.with_name("remark"), message, span)
    }

    /// `message` with its place and that part of its line. A line can hold a whole model's weights.
    fn report(&self, level: Level, message: &str, span: Span) -> String {
        let (before, after) = self.text.split_at(span.start);
        let before = &before[before.rfind('\n').map_or(0, |end| end + 1)..];
        let (line, column) = (self.line(span.start), before.chars().count() + 1);
        let before = &before[before.ceil_char_boundary(before.len().saturating_sub(CONTEXT))..];
        let after = after[..after.floor_char_boundary(CONTEXT)].lines().next().unwrap_or_default();
        let marked = before.len()..before.len() + after.len().min(span.end - span.start);
        let snippet = Snippet::source([before, after].concat())
            .path(self.name.as_str())
            .line_start(line)
            .annotation(AnnotationKind::Primary.span(marked));
        let report = Renderer::plain().render(&[level.primary_title(message).element(snippet)]);
        // The renderer counts columns in the part of the line that it was given.
        let place = |column| format!("{}:{line}:{column}\n", self.name);
        report.replacen(&place(before.chars().count() + 1), &place(column), 1)
    }
}

/// Why a source could not be read, compiled or run.
///
/// An error in MLIR source displays as a whole report, with `file:line:column` and the line.
#[derive(Clone, Debug)]
pub struct Error {
    message: String,
    span: Option<Span>,
    /// The message with its place and its line.
    report: Option<Box<str>>,
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// An error with a formatted message.
macro_rules! error {
    ($($message:tt)+) => { $crate::error::Error::new(format!($($message)+)) };
}

/// Returns such an error unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err($crate::error::error!($($message)+));
        }
    };
}
pub(crate) use {ensure, error};

impl Error {
    /// An error that points at no source.
    #[doc(hidden)]
    pub fn new(message: impl fmt::Display) -> Self {
        Self { message: message.to_string(), span: None, report: None }
    }

    /// The cause alone, without its place.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// Whether this displays as a report on MLIR source, which starts with `error:`.
    #[doc(hidden)]
    pub fn is_located(&self) -> bool {
        self.report.is_some()
    }

    pub(crate) fn span(&self) -> Option<Span> {
        self.span
    }

    /// Points at `span`, unless a more exact place is known already.
    pub(crate) fn at(self, span: Span) -> Self {
        Self { span: self.span.or(Some(span)), ..self }
    }

    /// Turns the span into a report, so that the error can outlive its source.
    pub(crate) fn within(self, source: &Source) -> Self {
        let report = |span| source.report(Level::ERROR, &self.message, span).into();
        Self { report: self.report.clone().or_else(|| self.span.map(report)), ..self }
    }

    /// Makes it a complaint about an op, worded as MLIR's are, unless it is about one inside that.
    pub(crate) fn about(self, op: &str, span: Span) -> Self {
        if self.span.is_some() { self } else { error!("'{op}' op {}", self.message).at(span) }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.report.as_deref().unwrap_or(&self.message))
    }
}

impl std::error::Error for Error {}
