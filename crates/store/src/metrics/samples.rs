//! Reading the metrics, from one snapshot of the database.

use std::collections::BTreeMap;
use std::time::SystemTime;

use rusqlite::Connection;
use serde::{Serialize, Serializer};

use super::catalogue::{APPROVALS_WAITING, Metric, OLDEST_APPROVAL_AGE, STORED, Shape};
use crate::error::Fault;
use crate::{Error, Store, Timestamp};

/// The figures of all runs so far. It displays as Prometheus text, and serializes as a list of
/// samples, each with a `name`, `labels` and a `value`.
#[derive(Debug)]
pub struct Metrics(pub(super) Vec<(&'static Metric, Vec<Sample>)>);

#[derive(Debug, Serialize)]
pub(super) struct Sample {
    pub(super) name: String,
    pub(super) labels: BTreeMap<&'static str, String>,
    pub(super) value: f64,
}

/// By their label values.
type Rows = BTreeMap<Vec<String>, f64>;

impl Store {
    /// The metrics as they stand.
    pub fn metrics(&self) -> Result<Metrics, Error> {
        self.read(|connection| {
            let mut all = Vec::new();
            for metric in STORED {
                let samples = match metric.shape {
                    Shape::Histogram(_) => histogram(connection, metric)?,
                    _ => counter(connection, metric)?,
                };
                all.push((metric, samples));
            }
            let gauges = [&APPROVALS_WAITING, &OLDEST_APPROVAL_AGE].into_iter();
            let sampled = |(gauge, value)| (gauge, vec![Sample::new(gauge, "", &[], value)]);
            all.extend(gauges.zip(waiting(connection)?).map(sampled));
            Ok(Metrics(all))
        })
    }
}

impl Serialize for Metrics {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.iter().flat_map(|(_, samples)| samples))
    }
}

impl Sample {
    /// A value beyond the metric's labels is a bucket's bound.
    fn new(metric: &Metric, suffix: &str, values: &[String], value: f64) -> Self {
        let names = metric.labels.iter().map(|label| label.name).chain(["le"]);
        let labels = names.zip(values.iter().cloned()).collect();
        Self { name: format!("{}{suffix}", metric.name), labels, value }
    }
}

fn rows(connection: &Connection, name: &str) -> Result<Rows, Fault> {
    let mut query =
        connection.prepare_cached("SELECT labels, value FROM counters WHERE name = ?")?;
    let rows = query.query_and_then([name], |row| {
        Ok((serde_json::from_str(&row.get::<_, String>(0)?)?, row.get(1)?))
    })?;
    rows.collect()
}

/// Each series that can be foreseen is there from the start, since Prometheus sees no increase in
/// one that first appears as 1.
fn counter(connection: &Connection, metric: &Metric) -> Result<Vec<Sample>, Fault> {
    let foreseen = metric.labels.iter().fold(vec![Vec::new()], |starts, label| {
        let longer = |start: Vec<String>| {
            label.values().map(move |value| [&start[..], &[value.to_owned()]].concat())
        };
        starts.into_iter().flat_map(longer).collect()
    });
    let mut all: Rows = foreseen.into_iter().map(|values| (values, 0.0)).collect();
    all.append(&mut rows(connection, metric.name)?);
    Ok(all.iter().map(|(values, value)| Sample::new(metric, "", values, *value)).collect())
}

fn histogram(connection: &Connection, metric: &Metric) -> Result<Vec<Sample>, Fault> {
    let (buckets, mut samples) = (rows(connection, &metric.buckets())?, Vec::new());
    for (values, sum) in rows(connection, metric.name)? {
        // A row may be that of a bucket which an earlier version had.
        let up_to = |bound: f64| {
            let is_within = |(last, rest): (&String, &[String])| {
                rest == values && last.parse().is_ok_and(|last: f64| last <= bound)
            };
            let within = buckets.iter().filter(|(key, _)| key.split_last().is_some_and(is_within));
            within.fold(0.0, |total, (_, count)| total + count)
        };
        for bound in metric.bounds() {
            let values = [&values[..], &[super::text::number(bound)]].concat();
            samples.push(Sample::new(metric, "_bucket", &values, up_to(bound)));
        }
        samples.push(Sample::new(metric, "_sum", &values, sum));
        samples.push(Sample::new(metric, "_count", &values, up_to(f64::INFINITY)));
    }
    Ok(samples)
}

/// How many approvals wait, and for how many seconds the oldest has.
fn waiting(connection: &Connection) -> Result<[f64; 2], Fault> {
    let query = "SELECT count(*), min(time) FROM approvals CROSS JOIN events ON seq = asked
                 WHERE answered IS NULL";
    let (count, since): (f64, Option<i64>) =
        connection.query_one(query, [], |row| row.try_into())?;
    let age = since.and_then(|since| SystemTime::from(Timestamp(since)).elapsed().ok());
    Ok([count, age.unwrap_or_default().as_secs_f64()])
}
