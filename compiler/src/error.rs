//! Errors, and the places in a source file that they point at.

use std::fmt;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

/// A range of bytes in a source file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Span {
    pub start: usize,
    pub end: usize,
}

/// A named piece of MLIR text.
#[derive(Debug)]
pub(crate) struct Source {
    pub name: String,
    pub text: String,
}

/// Why a source could not be read, compiled or run.
///
/// An error in MLIR source displays as a whole report, with `file:line:column` and the line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    message: String,
    place: Place,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Place {
    Unknown,
    Span(Span),
    Report(Box<str>),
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
    pub fn new(message: impl fmt::Display) -> Self {
        Self { message: message.to_string(), place: Place::Unknown }
    }

    /// The cause alone, without its place.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// Whether this displays as a report on MLIR source, which starts with `error:`.
    pub fn is_located(&self) -> bool {
        matches!(self.place, Place::Report(_))
    }

    pub(crate) fn has_place(&self) -> bool {
        self.place != Place::Unknown
    }

    /// Points at `span`, unless a more exact place is known already.
    pub(crate) fn at(mut self, span: Span) -> Self {
        if self.place == Place::Unknown {
            self.place = Place::Span(span);
        }
        self
    }

    /// Turns the span into a report, so that the error can outlive its source.
    pub(crate) fn within(mut self, source: &Source) -> Self {
        if let Place::Span(Span { start, end }) = self.place {
            let snippet = Snippet::source(source.text.as_str())
                .path(source.name.as_str())
                .annotation(AnnotationKind::Primary.span(start..end));
            let report = [Level::ERROR.primary_title(self.message.as_str()).element(snippet)];
            self.place = Place::Report(Renderer::plain().render(&report).into());
        }
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.place {
            Place::Report(report) => f.write_str(report),
            _ => f.write_str(&self.message),
        }
    }
}

impl std::error::Error for Error {}
