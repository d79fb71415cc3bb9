//! What plugins and hooks say about the run itself: its start, its tasks, its alerts and its end.

use toprope_gate::Moment;
use toprope_hooks::{Answer, HookEvent};
use toprope_types::{Refusal, Status};

use super::Run;
use crate::stop::Stop;

/// How often Stop hooks and plugins may send the model back.
const MAX_PROLONGATIONS: u32 = 8;

impl Run<'_> {
    pub(super) async fn greet_plugins(&mut self) -> Result<(), Stop> {
        let Some(source) = self.start else { return Ok(()) };
        let mut said = self.tell_of_start(source).await?;
        said.retain(|note| !self.progress.notes.contains(note));
        self.progress.notes.append(&mut said);
        Ok(())
    }

    /// What the hooks have to tell a model whose conversation starts, or starts again, from `source`.
    pub(super) async fn tell_of_start(&mut self, source: &str) -> Result<Vec<String>, Stop> {
        let started = self.tell(Moment::Start(source)).await?;
        ended_by(started.stop.or(started.objections.into_iter().next().map(|it| it.message)))?;
        Ok(started.for_model)
    }

    /// What the hooks add to the task, or the end of the run if one of them objects to it.
    pub(super) async fn submit(&mut self, task: &str) -> Result<Result<Vec<String>, Stop>, Stop> {
        let submitted = self.tell(Moment::Task(task)).await?;
        let Some(finding) = submitted.objections.first() else {
            return Ok(Ok(submitted.for_model));
        };
        self.ledger.refuse(Refusal::new(&HookEvent::UserPromptSubmit.to_string(), finding.clone()));
        let reason = format!("the task was not sent to the model. {}", finding.message);
        Ok(Err(Stop::new(Status::PolicyViolation, reason)))
    }

    /// Raises the alerts that are due, and tells hooks of the first of each rule.
    pub(super) async fn sound_alerts(&mut self) {
        self.ledger.raise_alerts(self.options.limits.alert_after);
        for alert in self.ledger.alarm.take_unheard() {
            let answer = self.gate.tell(Moment::Alert(&alert), self.budget.cancel_from_now()).await;
            self.ledger.warn_all(answer.for_user);
        }
    }

    /// Why the model has to go on; `None` if the plugins let it end.
    pub(super) async fn prolong(&mut self, answer: &str) -> Result<Option<String>, Stop> {
        let was_sent_back = self.progress.tries.prolongations > 0;
        let said = self.tell(Moment::answer(answer, was_sent_back)).await?;
        ended_by(said.stop)?;
        let Some(first) = said.objections.first() else { return Ok(None) };
        self.progress.tries.prolongations += 1;
        if self.progress.tries.prolongations > MAX_PROLONGATIONS {
            let reason = format!(
                "a hook or plugin sent the model back {MAX_PROLONGATIONS} times, and is still not satisfied. {}",
                first.message
            );
            return Err(Stop::new(Status::OutputInvalid, reason));
        }
        let objections = said.objections.into_iter().map(|finding| finding.message);
        Ok(Some(objections.chain(said.for_model).collect::<Vec<_>>().join("\n")))
    }

    async fn tell(&mut self, moment: Moment<'_>) -> Result<Answer, Stop> {
        let mut answer = self.gate.tell(moment, self.budget.cancel()).await;
        self.ledger.check_saved()?;
        self.budget.check_time()?;
        self.ledger.warn_all(std::mem::take(&mut answer.for_user));
        Ok(answer)
    }
}

fn ended_by(reason: Option<String>) -> Result<(), Stop> {
    reason.map_or(Ok(()), |reason| Err(Stop::new(Status::PolicyViolation, reason)))
}
