//! The commands that start with `/`.

use toprope_agent_core::{CancellationToken, Report, Status};

use super::text::{Line, Look};
use super::{Talk, opening};
use crate::runs::brief;

/// How many conversations `/resume` offers.
const OFFERED: usize = 9;

#[derive(Clone, Copy)]
pub(super) enum Action {
    Undo,
    Diff,
    Plan,
    Context,
    Compact,
    Model,
    Resume,
    New,
    Help,
    Quit,
}

pub(super) struct Command {
    action: Action,
    pub(super) name: &'static str,
    /// What may follow it.
    takes: &'static str,
    pub(super) help: &'static str,
}

#[rustfmt::skip]
pub(super) const COMMANDS: &[Command] = &[
    Command { action: Action::Undo, name: "/undo", takes: "", help: "take back the last turn's changes" },
    Command { action: Action::Diff, name: "/diff", takes: "", help: "show all that this conversation has changed" },
    Command { action: Action::Plan, name: "/plan", takes: "[TASK]", help: "start or end planning, which changes nothing" },
    Command { action: Action::Context, name: "/context", takes: "[TASK]", help: "show what fills the window, or rank the files for a task" },
    Command { action: Action::Compact, name: "/compact", takes: "", help: "shorten the history now" },
    Command { action: Action::Model, name: "/model", takes: "[NAME]", help: "show the model, or go on with another" },
    Command { action: Action::Resume, name: "/resume", takes: "[RUN]", help: "go on with an earlier conversation" },
    Command { action: Action::New, name: "/new", takes: "", help: "start another conversation" },
    Command { action: Action::Help, name: "/help", takes: "", help: "list the commands and the keys" },
    Command { action: Action::Quit, name: "/quit", takes: "", help: "leave" },
];

const KEYS: &[(&str, &str)] = &[
    ("Enter", "send; while the model works, queue"),
    ("Ctrl-J", "a new line; so is Alt-Enter, and \\ before Enter"),
    ("Up, Down", "earlier messages"),
    ("Tab", "complete a @path or a /command"),
    ("Ctrl-C, Esc", "stop the model, and keep the conversation"),
    ("Ctrl-D", "leave"),
];

/// The command that `message` is, with its argument, or what is wrong with it. `None` if it is for
/// the model, as one that starts with a path is.
pub(super) fn parse(message: &str) -> Option<Result<(Action, &str), String>> {
    let (word, rest) = message.split_once(char::is_whitespace).unwrap_or((message, ""));
    word.strip_prefix('/').filter(|name| name.chars().all(char::is_alphanumeric))?;
    let word = match word {
        "/exit" => "/quit",
        "/clear" => "/new",
        word => word,
    };
    let mut fitting = COMMANDS.iter().filter(|command| command.name.starts_with(word));
    Some(match (fitting.next(), fitting.next(), rest.trim()) {
        (Some(only), None, rest) if rest.is_empty() || !only.takes.is_empty() => {
            Ok((only.action, rest))
        }
        (Some(only), None, _) => Err(format!("{} takes no argument.", only.name)),
        _ => Err(format!("There is no command {}. /help lists them.", brief(word, 40))),
    })
}

