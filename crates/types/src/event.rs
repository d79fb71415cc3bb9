//! The one event type that feeds the terminal, `stream-json`, the store and library callers.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{
    Capability, ChangedPath, Decision, Finding, Level, Pending, Permission, Person, Refusal,
    RelPath, Report, Status, ToolCall, Usage, Verdict,
};

/// Something that happened in a run.
///
/// The fields of a variant are fixed: anything further comes as a new variant.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
#[expect(clippy::large_enum_variant, reason = "events are lent, and seldom moved")]
pub enum Event {
    /// A local engine is being started for the run, which has not begun yet.
    EngineStarting {
        /// Its path.
        program: String,
    },
    /// The run began.
    RunStarted {
        /// The run's id.
        run_id: String,
        /// The model, as `PROVIDER/NAME`.
        model: String,
    },
    /// A stored run went on.
    RunResumed {
        /// The run's id.
        run_id: String,
        /// The model, as `PROVIDER/NAME`; `None` for `exec`.
        model: Option<String>,
    },
    /// What the run may do without asking, from here on.
    Authorized {
        /// Who started or resumed it.
        #[serde(flatten)]
        person: Person,
        /// The level that it holds.
        level: Level,
        /// Whether every capability is approved.
        auto: bool,
        /// Whether all but reading is refused.
        read_only: bool,
        /// If neither, the capabilities that are approved.
        capabilities: Vec<Capability>,
        /// The globs of the tools that are approved by name.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        tools: Vec<String>,
    },
    /// Work on a task began. Grants and denials of an earlier one are void.
    Task {
        /// The user's words.
        text: String,
    },
    /// Indexing is taking long.
    Indexing {
        /// The files that are done.
        indexed: u64,
        /// All that were found.
        files: u64,
        /// Whether it has ended, with all done or not.
        finished: bool,
    },
    /// Files went into the first prompt, or into the answer to `context_request`.
    Context {
        /// The files, most relevant first.
        files: Vec<RelPath>,
        /// An estimate of their tokens.
        tokens: u64,
    },
    /// Not all relevant files could be shown whole, or some had to give up their room.
    ContextTruncated {
        /// How many were shown whole.
        whole: usize,
        /// Those shown as excerpts or as an outline.
        summarized: Vec<RelPath>,
        /// Those not shown.
        left_out: Vec<RelPath>,
        /// Those shown earlier that no longer count toward the budget.
        evicted: Vec<RelPath>,
    },
    /// A request went to the model.
    Request {
        /// The step, from 1. A retry repeats it.
        step: u64,
    },
    /// A piece of the model's reply arrived. A [`Event::Retry`] voids the pieces before it.
    TextDelta {
        /// The piece.
        text: String,
    },
    /// A request failed and will be sent again.
    Retry {
        /// Why it failed.
        cause: String,
        /// The wait before the next try.
        delay_ms: u64,
    },
    /// The model's reply is complete.
    Reply {
        /// Its text.
        text: String,
        /// How many tools it calls.
        calls: usize,
        /// What it used.
        usage: Usage,
    },
    /// The model has summarized old steps. That request is no step of its own.
    Summary {
        /// What it wrote.
        text: String,
        /// What it used.
        usage: Usage,
    },
    /// The history was shortened to fit the model's window.
    Compacted {
        /// An estimate of a request's tokens before that.
        tokens_before: u64,
        /// And after.
        tokens_after: u64,
        /// How many messages lost their output.
        dropped: usize,
        /// How many gave way to a summary.
        summarized: usize,
    },
    /// Calls that only read began all at once. Each then takes its turn in the gate.
    ReadsStarted {
        /// The calls.
        calls: Vec<ToolCall>,
    },
    /// A call entered the gate.
    ToolCall(ToolCall),
    /// The command that is running has printed this. Only a conversation tells it.
    CommandOutput {
        /// The piece, with no escape sequence and no secret.
        text: String,
    },
    /// The call in the gate would change these files. Only a conversation tells it.
    Staged {
        /// The text files that it adds or edits.
        files: Vec<FileTexts>,
        /// Whether those are all that its diff shows.
        is_whole: bool,
    },
    /// One of the user's hooks ran.
    Hook {
        /// When it runs, such as `PreToolUse`.
        event: String,
        /// Its name.
        hook: String,
        /// The call or the file that it was told of.
        subject: Option<String>,
        /// What it said.
        verdict: Verdict,
        /// How it failed, if it did.
        failure: Option<String>,
    },
    /// An action needs a person's decision.
    ApprovalNeeded(Pending),
    /// A person decided.
    ApprovalDecided(Decision),
    /// An action no longer waits, though nobody decided.
    ApprovalClosed {
        /// The decision's id.
        approval_id: String,
        /// Why.
        cause: String,
    },
    /// The call in the gate uses a permission that a person granted.
    Elevated {
        /// The id of that decision.
        approval_id: String,
        /// What was granted.
        permission: Permission,
        /// The call.
        call: ToolCall,
    },
    /// A command asked its proxy for a host and port, for the first time.
    Connection {
        /// The host.
        host: String,
        /// The port.
        port: u16,
        /// Whether it was let through.
        allowed: bool,
    },
    /// A call was refused.
    Refused(Refusal),
    /// A rule warns of a call that ran, or of what landed.
    Finding(Finding),
    /// A call or its result looks like the work of planted instructions, or of a mix-up.
    Alert(Finding),
    /// A change set has passed the policy and its approvals, and is about to land.
    Landing {
        /// The id of its undo record.
        id: String,
        /// The changed paths.
        changes: Vec<ChangedPath>,
    },
    /// A change set landed.
    Landed {
        /// The id of its undo record.
        id: String,
        /// The changed paths.
        changes: Vec<ChangedPath>,
        /// The unified diff.
        diff: String,
    },
    /// A call left the gate.
    ToolResult {
        /// The call's id.
        id: String,
        /// Whether the tool did what was asked.
        ok: bool,
        /// What the model is told.
        text: String,
    },
    /// A sub-agent begins. Up to its end, the events are about its work.
    AgentStarted {
        /// Its name.
        name: String,
        /// Its model.
        model: String,
        /// How many agents wait for it.
        depth: usize,
        /// Whether it had begun in an earlier process.
        resumed: bool,
    },
    /// It has ended. The result of the call that started it follows.
    AgentEnded {
        /// Its name.
        name: String,
        /// Whether it has an answer.
        ok: bool,
    },
    /// The verify command began.
    VerifyStarted {
        /// The command.
        command: String,
    },
    /// The verify command ended.
    VerifyFinished {
        /// Whether it exited with 0.
        passed: bool,
        /// What it printed.
        output: String,
    },
    /// Something that the user should know.
    Warning {
        /// What it is.
        message: String,
    },
    /// The run ended, or stopped until it is resumed.
    RunEnded {
        /// How.
        status: Status,
        /// Why.
        reason: String,
        /// Milliseconds since it was started or last resumed.
        duration_ms: u64,
    },
}

