//! Which tools, and which of their calls, a hook is for.

use std::path::{Path, PathBuf};

use fancy_regex::Regex;
use toprope_safety::{Place, inspect_command};
use toprope_types::{Globs, RelPath};

use crate::{Dialect, names};

/// The default matches everything.
#[derive(Clone, Debug, Default)]
pub(crate) struct Matcher {
    pub(crate) text: String,
    pattern: Pattern,
}

#[derive(Clone, Debug, Default)]
enum Pattern {
    #[default]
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
        // Two names that no tool has, and that have no character in common.
        self.matches("zqj") && self.matches("Xvk_0")
    }

    /// The parts of it that no tool answers to, given the names of the run's `tools`. An MCP server's
    /// tools may come later.
    pub(crate) fn unmatched(&self, tools: &[&str]) -> Vec<&str> {
        let known = || names::all().map(|name| name as &str).chain(tools.iter().copied());
        let is_mcp =
            |name: &str| name.strip_prefix("mcp__").is_some_and(|rest| rest.contains("__"));
        // Whether the plain text at `at` can begin such a name, or is one if it must end there.
        let may_be_mcp = |(at, _): (usize, &str)| {
            let rest = &self.text[at..];
            let after = rest.trim_start_matches(|c: char| c.is_alphanumeric() || "_-".contains(c));
            match &rest[..rest.len() - after.len()] {
                name if after.trim_start_matches(')').starts_with('$') => is_mcp(name),
                name => name == "mcp_" || name.starts_with("mcp__"),
            }
        };
        match &self.pattern {
            Pattern::Names(names) if !names.is_empty() => {
                let is_known = |name: &&str| is_mcp(name) || known().any(|one| one == *name);
                names.iter().map(String::as_str).filter(|name| !is_known(name)).collect()
            }
            _ if self.text.match_indices("mcp_").any(may_be_mcp) => Vec::new(),
            _ if known().chain(["mcp__a__b"]).any(|name| self.matches(name)) => Vec::new(),
            _ => vec![&self.text],
        }
    }
}

/// A hook's `if`, such as `Bash(git push *)` or `Edit(*.ts)`.
#[derive(Clone, Debug)]
pub(crate) struct Condition {
    pub(crate) tool: String,
    /// What is in the brackets.
    pub(crate) pattern: Option<String>,
    commands: Option<Regex>,
    paths: Option<Globs>,
    /// The workspace's root, if `paths` start at `/`.
    root: Option<PathBuf>,
}

impl Condition {
    pub(crate) fn new(text: &str) -> Option<Self> {
        let (tool, pattern) = match text.trim().split_once('(') {
            Some((tool, rest)) => (tool, Some(rest.strip_suffix(')')?)),
            None => (text, None),
        };
        Some(Self {
            tool: tool.trim().to_owned(),
            pattern: pattern.map(str::to_owned),
            commands: pattern.and_then(commands),
            paths: pattern.and_then(|pattern| Globs::anywhere(&[pattern]).ok()),
            root: None,
        })
    }

    /// Gives `//` and `~/` their meaning: a path from the top of the file system, or from `home`.
    pub(crate) fn place(&mut self, root: &Path, home: Option<&Path>) {
        let pattern = self.pattern.as_deref().unwrap_or_default();
        let whole = match pattern.strip_prefix("~/") {
            Some(rest) => home.map(|home| home.join(rest).to_string_lossy().into_owned()),
            None if pattern.starts_with("//") => Some(pattern.to_owned()),
            None => return,
        };
        self.paths = whole.and_then(|whole| Globs::anywhere(&[whole]).ok());
        self.root = Some(root.to_owned());
    }

    /// What cannot be told counts as met, so that the hook runs.
    pub(crate) fn is_met(&self, command: Option<&str>, path: Option<&RelPath>) -> bool {
        if let Some((regex, command)) = self.commands.as_ref().zip(command) {
            let is_match = |text: &str| regex.is_match(text).unwrap_or(true);
            let starts = || inspect_command(command, &Place::new("/workspace", None)).starts;
            return is_match(command) || starts().iter().any(|start| is_match(start));
        }
        let path = match &self.root {
            Some(root) => {
                path.and_then(|path| RelPath::new(path.absolute(root).strip_prefix("/").ok()?).ok())
            }
            None => path.cloned(),
        };
        self.paths.as_ref().zip(path).is_none_or(|(globs, path)| globs.covers(&path))
    }
}

/// Finds `pattern` at any word, since a command may follow `&&`, `sudo` or a variable. Its last word
/// is whole, unless a `*` is joined to it.
fn commands(pattern: &str) -> Option<Regex> {
    let bare = pattern.trim_end_matches('*');
    let start = bare.trim_end_matches([':', ' ']);
    let is_whole = (bare == pattern || start != bare) && start.ends_with(char::is_alphanumeric);
    let parts: Vec<_> = start.split('*').map(fancy_regex::escape).collect();
    let (words, end) =
        (parts.join(".*").replace(' ', r"\s+"), if is_whole { r"($|[^\w-])" } else { "" });
    Regex::new(&format!(r"(?s)(^|[^\w-]){words}{end}")).ok()
}
