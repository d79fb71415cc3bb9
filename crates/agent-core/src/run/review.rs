//! Checking the model's word that it is done.

use toprope_types::Status;

use super::Run;
use crate::prompt::CALL_A_TOOL;
use crate::stop::Stop;
use crate::verify::Verified;

/// How often each kind of failure goes back to the model.
const MAX_RETRIES: u32 = 3;

impl Run<'_> {
    /// `None` if there is no verify command, or only a plan or a sub-agent's answer is wanted, or
    /// a turn of a conversation has changed nothing.
    pub(super) async fn verify(&mut self) -> Result<Option<Verified>, Stop> {
        let is_talk = self.options.is_conversation && !self.ledger.has_landed;
        let is_due = !self.progress.is_planning && self.waiting.is_empty() && !is_talk;
        match self.verifier.as_ref().filter(|_| is_due) {
            Some(verifier) => {
                verifier.run(&mut self.gate, self.budget, self.ledger).await.map(Some)
            }
            None => Ok(None),
        }
    }

    /// The objection to send back; `None` if the answer is accepted.
    pub(super) async fn review(&mut self, answer: &str) -> Result<Option<String>, Stop> {
        self.ledger.output = answer.trim().to_owned();
        if let Some(Verified { passed: false, observation }) = self.verify().await? {
            count_failure(&mut self.progress.tries.failed_checks, &observation.note)?;
            let advice = match self.ledger.changed_paths().next() {
                Some(_) => "You are not done. Correct the code with a tool call.",
                None => CALL_A_TOOL,
            };
            return Ok(Some(format!("{observation}\n{advice}")));
        }
        match self.seat.schema.as_ref().map(|schema| schema.check(answer)) {
            Some(Err(problem)) => {
                let failure = format!("The answer does not fit the schema: {problem}.");
                count_failure(&mut self.progress.tries.failed_schemas, &failure)?;
                return Ok(Some(format!("{failure} Answer again, with only the JSON.")));
            }
            Some(Ok(json)) => self.ledger.output = json.to_owned(),
            None => {}
        }
        self.prolong(answer).await
    }
}

fn count_failure(failures: &mut u32, failure: &str) -> Result<(), Stop> {
    *failures += 1;
    match *failures <= MAX_RETRIES {
        true => Ok(()),
        false => Err(Stop::new(
            Status::OutputInvalid,
            format!(
                "the failure went back to the model {MAX_RETRIES} times, and remains. {failure}"
            ),
        )),
    }
}
