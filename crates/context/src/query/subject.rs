//! Whether a task is about the code, its tests or its docs.

use crate::words;

/// Nouns that name the subject wherever they stand in the main clause.
const TESTS: &[&str] = &["tests", "specs", "testcase", "unittests"];
const DOCS: &[&str] = &["docs", "documentation", "readme", "changelog", "tutorial", "faq"];

/// Nouns that do so only where they stand alone: "a test for", but not "the test client".
const LOOSE_TESTS: &[&str] = &["test", "spec", "coverage"];
const LOOSE_DOCS: &[&str] = &["doc", "guide", "manual", "handbook"];

/// What follows a noun that stands alone.
const JOINTS: &[&str] = &[
    "about", "case", "cases", "coverage", "fails", "failing", "for", "has", "in", "is", "keeps",
    "of", "on", "page", "says", "should", "suite", "that", "to", "which",
];

/// A noun just after one of these is only where the matter shows.
const SOURCES: &[&str] =
    &["from", "like", "not", "per", "run", "running", "runs", "unlike", "without"];

/// One of these starts another clause.
const BREAKS: &[&str] = &[
    "according",
    "after",
    "although",
    "and",
    "as",
    "because",
    "but",
    "during",
    "if",
    "so",
    "then",
    "when",
    "while",
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Subject {
    pub(crate) is_tests: bool,
    pub(crate) is_docs: bool,
}

impl Subject {
    pub(super) fn of(title: &str) -> Self {
        let words = main_clause(title);
        let names = |nouns: &[&str], loose: &[&str]| {
            words.iter().enumerate().any(|(at, word)| {
                let is_source =
                    words[at.saturating_sub(3)..at].iter().any(|word| SOURCES.contains(&&**word));
                let stands_alone = words
                    .get(at + 1)
                    .is_none_or(|next| JOINTS.contains(&&**next) || next.starts_with("test"));
                !is_source && (nouns.contains(&&**word) || loose.contains(&&**word) && stands_alone)
            })
        };
        Self {
            is_tests: names(TESTS, LOOSE_TESTS)
                || words.iter().take(3).any(|word| word.starts_with("test_")),
            is_docs: names(DOCS, LOOSE_DOCS)
                || words.first().is_some_and(|word| word == "document"),
        }
    }
}

/// The words of the first clause that is no aside, in lower case.
fn main_clause(title: &str) -> Vec<String> {
    let clause = |text: &str| {
        let all = words::in_lower_case(text);
        Vec::from_iter(all.into_iter().take_while(|word| !BREAKS.contains(&&**word)))
    };
    title
        .split([',', ';'])
        .map(clause)
        .find(|words| words.len() > 1)
        .unwrap_or_else(|| clause(title))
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
            ("As discussed, speed up the invoice tests", true, false),
            ("The invoice guide is out of date", false, true),
            ("Fix the total and add a test", false, false),
            ("Fix the total, do not touch tests", false, false),
            ("Manual edits to the lock file are missed", false, false),
            ("Fix the test client's cookies", false, false),
            ("The cart crashes when running the tests", false, false),
            ("Totals are not rounded as the docs say", false, false),
        ] {
            assert_eq!(Subject::of(title), Subject { is_tests, is_docs }, "{title}");
        }
    }
}
