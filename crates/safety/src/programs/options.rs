//! A program's arguments, read as most programs read them.

use std::collections::BTreeSet;

use crate::matching::among;
use crate::text;

/// No program knows more different options of one letter.
const MAX_LETTERS: usize = 64;

/// One program start.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Start<'a> {
    /// The first word.
    pub(crate) path: &'a str,
    /// The same without its folder.
    pub(crate) program: &'a str,
    pub(crate) args: &'a [String],
    pub(crate) input: &'a str,
}

/// Arguments, sorted. Lists of options are written like `"-r -R --recursive"`.
#[derive(Debug, Default)]
pub(crate) struct Options<'a> {
    given: Vec<(String, Option<&'a str>)>,
    pub(crate) operands: Vec<&'a str>,
}

impl<'a> Start<'a> {
    /// Options may come anywhere before `--`. Those in `valued` take a value.
    pub(crate) fn options(&self, valued: &str) -> Options<'a> {
        let (mut options, mut rest) = (Options::default(), self.args);
        while let Some((word, after)) = rest.split_first() {
            if word == "--" {
                options.operands.extend(after.iter().map(String::as_str));
                break;
            }
            rest = options.take(rest, valued).unwrap_or_else(|| {
                options.operands.push(word);
                after
            });
        }
        options
    }

    /// The options before the first operand, and the words from there on.
    pub(crate) fn leading(&self, valued: &str) -> (Options<'a>, &'a [String]) {
        let (mut options, mut rest) = (Options::default(), self.args);
        while rest.first().is_some_and(|word| word != "--")
            && let Some(after) = options.take(rest, valued)
        {
            rest = after;
        }
        (options, rest.strip_prefix(&["--".to_owned()]).unwrap_or(rest))
    }

    /// The subcommand after the leading options, as a start of its own.
    pub(crate) fn subcommand(&self, valued: &str) -> Option<(Options<'a>, Self)> {
        let (options, rest) = self.leading(valued);
        let (program, args) = rest.split_first()?;
        Some((options, Self { program, args, ..*self }))
    }

    pub(crate) fn operands(&self, valued: &str) -> Vec<&'a str> {
        self.options(valued).operands
    }

    pub(crate) fn has(&self, names: &str) -> bool {
        self.options("").has(names)
    }

    /// Whether one of these is among the arguments, exactly.
    pub(crate) fn says(&self, words: &str) -> bool {
        self.args.iter().any(|word| among(word, words))
    }

    /// The program without its version: `python` for `python3.12`.
    pub(crate) fn family(&self) -> &'a str {
        self.program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')
    }

    /// The name that users know the program by: `pip` for `pip3.12` and for `python -m pip`.
    pub(crate) fn tool(&self) -> &'a str {
        match (self.family(), self.args) {
            ("python", [flag, module, ..]) if flag == "-m" => module,
            (name, _) => name,
        }
    }

    /// The output of a program about which nothing is known.
    pub(crate) fn unknown_output(&self) -> String {
        text::derived(self.args.iter().map(String::as_str).chain([self.input]))
    }
}

impl<'a> Options<'a> {
    /// Takes the option that `words` start with, and gives the words after it.
    fn take(&mut self, words: &'a [String], valued: &str) -> Option<&'a [String]> {
        let (word, mut rest) = words.split_first()?;
        let letters = word.strip_prefix('-').filter(|letters| !letters.is_empty())?;
        let mut next = || rest.split_off_first().map(String::as_str);
        if letters.starts_with('-') || among(word, valued) {
            self.given.push(match word.split_once('=') {
                Some((name, value)) => (name.to_owned(), Some(value)),
                None => (word.clone(), among(word, valued).then(next).flatten()),
            });
            return Some(rest);
        }
        let mut seen = BTreeSet::new();
        let distinct = letters.char_indices().filter(|(_, letter)| seen.insert(*letter));
        for (at, letter) in distinct.take(MAX_LETTERS) {
            let (name, attached) = (format!("-{letter}"), &letters[at + letter.len_utf8()..]);
            if among(&name, valued) {
                self.given.push((name, if attached.is_empty() { next() } else { Some(attached) }));
                break;
            }
            self.given.push((name, None));
        }
        Some(rest)
    }

    /// A long option may be cut short.
    pub(crate) fn has(&self, names: &str) -> bool {
        let is_short_for = |given: &str| {
            given.len() > 3 && names.split_whitespace().any(|name| name.starts_with(given))
        };
        self.given.iter().any(|(given, _)| among(given, names) || is_short_for(given))
    }

    pub(crate) fn values(&self, names: &str) -> Vec<&'a str> {
        let named = self.given.iter().filter(|(given, _)| among(given, names));
        named.filter_map(|(_, value)| *value).collect()
    }

    pub(crate) fn value(&self, names: &str) -> Option<&'a str> {
        self.values(names).pop()
    }
}
