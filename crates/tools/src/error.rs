//! Why a call came to nothing.

use toprope_types::{Finding, Observation, Reason, Verdict};

const FAILED: &str = "Error: ";

/// A call that changed nothing. It displays as the model is told it.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{observation}")]
pub struct Error {
    observation: Observation,
    refusal: Option<Box<Finding>>,
}

impl Error {
    /// The tool could not do it. `message` gives the cause and what to try instead.
    pub fn failed(message: impl AsRef<str>) -> Self {
        Self {
            observation: Observation::new(format!("{FAILED}{}", message.as_ref())),
            refusal: None,
        }
    }

    /// The rule `rule` forbids it. `message` gives the cause and what to do instead.
    pub fn refused(reason: Reason, rule: &str, message: impl Into<String>) -> Self {
        Finding::new(rule, Verdict::Block, reason, message).into()
    }

    /// The same error, with text from a file that helps to put it right.
    pub fn with_data(self, data: impl Into<String>) -> Self {
        Self { observation: self.observation.with_data(data), ..self }
    }

    /// The same error, with one more line for the model.
    pub fn with_note(mut self, line: &str) -> Self {
        self.observation.add_note(line);
        self
    }

    /// What the model is told.
    pub fn observation_mut(&mut self) -> &mut Observation {
        &mut self.observation
    }

    /// What went wrong, without the words and the data that are meant for the model.
    pub fn cause(&self) -> &str {
        self.refusal().map_or_else(
            || self.observation.note.trim_start_matches(FAILED),
            |finding| &finding.message,
        )
    }

    /// The rule's finding, if a rule refused the call.
    pub fn refusal(&self) -> Option<&Finding> {
        self.refusal.as_deref()
    }
}

impl From<Finding> for Error {
    fn from(finding: Finding) -> Self {
        let note =
            format!("Refused ({}, rule {}): {}", finding.reason, finding.rule, finding.message);
        Self { observation: Observation::new(note), refusal: Some(Box::new(finding)) }
    }
}

impl From<toprope_sandbox::Error> for Error {
    fn from(error: toprope_sandbox::Error) -> Self {
        use toprope_sandbox::Error::{Conflict, Hidden, Limit, Managed, Outside};
        let (reason, rule) = match error {
            Outside(_) => (Reason::PathViolation, "outside_workspace"),
            Hidden(_) => (Reason::PathViolation, "hidden_path"),
            Managed(_) => (Reason::Policy, "managed_path"),
            Conflict(_) => (Reason::Policy, "stale_file"),
            Limit(finding) => return finding.into(),
            _ => return Self::failed(error.to_string()),
        };
        Self::refused(reason, rule, error.to_string())
    }
}
