//! `toprope exec`: the command's streams and exit code are toprope's own.

use std::process::ExitCode;

use toprope_agent_core::{Command, Event, Events, Exec, Report, Status};
use toprope_config::Format;

use crate::flags::ExecFlags;
use crate::invocation::{Failure, Invocation};
use crate::output::Output;
use crate::process;

pub(crate) async fn exec(invocation: &Invocation, flags: &ExecFlags) -> Result<ExitCode, Failure> {
    let Invocation { output, cancel, .. } = invocation;
    let mut command = match &flags.words[..] {
        [line] if line.contains(|c: char| c.is_whitespace() || "|&;<>$`*".contains(c)) => {
            Command::shell(line)
        }
        words => Command::direct(words),
    };
    (command.variables, command.input) = (flags.env.clone(), process::piped_input());
    let is_text = output.format == Format::Text;
    command.live = is_text.then(|| process::live_output(cancel.clone())).flatten();
    let mut exec = Exec::new(command);
    (exec.dry_run, exec.allow_broken_syntax) = (flags.dry_run, flags.allow_broken_syntax);

    let mut report = invocation.project()?.events(events(output)).exec(exec).await;
    if is_text {
        report.output = report.diff.clone().unwrap_or_default().trim_end_matches('\n').to_owned();
    }
    Ok(finish(report, output))
}

/// The person knows the command, and sees its output.
pub(crate) fn events(output: &Output) -> Events {
    let (shown, is_text) = (output.events(), output.format == Format::Text);
    Events::new(move |event| {
        if !is_text || !matches!(event, Event::ToolCall(_) | Event::ToolResult { .. }) {
            shown.emit(event)
        }
    })
}

pub(crate) fn finish(report: Report, output: &Output) -> ExitCode {
    let own = report.exit_code.filter(|code| report.status == Status::Error && *code != 0);
    let code = output.finish(report);
    own.map_or(code, |own| u8::try_from(own).unwrap_or(u8::MAX).into())
}
