//! How many tokens a text takes, without a tokenizer's vocabulary.
//!
//! The text is cut as a BPE tokenizer cuts it before merging: into words, groups of three digits,
//! runs of punctuation and runs of white space. Each piece costs what its like does on average, in
//! hundredths of a token. The costs are fitted to lie between `o200k_base` and `cl100k_base`, and
//! `cargo xtask tokens` measures the error.

/// A word, a group of digits, a run of punctuation or a run of white space.
const TOKEN: u64 = 100;

// A word, by what stands before it. Joiners are `_` and `.`; openers are marks that often merge.
const WORD_AFTER_SPACE: u64 = 85;
const WORD_AFTER_JOINER: u64 = 88;
const WORD_AFTER_OPENER: u64 = 127;
const WORD_AFTER_MARK: u64 = 156;
const WORD_AFTER_TAB: u64 = 126;
const WORD_AFTER_WORD: u64 = 59;
const WORD_ALONE: u64 = 95;

// Each step of `SPLITS` within a word, by the kind of word.
const SPLIT_IN_PROSE: u64 = 9;
const SPLIT_IN_NAME: u64 = 10;
const SPLIT_IN_CAPITALS: u64 = 13;
/// Capitals that run into small letters, as in `HTTPServer` and base64.
const CHANGE_OF_CASE: u64 = 55;
/// Each letter after a word's eighth.
const LATE_LETTER: u64 = 5;

/// Each mark after a run's third, unless it repeats the one before.
const LATE_MARK: u64 = 79;
const REPEATED_MARK: u64 = 4;
/// Each byte of a run of white space after the sixteenth.
const LATE_SPACE: u64 = 2;

// One character beyond ASCII.
const ACCENTED: u64 = 104;
const CYRILLIC: u64 = 42;
const OTHER_ALPHABET: u64 = 67;
const SYLLABIC: u64 = 77;
const KANA: u64 = 88;
const HAN: u64 = 90;
const HANGUL: u64 = 85;
const SYMBOL: u64 = 188;
const EMOJI: u64 = 240;
const RARE: u64 = 300;
/// A character that repeats, as in a drawn line.
const REPEATED_SYMBOL: u64 = 20;

/// How often a token ends between two letters of a word, in steps of 5% up to 9: a row for the
/// first letter and a column for the second. It tells `return` from `xhci`, and prose from base64.
const SPLITS: [&[u8; 26]; 26] = [
    b"90009002120000909000101001", // a
    b"27791958209099299139198919", // b
    b"15150690290057048140179919", // c
    b"14900599233459199222399117", // d
    b"13101117494000521000510008", // e
    b"16961116196252089031198109", // f
    b"59990930399261289221239996", // g
    b"19990976196968139160393929", // h
    b"10000004210000002000309090", // i
    b"29990999898999246909294999", // j
    b"25991917495892599949595939", // k
    b"23910166194199159711135909", // l
    b"11920939399314119923298609", // m
    b"19100204370373139910124919", // n
    b"20005004120000109000000104", // o
    b"15840651396027179010149119", // p
    b"97899999999199997999029999", // q
    b"29210509190311064110216409", // r
    b"38340551292487112500162934", // s
    b"19230490195439119011171309", // t
    b"10100103063000809000367083", // u
    b"19990919199959199299999879", // v
    b"17572990099991099118990479", // w
    b"31283999799999919990999129", // x
    b"68993939399240109122994935", // y
    b"39990695398979999999799931", // z
];

/// About how many tokens `text` takes. For a file of source code it is seldom off by over 15%.
///
/// The estimates of a text's lines add up to about that of the whole.
pub fn estimate_tokens(text: &str) -> u64 {
    let mut reader = Reader { text, at: 0, cost: 0 };
    while let Some(byte) = reader.peek() {
        match byte {
            b'a'..=b'z' | b'A'..=b'Z' => reader.word(WORD_ALONE, SPLIT_IN_NAME),
            b'0'..=b'9' => reader.digits(),
            b' ' | b'\t' | b'\r' | b'\n' => reader.space(),
            0x80.. => reader.foreign(),
            _ => reader.marks(false),
        }
    }
    ((reader.cost + TOKEN / 2) / TOKEN).max(u64::from(!text.is_empty()))
}

/// Each method reads one piece of the text, and adds its cost.
struct Reader<'t> {
    text: &'t str,
    at: usize,
    cost: u64,
}

impl<'t> Reader<'t> {
    fn peek(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    fn sees_letter(&self) -> bool {
        self.peek().is_some_and(|byte| byte.is_ascii_alphabetic())
    }

    fn take(&mut self, wanted: impl Fn(u8) -> bool) -> &'t [u8] {
        let start = self.at;
        while self.peek().is_some_and(&wanted) {
            self.at += 1;
        }
        &self.text.as_bytes()[start..self.at]
    }

