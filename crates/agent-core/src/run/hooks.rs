//! The hooks that are about the run itself: its start, its task and its end.

use toprope_hooks::{Answer, HookEvent, Subject};
use toprope_types::{Event, Refusal, Status};

use super::Run;
use crate::stop::Stop;

/// How often Stop hooks may send the model back.
const MAX_PROLONGATIONS: u32 = 8;

impl Run<'_> {
    /// What the hooks add to the task. It ends the run if one of them objects to the task.
    pub(super) async fn begin(&mut self, task: &str) -> Result<Vec<String>, Stop> {
        let started = self.tell(HookEvent::SessionStart, Subject::session("startup")).await?;
        ended_by(&started)?;
        self.ledger.warn_all(started.objections.into_iter().map(|finding| finding.message));
        let submitted = self.tell(HookEvent::UserPromptSubmit, Subject::prompt(task)).await?;
        if let Some(finding) = submitted.objections.first() {
            let refusal = Refusal::new(&HookEvent::UserPromptSubmit.to_string(), finding.clone());
            self.ledger.events.emit(&Event::Refused(refusal.clone()));
            self.ledger.refused(refusal);
            let reason = format!("the task was not sent to the model. {}", finding.message);
            return Err(Stop::new(Status::PolicyViolation, reason));
        }
        Ok([started.for_model, submitted.for_model].concat())
    }

    /// Why the model has to go on; `None` if the Stop hooks let it end.
    pub(super) async fn prolong(&mut self, answer: &str) -> Result<Option<String>, Stop> {
        let subject = Subject::stop(answer, self.progress.prolongations > 0);
        let said = self.tell(HookEvent::Stop, subject).await?;
        let Some(first) = said.objections.first().filter(|_| said.stop.is_none()) else {
            self.ledger.warn_all(said.stop);
            return Ok(None);
        };
        self.progress.prolongations += 1;
        if self.progress.prolongations > MAX_PROLONGATIONS {
            let reason = format!(
                "a hook sent the model back {MAX_PROLONGATIONS} times, and is still not satisfied. {}",
                first.message
            );
            return Err(Stop::new(Status::OutputInvalid, reason));
        }
        let objections = said.objections.into_iter().map(|finding| finding.message);
        Ok(Some(objections.chain(said.for_model).collect::<Vec<_>>().join("\n")))
    }

    async fn tell(&mut self, event: HookEvent, subject: Subject<'_>) -> Result<Answer, Stop> {
        let mut answer = self.gate.tell(event, vec![subject], self.budget.cancel()).await;
        self.budget.check_time()?;
        self.ledger.warn_all(std::mem::take(&mut answer.for_user));
        Ok(answer)
    }
}

fn ended_by(answer: &Answer) -> Result<(), Stop> {
    answer.stop.as_ref().map_or(Ok(()), |reason| Err(Stop::new(Status::PolicyViolation, reason)))
}
