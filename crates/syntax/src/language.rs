//! A language, and the ways to tell which one a text is in.

use std::fmt;
use std::path::Path;

use crate::exact::{self, Judge};
use crate::outline::kinds::Kinds;
use crate::table::LANGUAGES;
use crate::{SyntaxError, TooComplex, Tree};

/// A language that can be parsed, or one dialect of it.
#[derive(Clone, Copy)]
pub struct Language {
    pub(crate) name: &'static str,
    /// Fence tags and interpreters, in lower case. Its suffixes count too.
    pub(crate) aliases: &'static [&'static str],
    /// Patterns for a file's name, or for its folder and name, each with at most one `*`.
    pub(crate) files: &'static [&'static str],
    pub(crate) grammar: fn() -> tree_sitter::Language,
    pub(crate) judge: Judge,
    /// Dialects, strictest first. An edit is held to the first that the file was valid in.
    pub(crate) dialects: &'static [Judge],
    /// Whether a text says that it is in a dialect which no parser here can read.
    pub(crate) is_foreign: fn(&str) -> bool,
    /// What its outline shows. A format for data has none, and its keys are shown.
    pub(crate) outlined: Option<&'static Kinds>,
}

impl Language {
    /// The language of a file, by its name. A suffix may be in upper case.
    pub fn of(path: &Path) -> Option<Self> {
        let in_lower_case =
            || path.with_extension(path.extension().unwrap_or_default().to_ascii_lowercase());
        Self::of_exactly(path).or_else(|| Self::of_exactly(&in_lower_case()))
    }

    fn of_exactly(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy();
        let is_match = |pattern: &&str| match pattern.split_once('/') {
            Some((folder, pattern)) => {
                path.parent().is_some_and(|parent| parent.ends_with(folder))
                    && matches(pattern, &name)
            }
            None => matches(pattern, &name),
        };
        LANGUAGES.iter().find(|known| known.files.iter().any(is_match)).copied()
    }

    /// The language with this name, fence tag or interpreter, in any case and with any version.
    pub fn named(name: &str) -> Option<Self> {
        let find = |name: &str| {
            let is_it = |known: &&Self| {
                known.aliases.contains(&name)
                    || known.files.iter().any(|pattern| pattern.strip_prefix("*.") == Some(name))
            };
            LANGUAGES.iter().find(is_it).copied()
        };
        let name = name.to_ascii_lowercase();
        let is_version = |c: char| c.is_ascii_digit() || ".-".contains(c);
        find(&name).or_else(|| find(name.trim_end_matches(is_version)))
    }

    /// The language of a script, by its `#!` line.
    pub fn of_script(text: &str) -> Option<Self> {
        let mut words = text.strip_prefix("#!")?.lines().next()?.split_whitespace();
        while let Some(word) = words.next() {
            let word = word.trim_start_matches("--split-string=").trim_start_matches("-S");
            let program = word.trim_matches(['"', '\'']).rsplit('/').next()?;
            match program {
                "-u" | "--unset" | "-C" | "--chdir" => _ = words.next(),
                "" | "env" | "busybox" => {}
                _ if word.starts_with('-') || word.contains('=') => {}
                // As a program, this runs plain TypeScript.
                "tsx" => return Self::named("ts"),
                _ => return Self::named(program),
            }
        }
        None
    }

    /// Its usual name, which its dialects share.
    pub fn name(self) -> &'static str {
        self.name
    }

    /// Whether [`check`](Self::check) can be trusted. If not, it may report errors in valid source.
    pub fn is_exact(self) -> bool {
        !matches!(self.judge, Judge::TreeSitter)
    }

    /// Whether it is a format for data, which has keys and no code.
    pub fn is_data(self) -> bool {
        self.outlined.is_none()
    }

    /// tree-sitter's tree of the source, which may hold errors.
    pub fn parse(self, source: &str) -> Result<Tree<'_>, TooComplex> {
        Tree::parse(&(self.grammar)(), source)
    }

    /// The first error that the exact parser finds, or tree-sitter where there is none.
    pub fn check(self, source: &str) -> Result<Option<SyntaxError>, TooComplex> {
        let source = source.strip_prefix('\u{feff}').unwrap_or(source);
        match self.judge {
            _ if (self.is_foreign)(source) => Ok(None),
            Judge::Recursive(parser) => exact::run(parser, source, self.parse(source)?.nesting()),
            Judge::Bounded(parser) => Ok(parser(source)),
            Judge::TreeSitter => Ok(self.parse(source)?.errors().into_iter().next()),
        }
    }
}

fn matches(pattern: &str, name: &str) -> bool {
    match pattern.split_once('*') {
        Some((start, end)) => name.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
        None => pattern == name,
    }
}

/// Dialects of one language differ.
impl PartialEq for Language {
    fn eq(&self, other: &Self) -> bool {
        self.files == other.files
    }
}

impl Eq for Language {}

impl fmt::Display for Language {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl fmt::Debug for Language {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}
