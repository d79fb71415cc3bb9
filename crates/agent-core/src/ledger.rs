//! Collects what goes into a run's report.

use std::collections::BTreeMap;

use toprope_gate::Outcome;
use toprope_types::{
    ChangeKind, ChangedPath, Event, Events, Pending, Refusal, RelPath, Report, Status,
};

use crate::budget::Budget;

pub(crate) struct Ledger {
    pub(crate) events: Events,
    pub(crate) output: String,
    pub(crate) sandbox: Option<String>,
    changes: BTreeMap<RelPath, ChangedPath>,
    refused: Vec<Refusal>,
    pending: Vec<Pending>,
    warnings: Vec<String>,
}

impl Ledger {
    pub(crate) fn new(events: Events) -> Self {
        let (output, sandbox, changes, refused, pending, warnings) = Default::default();
        Self { events, output, sandbox, changes, refused, pending, warnings }
    }

    pub(crate) fn warn(&mut self, message: String) {
        self.events.emit(&Event::Warning { message: message.clone() });
        self.warnings.push(message);
    }

    pub(crate) fn record(&mut self, outcome: &Outcome) {
        for mut change in outcome.changes.iter().cloned() {
            match (self.changes.remove(&change.path).map(|earlier| earlier.kind), change.kind) {
                (Some(ChangeKind::Added), ChangeKind::Deleted) => continue,
                (Some(ChangeKind::Added), _) => change.kind = ChangeKind::Added,
                (Some(ChangeKind::Deleted), _) => change.kind = ChangeKind::Modified,
                _ => {}
            }
            self.changes.insert(change.path.clone(), change);
        }
        outcome.warnings.iter().for_each(|finding| self.warn(finding.message.clone()));
        self.refused.extend(outcome.refusal.clone());
        self.pending.extend(outcome.pending.clone());
    }

    pub(crate) fn changed_paths(&self) -> impl Iterator<Item = &RelPath> {
        self.changes.keys()
    }

    /// How many calls were destructive, or tried to leave the workspace or reach a hidden path.
    pub(crate) fn violations(&self) -> usize {
        self.refused.iter().filter(|one| one.reason.is_violation()).count()
    }

    pub(crate) fn close(
        self,
        status: Status,
        reason: String,
        run_id: String,
        budget: &Budget,
    ) -> Report {
        let mut report = Report::new(status, reason);
        report.resume_id = report.paused.then(|| run_id.clone());
        report.run_id = Some(run_id);
        report.output = self.output;
        report.steps = budget.steps;
        report.duration_ms = budget.elapsed().as_millis().try_into().unwrap_or(u64::MAX);
        report.usage = budget.usage;
        report.changes = self.changes.into_values().collect();
        report.refused = self.refused;
        report.pending = self.pending;
        report.warnings = self.warnings;
        report.sandbox = self.sandbox;
        report
    }
}
