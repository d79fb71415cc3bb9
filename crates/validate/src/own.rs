//! The user's own rules.

use std::collections::HashMap;

use regex::{Regex, RegexBuilder};
use toprope_types::{Finding, Globs, OwnRule, Reason, RelPath, Verdict, excerpt};

/// A rule of the user's that cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("the rule `{name}` cannot be used: {problem}")]
pub struct InvalidRule {
    name: String,
    problem: String,
}

/// A rule of the user's, ready to match.
#[derive(Clone, Debug)]
pub struct CompiledRule {
    name: String,
    command: Option<Regex>,
    content: Option<Regex>,
    paths: Globs,
    verdict: Verdict,
    message: String,
}

impl CompiledRule {
    /// Checks that `rule` can fire, and compiles its patterns.
    pub fn new(name: &str, rule: &OwnRule) -> Result<Self, InvalidRule> {
        let invalid = |problem: &dyn ToString| InvalidRule {
            name: name.to_owned(),
            problem: problem.to_string(),
        };
        if rule.command.is_some() == (rule.content.is_some() || !rule.paths.is_empty()) {
            return Err(invalid(&"give it `command`, or else `content`, `paths` or both."));
        }
        let compile = |pattern: &Option<String>| {
            let built = |pattern| RegexBuilder::new(pattern).size_limit(1 << 20).build();
            pattern.as_deref().map(built).transpose().map_err(|error| invalid(&error))
        };
        Ok(Self {
            name: name.to_owned(),
            command: compile(&rule.command)?,
            content: compile(&rule.content)?,
            paths: Globs::anywhere(&rule.paths).map_err(|error| invalid(&error))?,
            verdict: rule.verdict.unwrap_or(Verdict::Block),
            message: rule.message.clone().unwrap_or_else(|| "Do without it.".to_owned()),
        })
    }

    /// `starts` are the programs that a command starts, each with its arguments.
    pub(crate) fn check_command(&self, starts: &[String]) -> Option<Finding> {
        let pattern = self.command.as_ref()?;
        let start = starts.iter().find(|start| pattern.is_match(start))?;
        Some(self.finding(&format!("`{}`", excerpt(start, 120))))
    }

    pub(crate) fn check_path(&self, path: &RelPath) -> Option<Finding> {
        let applies = self.content.is_none() && self.paths.covers(path);
        applies.then(|| self.finding(&format!("A change to {path}")))
    }

    /// Only the lines that `before` lacks, or has less often, count.
    pub(crate) fn check_text(&self, path: &RelPath, before: &str, after: &str) -> Option<Finding> {
        let pattern =
            self.content.as_ref().filter(|_| self.paths.is_empty() || self.paths.covers(path))?;
        let mut known = HashMap::new();
        for line in before.lines().filter(|line| pattern.is_match(line)) {
            *known.entry(line.trim()).or_insert(0) += 1;
        }
        let is_new = |line: &str| {
            let left = known.get_mut(line.trim()).filter(|left| **left > 0);
            pattern.is_match(line) && left.map(|left| *left -= 1).is_none()
        };
        let line = after.lines().position(is_new)? + 1;
        Some(self.finding(&format!("Line {line} of {path}")).at_line(line))
    }

    fn finding(&self, subject: &str) -> Finding {
        let message = format!("{subject} is against a rule of this project. {}", self.message);
        Finding::new(&self.name, self.verdict, Reason::Policy, message)
    }
}
