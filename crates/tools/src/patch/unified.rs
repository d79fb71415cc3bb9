//! Unified diffs, with git's extended headers. The counts in a hunk's header are not trusted, since
//! models get them wrong.

use super::{Section, hunk, malformed};
use crate::Error;

const NO_FILE: &str = "/dev/null";

/// Parses numbered lines that start with a file's header.
pub(super) fn parse(mut lines: &[(usize, &str)]) -> Result<Vec<Section>, Error> {
    lines = without_trailer(lines);
    let mut sections: Vec<Section> = Vec::new();
    let mut in_git_header = false;
    while let [(number, line), rest @ ..] = lines {
        lines = rest;
        if let Some(names) = line.strip_prefix("diff --git ") {
            sections.push(Section::from_git_names(names));
            in_git_header = true;
        // A removed line can look like `--- name`, but is not followed by `+++ name` and a hunk.
        } else if let (Some(old), [(_, new), after @ ..]) = (line.strip_prefix("--- "), rest)
            && let Some(new) = new.strip_prefix("+++ ")
            && (sections.is_empty() || after.first().is_none_or(|(_, next)| next.starts_with("@@")))
        {
            let (header, named) = (
                sections.pop_if(|_| in_git_header).unwrap_or_default(),
                Section::from_names(old, new),
            );
            let is_rename =
                header.from.is_some() && header.to.is_some() && header.from != header.to;
            sections.push(if is_rename {
                header
            } else {
                Section { executable: header.executable, ..named }
            });
            (lines, in_git_header) = (after, false);
        } else if !sections
            .last_mut()
            .is_some_and(|section| section.push_unified(line, in_git_header))
        {
            return Err(malformed(
                (*number, line),
                "a header, or a line after `@@` that starts with a space, `-` or `+`",
            ));
        }
    }
    Ok(sections)
}

/// Cuts off the end of a here-document, or the signature that `git format-patch` adds.
fn without_trailer<'l, 't>(lines: &'l [(usize, &'t str)]) -> &'l [(usize, &'t str)] {
    let end =
        lines.iter().rposition(|(_, line)| !line.trim().is_empty()).map_or(0, |last| last + 1);
    match &lines[..end] {
        [diff @ .., (_, "EOF")] => diff,
        [diff @ .., (_, "-- "), (_, version)]
            if version.starts_with(|c: char| c.is_ascii_digit()) =>
        {
            diff
        }
        diff => diff,
    }
}

impl Section {
    /// Two names are a move only in git's `a/` and `b/` form. Otherwise they are two spellings of one
    /// file, as in `a.txt.orig` and `a.txt`.
    fn from_names(old: &str, new: &str) -> Self {
        let name = |field: &str| {
            Some(unquote(field.split('\t').next().unwrap_or(field).trim()))
                .filter(|name| name != NO_FILE)
        };
        let (from, to) = (name(old), name(new));
        let has_prefixes = from.as_ref().is_none_or(|name| name.starts_with("a/"))
            && to.as_ref().is_none_or(|name| name.starts_with("b/"));
        let strip = |name: String| if has_prefixes { name[2..].to_owned() } else { name };
        match (from, to) {
            (Some(from), Some(to)) if !has_prefixes && from != to => {
                let unprefixed =
                    [&from, &to].map(|name| name.get(1..).and_then(|rest| rest.strip_prefix('/')));
                let spellings = [&*from, &to]
                    .into_iter()
                    .chain(unprefixed.into_iter().flatten())
                    .map(str::to_owned)
                    .collect();
                Self { from: Some(from.clone()), to: Some(from), spellings, ..Self::default() }
            }
            (from, to) => Self { from: from.map(strip), to: to.map(strip), ..Self::default() },
        }
    }

    fn from_git_names(names: &str) -> Self {
        let split = names.find(" b/").or_else(|| names.find(" \"b/")).or_else(|| names.find(' '));
        let (old, new) = names.split_at(split.unwrap_or(0));
        Self::from_names(old, new)
    }

    fn push_unified(&mut self, line: &str, in_git_header: bool) -> bool {
        if self.hunks.is_empty() && !line.starts_with("@@") {
            return line.is_empty() || in_git_header && self.push_git_header(line);
        }
        let is_between_files =
            ["diff ", "Index: ", "===="].iter().any(|start| line.starts_with(start));
        is_between_files || hunk::push(&mut self.hunks, line)
    }

    /// False for what cannot be applied: a copy, a symlink, a submodule or binary data.
    fn push_git_header(&mut self, line: &str) -> bool {
        match line.split(' ').collect::<Vec<_>>()[..] {
            ["new", "file", "mode", mode @ ("100644" | "100755")] => {
                (self.from, self.executable) = (None, Some(mode == "100755"))
            }
            ["new", "mode", mode @ ("100644" | "100755")] => {
                self.executable = Some(mode == "100755")
            }
            ["deleted", "file", "mode", _] => self.to = None,
            ["rename", "from", ref name @ ..] => {
                (self.from, self.spellings) = (Some(unquote(&name.join(" "))), Vec::new())
            }
            ["rename", "to", ref name @ ..] => self.to = Some(unquote(&name.join(" "))),
            ["old", "mode", _] | ["index", ..] | ["similarity" | "dissimilarity", "index", _] => {}
            _ => return false,
        }
        true
    }
}

/// Git puts an unusual name in quotes, with its bytes in octal.
fn unquote(name: &str) -> String {
    let Some(mut rest) =
        name.strip_prefix('"').and_then(|name| name.strip_suffix('"')).map(str::as_bytes)
    else {
        return name.to_owned();
    };
    let mut bytes = Vec::new();
    loop {
        let (byte, after) = match rest {
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', after @ ..] => {
                ((a - b'0') * 64 + (b - b'0') * 8 + (c - b'0'), after)
            }
            [b'\\', b't', after @ ..] => (b'\t', after),
            [b'\\', b'n', after @ ..] => (b'\n', after),
            [b'\\', byte, after @ ..] | [byte, after @ ..] => (*byte, after),
            [] => return String::from_utf8_lossy(&bytes).into_owned(),
        };
        bytes.push(byte);
        rest = after;
    }
}
