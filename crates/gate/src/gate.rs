//! The five steps.

mod check;
mod hooks;
mod inspect_only;
mod watch;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use toprope_sandbox::{Proposal, View, Workspace};
use toprope_tools::{
    Admitted, CancellationToken, Context, Ending, Intent, Output, Piece, Registry, Seen,
};
use toprope_types::{
    Base, Capability, ChangeSet, Digest, Event, Events, Finding, Observation, PathClass, Pending,
    RelPath, ToolCall, ToolSpec,
};
use toprope_validate::{Judgement, Origin, Policy};
use tracing::Instrument;

use self::hooks::{Heard, Hooks};
use self::watch::Trail;
use crate::approval::Approvals;
use crate::outcome::Halt;
use crate::{Approval, Approver, Outcome};

/// How long a tool gets to stop by itself once it is cancelled.
const GRACE: Duration = Duration::from_secs(5);

/// Owns the workspace for one run, and lends tools nothing but a stage.
pub struct Gate {
    run_id: String,
    workspace: Workspace,
    registry: Registry,
    policy: Policy,
    approvals: Approvals,
    hooks: Hooks,
    events: Events,
    seen: Seen,
    calls: u64,
    is_dry: bool,
}

impl Gate {
    /// A gate at which nothing but reading is approved.
    pub fn new(run_id: &str, workspace: Workspace, registry: Registry, policy: Policy) -> Self {
        let view = workspace.view();
        let policy = policy.in_workspace(|path| view.resolve(path).ok(), view.git_hooks());
        let policy = policy.added_folders(view.added_folders().map(Into::into).collect());
        let (approvals, hooks, events, seen) = Default::default();
        Self {
            run_id: run_id.to_owned(),
            workspace,
            registry,
            policy,
            approvals,
            hooks,
            events,
            seen,
            calls: 0,
            is_dry: false,
        }
    }

    /// Sets what is approved in advance.
    pub fn approval(mut self, approval: Approval) -> Self {
        self.approvals.given = approval;
        self
    }

    /// Sets who is asked about the rest.
    pub fn approver(mut self, approver: Option<Arc<dyn Approver>>) -> Self {
        self.approvals.approver = approver;
        self
    }

    /// Sets the task that a model works on. Calls and edits are expected to fit it, and results are
    /// screened for other instructions.
    pub fn task(self, task: &str) -> Self {
        Self { policy: self.policy.task(task), ..self }
    }

    /// Sets where events go.
    pub fn events(self, events: Events) -> Self {
        Self { events, ..self }
    }