impl Talk<'_> {
    pub(super) async fn obey(&mut self, action: Action, argument: &str) {
        let done = match action {
            Action::Undo => return self.undo(),
            Action::Diff => self.diff(),
            Action::Plan => return self.plan(argument).await,
            Action::Context => self.context(argument),
            Action::Compact => return self.compact().await,
            Action::Model => self.model(argument).await,
            Action::Resume => self.resume(argument).await,
            Action::New => self.switch(None).await,
            Action::Help => return self.help(),
            Action::Quit => return self.leave(),
        };
        done.unwrap_or_else(|report| self.tell(&report));
    }

    fn leave(&self) {
        let mut view = self.console.view();
        (view.queue, view.is_leaving) = (Default::default(), true);
    }

    fn undo(&mut self) {
        let report = self.conversation.undo();
        if !report.changes.is_empty() {
            self.console.say(Look::DIM, &format!("Files taken back: {}.", report.changes.len()));
        }
        self.tell(&report);
    }

    fn diff(&self) -> Result<(), Box<Report>> {
        match self.conversation.diff()? {
            diff if diff.is_empty() => {
                self.console.say(Look::DIM, "No file differs from before this conversation.")
            }
            diff => self.console.view().sheet.diff(&diff, usize::MAX),
        }
        Ok(())
    }

    async fn plan(&mut self, task: &str) {
        let is_planning = !task.is_empty() || !self.conversation.options().plan;
        self.conversation.set_planning(is_planning);
        self.show_status();
        match (task, is_planning) {
            ("", true) => {
                self.console.say(Look::DIM, "Planning: the model only reads. /plan ends that.")
            }
            ("", false) => self.console.say(Look::DIM, "Planning is over."),
            _ => self.say(task).await,
        }
    }

    fn context(&self, task: &str) -> Result<(), Box<Report>> {
        let agent = self.conversation.agent();
        let window = agent.model().and_then(|model| model.window());
        if !task.is_empty() {
            let preview = crate::preview(&agent.project().context(task, window)?);
            let sheet = &mut self.console.view().sheet;
            preview.lines().for_each(|line| sheet.row(Line::new(Look::PLAIN, line)));
            return Ok(());
        }
        let meter = self.console.view().transcript.meter.clone();
        let (used, usage) = (meter.context, meter.usage);
        let shown = Vec::from_iter(meter.shown.iter().map(ToString::to_string)).join(", ");
        let window =
            window.map_or("a window whose size is not known".to_owned(), |size| size.to_string());
        let spent = crate::usage::spent(&usage);
        self.table(&[
            ("window", format!("{used} tokens of {window}")),
            ("files given", if shown.is_empty() { "none".to_owned() } else { shown }),
            ("requests", format!("{}, with {} tool calls", usage.requests, usage.tool_calls)),
            ("in all", format!("{spent}, cached: {}", usage.cached_tokens)),
            ("run", self.conversation.run_id().to_owned()),
        ]);
        Ok(())
    }

    async fn compact(&mut self) {
        let Self { console, conversation, .. } = self;
        let before = console.view().transcript.meter.compactions;
        let report = console.busy("compacting", |stop| conversation.compact(stop)).await;
        if report.status == Status::Ok && console.view().transcript.meter.compactions == before {
            console.say(Look::DIM, "The history is too short to shorten.");
        }
        self.tell(&report);
    }

    async fn model(&mut self, name: &str) -> Result<(), Box<Report>> {
        if !name.is_empty() {
            let mut wanted = self.wanted.clone();
            wanted.model = Some(name.to_owned());
            let connect =
                |stop: CancellationToken| stop.run_until_cancelled_owned(self.host.agent(&wanted));
            let Some(agent) = self.console.busy("connecting", connect).await else { return Ok(()) };
            self.conversation.take_model(agent?);
            self.wanted = wanted;
        }
        let name = self
            .conversation
            .agent()
            .model()
            .map_or("that of its definition", |model| model.name());
        self.console.say(
            Look::DIM,
            &format!("The model is {name}. `/model PROVIDER/NAME` goes on with another."),
        );
        Ok(())
    }

    async fn resume(&mut self, id: &str) -> Result<(), Box<Report>> {
        if !id.is_empty() {
            return self.switch(Some(id.to_owned())).await;
        }
        let mut runs = self.runs(OFFERED + 1)?;
        runs.retain(|run| run.run_id != self.conversation.run_id());
        runs.truncate(OFFERED);
        if runs.is_empty() {
            return Err(Report::new(Status::Usage, "this folder has no other conversation.").into());
        }
        let rows = runs.iter().zip(1..).map(|(run, number): (_, usize)| {
            (
                number.to_string(),
                format!("{}  {}  {}", run.updated_at, run.state, brief(&run.task, 60)),
            )
        });
        self.table(&Vec::from_iter(rows));
        let read = |answer: &str| match answer {
            "" => Some(None),
            number => runs.get(number.parse::<usize>().ok()?.checked_sub(1)?).map(Some),
        };
        match self
            .console
            .ask("Which one? Enter its number, or nothing to stay.", read)
            .await
            .flatten()
        {
            Some(run) => self.switch(Some(run.run_id.clone())).await,
            None => Ok(()),
        }
    }

    /// The present conversation stays if the other cannot be opened.
    async fn switch(&mut self, run_id: Option<String>) -> Result<(), Box<Report>> {
        let mut wanted = self.wanted.clone();
        wanted.run_id = run_id;
        let other = opening::open(&self.console, self.host, &wanted).await?;
        std::mem::replace(&mut self.conversation, other).close().await;
        self.console.say(
            Look::DIM,
            &format!("This is now the conversation {}.", self.conversation.run_id()),
        );
        self.wanted = wanted;
        self.present();
        Ok(())
    }

    fn help(&self) {
        self.table(&Vec::from_iter(
            COMMANDS.iter().map(|it| (format!("{} {}", it.name, it.takes), it.help)),
        ));
        self.table(KEYS);
    }

    fn table(&self, rows: &[(impl AsRef<str>, impl AsRef<str>)]) {
        let sheet = &mut self.console.view().sheet;
        let widest = rows.iter().map(|(label, _)| label.as_ref().len()).max().unwrap_or(0);
        let width = widest.min(sheet.width / 3);
        sheet.gap();
        for (label, text) in rows {
            let label = Line::new(Look::CYAN, &format!("  {:width$}  ", label.as_ref()));
            sheet.prose(label, &Line::new(Look::PLAIN, text.as_ref()));
        }
    }
}
