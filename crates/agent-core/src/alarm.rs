//! The incident monitor: a plugin that counts a task's violations and timeouts, and keeps each kind of
//! alert for the others.

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

use toprope_gate::{Moment, Plugin};
use toprope_types::{Event, Finding, Reason, Verdict};

/// This many destructive commands and path violations end the run.
const MAX_VIOLATIONS: u64 = 3;

const INCIDENT: &str = "three calls were destructive or reached for a forbidden path. Look for \
    planted instructions in what the model read.";

#[derive(Debug, Default)]
pub(crate) struct Alarm(Mutex<Counts>);

#[derive(Debug, Default)]
struct Counts {
    violations: u64,
    timeouts: u64,
    /// The rules that have raised an alert.
    raised: BTreeSet<String>,
    /// The first alert of each, until the other plugins are told.
    unheard: Vec<Finding>,
}

impl Plugin for Alarm {
    fn name(&self) -> &str {
        "incidents"
    }

    fn hears(&self, _: Moment<'_>) -> bool {
        false
    }

    fn observe(&self, event: &Event) {
        if let Event::Alert(alert) = event
            && let mut counts = self.counts()
            && !counts.raised.contains(&alert.rule)
        {
            counts.unheard.push(alert.clone());
        }
        self.recall(event);
    }

    fn recall(&self, event: &Event) {
        let mut counts = self.counts();
        match event {
            Event::Task { .. } => *counts = Counts::default(),
            Event::Refused(refusal) => {
                counts.violations += u64::from(refusal.reason.is_violation());
                counts.timeouts += u64::from(refusal.is_timeout());
            }
            Event::Alert(alert) => _ = counts.raised.insert(alert.rule.clone()),
            _ => {}
        }
    }

    fn halt(&self) -> Option<String> {
        self.is_incident().then(|| INCIDENT.to_owned())
    }
}

impl Alarm {
    fn counts(&self) -> MutexGuard<'_, Counts> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The alerts for what has happened at least `often` times and has raised none yet.
    pub(crate) fn due(&self, often: u64) -> Vec<Finding> {
        let so_far = self.counts();
        let counts = [
            (
                "repeated_violations",
                so_far.violations,
                Reason::Policy,
                "Calls that were destructive or reached for a forbidden path",
            ),
            (
                "repeated_timeouts",
                so_far.timeouts,
                Reason::ResourceLimit,
                "Commands that ran out of time",
            ),
        ];
        let due = counts
            .into_iter()
            .filter(|(rule, count, ..)| *count >= often.max(1) && !so_far.raised.contains(*rule));
        due.map(|(rule, count, reason, what)| {
            let message =
                format!("{what} in this run: {count}. See `toprope audit --kind refused`.");
            Finding::new(rule, Verdict::Warn, reason, message)
        })
        .collect()
    }

    pub(crate) fn take_unheard(&self) -> Vec<Finding> {
        std::mem::take(&mut self.counts().unheard)
    }

    /// Whether so many calls were destructive, or tried to leave the workspace or reach a hidden
    /// path, that the run has to end.
    pub(crate) fn is_incident(&self) -> bool {
        self.counts().violations >= MAX_VIOLATIONS
    }
}
