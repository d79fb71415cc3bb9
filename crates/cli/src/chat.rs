//! `toprope` with no command: a conversation in the terminal.

use std::process::ExitCode;

use toprope_agent_core::Trust;
use toprope_agent_core::store::RunFilter;
use toprope_ui::Chat;

use crate::flags::ChatFlags;
use crate::invocation::{Failure, Invocation, usage};
use crate::{output, process};

pub(crate) async fn chat(invocation: &Invocation, flags: &ChatFlags) -> Result<ExitCode, Failure> {
    let Invocation { config, environment, cancel, .. } = invocation;
    if config.flags.output != Default::default() || config.flags.result.output_schema.is_some() {
        return Err(usage("--json, --format and --output-schema are for `toprope run`."));
    } else if !process::is_at_terminal(environment) {
        return Err(usage(
            "a conversation needs a terminal. For one task, use `toprope run TASK`; see `toprope --help`.",
        ));
    }
    let stored = flags
        .resume_id
        .as_ref()
        .map(|id| Ok::<_, Failure>(invocation.store()?.run(id)?))
        .transpose()?;
    let root = invocation.root.clone().or(stored.as_ref().map(|run| run.root.clone()));
    let invocation = &invocation.at(&root.unwrap_or_else(|| invocation.root()))?;
    let mut chat = Chat::new(invocation.project()?.root().to_owned());
    chat.run_id = stored.map(|run| run.run_id);
    if flags.goes_on {
        let latest =
            invocation.store()?.runs(&RunFilter::conversations(Some(&chat.root), 1))?.pop();
        let missing = || {
            usage("this folder has no conversation to go on with. Start one without --continue.")
        };
        chat.run_id = Some(latest.ok_or_else(missing)?.run_id);
    }
    let may_ask = !invocation.config.settings.reach.trust;
    chat.trust =
        Trust::of(environment, &chat.root).ok().filter(|trust| may_ask && trust.is_undecided());
    (chat.has_colour, chat.hints) =
        (output::wants_colour(environment), invocation.output.hints.clone());
    process::end_with_terminal(cancel);
    chat.run(invocation, cancel).await.map(|()| ExitCode::SUCCESS)
}
