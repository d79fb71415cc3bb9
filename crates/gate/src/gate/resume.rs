//! A call that outlives its process. Before each step that must not be taken twice, the gate saves
//! a mark. Whether a proposal has landed is not in the mark: its undo record says that.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use toprope_sandbox::Proposal;
use toprope_store::{Journal, Slot};
use toprope_tools::{CancellationToken, Error, Intent, Output, Seen};
use toprope_types::{Capability, Event, Finding, Level, Pending, ToolCall};

use super::consult::Heard;
use super::{Gate, Passage};
use crate::Outcome;
use crate::contain::intent_of;
use crate::outcome::Halt;

const INTERRUPTED: &str = "toprope was stopped during this call. Its changes to the workspace were \
    dropped, but it may have had effects elsewhere. Check for those before you make it again.";

const LOST: &str = "the command ran, but its changes waited too long or on another machine, and are \
    gone. Nothing was applied.";

/// How far a call has got.
#[derive(Serialize, Deserialize)]
pub(super) struct Mark {
    /// As hooks have left it.
    call: ToolCall,
    /// Why it must not be made again, if there is a reason.
    obstacle: Option<String>,
    sealed: Option<Sealed>,
}

/// What is known of a call once its tool is done.
#[derive(Serialize, Deserialize)]
struct Sealed {
    /// Its proposal's.
    id: String,
    output: Output,
    of_call: Vec<Finding>,
    of_changes: Vec<Finding>,
    diff: String,
    notes: Vec<String>,
    rewriters: Vec<(String, String)>,
}

/// What the stored events say has been done.
#[derive(Default)]
pub(super) struct Replayed {
    /// Each landing that began, the oldest first.
    begun: Vec<String>,
    /// The last that was reported as done.
    announced: Option<String>,
    /// The ids of the last reply's reads that began early.
    pub(super) reads: Vec<String>,
    /// The alerts that the open call has raised.
    pub(super) alerts: Vec<Finding>,
}

impl Gate {
    /// Sets where the run is stored. The gate's events have to be recorded there too.
    pub fn journal(self, journal: Option<Journal>) -> Self {
        Self { journal, ..self }
    }

    /// The files that the model knows.
    pub fn seen(&self) -> &Seen {
        &self.seen
    }

    /// Takes in one of the events that the run has stored. They come the oldest first.
    pub fn replay(&mut self, event: &Event, time: SystemTime) {
        self.decisions.note(event, time);
        match event {
            Event::Task { text } => self.expect(text),
            Event::Landing { id, .. } => self.replayed.begun.push(id.clone()),
            Event::Landed { id, .. } => self.replayed.announced = Some(id.clone()),
            Event::Alert(alert) => self.replayed.alerts.push(alert.clone()),
            Event::ReadsStarted { calls } => {
                self.replayed.reads.extend(calls.iter().map(|call| call.id.clone()))
            }
            Event::Reply { .. } => (self.replayed.alerts, self.replayed.reads) = Default::default(),
            Event::ToolResult { .. } => self.replayed.alerts.clear(),
            _ => {}
        }
    }

    /// After the replay, takes up the rest of what the last process knew. What has landed though the
    /// journal lacks it, as after damage to its end, is put on record now and given back.
    pub fn restore(&mut self, seen: Seen) -> Result<Vec<Event>, Error> {
        self.recall_mark()?;
        self.seen = seen.in_view(self.view());
        let last = self.replayed.begun.iter().max().unwrap_or(&self.run_id);
        let (mut lost, marked) =
            (self.workspace.landed_after(&self.run_id, last)?, self.marked_id());
        lost.retain(|id| Some(id) != marked);
        let mut found = Vec::new();
        for id in lost {
            let changes = self.workspace.landed(std::slice::from_ref(&id))?;
            let (diff, changes) = (self.diff(&changes), changes.summary());
            self.announce(&Event::Landing { id: id.clone(), changes: changes.clone() });
            self.replayed.begun.push(id.clone());
            found.push(Event::Landed { id, changes, diff });
        }
        found.iter().for_each(|event| self.events.emit(event));
        self.replayed.begun.dedup();
        let changes = self.workspace.landed(&self.replayed.begun)?;
        self.policy.remember_landing(&changes);
        self.hooks.remember(&changes, false);
        Ok(found)
    }

