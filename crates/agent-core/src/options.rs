//! What a run may do, and how far it may go.

use std::time::Duration;

use serde_json::Value;
use toprope_gate::Approval;
use toprope_types::Level;

/// The settings of a run. By default it may read, and asks before it changes anything.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// What is approved in advance.
    pub approval: Approval,
    /// The tools that the run holds; if `None`, `write`, or `execute` with [`Self::shell`].
    pub level: Option<Level>,
    /// Whether the model has the tool `bash`.
    pub shell: bool,
    /// If not empty, only paths that match one of these globs may change.
    pub allow_write: Vec<String>,
    /// Paths that match one of these globs may not change.
    pub protect: Vec<String>,
    /// A shell command that must succeed before the task counts as done.
    pub verify: Option<String>,
    /// A JSON Schema that the answer must fit.
    pub output_schema: Option<Value>,
    /// The most tokens of files in the first prompt.
    pub context_tokens: u64,
    /// When the run is stopped.
    pub limits: Limits,
}

/// The bounds of a run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Limits {
    /// Replies of the model.
    pub steps: u64,
    /// Tool calls, refused ones included.
    pub tool_calls: u64,
    /// Requests to the model, retries included.
    pub requests: u64,
    /// Input and output tokens. No request starts once they are used up.
    pub tokens: u64,
    /// Wall time.
    pub time: Duration,
    /// Wall time of each command.
    pub command_time: Duration,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            approval: Approval::default(),
            level: None,
            shell: false,
            allow_write: Vec::new(),
            protect: Vec::new(),
            verify: None,
            output_schema: None,
            context_tokens: 4000,
            limits: Limits::default(),
        }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            steps: 100,
            tool_calls: 300,
            requests: 200,
            tokens: 5_000_000,
            time: Duration::from_secs(1800),
            command_time: Duration::from_secs(600),
        }
    }
}

impl Options {
    pub(crate) fn level(&self) -> Level {
        match self.approval {
            Approval::ReadOnly => Level::Read,
            _ => self.level.unwrap_or(if self.shell { Level::Execute } else { Level::Write }),
        }
    }
}
