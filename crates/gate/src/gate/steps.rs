//! The five steps.

use toprope_sandbox::Proposal;
use toprope_tools::{Admitted, CancellationToken, Context, Ending, Error, Intent, Output};
use toprope_types::{Capability, ChangeSet, Event, Observation, ToolCall};
use toprope_validate::{Judgement, Origin};

use super::approve::{Action, Subject};
use super::consult::blocks;
use super::{Delegation, Gate, Passage};
use crate::Outcome;
use crate::contain::{Lapse, contained, intent_of, panicked};
use crate::outcome::Halt;

impl Gate {
    /// Takes a call through all of them, from the first.
    pub(super) async fn pass(
        &mut self,
        passage: &mut Passage,
        cancel: &CancellationToken,
    ) -> Result<Outcome, Halt> {
        let admitted = self.admit(&passage.call)?;
        let intent = intent_of(&admitted, self.view())?;
        self.inspect(&intent, passage, cancel).await?;
        if let Some((wanted, _)) = intent.permission {
            passage.wanted = Some(wanted);
            return self.escalate((&passage.call, &intent), wanted, cancel).await;
        } else if let Some((name, task)) = intent.delegation {
            let delegation = Some(Delegation { name, task, call: passage.call.clone() });
            return Ok(Outcome { delegation, ..Outcome::said(String::new()) });
        }
        self.mark_start(&intent, passage)?;
        let (mut output, sealed) = match self.stage(admitted, &passage.call, cancel).await {
            Ok(staged) => staged,
            Err(halt) => return Err(self.guard_failed(passage, halt, cancel).await),
        };
        passage.trail.ran.clone_from(&output.ran);
        intent.command.iter().for_each(|command| self.policy.remember_command(command));
        self.screen(&passage.call.name, &mut output.observation, &mut passage.trail);
        let sealed = sealed.map(|proposal| self.trim(proposal, &mut output));
        self.conclude(&intent, output, sealed, passage, cancel).await
    }

