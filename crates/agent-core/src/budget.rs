//! Counts what a run uses, and stops it at its limits.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;
use toprope_models::Model;
use toprope_types::{Event, Limits, Status, Usage};

use crate::stop::Stop;

/// Ten costs of 0.1 add up to a little under 1.
const ROUNDING: f64 = 1e-9;

/// What a run had used at some point.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Used {
    steps: u64,
    usage: Usage,
}

pub(crate) struct Budget {
    pub(crate) steps: u64,
    pub(crate) usage: Usage,
    /// What had been used when the limits last began to count.
    floor: (u64, Usage),
    /// Whether a reply in this process came with no cost.
    has_unpriced: bool,
    /// The same for an earlier process.
    had_unpriced: bool,
    limits: Limits,
    started: Instant,
    by_user: CancellationToken,
    /// Fires with the user's token, and when the time is up.
    cancel: CancellationToken,
    _timer: AbortOnDropHandle<()>,
}

impl Budget {
    pub(crate) fn start(limits: &Limits, by_user: &CancellationToken) -> Self {
        let (started, cancel) = (Instant::now(), by_user.child_token());
        let (expiry, on_expiry) = (tokio::time::sleep(limits.time), cancel.clone());
        let timer = AbortOnDropHandle::new(tokio::spawn(async move {
            expiry.await;
            on_expiry.cancel();
        }));
        Self {
            steps: 0,
            usage: Usage::default(),
            floor: Default::default(),
            has_unpriced: false,
            had_unpriced: false,
            limits: limits.clone(),
            started,
            by_user: by_user.clone(),
            cancel,
            _timer: timer,
        }
    }

    /// Takes in a stored event. The counts go on over a pause or a crash, and time starts again.
    pub(crate) fn replay(&mut self, event: &Event) {
        match event {
            Event::Request { .. } => self.usage.requests += 1,
            Event::Reply { usage, .. } => {
                self.steps += 1;
                self.usage += *usage;
                self.had_unpriced |= usage.cost_usd.is_none();
            }
            Event::Summary { usage, .. } => self.usage += *usage,
            Event::ToolResult { .. } => self.usage.tool_calls += 1,
            Event::Task { .. }
            | Event::RunEnded { status: Status::BudgetExceeded | Status::MaxSteps, .. } => {
                self.renew()
            }
            _ => {}
        }
    }

    /// Lets the limits count from here: for a new task, or a run that is resumed at a limit.
    pub(crate) fn renew(&mut self) {
        self.floor = (self.steps, self.usage);
    }

    pub(crate) fn used(&self) -> Used {
        Used { steps: self.steps, usage: self.usage }
    }

    /// Which of `limits`, counted `since` a point, stands in the way of a call or else of a step.
    pub(crate) fn spent(
        &self,
        limits: &Limits,
        since: (Used, Instant),
        is_call: bool,
    ) -> Option<String> {
        let ((Used { steps, usage: then }, started), now) = (since, self.usage);
        let counts = [
            (is_call, now.tool_calls, then.tool_calls, limits.tool_calls, "tool calls"),
            (!is_call, self.steps, steps, limits.steps, "steps"),
            (!is_call, now.requests, then.requests, limits.requests, "requests"),
            (!is_call, now.tokens(), then.tokens(), limits.tokens, "tokens"),
        ];
        let count = counts
            .into_iter()
            .find(|(holds, now, then, limit, _)| *holds && now.saturating_sub(*then) >= *limit);
        let dollars = now.cost_usd.unwrap_or_default() - then.cost_usd.unwrap_or_default();
        let cost =
            limits.cost.filter(|limit| !is_call && dollars >= limit.get() * (1.0 - ROUNDING));
        let time = (started.elapsed() >= limits.time)
            .then(|| format!("{} seconds", limits.time.as_secs_f64()));
        count
            .map(|(.., limit, unit)| format!("{limit} {unit}"))
            .or(cost.map(|it| it.to_string()))
            .or(time)
    }

    pub(crate) fn cancel(&self) -> &CancellationToken {
        &self.cancel
    }

    /// The token for work that should still happen if the time is up already: then only the user
    /// can stop it.
    pub(crate) fn cancel_from_now(&self) -> &CancellationToken {
        if self.cancel.is_cancelled() { &self.by_user } else { &self.cancel }
    }

    fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    /// Stops a run that was cancelled or is out of time.
    pub(crate) fn check_time(&self) -> Result<(), Stop> {
        match self.cancel.is_cancelled() || self.elapsed() >= self.limits.time {
            true => Err(self.interruption()),
            false => Ok(()),
        }
    }

    /// Waits for `work`, unless the run is cancelled or out of time first.
    pub(crate) async fn wait<T>(&self, work: impl Future<Output = T>) -> Result<T, Stop> {
        self.cancel.run_until_cancelled(work).await.ok_or_else(|| self.interruption())
    }

    fn interruption(&self) -> Stop {
        match self.by_user.is_cancelled() {
            true => Stop::new(Status::Cancelled, "the run was cancelled"),
            false => {
                reached(Status::Timeout, self.limits.time.as_secs_f64(), "seconds", "--timeout")
            }
        }
    }

