//! Text as search terms.

/// Words of a task that say nothing about which file it means.
const STOP_WORDS: &[&str] = &[
    "add", "all", "and", "are", "bug", "but", "can", "change", "does", "file", "fix", "for",
    "from", "has", "have", "into", "make", "not", "please", "should", "that", "the", "this", "was",
    "what", "when", "with", "you",
];

/// Calls `visit` with each word, and each part of `snake_case` and `camelCase` names, in lower case
/// and without a plural's `s`.
pub(crate) fn for_each(text: &str, mut visit: impl FnMut(&str)) {
    let mut term = String::new();
    let mut after_lower = false;
    for c in text.chars().chain([' ']) {
        if !c.is_alphanumeric() || c.is_uppercase() && after_lower {
            if term.len() >= 3 && !STOP_WORDS.contains(&term.as_str()) {
                visit(term.strip_suffix('s').filter(|stem| stem.len() >= 3).unwrap_or(&term));
            }
            term.clear();
        }
        if c.is_alphanumeric() {
            term.extend(c.to_lowercase());
        }
        after_lower = c.is_lowercase();
    }
}
