//! Text of which only a part is known before a command runs.
//!
//! A mark, which is a private-use character, stands for each part that is not. So what is known
//! about a value follows it through variables, pipes and files at no extra cost.

use std::borrow::Cow;

/// Text that is known only at run time.
pub(crate) const UNKNOWN: &str = "\u{e000}";
/// Credentials, the whole environment, a database or a whole tree.
pub(crate) const PRIVATE: &str = "\u{e001}";
/// The value of a variable that is named like a key.
pub(crate) const TOKEN: &str = "\u{e002}";
/// The content of an ordinary file.
pub(crate) const CONTENT: &str = "\u{e003}";
/// What came from the network.
pub(crate) const DOWNLOADED: &str = "\u{e004}";
/// What came out of a decoder.
pub(crate) const DECODED: &str = "\u{e005}";

const MARKS: [&str; 6] = [UNKNOWN, PRIVATE, TOKEN, CONTENT, DOWNLOADED, DECODED];

/// A quoted `*`, which is no wildcard.
pub(crate) const STAR: &str = "\u{e010}";
/// Where one word becomes two arguments.
pub(crate) const SPLIT: &str = "\u{e011}";

pub(crate) fn is_mark(c: char) -> bool {
    ('\u{e000}'..='\u{e005}').contains(&c)
}

pub(crate) fn is_known(text: &str) -> bool {
    !text.contains(is_mark)
}

/// Input in which nothing can pass for a mark.
pub(crate) fn unmarked(input: &str) -> Cow<'_, str> {
    let is_ours = |c| ('\u{e000}'..='\u{e011}').contains(&c);
    if input.contains(is_ours) { input.replace(is_ours, "\u{fffd}").into() } else { input.into() }
}

/// Unknown text that is made from `sources`, and so has their marks.
pub(crate) fn derived<S: AsRef<str>>(sources: impl IntoIterator<Item = S>) -> String {
    let mut marks = UNKNOWN.to_owned();
    for source in sources {
        for mark in MARKS.into_iter().filter(|mark| source.as_ref().contains(mark)) {
            marks.extend((!marks.contains(mark)).then_some(mark));
        }
    }
    marks
}

/// A word as the program gets it.
pub(crate) fn literal(word: &str) -> String {
    word.replace(STAR, "*")
}

/// A word as a person is shown it.
pub(crate) fn shown(word: &str) -> String {
    let mut text: Vec<_> = literal(word).replace(is_mark, "…").chars().collect();
    text.dedup_by(|a, b| *a == '…' && *b == '…');
    text.into_iter().collect()
}

/// The value of a variable of the host that nothing is known about but its name.
pub(crate) fn of_variable(name: &str) -> &'static str {
    if crate::is_named_like_key(name) { TOKEN } else { UNKNOWN }
}
