//! Notices a model that goes round in circles.

use std::collections::{HashMap, HashSet};

use serde_json::Value;
use toprope_types::{Digest, ToolCall};

/// From this many times the model is told that it repeats itself.
pub(crate) const TELL_AT: u32 = 3;

/// At this many times the run stops.
pub(crate) const STOP_AT: u32 = 5;

/// Counts the steps in which each call was made, since the last change that was new. Running the
/// tests after each edit is progress; undoing and redoing one edit is not.
#[derive(Default)]
pub(crate) struct Repeats {
    /// By call: how many steps made it, and the last of them.
    calls: HashMap<Digest, (u32, u64)>,
    changes: HashSet<Digest>,
}

impl Repeats {
    /// Records a call with the hash of what it changed, and returns how often it has been made.
    pub(crate) fn record(&mut self, step: u64, call: &ToolCall, change: Option<Digest>) -> u32 {
        if change.is_some_and(|change| self.changes.insert(change)) {
            self.calls.clear();
        }
        let mut arguments =
            serde_json::from_str(&call.arguments).unwrap_or_else(|_| Value::from(&*call.arguments));
        arguments.sort_all_objects();
        let (count, last_step) = self
            .calls
            .entry(Digest::of(format!("{} {arguments}", call.name).as_bytes()))
            .or_default();
        *count += u32::from(std::mem::replace(last_step, step) != step);
        *count
    }
}
