//! A conversation in the terminal's own scrollback.

mod commands;
mod console;
mod editor;
mod markdown;
mod menu;
mod opening;
mod sheet;
mod status;
mod terminal;
mod text;
mod transcript;
mod view;

use std::path::PathBuf;

use toprope_agent_core::{CancellationToken, Conversation, Host, Report, Status, Trust, Wanted};
use toprope_types::Consent;

use self::console::Console;
use self::status::StatusLine;
pub use self::terminal::restore_terminal;
use self::text::Look;
use crate::Hints;

/// How a conversation starts.
#[derive(Debug)]
#[non_exhaustive]
pub struct Chat {
    /// The workspace.
    pub root: PathBuf,
    /// The stored run that it goes on with.
    pub run_id: Option<String>,
    /// The folder's trust, if the person is to be asked for it.
    pub trust: Option<Trust>,
    /// Whether text is coloured and styled.
    pub has_colour: bool,
    /// For the command that it names when it ends.
    pub hints: Hints,
}

/// A conversation that is going on.
struct Talk<'h> {
    console: Console,
    host: &'h dyn Host,
    wanted: Wanted,
    conversation: Conversation,
}

impl Chat {
    /// A new one in `root`, with no colour.
    pub fn new(root: PathBuf) -> Self {
        Self { root, run_id: None, trust: None, has_colour: false, hints: Hints::default() }
    }

    /// Takes over standard input and output, which have to be a terminal, until the person leaves or
    /// `cancel` fires. The error says why it could not begin, or was ended from outside.
    pub async fn run(self, host: &dyn Host, cancel: &CancellationToken) -> Result<(), Box<Report>> {
        let (console, _hold) = Console::open(self.has_colour, cancel).map_err(|error| {
            Report::new(Status::Error, format!("cannot use the terminal: {error}"))
        })?;
        let version = env!("CARGO_PKG_VERSION");
        console.say(Look::BOLD, &format!("toprope {version} in {}", self.root.display()));
        if let Some(trust) = self.trust {
            opening::ask_for_trust(&console, trust).await?;
        }
        let mut wanted = Wanted::new(self.root, console.events(), console.clone());
        wanted.run_id = self.run_id;
        let conversation = opening::first(&console, host, &mut wanted).await?;
        console
            .view()
            .sheet
            .say(Look::DIM, "Say what is to be done. @ names a file, and /help tells the rest.");
        let mut talk = Talk { console: console.clone(), host, wanted, conversation };
        talk.recall_messages();
        talk.present();
        talk.converse().await;
        if talk.conversation.has_begun() {
            console.say(Look::DIM, &self.hints.go_on());
        }
        talk.conversation.close().await;
        match console.has_ended() {
            true => {
                Err(Report::new(Status::Cancelled, "the conversation was ended from outside")
                    .into())
            }
            false => Ok(()),
        }
    }
}

impl Talk<'_> {
    async fn converse(&mut self) {
        loop {
            self.show_status();
            self.console.view().menu.list_with(self.conversation.files());
            let Some(message) = self.console.message().await else { return };
            match commands::parse(&message) {
                Some(Ok((command, rest))) => self.obey(command, rest).await,
                Some(Err(problem)) => self.console.say(Look::YELLOW, &problem),
                None => self.say(&message).await,
            }
        }
    }

    fn show_status(&self) {
        self.console.view().status = Some(StatusLine::of(&self.conversation));
    }

    async fn say(&mut self, message: &str) {
        let Self { console, conversation, .. } = self;
        let mut report =
            console.busy("starting", |stop| conversation.say(message, Vec::new(), stop)).await;
        let has_plan = report.status == Status::Ok && conversation.options().plan;
        // A message that waits is about the plan.
        let asks = has_plan && console.view().queue.is_empty();
        match if asks { console.confirm("Carry out this plan?").await } else { None } {
            Some(Consent::Once) => {
                conversation.set_planning(false);
                console.view().status = Some(StatusLine::of(conversation));
                report = console.busy("starting", |stop| conversation.carry_out(stop)).await;
            }
            Some(Consent::Denied(Some(reason))) => console.view().queue.push_front(reason),
            _ => {}
        }
        self.tell(&report);
    }

    /// Says why `report` is not ok, if it is not.
    fn tell(&self, report: &Report) {
        match report.status {
            Status::Ok => {}
            Status::Cancelled => {
                self.console.say(Look::YELLOW, "Stopped. Say what to do instead, or to go on.")
            }
            _ => self.console.say(Look::RED, &format!("toprope: {}", report.reason)),
        }
    }
}
