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
    place: Place,
}

#[derive(Clone, Debug)]
enum Place {
    Unknown,
    Span(Span),
    Report(Span, Box<str>),
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Returns an error with a formatted message unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err($crate::Error::new(format!($($message)+)));
        }
    };
}
pub(crate) use ensure;

impl Error {
    /// An error that points at no source.
    #[doc(hidden)]
    pub fn new(message: impl fmt::Display) -> Self {
        Self { message: message.to_string(), place: Place::Unknown }
    }

    /// The cause alone, without its place.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// Whether this displays as a report on MLIR source, which starts with `error:`.
    #[doc(hidden)]
    pub fn is_located(&self) -> bool {
        matches!(self.place, Place::Report(..))
    }

    pub(crate) fn span(&self) -> Option<Span> {
        match self.place {
            Place::Unknown => None,
            Place::Span(span) | Place::Report(span, _) => Some(span),
        }
    }

    /// Points at `span`, unless a more exact place is known already.
    pub(crate) fn at(mut self, span: Span) -> Self {
        if let Place::Unknown = self.place {
            self.place = Place::Span(span);
        }
        self
    }

    /// Turns the span into a report, so that the error can outlive its source.
    pub(crate) fn within(mut self, source: &Source) -> Self {
        if let Place::Span(span) = self.place {
            self.place =
                Place::Report(span, source.report(Level::ERROR, &self.message, span).into());
        }
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.place {
            Place::Report(_, report) => f.write_str(report),
            _ => f.write_str(&self.message),
        }
    }
}

impl std::error::Error for Error {}
