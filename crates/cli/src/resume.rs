//! `--resume-id`, `toprope approve` and `toprope deny`.

use std::process::ExitCode;

use toprope_agent_core::store::{Error, Kind, Standing, State};
use toprope_agent_core::{Decision, Report, Status};
use toprope_config::Format;

use crate::flags::DecisionFlags;
use crate::invocation::{Failure, Invocation, usage};
use crate::{exec, process, run};

pub(crate) async fn resume(
    invocation: &Invocation,
    id: &str,
    task: Option<&str>,
) -> Result<ExitCode, Failure> {
    let store = invocation.store()?;
    let stored = store.run(id)?;
    match (stored.kind, task) {
        (Kind::Run, _) => {
            let invocation = invocation.resuming(&store, &stored)?;
            run::run(&invocation, Some(&stored.run_id), task).await
        }
        (Kind::Exec, None) => {
            let report =
                resume_exec(&invocation.resuming(&store, &stored)?, &stored.run_id).await?;
            Ok(exec::finish(report, &invocation.output))
        }
        (kind, _) => Err(usage(format!(
            "{} is from `toprope {kind}`, which has no model to go on with. Start a new run.",
            stored.run_id
        ))),
    }
}

/// As text, what the command printed is shown only if it ran in this process.
async fn resume_exec(invocation: &Invocation, id: &str) -> Result<Report, Failure> {
    let output = &invocation.output;
    let mut report = invocation
        .project()?
        .events(exec::events(output))
        .resume_exec(id, process::piped_input())
        .await;
    if output.format == Format::Text {
        let printed = if report.sandbox.is_some() { &report.output } else { "" };
        report.output =
            format!("{printed}{}", report.diff.as_deref().unwrap_or_default()).trim_end().into();
    }
    Ok(report)
}

pub(crate) async fn decide(
    invocation: &Invocation,
    flags: &DecisionFlags,
    approved: bool,
) -> Result<ExitCode, Failure> {
    let Invocation { environment, output, .. } = invocation;
    let (store, mut person) = (invocation.store()?, toprope_config::person(environment));
    person.by = flags.by.clone().filter(|name| !name.trim().is_empty()).unwrap_or(person.by);
    let mut decision = Decision::new(&flags.id, approved, person);
    decision.reason = flags.reason.clone().filter(|reason| !reason.trim().is_empty());
    let wanted = if approved { Standing::Approved } else { Standing::Denied };
    let request = match toprope_agent_core::decide(&store, decision, environment) {
        // To say the same again is no mistake, and finishes an exec that was cut short.
        Err(error @ Error::Answered(_)) => {
            Some(store.request(&flags.id)?).filter(|it| it.status == wanted).ok_or(error)?
        }
        decided => decided?,
    };
    let stored = store.run(&request.run_id)?;
    // A run that is at its prompt takes the decision from the queue.
    if request.kind != Kind::Exec || stored.state == State::Running {
        let hints = Some(&output.hints)
            .filter(|_| stored.state != State::Running && stored.kind == Kind::Run);
        return Ok(output.print_data(
            &request,
            || toprope_ui::decided(&request, hints),
            Status::Ok,
        ));
    }
    let here = Invocation { root: None, ..invocation.clone() };
    let mut report = resume_exec(&here.resuming(&store, &stored)?, &stored.run_id).await?;
    // The exit code says whether the decision was carried out, and not how the command had ended.
    let is_done = match report.refused.last() {
        Some(refusal) => !approved && refusal.rule == "denied",
        None => {
            report.status == Status::Error
                && report.exit_code.is_some()
                && !report.changes.is_empty()
        }
    };
    if is_done {
        report.status = Status::Ok;
    }
    if output.format == Format::Text {
        report.output =
            [report.output, toprope_ui::decided(&request, None)].join("\n").trim_start().into();
    }
    Ok(output.finish(report))
}
