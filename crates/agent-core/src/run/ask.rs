//! Getting one usable reply from the model.

use std::borrow::Cow;
use std::sync::{Arc, Mutex};

use toprope_gate::{Gate, Moment};
use toprope_models::{Backoff, Error, Model, Reply, Request};
use toprope_types::{Event, Events, Message, Observation, Refusal, Role, Status};
use tracing::Instrument;
use tracing::field::Empty;

use super::{REMNANT_BYTES, Run};
use crate::budget::Budget;
use crate::ledger::Ledger;
use crate::stop::Stop;

/// How often one step's request is made shorter for a server that finds it too long.
const MAX_SHRINKS: u32 = 8;

/// This many unusable replies in a row end the run.
const MAX_UNUSABLE: u32 = 3;

const QUOTED_CALL: &str = "The call in your reply did not run, because it is quoted among other text. \
To run it, reply with that call alone and no other words. If it was only an example, repeat your answer.";

/// The way to a model, past the plugins.
pub(super) struct Line<'a> {
    pub(super) model: &'a dyn Model,
    pub(super) gate: &'a Gate,
    pub(super) ledger: &'a mut Ledger,
}

impl Line<'_> {
    /// Makes a request, and repeats it while it fails in a way that may pass. The reply's text goes to
    /// `deltas` as it arrives. The inner error is one that is about this request, such as its length.
    pub(super) async fn send(
        mut self,
        request: Request<'_>,
        deltas: &Events,
        budget: &mut Budget,
    ) -> Result<Result<Reply, Error>, Stop> {
        let messages = self.redacted(request.messages);
        let request = Request::new(&messages, request.tools).with_room(request.room);
        self.submit(request, budget).await?;
        let Self { model, ledger, .. } = self;
        let (step, mut backoff) = (budget.steps + 1, Backoff::default());
        loop {
            budget.take_request()?;
            ledger.events.emit(&Event::Request { step });
            ledger.check_saved()?;
            let span = tracing::info_span!(
                "request",
                step = step.cast_signed(),
                input_tokens = Empty,
                output_tokens = Empty
            );
            let error = match budget
                .wait(model.complete(request, deltas).instrument(span.clone()))
                .await?
            {
                Ok(reply) => {
                    span.record("input_tokens", reply.usage.input_tokens.cast_signed());
                    span.record("output_tokens", reply.usage.output_tokens.cast_signed());
                    budget.spend(reply.usage);
                    return Ok(Ok(reply));
                }
                Err(error) => error,
            };
            if error.overflow().is_some() {
                return Ok(Err(error));
            }
            let delay = match backoff.after(&error) {
                Some(delay) => delay,
                None if error.is_about_request() => return Ok(Err(error)),
                None => return Err(Stop::new(Status::ProviderError, error)),
            };
            let (cause, delay_ms) = (error.to_string(), delay.as_millis() as u64);
            ledger.events.emit(&Event::Retry { cause, delay_ms });
            budget.wait(tokio::time::sleep(delay)).await?;
        }
    }

    /// What the model has written itself stays as it is, since a server may have signed it.
    fn redacted<'m>(&self, messages: &'m [Message]) -> Cow<'m, [Message]> {
        let mut redacted = Cow::Borrowed(messages);
        for (place, message) in
            messages.iter().enumerate().filter(|(_, it)| it.role != Role::Assistant)
        {
            if let Cow::Owned(text) = self.ledger.plugins.redact(&message.text) {
                redacted.to_mut()[place].text = text;
            }
        }
        redacted
    }

    /// Stops the run if a plugin objects to `request`.
    async fn submit(&mut self, request: Request<'_>, budget: &Budget) -> Result<(), Stop> {
        let Request { messages, tools, .. } = request;
        let moment = Moment::request(self.model.name(), messages, tools);
        let said = self.gate.consult(moment, budget.cancel()).await;
        budget.check_time()?;
        self.ledger.warn_all(said.for_user);
        let refusal = said.objections.into_iter().next().map(|it| Refusal::new("request", it));
        let reason = refusal.as_ref().map(|it| format!("a request was not sent. {}", it.message));
        refusal.into_iter().for_each(|refusal| self.ledger.refuse(refusal));
        let reason = reason.or_else(|| self.ledger.plugins.halt());
        reason.map_or(Ok(()), |reason| Err(Stop::new(Status::PolicyViolation, reason)))
    }
}

/// The start of a reply's text, as far as it has arrived.
#[derive(Clone, Default)]
struct Remnant(Arc<Mutex<String>>);

impl Remnant {
    /// Events that add their text to it on their way to `next`.
    fn listen(&self, next: Events) -> Events {
        let remnant = self.clone();
        Events::new(move |event| {
            if let Event::TextDelta { text } = event
                && let Ok(mut kept) = remnant.0.lock()
            {
                let room = REMNANT_BYTES.saturating_sub(kept.len());
                *kept += &text[..text.floor_char_boundary(room)];
            }
            next.emit(event);
        })
    }

    /// What the model is told of it, if there is any.
    fn note(&self) -> Option<String> {
        let text = self.0.lock().ok().filter(|text| !text.trim().is_empty())?.clone();
        Some(
            Observation::new("Of your last reply the user saw this much:")
                .with_data(text)
                .to_string(),
        )
    }
}

impl Run<'_> {
    /// One step's request, made to fit the window.
    pub(super) async fn ask(&mut self) -> Result<Reply, Stop> {
        self.make_room().await?;
        // Only in a conversation has a person seen the start of a reply that is cut off.
        let is_watched = self.options.is_conversation && self.waiting.is_empty();
        let mut shrinks = 0..MAX_SHRINKS;
        loop {
            let size = self.seat.gauge.size(&self.progress.history);
            let request = Request::new(&self.progress.history, &self.tools);
            let (request, events) =
                (request.with_room(self.seat.gauge.room(size)), self.ledger.events.clone());
            let line = Line { model: &*self.seat.model, gate: &self.gate, ledger: self.ledger };
            let remnant = is_watched.then(Remnant::default);
            let deltas = remnant.iter().fold(events.clone(), |next, it| it.listen(next));
            let sent = line.send(request, &deltas, self.budget).await;
            if sent.is_err() {
                self.progress.notes.extend(remnant.and_then(|it| it.note()));
            }
            match sent? {
                Ok(reply) => {
                    let (text, calls, usage) = (reply.text.clone(), reply.calls.len(), reply.usage);
                    events.emit(&Event::Reply { text, calls, usage });
                    reply.warnings.iter().for_each(|it| self.ledger.warn_once(it.clone()));
                    self.budget.steps += 1;
                    if !usage.estimated {
                        self.seat.gauge.counted(size, usage.input_tokens);
                        self.finder.correct(size, usage.input_tokens);
                    }
                    return Ok(reply);
                }
                Err(error) => match error.overflow().filter(|_| shrinks.next().is_some()) {
                    Some(overflow) => self.shrink(&error, overflow).await?,
                    None => return Err(Stop::new(Status::ProviderError, error)),
                },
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
