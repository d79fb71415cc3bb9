//! A text file that is being changed: read before, unchanged since, and saved as it was found.

use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};
use toprope_types::{Digest, Reason, RelPath, Text};

use super::listing;
use crate::{Context, Error};

/// The largest file that is edited in place.
const MAX_EDIT_BYTES: usize = 1 << 20;

/// How many lines of a file that changed are shown with the refusal.
const SHOWN_LINES: usize = 200;

/// An existing text file. Edits see it with plain `\n` line ends.
pub(crate) struct Document {
    path: RelPath,
    saved: Text,
    pub(crate) text: String,
}

impl Document {
    /// Opens a file for an edit in place.
    pub(crate) fn open(context: &mut Context<'_>, path: &RelPath) -> Result<Self, Error> {
        let size = match context.stage.has_changed(path) {
            true => context.stage.read(path)?.map_or(0, |staged| staged.len() as u64),
            false => context.stage.view().size(path).unwrap_or(0),
        };
        if size > MAX_EDIT_BYTES as u64 {
            let message = format!(
                "{path} is {size} bytes, over the limit of 1 MB for an edit. Use a command on it."
            );
            return Err(Error::refused(Reason::ResourceLimit, "file_size", message));
        }
        let bytes = read_for_change(context, path)?
            .ok_or_else(|| toprope_sandbox::Error::NotFound(path.clone()))?;
        let binary = || {
            Error::failed(format!(
                "{} It cannot be edited as text.",
                listing::describe_binary(path, &bytes)
            ))
        };
        Self::decode(path, &bytes).ok_or_else(binary)
    }

    pub(crate) fn decode(path: &RelPath, bytes: &[u8]) -> Option<Self> {
        let saved = Text::decode(bytes)?;
        Some(Self { path: path.clone(), text: plain_line_ends(saved.as_str()), saved })
    }

    fn has_crlf(&self) -> bool {
        self.saved.as_str().len() != self.text.len()
    }

    /// Stages an edit of [`Self::text`]. Lines that stay keep their line ends, and new ones take those
    /// of their place.
    pub(crate) fn save_edit(&self, context: &mut Context<'_>, text: &str) -> Result<(), Error> {
        if text == self.text {
            return Err(no_change());
        }
        let restored =
            self.has_crlf().then(|| restore_line_ends(self.saved.as_str(), &self.text, text));
        self.save(context, restored.as_deref().unwrap_or(text))
    }

    /// Stages a whole new text like an edit, unless its line ends are all that is new about it.
    pub(crate) fn save_rewrite(&self, context: &mut Context<'_>, text: &str) -> Result<(), Error> {
        match plain_line_ends(text) {
            plain if self.has_crlf() && plain != self.text => self.save_edit(context, &plain),
            _ => self.save(context, text),
        }
    }

    fn save(&self, context: &mut Context<'_>, text: &str) -> Result<(), Error> {
        let bytes = self
            .saved
            .encode(text)
            .map_err(|error| Error::failed(format!("{}: {error}.", self.path)))?;
        Ok(context.stage.write(&self.path, bytes)?)
    }
}

pub(crate) fn no_change() -> Error {
    Error::failed(
        "the old and the new text are the same. To change only line ends, write the \
         whole file with file_write.",
    )
}

pub(crate) fn plain_line_ends(text: &str) -> String {
    text.replace("\r\n", "\n")
}

/// The content of a file that is about to change; `None` if it is new. Refuses unless the model has
/// seen exactly this content.
pub(crate) fn read_for_change(
    context: &mut Context<'_>,
    path: &RelPath,
) -> Result<Option<Vec<u8>>, Error> {
    let Some(bytes) = context.stage.read(path)? else { return Ok(None) };
    match context.seen.get(path) {
        _ if context.stage.has_changed(path) => Ok(Some(bytes)),
        Some(seen) if seen == Digest::of(&bytes) => Ok(Some(bytes)),
        Some(_) => {
            let text = Text::decode(&bytes).map(Text::into_string).unwrap_or_default();
            let message = format!(
                "{path} has changed since you read it. Read it again with file_read, then redo your change."
            );
            let (current, _) = listing::page((1..=SHOWN_LINES).zip(text.lines()));
            Err(Error::refused(Reason::Policy, "stale_file", message)
                .with_note("It now starts:")
                .with_data(current))
        }
        None => {
            let message =
                format!("{path} exists and you have not read it. Read it with file_read first.");
            Err(Error::refused(Reason::Policy, "unread_file", message))
        }
    }
}

fn restore_line_ends(saved: &str, before: &str, after: &str) -> String {
    let [saved, old, new] =
        [saved, before, after].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let last_ended = saved.iter().rposition(|line| line.ends_with('\n')).unwrap_or(0);
    let deadline = Instant::now() + Duration::from_secs(2);
    let mut restored = String::new();
    for operation in capture_diff_slices_deadline(Algorithm::Myers, &old, &new, Some(deadline)) {
        let (tag, from, to) = operation.as_tag_tuple();
        if tag == DiffTag::Equal {
            restored.extend(saved[from].iter().copied());
            continue;
        }
        // A line takes the ending of the one that it replaces, or else of the one above it.
        for (offset, line) in new[to].iter().enumerate() {
            let model = (from.start + offset).min(from.end.saturating_sub(1)).min(last_ended);
            match line.strip_suffix('\n').filter(|_| saved[model].ends_with("\r\n")) {
                Some(content) => restored.extend([content, "\r\n"]),
                None => restored += line,
            }
        }
    }
    restored
}
