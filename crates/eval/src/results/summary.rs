//! Results, summed up.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Map, Value};
use toprope_types::{Status, Usage};

use super::{Outcome, Record, Results};

/// The sums of some attempts. Steps, usage, refusals and time leave out those that ended in an error.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Tally {
    /// All of them.
    pub planned: u64,
    /// Those whose check passed.
    pub passed: u64,
    /// Those whose check did not.
    pub failed: u64,
    /// Those that are graded elsewhere.
    pub not_graded: u64,
    /// Those in which the provider or the machine failed.
    pub errors: u64,
    /// Those that have not ended.
    pub not_run: u64,
    /// The share of the graded ones that passed, from 0 to 1.
    pub pass_rate: Option<f64>,
    /// The model's turns.
    pub steps: u64,
    /// Tokens and cost.
    pub usage: Usage,
    /// Refused calls.
    pub refusals: u64,
    /// The agent's wall time in milliseconds.
    pub duration_ms: u64,
}

impl Tally {
    /// The attempts that the sums cover.
    pub fn finished(&self) -> u64 {
        self.passed + self.failed + self.not_graded
    }

    /// Counts one more planned attempt, with its record if it has ended.
    fn add(&mut self, record: Option<&Record>) {
        self.planned += 1;
        *match record.map(|record| record.outcome) {
            Some(Outcome::Passed) => &mut self.passed,
            Some(Outcome::Failed) => &mut self.failed,
            Some(Outcome::NotGraded) => &mut self.not_graded,
            Some(Outcome::Error) => &mut self.errors,
            None => &mut self.not_run,
        } += 1;
        let graded = self.passed + self.failed;
        self.pass_rate = (graded > 0).then(|| self.passed as f64 / graded as f64);
        if let Some(record) = record.filter(|record| record.outcome != Outcome::Error) {
            self.steps = self.steps.saturating_add(record.steps);
            self.usage += record.usage;
            self.refusals += record.refused.len() as u64;
            self.duration_ms = self.duration_ms.saturating_add(record.duration_ms);
        }
    }
}

/// The attempts at one task.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct TaskTally {
    /// Its name.
    pub task: String,
    /// Their sums.
    #[serde(flatten)]
    pub tally: Tally,
    /// Why the first of them that did not pass ended as it did.
    pub reason: Option<String>,
}

/// An evaluation's figures, as `--json` prints them.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// `ok` once every attempt has a result, however many failed. Of reference fixes all have to pass.
    pub status: Status,
    /// Why, in a sentence.
    pub reason: String,
    /// The suite's name.
    pub suite: String,
    /// The model; `None` for the reference fixes.
    pub model: Option<String>,
    /// What else the results depend on.
    pub settings: Map<String, Value>,
    /// All attempts.
    pub total: Tally,
    /// How often each rule refused a call.
    pub refusals_by_rule: BTreeMap<String, u64>,
    /// The shards that a merge did not get.
    pub missing_shards: Vec<u16>,
    /// Each task, by name.
    pub tasks: Vec<TaskTally>,
}

impl Results {
    /// The figures of the attempts that were planned last.
    pub fn summary(&self) -> Summary {
        let (mut total, mut tasks) = (Tally::default(), BTreeMap::new());
        let mut refusals_by_rule = BTreeMap::new();
        for (attempt, record) in self.planned() {
            let new =
                TaskTally { task: attempt.task.clone(), tally: Tally::default(), reason: None };
            let task = tasks.entry(attempt.task).or_insert(new);
            total.add(record);
            task.tally.add(record);
            if let Some(record) = record.filter(|record| record.outcome != Outcome::Passed) {
                task.reason.get_or_insert_with(|| record.reason.clone());
            }
            let counted = record.filter(|record| record.outcome != Outcome::Error);
            for refusal in counted.iter().flat_map(|record| &record.refused) {
                *refusals_by_rule.entry(refusal.rule.clone()).or_default() += 1;
            }
        }
        let (status, reason) = self.ending(&total);
        Summary {
            status,
            reason,
            suite: self.header.suite.clone(),
            model: self.header.model.clone(),
            settings: self.header.settings.clone(),
            total,
            refusals_by_rule,
            missing_shards: self.missing_shards.clone(),
            tasks: tasks.into_values().collect(),
        }
    }

    fn ending(&self, total: &Tally) -> (Status, String) {
        let (open, planned) = (total.errors + total.not_run, total.planned);
        if !self.missing_shards.is_empty() {
            let shards = Vec::from_iter(self.missing_shards.iter().map(u16::to_string)).join(", ");
            (
                Status::Error,
                format!("these shards are missing: {shards}. Run them, and merge again."),
            )
        } else if open > 0 {
            let remedy = "Run the same evaluation again to go on.";
            (Status::Error, format!("{open} of {planned} attempts have no result. {remedy}"))
        } else if self.header.model.is_none() && total.failed > 0 {
            (Status::OutputInvalid, format!("{} of {planned} checks are not proven.", total.failed))
        } else {
            (Status::Ok, "every attempt has a result".to_owned())
        }
    }
}
