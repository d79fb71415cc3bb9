//! The limits that settings come to.

use toprope_types::{CommandLimits, Limits};

use crate::{CommandLimitSettings, RunLimitSettings, Settings};

impl CommandLimitSettings {
    /// `base`, with what is set here.
    pub(crate) fn over(&self, mut base: CommandLimits) -> CommandLimits {
        base.time = self.command_timeout.map_or(base.time, |time| time.0);
        base.cpu_time = self.max_cpu_time.map_or(base.cpu_time, |time| time.0);
        base.memory = self.max_memory.map_or(base.memory, |size| size.0);
        base.processes = self.max_processes.unwrap_or(base.processes);
        base.staged_bytes = self.max_staged_bytes.map_or(base.staged_bytes, |size| size.0);
        base.changed_files = self.max_changed_files.unwrap_or(base.changed_files);
        base
    }
}

impl RunLimitSettings {
    /// `base`, with what is set here.
    pub fn over(&self, mut base: Limits) -> Limits {
        base.steps = self.max_steps.unwrap_or(base.steps);
        base.tool_calls = self.max_tool_calls.unwrap_or(base.tool_calls);
        base.requests = self.max_requests.unwrap_or(base.requests);
        base.tokens = self.budget_tokens.unwrap_or(base.tokens);
        base.cost = self.max_cost.or(base.cost);
        base.time = self.timeout.map_or(base.time, |time| time.0);
        base
    }
}

impl Settings {
    /// The default limits, with what is set here.
    pub(crate) fn limits(&self) -> Limits {
        self.limits_over(Limits::default())
    }

    /// `base`, with what is set here.
    pub fn limits_over(&self, base: Limits) -> Limits {
        let mut limits = self.run_limits.over(base);
        limits.context_tokens = self.model.context_tokens.or(limits.context_tokens);
        limits.command = self.command_limits.over(limits.command);
        limits.alert_after = self.alerts.alert_after.map_or(limits.alert_after, Into::into);
        limits.undo_age = self.undo.undo_max_age.map_or(limits.undo_age, |time| time.0);
        limits.undo_bytes = self.undo.undo_max_size.map_or(limits.undo_bytes, |size| size.0);
        limits
    }
}
