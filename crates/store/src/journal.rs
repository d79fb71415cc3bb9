//! Adding to one run.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use rusqlite::{Connection, params};
use serde::Serialize;
use serde::de::DeserializeOwned;
use toprope_types::{Decision, Event, Message, Report};

use crate::chain::{self, COLUMNS, Call};
use crate::database::Outlasts;
use crate::error::Fault;
use crate::metrics::{self, Context};
use crate::{Claim, Concealer, Error, Record, Run, Slot, Timestamp, approvals};

/// The right to add to a run, which lasts as long as this value and its clones.
///
/// Once a write has failed nothing more is written, so what is stored is always a whole start of the
/// run. [`Self::check`] says whether that has happened.
#[derive(Clone, Debug)]
pub struct Journal(Arc<Inner>);

#[derive(Debug)]
struct Inner {
    claim: Claim,
    concealer: Concealer,
    cursor: Mutex<Cursor>,
}

/// Where the run has got to, as far as its next events depend on that.
#[derive(Debug, Default)]
struct Cursor {
    model: Option<String>,
    call: Call,
    /// When the last request or call began.
    since: Option<Instant>,
    /// The same three for each agent that waits for a sub-agent.
    waiting: Vec<(Option<String>, Call, Option<Instant>)>,
    /// Events that go with the next write.
    unwritten: Vec<(Event, Call, Duration)>,
    failure: Option<Error>,
}

impl Journal {
    pub(crate) fn new(claim: Claim, concealer: Concealer) -> Self {
        Self(Arc::new(Inner { claim, concealer, cursor: Mutex::default() }))
    }

    /// The run as it was when it was taken.
    pub fn run(&self) -> &Run {
        &self.0.claim.run
    }

    /// `text` as it would be stored.
    pub fn conceal(&self, text: &str) -> String {
        self.0.concealer.text(text)
    }

    /// Whether all that was recorded so far is saved. Ask before each effect.
    pub fn check(&self) -> Result<(), Error> {
        self.cursor().failure.clone().map_or(Ok(()), Err)
    }

    /// Saves an event, unless it only shows progress.
    ///
    /// A call's refusal and result go with the next write, so that a crash never parts them from
    /// the conversation that they are in.
    pub fn record(&self, event: &Event) {
        if event.is_transient() {
            return;
        }
        self.cursor().add(event);
        _ = match event {
            Event::Refused(_) | Event::AgentEnded { .. } | Event::ToolResult { .. } => Ok(()),
            Event::ApprovalDecided(_) | Event::Elevated { .. } | Event::Landing { .. } => {
                self.write(Outlasts::PowerLoss, |_| Ok(()))
            }
            _ => self.flush(),
        };
    }

    /// Saves the events that wait for the next write.
    pub fn flush(&self) -> Result<(), Error> {
        self.write(Outlasts::Kill, |_| Ok(()))
    }

    /// What a person has decided about the request `id`, through any process.
    pub fn decision(&self, id: &str) -> Result<Option<Decision>, Error> {
        self.0.claim.store.read(|connection| approvals::decision(connection, id))
    }

    /// Fills `slot`.
    pub fn set(&self, slot: Slot, value: &impl Serialize) -> Result<(), Error> {
        self.write(Outlasts::Kill, |connection| self.put(connection, slot, value))
    }

    /// The same, so that it outlasts a power failure: before an effect that cannot be taken back.
    pub fn set_durably(&self, slot: Slot, value: &impl Serialize) -> Result<(), Error> {
        self.write(Outlasts::PowerLoss, |connection| self.put(connection, slot, value))
    }

    /// What is in `slot`.
    pub fn get<T: DeserializeOwned>(&self, slot: Slot) -> Result<Option<T>, Error> {
        self.0.claim.store.read(|connection| slot.get(connection, self.0.claim.number))
    }

    /// Saves the messages of `history` that are new, and [`Slot::Progress`], as one. They follow `kept`
    /// others, which are those of the agents that wait for this one.
    pub fn save(
        &self,
        kept: usize,
        history: &[Message],
        progress: &impl Serialize,
    ) -> Result<(), Error> {
        self.write(Outlasts::Kill, |connection| self.extend(connection, kept, history, progress))
    }

    /// The same for a history that replaces the old one, as after a compaction. The log keeps all.
    pub fn rewrite(
        &self,
        kept: usize,
        history: &[Message],
        progress: &impl Serialize,
    ) -> Result<(), Error> {
        self.write(Outlasts::Kill, |connection| {
            let delete = "DELETE FROM messages WHERE run = ? AND place >= ?";
            connection.execute(delete, params![self.0.claim.number, kept.cast_signed()])?;
            self.extend(connection, kept, history, progress)
        })
    }

    fn extend(
        &self,
        connection: &Connection,
        kept: usize,
        history: &[Message],
        progress: &impl Serialize,
    ) -> Result<(), Fault> {
        let mut count = connection.prepare_cached("SELECT count(*) FROM messages WHERE run = ?")?;
        let saved: u32 = count.query_one([self.0.claim.number], |row| row.get(0))?;
        let mut insert = connection.prepare_cached("INSERT INTO messages VALUES (?, ?, ?)")?;
        for (place, message) in
            (kept.cast_signed()..).zip(history).skip((saved as usize).saturating_sub(kept))
        {
            let body = self.0.concealer.json(message)?.to_string();
            insert.execute(params![self.0.claim.number, place, body])?;
        }
        self.put(connection, Slot::Progress, progress)
    }

