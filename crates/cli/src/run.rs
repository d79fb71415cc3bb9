//! `toprope run`: wires the flags to an agent.

use std::path::Path;

use toprope_agent_core::{Agent, CancellationToken, ChoiceError, Report, Status, coding_agent};
use toprope_config::Settings;
use toprope_types::Environment;
use toprope_ui::Prompt;

use crate::flags::RunFlags;
use crate::output::Output;
use crate::process;

/// Why the run never started.
struct NotStarted(Status, String);

fn usage(reason: impl ToString) -> NotStarted {
    NotStarted(Status::Usage, reason.to_string())
}

pub(crate) async fn run(
    root: &Path,
    flags: &RunFlags,
    environment: Environment,
    output: &Output,
    cancel: &CancellationToken,
) -> Report {
    let prepare = async {
        let task = match flags.task.as_deref() {
            None | Some("-") => process::piped_task().await.map_err(usage)?,
            Some(task) => task.to_owned(),
        };
        Ok((agent(root, flags, environment, output).await?, task))
    };
    match cancel
        .run_until_cancelled(tokio::time::timeout(flags.options().limits.time, prepare))
        .await
    {
        Some(Ok(Ok((agent, task)))) => agent.cancel_on(cancel.clone()).run(&task).await,
        Some(Ok(Err(NotStarted(status, reason)))) => Report::new(status, reason),
        Some(Err(_)) => Report::new(
            Status::Timeout,
            "the time ran out before the run began. Is a pipe still open?",
        ),
        None => Report::new(Status::Cancelled, "cancelled before the run began"),
    }
}

async fn agent(
    root: &Path,
    flags: &RunFlags,
    environment: Environment,
    output: &Output,
) -> Result<Agent, NotStarted> {
    let mut options = flags.options();
    if let Some(path) = flags.result.output_schema.clone() {
        // The file may be a pipe that never ends.
        let schema = tokio::task::spawn_blocking(move || toprope_config::read_json(&path)).await;
        options.output_schema = Some(schema.map_err(usage)?.map_err(usage)?);
    }

    let settings = Settings::load(&environment, root, flags.reach.trust).map_err(usage)?;
    let settings = settings.overridden(flags.model.model.clone(), flags.model.base_url.clone());
    settings.warnings.into_iter().for_each(|warning| output.warn(warning));
    let mut choice = flags.choice();
    (choice.model, choice.base_url) = (settings.model, settings.base_url);
    let model = choice.connect(&environment).await.map_err(|error| match error {
        ChoiceError::Server(reason) => NotStarted(Status::ProviderError, reason),
        _ => usage(error),
    })?;

    let agent = coding_agent(root, model)
        .map_err(usage)?
        .options(options)
        .environment(environment)
        .events(output.events());
    Ok(match process::keyboard() {
        Some(keyboard) => agent.approver(Prompt::new(output.screen.clone(), keyboard)),
        None => agent,
    })
}
