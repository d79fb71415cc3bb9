//! Text as words, and words as the terms of the index.

use twox_hash::XxHash3_64;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// A longer run of letters is data.
const MAX_WORD_BYTES: usize = 80;

/// Where in a file a term was found. A variant's number goes into the terms that the index stores.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Field {
    Content,
    /// The whole name of something that the file defines.
    Symbol,
    /// A part of such a name.
    SymbolPart,
    Name,
    Folder,
}

/// The hash of a word's stem. The index holds no text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Term(pub(crate) u64);

impl Term {
    pub(crate) const BITS: u32 = 40;

    /// The same for `max_size`, `maxSize`, `MAXSIZE` and `max_sizes`.
    pub(crate) fn of(word: &str) -> Self {
        let (mut buffer, mut length) = ([0; MAX_WORD_BYTES], 0);
        let lower = (!word.is_ascii()).then(|| word.nfc().collect::<String>().to_lowercase());
        for byte in lower.as_deref().unwrap_or(word).bytes().take(MAX_WORD_BYTES) {
            buffer[length] = byte.to_ascii_lowercase();
            length += usize::from(!matches!(byte, b'_' | b'-'));
        }
        Self(XxHash3_64::oneshot(stem(&buffer[..length])) >> (64 - Self::BITS))
    }

    /// The term that stands for this one in `field`.
    pub(crate) fn within(self, field: Field) -> Self {
        Self(self.0 ^ (field as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - Self::BITS))
    }
}

/// Strips English endings, so that `validators`, `validated` and `validation` are one.
fn stem(word: &[u8]) -> &[u8] {
    let word = match word {
        [.., b's' | b'u', b's'] => word,
        [stem @ .., b's'] if stem.len() >= 3 => stem,
        _ => word,
    };
    let word = match word {
        [stem @ .., b'i', b'n', b'g'] | [stem @ .., b'e', b'd'] if stem.len() >= 3 => stem,
        _ => word,
    };
    let word = match word {
        [stem @ .., b'i', b'o', b'n'] | [stem @ .., b'e' | b'o', b'r'] if stem.len() >= 4 => stem,
        _ => word,
    };
    let word = match word {
        [stem @ .., b'i', b'e'] | [stem @ .., b'e' | b'y' | b'i'] if stem.len() >= 3 => stem,
        _ => word,
    };
    match word {
        [.., b'i', b'z', b'a', b't'] => &word[..word.len() - 2],
        [_, _, .., before, last @ b'a'..=b'z']
            if before == last && !matches!(last, b'l' | b's') =>
        {
            &word[..word.len() - 1]
        }
        _ => word,
    }
}

#[inline]
pub(crate) fn is_word_char(c: char) -> bool {
    if c.is_ascii() { is_word_byte(c as u8) } else { c.is_alphanumeric() || is_combining_mark(c) }
}

/// Whether `byte` may be part of a word. Any byte beyond ASCII may.
#[inline]
pub(crate) fn is_word_byte(byte: u8) -> bool {
    const TABLE: [bool; 256] = {
        let (mut table, mut byte) = ([true; 256], 0u8);
        while byte.is_ascii() {
            table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_';
            byte += 1;
        }
        table
    };
    TABLE[usize::from(byte)]
}

/// Whether `c` is of a script that puts no spaces between words.
pub(crate) fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{eff}' | '\u{3040}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}')
}

/// Calls `visit` with each identifier or word. In a script without spaces, each two neighbouring
/// characters are a word.
pub(crate) fn for_each_word<'t>(text: &'t str, mut visit: impl FnMut(&'t str)) {
    let (bytes, mut at) = (text.as_bytes(), 0);
    while let Some(gap) = bytes[at..].iter().position(|byte| is_word_byte(*byte)) {
        let start = at + gap;
        at = bytes[start..]
            .iter()
            .position(|byte| !is_word_byte(*byte))
            .map_or(bytes.len(), |length| start + length);
        let run = &text[start..at];
        if run.is_ascii() {
            if is_worth_finding(run) {
                visit(run);
            }
            continue;
        }
        let spaced = run.split(|c| !is_word_char(c) || is_unspaced(c));
        spaced.filter(|word| is_worth_finding(word)).for_each(&mut visit);
        for ((start, first), (next, second)) in run.char_indices().zip(run.char_indices().skip(1)) {
            if is_unspaced(first) && is_unspaced(second) {
                visit(&run[start..next + second.len_utf8()]);
            }
        }
    }
}

