//! The result of a run, as `--json` prints it.

use std::fmt;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use crate::{ChangedPath, Finding, Pending, Refusal, RelPath};

/// How a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Status {
    /// The task is done.
    Ok = 0,
    /// toprope itself failed.
    Error = 1,
    /// A flag or setting is wrong.
    Usage = 2,
    /// An action waits for approval, and nobody could be asked.
    Paused = 3,
    /// The tokens, requests or tool calls ran out.
    BudgetExceeded = 4,
    /// The time ran out.
    Timeout = 5,
    /// The user stopped it.
    Cancelled = 6,
    /// The steps ran out, or the model kept repeating itself.
    MaxSteps = 7,
    /// The verify command or the output schema still fails.
    OutputInvalid = 8,
    /// The model's server failed.
    ProviderError = 9,
    /// Too many destructive commands or path violations.
    PolicyViolation = 10,
}

impl Status {
    /// The process's exit code.
    pub fn exit_code(self) -> u8 {
        self as u8
    }

    /// Whether a run that ends like this is done with its task, and goes on only with a new one.
    pub fn ends_the_task(self) -> bool {
        matches!(self, Self::Ok | Self::PolicyViolation)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// What a request or a run used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Usage {
    /// Requests to the model, retries included.
    pub requests: u64,
    /// Tokens sent, the cached ones included.
    pub input_tokens: u64,
    /// Tokens received.
    pub output_tokens: u64,
    /// Input tokens that the provider had cached.
    pub cached_tokens: u64,
    /// Input tokens that the provider wrote to its cache, where it charges for that.
    pub cache_write_tokens: u64,
    /// Tool calls, refused ones included.
    pub tool_calls: u64,
    /// The cost in dollars, where the price is known.
    pub cost_usd: Option<f64>,
    /// Whether a token count is an estimate, because the server reported none.
    pub estimated: bool,
}

impl Usage {
    /// Input and output tokens together.
    pub fn tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.requests += other.requests;
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
        self.cached_tokens = self.cached_tokens.saturating_add(other.cached_tokens);
        self.cache_write_tokens = self.cache_write_tokens.saturating_add(other.cache_write_tokens);
        self.tool_calls += other.tool_calls;
        self.cost_usd = self.cost_usd.into_iter().chain(other.cost_usd).reduce(|a, b| a + b);
        self.estimated |= other.estimated;
    }
}

/// The result of a run, whatever its outcome.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// How it ended.
    pub status: Status,
    /// Why, in a sentence.
    pub reason: String,
    /// The model's answer.
    pub output: String,
    /// Whether the status is [`Status::Paused`].
    pub paused: bool,
    /// What resumes the run, if it is stored and stopped short of its task's end.
    pub resume_id: Option<String>,
    /// The run's id; `None` if it never started.
    pub run_id: Option<String>,
    /// The model's turns.
    pub steps: u64,
    /// Wall time in milliseconds.
    pub duration_ms: u64,
    /// What it used.
    pub usage: Usage,
    /// Each path that landed, unless it was added and deleted again.
    pub changes: Vec<ChangedPath>,
    /// The calls that were refused.
    pub refused: Vec<Refusal>,
    /// What waits for approval.
    pub pending: Vec<Pending>,
    /// What the user should know besides.
    pub warnings: Vec<String>,
    /// What looked like planted instructions or a mix-up. Each is among the warnings too.
    pub alerts: Vec<Finding>,
    /// The back end that commands ran in; `None` if commands were off.
    pub sandbox: Option<String>,
    /// The exit code of the command that `exec` ran, if it ran to its end.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    /// What a dry run would have changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    /// The id of the undo that took the run back after an incident.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reverted_by: Option<String>,
    /// The paths that an undo left alone, because they have changed since.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conflicts: Option<Vec<RelPath>>,
}

impl Report {
    /// The report of a run that did nothing.
    pub fn new(status: Status, reason: impl ToString) -> Self {
        Self {
            status,
            reason: reason.to_string(),
            output: String::new(),
            paused: status == Status::Paused,
            resume_id: None,
            run_id: None,
            steps: 0,
            duration_ms: 0,
            usage: Usage::default(),
            changes: Vec::new(),
            refused: Vec::new(),
            pending: Vec::new(),
            warnings: Vec::new(),
            alerts: Vec::new(),
            sandbox: None,
            exit_code: None,
            diff: None,
            reverted_by: None,
            conflicts: None,
        }
    }
}
