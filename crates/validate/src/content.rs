//! Rules about what a changed file holds: `syntax` and `elided_code`.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;
use toprope_syntax::{Edit, Language};
use toprope_types::{Change, Entry, EntryKind, Finding, Reason, Verdict, excerpt};

use crate::moves::Moves;

pub(crate) fn check(
    change: &Change,
    moves: &Moves<'_>,
    allow_broken_syntax: bool,
) -> Option<Finding> {
    let is_file = |entry: &&Entry| entry.kind == EntryKind::File;
    let after = change.after.as_ref().filter(is_file)?;
    // A new file is judged as an edit of an empty one.
    let before =
        moves.former(change).filter(is_file).map_or(Some(""), |entry| entry.text.as_deref());
    let texts = before.zip(after.text.as_deref());
    texts
        .and_then(|(before, after)| elision(change, before, after))
        .or_else(|| syntax(change, texts, allow_broken_syntax))
}

fn syntax(change: &Change, texts: Option<(&str, &str)>, allow_broken: bool) -> Option<Finding> {
    let path = &change.path;
    let language = Language::of(path.as_path())?;
    let finding =
        |rule, verdict, message| Finding::new(rule, verdict, Reason::SyntaxError, message);
    let (verdict, error, advice) = match texts
        .map(|(before, after)| language.judge_edit(before, after))
    {
        Some(Ok(Edit::Breaks(error))) if !allow_broken => (
            Verdict::Block,
            error,
            "Correct the change, or pass allow_broken_syntax if it is meant to be broken.",
        ),
        Some(Ok(Edit::Breaks(error))) => (Verdict::Warn, error, "The call allowed that."),
        Some(Ok(Edit::Worsens(error))) => {
            (Verdict::Warn, error, "It was broken before, but this error is new.")
        }
        Some(Ok(_)) => return None,
        None | Some(Err(_)) => {
            let message =
                format!("{path} was not checked: it is binary, too large or too deeply nested.");
            return Some(finding("syntax_unchecked", Verdict::Warn, message));
        }
    };
    let message = format!("With this change {path} is not valid {language}: {error}. {advice}");
    Some(finding("syntax", verdict, message).at_line(error.line))
}

/// A comment that stands for code: an ellipsis with words such as "existing", or a phrase such as
/// "rest of the file unchanged".
static PLACEHOLDER: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let opener = r"^(?://|#|/\*|\{/\*|<!--|--|;|\[|\(|\.\.\. |…)";
    let dots = r"(?:\.\.\.|…)";
    let word = r"\b(?:rest of|remaining|existing|unchanged|same as|as before|omitted|previous|original|other)\b";
    let subject = r"(?:rest of|remainder of|(?:remaining|existing|other|previous) (?:code|methods|functions|lines)|everything else)";
    let state = r"(?:unchanged|the same|as before|omitted|goes here|as is)";
    let after_dots = format!(r"^[^a-z0-9]*{dots} .*{word}|^(?://|#|/\*) *{dots}{word}");
    Regex::new(&format!("{after_dots}|{opener}.*(?:{word}.*{dots}[^a-z0-9]*$|{subject}.*{state})"))
        .ok()
});

/// A file that shrinks and gains such a comment has lost what the comment claims to keep.
fn elision(change: &Change, before: &str, after: &str) -> Option<Finding> {
    if after.lines().count() >= before.lines().count() {
        return None;
    }
    let (placeholder, known) =
        (PLACEHOLDER.as_ref()?, before.lines().map(str::trim).collect::<HashSet<_>>());
    let is_placeholder =
        |line: &&str| !known.contains(line) && placeholder.is_match(&line.to_lowercase());
    let (line, text) =
        (1..).zip(after.lines().map(str::trim)).find(|(_, line)| is_placeholder(line))?;
    let message = format!(
        "Line {line} of {}, `{}`, stands for code that this change would remove. Write the code out \
         in full, or edit only the part that changes.",
        change.path,
        excerpt(text, 120)
    );
    Some(Finding::new("elided_code", Verdict::Block, Reason::Policy, message).at_line(line))
}
