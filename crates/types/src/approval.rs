//! What a person is asked to approve, and the answer.

use serde::{Deserialize, Serialize};

use crate::{Capability, Finding, Permission};

/// An action that waits for a person's decision.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Pending {
    /// Names this decision.
    pub approval_id: String,
    /// The tool that was called.
    pub tool: String,
    /// The sub-agent that called it, if one did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    /// The capabilities that nobody has approved yet.
    pub capabilities: Vec<Capability>,
    /// The command that is about to run, or that made the diff.
    pub command: Option<String>,
    /// The host's variables that the command asks for.
    pub variables: Vec<String>,
    /// The hosts that the command could reach, as `--allow-host` names them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hosts: Option<String>,
    /// The URL or the query that is about to be sent, or else the arguments of a call with no command.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request: Option<String>,
    /// Set if the tool is gated by name: what the decision cannot take back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub caveat: Option<String>,
    /// What would land; empty before a command has run.
    pub diff: String,
    /// What the policy found.
    pub findings: Vec<Finding>,
    /// What `request_permission` asks for.
    pub permission: Option<Permission>,
    /// The model's reason: that of its request, or else what it said with the call.
    pub justification: String,
    /// A hash of the change set, command or permission. The decision holds for nothing else.
    pub digest: String,
}

impl Pending {
    /// In words, what [`Consent::Always`] would approve; `None` if this has to be asked each time.
    pub fn lasting(&self) -> Option<String> {
        let named = self.caveat.as_ref().map(|_| self.tool.clone());
        let all = Vec::from_iter(self.capabilities.iter().map(ToString::to_string).chain(named));
        (!all.is_empty() && self.permission.is_none()).then(|| all.join(", "))
    }
}

/// What a person says to a [`Pending`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Consent {
    /// Yes, to this.
    Once,
    /// Yes, and for the rest of the run to [its capabilities](Pending::lasting). What a rule wants a
    /// person for is still asked.
    Always,
    /// No, with any reason for the model.
    Denied(Option<String>),
}

/// A plain yes or no.
impl From<bool> for Consent {
    fn from(is_yes: bool) -> Self {
        if is_yes { Self::Once } else { Self::Denied(None) }
    }
}

/// A person's answer to a [`Pending`], as it is recorded.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Decision {
    /// Which one it answers.
    pub approval_id: String,
    /// Whether the action may go ahead.
    pub approved: bool,
    /// Who decided.
    #[serde(flatten)]
    pub person: Person,
    /// Why. The model is told that of a denial.
    pub reason: Option<String>,
    /// Whether it was [`Consent::Always`].
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub always: bool,
}

impl Decision {
    /// The record of a [`Consent`], or of a plain yes or no.
    pub fn new(approval_id: impl Into<String>, said: impl Into<Consent>, person: Person) -> Self {
        let (approved, always, reason) = match said.into() {
            Consent::Once => (true, false, None),
            Consent::Always => (true, true, None),
            Consent::Denied(reason) => (false, false, reason),
        };
        Self { approval_id: approval_id.into(), approved, person, reason, always }
    }
}

/// Who starts a run or decides for it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Person {
    /// The name that they gave.
    pub by: String,
    /// The system's id for the account that they used.
    pub uid: Option<u32>,
}