    /// The conversation that was saved.
    pub fn history(&self) -> Result<Vec<Message>, Error> {
        self.0.claim.store.read(|connection| {
            let mut query =
                connection.prepare("SELECT body FROM messages WHERE run = ? ORDER BY place")?;
            let message =
                |row: &rusqlite::Row<'_>| Ok(serde_json::from_str(&row.get::<_, String>(0)?)?);
            query.query_and_then([self.0.claim.number], message)?.collect()
        })
    }

    /// Hands each of the run's events to `reader` with its time, the oldest first. One that was
    /// edited is an error. The connection is held meanwhile, so `reader` must not use this journal or
    /// its store.
    pub fn replay(&self, mut reader: impl FnMut(&Event, SystemTime)) -> Result<(), Error> {
        self.0.claim.store.read(|connection| {
            let query = format!("SELECT {COLUMNS} FROM events WHERE run_id = ? ORDER BY seq");
            for record in
                connection.prepare(&query)?.query_map([&self.0.claim.run.run_id], Record::of_row)?
            {
                let record = record?;
                reader(&record.checked_event()?, record.time.into());
            }
            Ok(())
        })
    }

    /// Saves how the run stopped.
    pub fn finish(&self, report: &Report) -> Result<(), Error> {
        let Report { status, reason, steps, usage, .. } = report;
        self.cursor().add(&report.into());
        self.write(if report.paused { Outlasts::PowerLoss } else { Outlasts::Kill }, |connection| {
            connection.execute(
                "UPDATE runs SET status = ?, reason = ?, updated_at = ?, steps = ?,
                 changed_files = ?, usage = ? WHERE number = ?",
                params![
                    status.to_string(),
                    self.0.concealer.text(reason),
                    Timestamp::now().0,
                    steps.cast_signed(),
                    report.changes.len().cast_signed(),
                    serde_json::to_string(usage)?,
                    self.0.claim.number
                ],
            )?;
            self.put(connection, Slot::Report, report)
        })
    }

    fn cursor(&self) -> MutexGuard<'_, Cursor> {
        self.0.cursor.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn put(
        &self,
        connection: &Connection,
        slot: Slot,
        value: &impl Serialize,
    ) -> Result<(), Fault> {
        slot.set(connection, self.0.claim.number, self.0.concealer.json(value)?)
    }

    /// Runs `work` in one transaction with the events that are not written yet.
    fn write(
        &self,
        outlasts: Outlasts,
        work: impl FnOnce(&Connection) -> Result<(), Fault>,
    ) -> Result<(), Error> {
        let mut cursor = self.cursor();
        let (events, kind) = (std::mem::take(&mut cursor.unwritten), self.0.claim.run.kind);
        cursor.failure.clone().map_or(Ok(()), Err)?;
        let written = self.0.claim.store.write(outlasts, |connection| {
            for (event, call, elapsed) in &events {
                self.append(connection, event, call)?;
                let (tool, model) = (call.tool.as_deref(), cursor.model.as_deref());
                metrics::count(
                    connection,
                    event,
                    &Context { kind, tool, model, elapsed: *elapsed },
                )?;
            }
            work(connection)
        });
        written.inspect_err(|error| cursor.failure = Some(error.clone()))
    }

    /// Adds an event to the log, and keeps the other tables in step with it.
    fn append(&self, connection: &Connection, event: &Event, call: &Call) -> Result<(), Fault> {
        let Inner { claim: Claim { store, number, run, .. }, concealer, .. } = &*self.0;
        if approvals::is_answered_alike(connection, event)? {
            return Ok(());
        }
        let seq = chain::append(connection, &run.run_id, call, &concealer.json(event)?)?;
        store.follow(connection, event, seq)?;
        let reopen = |model: Option<&String>| {
            let update =
                "UPDATE runs SET status = NULL, model = ?, updated_at = ? WHERE number = ?";
            connection.execute(update, params![model, Timestamp::now().0, number])
        };
        match event {
            Event::RunStarted { model, .. } => reopen(Some(model)),
            Event::RunResumed { model, .. } => reopen(model.as_ref()),
            Event::Task { text } => connection.execute(
                "UPDATE runs SET task = ? WHERE number = ?",
                params![concealer.text(text), number],
            ),
            Event::ToolResult { .. } => connection
                .prepare_cached("DELETE FROM slots WHERE run = ? AND name = ?")?
                .execute(params![number, Slot::Call.name()]),
            _ => Ok(0),
        }?;
        Ok(())
    }
}

impl Cursor {
    fn add(&mut self, event: &Event) {
        let elapsed = self.since.map(|since| since.elapsed()).unwrap_or_default();
        match event {
            Event::RunStarted { model, .. } => self.model = Some(model.clone()),
            Event::RunResumed { model, .. } => self.model.clone_from(model),
            Event::Request { .. } => self.since = Some(Instant::now()),
            Event::ToolCall(call) => {
                self.call = Call { tool: Some(call.name.clone()), grants: Vec::new() };
                self.since = Some(Instant::now());
            }
            Event::Elevated { approval_id, .. } => self.call.grants.push(approval_id.clone()),
            Event::AgentStarted { model, .. } => {
                let call =
                    Call { tool: Some("delegate".to_owned()), ..std::mem::take(&mut self.call) };
                self.waiting.push((self.model.replace(model.clone()), call, self.since));
            }
            Event::AgentEnded { .. } => {
                (self.model, self.call, self.since) = self.waiting.pop().unwrap_or_default();
            }
            Event::RunEnded { .. } => self.call = Call::default(),
            _ => {}
        }
        self.unwritten.push((event.clone(), self.call.clone(), elapsed));
        if let Event::ToolResult { .. } = event {
            self.call = Call::default();
        }
    }
}
