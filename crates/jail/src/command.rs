//! What to run, and what came of it.

use std::fs::File;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc::Sender;
use toprope_types::{CommandLimits, Limit, quote};

use crate::Network;

/// A command that starts in the workspace root.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Command {
    pub(crate) program: Program,
    /// Its bounds.
    pub limits: CommandLimits,
    /// The names of the host's variables that it gets, besides the few that every command does.
    pub variables: Vec<String>,
    /// Where its output goes as it comes.
    pub live: Option<Live>,
    /// What it reads. With none, its input is at its end.
    pub input: Option<Arc<File>>,
    /// Its way out, if it has one.
    pub network: Option<Network>,
}

#[derive(Clone, Debug)]
pub(crate) enum Program {
    Script(String),
    Direct(Vec<String>),
}

/// One of a command's two outputs. There will be no third.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    /// Standard output.
    Out,
    /// Standard error.
    Err,
}

/// A reader of a command's output, with secrets removed. While it is slow, the command waits.
#[derive(Clone, Debug)]
pub struct Live {
    pub(crate) sender: Sender<(Stream, Vec<u8>)>,
    pub(crate) is_terminal: [bool; 2],
    pub(crate) is_split: bool,
}

/// How a command ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum End {
    /// It exited with this code.
    Exited(i32),
    /// This signal ended it.
    Signalled(i32),
    /// It was killed at this limit.
    Stopped(Limit),
    /// It was killed on request.
    Cancelled,
}

/// A command that has ended, with every process that it started.
#[derive(Debug)]
#[non_exhaustive]
pub struct Finished {
    /// How.
    pub end: End,
    /// Standard output and error as plain text without secrets: at most the first 4 KiB and the
    /// last 12 KiB.
    pub output: String,
    /// How long it ran.
    pub elapsed: Duration,
    /// Where the sandbox is the likely cause of a failure, with the setting that lifts it.
    pub hints: Vec<String>,
    /// The git commands that ran, however deep in scripts, as git itself reported them.
    pub git_commands: Vec<String>,
}

impl Command {
    /// A script for Bash, which reads no profile.
    pub fn shell(script: &str) -> Self {
        Self::new(Program::Script(script.to_owned()))
    }

    /// A program with its arguments. No shell reads them.
    pub fn direct(argv: &[String]) -> Self {
        Self::new(Program::Direct(argv.to_vec()))
    }

    fn new(program: Program) -> Self {
        Self {
            program,
            limits: CommandLimits::default(),
            variables: Vec::new(),
            live: None,
            input: None,
            network: None,
        }
    }

    /// A script for Bash, with the limits, the variables, the streams and the network of this command.
    pub fn with_script(&self, script: &str) -> Self {
        Self { program: Program::Script(script.to_owned()), ..self.clone() }
    }

    /// Its words, if no shell reads them.
    pub fn words(&self) -> Option<&[String]> {
        match &self.program {
            Program::Script(_) => None,
            Program::Direct(argv) => Some(argv),
        }
    }

    /// The shell command that does the same.
    pub fn text(&self) -> String {
        match &self.program {
            Program::Script(script) => script.clone(),
            Program::Direct(argv) => quote(argv),
        }
    }

    #[cfg(target_os = "linux")]
    pub(crate) fn argv(&self) -> Vec<String> {
        match &self.program {
            Program::Script(script) => {
                ["bash", "--noprofile", "--norc", "-c", "--", script].map(str::to_owned).into()
            }
            Program::Direct(argv) => argv.clone(),
        }
    }
}

impl Live {
    /// Sends each piece to `sender`. A stream for which `is_terminal` holds loses its escapes.
    pub fn new(sender: Sender<(Stream, Vec<u8>)>, is_terminal: impl Fn(Stream) -> bool) -> Self {
        Self { sender, is_terminal: [Stream::Out, Stream::Err].map(is_terminal), is_split: true }
    }

    /// Sends both streams as [`Stream::Out`], in their exact order and without their escapes.
    pub fn merged(sender: Sender<(Stream, Vec<u8>)>) -> Self {
        Self { sender, is_terminal: [true; 2], is_split: false }
    }
}
