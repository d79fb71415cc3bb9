//! The answer or the JSON on stdout, and everything else on stderr.
#![expect(clippy::disallowed_methods, reason = "terminal: the process's own streams")]

use std::io::{self, ErrorKind, IsTerminal, Write};
use std::process::ExitCode;
use std::sync::{Arc, Mutex, PoisonError};

use serde::Serialize;
use toprope_agent_core::{CancellationToken, Event, Events, Report, Status};
use toprope_config::Format;
use toprope_types::Environment;
use toprope_ui::{Hints, Progress, Screen, inert};

#[derive(Clone)]
pub(crate) struct Output {
    pub(crate) format: Format,
    pub(crate) screen: Screen,
    pub(crate) hints: Hints,
    progress: Arc<Progress>,
    /// Warnings from before the run, which belong in its result too.
    warnings: Arc<Mutex<Vec<String>>>,
    cancel: CancellationToken,
    /// Who has the events in place of stderr.
    listener: Option<Events>,
}

/// The last line of `stream-json`.
#[derive(Serialize)]
#[serde(tag = "type", rename = "result")]
struct ResultEvent<'a> {
    #[serde(flatten)]
    report: &'a Report,
}

impl Output {
    pub(crate) fn new(
        format: Format,
        environment: &Environment,
        cancel: CancellationToken,
    ) -> Self {
        let screen =
            Screen::new(io::stderr(), wants_colour(environment) && io::stderr().is_terminal());
        Self {
            format,
            progress: Arc::new(Progress::new(screen.clone())),
            screen,
            hints: Hints::default(),
            warnings: Arc::default(),
            cancel,
            listener: None,
        }
    }

    /// One whose events and warnings go to `listener` alone.
    pub(crate) fn redirected(&self, listener: Events) -> Self {
        Self { listener: Some(listener), warnings: Arc::default(), ..self.clone() }
    }

    pub(crate) fn events(&self) -> Events {
        let output = self.clone();
        Events::new(move |event| output.show(event))
    }

    pub(crate) fn warn(&self, message: String) {
        self.show(&Event::Warning { message: message.clone() });
        self.warnings.lock().unwrap_or_else(PoisonError::into_inner).push(message);
    }

    pub(crate) fn warn_all(&self, messages: &[String]) {
        messages.iter().for_each(|message| self.warn(message.clone()));
    }

    /// A run whose events nobody reads any more is cancelled.
    fn show(&self, event: &Event) {
        if let Some(listener) = &self.listener {
            return listener.emit(event);
        }
        self.progress.show(event);
        if self.format == Format::StreamJson && print_json(event).is_err() {
            self.cancel.cancel();
        }
    }

    pub(crate) fn take_warnings(&self) -> Vec<String> {
        std::mem::take(&mut self.warnings.lock().unwrap_or_else(PoisonError::into_inner))
    }

    pub(crate) fn finish(&self, mut report: Report) -> ExitCode {
        report.warnings.splice(..0, self.take_warnings());
        self.progress.finish(&report, &self.hints);
        self.print_result(&report)
    }

    /// Says on stderr why `report` is not ok, if it is not.
    pub(crate) fn explain(&self, report: &Report) {
        self.progress.finish(report, &self.hints);
    }

    pub(crate) fn print_result(&self, report: &Report) -> ExitCode {
        match self.format {
            Format::StreamJson => {
                self.print_data(&ResultEvent { report }, String::new, report.status)
            }
            _ => self.print_data(report, || &report.output, report.status),
        }
    }

    /// Prints `data` or `text`, whichever the format asks for.
    pub(crate) fn print_data<T: AsRef<str>>(
        &self,
        data: &impl Serialize,
        text: impl FnOnce() -> T,
        status: Status,
    ) -> ExitCode {
        self.print_lines(&[data], text, status)
    }

    /// The same, with a line of JSON for each of `data`.
    pub(crate) fn print_lines<T: AsRef<str>>(
        &self,
        data: &[impl Serialize],
        text: impl FnOnce() -> T,
        status: Status,
    ) -> ExitCode {
        let printed = match self.format {
            Format::Text => match text().as_ref() {
                "" => Ok(()),
                text => print(text),
            },
            _ => data.iter().try_for_each(print_json),
        };
        self.exit(printed, status)
    }

    /// Prints the result of a command that has no JSON.
    pub(crate) fn print_text(&self, text: &str) -> ExitCode {
        self.exit(print(text), Status::Ok)
    }

    /// Prints one line of many.
    pub(crate) fn print_one(
        &self,
        data: &impl Serialize,
        text: impl FnOnce() -> String,
    ) -> io::Result<()> {
        if self.format == Format::Text { print(&text()) } else { print_json(data) }
    }

    /// The code for `status`, unless the result could not be written. A reader may go away.
    pub(crate) fn exit(&self, printed: io::Result<()>, status: Status) -> ExitCode {
        match printed {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => {
                let failure =
                    Report::new(Status::Error, format!("cannot write the result: {error}"));
                self.progress.finish(&failure, &self.hints);
                Status::Error.exit_code().into()
            }
            _ => status.exit_code().into(),
        }
    }
}

pub(crate) fn wants_colour(environment: &Environment) -> bool {
    environment.get("NO_COLOR").is_none() && environment.get("TERM") != Some("dumb")
}

fn print_json(value: &impl Serialize) -> io::Result<()> {
    print(&serde_json::to_string(value)?)
}

fn print(text: &str) -> io::Result<()> {
    writeln!(io::stdout(), "{}", inert(text))
}
