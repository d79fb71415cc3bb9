//! What users say about rules: other verdicts, and rules of their own.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Finding, Verdict};

/// The `[rules]` of the config files.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rules {
    /// The verdicts that built-in rules give in place of their usual ones.
    pub verdicts: BTreeMap<String, Verdict>,
    /// The user's own rules, by name.
    pub own: BTreeMap<String, OwnRule>,
}

/// A rule of your own. It takes `command`, or one or both of `content` and `paths`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct OwnRule {
    /// A regular expression for a program that a command starts, with its arguments.
    pub command: Option<String>,
    /// A regular expression for a line that a change adds.
    pub content: Option<String>,
    /// Globs for the files that it is about.
    pub paths: Vec<String>,
    /// What it says; by default `block`.
    pub verdict: Option<Verdict>,
    /// The reason and what to do instead, for the model.
    pub message: Option<String>,
}

impl Rules {
    /// `finding` with the verdict that is set for its rule; `None` if that is `allow`.
    pub fn weigh(&self, mut finding: Finding) -> Option<Finding> {
        finding.verdict = self.verdicts.get(&finding.rule).copied().unwrap_or(finding.verdict);
        (finding.verdict != Verdict::Allow).then_some(finding)
    }
}
