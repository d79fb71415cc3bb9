//! The patterns with which the user hides more paths.

use std::io::ErrorKind;

use cap_std::fs::Dir;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use toprope_types::{Digest, Text};

use crate::error::Doing;
use crate::ignores::MAX_IGNORE_BYTES;
use crate::{Error, disk};

const FILE: &str = ".topropeignore";

/// The patterns of a top folder, with the hash of their text; `None` if it has no such file.
///
/// A list that cannot be understood is an error: guessing could show what the user meant to hide.
pub(crate) fn read(root: &Dir) -> Result<Option<(Gitignore, Digest)>, Error> {
    let bytes = match root.metadata(FILE) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        Ok(metadata) if !metadata.is_file() => {
            return Err(Error::unusable(FILE, "must be a file."));
        }
        _ => root.open(FILE).and_then(|file| disk::read_all(file, MAX_IGNORE_BYTES)),
    };
    let text = Text::decode(&bytes.doing("read", FILE)?);
    let text = text.ok_or_else(|| Error::unusable(FILE, "is not text. Save it as UTF-8."))?;
    let bad = |place: String, error: ignore::Error| {
        Error::unusable(place, format!("{error}. Correct the pattern."))
    };
    let mut builder = GitignoreBuilder::new(".");
    builder
        .case_insensitive(true)
        .map_err(|error| bad(format!("{FILE}:"), error))?
        .allow_unclosed_class(false);
    for (number, line) in (1..).zip(text.as_str().replace("\r\n", "\n").split(['\n', '\r'])) {
        // Git would match nothing with an indented line or a leading `./`.
        let line = line.trim_start_matches([' ', '\t', '\u{a0}', '\u{feff}']);
        let line = if line.starts_with("./") { &line[1..] } else { line };
        builder
            .add_line(None, line)
            .map_err(|error| bad(format!("{FILE}, line {number}:"), error))?;
    }
    let patterns = builder.build().map_err(|error| bad(format!("{FILE}:"), error))?;
    Ok(Some((patterns, Digest::of(text.as_str().as_bytes()))))
}
