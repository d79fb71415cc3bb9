//! Every metric, with its labels.

/// Stands for a value that its label does not list, such as a tool that the model made up.
pub(super) const OTHER: &str = "other";

#[derive(Debug)]
pub(super) struct Metric {
    pub(super) name: &'static str,
    pub(super) help: &'static str,
    pub(super) labels: &'static [Label],
    pub(super) shape: Shape,
}

#[derive(Debug)]
pub(super) enum Shape {
    Counter,
    Gauge,
    /// With the upper bounds of its buckets, but for infinity.
    Histogram(&'static [f64]),
}

#[derive(Debug)]
pub(super) struct Label {
    pub(super) name: &'static str,
    /// All that it can be, in groups. With none it can be anything, and only a user chooses it.
    values: &'static [&'static [&'static str]],
}

impl Metric {
    pub(super) fn bounds(&self) -> impl Iterator<Item = f64> {
        let finite = if let Shape::Histogram(bounds) = self.shape { bounds } else { &[] };
        finite.iter().copied().chain([f64::INFINITY])
    }

    /// The name of a histogram's buckets.
    pub(super) fn buckets(&self) -> String {
        format!("{}_bucket", self.name)
    }
}

impl Label {
    pub(super) fn values(&self) -> impl Iterator<Item = &'static str> {
        self.values.iter().copied().flatten().copied()
    }

    pub(super) fn takes(&self, value: &str) -> bool {
        self.values.is_empty() || self.values().any(|listed| listed == value)
    }
}

const FILE_TOOLS: &[&str] = &[
    "apply_patch",
    "context_request",
    "file_edit",
    "file_list",
    "file_read",
    "file_search",
    "file_write",
];
const COMMAND_TOOLS: &[&str] = &["bash", "exec", "run_code", "shell_exec"];
const OTHER_TOOLS: &[&str] =
    &["delegate", "fetch_url", "mcp_output", "request_permission", "skill", "web_search"];
const STATUSES: &[&str] = &[
    "ok",
    "error",
    "usage",
    "paused",
    "budget_exceeded",
    "timeout",
    "cancelled",
    "max_steps",
    "output_invalid",
    "provider_error",
    "policy_violation",
];
const ALERT_RULES: &[&str] =
    &["injection", "off_task", "wrong_file", "repeated_violations", "repeated_timeouts"];

const TOOL: Label = operation(&[FILE_TOOLS, COMMAND_TOOLS, OTHER_TOOLS, &[OTHER]]);
const MODEL: Label = Label { name: "model", values: &[] };
const RUN_KIND: Label = Label { name: "kind", values: &[&["run", "exec", "undo", "mcp"]] };

const fn operation(values: &'static [&'static [&'static str]]) -> Label {
    Label { name: "operation", values }
}

const fn counter(name: &'static str, help: &'static str, labels: &'static [Label]) -> Metric {
    Metric { name, help, labels, shape: Shape::Counter }
}

pub(super) const CODE_VALIDATION_FAILURES: Metric = counter(
    "toprope_code_validation_failures_total",
    "Calls refused for code that does not parse.",
    &[TOOL],
);
pub(super) const SAFETY_VIOLATIONS: Metric =
    counter("toprope_safety_violations_total", "Calls refused as destructive.", &[TOOL]);
pub(super) const PERMISSION_DENIALS: Metric = counter(
    "toprope_permission_denials_total",
    "Calls refused for want of a level or an approval.",
    &[TOOL],
);
pub(super) const PATH_VIOLATIONS: Metric = counter(
    "toprope_path_violations_total",
    "Calls refused for a hidden path or a way out of the workspace.",
    &[TOOL],
);
pub(super) const EXECUTION_TIMEOUTS: Metric = counter(
    "toprope_execution_timeouts_total",
    "Commands and runs that ran out of time.",
    &[operation(&[COMMAND_TOOLS, &["verify", "run", OTHER]])],
);
pub(super) const CONTEXT_TRUNCATIONS: Metric = counter(
    "toprope_context_truncations_total",
    "Times that relevant files did not all fit the budget.",
    &[operation(&[&["first_prompt", "context_request", OTHER]])],
);
pub(super) const ALERTS: Metric = counter(
    "toprope_alerts_total",
    "Alerts that runs raised.",
    &[Label { name: "rule", values: &[ALERT_RULES, &[OTHER]] }],
);
pub(super) const RUNS: Metric = counter(
    "toprope_runs_total",
    "Runs that ended or paused.",
    &[RUN_KIND, Label { name: "status", values: &[STATUSES] }],
);
pub(super) const RETRIES: Metric =
    counter("toprope_request_retries_total", "Requests that failed and were retried.", &[MODEL]);
pub(super) const TOKENS: Metric = counter(
    "toprope_tokens_total",
    "Tokens of the replies. The input includes the cached ones.",
    &[MODEL, Label { name: "kind", values: &[&["input", "cached", "output"]] }],
);
pub(super) const COST: Metric =
    counter("toprope_cost_dollars_total", "What replies cost, where that is known.", &[MODEL]);

pub(super) const RUN_DURATION: Metric = Metric {
    name: "toprope_run_duration_seconds",
    help: "From the start or resumption of a run to its end or pause.",
    labels: &[RUN_KIND],
    shape: Shape::Histogram(&[
        0.1, 1.0, 5.0, 15.0, 30.0, 60.0, 120.0, 300.0, 600.0, 1800.0, 3600.0,
    ]),
};
pub(super) const REQUEST_DURATION: Metric = Metric {
    name: "toprope_request_duration_seconds",
    help: "From a request to the end of the model's reply.",
    labels: &[MODEL],
    shape: Shape::Histogram(&[0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 20.0, 40.0, 90.0, 300.0, 900.0]),
};
pub(super) const TOOL_CALL_DURATION: Metric = Metric {
    name: "toprope_tool_call_duration_seconds",
    help: "From a call to its result, with its hooks and prompts.",
    labels: &[TOOL],
    shape: Shape::Histogram(&[0.005, 0.025, 0.1, 0.5, 1.0, 5.0, 15.0, 60.0, 180.0, 600.0]),
};

/// Those that the `counters` table holds.
pub(super) const STORED: &[Metric] = &[
    CODE_VALIDATION_FAILURES,
    SAFETY_VIOLATIONS,
    PERMISSION_DENIALS,
    PATH_VIOLATIONS,
    EXECUTION_TIMEOUTS,
    CONTEXT_TRUNCATIONS,
    ALERTS,
    RUNS,
    RETRIES,
    TOKENS,
    COST,
    RUN_DURATION,
    REQUEST_DURATION,
    TOOL_CALL_DURATION,
];

pub(super) const APPROVALS_WAITING: Metric = Metric {
    name: "toprope_approvals_waiting",
    help: "Actions that wait for a person's decision.",
    labels: &[],
    shape: Shape::Gauge,
};
pub(super) const OLDEST_APPROVAL_AGE: Metric = Metric {
    name: "toprope_oldest_approval_age_seconds",
    help: "How long the oldest of those has waited; 0 if there is none.",
    labels: &[],
    shape: Shape::Gauge,
};
