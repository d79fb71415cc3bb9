//! What a run has said and tried so far, and what follows from that.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};
use toprope_gate::{Delegation, Gate};
use toprope_models::Reply;
use toprope_store::{Journal, Slot, State};
use toprope_tools::Seen;
use toprope_types::{Image, Message, Role, Status, ToolCall};

use crate::Options;
use crate::budget::Used;
use crate::history::Brief;
use crate::ledger::Ledger;
use crate::project::{Opened, Remembered};
use crate::prompt::{CARRY_OUT, PLANNING_IS_OVER};
use crate::repeats::Repeats;
use crate::stop::Stop;

const WITHHELD: &str = "this call held a secret, which was not stored, so it was not made after the \
    run was resumed. Make it again.";

const MAYBE_DONE: &str = "toprope lost its record of this call, which may have been applied.";

const READ_AGAIN: &str = "toprope was stopped and lost its record of your last steps. Files have \
    changed since the messages above. Read them again before you change them.";

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Progress {
    /// Only appended to between compactions, so that the server's prompt cache holds.
    #[serde(skip)]
    pub(super) history: Vec<Message>,
    pub(super) brief: Brief,
    /// Whether the task is only to be planned. The run's settings keep that.
    #[serde(skip)]
    pub(crate) is_planning: bool,
    #[serde(skip)]
    pub(super) repeats: Repeats,
    pub(super) tries: Tries,
    /// The tasks that have not begun. Each waits until no call is open.
    pub(super) tasks: VecDeque<String>,
    /// The pictures that go with the next task.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) images: Vec<Image>,
    /// What the model is to be told with the next request.
    pub(crate) notes: Vec<String>,
    /// The ids of the open calls that are not stored as they were written.
    withheld: Vec<String>,
    /// By id, why an open call of an earlier process must not be made.
    pub(super) obstacles: BTreeMap<String, String>,
    /// The ids of the change sets that a conversation has taken back.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) undone: Vec<String>,
    /// Only from loading until the gate has it.
    #[serde(skip_serializing)]
    seen: Seen,
    /// Set if this is a sub-agent's conversation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) caller: Option<Box<Caller>>,
    /// Whether the store has messages that `history` no longer has.
    #[serde(skip)]
    pub(super) has_stale_messages: bool,
}

/// An agent that waits for a sub-agent. Its messages are stored before the sub-agent's.
#[derive(Serialize, Deserialize)]
pub(super) struct Caller {
    pub(super) progress: Progress,
    /// How many messages it has.
    messages: usize,
    pub(super) delegation: Delegation,
    pub(super) seen: Seen,
    /// What the run had used when the sub-agent began.
    pub(super) since: Used,
    /// What goes with the call's result.
    pub(super) remarks: String,
    /// A time-ordered id, which sorts before that of each change set that the sub-agent lands.
    pub(super) id: String,
}

impl Caller {
    pub(super) fn new(
        progress: Progress,
        delegation: Delegation,
        seen: Seen,
        since: Used,
        remarks: String,
    ) -> Self {
        let (messages, id) = (progress.history.len(), uuid::Uuid::now_v7().to_string());
        Self { progress, messages, delegation, seen, since, remarks, id }
    }
}

/// How often the model has been sent back.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Tries {
    /// Replies in a row that were empty or cut short.
    pub(super) unusable_replies: u32,
    /// Whether the last reply was asked if its quoted call was meant to run.
    pub(super) was_asked_about_quote: bool,
    pub(super) failed_checks: u32,
    pub(super) failed_schemas: u32,
    /// By Stop hooks.
    pub(super) prolongations: u32,
}

#[derive(Serialize)]
struct Saved<'a> {
    #[serde(flatten)]
    progress: &'a Progress,
    seen: &'a Seen,
}

pub(super) enum Next {
    Task(String),
    Ask,
    Act(ToolCall),
    Review(String),
}

