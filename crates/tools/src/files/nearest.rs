//! Errors for text that a file holds never, or more than once.

use std::collections::HashSet;

use toprope_types::RelPath;

use super::listing;
use crate::Error;

const COMPARED_LINES: usize = 8;
const COMPARED_BYTES: usize = 400;
const SHOWN_LINES: usize = 40;
const LISTED_MATCHES: usize = 10;

/// Shows the lines of `text` that are most like `wanted`.
pub(crate) fn miss(what: &str, path: &RelPath, text: &str, wanted: &str) -> Error {
    let wanted_lines: Vec<_> = wanted.trim_matches('\n').lines().collect();
    let patterns: Vec<_> =
        wanted_lines.iter().take(COMPARED_LINES).map(|line| pairs(line)).collect();
    let mut scores = vec![0.0; text.lines().count()];
    for (index, line) in text.lines().enumerate() {
        let line = pairs(line);
        for (start, pattern) in (0..=index).rev().zip(&patterns) {
            scores[start] += line.intersection(pattern).count() as f64
                / (line.len() + pattern.len()).max(1) as f64;
        }
    }
    let best = scores
        .iter()
        .enumerate()
        .rev()
        .max_by(|a, b| a.1.total_cmp(b.1))
        .map_or(0, |(index, _)| index);
    let shown = (1..)
        .zip(text.lines())
        .skip(best.saturating_sub(1))
        .take(wanted_lines.len().min(SHOWN_LINES) + 2);

    let holds = |fold: fn(&str) -> String| fold(text).contains(&fold(wanted));
    let hint = if text.contains(wanted) {
        " It is there only within a line, or above an earlier hunk."
    } else if holds(|text| text.split_whitespace().collect()) {
        " It differs only in white space, such as tabs for spaces."
    } else if holds(|text| text.replace(['“', '”'], "\"").replace(['‘', '’'], "'")) {
        " It differs only in curly and straight quotes."
    } else {
        ""
    };
    Error::failed(format!(
        "{what} is not in {path}.{hint} Copy it exactly, without line numbers. The nearest text:"
    ))
    .with_data(listing::page(shown).0)
}

fn pairs(line: &str) -> HashSet<&[u8]> {
    line.trim().as_bytes().windows(2).take(COMPARED_BYTES).collect()
}

/// Gives the count and the lines of several matches.
pub(crate) fn ambiguous(
    what: &str,
    path: &RelPath,
    count: usize,
    lines: impl Iterator<Item = usize>,
    advice: &str,
) -> Error {
    let lines: Vec<_> = lines.take(LISTED_MATCHES).map(|line| line.to_string()).collect();
    let more = if count > LISTED_MATCHES { " and more" } else { "" };
    Error::failed(format!(
        "{what} has {count} matches in {path}, at lines {}{more}. {advice}",
        lines.join(", ")
    ))
}
