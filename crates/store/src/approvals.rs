//! The queue of decisions. It only points at the events that asked and answered.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rusqlite::{Connection, OptionalExtension, params};
use serde::Serialize;
use toprope_types::{Decision, Event, Pending};

use crate::chain::{self, Call};
use crate::database::Outlasts;
use crate::error::Fault;
use crate::{Concealer, Error, Kind, Record, Store, Timestamp, runs};

/// An action that needed a person, and what has become of it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Request {
    /// What is to be decided.
    #[serde(flatten)]
    pub pending: Pending,
    /// The run that asks.
    pub run_id: String,
    /// What made that run.
    pub kind: Kind,
    /// Its task, or its command.
    pub task: String,
    /// Its workspace.
    #[serde(serialize_with = "runs::lossy")]
    pub root: PathBuf,
    /// When it asked.
    pub asked_at: Timestamp,
    /// What has become of it.
    pub status: Standing,
    /// Who decided.
    pub decided_by: Option<String>,
    /// When that was, or when it was closed.
    pub decided_at: Option<Timestamp>,
    /// Why.
    pub reason: Option<String>,
}

/// What has become of a [`Request`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Standing {
    /// Nothing yet.
    Waiting,
    /// A person said yes.
    Approved,
    /// A person said no.
    Denied,
    /// The run went on without an answer.
    Closed,
}

impl Request {
    /// What has become of it, as words that follow its name.
    pub fn fate(&self) -> String {
        let (by, at) = (self.decided_by.as_deref().unwrap_or_default(), self.decided_at);
        let at = at.unwrap_or(self.asked_at);
        let reason = self.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
        match self.status {
            Standing::Waiting => format!("has waited since {at}"),
            Standing::Approved => format!("was approved by {by} at {at}{reason}"),
            Standing::Denied => format!("was denied by {by} at {at}{reason}"),
            Standing::Closed => format!("was closed at {at}{reason}"),
        }
    }
}

impl Store {
    /// What waits, or with `all` whatever was asked, the oldest first. `root` is a real path.
    pub fn requests(&self, root: Option<&Path>, all: bool) -> Result<Vec<Request>, Error> {
        self.read(|connection| {
            let mut query = connection.prepare(&format!(
                "SELECT asked FROM approvals CROSS JOIN events ON seq = asked
                 CROSS JOIN runs ON runs.id = run_id
                 WHERE (?1 IS NULL OR root = ?1) {} ORDER BY asked",
                if all { "" } else { "AND answered IS NULL" }
            ))?;
            let root = root.map(|root| root.as_os_str().as_bytes());
            query.query_and_then([root], |row| self.request_at(connection, row.get(0)?))?.collect()
        })
    }

    /// The request with this id, or the only one whose id starts like this.
    pub fn request(&self, id: &str) -> Result<Request, Error> {
        self.read(|connection| self.request_at(connection, self.find_request(connection, id)?))
    }

    /// Records a decision, which its run acts on when it is resumed. The first one stands.
    pub fn decide(&self, mut decision: Decision, concealer: &Concealer) -> Result<Request, Error> {
        self.write(Outlasts::PowerLoss, |connection| {
            let asked = self.find_request(connection, &decision.approval_id)?;
            let Request { pending, run_id, .. } = self.request_at(connection, asked)?;
            decision.approval_id = pending.approval_id;
            let (event, call) = (
                Event::ApprovalDecided(decision),
                Call { tool: Some(pending.tool), grants: vec![] },
            );
            let seq = chain::append(connection, &run_id, &call, &concealer.json(&event)?)?;
            self.follow(connection, &event, seq)?;
            self.request_at(connection, asked)
        })
    }

    /// Keeps the queue in step with `event`, which is record `seq`.
    pub(crate) fn follow(
        &self,
        connection: &Connection,
        event: &Event,
        seq: i64,
    ) -> Result<(), Fault> {
        let id = match event {
            Event::ApprovalNeeded(Pending { approval_id, .. }) => {
                let insert = "INSERT INTO approvals (asked, id) VALUES (?, ?)";
                return Ok(connection.execute(insert, params![seq, approval_id]).map(drop)?);
            }
            Event::ApprovalDecided(Decision { approval_id, .. })
            | Event::ApprovalClosed { approval_id, .. } => approval_id,
            _ => return Ok(()),
        };
        let update = "UPDATE approvals SET answered = ? WHERE id = ? AND answered IS NULL";
        if connection.execute(update, params![seq, id])? == 0 {
            let fate = self.request_at(connection, self.find_request(connection, id)?)?.fate();
            return Err(Error::Answered(format!("approval {id} waits no longer. It {fate}")).into());
        }
        Ok(())
    }

    fn find_request(&self, connection: &Connection, id: &str) -> Result<i64, Fault> {
        let found = runs::find_in(connection, "approvals", "approval", id, self.path());
        found.map(|(asked, _)| asked).map_err(|fault| {
            match runs::find(connection, id, self.path()) {
                Ok((_, run)) if id.len() > 16 => Error::NotFound(format!(
                    "{run} is a run. Give the id of its approval, from `toprope approvals`."
                ))
                .into(),
                _ => fault,
            }
        })
    }

    fn request_at(&self, connection: &Connection, asked: i64) -> Result<Request, Fault> {
        let question = Record::at(connection, asked)?;
        let Event::ApprovalNeeded(pending) = question.checked_event()? else {
            return Err(Fault::Damage(format!("record {asked} asks for no approval")));
        };
        let run =
            self.run_at(connection, runs::find(connection, &question.run_id, self.path())?.0)?;
        let answered = "SELECT answered FROM approvals WHERE asked = ?";
        let answered: Option<i64> = connection.query_one(answered, [asked], |row| row.get(0))?;
        let answer = answered.map(|seq| Record::at(connection, seq)).transpose()?;
        let (status, decided_by, reason) =
            match answer.as_ref().map(Record::checked_event).transpose()? {
                Some(Event::ApprovalDecided(Decision { approved, person, reason, .. })) => (
                    if approved { Standing::Approved } else { Standing::Denied },
                    Some(person.by),
                    reason,
                ),
                Some(Event::ApprovalClosed { cause, .. }) => (Standing::Closed, None, Some(cause)),
                _ => (Standing::Waiting, None, None),
            };
        Ok(Request {
            pending,
            run_id: run.run_id,
            kind: run.kind,
            task: run.task,
            root: run.root,
            asked_at: question.time,
            status,
            decided_by,
            decided_at: answer.map(|answer| answer.time),
            reason,
        })
    }
}

/// The decision on the request with this very id, if there is one.
pub(crate) fn decision(connection: &Connection, id: &str) -> Result<Option<Decision>, Fault> {
    let query = "SELECT answered FROM approvals WHERE id = ? AND answered IS NOT NULL";
    let answered = connection.query_one(query, [id], |row| row.get(0)).optional()?;
    Ok(match answered.map(|seq| Record::at(connection, seq)?.checked_event()).transpose()? {
        Some(Event::ApprovalDecided(decision)) => Some(decision),
        _ => None,
    })
}

/// Whether another process has already recorded the answer in `event`, so that it is not saved twice.
/// A request that was approved needs no closing.
pub(crate) fn is_answered_alike(connection: &Connection, event: &Event) -> Result<bool, Fault> {
    let (id, approved) = match event {
        Event::ApprovalDecided(decision) => (&decision.approval_id, decision.approved),
        Event::ApprovalClosed { approval_id, .. } => (approval_id, true),
        _ => return Ok(false),
    };
    Ok(decision(connection, id)?.is_some_and(|first| first.approved == approved))
}
