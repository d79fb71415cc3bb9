//! Rules about what a change adds to a file: dangerous code, and keys. What was there before is
//! not the change's fault.

use std::path::Path;

use toprope_safety::{Purpose, find_keys};
use toprope_syntax::Language;
use toprope_types::{Finding, Reason, RelPath, Verdict};

use crate::inspector::{Inspector, take_out};

pub(crate) fn language_of(path: &Path, text: &str) -> Option<Language> {
    Language::of(path).or_else(|| Language::of_script(text))
}

pub(crate) fn code(
    inspector: &Inspector,
    path: &RelPath,
    root: &Path,
    before: &str,
    after: &str,
) -> Vec<Finding> {
    let (whole, language) = (path.absolute(root), language_of(path.as_path(), after));
    let findings = |source| inspector.code(&whole, language, source, Purpose::Write);
    let mut new = findings(after);
    if !new.is_empty() {
        take_out(&mut new, findings(before));
    }
    for finding in &mut new {
        finding.message =
            format!("{path}, line {}: {}", finding.line.unwrap_or(1), finding.message);
    }
    new
}

/// The first key of `after` that `before` lacks.
pub(crate) fn key(name: &str, before: &str, after: &str) -> Option<Finding> {
    let key = find_keys(after).find(|key| !before.contains(&after[key.range.clone()]))?;
    let line = after[..key.range.start].matches('\n').count() + 1;
    let message = format!(
        "{name}, line {line}, holds {}. Read it from the environment, and leave it out of files.",
        key.kind
    );
    Some(Finding::new("secret", Verdict::Ask, Reason::Policy, message).at_line(line))
}
