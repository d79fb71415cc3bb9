//! Finds each hunk's place in a file, and applies it.

use toprope_types::RelPath;

use crate::Error;
use crate::files::nearest;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Side {
    Both,
    Old,
    New,
}

#[derive(Debug, Default)]
pub(super) struct Hunk {
    /// Lines that come before it in the file, in order.
    pub(super) anchors: Vec<String>,
    /// The number of lines above it, as its header claims.
    pub(super) position: Option<usize>,
    pub(super) is_at_end: bool,
    /// Whether the file is to end with a line end, where the hunk says.
    final_newline: Option<bool>,
    lines: Vec<(Side, String)>,
    /// Empty lines are blank context, unless nothing follows them.
    blanks: usize,
}

impl Hunk {
    /// Takes the next line of the patch; false if it is none of a hunk.
    pub(super) fn push(&mut self, line: &str) -> bool {
        let side = match line.chars().next() {
            Some(' ') => Side::Both,
            Some('-') => Side::Old,
            Some('+') => Side::New,
            Some('\\') if line.starts_with("\\ ") => {
                self.final_newline = self.lines.last().map(|(side, _)| *side == Side::Old);
                self.is_at_end = true;
                return true;
            }
            Some(_) => return false,
            None => {
                self.blanks += 1;
                return true;
            }
        };
        self.lines.extend(std::iter::repeat_n(
            (Side::Both, String::new()),
            std::mem::take(&mut self.blanks),
        ));
        self.lines.push((side, line[1..].trim_start_matches('\u{feff}').to_owned()));
        true
    }

    pub(super) fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    /// Whether it could be a new file's text, in which an empty line often lacks its `+`.
    pub(super) fn only_adds(&self) -> bool {
        self.lines.iter().all(|(side, line)| *side == Side::New || line.is_empty())
    }

    /// The hunk's lines as a new file.
    pub(super) fn as_file(&self) -> String {
        let text: String = self.lines.iter().flat_map(|(_, line)| [line, "\n"]).collect();
        text.strip_suffix('\n')
            .filter(|_| self.final_newline == Some(false))
            .unwrap_or(&text)
            .to_owned()
    }

    /// The index of the file's line at which the hunk starts, `from` or later.
    fn locate(
        &self,
        path: &RelPath,
        file: &[&str],
        mut from: usize,
        what: &str,
    ) -> Result<usize, Error> {
        let miss = |what: &str, wanted: &str| nearest::miss(what, path, &file.join("\n"), wanted);
        let mut after_anchor = None;
        for anchor in &self.anchors {
            let rest = &file[after_anchor.unwrap_or(from)..];
            let found = rest
                .iter()
                .position(|line| line.trim() == anchor)
                .or_else(|| rest.iter().position(|line| line.contains(anchor)));
            from = after_anchor.unwrap_or(from)
                + found.ok_or_else(|| miss(&format!("the line after @@ of {what}"), anchor))?;
            after_anchor = Some(from + 1);
        }
        let old: Vec<_> = self
            .lines
            .iter()
            .filter(|(side, _)| *side != Side::New)
            .map(|(_, text)| text.as_str())
            .collect();
        if old.is_empty() {
            let place = self.position.or(after_anchor).filter(|_| !self.is_at_end);
            return Ok(place.unwrap_or(file.len()).clamp(from, file.len()));
        }
        let find = |same: fn(&str, &str) -> bool| -> Vec<usize> {
            let windows = file.windows(old.len()).enumerate().skip(from);
            let windows =
                windows.filter(|(start, _)| !self.is_at_end || start + old.len() == file.len());
            windows
                .filter(|(_, lines)| lines.iter().zip(&old).all(|(a, b)| same(a, b)))
                .map(|(start, _)| start)
                .collect()
        };
        let exact = find(|a, b| a == b);
        let starts =
            if exact.is_empty() { find(|a, b| a.trim_end() == b.trim_end()) } else { exact };
        match starts[..] {
            [] => {
                Err(miss(&format!("the text of {what}, in this order of hunks,"), &old.join("\n")))
            }
            [only] => Ok(only),
            [first, ..] if after_anchor.is_some() => Ok(first),
            _ => self.position.filter(|claimed| starts.contains(claimed)).ok_or_else(|| {
                nearest::ambiguous(
                    what,
                    path,
                    starts.len(),
                    starts.iter().map(|start| start + 1),
                    "Add context lines.",
                )
            }),
        }
    }
}

/// `text` with the hunks applied in order. Context lines stay as the file has them.
pub(super) fn apply(path: &RelPath, text: &str, hunks: &[Hunk]) -> Result<String, Error> {
    let file: Vec<_> = text.split_terminator('\n').collect();
    let (mut result, mut next) = (Vec::new(), 0);
    let mut final_newline = text.is_empty() || text.ends_with('\n');
    for (number, hunk) in (1..).zip(hunks) {
        let start = hunk.locate(path, &file, next, &format!("hunk {number}"))?;
        result.extend(&file[next..start]);
        next = start;
        for (side, line) in &hunk.lines {
            match side {
                Side::Both => result.push(file[next]),
                Side::New => result.push(line),
                Side::Old => {}
            }
            next += usize::from(*side != Side::New);
        }
        final_newline = hunk.final_newline.unwrap_or(final_newline);
    }
    result.extend(&file[next..]);
    Ok(result.join("\n") + if final_newline && !result.is_empty() { "\n" } else { "" })
}
