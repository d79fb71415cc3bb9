//! Reading the log, and checking its chain.

use std::ops::ControlFlow;

use rusqlite::{Connection, named_params};
use serde::Serialize;
use serde_json::json;
use toprope_types::{Event, Reason};

use crate::chain::{self, COLUMNS};
use crate::error::Fault;
use crate::{Error, Record, Store, database, runs};

/// So many faults are listed.
const MAX_FAULTS: usize = 100;

/// Which records to read. By default, all.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Filter {
    /// Those of the run with this id, or with this start of one.
    pub run: Option<String>,
    /// Those of this `type` of event, or the refusals with this `reason`.
    pub kind: Option<String>,
    /// Those that name this rule.
    pub rule: Option<String>,
    /// Those of calls that used a grant.
    pub elevated: bool,
}

/// The result of checking the whole log.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Verification {
    /// How many records there are.
    pub records: u64,
    /// The last one's hash. Kept elsewhere, it vouches for all of them.
    pub head: String,
    /// The first hundred things that are wrong.
    pub faults: Vec<String>,
}

impl Store {
    /// The events of the run `id` that can be read, the oldest first; with a `kind`, only those.
    /// As with [`Self::records`], `reader` must not use this store.
    pub fn events(
        &self,
        id: &str,
        kind: Option<&str>,
        mut reader: impl FnMut(Event),
    ) -> Result<(), Error> {
        let filter =
            Filter { run: Some(id.into()), kind: kind.map(Into::into), ..Filter::default() };
        self.records(&filter, |record| {
            record.event().into_iter().for_each(&mut reader);
            ControlFlow::Continue(())
        })
    }

    /// Hands each record that passes `filter` to `reader`, the oldest first. The connection is held
    /// meanwhile, so `reader` must not use this store.
    pub fn records(
        &self,
        filter: &Filter,
        mut reader: impl FnMut(Record) -> ControlFlow<()>,
    ) -> Result<(), Error> {
        filter.kind.as_deref().map(check_kind).transpose()?;
        self.read(|connection| {
            let run = filter.run.as_deref().map(|id| runs::find(connection, id, self.path()));
            let run = run.transpose()?.map(|(_, id)| id);
            let of_run = if run.is_some() { "run_id = :run" } else { ":run IS NULL" };
            let mut query = connection.prepare(&format!(
                "SELECT {COLUMNS} FROM events WHERE {of_run}
                 AND (:kind IS NULL OR kind = :kind
                      OR kind = 'refused' AND json_valid(body) AND body ->> 'reason' = :kind)
                 AND (:rule IS NULL OR rule = :rule
                      OR kind = 'approval_needed' AND json_valid(body) AND :rule IN
                         (SELECT value ->> 'rule' FROM json_each(body, '$.findings')))
                 AND (NOT :elevated OR grants != '') ORDER BY seq"
            ))?;
            let Filter { kind, rule, elevated, .. } = filter;
            let values =
                named_params! {":run": run, ":kind": kind, ":rule": rule, ":elevated": elevated};
            for record in query.query_map(values, Record::of_row)? {
                if reader(record?).is_break() {
                    break;
                }
            }
            Ok(())
        })
    }

    /// Checks the file and the chain. `known` is a hash that some record must have.
    pub fn verify(&self, known: Option<&str>) -> Result<Verification, Error> {
        self.read(|connection| {
            database::check(connection, "integrity_check")?;
            verify(connection, known)
        })
    }
}

fn verify(connection: &Connection, mut known: Option<&str>) -> Result<Verification, Fault> {
    let (mut last, mut hash, mut records, mut faults) = (0, String::new(), 0, Vec::new());
    let mut report = |fault: String| faults.extend((faults.len() < MAX_FAULTS).then_some(fault));
    let mut query = connection.prepare(&format!("SELECT {COLUMNS} FROM events ORDER BY seq"))?;
    let mut rows = query.query([])?;
    while let Some(row) = rows.next()? {
        let (seq, record) = (row.get(0)?, Record::of_row(row).ok().filter(Record::is_intact));
        missing(last, seq).into_iter().for_each(&mut report);
        match record {
            None => report(format!("record {seq} was edited")),
            Some(record) if seq == last + 1 && record.previous != hash => {
                report(format!("record {last} is not the one that record {seq} followed"));
            }
            Some(_) => {}
        }
        (last, hash, records) = (seq, row.get(8).unwrap_or_default(), records + 1);
        known = known.filter(|known| *known != hash);
    }
    let (head_seq, head_hash) = chain::head(connection)?;
    match missing(last, head_seq.saturating_add(1)) {
        Some(fault) => report(fault),
        None if head_hash != hash => {
            report(format!("record {last} is not the last that was saved"))
        }
        None => {}
    }
    known.into_iter().for_each(|known| report(format!("no record has the hash {known}")));
    Ok(Verification { records, head: hash, faults })
}

/// What lies between two records that are not neighbours.
fn missing(before: i64, after: i64) -> Option<String> {
    match after.saturating_sub(before) {
        ..=1 => None,
        2 => Some(format!("record {} is missing", before + 1)),
        _ => Some(format!("records {} to {} are missing", before + 1, after - 1)),
    }
}

/// A misspelt kind would look like a clean log.
fn check_kind(kind: &str) -> Result<(), Error> {
    let as_event = serde_json::from_value::<Event>(json!({"type": kind})).err();
    let as_reason = serde_json::from_value::<Reason>(json!(kind)).err();
    let known = |error: Option<serde_json::Error>| {
        Some(error?.to_string().rsplit_once("expected one of ")?.1.replace('`', ""))
    };
    match known(as_event).zip(known(as_reason)) {
        Some((events, reasons)) => Err(Error::NotFound(format!(
            "{kind:?} is no kind of record. Give a type of event ({events}) or the reason of a \
             refusal ({reasons})."
        ))),
        None => Ok(()),
    }
}
