//! What the environment asks for, as the first call finds it.

use std::num::NonZero;
use std::sync::LazyLock;
use std::{env, thread};

use tilewright::Rounding;

use crate::report;

pub struct Settings {
    pub rounding: Rounding,
    /// The most threads that may multiply.
    pub threads: usize,
}

impl Settings {
    #[inline]
    pub fn get() -> &'static Self {
        static SETTINGS: LazyLock<Settings> = LazyLock::new(Settings::read);
        &SETTINGS
    }

    fn read() -> Self {
        let rounding = variable("TILEWRIGHT_REPRODUCIBLE", "0 or 1", |text| match text {
            "0" => Some(Rounding::Fast),
            "1" => Some(Rounding::Reproducible),
            _ => None,
        });
        // OpenMP's variable may list a count for each level of nesting.
        let count = |text: &str| text.split(',').next()?.trim().parse().ok().map(NonZero::get);
        let bound = ["TILEWRIGHT_NUM_THREADS", "OMP_NUM_THREADS"]
            .into_iter()
            .find_map(|name| variable(name, "a number from 1 up", count));
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        Self {
            rounding: rounding.unwrap_or(Rounding::Fast),
            threads: cores.min(bound.unwrap_or(cores)),
        }
    }
}

/// The value of a variable, unless it is unset, empty or not as `expected`.
fn variable<T>(name: &str, expected: &str, parse: impl Fn(&str) -> Option<T>) -> Option<T> {
    let text = env::var_os(name).filter(|text| !text.is_empty())?;
    let value = parse(text.to_string_lossy().trim());
    if value.is_none() {
        report::say(format_args!("ignoring {name}={}, which is not {expected}", text.display()));
    }
    value
}