    /// Lets the next call go on from its mark, if it is the one that has paused. So a command whose
    /// changes are held does not run again.
    pub fn recall_mark(&mut self) -> Result<(), Error> {
        let mark = self.journal.as_ref().map(|journal| journal.get(Slot::Call));
        self.mark = mark.transpose().map_err(unsaved)?.flatten();
        Ok(())
    }

    /// Ends `call` for this `cause`, if it has paused. A yes that it got meanwhile holds for its
    /// repetition, and so does a no.
    pub fn dismiss(&mut self, call: &ToolCall, cause: &str) -> Option<Outcome> {
        let id = &self.decisions.waiting.as_ref()?.approval_id;
        if let Some(decision) = self.journal.as_ref().and_then(|it| it.decision(id).ok()?) {
            self.announce(&Event::ApprovalDecided(decision));
            self.decisions.keep_approved();
        }
        self.mark = None;
        Some(self.settle(Passage::new(call, None), Err(Error::failed(cause).into())))
    }

    fn marked_id(&self) -> Option<&String> {
        Some(&self.mark.as_ref()?.sealed.as_ref()?.id)
    }

    /// Drops what the run holds, unless a call still needs it. For when all results are saved.
    pub fn release(&self) -> Result<(), toprope_sandbox::Error> {
        match self.journal.as_ref().filter(|journal| journal.flush().is_ok()) {
            Some(journal) if matches!(journal.get::<Mark>(Slot::Call), Ok(None)) => {
                self.workspace.release(&self.run_id)
            }
            _ => Ok(()),
        }
    }

    /// Nothing happens that is not on record.
    pub(super) fn check_saved(&self) -> Result<(), Error> {
        self.journal.as_ref().map_or(Ok(()), Journal::check).map_err(unsaved)
    }

    /// A call whose only effect is its change set can always be made again.
    pub(super) fn mark_start(
        &mut self,
        intent: &Intent,
        passage: &mut Passage,
    ) -> Result<(), Error> {
        let reaches_out =
            |one: &Capability| matches!(one, Capability::NetEgress | Capability::Schedule);
        let has_begun = self.replayed.reads.extract_if(.., |id| *id == passage.call.id).count() > 0;
        if let Some(journal) = &self.journal
            && (self.registry.level_of(&passage.call.name) >= Some(Level::System)
                || intent.capabilities.iter().any(reaches_out)
                || intent.hosts.is_some()
                || intent.caveat.is_some())
        {
            if has_begun {
                return Err(Error::failed(INTERRUPTED));
            }
            passage.obstacle = Some(INTERRUPTED.to_owned());
            journal.set_durably(Slot::Call, &passage.mark(None)).map_err(unsaved)?;
        }
        self.check_saved()
    }

    pub(super) fn mark_sealed(
        &self,
        id: &str,
        output: &Output,
        passage: &Passage,
    ) -> Result<(), Error> {
        let mark = |journal: &Journal| journal.set(Slot::Call, &passage.mark(Some((id, output))));
        self.journal.as_ref().map_or(Ok(()), mark).map_err(unsaved)
    }

    /// Keeps a proposal that is going to wait for a person.
    pub(super) fn hold(
        &self,
        proposal: &Proposal,
        output: &Output,
        passage: &Passage,
    ) -> Result<(), Error> {
        let Some(journal) = self.journal.as_ref().filter(|_| !passage.is_held) else {
            return Ok(());
        };
        let mut mark = passage.mark(Some((proposal.id(), output)));
        mark.obstacle = mark.obstacle.or_else(|| output.ran.is_some().then(|| LOST.to_owned()));
        self.workspace.hold(proposal, &self.run_id)?;
        journal.set(Slot::Call, &mark).map_err(unsaved)
    }

