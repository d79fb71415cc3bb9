//! Reads the files that users write.
#![expect(clippy::disallowed_methods, reason = "environment: the user's own settings files")]

use std::fs::File;
use std::io::Read;
use std::path::Path;

use toprope_types::{Image, Text};

use crate::Error;

pub(crate) const MAX_BYTES: u64 = 1 << 20;

/// A JSON file of at most 1 MiB, in any common encoding, with or without a byte order mark.
pub fn read_json(path: &Path) -> Result<serde_json::Value, Error> {
    let invalid = |error| unusable(path, format!("{error}. Correct the JSON."));
    serde_json::from_str(&read_text(path, MAX_BYTES)?).map_err(invalid)
}

/// A text file of at most `limit` bytes, in any common encoding.
pub fn read_text(path: &Path, limit: u64) -> Result<String, Error> {
    let bytes = read_past(path, limit)?;
    if bytes.len() as u64 > limit {
        return Err(unusable(path, format!("it is over the limit of {} MiB", limit >> 20)));
    }
    let text = Text::decode(&bytes).map(Text::into_string);
    text.ok_or_else(|| unusable(path, "it is not text. Save it as UTF-8."))
}

/// A picture that a model can be shown.
pub fn read_image(path: &Path) -> Result<Image, Error> {
    let bytes = read_past(path, Image::MAX_BYTES as u64)?;
    Image::of_file(&bytes).map_err(|unfit| unusable(path, format!("{unfit}.")))
}

/// At most one byte more than `limit`, which shows whether the file is over it.
fn read_past(path: &Path, limit: u64) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    let read = File::open(path)
        .and_then(|file| file.take(limit.saturating_add(1)).read_to_end(&mut bytes));
    read.map(|_| bytes).map_err(|error| unusable(path, format!("cannot read it: {error}")))
}

fn unusable(path: &Path, problem: impl Into<String>) -> Error {
    Error::File { path: path.to_owned(), problem: problem.into() }
}

/// `None` if no regular file is there, so that a FIFO in a repository is never waited for. A symlink
/// that leads nowhere is an error, or what its file protects would silently be open.
pub(crate) fn read_if_present(path: &Path) -> Result<Option<String>, Error> {
    match path.metadata() {
        Ok(found) => found.is_file().then(|| read_text(path, MAX_BYTES)).transpose(),
        Err(error) if path.is_symlink() => Err(unusable(
            path,
            format!("its symlink cannot be followed: {error}. Mend or remove it."),
        )),
        Err(_) => Ok(None),
    }
}

/// `text` with a line feed at the end of each line, however it was saved.
pub(crate) fn with_line_feeds(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}
