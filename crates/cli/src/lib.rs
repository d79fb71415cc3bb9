//! toprope's command line: flags in, exit code out. A program can have it for an agent of its own:
//!
//! ```no_run
//! use toprope_agent_core::{Agent, Definition};
//!
//! fn main() -> Result<std::process::ExitCode, toprope_agent_core::Error> {
//!     let mut definition = Definition::new("scribe", "writes docs.");
//!     definition.instructions = Some("You document code, and never change what it does.".into());
//!     Ok(toprope::main_with(Agent::builder(".")?.definition(definition).build()?))
//! }
//! ```

#![forbid(unsafe_code)]

mod chat;
mod check;
mod context;
mod doctor;
mod eval;
mod exec;
mod files;
mod flags;
mod hook;
mod host;
mod init;
mod invocation;
mod logging;
mod look;
mod manual;
mod metrics;
mod output;
mod parts;
mod policy;
mod process;
mod resume;
mod run;
mod serve;
mod trust;
mod undo;

use std::path::Path;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches};
use toprope_agent_core::{Agent, CancellationToken, Report, Status};
use toprope_config::{Config, Format};
use toprope_ui::Hints;

use crate::flags::{Cli, Command};
use crate::invocation::{Failure, Invocation, Own};
use crate::output::Output;

/// Does what this process's arguments say, and gives its exit code. It takes over SIGINT, SIGTERM and
/// the standard streams, and starts a Tokio runtime, so it must not be called inside one.
pub fn main() -> ExitCode {
    start(None)
}

/// The same, and `run` starts `agent` in place of the coding agent. Flags and config files apply as
/// [`Builder::config`](toprope_agent_core::Builder::config) says. `--root` and `--model` replace its own.
pub fn main_with(agent: Agent) -> ExitCode {
    start(Some(Own { agent, program: process::name() }))
}

fn start(own: Option<Own>) -> ExitCode {
    let (arguments, environment) =
        (flags::with_command(process::arguments()), toprope_config::environment());
    let cancel = CancellationToken::new();
    let program = own.as_ref().map_or("toprope", |own| &own.program);
    let parsed = Cli::command().name(program.to_owned()).try_get_matches_from(&arguments);
    let Cli { root, store, command } = match parsed.and_then(|it| Cli::from_arg_matches(&it)) {
        Ok(cli) => cli,
        Err(error) => {
            _ = error.print();
            if !error.use_stderr() {
                return ExitCode::SUCCESS;
            }
            let message = error.to_string();
            let first_paragraph =
                message.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
            let output = Output::new(flags::guess_format(&arguments), &environment, cancel);
            return output.print_result(&Report::new(Status::Usage, first_paragraph));
        }
    };
    let _logging = logging::Logging::start(&environment, &command);
    let mut flags = command.settings();
    flags.store = store;
    // No file chooses another agent for a program that has its own.
    flags.model.coding |= own.is_some() && flags.model.agent.is_none();
    let home = own.as_ref().map_or(Path::new("."), |own| own.agent.project().root());
    let load = || Config::load(&environment, root.as_deref().unwrap_or(home), &flags);
    let config = match command {
        Command::Init(_)
        | Command::Trust(_)
        | Command::Eval(_)
        | Command::Acp(_)
        | Command::Hook(_)
        | Command::Completions { .. }
        | Command::Man { .. } => Ok(Config::of_flags(&flags)),
        // No mistake in a file may stand in the way of taking a run back.
        Command::Undo(_) => {
            let mut config = Config::of_flags(&flags);
            config.settings.store = load().map_or(config.settings.store, |all| all.settings.store);
            Ok(config)
        }
        _ => load(),
    };
    let format = config.as_ref().map_or(&flags, |config| &config.settings).output.format();
    let format = if command.has_own_format() { Format::Text } else { format };
    let mut output = Output::new(format, &environment, cancel.clone());
    let config = match config {
        Ok(config) => config,
        Err(error) => return output.finish(Report::new(Status::Usage, error)),
    };
    let database = config.settings.store.state_db.as_deref().map(toprope_config::real_path);
    output.hints = Hints::new(program, database.as_deref());
    let environment = environment.with_keys(config.catalog.key_variables());
    let invocation = Invocation { root, config, environment, output, cancel, own };
    let Invocation { output, cancel, .. } = &invocation;
    match process::block_on(cancel, dispatch(&invocation, &command)) {
        Ok(Ok(code)) => code,
        Ok(Err(report)) => output.finish(*report),
        Err(error) => {
            // Only exit code 2, that of `Usage`, keeps another agent from making its call.
            let status =
                if matches!(command, Command::Hook(_)) { Status::Usage } else { Status::Error };
            output.finish(Report::new(status, format!("cannot start: {error}")))
        }
    }
}

async fn dispatch(invocation: &Invocation, command: &Command) -> Result<ExitCode, Failure> {
    // What is about a stored run has nothing to do with the folder that it is typed in, and a
    // conversation warns for itself.
    if command.resume_id().is_none()
        && !matches!(
            command,
            Command::Chat(_)
                | Command::Look(_)
                | Command::Metrics(_)
                | Command::Approve(_)
                | Command::Deny(_)
        )
    {
        invocation.output.warn_all(&invocation.config.warnings);
    }
    if let Some(id) = command.resume_id() {
        let task = if let Command::Run(flags) = command { flags.task.as_deref() } else { None };
        return resume::resume(invocation, id, task).await;
    }
    match command {
        Command::Chat(flags) => chat::chat(invocation, flags).await,
        Command::Run(flags) => run::run(invocation, None, flags.task.as_deref()).await,
        Command::Exec(flags) => exec::exec(invocation, flags).await,
        Command::Undo(flags) => undo::undo(invocation, flags),
        Command::Look(command) => look::look(invocation, command),
        Command::Approve(flags) => resume::decide(invocation, flags, true).await,
        Command::Deny(flags) => resume::decide(invocation, flags, false).await,
        Command::Check(flags) => check::check(invocation, &flags.inputs),
        Command::Context(flags) => context::context(invocation, flags).await,
        Command::Init(flags) => init::init(invocation, flags),
        Command::Trust(flags) => trust::trust(invocation, flags),
        Command::Policy(_) => policy::test(invocation).await,
        Command::Eval(flags) => eval::eval(invocation, flags).await,
        Command::Metrics(flags) => metrics::metrics(invocation, flags).await,
        Command::Doctor(_) => doctor::doctor(invocation).await,
        Command::Acp(_) => serve::acp(invocation).await,
        Command::Mcp(_) => serve::mcp(invocation).await,
        Command::Hook(_) => Ok(hook::hook(invocation).await),
        Command::Completions { shell } => Ok(manual::completions(invocation, *shell)),
        Command::Man { out } => manual::man(invocation, out.as_deref()),
    }
}
