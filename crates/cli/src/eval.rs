//! `toprope eval`: gives an evaluation its agents, and prints its results.

mod agents;
mod flags;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde::Serialize;
use toprope_agent_core::store::Store;
use toprope_agent_core::{Options, Report, Status};
use toprope_config::Format;
use toprope_eval::{Error, Evaluation, Plan, Results, Solver, Suite, Update};
use toprope_ui::EvalProgress;

use self::agents::Agents;
pub(crate) use self::flags::EvalFlags;
use self::flags::{EvalCommand, Exports};
use crate::invocation::{Failure, Invocation, usage};
use crate::process;

/// A line of `stream-json`.
#[derive(Serialize)]
struct Typed<'a, T> {
    r#type: &'static str,
    #[serde(flatten)]
    data: &'a T,
}

pub(crate) async fn eval(invocation: &Invocation, flags: &EvalFlags) -> Result<ExitCode, Failure> {
    let Some(EvalCommand::Merge(merge)) = &flags.command else {
        return Ok(report(invocation, &evaluate(invocation, flags).await?, &flags.exports));
    };
    let results = Results::merge(&merge.shards).map_err(failure)?;
    merge.out.iter().try_for_each(|out| results.save(out)).map_err(failure)?;
    Ok(report(invocation, &results, &merge.exports))
}

async fn evaluate(invocation: &Invocation, flags: &EvalFlags) -> Result<Results, Failure> {
    let invocation = agents::configure(invocation, flags.web)?;
    let Invocation { config, environment, output, cancel, .. } = &invocation;
    let path = flags.suite.as_deref().ok_or_else(|| usage("give a suite."))?;
    let Exports { junit, predictions } = &flags.exports;
    let database = config.settings.store.state_db.iter().flat_map(|path| Store::files(path));
    let reports = Vec::from_iter(junit.iter().chain(predictions).cloned().chain(database));
    let suite =
        Suite::load(path, flags.repos.as_deref(), &reports, environment).await.map_err(failure)?;
    let plan = Plan::new(&suite, &flags.task).map_err(failure)?.repeats(flags.repeats);
    let plan = flags.shard.into_iter().fold(plan, Plan::shard);
    let out = flags.out.clone().unwrap_or_else(|| default_out(&suite, flags));
    let solver = match flags.reference {
        true => Solver::Reference,
        false => {
            let agents = cancel.run_until_cancelled(Agents::connect(&invocation)).await;
            Solver::Agent(Box::new(agents.ok_or_else(|| failure(Error::Cancelled))??))
        }
    };
    let mut evaluation = Evaluation::new(suite, plan, solver, out.clone(), environment.clone());
    (evaluation.jobs, evaluation.keep) = (flags.jobs, flags.keep);
    (evaluation.options, evaluation.cancel) = (Options::from(config), cancel.clone());

    let mut progress =
        EvalProgress::new(output.screen.clone(), process::can_redraw_stderr(environment));
    let results = evaluation.run(|update| {
        progress.show(update);
        if let (Update::Ended(data), Format::StreamJson) = (update, output.format)
            && output.print_one(&Typed { r#type: "attempt", data }, String::new).is_err()
        {
            cancel.cancel();
        }
    });
    let results = results.await.map_err(failure)?;
    progress.finish(&out);
    Ok(results)
}

fn default_out(suite: &Suite, flags: &EvalFlags) -> PathBuf {
    let shard = flags.shard.map(|shard| format!("-{shard}").replace('/', "-of-"));
    let kind = if flags.reference { "-reference" } else { "" };
    Path::new("toprope-eval").join([suite.name(), kind, &shard.unwrap_or_default()].concat())
}

/// The figures are printed even if a file cannot be written.
fn report(invocation: &Invocation, results: &Results, to: &Exports) -> ExitCode {
    let (Invocation { output, cancel, .. }, mut summary) = (invocation, results.summary());
    let junit = to.junit.iter().try_for_each(|path| results.write_junit(path));
    let predictions = to.predictions.iter().try_for_each(|path| results.write_predictions(path));
    if let Err(error) = junit.and(predictions) {
        (summary.status, summary.reason) = (error.status(), error.to_string());
    } else if cancel.is_cancelled() && summary.status == Status::Error {
        summary.status = Status::Cancelled;
    }
    let code = match output.format {
        Format::StreamJson => output.print_data(
            &Typed { r#type: "result", data: &summary },
            String::new,
            summary.status,
        ),
        _ => output.print_data(&summary, || toprope_ui::eval_table(&summary), summary.status),
    };
    output.explain(&Report::new(summary.status, summary.reason));
    code
}

fn failure(error: Error) -> Failure {
    Report::new(error.status(), error).into()
}
