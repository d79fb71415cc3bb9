//! A call that outlives its process. Before each step that must not be taken twice, the gate saves
//! a mark. Whether a proposal has landed is not in the mark: its undo record says that.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use toprope_sandbox::Proposal;
use toprope_store::{Journal, Slot};
use toprope_tools::{CancellationToken, Error, Intent, Output, Seen};
use toprope_types::{Capability, Event, Finding, Level, ToolCall};

use super::hooks::Heard;
use super::{Gate, Passage};
use crate::Outcome;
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
    notes: Vec<String>,
    rewriters: Vec<(String, String)>,
}

/// What the events of a run say has landed.
#[derive(Default)]
pub(super) struct Landings {
    /// Each that began, the oldest first.
    begun: Vec<String>,
    /// The last that was reported as done.
    announced: Option<String>,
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
            Event::Landing { id, .. } => self.landings.begun.push(id.clone()),
            Event::Landed { id, .. } => self.landings.announced = Some(id.clone()),
            _ => {}
        }
    }

    /// After the replay, takes up the rest of what the last process knew. What has landed though the
    /// journal lacks it, as after damage to its end, is put on record now and given back.
    pub fn restore(&mut self, seen: Seen) -> Result<Vec<Event>, Error> {
        let mark = self.journal.as_ref().map(|journal| journal.get(Slot::Call));
        self.mark = mark.transpose().map_err(unsaved)?.flatten();
        self.seen = seen.in_view(self.view());
        let last = self.landings.begun.iter().max().unwrap_or(&self.run_id);
        let (mut lost, marked) =
            (self.workspace.landed_after(&self.run_id, last)?, self.marked_id());
        lost.retain(|id| Some(id) != marked);
        let mut found = Vec::new();
        for id in lost {
            let changes = self.workspace.landed(std::slice::from_ref(&id))?;
            let (diff, changes) = (self.diff(&changes), changes.summary());
            self.announce(&Event::Landing { id: id.clone(), changes: changes.clone() });
            self.landings.begun.push(id.clone());
            found.push(Event::Landed { id, changes, diff });
        }
        found.iter().for_each(|event| self.events.emit(event));
        self.landings.begun.dedup();
        let changes = self.workspace.landed(&self.landings.begun)?;
        self.policy.remember_landing(&changes);
        self.hooks.remember(&changes, false);
        Ok(found)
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
    pub(super) fn mark_start(&self, intent: &Intent, passage: &mut Passage) -> Result<(), Error> {
        let reaches_out =
            |one: &Capability| matches!(one, Capability::NetEgress | Capability::Schedule);
        if let Some(journal) = &self.journal
            && (self.registry.level_of(&passage.call.name) >= Some(Level::System)
                || intent.capabilities.iter().any(reaches_out))
        {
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

    /// Keeps a proposal that waits for a person.
    pub(super) fn hold(
        &self,
        proposal: Proposal,
        output: &Output,
        passage: &mut Passage,
    ) -> Result<(), Error> {
        if self.journal.is_none() || passage.is_held {
            return Ok(());
        } else if output.ran.is_some() {
            passage.obstacle.get_or_insert_with(|| LOST.to_owned());
        }
        let id = proposal.id().to_owned();
        self.workspace.hold(proposal, &self.run_id)?;
        self.mark_sealed(&id, output, passage)
    }

    /// Goes on with a call from its mark, or else makes it from the start.
    pub(super) async fn pick_up(
        &mut self,
        passage: &mut Passage,
        cancel: &CancellationToken,
    ) -> Result<Outcome, Halt> {
        let mark = self.mark.take().filter(|mark| mark.call.id == passage.call.id);
        if let Some(Mark { call, obstacle, sealed }) = mark {
            passage.obstacle = obstacle.or(passage.obstacle.take());
            if let Some(sealed) = sealed {
                let landed = self.workspace.landed(std::slice::from_ref(&sealed.id))?;
                let is_news = self.landings.announced.as_ref() != Some(&sealed.id);
                if !(landed.changes().is_empty() && is_news) {
                    let (id, output) = passage.recall(call, sealed);
                    return Ok(match is_news {
                        true => self.finish(&id, &landed, &output, passage, cancel).await,
                        false => self.finish_again(&landed, &output, passage),
                    });
                }
                let held = self.workspace.held(&self.run_id)?;
                if let Some(proposal) = held.filter(|held| held.id() == sealed.id) {
                    let (_, output) = passage.recall(call, sealed);
                    passage.is_held = true;
                    let intent = self.admit(&passage.call)?.intent(self.view())?;
                    return self.conclude(&intent, output, Ok(proposal), passage, cancel).await;
                }
            }
        }
        if let Some(obstacle) = passage.obstacle.take() {
            self.decisions.last_denial().map(|digest| self.check_not_denied(digest)).transpose()?;
            return Err(Error::failed(obstacle).into());
        }
        self.pass(passage, cancel).await
    }
}

impl Passage {
    fn mark(&self, sealed: Option<(&str, &Output)>) -> Mark {
        let sealed = sealed.map(|(id, output)| Sealed {
            id: id.to_owned(),
            output: output.clone(),
            of_call: self.trail.findings.clone(),
            of_changes: self.findings.clone(),
            notes: self.heard.answer.for_model.clone(),
            rewriters: self.heard.rewriters.clone(),
        });
        Mark { call: self.call.clone(), obstacle: self.obstacle.clone(), sealed }
    }

    fn recall(&mut self, call: ToolCall, sealed: Sealed) -> (String, Output) {
        let Sealed { id, output, of_call, of_changes, notes, rewriters } = sealed;
        (self.call, self.findings) = (call, of_changes);
        (self.trail.ran, self.trail.findings) = (output.ran.clone(), of_call);
        self.heard = Heard { rewriters, ..Heard::default() };
        self.heard.answer.for_model = notes;
        (id, output)
    }
}

fn unsaved(error: toprope_store::Error) -> Error {
    Error::failed(error.to_string())
}
