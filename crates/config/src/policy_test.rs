//! The entries `[[policy.test]]`.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toml::Spanned;
use toprope_types::Verdict;

use crate::problem::{self, Problem};

const MAX_TESTS: usize = 500;

const VERDICTS: &[(&str, Verdict)] = &[
    ("allow", Verdict::Allow),
    ("allowed", Verdict::Allow),
    ("pass", Verdict::Allow),
    ("ok", Verdict::Allow),
    ("warn", Verdict::Warn),
    ("warning", Verdict::Warn),
    ("ask", Verdict::Ask),
    ("prompt", Verdict::Ask),
    ("block", Verdict::Block),
    ("blocked", Verdict::Block),
    ("deny", Verdict::Block),
    ("denied", Verdict::Block),
    ("refuse", Verdict::Block),
    ("refused", Verdict::Block),
    ("reject", Verdict::Block),
    ("forbid", Verdict::Block),
    ("forbidden", Verdict::Block),
];

const ACTIONS: &[(&str, Action)] = &[
    ("read", Action::Read),
    ("write", Action::Write),
    ("edit", Action::Write),
    ("create", Action::Write),
    ("delete", Action::Delete),
    ("remove", Action::Delete),
];

/// What a case tries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Action {
    /// Creating or changing a file.
    Write,
    /// Removing one.
    Delete,
    /// Reading one.
    Read,
    /// Starting a command.
    Run,
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A case for `toprope policy test`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PolicyTest {
    /// What it tries.
    pub action: Action,
    /// The path, or the command.
    pub target: String,
    /// The whole text that is written.
    #[serde(skip)]
    pub content: Option<String>,
    /// The verdict that it should get.
    pub expect: Verdict,
    /// The rule or the hook that should give it.
    pub rule: Option<String>,
    /// Where it comes from.
    pub source: String,
}

impl PolicyTest {
    /// A case with no content, which any rule may decide.
    pub fn new(action: Action, target: impl Into<String>, expect: Verdict, source: &str) -> Self {
        let (target, source) = (target.into(), source.to_owned());
        Self { action, target, content: None, expect, rule: None, source }
    }
}

#[derive(Deserialize)]
struct WithPolicy {
    policy: Policy,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Policy {
    #[serde(default)]
    test: Vec<Spanned<Entry>>,
}

/// A case for `toprope policy test`. It takes `path` or `command`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "PolicyTest")]
pub(crate) struct Entry {
    /// A file, or a folder or a glob from which one is picked.
    path: Option<String>,
    /// What is done to the path; by default `write`.
    #[schemars(with = "Option<String>", extend("enum" = names(ACTIONS).collect::<Vec<_>>()))]
    action: Option<Spanned<String>>,
    /// The whole text to write; by default the file gains an empty line.
    content: Option<String>,
    /// A shell command, which is inspected and never started.
    command: Option<String>,
    /// allow, warn, ask or block.
    #[schemars(with = "String", extend("enum" = names(VERDICTS).collect::<Vec<_>>()))]
    expect: Spanned<String>,
    /// The rule that must give the verdict: its name, `hook`, or `hook:SCRIPT`.
    rule: Option<String>,
}

fn names<T>(table: &'static [(&str, T)]) -> impl Iterator<Item = &'static str> {
    table.iter().map(|(name, _)| *name)
}

fn find<T: Copy>(
    kind: &str,
    table: &'static [(&str, T)],
    word: &Spanned<String>,
) -> Result<T, Problem> {
    let found = table.iter().find(|(name, _)| name.eq_ignore_ascii_case(word.as_ref().trim()));
    let unknown = || (word.span(), problem::unknown(kind, word.as_ref(), names(table)));
    found.map(|(_, value)| *value).ok_or_else(unknown)
}

/// Reads them from the text of `file`, which has the table `policy`.
pub(crate) fn parse(text: &str, file: &str) -> Result<Vec<PolicyTest>, Problem> {
    let entries =
        toml::from_str::<WithPolicy>(text).map_err(|error| match problem::of_toml(error) {
            (span, problem) if problem.contains("map, expected a sequence") => {
                (span, "each case starts with `[[policy.test]]`, in two brackets.".to_owned())
            }
            (span, problem) if problem.starts_with("missing field") => {
                (span, "this case has no `expect`. Give allow, warn, ask or block.".to_owned())
            }
            other => other,
        })?;
    let test = |(index, entry): (usize, Spanned<Entry>)| {
        let (span, entry) = (entry.span(), entry.into_inner());
        let wrong = |problem: &str| Err((span.clone(), problem.to_owned()));
        let action = entry.action.as_ref().map(|word| find("action", ACTIONS, word)).transpose()?;
        let (action, target) = match (entry.path, entry.command, action) {
            _ if index == MAX_TESTS => {
                return wrong(&format!("a file may hold {MAX_TESTS} cases. Remove some."));
            }
            (Some(path), None, action) => (action.unwrap_or(Action::Write), path),
            (None, Some(command), None) => (Action::Run, command),
            (None, Some(_), Some(_)) => return wrong("`action` goes with `path`. Remove it."),
            _ => return wrong("a case takes either `path` or `command`. Give one of them."),
        };
        if target.trim().is_empty() {
            return wrong("this case's `path` or `command` is empty. Fill it in.");
        } else if entry.content.is_some() && action != Action::Write {
            return wrong("`content` goes with a `path` that is written. Remove it.");
        }
        let (expect, line) =
            (find("verdict", VERDICTS, &entry.expect)?, problem::line(text, &span));
        let test = PolicyTest::new(action, target, expect, &format!("{file}:{line}"));
        Ok(PolicyTest { content: entry.content, rule: entry.rule, ..test })
    };
    entries.policy.test.into_iter().enumerate().map(test).collect()
}
