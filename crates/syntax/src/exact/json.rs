//! JSON and its dialects. Only the grammar is judged: any depth, any number and any `\u` will do.

use jsonc_parser::errors::ParseErrorKind;
use jsonc_parser::{CollectOptions, ParseOptions};
use serde::de::IgnoredAny;

use crate::SyntaxError;

/// RFC 8259.
pub(crate) fn strict(source: &str) -> Option<SyntaxError> {
    fault(source).map(|(offset, message)| SyntaxError::at(source, offset, message))
}

/// One value, which may hold `NaN` and `Infinity`.
pub(crate) fn single(source: &str) -> Option<SyntaxError> {
    fault(&finite(source)).map(|(offset, message)| SyntaxError::at(source, offset, message))
}

/// What programs write to a `.json` file: also nothing, `NaN` and `Infinity`, or JSON Lines.
pub(crate) fn ordinary(source: &str) -> Option<SyntaxError> {
    let (offset, message) = fault(&finite(source))?;
    Some(SyntaxError::at(source, offset, message).or_later(lines(source)?))
}

/// One value on each line that is not blank.
pub(crate) fn lines(source: &str) -> Option<SyntaxError> {
    let mut start = 0;
    for line in finite(source).split_inclusive('\n') {
        if !line.trim().is_empty()
            && let Some((offset, message)) = fault(line.trim_end())
        {
            return Some(SyntaxError::at(source, start + offset, message));
        }
        start += line.len();
    }
    None
}

/// With comments and trailing commas.
pub(crate) fn commented(source: &str) -> Option<SyntaxError> {
    loose(source, false)
}

pub(crate) fn json5(source: &str) -> Option<SyntaxError> {
    loose(source, true)
}

/// The text with a value of the same length for each number that only Python's `json` writes.
fn finite(source: &str) -> String {
    source.replace("NaN", "[ ]").replace("-Infinity", "[       ]").replace("Infinity", "[      ]")
}

/// The offset and the message of the first error.
fn fault(source: &str) -> Option<(usize, String)> {
    let error = serde_json::from_str::<IgnoredAny>(source).err()?;
    let above: usize =
        source.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
    let offset = source.floor_char_boundary((above + error.column()).saturating_sub(1));
    let message = error.to_string();
    let (before, rest) = source.split_at(offset);
    let message = if rest.starts_with('/') && !message.contains("escape") {
        "this file cannot have comments"
    } else if rest.starts_with(['}', ']']) && before.trim_end().ends_with(',') {
        "trailing comma"
    } else {
        message.split(" at line ").next().unwrap_or_default()
    };
    Some((offset, message.to_owned()))
}

fn loose(source: &str, is_json5: bool) -> Option<SyntaxError> {
    let options = ParseOptions {
        allow_comments: true,
        allow_trailing_commas: true,
        allow_missing_commas: false,
        allow_loose_object_property_names: is_json5,
        allow_single_quoted_strings: is_json5,
        allow_hexadecimal_numbers: is_json5,
        allow_unary_plus_numbers: is_json5,
        allow_bare_decimal_point_numbers: is_json5,
        allow_non_finite_numbers: is_json5,
        allow_extended_string_escapes: is_json5,
    };
    // This parser refuses lone surrogates, and stops at a depth that the language allows.
    let text = source.replace("\\ud", "\\u0").replace("\\uD", "\\u0");
    let error = jsonc_parser::parse_to_ast(&text, &CollectOptions::default(), &options).err()?;
    (!matches!(error.kind(), ParseErrorKind::NestingDepthExceeded))
        .then(|| SyntaxError::at(source, error.range().start, error.kind()))
}
