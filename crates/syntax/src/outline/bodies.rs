//! Empties functions before parsing, which is nearly all of an outline's time.

use std::borrow::Cow;

/// The source with blank lines in place of each body whose extent is plain from its layout.
/// `opens` gets a line and the one above it, and says whether a function's body starts below.
pub(super) fn emptied(source: &str, opens: fn(&str, &str) -> bool) -> Cow<'_, str> {
    let (mut kept, mut copied) = (String::new(), 0);
    let (mut at, mut above) = (0, "");
    while let Some(line) = source[at..].split_inclusive('\n').next() {
        at += line.len();
        if opens(above, line.trim_end())
            && let Some((bytes, lines)) = body(&source[at..])
        {
            kept += &source[copied..at];
            kept.extend(std::iter::repeat_n('\n', lines));
            at += bytes;
            copied = at;
        }
        above = line.trim_end();
    }
    if copied == 0 { Cow::Borrowed(source) } else { Cow::Owned(kept + &source[copied..]) }
}

/// The bytes and lines before a `}` at the margin, if all that they open is closed, and nothing
/// else is at the margin but labels and directives.
fn body(text: &str) -> Option<(usize, usize)> {
    let (mut bytes, mut braces, mut conditions) = (0, 0isize, 0isize);
    for (lines, line) in text.split_inclusive('\n').enumerate() {
        match line.as_bytes() {
            [b'}', ..] => {
                let is_closed = braces == 0 && conditions == 0 && line.trim_end() == "}";
                return is_closed.then_some((bytes, lines));
            }
            [b'#', ..] => {
                let directive = line[1..].trim_start();
                conditions += isize::from(directive.starts_with("if"));
                conditions -= isize::from(directive.starts_with("endif"));
            }
            [b' ' | b'\t' | b'\r' | b'\n', ..] => {}
            _ if line.trim_end().ends_with(':') => {}
            _ => return None,
        }
        braces +=
            line.bytes().map(|b| isize::from(b == b'{') - isize::from(b == b'}')).sum::<isize>();
        if braces < 0 {
            return None;
        }
        bytes += line.len();
    }
    None
}
