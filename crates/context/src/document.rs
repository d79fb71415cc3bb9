//! A file as the index keeps it: a few facts, and how often each term occurs.

use std::borrow::Cow;

use foldhash::{HashMap, HashMapExt};
use serde::{Deserialize, Serialize};
use toprope_sandbox::{SurveyedFile, View};
use toprope_types::{RelPath, Text};

use crate::dialect::Dialect;
use crate::role::{self, Role};
use crate::symbols::Scanner;
use crate::words::{self, Field, Term};
use crate::{machine_made, paths};

/// Of a larger file only the path and the first [`START_BYTES`] are indexed.
const MAX_CODE_BYTES: u64 = 4 << 20;
const MAX_OTHER_BYTES: u64 = 512 << 10;

const START_BYTES: u64 = 32 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Facts {
    /// The version of the file that was read.
    pub(crate) version: u64,
    /// `None` for a file that is never ranked.
    pub(crate) role: Option<Role>,
    /// The number of its words.
    pub(crate) length: u32,
}

pub(crate) struct Document {
    pub(crate) facts: Facts,
    pub(crate) counts: Vec<(Term, u8)>,
}

/// How many bytes of a file are read to index it, or 0 if it is not read to its end.
pub(crate) fn bytes_to_read(file: &SurveyedFile) -> u64 {
    let is_code = || Dialect::of(&file.path, "") != Dialect::NotCode;
    let is_read = file.size <= MAX_OTHER_BYTES || file.size <= MAX_CODE_BYTES && is_code();
    if is_read { file.size } else { 0 }
}

/// A file's text with LF line ends; `None` if it is binary.
pub(crate) fn decode(bytes: &[u8]) -> Option<String> {
    let text = Text::decode(bytes)?.into_string();
    Some(match (text.contains('\r'), text.contains('\n')) {
        (true, true) => text.replace("\r\n", "\n"),
        (true, false) => text.replace('\r', "\n"),
        _ => text,
    })
}

impl Document {
    /// `None` if the file cannot be read now, and may be later.
    pub(crate) fn read(view: &View, file: &SurveyedFile) -> Option<Self> {
        let mut facts = Facts { version: file.version, role: None, length: 0 };
        let text = match bytes_to_read(file) {
            _ if machine_made::by_name(&file.path) => None,
            0 => decode(&view.read_start(&file.path, START_BYTES).ok()?),
            _ => decode(&view.read(&file.path).ok()?),
        };
        let mut counts = HashMap::new();
        if let Some(text) = text {
            let dialect = Dialect::of(&file.path, &text);
            let role = Role::of(&file.path, dialect);
            if machine_made::by_text(&text, role, dialect) {
                facts.role = Some(Role::Generated);
            } else {
                counts.reserve(text.len() / 48);
                let mut add = |term: Term, count: u32| *counts.entry(term).or_insert(0) += count;
                for_each_path_term(&file.path, |term| add(term, 1));
                (facts.role, facts.length) = (Some(role), count_text(&text, dialect, add));
            }
        }
        let counts =
            counts.into_iter().map(|(term, count)| (term, count.try_into().unwrap_or(u8::MAX)));
        Some(Self { facts, counts: counts.collect() })
    }
}

/// The terms of a file's name and of its folders, each in its field.
pub(crate) fn for_each_path_term(path: &RelPath, mut visit: impl FnMut(Term)) {
    let mut visit_name = |name: &str, field: Field| {
        let words = name.split(|c| c != '-' && !words::is_word_char(c));
        words.flat_map(words::terms).for_each(|term| visit(term.within(field)));
    };
    visit_name(&String::from_utf8_lossy(paths::module_name(path)), Field::Name);
    // These say what kind of file it is, which counts in another way.
    let is_telling = |folder: &Cow<'_, str>| {
        !["tests", "docs", "doc", "src"].contains(&folder.trim_matches('_'))
    };
    role::folders(path).filter(is_telling).for_each(|folder| visit_name(&folder, Field::Folder));
}

/// Returns the number of words.
fn count_text(text: &str, dialect: Dialect, mut add: impl FnMut(Term, u32)) -> u32 {
    // Most words recur, and splitting one costs more than counting it.
    let mut words = HashMap::<&str, u32>::with_capacity(text.len() / 64);
    words::for_each_word(text, |word| *words.entry(word).or_default() += 1);
    for (word, count) in &words {
        words::terms(word).for_each(|term| add(term, *count));
    }
    if dialect != Dialect::NotCode {
        let mut scanner = Scanner::new(dialect);
        for name in text.lines().filter_map(|line| scanner.defined_by(line)) {
            add(Term::of(name).within(Field::Symbol), 1);
            words::parts(name).for_each(|part| add(Term::of(part).within(Field::SymbolPart), 1));
        }
    }
    words.values().sum()
}
