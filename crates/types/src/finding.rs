//! What the policy finds, and how a call is refused.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Level;

/// Whether a call or a change is acceptable, from mildest to strictest.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Verdict {
    /// Goes ahead once its capabilities are approved.
    Allow,
    /// The same; the model and the approver see the finding.
    Warn,
    /// Needs a person, whatever the flags.
    Ask,
    /// Refused.
    Block,
}

/// The kind of a refusal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Reason {
    /// The run has no tool of that name.
    ToolNotFound,
    /// The level or an approval is missing.
    PermissionDenied,
    /// The arguments do not fit the tool's schema.
    InvalidArguments,
    /// The change breaks a file's syntax.
    SyntaxError,
    /// The action would destroy work.
    DestructiveCommand,
    /// A way out of the workspace, or a hidden path.
    PathViolation,
    /// Any other rule.
    Policy,
    /// One of the user's hooks.
    Hook,
    /// A limit was reached.
    ResourceLimit,
}

impl Reason {
    /// Whether it is grave enough to count toward ending the run.
    pub fn is_violation(self) -> bool {
        matches!(self, Self::DestructiveCommand | Self::PathViolation)
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// One rule's objection.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Finding {
    /// The rule's name.
    pub rule: String,
    /// How strongly it objects.
    pub verdict: Verdict,
    /// The kind of refusal that it leads to.
    pub reason: Reason,
    /// The cause, and what to do instead.
    pub message: String,
    /// The line concerned, from 1.
    pub line: Option<usize>,
}

impl Finding {
    /// A finding about no particular line.
    pub fn new(rule: &str, verdict: Verdict, reason: Reason, message: impl Into<String>) -> Self {
        Self { rule: rule.to_owned(), verdict, reason, message: message.into(), line: None }
    }

    /// The same finding, about a line.
    pub fn at_line(self, line: usize) -> Self {
        Self { line: Some(line), ..self }
    }

    /// As a model is warned of it.
    pub fn warning(&self) -> String {
        format!("Warning (rule {}): {}", self.rule, self.message)
    }
}

/// A call that was refused, as results list it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Refusal {
    /// The tool that was called.
    pub tool: String,
    /// The kind of refusal.
    pub reason: Reason,
    /// The rule that refused.
    pub rule: String,
    /// The cause, and what to do instead.
    pub message: String,
    /// For [`Reason::PermissionDenied`], the level that the tool needs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub level_needed: Option<Level>,
    /// For the same, the levels that the run held.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub levels_held: Vec<Level>,
}

impl Refusal {
    /// The refusal of a call to `tool` because of `finding`.
    pub fn new(tool: &str, finding: Finding) -> Self {
        let Finding { rule, reason, message, .. } = finding;
        let (level_needed, levels_held) = Default::default();
        Self { tool: tool.to_owned(), reason, rule, message, level_needed, levels_held }
    }

    /// Whether a command ran out of wall time or CPU time.
    pub fn is_timeout(&self) -> bool {
        matches!(&*self.rule, "command_timeout" | "max_cpu_time")
    }
}
