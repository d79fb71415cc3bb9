//! The encodings that are undone, so that they hide no command: backslash escapes and Base64.

use base64::Engine;

use crate::text::{DECODED, derived, unmarked};

/// Replaces the backslash escapes that C, `printf` and most languages share.
pub(crate) fn unescape(text: &str) -> String {
    let (mut plain, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once('\\') {
        plain += before;
        let number = |skip: usize, radix: u32, most: usize| {
            let digits = after[skip..].chars().take(most).take_while(|c| c.is_digit(radix)).count();
            let code = u32::from_str_radix(&after[skip..skip + digits], radix).ok();
            (
                code.and_then(char::from_u32).filter(char::is_ascii).unwrap_or('\u{fffd}'),
                skip + digits,
            )
        };
        let (c, length) = match after.chars().next() {
            Some('n') => ('\n', 1),
            Some('t') => ('\t', 1),
            Some('r') => ('\r', 1),
            Some('x') => number(1, 16, 2),
            Some('u') => number(1, 16, 4),
            Some('0'..='7') => number(0, 8, 3),
            Some(c @ ('\\' | '\'' | '"' | '`')) => (c, 1),
            _ => ('\\', 0),
        };
        plain.push(if c == '\0' { '\n' } else { c });
        rest = &after[length..];
    }
    plain + rest
}

/// What Base64 text stands for, if that can be told.
pub(crate) fn from_base64(text: &str) -> String {
    let packed = text.replace(|c: char| c.is_whitespace() || c == '=', "");
    let bytes = base64::engine::general_purpose::STANDARD_NO_PAD.decode(packed).ok();
    let plain = bytes.and_then(|bytes| String::from_utf8(bytes).ok());
    plain.map_or_else(|| derived([text, DECODED]), |plain| unmarked(&plain).into_owned())
}
