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
    anchors: Vec<String>,
    /// The number of lines above it, as its header claims.
    position: Option<usize>,
    pub(super) is_at_end: bool,
    /// Whether the file is to end with a line end, where the hunk says.
    final_newline: Option<bool>,
    /// Each with any carriage return and byte order mark that the patch gave it.
    lines: Vec<(Side, String)>,
    /// Empty lines are blank context, unless nothing follows them.
    blanks: usize,
}

/// A line as edits see it.
fn plain(line: &str) -> &str {
    line.strip_suffix('\r').unwrap_or(line).trim_start_matches('\u{feff}')
}

/// Adds a line of a patch to a file's hunks; false if it is none of a hunk.
pub(super) fn push(hunks: &mut Vec<Hunk>, line: &str) -> bool {
    let header = line.strip_prefix("@@");
    if hunks.last().is_none_or(|last| header.is_some() && !last.is_empty()) {
        hunks.push(Hunk::default());
    }
    let Some(hunk) = hunks.last_mut() else { return false };
    let Some(header) = header else { return hunk.push(line) };
    hunk.blanks = 0;
    hunk.position = position(header).or(hunk.position);
    let anchor = header.trim().trim_end_matches("@@").trim();
    if hunk.position.is_none() && anchor.contains(char::is_alphanumeric) {
        hunk.anchors.push(anchor.to_owned());
    }
    true
}

/// The number of lines above a hunk, from what follows `@@`.
fn position(header: &str) -> Option<usize> {
    let (old, _) = header.trim_start().strip_prefix('-')?.split_once(" +")?;
    let (start, count) = old.split_once(',').unwrap_or((old, "1"));
    // An empty range names the line before it.
    Some(start.parse::<usize>().ok()?.saturating_sub(usize::from(count != "0")))
}

impl Hunk {
    fn push(&mut self, line: &str) -> bool {
        let side = match line.chars().next() {
            Some(' ') => Side::Both,
            Some('-') => Side::Old,
            Some('+') => Side::New,
            Some('\\') if line.starts_with("\\ ") => {
                self.final_newline = self.lines.last().map(|(side, _)| *side == Side::Old);
                self.is_at_end = true;
                return true;
            }
            _ => {
                self.blanks += 1;
                return plain(line).is_empty();
            }
        };
        let blanks = std::mem::take(&mut self.blanks);
        self.lines.extend(std::iter::repeat_n((Side::Both, String::new()), blanks));
        self.lines.push((side, line[1..].to_owned()));
        true
    }

    pub(super) fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    /// Whether it could be a new file's text, in which an empty line often lacks its `+`.
    pub(super) fn only_adds(&self) -> bool {
        self.lines.iter().all(|(side, line)| *side == Side::New || line.is_empty())
    }

    /// Whether its header says that the file was empty.
    pub(super) fn starts_file(&self) -> bool {
        self.position == Some(0) && self.only_adds()
    }

    /// The hunk's lines as a new file.
    pub(super) fn as_file(&self) -> String {
        let text: String = self.lines.iter().flat_map(|(_, line)| [line, "\n"]).collect();
        text.strip_suffix('\n')
            .filter(|_| self.final_newline == Some(false))
            .unwrap_or(&text)
            .to_owned()
    }

    /// The lines that its last anchor can mean; `None` without anchors, and the anchor that is
    /// missing as the error.
    fn anchored(&self, file: &[&str]) -> Result<Option<Vec<usize>>, &str> {
        let mut places: Option<Vec<usize>> = None;
        for anchor in &self.anchors {
            let find = |is_meant: fn(&str, &str) -> bool| -> Vec<usize> {
                (0..file.len()).filter(|index| is_meant(file[*index], anchor)).collect()
            };
            let exact = find(|line, anchor| line.trim() == anchor);
            let found = if exact.is_empty() { find(has_words) } else { exact };
            let found = match &places {
                Some(above) => first_after_each(&found, above.iter().map(|line| line + 1)),
                None => found,
            };
            places = Some(Some(found).filter(|found| !found.is_empty()).ok_or(anchor.as_str())?);
        }
        Ok(places)
    }

