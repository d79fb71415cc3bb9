//! Collects what goes into a run's report.

use std::collections::BTreeMap;
use std::time::Instant;

use toprope_gate::Outcome;
use toprope_jail::Jail;
use toprope_types::{
    ChangeKind, ChangedPath, Event, Events, Finding, Pending, Refusal, RelPath, Report,
};

use crate::stop::Stop;

/// This many destructive commands and path violations end the run.
const MAX_VIOLATIONS: usize = 3;

pub(crate) struct Ledger {
    pub(crate) events: Events,
    pub(crate) output: String,
    pub(crate) jail: Option<Jail>,
    /// Whether the run has an undo record.
    pub(crate) has_landed: bool,
    started: Instant,
    changes: BTreeMap<RelPath, ChangedPath>,
    refused: Vec<Refusal>,
    pending: Vec<Pending>,
    warnings: Vec<String>,
    alerts: Vec<Finding>,
}

impl Ledger {
    pub(crate) fn new(events: Events) -> Self {
        let (output, jail, has_landed, changes, refused, pending, warnings, alerts) =
            Default::default();
        Self {
            events,
            output,
            jail,
            has_landed,
            started: Instant::now(),
            changes,
            refused,
            pending,
            warnings,
            alerts,
        }
    }

    /// Gives these warnings, after any that the jail has.
    pub(crate) fn warn_all(&mut self, messages: impl IntoIterator<Item = String>) {
        let notices = self.jail.as_ref().map(Jail::take_notices).unwrap_or_default();
        notices.into_iter().chain(messages).for_each(|message| self.warn(message));
    }

    pub(crate) fn warn(&mut self, message: String) {
        self.events.emit(&Event::Warning { message: message.clone() });
        self.warnings.push(message);
    }

    /// The gate has sent their events.
    pub(crate) fn alerted(&mut self, alerts: impl IntoIterator<Item = Finding>) {
        for alert in alerts {
            self.warnings.push(format!("Alert (rule {}): {}", alert.rule, alert.message));
            self.alerts.push(alert);
        }
    }

    pub(crate) fn landed(&mut self, changes: &[ChangedPath]) {
        self.has_landed = true;
        for mut change in changes.iter().cloned() {
            match (self.changes.remove(&change.path).map(|earlier| earlier.kind), change.kind) {
                (Some(ChangeKind::Added), ChangeKind::Deleted) => continue,
                (Some(ChangeKind::Added), _) => change.kind = ChangeKind::Added,
                (Some(ChangeKind::Deleted), _) => change.kind = ChangeKind::Modified,
                _ => {}
            }
            self.changes.insert(change.path.clone(), change);
        }
    }

    pub(crate) fn record(&mut self, outcome: &Outcome) {
        if outcome.digest.is_some() {
            self.landed(&outcome.changes);
        }
        self.warn_all(outcome.warnings.iter().map(|finding| finding.message.clone()));
        self.warn_all(outcome.notices.iter().cloned());
        self.alerted(outcome.alerts.iter().cloned());
        self.refused.extend(outcome.refusal.clone());
        self.pending.extend(outcome.pending.clone());
    }

    pub(crate) fn refused(&mut self, refusal: Refusal) {
        self.refused.push(refusal);
    }

    pub(crate) fn changed_paths(&self) -> impl Iterator<Item = &RelPath> {
        self.changes.keys()
    }

    /// Whether so many calls were destructive, or tried to leave the workspace or reach a hidden
    /// path, that the run has to end.
    pub(crate) fn is_incident(&self) -> bool {
        self.refused.iter().filter(|one| one.reason.is_violation()).count() >= MAX_VIOLATIONS
    }

    pub(crate) fn close(mut self, Stop { status, reason }: Stop, run_id: String) -> Report {
        self.warn_all([]);
        let mut report = Report::new(status, reason);
        report.resume_id = report.paused.then(|| run_id.clone());
        report.run_id = Some(run_id);
        report.output = self.output;
        report.duration_ms = self.started.elapsed().as_millis().try_into().unwrap_or(u64::MAX);
        report.changes = self.changes.into_values().collect();
        report.refused = self.refused;
        report.pending = self.pending;
        (report.warnings, report.alerts) = (self.warnings, self.alerts);
        report.sandbox =
            self.jail.and_then(|jail| jail.backend()).map(|backend| backend.to_string());
        report
    }
}
