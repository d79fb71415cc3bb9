//! A task, taken apart into what to look for.

mod keywords;
mod mentions;
mod subject;

use foldhash::HashMap;
use toprope_types::RelPath;

pub(crate) use self::keywords::Keyword;
use self::keywords::{Keywords, Line};
use self::mentions::MAX_MENTIONS;
pub(crate) use self::mentions::{Mention, Place, WELL_KNOWN};
pub(crate) use self::subject::Subject;
use crate::dialect::Dialect;
use crate::document;
use crate::role::Role;
use crate::words::{self, Field, Term};

/// Of a longer task the start and the end are read.
const MAX_BYTES: usize = 64 << 10;

/// The first line is the title, as far as this.
const MAX_TITLE_BYTES: usize = 300;

/// A line that is only one of these, in lower case, is no title.
const LEAD_INS: &[&str] = &[
    "",
    "bug",
    "bug report",
    "describe the bug",
    "description",
    "goal",
    "hello",
    "hey",
    "hi",
    "hi all",
    "hi there",
    "issue",
    "problem",
    "summary",
    "task",
    "todo",
    "what happened",
];

#[derive(Debug, Default)]
pub(crate) struct Query {
    /// The weightiest first.
    pub(crate) keywords: Vec<Keyword>,
    pub(crate) mentions: Vec<Mention>,
    /// The words of each line, in lower case.
    pub(crate) lines: Vec<Vec<String>>,
    pub(crate) subject: Subject,
    /// The keywords as terms of a file's name and of its folders.
    in_paths: HashMap<Term, f32>,
}

impl Query {
    pub(crate) fn new(task: &str) -> Self {
        let task = shortened(task);
        let (title, body) = split_title(&task);
        let mut query = Self { subject: Subject::of(title), ..Self::default() };
        let (mut keywords, mut follows_frame) = (Keywords::new(), false);
        for (number, line) in std::iter::once(title).chain(body.lines()).enumerate() {
            let found = mentions::in_line(line, number == 0);
            let is_frame = found.iter().any(|mention| mention.place.is_frame());
            for mention in found {
                if query.mentions.len() < MAX_MENTIONS
                    && (is_frame || !query.mentions.contains(&mention))
                {
                    query.mentions.push(mention);
                }
            }
            let is_source =
                std::mem::replace(&mut follows_frame, is_frame) && line.starts_with([' ', '\t']);
            let kind = if is_frame || is_source { Line::Traceback } else { Line::Other };
            keywords.add_line(line, if number == 0 && !is_frame { Line::Title } else { kind });
            query.lines.push(words::in_lower_case(line));
        }
        query.keywords = keywords.finish();
        for Keyword { term, weight, .. } in &query.keywords {
            query.in_paths.extend([
                (term.within(Field::Name), 3.0 * weight),
                (term.within(Field::Folder), *weight),
            ]);
        }
        query
    }

    /// How much a file is worth reading, by its path alone.
    pub(crate) fn promise(&self, path: &RelPath) -> u32 {
        let mut weight = f32::from(Role::of(path, Dialect::of(path, "")) == Role::Source);
        document::for_each_path_term(path, |term| {
            weight += self.in_paths.get(&term).unwrap_or(&0.0)
        });
        (weight * 100.0) as u32
    }
}

/// The task within [`MAX_BYTES`], and without the comments of an issue's template.
fn shortened(task: &str) -> String {
    let (head, tail) = task.split_at(task.floor_char_boundary(MAX_BYTES / 2));
    let tail = &tail[tail.floor_char_boundary(tail.len().saturating_sub(MAX_BYTES / 2))..];
    let task = ["\n", head, tail].concat().replace("\r\n", "\n").replace('\r', "\n");
    let mut pieces = task.split("\n<!--");
    let first = pieces.next().into_iter();
    first
        .chain(pieces.map(|piece| piece.split_once("-->").map_or(piece, |(_, rest)| rest)))
        .collect::<Vec<_>>()
        .join("\n")
}

/// The title is the first line that is more than a greeting or a template's heading.
fn split_title(task: &str) -> (&str, &str) {
    let mut task = task.trim_start();
    while let Some((line, rest)) = task.split_once('\n')
        && LEAD_INS.contains(&&*line.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase())
        && !rest.trim().is_empty()
    {
        task = rest.trim_start();
    }
    let line = task.lines().next().unwrap_or_default();
    let start = &line[..line.floor_char_boundary(MAX_TITLE_BYTES)];
    task.split_at(if start == line { line.len() } else { start.rfind(' ').unwrap_or(start.len()) })
}
