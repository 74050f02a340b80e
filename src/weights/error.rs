//! Shorthands for the errors of a file that cannot be used.

use std::{fmt::Display, io};

/// The file contradicts its format, or is past a limit.
macro_rules! invalid {
    ($($message:tt)*) => {
        std::io::Error::new(std::io::ErrorKind::InvalidData, format!($($message)*))
    };
}

/// The file may be sound, but holds something that we do not read.
macro_rules! unsupported {
    ($($message:tt)*) => {
        std::io::Error::new(std::io::ErrorKind::Unsupported, format!($($message)*))
    };
}

macro_rules! ensure {
    ($condition:expr, $($message:tt)*) => {
        if !$condition {
            return Err($crate::weights::error::invalid!($($message)*));
        }
    };
}

pub(super) use {ensure, invalid, unsupported};

/// Says what an error is about, and keeps its kind.
pub fn about(subject: impl Display) -> impl FnOnce(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("{subject}: {error}"))
}
