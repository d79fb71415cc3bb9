//! Counts a task's violations and timeouts, and keeps each kind of alert for the user's hooks.

use std::collections::BTreeSet;

use toprope_types::{Event, Finding, Reason, Refusal, Verdict};

/// This many destructive commands and path violations end the run.
const MAX_VIOLATIONS: u64 = 3;

#[derive(Debug, Default)]
pub(crate) struct Alarm {
    violations: u64,
    timeouts: u64,
    /// The rules that have raised an alert.
    raised: BTreeSet<String>,
    /// The first alert of each, until hooks are told.
    unheard: Vec<Finding>,
}

impl Alarm {
    pub(crate) fn replay(&mut self, event: &Event) {
        match event {
            Event::Task { .. } => *self = Self::default(),
            Event::Refused(refusal) => self.count(refusal),
            Event::Alert(alert) => _ = self.raised.insert(alert.rule.clone()),
            _ => {}
        }
    }

    pub(crate) fn count(&mut self, refusal: &Refusal) {
        self.violations += u64::from(refusal.reason.is_violation());
        self.timeouts += u64::from(refusal.is_timeout());
    }

    /// The alerts for what has happened `often` and has raised none yet.
    pub(crate) fn due(&self, often: u64) -> Vec<Finding> {
        let counts = [
            (
                "repeated_violations",
                self.violations,
                Reason::Policy,
                "Calls that were destructive or reached for a forbidden path",
            ),
            (
                "repeated_timeouts",
                self.timeouts,
                Reason::ResourceLimit,
                "Commands that ran out of time",
            ),
        ];
        let due = counts
            .into_iter()
            .filter(|(rule, count, ..)| *count >= often.max(1) && !self.raised.contains(*rule));
        due.map(|(rule, count, reason, what)| {
            let message =
                format!("{what} in this run: {count}. See `toprope audit --kind refused`.");
            Finding::new(rule, Verdict::Warn, reason, message)
        })
        .collect()
    }

    pub(crate) fn raised(&mut self, alert: &Finding) {
        if self.raised.insert(alert.rule.clone()) {
            self.unheard.push(alert.clone());
        }
    }

    pub(crate) fn take_unheard(&mut self) -> Vec<Finding> {
        std::mem::take(&mut self.unheard)
    }

    /// Whether so many calls were destructive, or tried to leave the workspace or reach a hidden
    /// path, that the run has to end.
    pub(crate) fn is_incident(&self) -> bool {
        self.violations >= MAX_VIOLATIONS
    }
}
