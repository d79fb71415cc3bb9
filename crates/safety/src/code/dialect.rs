//! The languages whose code is followed.

use toprope_syntax::Language;

use crate::matching::among;

/// These have no grammar here. Their one-liners are near enough to Ruby for its grammar to find the calls.
const LIKE_RUBY: &str = "perl php lua r julia awk gawk mawk nawk";

#[derive(Clone, Copy, Debug)]
pub(crate) struct Dialect {
    pub(super) language: Language,
    /// Whether the grammar is borrowed, and strings take `$name`.
    pub(super) is_borrowed: bool,
}

impl Dialect {
    /// `None` for a language of data.
    pub(crate) fn of(language: Language) -> Option<Self> {
        let is_code = !among(language.name(), "Shell YAML JSON TOML");
        is_code.then_some(Self { language, is_borrowed: false })
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        match among(name, LIKE_RUBY) {
            true => Some(Self { language: Language::named("ruby")?, is_borrowed: true }),
            false => Self::of(Language::named(name)?),
        }
    }

    pub(super) fn is(self, names: &str) -> bool {
        among(self.language.name(), names)
    }

    /// `source` with plain line ends, or with Perl's most common forms spelled as in Ruby.
    pub(super) fn readable(self, source: &str) -> String {
        const SPELLINGS: &[(&str, &str)] = &[
            ("$ENV{HOME}", "$HOME"),
            ("$ENV{'HOME'}", "$HOME"),
            ("$ENV{\"HOME\"}", "$HOME"),
            ("%ENV", "ENV"),
            ("my $", "$"),
            (" . ", " + "),
            ("\" $", "\" + $"),
            ("qw(", "%w("),
            ("qx", "%x"),
            ("<*>", "glob('*')"),
            ("->", "."),
            ("; recursive", ", recursive"),
            ("<?php", ""),
        ];
        let is_substitution =
            source.strip_prefix('s').is_some_and(|rest| rest.starts_with(['/', '#', '|', '{']));
        match self.is_borrowed {
            false => source.replace("\r\n", "\n").replace('\r', "\n"),
            true if is_substitution => String::new(),
            true => {
                SPELLINGS.iter().fold(source.to_owned(), |text, (from, to)| text.replace(from, to))
            }
        }
    }
}
