//! The gate of one run, and the way into it.

mod approve;
mod check;
mod consult;
mod delegate;
mod escalate;
mod hooks;
mod inspect_only;
mod reads;
mod resume;
mod steps;
mod watch;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::SystemTime;

use toprope_sandbox::{View, Workspace};
use toprope_store::Journal;
use toprope_tools::{CancellationToken, Piece, Registry, RequestPermission, Seen, Web};
use toprope_types::{
    Digest, Event, Events, Finding, Globs, InvalidGlob, Level, Permission, Person, RelPath,
    ToolCall, ToolSpec,
};
use toprope_validate::Policy;
use tracing::Instrument;
use tracing::field::Empty;

use self::consult::Heard;
pub use self::delegate::Delegation;
use self::hooks::Hooks;
use self::reads::Reads;
use self::resume::{Mark, Replayed};
use self::watch::Trail;
use crate::decisions::Decisions;
use crate::outcome::Halt;
use crate::{Approval, Approver, Outcome, Plugins};

/// Owns the workspace for one run, and lends tools nothing but a stage.
pub struct Gate {
    run_id: String,
    workspace: Workspace,
    registry: Registry,
    /// The run's own level, which a grant can raise for a while.
    level: Level,
    /// The most that the agent at work may hold.
    ceiling: Level,
    sub_agent: Option<String>,
    policy: Policy,
    /// All that the run has been asked so far, which its calls are expected to fit.
    tasks: String,
    approval: Approval,
    /// The tools that are approved by name, as written and as compiled.
    named: (Vec<String>, Globs),
    approver: Option<Arc<dyn Approver>>,
    person: Person,
    decisions: Decisions,
    /// What the model said with the present calls.
    remark: String,
    hooks: Hooks,
    plugins: Plugins,
    events: Events,
    seen: Seen,
    reads: Reads,
    is_dry: bool,
    is_live: bool,
    journal: Option<Journal>,
    replayed: Replayed,
    /// How far the last process got with the call that comes next.
    mark: Option<Mark>,
}

/// One call on its way through the steps.
struct Passage {
    call: ToolCall,
    trail: Trail,
    heard: Heard,
    /// What the policy and the plugins say about its change set.
    findings: Vec<Finding>,
    /// Its diff as it was first shown: a later process may know fewer secrets.
    diff: String,
    /// What it asks a person to grant.
    wanted: Option<Permission>,
    /// Why it must not be made from the start again.
    obstacle: Option<String>,
    /// Whether its proposal is one that a pause has held.
    is_held: bool,
}

impl Passage {
    fn new(call: &ToolCall, obstacle: Option<&str>) -> Self {
        let (trail, heard, findings, diff, wanted, is_held) = Default::default();
        let (call, obstacle) = (call.clone(), obstacle.map(Into::into));
        Self { call, trail, heard, findings, diff, wanted, obstacle, is_held }
    }
}

impl Gate {
    /// A gate at which nothing but reading is approved.
    pub fn new(run_id: &str, workspace: Workspace, registry: Registry, policy: Policy) -> Self {
        let view = workspace.view();
        let policy = policy.in_workspace(|path| view.resolve(path).ok(), view.git_hooks());
        Self {
            run_id: run_id.to_owned(),
            policy: policy.added_folders(view.added_folders().map(Into::into).collect()),
            workspace,
            level: registry.level(),
            ceiling: Level::System,
            sub_agent: None,
            registry,
            tasks: String::new(),
            approval: Approval::default(),
            named: Default::default(),
            approver: None,
            person: Person::default(),
            decisions: Decisions::default(),
            remark: String::new(),
            hooks: Hooks::default(),
            plugins: Plugins::default(),
            events: Events::default(),
            seen: Seen::default(),
            reads: Reads::default(),
            is_dry: false,
            is_live: false,
            journal: None,
            replayed: Replayed::default(),
            mark: None,
        }
    }

    /// Sets what is approved in advance.
    pub fn approval(self, approval: Approval) -> Self {
        Self { approval, ..self }
    }

    /// Approves the tools that are gated by name and match one of these globs.
    pub fn approve_tools(self, globs: &[String]) -> Result<Self, InvalidGlob> {
        Ok(Self { named: (globs.to_vec(), Globs::anywhere(globs)?), ..self })
    }

    /// Sets who is asked about the rest, and under whose name the answers are recorded.
    pub fn approver(self, approver: Option<Arc<dyn Approver>>, person: Person) -> Self {
        Self { approver, person, ..self }
    }

    /// Puts on record what the run may do without asking.
    pub fn authorize(&self) {
        self.events.emit(&Event::Authorized {
            person: self.person.clone(),
            level: self.level.min(self.ceiling),
            auto: self.approval == Approval::Auto,
            read_only: self.approval == Approval::ReadOnly,
            capabilities: match &self.approval {
                Approval::Only(given) => given.clone(),
                _ => Vec::new(),
            },
            tools: self.named.0.clone(),
        });
    }

    /// Begins a task that a model works on, and ends the grants and denials of the last. Calls and
    /// edits are expected to fit the tasks so far, and results are screened for other instructions.
    pub fn begin_task(&mut self, task: &str) {
        self.expect(task);
        self.announce(&Event::Task { text: self.conceal(task) });
    }