impl Event {
    /// Whether it only shows progress, and so is not stored.
    pub fn is_transient(&self) -> bool {
        matches!(
            self,
            Self::TextDelta { .. }
                | Self::Indexing { .. }
                | Self::CommandOutput { .. }
                | Self::Staged { .. }
        )
    }
}

/// A file before and after a change, for a display that makes its own diff.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FileTexts {
    /// Its path.
    pub path: RelPath,
    /// `None` if it is new.
    pub before: Option<String>,
    /// What it is to hold.
    pub after: String,
}

/// The end of the run that a report is about.
impl From<&Report> for Event {
    fn from(Report { status, reason, duration_ms, .. }: &Report) -> Self {
        Self::RunEnded { status: *status, reason: reason.clone(), duration_ms: *duration_ms }
    }
}

/// Where events go. The default discards them.
#[derive(Clone, Default)]
pub struct Events(Option<Arc<Listener>>);

type Listener = dyn Fn(&Event) + Send + Sync;

impl Events {
    /// Hands each event to `listener`, at once and in order.
    pub fn new(listener: impl Fn(&Event) + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(listener)))
    }

    /// Reports an event.
    pub fn emit(&self, event: &Event) {
        if let Some(listener) = &self.0 {
            listener(event);
        }
    }
}

impl fmt::Debug for Events {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Events")
    }
}
