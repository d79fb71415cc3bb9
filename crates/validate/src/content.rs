//! Rules about what a changed file holds: `syntax`, `syntax_doubt`, `syntax_unchecked`,
//! `elided_code` and `redacted_text`.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;
use toprope_safety::mask_keys;
use toprope_syntax::{Edit, Language, SyntaxError};
use toprope_types::{Change, Entry, EntryKind, Finding, Reason, Secrets, Verdict, excerpt};

use crate::moves::Moves;

pub(crate) fn check(
    change: &Change,
    moves: &Moves<'_>,
    allow_broken_syntax: bool,
    is_command: bool,
) -> Option<Finding> {
    let is_file = |entry: &&Entry| entry.kind == EntryKind::File;
    let after = change.after.as_ref().filter(is_file)?;
    // A new file is judged as an edit of an empty one.
    let before =
        moves.former(change).filter(is_file).map_or(Some(""), |entry| entry.text.as_deref());
    let texts = before.zip(after.text.as_deref());
    texts
        .and_then(|(before, after)| elision(change, before, after))
        .or_else(|| syntax(change, texts, allow_broken_syntax, is_command))
}

/// A file that is written back as it was shown has the mark where it had a secret.
pub(crate) fn lost_secret(change: &Change, secrets: &Secrets) -> Option<Finding> {
    let [before, after] =
        [&change.before, &change.after].map(|entry| entry.as_ref()?.text.as_deref());
    let (before, after, marks) =
        (before?, after?, |text: &str| text.matches(Secrets::MARK).count());
    (marks(after) > marks(before) && mask_keys(&secrets.redact(before)) != before).then(|| {
        let message = format!(
            "{} holds a secret, which was shown as {}. Writing that would destroy it. Edit around it.",
            change.path,
            Secrets::MARK
        );
        Finding::new("redacted_text", Verdict::Block, Reason::Policy, message)
    })
}

/// Folders whose files are often broken on purpose.
const FIXTURES: [&str; 5] = ["fixtures", "__fixtures__", "testdata", "test-data", "test_data"];

fn syntax(
    change: &Change,
    texts: Option<(&str, &str)>,
    allow_broken: bool,
    is_command: bool,
) -> Option<Finding> {
    let path = change.path.as_path();
    let by_first_line = || Language::of_script(texts?.1).filter(|_| path.extension().is_none());
    let language = Language::of(path).or_else(by_first_line)?;
    let name = change.path.to_string();
    let edit = texts.and_then(|(before, after)| language.judge_edit(before, after).ok());
    let is_new_fixture = change.before.is_none()
        && path.iter().any(|part| FIXTURES.iter().any(|name| part == *name));
    let is_truncated = is_command
        && texts.is_some_and(|(_, after)| {
            after.trim().is_empty() && matches!(language.check(after), Ok(None))
        });
    let (verdict, error, advice) = match edit {
        Some(Edit::Breaks(error)) if allow_broken => (Verdict::Warn, error, "It has to be mended."),
        Some(Edit::Breaks(error)) if change.git.had_new => {
            (Verdict::Warn, error, "Git already had it like this.")
        }
        Some(Edit::Breaks(error)) if is_truncated => {
            (Verdict::Warn, error, "The command left it empty.")
        }
        Some(Edit::Breaks(error)) if is_new_fixture => {
            (Verdict::Warn, error, "Mend it, unless this fixture is meant to be broken.")
        }
        Some(Edit::Breaks(error)) => (
            Verdict::Block,
            error,
            "Correct the change, or pass allow_broken_syntax if it is meant to be broken.",
        ),
        Some(Edit::Worsens(error)) => {
            (Verdict::Warn, error, "It was broken before, but this error is new.")
        }
        Some(_) => return None,
        // Data is often large, and tree-sitter's opinion is not missed.
        None if language.is_data() || !language.is_exact() => return None,
        None => return Some(unchecked(&name)),
    };
    Some(invalid(&format!("With this change {name}"), language, &error, verdict, advice))
}

/// Judges a whole text, with no earlier version to excuse its errors.
pub(crate) fn syntax_of(name: &str, language: Language, text: &str) -> Option<Finding> {
    match language.check(text) {
        Ok(error) => Some(invalid(name, language, &error?, Verdict::Block, "Correct it.")),
        Err(_) => Some(unchecked(name)),
    }
}

/// The verdict and the advice hold only if an exact parser found the error.
fn invalid(
    subject: &str,
    language: Language,
    error: &SyntaxError,
    verdict: Verdict,
    advice: &str,
) -> Finding {
    let (rule, verdict, message) = if language.is_exact() {
        ("syntax", verdict, format!("{subject} is not valid {language}: {error}. {advice}"))
    } else {
        let message = format!(
            "{subject} may not be valid {language}: {error}. This parser can be wrong: look at \
             that place, and leave it if it is right."
        );
        ("syntax_doubt", Verdict::Warn, message)
    };
    Finding::new(rule, verdict, Reason::SyntaxError, message).at_line(error.line)
}

fn unchecked(name: &str) -> Finding {
    let message = format!("{name} was not checked: it is binary, too large or too deeply nested.");
    Finding::new("syntax_unchecked", Verdict::Warn, Reason::SyntaxError, message)
}

/// From this many lost lines, a mere hint of a placeholder is enough.
const LARGE_LOSS: usize = 20;

/// The text of a comment that surely stands for code, and of one that may.
static PLACEHOLDERS: LazyLock<Option<[Regex; 2]>> = LazyLock::new(|| {
    let dots = r"(?:\.\.\.|…)";
    let code = r"(?:code|file|class|module|functions?|methods|tests|lines|implementation|content)";
    let rest = format!(
        r"\b(?:(?:rest|remainder) of(?: the| your)?|remaining|existing|other|previous|original|more) {code}\b"
    );
    let kept = r"\b(?:unchanged|the same|as before|omitted|goes here|as is)\b";
    let sure = format!(r"^{dots}.*(?:{rest}|{kept})|(?:{rest}|everything else).*(?:{kept}|{dots})");
    let likely = format!(r"{sure}|^{dots}|^(?:keep |\(|\[)*(?:{rest}|{kept})\W*(?:here)?\W*$");
    Some([Regex::new(&sure).ok()?, Regex::new(&likely).ok()?])
});

/// The comment in a line, in lower case. A line that is an aside in prose counts as one.
fn comment(line: &str) -> Option<String> {
    let after = |marker| line.split_once(marker).map(|(_, comment)| comment);
    let is_aside = ["... ", "…", "(", "[", ";", "-- "].iter().any(|start| line.starts_with(start));
    let comment =
        ["//", "/*", "<!--", "#"].into_iter().find_map(after).or(is_aside.then_some(line))?;
    Some(comment.trim_start_matches([' ', '/', '*', '#', ';', '-', '(', '[']).to_lowercase())
}

/// A file that shrinks and gains such a comment has lost what the comment claims to keep.
fn elision(change: &Change, before: &str, after: &str) -> Option<Finding> {
    let lost =
        before.lines().count().checked_sub(after.lines().count()).filter(|lost| *lost > 0)?;
    let placeholder = &PLACEHOLDERS.as_ref()?[usize::from(lost >= LARGE_LOSS)];
    let known: HashSet<_> = before.lines().filter_map(|line| comment(line.trim())).collect();
    let is_placeholder = |line| {
        comment(line).is_some_and(|text| !known.contains(&text) && placeholder.is_match(&text))
    };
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
