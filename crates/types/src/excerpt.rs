//! The start of a text that may be too long to show.

use std::borrow::Cow;

/// At most `max_bytes` of `text`, cut on a character boundary, with `…` to mark a cut.
pub fn excerpt(text: &str, max_bytes: usize) -> Cow<'_, str> {
    match text.len() <= max_bytes {
        true => Cow::Borrowed(text),
        false => Cow::Owned(format!("{}…", &text[..text.floor_char_boundary(max_bytes)])),
    }
}
