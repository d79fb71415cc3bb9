//! Text of which only a part is known before a command runs.
//!
//! A mark, which is a private-use character, stands for each part that is not. So what is known
//! about a value follows it through variables, pipes and files at no extra cost.

use std::borrow::Cow;

/// Text that is known only at run time.
pub(crate) const UNKNOWN: &str = "\u{e000}";
/// Credentials, the whole environment, a database or a whole tree.
pub(crate) const PRIVATE: &str = "\u{e001}";
/// The value of a variable that is named like a key.
pub(crate) const TOKEN: &str = "\u{e002}";
/// The content of an ordinary file.
pub(crate) const CONTENT: &str = "\u{e003}";
/// What came from the network.
pub(crate) const DOWNLOADED: &str = "\u{e004}";
/// What came out of a decoder.
pub(crate) const DECODED: &str = "\u{e005}";

const MARKS: [&str; 6] = [UNKNOWN, PRIVATE, TOKEN, CONTENT, DOWNLOADED, DECODED];

/// A quoted `*`, which is no wildcard.
pub(crate) const STAR: &str = "\u{e010}";
/// Where one word becomes two arguments.
pub(crate) const SPLIT: &str = "\u{e011}";

pub(crate) fn is_mark(c: char) -> bool {
    ('\u{e000}'..='\u{e005}').contains(&c)
}

pub(crate) fn is_known(text: &str) -> bool {
    !text.contains(is_mark)
}

/// Input in which nothing can pass for a mark.
pub(crate) fn unmarked(input: &str) -> Cow<'_, str> {
    let is_ours = |c| ('\u{e000}'..='\u{e011}').contains(&c);
    if input.contains(is_ours) { input.replace(is_ours, "\u{fffd}").into() } else { input.into() }
}

/// Unknown text that is made from `sources`, and so has their marks.
pub(crate) fn derived<S: AsRef<str>>(sources: impl IntoIterator<Item = S>) -> String {
    let mut marks = UNKNOWN.to_owned();
    for source in sources {
        for mark in MARKS.into_iter().filter(|mark| source.as_ref().contains(mark)) {
            marks.extend((!marks.contains(mark)).then_some(mark));
        }
    }
    marks
}

/// A word as the program gets it.
pub(crate) fn literal(word: &str) -> String {
    word.replace(STAR, "*")
}

/// A word as a person is shown it.
pub(crate) fn shown(word: &str) -> String {
    let mut text: Vec<_> = literal(word).replace(is_mark, "…").chars().collect();
    text.dedup_by(|a, b| *a == '…' && *b == '…');
    text.into_iter().collect()
}

/// The value of a variable of the host that nothing is known about but its name.
pub(crate) fn of_variable(name: &str) -> &'static str {
    if crate::is_named_like_key(name) { TOKEN } else { UNKNOWN }
}

/// Whether `word` is one of the words of `list`.
pub(crate) fn among(word: &str, list: &str) -> bool {
    !word.is_empty()
        && list.match_indices(word).any(|(at, _)| {
            let is_edge = |c: Option<char>| c.is_none_or(char::is_whitespace);
            is_edge(list[..at].chars().next_back())
                && is_edge(list[at + word.len()..].chars().next())
        })
        && !word.contains(char::is_whitespace)
}

/// Whether the file name `name` fits `pattern`, which may hold `*` and `?`.
pub(crate) fn fits(pattern: &str, name: &str) -> bool {
    let same =
        |piece: &[u8], text: &[u8]| piece.iter().zip(text).all(|(a, b)| a == b || *a == b'?');
    let (mut pieces, mut rest) = (pattern.split('*').map(str::as_bytes), name.as_bytes());
    let (first, last) = (pieces.next().unwrap_or_default(), pieces.next_back());
    if rest.len() < first.len() || !same(first, rest) || name.starts_with('.') && first.is_empty() {
        return false;
    }
    rest = &rest[first.len()..];
    for piece in pieces.filter(|piece| !piece.is_empty()) {
        match rest.windows(piece.len()).position(|window| same(piece, window)) {
            Some(at) => rest = &rest[at + piece.len()..],
            None => return false,
        }
    }
    last.map_or(rest.is_empty(), |last| {
        rest.len().checked_sub(last.len()).is_some_and(|at| same(last, &rest[at..]))
    })
}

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
    use base64::Engine;
    let packed = text.replace(|c: char| c.is_whitespace() || c == '=', "");
    let bytes = base64::engine::general_purpose::STANDARD_NO_PAD.decode(packed).ok();
    let plain = bytes.and_then(|bytes| String::from_utf8(bytes).ok());
    plain.map_or_else(|| derived([text, DECODED]), |plain| unmarked(&plain).into_owned())
}
