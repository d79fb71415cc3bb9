//! Collects what goes into a run's report, and keeps the run's journal.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use toprope_gate::{Outcome, Plugin, Plugins};
use toprope_jail::Jail;
use toprope_store::{Journal, Kind};
use toprope_types::{
    ChangeKind, ChangedPath, Event, Events, Finding, Pending, Refusal, RelPath, Report, Status,
};

use crate::alarm::Alarm;
use crate::stop::Stop;

pub(crate) struct Ledger {
    pub(crate) run_id: String,
    /// Where events go: to the plugins, and then to the listener.
    pub(crate) events: Events,
    /// The journal is the first, once there is one.
    pub(crate) plugins: Plugins,
    /// In words, what a stored run may not go on without.
    pub(crate) parts: Vec<String>,
    pub(crate) journal: Option<Journal>,
    /// Whether this process has put its start on record. If not, a stored run stays as it was.
    pub(crate) has_begun: bool,
    pub(crate) output: String,
    pub(crate) jail: Option<Jail>,
    /// Whether this process has added an undo record.
    pub(crate) has_landed: bool,
    pub(crate) alarm: Arc<Alarm>,
    started: Instant,
    /// By whether each is outside the workspace, and its path as events have it.
    changes: BTreeMap<(bool, PathBuf), ChangedPath>,
    refused: Vec<Refusal>,
    pub(crate) pending: Vec<Pending>,
    warnings: Vec<String>,
    alerts: Vec<Finding>,
}

impl Ledger {
    /// For a new run.
    pub(crate) fn new(listener: Events) -> Self {
        Self::with_plugins(listener, &[])
    }

    /// The same, with an agent's `own` plugins after the built-in ones.
    pub(crate) fn with_plugins(listener: Events, own: &[Arc<dyn Plugin>]) -> Self {
        let (plugins, alarm) = (Plugins::default(), Arc::new(Alarm::default()));
        plugins.set([&[alarm.clone() as _], own].concat());
        let (output, jail, has_landed, changes, refused, pending, warnings, alerts) =
            Default::default();
        Self {
            run_id: uuid::Uuid::now_v7().to_string(),
            events: plugins.events(listener),
            plugins,
            parts: Vec::new(),
            journal: None,
            has_begun: false,
            output,
            jail,
            has_landed,
            alarm,
            started: Instant::now(),
            changes,
            refused,
            pending,
            warnings,
            alerts,
        }
    }

    /// From here on the run is stored.
    pub(crate) fn attach(&mut self, journal: Journal) {
        self.run_id.clone_from(&journal.run().run_id);
        self.plugins.set([&[Arc::new(journal.clone()) as _], &*self.plugins.list()].concat());
        self.journal = Some(journal);
    }

    /// Stops a run whose events are no longer saved.
    pub(crate) fn check_saved(&self) -> Result<(), Stop> {
        self.journal.as_ref().map_or(Ok(()), Journal::check).map_err(Stop::error)
    }

    /// Takes in a stored event.
    pub(crate) fn replay(&mut self, event: &Event) {
        self.plugins.recall(event);
        self.take_in(event);
    }

    /// The same for one that the plugins have heard of.
    pub(crate) fn take_in(&mut self, event: &Event) {
        match event {
            Event::Landed { changes, .. } => self.add_changes(changes),
            Event::Refused(refusal) => self.refused.push(refusal.clone()),
            _ => {}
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

    pub(crate) fn warn_once(&mut self, message: String) {
        if !self.warnings.contains(&message) {
            self.warn(message);
        }
    }

    /// Raises the alerts for what has happened at least `often` times.
    pub(crate) fn raise_alerts(&mut self, often: u64) {
        let due = self.alarm.due(often);
        due.iter().for_each(|alert| self.events.emit(&Event::Alert(alert.clone())));
        self.alerted(due);
    }

    /// Adds alerts to the report. Their events have been sent already.
    pub(crate) fn alerted(&mut self, alerts: impl IntoIterator<Item = Finding>) {
        for alert in alerts {
            self.warnings.push(format!("Alert (rule {}): {}", alert.rule, alert.message));
            self.alerts.push(alert);
        }
    }

    pub(crate) fn landed(&mut self, changes: &[ChangedPath]) {
        self.has_landed = true;
        self.add_changes(changes);
    }

    fn add_changes(&mut self, changes: &[ChangedPath]) {
        for mut change in changes.iter().cloned() {
            let path =
                (change.path.base().outside().is_some(), change.path.absolute(Path::new("")));
            match (self.changes.remove(&path).map(|earlier| earlier.kind), change.kind) {
                (Some(ChangeKind::Added), ChangeKind::Deleted) => continue,
                (Some(ChangeKind::Added), _) => change.kind = ChangeKind::Added,
                (Some(ChangeKind::Deleted), _) => change.kind = ChangeKind::Modified,
                _ => {}
            }
            self.changes.insert(path, change);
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

    /// A refusal that is not the gate's.
    pub(crate) fn refuse(&mut self, refusal: Refusal) {
        self.events.emit(&Event::Refused(refusal.clone()));
        self.refused.push(refusal);
    }

    pub(crate) fn changes(&self) -> impl Iterator<Item = &ChangedPath> {
        self.changes.values()
    }

    pub(crate) fn changed_paths(&self) -> impl Iterator<Item = &RelPath> {
        self.changes().map(|change| &change.path)
    }

    /// The report, as `complete` leaves it. It is saved if the run is stored.
    pub(crate) fn close(mut self, stop: Stop, complete: impl FnOnce(&mut Report)) -> Report {
        self.warn_all([]);
        let mut report = Report::new(stop.status, stop.reason);
        report.run_id = Some(self.run_id);
        report.output = self.output;
        report.duration_ms = self.started.elapsed().as_millis().try_into().unwrap_or(u64::MAX);
        report.changes = self.changes.into_values().collect();
        report.refused = self.refused;
        report.pending = self.pending;
        (report.warnings, report.alerts) = (self.warnings, self.alerts);
        report.sandbox =
            self.jail.and_then(|jail| jail.backend()).map(|backend| backend.to_string());
        complete(&mut report);
        if let Some(journal) = self.journal.filter(|_| self.has_begun) {
            save(&journal, &mut report, &self.events);
        }
        // Whatever still holds the list must not hold the run.
        self.plugins.set([]);
        report
    }
}

fn save(journal: &Journal, report: &mut Report, events: &Events) {
    let kind = journal.run().kind;
    let can_go_on =
        kind == Kind::Run && !report.status.ends_the_task() || !report.pending.is_empty();
    report.resume_id = report.run_id.clone().filter(|_| can_go_on || report.resume_id.is_some());
    match journal.finish(report) {
        Ok(()) => {}
        // A way back must not depend on the database.
        Err(error) if kind == Kind::Undo => {
            let message = format!("This undo is not on record: {error}");
            events.emit(&Event::Warning { message: message.clone() });
            report.warnings.push(message);
        }
        Err(error) => {
            (report.status, report.reason) =
                (Status::Error, format!("the run is not saved to its end: {error}"));
            (report.paused, report.resume_id) = (false, report.run_id.clone());
        }
    }
    events.emit(&Event::from(&*report));
}
