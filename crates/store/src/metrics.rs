//! Counters, which are kept in step with the log so that reading them scans no event.

use std::time::Duration;

use rusqlite::{Connection, params};
use toprope_types::Event;

/// What is known about an event besides itself.
#[derive(Debug)]
pub(crate) struct Context<'a> {
    pub(crate) kind: crate::Kind,
    /// The tool whose call it is part of, as the model named it.
    pub(crate) tool: Option<&'a str>,
    /// The run's model.
    pub(crate) model: Option<&'a str>,
    /// For a reply or a retry, the time since its request. For a result, that since its call.
    pub(crate) elapsed: Duration,
}

/// Counts `event`, in the transaction that saves it.
pub(crate) fn count(
    connection: &Connection,
    event: &Event,
    context: &Context<'_>,
) -> rusqlite::Result<()> {
    if let Event::RunEnded { status, .. } = event {
        let Context { kind, tool, model, elapsed } = context;
        _ = (tool, model, elapsed);
        connection
            .prepare_cached(
                "INSERT INTO counters VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET value = value + excluded.value",
            )?
            .execute(params!["runs", format!("{kind} {status}"), 1.0])?;
    }
    Ok(())
}
