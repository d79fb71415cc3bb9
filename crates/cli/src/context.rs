//! `toprope context`.

use std::process::ExitCode;

use toprope_agent_core::{Report, Status, Window};

use crate::flags::ContextFlags;
use crate::invocation::{Failure, Invocation, usage};
use crate::process;

pub(crate) async fn context(
    invocation: &Invocation,
    flags: &ContextFlags,
) -> Result<ExitCode, Failure> {
    let Invocation { config, environment, output, cancel, .. } = invocation;
    let project = invocation.project()?;
    let read = async {
        match flags.task_file.clone().filter(|path| path != "-") {
            Some(path) => process::task_in(path).await,
            None => process::task(flags.task.as_deref()).await,
        }
    };
    let task = cancel.run_until_cancelled(read).await;
    let task = task.ok_or_else(|| Report::new(Status::Cancelled, "cancelled"))?.map_err(usage)?;
    let window = match toprope_agent_core::choice(config).known_window(environment) {
        Window::Tokens(tokens) => Some(tokens),
        // With no model in view, the preview is for a large one.
        Window::NoModel => Some(u64::MAX),
        _ => None,
    };
    let mut preview = project.context(&task, window)?;
    output.warn_all(&preview.warnings);
    preview.warnings = output.take_warnings();
    Ok(output.print_data(&preview, || toprope_ui::preview(&preview), Status::Ok))
}
