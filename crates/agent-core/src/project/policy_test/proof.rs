//! What a policy test found.

use serde::Serialize;
use toprope_config::PolicyTest;
use toprope_hooks::{Hook, HookEvent};
use toprope_types::{Backend, Status, Verdict};

/// The result of [`Project::policy_test`](crate::Project::policy_test).
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Proof {
    /// `policy_violation` if a check fails; else `error` if one could not run.
    pub status: Status,
    /// How many hold, fail and could not run.
    pub reason: String,
    /// The back end that commands ran in.
    pub sandbox: Option<Backend>,
    /// Each case.
    pub cases: Vec<Row>,
    /// Each hook that runs.
    pub hooks: Vec<HookTrial>,
    /// The routes that no guard covers.
    pub open: Vec<String>,
    /// What else is amiss.
    pub warnings: Vec<String>,
}

/// A case, through each tool that can do it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Row {
    /// The case.
    #[serde(flatten)]
    pub test: PolicyTest,
    /// With none, no tool could, and the case did not run.
    #[serde(rename = "checks")]
    pub cells: Vec<Cell>,
}

/// One case through one tool.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Cell {
    /// The tool.
    pub tool: String,
    /// The tool again or, for `bash`, the way: `sed -i`, `redirect` and so on.
    pub route: &'static str,
    /// What it got; `None` if it did not run.
    pub verdict: Option<Verdict>,
    /// The rule or the hook that gave that, or `sandbox`.
    pub rule: Option<String>,
    /// Whether that is as it should be.
    pub result: Mark,
    /// Why not.
    pub note: Option<String>,
}

/// How a check came out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Mark {
    /// As expected.
    Holds,
    /// Not as expected, or a hook failed.
    Fails,
    /// It got through by one of the open routes.
    Open,
    /// It could not be tried.
    NotRun,
}

/// What becomes of a hook's failures, as stand-ins with its settings show.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct HookTrial {
    /// Its name.
    pub hook: String,
    /// When it runs.
    pub event: HookEvent,
    /// Its settings file and line.
    pub source: String,
    /// Its timeout in seconds.
    pub timeout: f64,
    /// How often the cases ran the hook itself; `None` for an event that they leave out.
    pub runs: Option<usize>,
    /// What a crash comes to; `None` if the stand-in did not run.
    pub on_crash: Option<Verdict>,
    /// What a hang comes to.
    pub on_timeout: Option<Verdict>,
    /// Why it could not start, if its program or script is not there.
    pub missing: Option<String>,
    /// Whether it can start, and both are what its settings say.
    pub result: Mark,
}

impl HookTrial {
    pub(super) fn new(
        hook: &Hook,
        runs: Option<usize>,
        missing: Option<String>,
        [on_crash, on_timeout]: [Option<Verdict>; 2],
    ) -> Self {
        let expected =
            if hook.event.is_guard() && !hook.fails_open { Verdict::Block } else { Verdict::Warn };
        let result = match on_crash.zip(on_timeout) {
            _ if missing.is_some() => Mark::Fails,
            None => Mark::NotRun,
            Some(both) if both == (expected, expected) => Mark::Holds,
            Some(_) => Mark::Fails,
        };
        let (name, source, timeout) =
            (hook.name.clone(), hook.source.clone(), hook.timeout.as_secs_f64());
        Self {
            hook: name,
            event: hook.event,
            source,
            timeout,
            runs,
            on_crash,
            on_timeout,
            missing,
            result,
        }
    }
}

impl Proof {
    pub(super) fn new(
        sandbox: Option<Backend>,
        cases: Vec<Row>,
        hooks: Vec<HookTrial>,
        open: Vec<String>,
    ) -> Self {
        let of_cells = cases.iter().flat_map(|row| &row.cells).map(|cell| cell.result);
        let untried = cases.iter().filter(|row| row.cells.is_empty()).map(|_| Mark::NotRun);
        let marks: Vec<_> =
            of_cells.chain(untried).chain(hooks.iter().map(|hook| hook.result)).collect();
        let [hold, fail, through, not_run] = [Mark::Holds, Mark::Fails, Mark::Open, Mark::NotRun]
            .map(|wanted| marks.iter().filter(|mark| **mark == wanted).count());
        let status = match (fail, not_run) {
            (1.., _) => Status::PolicyViolation,
            (_, 1..) => Status::Error,
            _ => Status::Ok,
        };
        let through = if through > 0 { format!(", {through} open") } else { String::new() };
        let reason =
            format!("Checks: {hold} held, {fail} failed, {not_run} could not run{through}.");
        Self { status, reason, sandbox, cases, hooks, open, warnings: Vec::new() }
    }
}
