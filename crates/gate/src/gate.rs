//! The five steps.

use std::sync::Arc;
use std::time::Duration;

use toprope_sandbox::{Proposal, View, Workspace};
use toprope_tools::{
    Admitted, Bash, CancellationToken, Context, Ending, Error, Intent, Output, Registry, Seen,
};
use toprope_types::{
    Capability, ChangeSet, Digest, Event, Events, Pending, RelPath, ToolCall, ToolSpec,
};
use toprope_validate::{Judgement, Origin, Policy};
use tracing::Instrument;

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
    events: Events,
    seen: Seen,
    calls: u64,
}

impl Gate {
    /// A gate at which nothing but reading is approved.
    pub fn new(run_id: &str, workspace: Workspace, registry: Registry, policy: Policy) -> Self {
        let view = workspace.view();
        let policy = policy.in_workspace(|path| view.resolve(path).ok(), view.git_hooks());
        let (approvals, events, seen) = Default::default();
        Self {
            run_id: run_id.to_owned(),
            workspace,
            registry,
            policy,
            approvals,
            events,
            seen,
            calls: 0,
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

    /// Sets where events go.
    pub fn events(self, events: Events) -> Self {
        Self { events, ..self }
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

    /// Takes one call through the five steps.
    pub async fn call(&mut self, call: &ToolCall, cancel: &CancellationToken) -> Outcome {
        self.calls += 1;
        self.events.emit(&Event::ToolCall(call.clone()));
        let passed = self
            .pass(call, cancel)
            .instrument(tracing::info_span!("tool_call", tool = call.name))
            .await;
        let outcome = passed.unwrap_or_else(|halt| Outcome::halted(&call.name, halt));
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

    /// Runs a command that the user wrote, and so approved, to check the work. Only its scratch
    /// lands, and in a read-only run not even that.
    pub async fn check(
        &mut self,
        shell: &Bash,
        command: &str,
        cancel: &CancellationToken,
    ) -> Result<Output, Error> {
        let mut stage = self.workspace.stage();
        let output =
            shell.execute(command, Context::new(&mut stage, &mut self.seen, cancel)).await?;
        let mut proposal = stage.seal()?;
        let may_write = self.approvals.given != Approval::ReadOnly;
        proposal
            .retain(|change| may_write && change.is_disposable() && !self.policy.discards(change));
        self.workspace.land(&proposal, &self.run_id)?;
        Ok(output)
    }

    async fn pass(&mut self, call: &ToolCall, cancel: &CancellationToken) -> Result<Outcome, Halt> {
        let admitted = self.registry.admit(call)?;
        let intent = admitted.intent(self.view())?;
        self.inspect(call, &intent, cancel).await?;
        let (output, proposal) = self.stage(admitted, cancel).await?;
        let judged = self.judge(call, &intent, proposal.changes(), cancel).await;
        let landed = judged.and_then(|judgement| Ok((judgement, self.land(&intent, &proposal)?)));
        match landed {
            Ok((judgement, diff)) => {
                Ok(Outcome::landed(output, proposal.changes(), &diff, judgement.findings()))
            }
            Err(Halt::Error(error)) if intent.command.is_some() => {
                let note = format!(
                    "The command ran on a copy, and all its changes were dropped. {}",
                    output.observation.note
                );
                Err(error.with_note(&note).with_data(output.observation.data).into())
            }
            Err(halt) => Err(halt),
        }
    }

    async fn inspect(
        &self,
        call: &ToolCall,
        intent: &Intent,
        cancel: &CancellationToken,
    ) -> Result<(), Halt> {
        if !intent.writes.is_empty() {
            self.approvals.check_possible(&[Capability::FsWriteInRoot])?;
        }
        let writes = intent.writes.iter().map(|path| (path, self.view().class(path)));
        let judgement = self.policy.inspect(intent.command.as_deref(), writes);
        let describe = || self.pending(call, intent, Digest::of(call.arguments.as_bytes()));
        self.approvals.clear(&judgement, &intent.capabilities, describe, &self.events, cancel).await
    }

    async fn stage(
        &mut self,
        admitted: Admitted,
        cancel: &CancellationToken,
    ) -> Result<(Output, Proposal), Halt> {
        let mut stage = self.workspace.stage();
        let overdue = async {
            cancel.cancelled().await;
            tokio::time::sleep(GRACE).await;
        };
        let mut output = tokio::select! {
            output = admitted.run(Context::new(&mut stage, &mut self.seen, cancel)) => output?,
            () = overdue => return Err(Halt::cancelled()),
        };
        let mut proposal = stage.seal()?;
        proposal.retain(|change| !self.policy.discards(change));
        // Build output goes with the sources that it was built from, or it would look up to date.
        if output.ending == Ending::Killed && !proposal.changes().is_only_scratch() {
            proposal.retain(|_| false);
            output.observation.add_note("Its changes were dropped.");
        }
        Ok((output, proposal))
    }

    async fn judge(
        &self,
        call: &ToolCall,
        intent: &Intent,
        changes: &ChangeSet,
        cancel: &CancellationToken,
    ) -> Result<Judgement, Halt> {
        let origin = intent.command.as_ref().map_or_else(Origin::file_tool, Origin::command);
        let judgement =
            self.policy.judge(changes, &origin.allow_broken_syntax(intent.allow_broken_syntax));
        let needed: &[_] =
            if changes.is_only_scratch() { &[] } else { &[Capability::FsWriteInRoot] };
        let describe = || {
            let mut pending = self.pending(call, intent, changes.digest());
            pending.diff = changes.diff();
            pending
        };
        self.approvals.clear(&judgement, needed, describe, &self.events, cancel).await?;
        Ok(judgement)
    }

    /// Returns the diff of what landed.
    fn land(&mut self, intent: &Intent, proposal: &Proposal) -> Result<String, Halt> {
        self.workspace.land(proposal, &self.run_id)?;
        let changes = proposal.changes();
        if changes.is_only_scratch() {
            return Ok(String::new());
        }
        // The model knows what it wrote itself, but not what a command did.
        for change in changes.changes().iter().filter(|_| intent.command.is_none()) {
            if let Some(digest) = change.after.as_ref().and_then(|entry| entry.digest) {
                self.seen.record(change.path.clone(), digest);
            }
        }
        let diff = changes.diff();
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
        (pending.tool, pending.command) = (call.name.clone(), intent.command.clone());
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