/// The words of `text`, in lower case.
pub(crate) fn in_lower_case(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    for_each_word(text, |word| words.push(word.to_lowercase()));
    words
}

/// A single letter is not, and a number only if it may be the code of an error.
#[inline]
fn is_worth_finding(word: &str) -> bool {
    match word.as_bytes() {
        all @ [b'0'..=b'9', ..] => (3..=5).contains(&all.len()) && all[1] != b'x',
        all => (2..=MAX_WORD_BYTES).contains(&all.len()),
    }
}

/// The parts of a `snake_case` or `camelCase` name, but for single letters.
pub(crate) fn parts(word: &str) -> impl Iterator<Item = &str> {
    let mut rest = word;
    let all = std::iter::from_fn(move || {
        rest = &rest[rest.bytes().take_while(|byte| matches!(byte, b'_' | b'-')).count()..];
        let bytes = rest.as_bytes();
        let starts_part = |at: &usize| match bytes[*at] {
            b'_' | b'-' => true,
            b'A'..=b'Z' if !bytes[at - 1].is_ascii_uppercase() => true,
            // `HTTPServer`, but not `URLs`.
            b'A'..=b'Z' => matches!(bytes[at + 1..], [b'a'..=b'z', b'a'..=b'z', ..]),
            _ => false,
        };
        let part;
        (part, rest) = rest.split_at((1..bytes.len()).find(starts_part).unwrap_or(bytes.len()));
        (!part.is_empty()).then_some(part)
    });
    all.filter(|part| part.len() > 1)
}

/// The terms that a word is found by: itself, and its parts if it has any. A part such as `oauth2`
/// is also found without its number.
pub(crate) fn terms(word: &str) -> impl Iterator<Item = Term> {
    let whole = word.trim_matches('_');
    let with_letters =
        move |part| [Some(part).filter(|part: &&str| part.len() < whole.len()), letters(part)];
    let parts = parts(whole).flat_map(with_letters).flatten();
    (!whole.is_empty()).then_some(whole).into_iter().chain(parts).map(Term::of)
}

fn letters(part: &str) -> Option<&str> {
    let digits = part.bytes().rev().take_while(u8::is_ascii_digit).count();
    (digits > 0 && part.len() - digits > 2).then(|| &part[..part.len() - digits])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_split_into_parts() {
        for (word, expected) in [
            ("parse_HTTPHeader", &["parse", "HTTP", "Header"][..]),
            ("__getURLs__", &["get", "URLs"]),
            ("utf8Decode", &["utf8", "Decode"]),
            ("x_größeMax", &["größe", "Max"]),
        ] {
            assert_eq!(parts(word).collect::<Vec<_>>(), expected);
        }
    }

    #[test]
    fn forms_of_a_word_are_one_term() {
        for forms in [
            &["validate", "Validators", "validation", "validated"][..],
            &["serialize", "serializer", "serialization"],
            &["query", "queries", "queried"],
            &["skip", "skipped", "skipping"],
            &["class", "classes"],
            &["max_size", "maxSize", "max-size", "MAXSIZES"],
            &["Größe", "größe", "gro\u{308}ße"],
        ] {
            assert!(forms.iter().all(|form| Term::of(form) == Term::of(forms[0])), "{forms:?}");
        }
        assert_ne!(Term::of("order"), Term::of("ord"));
        assert_ne!(Term::of("rolled"), Term::of("role"));
        assert_ne!(Term::of("user"), Term::of("use"));
    }

    #[test]
    fn words_are_found_in_any_script() {
        let mut found = Vec::new();
        for_each_word("a 404 0x1f 12 “счёт”—total请求超时id", |word| {
            found.push(word)
        });
        assert_eq!(found, ["404", "счёт", "total", "id", "请求", "求超", "超时"]);
    }
}