    fn expect(&mut self, task: &str) {
        self.tasks.extend([task, "\n"]);
        self.policy = self.policy.clone().task(&self.tasks);
    }

    /// Sets what was said with the calls that follow. Whoever has to approve one is shown it.
    pub fn remark(&mut self, remark: &str) {
        remark.trim().clone_into(&mut self.remark);
    }

    /// Sets where events go.
    pub fn events(self, events: Events) -> Self {
        Self { events, ..self }
    }

    /// Sets whether change sets are only judged and shown, and then dropped.
    pub fn dry_run(self, is_dry: bool) -> Self {
        Self { is_dry, ..self }
    }

    /// Sets whether each change set that the policy does not block is told in [`Event::Staged`].
    pub fn live(self, is_live: bool) -> Self {
        Self { is_live, ..self }
    }

    /// What the user should know about the workspace, and has not been told.
    pub fn take_notices(&self) -> Vec<String> {
        self.workspace.take_notices()
    }

    /// Gives the workspace back.
    pub fn into_workspace(self) -> Workspace {
        self.workspace
    }

    /// Read access to the workspace.
    pub fn view(&self) -> &View {
        self.workspace.view()
    }

    /// The policy, as it is fitted to the workspace.
    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// The tools that the run holds.
    pub fn tools(&self) -> impl Iterator<Item = &ToolSpec> {
        self.registry.specs()
    }

    /// Those that are worth offering now: grants come and go, only a person gives one, and a read-only
    /// run never reaches the web.
    pub fn tools_on_offer(&mut self) -> Vec<ToolSpec> {
        self.settle_level();
        let is_of_use = |tool: &&ToolSpec| match tool.name.as_str() {
            RequestPermission::NAME => self.approval.asks(),
            Web::FETCH | Web::SEARCH => self.approval != Approval::ReadOnly,
            _ => true,
        };
        self.tools().filter(is_of_use).cloned().collect()
    }

    /// Counts a file that was shown to the model in another way as read.
    pub fn mark_read(&mut self, path: RelPath, digest: Digest) {
        self.seen.record(path, digest);
    }

    /// The same for a piece of one.
    pub fn mark_shown(&mut self, piece: &Piece) {
        self.seen.record_piece(piece);
    }

    /// The files that the model was shown or wrote since this was last asked.
    pub fn take_shown(&mut self) -> BTreeSet<RelPath> {
        self.seen.take_latest()
    }

    /// Takes one call through the five steps.
    pub async fn call(&mut self, call: &ToolCall, cancel: &CancellationToken) -> Outcome {
        self.resume(call, None, cancel).await
    }

    /// The same for a call that an earlier process may have begun. If it would have to be made from
    /// the start and there is an `obstacle`, it fails with those words.
    pub async fn resume(
        &mut self,
        call: &ToolCall,
        obstacle: Option<&str>,
        cancel: &CancellationToken,
    ) -> Outcome {
        let tool = self.registry.level_of(&call.name).map_or("unknown", |_| &call.name);
        let span = tracing::info_span!("tool_call", tool, ok = Empty, rule = Empty);
        self.announce(&Event::ToolCall(call.clone()));
        let mut passage = Passage::new(call, obstacle);
        let mut passed = self.pick_up(&mut passage, cancel).instrument(span.clone()).await;
        while let Err(Halt::Rewritten(arguments)) = passed {
            (passage.call.arguments, passage.is_held) = (arguments, false);
            passed = self.pass(&mut passage, cancel).instrument(span.clone()).await;
        }
        let outcome = self.settle(passage, passed);
        span.record("ok", outcome.ok);
        outcome.refusal.iter().for_each(|refusal| _ = span.record("rule", &refusal.rule));
        outcome
    }

    /// Makes the outcome of a call, and puts it on record unless the call is still open.
    fn settle(&mut self, passage: Passage, passed: Result<Outcome, Halt>) -> Outcome {
        let Passage { call, trail, heard, wanted, .. } = passage;
        let outcome = self.watch(&call.name, passed, trail);
        let mut outcome = heard.add_to(outcome, &call).concealed(|text| self.conceal(text));
        let told = std::mem::take(&mut self.replayed.alerts);
        let alerts = outcome.alerts.iter().filter(|alert| !told.contains(alert));
        alerts.for_each(|alert| self.events.emit(&Event::Alert(alert.clone())));
        if outcome.pending.is_some() {
            return outcome;
        }
        self.close_request("its call has ended");
        outcome
            .warnings
            .iter()
            .for_each(|finding| self.events.emit(&Event::Finding(finding.clone())));
        if let Some(refusal) = &mut outcome.refusal {
            self.add_levels(refusal, wanted);
            self.announce(&Event::Refused(refusal.clone()));
        } else if outcome.delegation.is_some() {
            return outcome;
        }
        self.announce(&Event::ToolResult {
            id: call.id,
            ok: outcome.ok,
            text: outcome.text.clone(),
        });
        outcome
    }

    /// Emits an event that may bear on later decisions.
    fn announce(&mut self, event: &Event) {
        self.decisions.note(event, SystemTime::now());
        self.events.emit(event);
    }
}

impl std::fmt::Debug for Gate {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Gate")
            .field("run_id", &self.run_id)
            .field("tools", &self.registry)
            .finish_non_exhaustive()
    }
}