impl Progress {
    pub(crate) fn new(task: &str, options: &Options) -> Self {
        let (tasks, images) = ([task.to_owned()].into(), options.images.clone());
        Self { tasks, images, is_planning: options.plan, ..Self::default() }
    }

    /// That of a sub-agent, before its first message.
    pub(super) fn below(caller: Caller) -> Self {
        Self { caller: Some(caller.into()), ..Self::default() }
    }

    /// The nearest first.
    pub(super) fn callers(&self) -> impl Iterator<Item = &Caller> {
        std::iter::successors(self.caller.as_deref(), |caller| caller.progress.caller.as_deref())
    }

    /// That of the run's own agent.
    pub(crate) fn outermost(&self) -> &Self {
        self.callers().last().map_or(self, |caller| &caller.progress)
    }

    /// How many stored messages come before its own.
    fn offset(&self) -> usize {
        self.callers().map(|caller| caller.messages).sum()
    }

    /// That of a stored run, which is to go on with `task` too.
    pub(crate) fn load(
        stored: &Opened,
        task: Option<&str>,
        options: &Options,
    ) -> Result<Self, Stop> {
        let saved = stored.journal.get(Slot::Progress)?;
        let mut progress = saved.unwrap_or_else(|| Self::new(&stored.journal.run().task, options));
        progress.fill(stored.journal.history()?).go_on(stored, task, options)?;
        Ok(progress)
    }

    /// Shares the stored `messages` out among it and its callers, and gives the outermost.
    fn fill(&mut self, mut messages: Vec<Message>) -> &mut Self {
        self.history = messages.split_off(self.offset().min(messages.len()));
        self.obstacles.extend(self.withheld.drain(..).map(|id| (id, WITHHELD.to_owned())));
        match self.caller {
            Some(ref mut caller) => caller.progress.fill(messages),
            None => self,
        }
    }

    fn go_on(
        &mut self,
        stored: &Opened,
        task: Option<&str>,
        options: &Options,
    ) -> Result<(), Stop> {
        let (journal, run) = (&stored.journal, stored.journal.run());
        if self.brief.tasks.is_empty() && !self.history.is_empty() {
            self.brief.add_task(&run.task);
        }
        // A plan that is not finished stays one, unless a person is there to say otherwise.
        let may_leave = stored.has_plan() || options.is_conversation;
        self.is_planning = options.plan || stored.remembered.plan && !may_leave;
        let carries_out = stored.remembered.plan && !self.is_planning && self.tasks.is_empty();
        if carries_out {
            let answer = self.history.last().filter(|_| stored.has_plan());
            self.brief.plan = answer.map(|answer| answer.text.clone());
            self.notes.push(PLANNING_IS_OVER.to_owned());
        }
        let task = task.or((carries_out && !options.is_conversation).then_some(CARRY_OUT));
        // The same command line again, as after a pause or a crash, does not set its task twice.
        let is_done = matches!(run.state, State::Ended(status) if status.ends_the_task());
        let is_new = |task: &&str| {
            let mut open = self.tasks.iter().chain((!is_done).then_some(&run.task));
            options.is_conversation || !open.any(|open| *open == journal.conceal(task))
        };
        let task = task.filter(is_new).map(str::to_owned);
        if task.is_some() && !options.images.is_empty() {
            self.images.clone_from(&options.images);
        }
        self.brief.goes_on |= task.is_some() && (!is_done || stored.remembered.plan);
        self.tasks.extend(task);
        if matches!(run.state, State::Ended(status) if status != Status::Paused) {
            self.tries = Tries::default();
        }
        match self.history.is_empty() && self.tasks.is_empty() {
            true => Err(Stop::usage("the run's task was refused. Give it another.")),
            false => Ok(()),
        }
    }

    /// Whether a stored run has one that has not begun.
    pub(crate) fn has_task(journal: &Journal) -> Result<bool, Stop> {
        Ok(journal
            .get::<Self>(Slot::Progress)?
            .is_some_and(|progress| !progress.outermost().tasks.is_empty()))
    }

