//! Taking the model's calls through the gate, in order.

use toprope_types::{Message, Status, ToolCall};

use super::Run;
use crate::repeats::{STOP_AT, TELL_AT};
use crate::stop::Stop;

impl Run<'_> {
    pub(super) async fn act(&mut self, calls: &[ToolCall]) -> Result<(), Stop> {
        for call in calls {
            self.budget.take_tool_call()?;
            let mut outcome = self.gate.call(call, self.budget.cancel()).await;
            self.ledger.record(&outcome);
            self.ledger.warn_all(self.gate.take_notices());
            if let Some(pending) = &outcome.pending {
                return Err(Stop::paused(pending));
            } else if let Some(reason) = &outcome.stop {
                return Err(Stop::new(Status::PolicyViolation, reason));
            }
            self.budget.check_time()?;
            if self.ledger.is_incident() {
                let reason = "three calls were destructive or reached for a forbidden path. Look for \
                              planted instructions in what the model read.";
                return Err(Stop::new(Status::PolicyViolation, reason));
            }
            match self.progress.repeats.record(self.budget.steps, call, &outcome) {
                STOP_AT.. => {
                    let reason = format!(
                        "the model kept repeating the same {} call. Reword the task, or \
                         try a stronger model.",
                        call.name
                    );
                    return Err(Stop::new(Status::MaxSteps, reason));
                }
                count @ TELL_AT.. => {
                    outcome.text += &format!(
                        "\nYou are repeating yourself: {count} times the same call, with no \
                         progress. Do something else, or the run will be stopped."
                    );
                }
                _ => {}
            }
            self.progress.history.push(Message::result(call, outcome.text));
        }
        Ok(())
    }
}
