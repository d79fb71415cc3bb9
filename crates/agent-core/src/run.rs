//! The loop: ask the model, act on its calls, and review its answer.

mod act;
mod ask;
mod bounds;
mod compact;
mod context;
mod delegate;
mod guides;
mod plugins;
mod progress;
mod review;
mod seat;
mod task;

use toprope_context::Finder;
use toprope_gate::Gate;
use toprope_models::Choice;
use toprope_tools::Skills;
use toprope_types::{Environment, Message, Role, Status, ToolSpec, excerpt};

use self::progress::Next;
pub(crate) use self::progress::Progress;
pub(crate) use self::seat::Seat;
use crate::Options;
use crate::budget::Budget;
use crate::ledger::Ledger;
use crate::stop::Stop;
use crate::verify::Verifier;

/// How much the history keeps of a reply that could not be used.
const REMNANT_BYTES: usize = 4000;

/// A run while this process works on it. [`Agent`](crate::Agent) puts it together.
pub(crate) struct Run<'a> {
    pub(crate) seat: Seat,
    /// The agents that wait for a sub-agent, the run's own first.
    pub(crate) waiting: Vec<Seat>,
    pub(crate) options: &'a Options,
    pub(crate) environment: &'a Environment,
    /// How its own agent's model was chosen. A sub-agent's choice starts from that.
    pub(crate) choice: Choice,
    pub(crate) gate: Gate,
    pub(crate) finder: Finder,
    pub(crate) skills: Skills,
    /// Those of the last request.
    pub(crate) tools: Vec<ToolSpec>,
    pub(crate) verifier: Option<Verifier>,
    pub(crate) ledger: &'a mut Ledger,
    pub(crate) budget: &'a mut Budget,
    pub(crate) progress: Progress,
    /// How hooks are told that it starts; `None` for a later turn of a conversation.
    pub(crate) start: Option<&'static str>,
}

/// What has become of the agent at work.
enum Turn {
    Taken,
    Answered,
    /// A sub-agent has used its share of the run.
    Spent(String),
}

impl Run<'_> {
    pub(crate) async fn work(&mut self) -> Result<(), Stop> {
        let ended = self.converse().await;
        match &ended {
            Err(stop) if stop.status.ends_the_task() => self.abandon_sub_agents(stop).await,
            Err(stop) if self.options.is_conversation && stop.status != Status::Paused => {
                self.break_off(stop).await
            }
            _ => {}
        }
        self.sound_alerts().await;
        let doubt =
            self.verifier.as_ref().and_then(|verifier| verifier.doubt(self.ledger.changed_paths()));
        doubt.into_iter().for_each(|warning| self.ledger.warn(warning));
        ended
    }

    /// Each turn of the loop follows from what is saved, so a resumed run just enters it.
    async fn converse(&mut self) -> Result<(), Stop> {
        self.take_seat();
        self.gate.authorize();
        self.ledger.warn_all(self.budget.doubt());
        self.rejoin().await?;
        self.greet_plugins().await?;
        loop {
            match self.turn().await {
                Ok(Turn::Taken) => {}
                Ok(Turn::Answered) if self.waiting.is_empty() => return Ok(()),
                Ok(Turn::Answered) => self.hand_back(None).await?,
                Ok(Turn::Spent(cause)) => self.hand_back(Some(cause)).await?,
                Err(stop) if self.ends_only_sub_agent(&stop) => {
                    self.hand_back(Some(stop.reason)).await?
                }
                Err(stop) => return Err(stop),
            }
            self.sound_alerts().await;
        }
    }

    async fn turn(&mut self) -> Result<Turn, Stop> {
        let next = self.progress.next();
        if let Some(cause) = self.spent_share(&next) {
            return Ok(Turn::Spent(cause));
        }
        match next {
            Next::Task(task) => self.begin(&task).await?,
            Next::Ask => self.step().await?,
            Next::Act(call) => self.act(&call).await?,
            Next::Review(answer) => match self.review(&answer).await? {
                Some(objection) => self.send_back(objection)?,
                None => return Ok(Turn::Answered),
            },
        }
        Ok(Turn::Taken)
    }

    async fn step(&mut self) -> Result<(), Stop> {
        self.check_halt()?;
        self.budget.check_step()?;
        self.progress.pass_on_notes();
        self.offer_tools();
        let reply = self.ask().await?;
        let Some(complaint) = self.complaint(&reply)? else {
            let journal = self.ledger.journal.as_ref();
            self.progress
                .add_reply(reply, |text| journal.is_some_and(|it| it.conceal(text) != text));
            return self.save();
        };
        self.progress
            .history
            .push(Message::assistant(excerpt(&reply.text, REMNANT_BYTES), Vec::new()));
        self.send_back(complaint)
    }

    fn offer_tools(&mut self) {
        self.tools = self.gate.tools_on_offer();
        for tool in &mut self.tools {
            tool.description = self.ledger.plugins.redact(&tool.description).into_owned();
        }
        self.seat.gauge.offer(&self.tools);
    }

    fn send_back(&mut self, feedback: String) -> Result<(), Stop> {
        self.ledger.output.clear();
        self.progress.history.push(Message::new(Role::User, self.fitted(feedback)));
        self.save()
    }

    fn save(&mut self) -> Result<(), Stop> {
        self.progress.save(self.ledger, self.gate.seen())
    }
}