    /// Goes on with a call from its mark, or else makes it from the start.
    pub(super) async fn pick_up(
        &mut self,
        passage: &mut Passage,
        cancel: &CancellationToken,
    ) -> Result<Outcome, Halt> {
        let mark = self.mark.take().filter(|mark| mark.call.id == passage.call.id);
        self.check_not_denied(&passage.call.digest().to_string())?;
        if let Some(Mark { call, obstacle, sealed }) = mark {
            passage.obstacle = obstacle.or(passage.obstacle.take());
            if let Some(sealed) = sealed
                && let Some(outcome) = self.go_on(call, sealed, passage, cancel).await?
            {
                return Ok(outcome);
            }
        }
        match passage.obstacle.take() {
            None => self.pass(passage, cancel).await,
            Some(obstacle) => Err(self.obstructed(obstacle, passage)),
        }
    }

    /// `None` if the proposal has neither landed nor is held.
    async fn go_on(
        &mut self,
        call: ToolCall,
        sealed: Sealed,
        passage: &mut Passage,
        cancel: &CancellationToken,
    ) -> Result<Option<Outcome>, Halt> {
        let id = sealed.id.clone();
        let landed = self.workspace.landed(std::slice::from_ref(&id))?;
        if self.replayed.announced.as_ref() == Some(&id) {
            let output = passage.recall(call, sealed);
            return Ok(Some(self.finish_again(&landed, &output, passage)));
        } else if !landed.changes().is_empty() {
            let output = passage.recall(call, sealed);
            return Ok(Some(self.finish(&id, &landed, &output, passage, cancel).await));
        }
        let Some(proposal) = self.workspace.held(&self.run_id)?.filter(|held| held.id() == id)
        else {
            return Ok(None);
        };
        let output = passage.recall(call, sealed);
        passage.is_held = true;
        let intent = intent_of(&self.admit(&passage.call)?, self.view())?;
        self.conclude(&intent, output, Ok(proposal), passage, cancel).await.map(Some)
    }

    /// The end of a call that cannot be made again. While it still waits for a person, it waits on.
    fn obstructed(&mut self, obstacle: String, passage: &mut Passage) -> Halt {
        let is_covered = |it: &Pending| {
            it.caveat.as_ref().map_or(!it.capabilities.is_empty(), |_| self.approves_name(&it.tool))
                && it.capabilities.iter().all(|one| self.covers(*one))
        };
        match &self.decisions.waiting {
            Some(it) if self.approval.asks() && !is_covered(it) => {
                Halt::Paused(Box::new(it.clone()))
            }
            _ => {
                self.decisions.keep_approved();
                let warning = format!("A {} call came to nothing: {obstacle}", passage.call.name);
                passage.heard.answer.for_user.push(warning);
                Error::failed(obstacle).into()
            }
        }
    }
}

impl Passage {
    fn mark(&self, sealed: Option<(&str, &Output)>) -> Mark {
        let sealed = sealed.map(|(id, output)| Sealed {
            id: id.to_owned(),
            output: output.clone(),
            of_call: self.trail.findings.clone(),
            of_changes: self.findings.clone(),
            diff: self.diff.clone(),
            notes: self.heard.answer.for_model.clone(),
            rewriters: self.heard.rewriters.clone(),
        });
        Mark { call: self.call.clone(), obstacle: self.obstacle.clone(), sealed }
    }

    fn recall(&mut self, call: ToolCall, sealed: Sealed) -> Output {
        let Sealed { output, of_call, of_changes, diff, notes, rewriters, .. } = sealed;
        (self.call, self.findings, self.diff) = (call, of_changes, diff);
        (self.trail.ran, self.trail.findings) = (output.ran.clone(), of_call);
        self.heard = Heard { rewriters, ..Heard::default() };
        self.heard.answer.for_model = notes;
        output
    }
}

fn unsaved(error: toprope_store::Error) -> Error {
    Error::failed(error.to_string())
}
