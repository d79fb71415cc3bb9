//! Runs checks in the sandbox, since they run the model's code.

use std::time::Duration;

use toprope_agent_core::{Approval, Command, Exec, Options};
use toprope_types::{Reason, Report};

use super::bench::{Bench, Place};
use crate::suite::Check;
use crate::{Error, Record, files};

impl Bench {
    /// Puts the check's files in, and runs it. Gives why it failed, if it did.
    pub(super) async fn check(
        &self,
        check: &Check,
        place: &Place,
        record: &mut Record,
    ) -> Result<Option<String>, Error> {
        check.files.iter().try_for_each(|files| files::lay_over(files, &place.root, &[]))?;
        let report = self.exec(&check.command, check.timeout, place).await?;
        record.check_output = report.output;
        let limit = report.refused.iter().find(|refusal| refusal.reason == Reason::ResourceLimit);
        match (limit, report.exit_code, report.refused.first()) {
            (Some(limit), ..) => Ok(Some(format!("the check was stopped by {}", limit.rule))),
            (_, Some(0), _) => Ok(None),
            (_, Some(code), _) => Ok(Some(format!("the check exited with {code}"))),
            (.., Some(refusal)) => {
                Err(Error::Usage(format!("the check was refused: {}", refusal.message)))
            }
            _ => Err(Error::Machine(format!("the check did not run: {}", report.reason))),
        }
    }

    /// Runs `script` with no hook, with none of the agent's state, and with its changes dropped.
    pub(super) async fn exec(
        &self,
        script: &str,
        time: Option<Duration>,
        place: &Place,
    ) -> Result<Report, Error> {
        let (given, mut options) = (self.evaluation.options.clone(), Options::default());
        (options.sandbox, options.expose, options.limits) =
            (given.sandbox, given.expose, given.limits);
        (options.allow_hosts, options.no_net) = (given.allow_hosts, given.no_net);
        options.approval = Approval::Auto;
        if let Some(time) = time {
            options.limits.command.time = time;
            options.limits.by_program.values_mut().for_each(|limits| limits.time = time);
        }
        let mut exec = Exec::new(Command::shell(script));
        (exec.dry_run, exec.allow_broken_syntax) = (true, true);
        let report = self.project(place, "check")?.options(options).exec(exec).await;
        match self.evaluation.cancel.is_cancelled() {
            true => Err(Error::Cancelled),
            false => Ok(report),
        }
    }
}
