//! `toprope run`: finds the task and the model, and starts the agent.

use toprope_agent_core::{
    Agent, CancellationToken, Choice, ChoiceError, Options, Project, Report, Status,
};
use toprope_config::Config;
use toprope_types::Environment;

use crate::flags::RunFlags;
use crate::process;

/// Why the run never started.
struct NotStarted(Status, String);

fn usage(reason: impl ToString) -> NotStarted {
    NotStarted(Status::Usage, reason.to_string())
}

pub(crate) async fn run(
    project: Project,
    flags: &RunFlags,
    config: &Config,
    environment: &Environment,
    cancel: &CancellationToken,
) -> Report {
    let prepare = async {
        let task = process::task(flags.task.as_deref()).await.map_err(usage)?;
        Ok((agent(project, config, environment).await?, task))
    };
    match cancel.run_until_cancelled(tokio::time::timeout(config.limits.time, prepare)).await {
        Some(Ok(Ok((agent, task)))) => agent.run(&task).await,
        Some(Ok(Err(NotStarted(status, reason)))) => Report::new(status, reason),
        Some(Err(_)) => Report::new(
            Status::Timeout,
            "the time ran out before the run began. Is a pipe still open?",
        ),
        None => Report::new(Status::Cancelled, "cancelled before the run began"),
    }
}

async fn agent(
    project: Project,
    config: &Config,
    environment: &Environment,
) -> Result<Agent, NotStarted> {
    let mut options = Options::from(config);
    if let Some(path) = config.settings.result.output_schema.clone() {
        // The file may be a pipe that never ends.
        let schema = tokio::task::spawn_blocking(move || toprope_config::read_json(&path)).await;
        options.output_schema = Some(schema.map_err(usage)?.map_err(usage)?);
    }
    let model = choice(config).connect(environment).await.map_err(|error| match error {
        ChoiceError::Server(reason) => NotStarted(Status::ProviderError, reason),
        _ => usage(error),
    })?;
    Ok(project.options(options).agent(model))
}

pub(crate) fn choice(config: &Config) -> Choice {
    let (wanted, mut choice) = (config.settings.model.clone(), Choice::default());
    (choice.model, choice.base_url) = (wanted.model, wanted.base_url);
    (choice.temperature, choice.max_output_tokens) = (wanted.temperature, wanted.max_output_tokens);
    (choice.extra_body, choice.window) =
        (wanted.extra_body.unwrap_or_default(), wanted.context_window);
    choice.silence = wanted.model_timeout.map_or(choice.silence, |time| time.0);
    choice
}
