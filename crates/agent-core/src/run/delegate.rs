//! Handing a task to a sub-agent, and its answer back. The loop is the same: only the conversation and
//! the seat change, so a pause or a crash inside one is like any other.

use std::mem::take;
use std::sync::Arc;

use toprope_gate::{Delegation, Moment, Outcome, Plugins};
use toprope_tools::Seen;
use toprope_types::{Event, Message, Observation, Role, Status, excerpt};

use super::Run;
use super::progress::{Caller, Next, Progress};
use crate::prompt;
use crate::stop::Stop;

/// The most of the list of a sub-agent's changes that its caller is told.
const CHANGED_BYTES: usize = 2000;

impl Run<'_> {
    /// Starts the sub-agent. Hooks have added `remarks` to the call. If it cannot start, that is the
    /// call's outcome.
    pub(super) async fn delegate(
        &mut self,
        delegation: Delegation,
        remarks: String,
    ) -> Result<Option<Outcome>, Stop> {
        if let Err(stop) = self.admit_sub_agent(&delegation).await {
            self.unseat_sub_agent();
            self.budget.check_time()?;
            let cause = format!("{} cannot start: {}", delegation.name, stop.reason);
            self.ledger.warn(format!("The agent {cause}"));
            let mut failed =
                self.gate.end_delegation(&delegation, Err(cause), self.budget.cancel()).await;
            failed.stop = (stop.status == Status::PolicyViolation).then_some(stop.reason);
            return Ok(Some(failed));
        }
        let (task, waiting) = (delegation.task.clone(), take(&mut self.progress));
        let (seen, since) = (self.gate.replace_seen(Seen::default()), self.budget.used());
        self.progress = Progress::below(Caller::new(waiting, delegation, seen, since, remarks));
        self.announce_sub_agent(false);
        self.progress.brief.add_task(&task);
        self.instruct();
        let mut before = self.first_files(&task, None);
        self.enter_folders(Vec::new());
        before.append(&mut self.progress.notes);
        before.extend(self.seat.profile.definition.diff.then(|| self.diff_so_far()).flatten());
        let text = prompt::with_task(before, &task, prompt::terms(self));
        self.progress.history.push(Message::new(Role::User, text));
        self.save().map(|()| None)
    }

    async fn admit_sub_agent(
        &mut self,
        Delegation { name, task, .. }: &Delegation,
    ) -> Result<(), Stop> {
        self.seat_sub_agent(name).await?;
        let said = self.gate.tell(Moment::Task(task), self.budget.cancel()).await;
        self.ledger.warn_all(said.for_user);
        let status = if said.stop.is_some() { Status::PolicyViolation } else { Status::Error };
        said.objections
            .first()
            .map_or(Ok(()), |objection| Err(Stop::new(status, &objection.message)))
    }

    /// Tells each sub-agent's plugins of the stored events of its work.
    fn remind_plugins(&self) -> Result<(), Stop> {
        let mut members = self.seat.profile.everyone();
        members.remove(0);
        members.retain(|member| !member.plugins.is_empty());
        let Some(journal) = self.ledger.journal.as_ref().filter(|_| !members.is_empty()) else {
            return Ok(());
        };
        let (plugins, mut at_work): (Plugins, Vec<String>) =
            (self.ledger.plugins.snapshot(), Vec::new());
        Ok(journal.replay(|event, _| {
            match event {
                Event::AgentStarted { name, .. } => at_work.push(name.clone()),
                Event::AgentEnded { .. } => _ = at_work.pop(),
                Event::RunResumed { .. } => at_work.clear(),
                _ => {}
            }
            let present = members.iter().filter(|member| at_work.contains(&member.definition.name));
            plugins.set(present.flat_map(|member| member.plugins.clone()));
            plugins.recall(event);
        })?)
    }

    fn announce_sub_agent(&self, resumed: bool) {
        let (name, model) =
            (self.seat.profile.definition.name.clone(), self.seat.model.name().into());
        self.ledger.events.emit(&Event::AgentStarted {
            name,
            model,
            depth: self.waiting.len(),
            resumed,
        });
    }

    fn diff_so_far(&mut self) -> Option<String> {
        let diff = self.gate.landed_after(&self.ledger.run_id);
        let diff = diff.map_or_else(|error| error.to_string(), |changes| changes.diff());
        let mut shown = Observation::new("The changes of this run so far:").with_data(diff);
        self.ledger.alerted(self.gate.vet("The run's diff", &mut shown));
        (!shown.data.is_empty()).then(|| self.fitted(shown.to_string()))
    }

    /// Seats the sub-agents that a stored run was waiting for. One that is gone has failed.
    pub(super) async fn rejoin(&mut self) -> Result<(), Stop> {
        self.remind_plugins()?;
        let mut names =
            Vec::from_iter(self.progress.callers().map(|it| it.delegation.name.clone()));
        while let Some(name) = names.pop() {
            // Stored calls are counted by their results, and this one has none yet.
            self.budget.usage.tool_calls += 1;
            if self.sub_agent(&name).is_none() {
                for _ in names {
                    self.progress =
                        self.progress.caller.take().map(|it| it.progress).unwrap_or_default();
                }
                return self.hand_back(Some("the run no longer has it.".to_owned())).await;
            }
            self.seat_sub_agent(&name).await?;
            self.announce_sub_agent(true);
        }
        Ok(())
    }

    /// Why the sub-agent at work may not take its `next` turn: it or a caller has used its share.
    pub(super) fn spent_share(&self, next: &Next) -> Option<String> {
        let is_call = match next {
            Next::Act(_) => true,
            Next::Ask => false,
            Next::Task(_) | Next::Review(_) => return None,
        };
        self.seats().rev().zip(self.progress.callers()).find_map(|(seat, caller)| {
            let (limits, started) = seat.share.as_ref()?;
            let limit = self.budget.spent(limits, (caller.since, *started), is_call)?;
            Some(format!("it reached its limit of {limit}."))
        })
    }

    /// Whether `stop` is about the sub-agent at work alone, so that its caller can go on.
    pub(super) fn ends_only_sub_agent(&self, stop: &Stop) -> bool {
        let Some(caller) = self.waiting.last() else { return false };
        match stop.status {
            Status::MaxSteps | Status::OutputInvalid => self.budget.check_step().is_ok(),
            Status::ProviderError => !Arc::ptr_eq(&caller.model, &self.seat.model),
            _ => false,
        }
    }

    /// Ends the sub-agent at work with the answer that was accepted, or else with a `failure`.
    pub(super) async fn hand_back(&mut self, failure: Option<String>) -> Result<(), Stop> {
        let Some(caller) = self.progress.caller.take() else { return Ok(()) };
        let Caller { progress, delegation, seen, remarks, id, .. } = *caller;
        let (name, answer) = (&delegation.name, self.gate.conceal(&take(&mut self.ledger.output)));
        self.progress = progress;
        self.gate.replace_seen(seen);
        self.unseat_sub_agent();
        let answer = match failure {
            None => Ok(Observation::new(format!("{name} has answered:")).with_data(answer)),
            Some(cause) => {
                self.ledger.warn(format!("The agent {name} has no answer: {cause}"));
                Err(format!("{name} has no answer: {cause}"))
            }
        };
        let mut outcome = self.gate.end_delegation(&delegation, answer, self.budget.cancel()).await;
        outcome.text += &remarks;
        let changed =
            self.gate.landed_after(&id).map(|changes| changes.summary()).unwrap_or_default();
        if !changed.is_empty() {
            let list =
                Vec::from_iter(changed.iter().map(|one| format!("{} {}", one.kind, one.path)))
                    .join(", ");
            let note =
                Observation::new("\nIt changed these files. Read them before you change them:");
            outcome.text +=
                &self.gate.conceal(&note.with_data(excerpt(&list, CHANGED_BYTES)).to_string());
        }
        self.progress.has_stale_messages = true;
        self.take_outcome(&delegation.call, outcome)
    }

    /// Ends every sub-agent, and each call that waits for one, when the task itself is over.
    pub(super) async fn abandon_sub_agents(&mut self, stop: &Stop) {
        let had_any = self.progress.caller.is_some();
        while self.progress.caller.is_some() {
            _ = self.hand_back(Some(stop.reason.clone())).await;
        }
        if had_any {
            _ = self.give_up(stop.clone());
        }
    }
}
