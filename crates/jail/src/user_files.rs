//! Small files outside any stage: the user's settings, and what toprope keeps for commands.
#![expect(clippy::disallowed_methods, reason = "processes: the files that set a command up")]

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use toprope_types::Text;

const MAX_BYTES: u64 = 1 << 20;

/// `None` unless a small text file is there.
pub(crate) fn read_text(path: &Path) -> Option<String> {
    path.metadata().ok().filter(|found| found.is_file() && found.len() <= MAX_BYTES)?;
    Text::decode(&fs::read(path).ok()?).map(Text::into_string)
}

/// Writes a file, unless it holds `text` already. A symlink that a command left there is not followed.
pub(crate) fn replace(path: &Path, text: &str) -> io::Result<()> {
    if !path.is_symlink() && read_text(path).is_some_and(|held| held == text) {
        return Ok(());
    }
    _ = fs::remove_file(path);
    File::create_new(path)?.write_all(text.as_bytes())
}
