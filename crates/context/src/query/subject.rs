//! Whether a task is about the code, its tests or its docs.

use crate::words;

const TESTS: &[&str] = &["test", "tests", "spec", "specs", "testcase", "coverage"];

const DOCS: &[&str] =
    &["doc", "docs", "documentation", "readme", "changelog", "tutorial", "guide", "manual", "faq"];

/// Words that ask for work on what follows them.
const ORDERS: &[&str] = &[
    "add",
    "broken",
    "clarify",
    "correct",
    "create",
    "describe",
    "edit",
    "explain",
    "extend",
    "failing",
    "fix",
    "flaky",
    "improve",
    "increase",
    "mention",
    "missing",
    "outdated",
    "refactor",
    "rename",
    "repair",
    "rewrite",
    "translate",
    "typo",
    "update",
    "write",
];

/// Words that say what is wrong with what came before them.
const COMPLAINTS: &[&str] = &[
    "broken",
    "fail",
    "failing",
    "fails",
    "flaky",
    "incorrect",
    "missing",
    "outdated",
    "says",
    "should",
    "unclear",
    "wrong",
];

/// After one of these a noun stands alone: "a test for", but not "the test client".
const JOINTS: &[&str] = &[
    "about", "and", "are", "case", "cases", "coverage", "file", "files", "for", "in", "is", "of",
    "on", "suite", "that", "to", "which",
];

/// After one of these, tests or docs are only where the matter shows.
const ASIDES: &[&str] = &["according", "as", "during", "if", "so", "when", "while"];

/// How many words may lie between a noun and what is said of it.
const REACH: usize = 6;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Subject {
    pub(crate) is_tests: bool,
    pub(crate) is_docs: bool,
}

impl Subject {
    pub(super) fn of(title: &str) -> Self {
        let mut all = Vec::new();
        words::for_each_word(title, |word| all.push(word.to_lowercase()));
        let words: Vec<_> =
            all.iter().map(String::as_str).take_while(|word| !ASIDES.contains(word)).collect();
        let is_worked_on = |at: usize| {
            let (before, mut after) =
                (&words[at.saturating_sub(REACH)..at], words[at + 1..].iter().take(REACH));
            before.iter().all(|word| ["the", "unit", "integration"].contains(word))
                || before.iter().any(|word| ORDERS.contains(word))
                || after.any(|word| COMPLAINTS.contains(word))
                || at + 1 == words.len() && words.len() <= REACH
        };
        let is_test = |at: usize| {
            let stands_alone = words.get(at + 1).is_none_or(|next| {
                JOINTS.contains(next) || COMPLAINTS.contains(next) || next.starts_with("test")
            });
            words[at].starts_with("test_")
                || TESTS.contains(&words[at]) && (stands_alone || words[at].ends_with('s'))
        };
        let is_doc = |at: usize| DOCS.contains(&words[at]) || at == 0 && words[at] == "document";
        Self {
            is_tests: (0..words.len()).any(|at| is_test(at) && is_worked_on(at)),
            is_docs: (0..words.len()).any(|at| is_doc(at) && is_worked_on(at)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_line_tells_the_subject() {
        for (title, is_tests, is_docs) in [
            ("Add unit tests for the cart", true, false),
            ("The checkout test is flaky", true, false),
            ("test_total fails on Mondays", true, false),
            ("Fix a typo in the install guide", false, true),
            ("Document the retry option", false, true),
            ("The README says that it needs Go", false, true),
            ("Fix the test client's cookies", false, false),
            ("The cart crashes when running the tests", false, false),
            ("Totals are not rounded as the docs say", false, false),
        ] {
            assert_eq!(Subject::of(title), Subject { is_tests, is_docs }, "{title}");
        }
    }
}
