//! Getting one usable reply from the model.

use toprope_models::{Backoff, Reply, Request};
use toprope_types::{Event, Status};
use tracing::Instrument;
use tracing::field::Empty;

use super::Run;
use crate::stop::Stop;

/// This many unusable replies in a row end the run.
const MAX_UNUSABLE: u32 = 3;

const QUOTED_CALL: &str = "The call in your reply did not run, because it is quoted among other text. \
To run it, reply with that call alone and no other words. If it was only an example, repeat your answer.";

impl Run<'_> {
    /// One step's request, repeated while it fails in a way that may pass.
    pub(super) async fn ask(&mut self) -> Result<Reply, Stop> {
        let (events, step, mut backoff) =
            (&self.ledger.events, self.budget.steps + 1, Backoff::default());
        loop {
            self.budget.take_request()?;
            events.emit(&Event::Request { step });
            self.ledger.check_saved()?;
            let span = tracing::info_span!(
                "request",
                step = step.cast_signed(),
                input_tokens = Empty,
                output_tokens = Empty
            );
            let request =
                self.model.complete(Request::new(&self.progress.history, &self.tools), events);
            match self.budget.wait(request.instrument(span.clone())).await? {
                Ok(reply) => {
                    span.record("input_tokens", reply.usage.input_tokens.cast_signed());
                    span.record("output_tokens", reply.usage.output_tokens.cast_signed());
                    self.budget.steps = step;
                    self.budget.usage += reply.usage;
                    events.emit(&Event::Reply {
                        text: reply.text.clone(),
                        calls: reply.calls.len(),
                        usage: reply.usage,
                    });
                    return Ok(reply);
                }
                Err(error) => {
                    let delay = backoff
                        .after(&error)
                        .ok_or_else(|| Stop::new(Status::ProviderError, &error))?;
                    events.emit(&Event::Retry {
                        cause: error.to_string(),
                        delay_ms: delay.as_millis() as u64,
                    });
                    self.budget.wait(tokio::time::sleep(delay)).await?;
                }
            }
        }
    }

    /// What to tell the model about a reply that cannot be used. A call that was cut short is never
    /// repaired: half a file is worse than none.
    pub(super) fn complaint(&mut self, reply: &Reply) -> Result<Option<String>, Stop> {
        let (fault, for_model, for_user) = if reply.truncated {
            (
                "cut off at the output limit",
                "No call in it ran. Write less at once.",
                "Raise --max-output-tokens.",
            )
        } else if reply.calls.is_empty() && reply.text.trim().is_empty() {
            (
                "empty",
                "Call one of the tools on offer, or give your final answer.",
                "Try a stronger model.",
            )
        } else {
            self.progress.tries.unusable_replies = 0;
            // It is asked once; if it then quotes a call again, that is its answer.
            let asks = reply.quotes_call
                && reply.calls.is_empty()
                && !self.progress.tries.was_asked_about_quote;
            self.progress.tries.was_asked_about_quote = asks;
            return Ok(asks.then(|| QUOTED_CALL.to_owned()));
        };
        self.progress.tries.unusable_replies += 1;
        match self.progress.tries.unusable_replies < MAX_UNUSABLE {
            true => Ok(Some(format!("Your reply was {fault}. {for_model}"))),
            false => Err(Stop::new(
                Status::ProviderError,
                format!("the model's reply was {fault} again and again. {for_user}"),
            )),
        }
    }
}
