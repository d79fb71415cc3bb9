//! Which tools, and which of their calls, a hook is for.

use fancy_regex::Regex;
use toprope_types::{Globs, RelPath};

use crate::{Dialect, names};

#[derive(Clone, Debug)]
pub(crate) struct Matcher {
    pub(crate) text: String,
    pattern: Pattern,
}

#[derive(Clone, Debug)]
enum Pattern {
    All,
    Names(Vec<String>),
    Regex(Regex),
}

impl Matcher {
    pub(crate) fn new(text: &str, dialect: Dialect) -> Result<Self, String> {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-,| ".contains(c);
        let names = || text.split(['|', ',']).map(str::trim).filter(|name| !name.is_empty());
        let pattern = match text.trim() {
            "" | "*" => Pattern::All,
            _ if text.chars().all(is_plain) && dialect != Dialect::Bob => {
                Pattern::Names(names().map(str::to_owned).collect())
            }
            regex => Pattern::Regex(Regex::new(regex).map_err(|error| error.to_string())?),
        };
        Ok(Self { text: text.to_owned(), pattern })
    }

    /// A search that is given up counts as a match, so that no guard is passed over.
    pub(crate) fn matches(&self, name: &str) -> bool {
        match &self.pattern {
            Pattern::All => true,
            Pattern::Names(names) => names.iter().any(|one| one == name),
            Pattern::Regex(regex) => regex.is_match(name).unwrap_or(true),
        }
    }

    /// The first of `names` that it matches.
    pub(crate) fn pick<'n>(&self, names: Vec<&'n str>) -> Option<&'n str> {
        names.into_iter().find(|name| self.matches(name))
    }

    /// Whether it takes any tool, rather than naming some.
    pub(crate) fn is_for_all(&self) -> bool {
        self.matches("zqj") && self.matches("Xvk_0")
    }

    /// The parts of it that no tool answers to, given the names of the run's `tools`. An MCP server's
    /// tools may come later.
    pub(crate) fn unmatched(&self, tools: &[&str]) -> Vec<&str> {
        let known = || names::all().map(|name| name as &str).chain(tools.iter().copied());
        let is_mcp =
            |name: &str| name.strip_prefix("mcp__").is_some_and(|rest| rest.contains("__"));
        match &self.pattern {
            Pattern::Names(names) if !names.is_empty() => {
                let is_known = |name: &&str| is_mcp(name) || known().any(|one| one == *name);
                names.iter().map(String::as_str).filter(|name| !is_known(name)).collect()
            }
            _ if self.text.contains("mcp_") || known().any(|name| self.matches(name)) => Vec::new(),
            _ => vec![&self.text],
        }
    }
}

/// A hook's `if`, such as `Bash(git push *)` or `Edit(*.ts)`.
#[derive(Clone, Debug)]
pub(crate) struct Condition {
    pub(crate) tool: String,
    /// The pattern, for commands and for paths.
    within: Option<(Regex, Option<Globs>)>,
}

impl Condition {
    pub(crate) fn new(text: &str) -> Option<Self> {
        let Some((tool, rest)) = text.trim().split_once('(') else {
            return Some(Self { tool: text.trim().to_owned(), within: None });
        };
        let pattern = rest.strip_suffix(')')?;
        let start = pattern.trim_end_matches('*').trim_end_matches([':', ' ']);
        let parts: Vec<_> = start.split('*').map(fancy_regex::escape).collect();
        // At any word, since a command may follow `&&`, `sudo` or a variable.
        let regex = format!(r"(?s)(^|\W){}", parts.join(".*").replace(' ', r"\s+"));
        let within = (Regex::new(&regex).ok()?, Globs::anywhere(&[pattern]).ok());
        Some(Self { tool: tool.trim().to_owned(), within: Some(within) })
    }

    /// What cannot be told counts as met, so that the hook runs.
    pub(crate) fn is_met(&self, command: Option<&str>, path: Option<&RelPath>) -> bool {
        match (&self.within, command, path) {
            (Some((regex, _)), Some(command), _) => regex.is_match(command).unwrap_or(true),
            (Some((_, Some(globs))), _, Some(path)) => globs.covers(path),
            _ => true,
        }
    }
}
