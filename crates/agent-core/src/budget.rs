//! Counts what a run uses, and stops it at its limits.

use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;
use toprope_types::{Limits, Status, Usage};

use crate::stop::Stop;

pub(crate) struct Budget {
    pub(crate) steps: u64,
    pub(crate) usage: Usage,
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
            limits: limits.clone(),
            started,
            by_user: by_user.clone(),
            cancel,
            _timer: timer,
        }
    }

    pub(crate) fn cancel(&self) -> &CancellationToken {
        &self.cancel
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
        match self.steps < self.limits.steps {
            true => Ok(()),
            false => Err(reached(Status::MaxSteps, self.limits.steps, "steps", "--max-steps")),
        }
    }

    pub(crate) fn take_request(&mut self) -> Result<(), Stop> {
        if self.usage.tokens() >= self.limits.tokens {
            return Err(reached(
                Status::BudgetExceeded,
                self.limits.tokens,
                "tokens",
                "--budget-tokens",
            ));
        }
        take(&mut self.usage.requests, self.limits.requests, "requests", "--max-requests")
    }

    pub(crate) fn take_tool_call(&mut self) -> Result<(), Stop> {
        self.check_time()?;
        take(&mut self.usage.tool_calls, self.limits.tool_calls, "tool calls", "--max-tool-calls")
    }
}

fn take(used: &mut u64, limit: u64, unit: &str, flag: &str) -> Result<(), Stop> {
    if *used >= limit {
        return Err(reached(Status::BudgetExceeded, limit, unit, flag));
    }
    *used += 1;
    Ok(())
}

fn reached(status: Status, limit: impl std::fmt::Display, unit: &str, flag: &str) -> Stop {
    Stop::new(
        status,
        format!("the run reached its limit of {limit} {unit}. Raise {flag}, or split the task."),
    )
}
