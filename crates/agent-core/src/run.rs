//! The loop: ask the model, act on its calls, and review its answer.

mod act;
mod ask;
mod context;
mod hooks;
mod review;

use toprope_context::Finder;
use toprope_gate::Gate;
use toprope_models::Model;
use toprope_types::{Message, Role, ToolSpec, excerpt};

use crate::budget::Budget;
use crate::ledger::Ledger;
use crate::repeats::Repeats;
use crate::schema::OutputSchema;
use crate::stop::Stop;
use crate::verify::Verifier;
use crate::{Options, prompt};

/// How much the history keeps of a reply that could not be used.
const REMNANT_BYTES: usize = 4000;

pub(crate) struct Run<'a> {
    pub(crate) model: &'a dyn Model,
    pub(crate) options: &'a Options,
    pub(crate) gate: Gate,
    pub(crate) finder: Finder,
    pub(crate) tools: Vec<ToolSpec>,
    pub(crate) verifier: Option<Verifier>,
    pub(crate) schema: Option<OutputSchema>,
    pub(crate) ledger: &'a mut Ledger,
    pub(crate) budget: &'a mut Budget,
    pub(crate) progress: Progress,
}

/// What a run has said and tried so far.
#[derive(Default)]
pub(crate) struct Progress {
    /// Only ever appended to, so that the server's prompt cache holds.
    history: Vec<Message>,
    /// How many of its messages have been estimated, and their tokens with those of the tools.
    estimated: (usize, u64),
    repeats: Repeats,
    /// Replies in a row that were empty or cut short.
    unusable_replies: u32,
    /// Whether the last reply was asked if its quoted call was meant to run.
    was_asked_about_quote: bool,
    failed_checks: u32,
    failed_schemas: u32,
    /// How often Stop hooks have sent the model back.
    prolongations: u32,
}

impl Run<'_> {
    pub(crate) async fn work(&mut self, task: &str) -> Result<(), Stop> {
        let ended = self.converse(task).await;
        let doubt =
            self.verifier.as_ref().and_then(|verifier| verifier.doubt(self.ledger.changed_paths()));
        doubt.into_iter().for_each(|warning| self.ledger.warn(warning));
        ended
    }

    async fn converse(&mut self, task: &str) -> Result<(), Stop> {
        let added = self.begin(task).await?;
        let check = self.verify().await?;
        let files = self.first_files(task, check.as_ref());
        self.progress.history = prompt::opening(
            task,
            [files, added].concat(),
            check,
            self.options,
            &mut self.gate,
            self.ledger,
        );
        loop {
            self.budget.check_step()?;
            let reply = self.ask().await?;
            self.correct_estimate(reply.usage);
            if let Some(complaint) = self.complaint(&reply)? {
                self.send_back(&excerpt(&reply.text, REMNANT_BYTES), complaint);
            } else if !reply.calls.is_empty() {
                self.progress.history.push(Message::assistant(&reply.text, reply.calls.clone()));
                self.act(&reply.calls).await?;
            } else if let Some(objection) = self.review(&reply.text).await? {
                self.send_back(&reply.text, objection);
            } else {
                return Ok(());
            }
        }
    }

    fn send_back(&mut self, reply: &str, feedback: String) {
        self.ledger.output.clear();
        self.progress.history.push(Message::assistant(reply, Vec::new()));
        self.progress.history.push(Message::new(Role::User, feedback));
    }
}