    /// The last two steps, which a pause can part from the first three.
    pub(super) async fn conclude(
        &mut self,
        intent: &Intent,
        output: Output,
        sealed: Result<Proposal, toprope_sandbox::Error>,
        passage: &mut Passage,
        cancel: &CancellationToken,
    ) -> Result<Outcome, Halt> {
        let landed = async {
            let proposal = sealed?;
            let changes = proposal.changes();
            // What it was based on is gone, so the old findings stand. It cannot land anyway.
            if !(passage.is_held && proposal.is_stale()) {
                passage.findings = self.judge(intent, &output, changes).findings().to_vec();
                passage.trail.keep_objections(&passage.findings);
                let is_in_git = changes.in_git().is_some_and(|changes| !changes.is_empty());
                if is_in_git || !changes.changes().is_empty() || !intent.writes.is_empty() {
                    self.guard_files(changes, passage, cancel).await?;
                }
            }
            if self.is_dry {
                return Ok(Outcome::dropped(&passage.call.name, changes, &passage.findings));
            } else if !(passage.is_held
                || changes.changes().is_empty()
                || blocks(&passage.findings))
            {
                passage.diff = self.diff(changes);
                if self.is_live {
                    self.events.emit(&changes.staged(self.concealer()));
                }
            }
            let Passage { call, findings, diff, .. } = &*passage;
            let action =
                Action { call, intent, subject: Subject::Changes(changes, diff), findings };
            self.registry.check_writes(&call.name, &action.capabilities())?;
            if let Some(need) = self.weigh(action)? {
                self.hold(&proposal, &output, passage)?;
                self.ask(action, need, cancel).await?;
            }
            self.land(&proposal, &output, passage)?;
            Ok(self.finish(proposal.id(), changes, &output, passage, cancel).await)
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

    /// The second step.
    pub(super) async fn inspect(
        &mut self,
        intent: &Intent,
        passage: &mut Passage,
        cancel: &CancellationToken,
    ) -> Result<(), Halt> {
        if intent.command.is_none() {
            // Brings the known secrets up to date. For a command, setting up its stage does that.
            self.view().secrets();
        }
        if !intent.writes.is_empty() {
            self.approval.check_possible(&[Capability::FsWriteInRoot])?;
        }
        let Passage { call, trail, heard, .. } = passage;
        let judgement = self.judge_intent(call, intent);
        let mut findings = judgement.findings().to_vec();
        trail.findings.clone_from(&findings);
        self.guard_call(call, &mut findings, heard, cancel).await?;
        let needed =
            Vec::from_iter(intent.capabilities.iter().copied().chain(judgement.capabilities()));
        if self.is_dry && !blocks(&findings) && needed.is_empty() {
            return Ok(());
        }
        let action = Action { call, intent, subject: Subject::Start(&needed), findings: &findings };
        match self.weigh(action)? {
            Some(need) => self.ask(action, need, cancel).await,
            None => Ok(()),
        }
    }

    pub(super) fn judge_intent(&self, call: &ToolCall, intent: &Intent) -> Judgement {
        let (policy, needs) =
            (&self.policy, |capability| intent.capabilities.contains(&capability));
        let writes = intent.writes.iter().map(|path| (path, self.view().class(path)));
        let others = [
            intent.argv.as_ref().map(|argv| policy.check_direct(argv)),
            needs(Capability::NetEgress).then(|| match &intent.request {
                Some(request) => policy
                    .inspect_web_request(&[&call.arguments, request], &self.view().known_secrets()),
                None => policy.inspect_request(&call.arguments),
            }),
            needs(Capability::EnvRead).then(|| policy.check_variables(&intent.variables)),
        ];
        others
            .into_iter()
            .flatten()
            .fold(policy.inspect(intent.command.as_deref(), writes), Judgement::and)
    }

    /// The third step. A stage that cannot be sealed still has its output.
    async fn stage(
        &mut self,
        admitted: Admitted,
        call: &ToolCall,
        cancel: &CancellationToken,
    ) -> Result<(Output, Result<Proposal, toprope_sandbox::Error>), Halt> {
        let work = async {
            if let Some(read) = self.reads.take(call) {
                return read.finish(&mut self.seen).await;
            }
            let mut stage = self.workspace.stage();
            let context = Context::new(&mut stage, &mut self.seen, cancel).events(&self.events);
            Ok::<_, Error>((admitted.run(context).await?, stage))
        };
        let (output, stage) = match contained(work, cancel).await {
            Ok(done) => done?,
            Err(Lapse::Overdue) => return Err(Halt::cancelled()),
            Err(Lapse::Panicked) => return Err(panicked().into()),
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

    /// The policy's part of the fourth step.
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

    pub(super) fn diff(&self, changes: &ChangeSet) -> String {
        self.conceal(&changes.diff())
    }

    /// The fifth step.
    fn land(
        &mut self,
        proposal: &Proposal,
        output: &Output,
        passage: &Passage,
    ) -> Result<(), Halt> {
        let (id, changes) = (proposal.id(), proposal.changes());
        if !changes.is_only_scratch() && !proposal.is_stale() {
            self.mark_sealed(id, output, passage)?;
            self.announce(&Event::Landing { id: id.to_owned(), changes: changes.summary() });
        }
        self.check_saved()?;
        self.workspace.land(proposal, &self.run_id)?;
        if !changes.changes().is_empty() {
            // If this fails, the end of the run tries again and tells the user.
            _ = self.workspace.release(&self.run_id);
        }
        Ok(())
    }

    /// Tells everyone of what has landed.
    pub(super) async fn finish(
        &mut self,
        id: &str,
        changes: &ChangeSet,
        output: &Output,
        passage: &mut Passage,
        cancel: &CancellationToken,
    ) -> Outcome {
        if !changes.is_only_scratch() {
            self.policy.remember_landing(changes);
            let (id, changes, diff) = (id.to_owned(), changes.summary(), passage.diff.clone());
            self.announce(&Event::Landed { id, changes, diff });
        }
        let outcome = self.outcome(changes, output, passage);
        let printed = output.ran.as_ref().map(|ran| ran.output.as_str());
        self.report((&passage.call, changes), &outcome, printed, &mut passage.heard, cancel).await;
        outcome
    }

    /// The same where an earlier process had got that far, so that only the model has not heard.
    pub(super) fn finish_again(
        &mut self,
        changes: &ChangeSet,
        output: &Output,
        passage: &mut Passage,
    ) -> Outcome {
        passage.heard.answer.for_user.extend(self.hooks.doubt(&passage.call));
        let outcome = self.outcome(changes, output, passage);
        Outcome { changes: Vec::new(), ..outcome }
    }

    fn outcome(&mut self, changes: &ChangeSet, output: &Output, passage: &mut Passage) -> Outcome {
        // The model knows what it wrote itself, but not what a command did.
        for change in changes.changes().iter().filter(|_| output.ran.is_none()) {
            if let Some(digest) = change.after.as_ref().and_then(|entry| entry.digest) {
                self.seen.record(change.path.clone(), digest);
            }
        }
        let mut diff = Observation::default().with_data(&passage.diff);
        if output.shows_diff {
            self.screen(&passage.call.name, &mut diff, &mut passage.trail);
        }
        Outcome::landed(output, changes, &diff.data, &passage.findings)
    }
}
