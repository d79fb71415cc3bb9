//! What a run keeps for its resumption, besides its events and its conversation.

use rusqlite::{Connection, OptionalExtension, params};
use serde::de::DeserializeOwned;

use crate::error::Fault;
use crate::{Error, Store, runs};

/// A named value that a run keeps for its resumption.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Slot {
    /// How it was started.
    Settings,
    /// What its loop knows besides the conversation.
    Progress,
    /// How far the call in the gate has got. Saving that call's result empties it.
    Call,
    /// The result of its last stop.
    Report,
}

impl Slot {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Settings => "settings",
            Self::Progress => "progress",
            Self::Call => "call",
            Self::Report => "report",
        }
    }

    pub(crate) fn get<T: DeserializeOwned>(
        self,
        connection: &Connection,
        run: i64,
    ) -> Result<Option<T>, Fault> {
        let query = "SELECT body FROM slots WHERE run = ? AND name = ?";
        let body =
            connection.query_one(query, params![run, self.name()], |row| row.get::<_, String>(0));
        Ok(body.optional()?.map(|body| serde_json::from_str(&body)).transpose()?)
    }

    pub(crate) fn set(
        self,
        connection: &Connection,
        run: i64,
        body: serde_json::Value,
    ) -> Result<(), Fault> {
        let mut replace = connection.prepare_cached("REPLACE INTO slots VALUES (?, ?, ?)")?;
        Ok(replace.execute(params![run, self.name(), body.to_string()]).map(drop)?)
    }
}

impl Store {
    /// What the run `id` has in `slot`.
    pub fn slot<T: DeserializeOwned>(&self, id: &str, slot: Slot) -> Result<Option<T>, Error> {
        self.read(|connection| slot.get(connection, runs::find(connection, id, self.path())?.0))
    }
}