    /// A run of letters, which is a new word wherever a capital follows a small letter.
    fn word(&mut self, mut first: u64, mut split: u64) {
        while self.sees_letter() {
            let (mut splits, mut capitals, start) = (0, 0u64, self.at);
            let (mut row, mut is_small) = (&[b'0'; 26], false);
            while let Some(letter) = self.peek()
                && (letter.is_ascii_lowercase() || letter.is_ascii_uppercase() && !is_small)
            {
                let index = usize::from(letter.to_ascii_lowercase() - b'a');
                splits += u64::from(row[index] - b'0');
                (row, is_small) = (SPLITS[index], letter.is_ascii_lowercase());
                capitals += u64::from(!is_small);
                self.at += 1;
            }
            self.cost += first + LATE_LETTER * (self.at - start).saturating_sub(8) as u64;
            self.cost += match capitals {
                0 | 1 => splits * split,
                _ => splits * SPLIT_IN_CAPITALS + u64::from(is_small) * CHANGE_OF_CASE,
            };
            (first, split) = (WORD_AFTER_WORD, SPLIT_IN_NAME);
        }
    }

    fn digits(&mut self) {
        self.cost += TOKEN * self.take(|byte| byte.is_ascii_digit()).len().div_ceil(3) as u64;
    }

    /// White space up to its last line end is one piece. The rest is another, but for its last
    /// byte, which joins what follows if it can.
    fn space(&mut self) {
        let run = self.take(|byte| matches!(byte, b' ' | b'\t' | b'\r' | b'\n'));
        let indent = run.iter().rev().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
        self.cost += TOKEN * (u64::from(indent < run.len()) + u64::from(indent > 1))
            + LATE_SPACE * run.len().saturating_sub(16) as u64;
        match (run.last(), self.peek()) {
            _ if indent == 0 => {}
            (Some(b' '), _) if self.sees_letter() => self.word(WORD_AFTER_SPACE, SPLIT_IN_PROSE),
            _ if self.sees_letter() => self.word(WORD_AFTER_TAB, SPLIT_IN_NAME),
            (Some(b' '), Some(next)) if is_mark(next) => self.marks(true),
            (_, Some(0x80..)) => {}
            _ => self.cost += TOKEN,
        }
    }

    /// Punctuation, with the line ends after it. A single mark joins a word that follows, unless
    /// it has taken a space.
    fn marks(&mut self, has_space: bool) {
        let run = self.take(is_mark);
        if let [mark] = run
            && !has_space
            && self.sees_letter()
        {
            let first = match mark {
                b'_' | b'.' => WORD_AFTER_JOINER,
                b'(' | b'-' | b'/' | b'<' | b'\\' | b'\'' => WORD_AFTER_OPENER,
                _ => WORD_AFTER_MARK,
            };
            return self.word(first, SPLIT_IN_NAME);
        }
        let changes = run.windows(2).filter(|pair| pair[0] != pair[1]).count() as u64;
        self.cost += TOKEN
            + LATE_MARK * changes.saturating_sub(2)
            + REPEATED_MARK * (run.len() as u64 - changes).saturating_sub(1);
        let line_ends = self.take(|byte| matches!(byte, b'\r' | b'\n')).len() as u64;
        self.cost += LATE_SPACE * line_ends.saturating_sub(16);
    }

    fn foreign(&mut self) {
        let mut previous = None;
        for character in self.text[self.at..].chars().take_while(|c| !c.is_ascii()) {
            self.at += character.len_utf8();
            self.cost += match character {
                '\u{2010}'..='\u{2026}' | '\u{2500}'..='\u{259f}'
                    if previous == Some(character) =>
                {
                    REPEATED_SYMBOL
                }
                '\u{80}'..='\u{36f}' | '\u{1e00}'..='\u{1eff}' => ACCENTED,
                '\u{400}'..='\u{52f}' => CYRILLIC,
                '\u{370}'..='\u{7ff}' => OTHER_ALPHABET,
                '\u{900}'..='\u{10ff}' | '\u{1780}'..='\u{17ff}' => SYLLABIC,
                '\u{3000}'..='\u{30ff}' | '\u{ff00}'..='\u{ff5f}' => KANA,
                '\u{4e00}'..='\u{9fff}' => HAN,
                '\u{ac00}'..='\u{d7af}' => HANGUL,
                '\u{2000}'..='\u{2bff}' | '\u{fe0f}' => SYMBOL,
                '\u{1f000}'..='\u{1faff}' => EMOJI,
                _ => RARE,
            };
            previous = Some(character);
        }
    }
}

/// Punctuation, and the control characters that are not white space.
fn is_mark(byte: u8) -> bool {
    byte.is_ascii()
        && !byte.is_ascii_alphanumeric()
        && !matches!(byte, b' ' | b'\t' | b'\r' | b'\n')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_empty_text_is_free() {
        assert_eq!(estimate_tokens(""), 0);
        assert_eq!(estimate_tokens("n = 2"), 4);
        for character in ('\0'..='\u{3100}').chain(['🎉', char::MAX]) {
            assert!((1..=4).contains(&estimate_tokens(&character.to_string())), "{character:?}");
        }
    }

    #[test]
    fn a_long_run_of_anything_has_a_cost() {
        for unit in [" ", "\n", "\t", "=", "a", "A", "7", "─", "é"] {
            assert!(estimate_tokens(&format!(";{}", unit.repeat(10_000))) >= 150, "{unit:?}");
        }
    }

    #[test]
    fn lines_add_up_to_the_whole() {
        let text = include_str!("text.rs");
        let (whole, sum) = (estimate_tokens(text), text.split_inclusive('\n').map(estimate_tokens));
        assert!(whole.abs_diff(sum.sum()) <= whole / 25);
    }
}
