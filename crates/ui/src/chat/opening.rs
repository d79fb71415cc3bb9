//! Getting to the first message: trust, a model, and what was said before.

use std::collections::VecDeque;

use toprope_agent_core::store::{Run, RunFilter};
use toprope_agent_core::{
    ChoiceError, Conversation, Event, Host, Report, Standing, Status, Trust, Wanted,
};
use toprope_types::Consent;

use super::Talk;
use super::console::Console;
use super::text::Look;

/// So many turns of a conversation are shown again when it goes on.
const REPLAYED_TURNS: usize = 5;

/// The messages of so many earlier runs can be recalled.
const RECALLED_RUNS: usize = 20;

const CHOICES: &str = "\
No model is set up yet. toprope works with any of these:
  A hosted model. Set its key, and start toprope again: ANTHROPIC_API_KEY, OPENAI_API_KEY, \
GEMINI_API_KEY or OPENROUTER_API_KEY.
  A local model. Install ollama, pull a model, and enter `local` here.
  A server of your own. Start with --model openai/NAME --base-url URL.
To keep a choice, put `model = \"PROVIDER/NAME\"` in ~/.config/toprope/config.toml, or set \
TOPROPE_MODEL. `toprope doctor` says what it finds.";

fn cancelled() -> Box<Report> {
    Report::new(Status::Cancelled, "cancelled before the conversation began").into()
}

pub(super) async fn ask_for_trust(console: &Console, trust: Trust) -> Result<(), Box<Report>> {
    let cause = match &trust.standing {
        Standing::Lapsed { cause, .. } => format!("The trust in this folder has lapsed: {cause}."),
        _ => "This folder has settings that apply only if you trust it.".to_owned(),
    };
    console.say(Look::YELLOW, &cause);
    console.say(Look::PLAIN, crate::trust::covered(&trust).trim_end());
    let (done, said) = match console.confirm("Trust this folder?").await.ok_or_else(cancelled)? {
        Consent::Once => (trust.grant().map(drop), "It is trusted, until those files change."),
        _ => (trust.decline(), "It is not trusted. `toprope trust` changes that."),
    };
    match done {
        Ok(()) => console.say(Look::DIM, said),
        Err(error) => console.say(Look::RED, &format!("toprope: {error}")),
    }
    Ok(())
}

/// The conversation that is `wanted`.
pub(super) async fn open(
    console: &Console,
    host: &dyn Host,
    wanted: &Wanted,
) -> Result<Conversation, Box<Report>> {
    let opening =
        async { Conversation::open(host.agent(wanted).await?, wanted.run_id.as_deref()).await };
    console
        .busy("starting", |stop| stop.run_until_cancelled_owned(opening))
        .await
        .ok_or_else(cancelled)?
}

/// The same, and if there is no model the person may name one.
pub(super) async fn first(
    console: &Console,
    host: &dyn Host,
    wanted: &mut Wanted,
) -> Result<Conversation, Box<Report>> {
    match open(console, host, wanted).await {
        Err(report) if report.reason == ChoiceError::NoModel.to_string() => {
            console.say(Look::PLAIN, CHOICES)
        }
        opened => return opened,
    }
    loop {
        let question = "Which model? Enter `local` or PROVIDER/NAME, or nothing to leave.";
        let name = console
            .ask(question, |name| Some(name.to_owned()))
            .await
            .filter(|name| !name.is_empty());
        wanted.model = Some(name.ok_or_else(|| Report::new(Status::Usage, "no model is set up."))?);
        match open(console, host, wanted).await {
            Err(report) => console.say(Look::RED, &format!("toprope: {}", report.reason)),
            opened => return opened,
        }
    }
}

impl Talk<'_> {
    /// The workspace's latest `count` runs that had a model.
    pub(super) fn runs(&self, count: usize) -> Result<Vec<Run>, Box<Report>> {
        let project = self.conversation.agent().project();
        Ok(project.store()?.runs(&RunFilter::conversations(Some(project.root()), count))?)
    }

    /// Fills the history from the stored runs, so that it needs no file of its own.
    pub(super) fn recall_messages(&self) {
        let Ok(store) = self.conversation.agent().project().store() else { return };
        for run in self.runs(RECALLED_RUNS).unwrap_or_default().iter().rev() {
            _ = store.events(&run.run_id, Some("task"), |event| {
                if let Event::Task { text } = event {
                    self.console.view().editor.remember(text);
                }
            });
        }
    }

    /// Shows the last turns of a conversation that has just been opened, and counts them all.
    pub(super) fn present(&self) {
        let (view, mut turns) = (&mut *self.console.view(), VecDeque::<Vec<Event>>::new());
        let (mut earlier, mut lasting, mut asked) = (0, Vec::new(), None);
        view.start_over();
        let read = self.conversation.replay(|event| {
            match &event {
                Event::Task { .. } => turns.push_back(Vec::new()),
                Event::ApprovalNeeded(pending) => asked = Some(pending.clone()),
                Event::ApprovalClosed { .. } => asked = None,
                Event::ApprovalDecided(decision) => lasting
                    .extend(asked.take().filter(|_| decision.always).and_then(|it| it.lasting())),
                _ => {}
            }
            turns.back_mut().into_iter().for_each(|turn| turn.push(event.clone()));
            for old in turns.drain(..turns.len().saturating_sub(REPLAYED_TURNS)) {
                old.iter().for_each(|event| view.transcript.meter.note(event));
                earlier += 1;
            }
        });
        let mut remarks = Vec::from_iter(read.err().map(|report| report.reason));
        for event in turns.into_iter().flatten() {
            match &event {
                Event::Task { text } => view.echo(text),
                Event::Warning { .. } => {}
                _ => view.transcript.show(&event, &mut view.sheet),
            }
        }
        let id = self.conversation.run_id();
        remarks.extend(
            (earlier > 0)
                .then(|| format!("`toprope show {id}` has the {earlier} turns before these.")),
        );
        remarks.extend(
            (!lasting.is_empty())
                .then(|| format!("Approved for this whole run: {}.", lasting.join(", "))),
        );
        remarks.extend(asked.map(|it| {
            format!("A call of {} still waits. It comes up with your next message.", it.tool)
        }));
        if !remarks.is_empty() {
            view.sheet.gap();
            view.sheet.say(Look::DIM, &remarks.join("\n"));
        }
    }
}