    /// The index of the file's line at which the hunk starts, `from` or later.
    fn locate(
        &self,
        path: &RelPath,
        file: &[&str],
        from: usize,
        what: &str,
    ) -> Result<usize, Error> {
        let miss = |what: &str, wanted: &str| nearest::miss(what, path, &file.join("\n"), wanted);
        let anchored = self
            .anchored(file)
            .map_err(|anchor| miss(&format!("the line after @@ of {what}"), anchor))?;
        let old: Vec<_> = self
            .lines
            .iter()
            .filter(|(side, _)| *side != Side::New)
            .map(|(_, line)| plain(line))
            .collect();
        let find = |same: fn(&str, &str) -> bool| -> Vec<usize> {
            let windows = file.windows(old.len()).enumerate().skip(from);
            let windows =
                windows.filter(|(start, _)| !self.is_at_end || start + old.len() == file.len());
            windows
                .filter(|(_, lines)| lines.iter().zip(&old).all(|(a, b)| same(a, b)))
                .map(|(start, _)| start)
                .collect()
        };
        let starts = match (old.is_empty(), anchored) {
            (true, Some(anchors)) if !self.is_at_end => {
                anchors.iter().map(|line| line + 1).collect()
            }
            (true, _) => vec![self.position.filter(|_| !self.is_at_end).unwrap_or(file.len())],
            (false, anchored) => {
                let exact = find(|a, b| a == b);
                let starts = if exact.is_empty() {
                    find(|a, b| a.trim_end() == b.trim_end())
                } else {
                    exact
                };
                anchored
                    .map_or_else(|| starts.clone(), |anchors| first_after_each(&starts, anchors))
            }
        };
        let start = match starts[..] {
            [] => return Err(miss(&format!("the text of {what}"), &old.join("\n"))),
            [only] => only,
            _ => self.position.filter(|claimed| starts.contains(claimed)).ok_or_else(|| {
                let lines = starts.iter().map(|start| start + 1);
                nearest::ambiguous(what, path, starts.len(), lines, "Add context lines.")
            })?,
        };
        match (from..=file.len()).contains(&start) {
            true => Ok(start),
            false => Err(Error::failed(format!(
                "{what} is out of order, or past the end of {path}. Add context lines."
            ))),
        }
    }
}

/// Whether `line` holds `words`, and not as a part of a longer name.
fn has_words(line: &str, words: &str) -> bool {
    let is_name = |c: char| c.is_alphanumeric() || c == '_';
    line.match_indices(words).any(|(at, _)| {
        !(words.starts_with(is_name) && line[..at].ends_with(is_name)
            || words.ends_with(is_name) && line[at + words.len()..].starts_with(is_name))
    })
}

/// For each bound, the first of the sorted `lines` that is not below it.
fn first_after_each(lines: &[usize], bounds: impl IntoIterator<Item = usize>) -> Vec<usize> {
    let first = |bound| lines.get(lines.partition_point(|line| *line < bound)).copied();
    let mut found: Vec<_> = bounds.into_iter().filter_map(first).collect();
    found.dedup();
    found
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
        // The context after the last change is left for the next hunk, which may share it.
        let changed = hunk.lines.iter().rposition(|(side, _)| *side != Side::Both);
        for (side, line) in &hunk.lines[..changed.map_or(hunk.lines.len(), |last| last + 1)] {
            match side {
                Side::Both => result.push(file[next]),
                Side::New => result.push(plain(line)),
                Side::Old => {}
            }
            next += usize::from(*side != Side::New);
        }
        final_newline = hunk.final_newline.unwrap_or(final_newline);
    }
    result.extend(&file[next..]);
    Ok(result.join("\n") + if final_newline && !result.is_empty() { "\n" } else { "" })
}