    pub(crate) fn check_step(&self) -> Result<(), Stop> {
        self.check_time()?;
        match self.steps - self.floor.0 < self.limits.steps {
            true => Ok(()),
            false => Err(reached(Status::MaxSteps, self.limits.steps, "steps", "--max-steps")),
        }
    }

    /// A limit on the cost is refused where it could not hold.
    pub(crate) fn check_price(
        &self,
        model: &dyn Model,
        share: Option<&Limits>,
    ) -> Result<(), Stop> {
        if self.limits.cost.or(share.and_then(|share| share.cost)).is_none() || model.is_priced() {
            return Ok(());
        }
        Err(Stop::usage(format!(
            "--max-cost needs the price of {name}, which is not known. Drop the limit, or put the \
             dollars for a million tokens in ~/.config/toprope/config.toml:\n  [models.{name:?}]\n  \
             price = {{ input = 1.00, cached_input = 0.10, output = 5.00 }}",
            name = model.name()
        )))
    }

    /// A warning if the limit on the cost misses a part of the run.
    pub(crate) fn doubt(&self) -> Option<String> {
        let warning =
            "Earlier replies of this run had no price, so --max-cost does not count them.";
        (self.had_unpriced && self.limits.cost.is_some()).then(|| warning.to_owned())
    }

    /// Counts what a reply used.
    pub(crate) fn spend(&mut self, usage: Usage) {
        self.usage += usage;
        self.has_unpriced |= usage.cost_usd.is_none();
    }

    /// Unlike the other limits it never counts anew: more money is spent only by raising it.
    fn check_cost(&self) -> Result<(), Stop> {
        let Some(limit) = self.limits.cost else { return Ok(()) };
        if self.usage.cost_usd.unwrap_or_default() >= limit.get() * (1.0 - ROUNDING) {
            Err(Stop::new(
                Status::BudgetExceeded,
                format!(
                    "the run reached its limit of {limit}. Resume it with a higher --max-cost."
                ),
            ))
        } else if self.has_unpriced {
            Err(Stop::new(
                Status::ProviderError,
                "a reply did not say what it cost, so --max-cost cannot hold. Give the model a \
                 price under [models] in the config, and resume the run.",
            ))
        } else {
            Ok(())
        }
    }

    pub(crate) fn take_request(&mut self) -> Result<(), Stop> {
        self.check_cost()?;
        let floor = self.floor.1;
        if self.usage.tokens() - floor.tokens() >= self.limits.tokens {
            return Err(reached(
                Status::BudgetExceeded,
                self.limits.tokens,
                "tokens",
                "--budget-tokens",
            ));
        }
        take(
            (&mut self.usage.requests, floor.requests),
            self.limits.requests,
            "requests",
            "--max-requests",
        )
    }

    /// How many may follow the one that was taken last.
    pub(crate) fn tool_calls_left(&self) -> u64 {
        self.limits.tool_calls.saturating_sub(self.usage.tool_calls - self.floor.1.tool_calls)
    }

    pub(crate) fn take_tool_call(&mut self) -> Result<(), Stop> {
        self.check_time()?;
        take(
            (&mut self.usage.tool_calls, self.floor.1.tool_calls),
            self.limits.tool_calls,
            "tool calls",
            "--max-tool-calls",
        )
    }
}

fn take((used, floor): (&mut u64, u64), limit: u64, unit: &str, flag: &str) -> Result<(), Stop> {
    if *used - floor >= limit {
        return Err(reached(Status::BudgetExceeded, limit, unit, flag));
    }
    *used += 1;
    Ok(())
}

fn reached(status: Status, limit: impl std::fmt::Display, unit: &str, flag: &str) -> Stop {
    Stop::new(
        status,
        format!("the run reached its limit of {limit} {unit}. Resume it, or raise {flag}."),
    )
}

#[cfg(test)]
mod tests {
    use toprope_models::Choice;
    use toprope_types::Environment;

    use super::*;
    use crate::Agent;

    #[tokio::test]
    async fn a_library_run_with_a_cost_limit_needs_a_price() {
        let home = tempfile::tempdir().unwrap();
        let environment = Environment::from_iter([("HOME", home.path().to_str().unwrap())]);
        let cancel = CancellationToken::new();
        // So the run that may start sends nothing.
        cancel.cancel();
        for (name, status) in [("openai/new", Status::Usage), ("openai/gpt-4o", Status::Cancelled)]
        {
            let (mut choice, root) = (Choice::named(name), tempfile::tempdir().unwrap());
            choice.base_url = Some("localhost:0".into());
            let agent = Agent::builder(root.path())
                .unwrap()
                .model(choice.connect(&environment).await.unwrap());
            let agent = agent.options(|options| options.limits.cost = "1".parse().ok());
            let agent = agent.environment(environment.clone()).cancel_on(cancel.clone());
            let report = agent.build().unwrap().run("task").await;
            assert_eq!(report.status, status, "{}", report.reason);
        }
    }
}
