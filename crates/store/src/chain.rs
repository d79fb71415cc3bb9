//! The log of events, in which each record holds the hash of the one before it.

use rusqlite::{Connection, Row, params};
use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};
use toprope_types::{Digest, Event};

use crate::Timestamp;
use crate::error::Fault;

pub(crate) const COLUMNS: &str =
    "seq, time, run_id, kind, tool, rule, grants, previous, hash, body";

/// An event as it is stored. As JSON it is one object, with the event's fields among its own.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Record {
    /// Its place among all records, from 1.
    pub seq: i64,
    /// When it was saved.
    pub time: Timestamp,
    /// The run that it belongs to.
    pub run_id: String,
    /// The event's `type`.
    pub kind: String,
    /// The tool whose call it is part of.
    pub tool: Option<String>,
    /// The rule that refused, raised the alert or asked for a person.
    pub rule: Option<String>,
    /// The approval ids of the grants that the call used.
    pub grants: Vec<String>,
    /// The hash of the record before it.
    pub previous: String,
    /// The hash of all its other fields.
    pub hash: String,
    body: String,
}

/// The call that an event is part of.
#[derive(Clone, Debug, Default)]
pub(crate) struct Call {
    pub(crate) tool: Option<String>,
    pub(crate) grants: Vec<String>,
}

impl Record {
    /// The event; `None` if it cannot be read.
    pub fn event(&self) -> Option<Event> {
        serde_json::from_str(&self.body).ok()
    }

    /// A row of [`COLUMNS`].
    pub(crate) fn of_row(row: &Row<'_>) -> rusqlite::Result<Self> {
        let grants: String = row.get(6)?;
        Ok(Self {
            seq: row.get(0)?,
            time: Timestamp(row.get(1)?),
            run_id: row.get(2)?,
            kind: row.get(3)?,
            tool: row.get(4)?,
            rule: row.get(5)?,
            grants: grants.split_terminator(' ').map(str::to_owned).collect(),
            previous: row.get(7)?,
            hash: row.get(8)?,
            body: row.get(9)?,
        })
    }

    pub(crate) fn at(connection: &Connection, seq: i64) -> Result<Self, Fault> {
        let query = format!("SELECT {COLUMNS} FROM events WHERE seq = ?");
        Ok(connection.prepare_cached(&query)?.query_one([seq], Self::of_row)?)
    }

    pub(crate) fn is_intact(&self) -> bool {
        self.hash == self.true_hash()
    }

    /// The event, for whoever is going to act on it.
    pub(crate) fn checked_event(&self) -> Result<Event, Fault> {
        let problem = match self.is_intact().then(|| self.event()) {
            Some(Some(event)) => return Ok(event),
            Some(None) => "is from a newer toprope",
            None => "was edited",
        };
        Err(Fault::Damage(format!("record {} {problem}", self.seq)))
    }

    fn true_hash(&self) -> String {
        let Self { seq, time, run_id, kind, tool, rule, grants, previous, body, hash: _ } = self;
        let head = json!([previous, seq, time.0, run_id, kind, tool, rule, grants]);
        Digest::of(format!("{head}\n{body}").as_bytes()).to_string()
    }
}

impl Serialize for Record {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { seq, time, run_id, kind, tool, rule, grants, previous, hash, body } = self;
        let own = json!({
            "seq": seq, "time": time, "run_id": run_id, "kind": kind, "tool": tool, "rule": rule,
            "elevated": !grants.is_empty(), "grants": grants, "approval_id": grants.first(),
        });
        let event = serde_json::from_str(body).unwrap_or_else(|_| json!({"unreadable": body}));
        let chain = json!({"previous": previous, "hash": hash});
        let mut fields = Map::new();
        for part in [own, event, chain] {
            if let Value::Object(more) = part {
                fields.extend(more);
            }
        }
        fields.serialize(serializer)
    }
}

/// The last record's place and hash.
pub(crate) fn head(connection: &Connection) -> rusqlite::Result<(i64, String)> {
    connection.prepare_cached("SELECT seq, hash FROM head")?.query_one([], |row| row.try_into())
}

/// Adds `event`, which has no secret left in it, and gives its place.
pub(crate) fn append(
    connection: &Connection,
    run_id: &str,
    call: &Call,
    event: &Value,
) -> Result<i64, Fault> {
    let ((last, previous), text) =
        (head(connection)?, |field: &Value| field.as_str().map(Into::into));
    let mut record = Record {
        seq: last + 1,
        time: Timestamp::now(),
        run_id: run_id.to_owned(),
        kind: text(&event["type"]).unwrap_or_default(),
        tool: text(&event["tool"]).or_else(|| call.tool.clone()),
        rule: text(&event["rule"]).or_else(|| text(&event["findings"][0]["rule"])),
        grants: call.grants.clone(),
        previous,
        hash: String::new(),
        body: event.to_string(),
    };
    record.hash = record.true_hash();
    let Record { seq, time, run_id, kind, tool, rule, grants, previous, hash, body } = record;
    connection
        .prepare_cached(&format!("INSERT INTO events ({COLUMNS}) VALUES (?,?,?,?,?,?,?,?,?,?)"))?
        .execute(params![
            seq,
            time.0,
            run_id,
            kind,
            tool,
            rule,
            grants.join(" "),
            previous,
            hash,
            body
        ])?;
    connection.prepare_cached("UPDATE head SET seq = ?, hash = ?")?.execute(params![seq, hash])?;
    Ok(seq)
}