    /// Sets whether change sets are only judged and shown, and then dropped.
    pub fn dry_run(self, is_dry: bool) -> Self {
        Self { is_dry, ..self }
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

    /// The tools that the run holds.
    pub fn tools(&self) -> impl Iterator<Item = &ToolSpec> {
        self.registry.specs()
    }

    /// Counts a file that was shown to the model in another way as read.
    pub fn mark_read(&mut self, path: RelPath, digest: Digest) {
        self.seen.record(path, digest);
    }

    /// The same for a piece of one.
    pub fn mark_shown(&mut self, piece: &Piece) {
        self.seen.record_piece(piece);
    }

    /// Takes one call through the five steps.
    pub async fn call(&mut self, call: &ToolCall, cancel: &CancellationToken) -> Outcome {
        self.calls += 1;
        self.events.emit(&Event::ToolCall(call.clone()));
        let (mut call, mut trail, mut heard) =
            (Cow::Borrowed(call), Trail::default(), Heard::default());
        let passed = loop {
            let span = tracing::info_span!("tool_call", tool = call.name);
            match self.pass(&call, &mut trail, &mut heard, cancel).instrument(span).await {
                Err(Halt::Rewritten(arguments)) => call.to_mut().arguments = arguments,
                passed => break passed,
            }
        };
        let outcome = self.watch(&call.name, passed, trail);
        let outcome = heard.add_to(outcome, &call).concealed(|text| self.conceal(text));
        outcome.alerts.iter().for_each(|alert| self.events.emit(&Event::Alert(alert.clone())));
        if let Some(refusal) = &outcome.refusal {
            self.events.emit(&Event::Refused(refusal.clone()));
        }
        self.events.emit(&Event::ToolResult {
            id: call.id.clone(),
            ok: outcome.ok,
            text: outcome.text.clone(),
        });
        outcome
    }

    async fn pass(
        &mut self,
        call: &ToolCall,
        trail: &mut Trail,
        heard: &mut Heard,
        cancel: &CancellationToken,
    ) -> Result<Outcome, Halt> {
        let admitted = self.registry.admit(call)?;
        let intent = admitted.intent(self.view())?;
        self.inspect(call, &intent, trail, heard, cancel).await?;
        let (mut output, sealed) = match self.stage(admitted, cancel).await {
            Ok(staged) => staged,
            Err(halt) => return Err(self.guard_failed(call, halt, heard, cancel).await),
        };
        trail.ran.clone_from(&output.ran);
        intent.command.iter().for_each(|command| self.policy.remember_command(command));
        self.screen(&call.name, &mut output.observation, trail);
        let landed = async {
            let proposal = self.trim(sealed?, &mut output);
            let changes = proposal.changes();
            let mut findings = self.judge(&intent, &output, changes).findings().to_vec();
            trail.keep_objections(&findings);
            self.guard_files((call, changes), &mut findings, heard, cancel).await?;
            if self.is_dry {
                return Ok(Outcome::dropped(&call.name, changes, &findings));
            }
            self.approve(call, &intent, changes, &findings, cancel).await?;
            let mut diff = Observation::default().with_data(self.land(&intent, &proposal)?);
            if output.shows_diff {
                self.screen(&call.name, &mut diff, trail);
            }
            let outcome = Outcome::landed(&output, changes, &diff.data, &findings);
            let printed = output.ran.as_ref().map(|ran| ran.output.as_str());
            self.report((call, changes), &outcome, printed, heard, cancel).await;
            Ok(outcome)
        };
        match landed.await {
            Err(Halt::Error(error)) if intent.command.is_some() => {
                let note = format!(
                    "The command ran on a copy, and all its changes were dropped. {}",
                    output.observation.note
                );
                Err(error.with_note(&note).with_data(output.observation.data).into())
            }
            landed => landed,
        }
    }

    async fn inspect(
        &self,
        call: &ToolCall,
        intent: &Intent,
        trail: &mut Trail,
        heard: &mut Heard,
        cancel: &CancellationToken,
    ) -> Result<(), Halt> {
        if intent.command.is_none() {
            // A command looks for itself, when its stage is set up.
            self.view().secrets();
        }
        if !intent.writes.is_empty() {
            self.approvals.check_possible(&[Capability::FsWriteInRoot])?;
        }
        let judgement = self.judge_intent(call, intent);
        let mut findings = judgement.findings().to_vec();
        trail.findings.clone_from(&findings);
        self.guard_call(call, &mut findings, heard, cancel).await?;
        let needed =
            Vec::from_iter(intent.capabilities.iter().copied().chain(judgement.capabilities()));
        if self.is_dry && !hooks::blocks(&findings) && needed.is_empty() {
            return Ok(());
        }
        let describe = || self.pending(call, intent, Digest::of(call.arguments.as_bytes()));
        self.approvals.clear(&findings, &needed, describe, &self.events, cancel).await
    }

    fn judge_intent(&self, call: &ToolCall, intent: &Intent) -> Judgement {
        let (policy, needs) =
            (&self.policy, |capability| intent.capabilities.contains(&capability));
        let writes = intent.writes.iter().map(|path| (path, self.view().class(path)));
        let others = [
            intent.argv.as_ref().map(|argv| policy.check_direct(argv)),
            needs(Capability::NetEgress).then(|| policy.inspect_request(&call.arguments)),
            needs(Capability::EnvRead).then(|| policy.check_variables(&intent.variables)),
        ];
        others
            .into_iter()
            .flatten()
            .fold(policy.inspect(intent.command.as_deref(), writes), Judgement::and)
    }

    async fn stage(
        &mut self,
        admitted: Admitted,
        cancel: &CancellationToken,
    ) -> Result<(Output, Result<Proposal, toprope_sandbox::Error>), Halt> {
        let mut stage = self.workspace.stage();
        let overdue = async {
            cancel.cancelled().await;
            tokio::time::sleep(GRACE).await;
        };
        let output = tokio::select! {
            output = admitted.run(Context::new(&mut stage, &mut self.seen, cancel)) => output?,
            () = overdue => return Err(Halt::cancelled()),
        };
        Ok((output, stage.seal()))
    }

    /// Leaves out what is dropped without being judged.
    fn trim(&self, mut proposal: Proposal, output: &mut Output) -> Proposal {
        proposal.retain(|change| !self.policy.discards(change));
        // Build output goes with the sources that it was built from, or it would look up to date.
        if output.ending == Ending::Killed && !proposal.changes().is_only_scratch() {
            proposal.retain(|_| false);
            output.observation.add_note("Its changes were dropped.");
        }
        proposal
    }

    fn judge(&self, intent: &Intent, output: &Output, changes: &ChangeSet) -> Judgement {
        let origin = intent.command.as_ref().map_or_else(Origin::file_tool, Origin::command);
        let origin = origin.git_commands(
            output.ran.as_ref().map(|ran| ran.git_commands.clone()).unwrap_or_default(),
        );
        let origin = origin
            .allow_broken_syntax(intent.allow_broken_syntax)
            .secrets(self.view().known_secrets());
        self.policy
            .judge(changes, &origin)
            .and(self.policy.check_aim(changes, &|name| self.files_named(name)))
    }

    async fn approve(
        &self,
        call: &ToolCall,
        intent: &Intent,
        changes: &ChangeSet,
        findings: &[Finding],
        cancel: &CancellationToken,
    ) -> Result<(), Halt> {
        let kept = changes.changes().iter().filter(|change| change.class != PathClass::Scratch);
        let needed = kept.map(|change| match change.path.base() {
            Base::Added(_) => Capability::FsWriteOut,
            _ => Capability::FsWriteInRoot,
        });
        let needed = Vec::from_iter(needed.collect::<BTreeSet<_>>());
        let describe = || {
            let mut pending = self.pending(call, intent, changes.digest());
            pending.diff = self.diff(changes);
            pending
        };
        self.approvals.clear(findings, &needed, describe, &self.events, cancel).await
    }

    fn diff(&self, changes: &ChangeSet) -> String {
        self.conceal(&changes.diff())
    }

    /// Returns the diff of what landed.
    fn land(&mut self, intent: &Intent, proposal: &Proposal) -> Result<String, Halt> {
        self.workspace.land(proposal, &self.run_id)?;
        let changes = proposal.changes();
        if changes.is_only_scratch() {
            return Ok(String::new());
        }
        self.policy.remember_landing(changes);
        // The model knows what it wrote itself, but not what a command did.
        for change in changes.changes().iter().filter(|_| intent.command.is_none()) {
            if let Some(digest) = change.after.as_ref().and_then(|entry| entry.digest) {
                self.seen.record(change.path.clone(), digest);
            }
        }
        let diff = self.diff(changes);
        self.events.emit(&Event::Landed {
            id: proposal.id().to_owned(),
            changes: changes.summary(),
            diff: diff.clone(),
        });
        Ok(diff)
    }

    /// A decision's id binds it to this call and to `subject`, the hash of what is decided.
    fn pending(&self, call: &ToolCall, intent: &Intent, subject: Digest) -> Pending {
        let mut pending = Pending::default();
        pending.approval_id = format!(
            "{:.16}",
            Digest::of(format!("{} {} {subject}", self.run_id, self.calls).as_bytes())
        );
        pending.tool = call.name.clone();
        pending.command =
            intent.command.as_ref().map(|command| self.policy.without_keys(command).into());
        pending.variables.clone_from(&intent.variables);
        pending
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