    /// Lets `change` have that of a stored run, without its history.
    pub(crate) fn amend<T>(
        journal: &Journal,
        change: impl FnOnce(&mut Self) -> T,
    ) -> Result<T, Stop> {
        let mut progress: Self = journal.get(Slot::Progress)?.unwrap_or_default();
        let (seen, done) = (std::mem::take(&mut progress.seen), change(&mut progress));
        journal.set(Slot::Progress, &Saved { progress: &progress, seen: &seen })?;
        Ok(done)
    }

    /// See [`Ledger::resume`]. A new task is saved before that, so that no crash loses it.
    pub(crate) fn resume(
        &mut self,
        (mut remembered, options): (Remembered, &Options),
        model: &str,
        gate: &mut Gate,
        ledger: &mut Ledger,
    ) -> Result<(), Stop> {
        let seen = std::mem::take(&mut self.seen);
        self.save(ledger, &seen)?;
        remembered.plan = self.outermost().is_planning;
        if ledger.resume((remembered, options), Some(model), gate, seen)? {
            let open = self.open_calls().iter();
            self.obstacles = open.map(|call| (call.id.clone(), MAYBE_DONE.to_owned())).collect();
            self.notes.push(READ_AGAIN.to_owned());
        }
        self.save(ledger, gate.seen())
    }

    pub(super) fn save(&mut self, ledger: &Ledger, seen: &Seen) -> Result<(), Stop> {
        let Some(journal) = &ledger.journal else { return Ok(()) };
        let is_new = std::mem::take(&mut self.has_stale_messages);
        let (kept, saved) = (self.offset(), Saved { progress: self, seen });
        let written = match is_new {
            true => journal.rewrite(kept, &self.history, &saved),
            false => journal.save(kept, &self.history, &saved),
        };
        written.map_err(Stop::error)
    }

    pub(super) fn next(&self) -> Next {
        match (self.open_calls(), self.tasks.front(), self.history.last()) {
            ([call, ..], ..) => Next::Act(call.clone()),
            (_, Some(task), _) => Next::Task(task.clone()),
            (.., Some(last)) if last.role == Role::Assistant => Next::Review(last.text.clone()),
            _ => Next::Ask,
        }
    }

    /// The last message that is no result, and how many results follow it.
    fn last_turn(&self) -> Option<(usize, &Message)> {
        self.history.iter().rev().enumerate().find(|(_, message)| message.role != Role::Tool)
    }

    /// The calls that have no result yet.
    pub(super) fn open_calls(&self) -> &[ToolCall] {
        self.last_turn().and_then(|(results, turn)| turn.calls.get(results..)).unwrap_or_default()
    }

    /// The next of them and up to `more`, as far as nothing is known to be in their way.
    pub(super) fn calls_ahead(&self, more: u64) -> &[ToolCall] {
        let open = self.open_calls();
        let clear =
            (0..=more).zip(open).take_while(|(_, call)| !self.obstacles.contains_key(&call.id));
        &open[..clear.count()]
    }

    /// What the model said with them.
    pub(super) fn remark(&self) -> &str {
        self.last_turn().map_or("", |(_, turn)| &turn.text)
    }

    pub(super) fn add_reply(&mut self, reply: Reply, has_secret: impl Fn(&str) -> bool) {
        let withheld = reply.calls.iter().filter(|call| has_secret(&call.arguments));
        self.withheld = withheld.map(|call| call.id.clone()).collect();
        self.obstacles.clear();
        let mut message = Message::assistant(reply.text, reply.calls);
        message.native = reply.native;
        self.history.push(message);
    }

    pub(super) fn pass_on_notes(&mut self) {
        let notes = std::mem::take(&mut self.notes);
        self.history
            .extend((!notes.is_empty()).then(|| Message::new(Role::User, notes.join("\n\n"))));
    }
}
