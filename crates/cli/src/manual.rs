//! `toprope completions` and `toprope man`, which are made from the flags' own definitions.

use std::path::Path;
use std::process::ExitCode;

use clap::{Command, CommandFactory};
use clap_complete::Shell;
use clap_mangen::Man;
use toprope_agent_core::{Report, Status};

use crate::files;
use crate::flags::{CHAT, Cli};
use crate::invocation::{Failure, Invocation};

fn command(invocation: &Invocation) -> Command {
    let program = invocation.own.as_ref().map_or("toprope", |own| &own.program);
    Cli::command().name(program.to_owned()).disable_help_subcommand(true)
}

fn print(invocation: &Invocation, text: &[u8]) -> ExitCode {
    invocation.output.print_text(String::from_utf8_lossy(text).trim_end())
}

pub(crate) fn completions(invocation: &Invocation, shell: Shell) -> ExitCode {
    let (command, mut script) = (command(invocation), Vec::new());
    // With no command, the flags are those of a conversation.
    let flags = Vec::from_iter(
        command.find_subcommand(CHAT).into_iter().flat_map(Command::get_arguments).cloned(),
    );
    let name = command.get_name().to_owned();
    clap_complete::generate(shell, &mut command.args(flags), name, &mut script);
    print(invocation, &script)
}

pub(crate) fn man(invocation: &Invocation, folder: Option<&Path>) -> Result<ExitCode, Failure> {
    let (mut top, mut count) = (command(invocation), 0);
    top.build();
    let mut commands = vec![&top];
    while let Some(command) = commands.pop() {
        let (man, mut page) = (Man::new(command.clone()), Vec::new());
        man.render(&mut page).map_err(|error| Report::new(Status::Error, error))?;
        let Some(folder) = folder else { return Ok(print(invocation, &page)) };
        files::write(&folder.join(man.get_filename()), &page)?;
        commands.extend(command.get_subcommands());
        count += 1;
    }
    let folder = folder.unwrap_or(".".as_ref()).display();
    Ok(print(invocation, format!("Wrote {count} pages to {folder}.").as_bytes()))
}
