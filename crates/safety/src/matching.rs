//! Matches a word against a list, or a file name against a pattern.

/// Whether `word` is one of the words of `list`. Most tables of this crate are such lists.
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
