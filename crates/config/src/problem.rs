//! What is wrong in a config file, and where.

use std::ops::Range;

use toprope_types::excerpt;

/// So much of an unknown name is shown, and compared with the known ones.
const MAX_NAME_BYTES: usize = 64;

/// The bytes concerned, and the cause with the next step.
pub(crate) type Problem = (Range<usize>, String);

/// The line that `span` starts on, from 1.
pub(crate) fn line(text: &str, span: &Range<usize>) -> usize {
    text.get(..span.start).unwrap_or_default().matches('\n').count() + 1
}

/// That there is no `kind` of this name, and which of `known` is nearest.
pub(crate) fn unknown<'k>(kind: &str, name: &str, known: impl Iterator<Item = &'k str>) -> String {
    let name = excerpt(name, MAX_NAME_BYTES);
    let nearest = known.min_by_key(|known| strsim::damerau_levenshtein(known, &name));
    format!("there is no {kind} `{name}`. The nearest is `{}`.", nearest.unwrap_or_default())
}

/// An unknown key in a table reads like one at the top.
pub(crate) fn of_toml(error: toml::de::Error) -> Problem {
    let message = error.message().trim();
    let unknown_key =
        message.strip_prefix("unknown field `").and_then(|rest| rest.split_once("`, expected"));
    let problem = match unknown_key {
        Some((name, known)) => unknown("key", name, known.split('`').skip(1).step_by(2)),
        None => format!("{message}. Correct the TOML."),
    };
    (error.span().unwrap_or_default(), problem)
}
