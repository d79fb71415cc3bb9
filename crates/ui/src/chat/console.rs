//! The terminal as the conversation uses it. A thread of its own reads the keys and draws, so both go
//! on while a tool keeps the conversation's thread busy.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tokio::sync::{Notify, oneshot};
use toprope_agent_core::{Approver, CancellationToken, async_trait};
use toprope_types::{Consent, Events, Pending};

use super::terminal;
use super::text::Look;
use super::view::{Question, View};

/// How long a change waits to be drawn, at most.
const FRAME: Duration = Duration::from_millis(50);

/// Clones share the terminal.
#[derive(Clone)]
pub(super) struct Console {
    view: Arc<Mutex<View>>,
    /// Tells of each key.
    typed: Arc<Notify>,
    /// Fires when the conversation has to end.
    end: CancellationToken,
}

/// Gives the terminal back when it is dropped.
pub(super) struct Hold(Console);

impl Drop for Hold {
    fn drop(&mut self) {
        let mut view = self.0.view();
        self.0.end.cancel();
        _ = view.draw_last();
        terminal::restore_terminal();
    }
}

impl Console {
    pub(super) fn open(has_colour: bool, cancel: &CancellationToken) -> io::Result<(Self, Hold)> {
        let view = Arc::new(Mutex::new(View::new(has_colour, terminal::size()?)));
        let console = Self { view, typed: Arc::default(), end: cancel.child_token() };
        terminal::take()?;
        let (hold, own) = (Hold(console.clone()), console.clone());
        std::thread::Builder::new().spawn(move || {
            // However it ends, nobody is left to read the keys.
            let _end = own.end.clone().drop_guard();
            own.attend()
        })?;
        Ok((console, hold))
    }

    fn attend(&self) -> io::Result<()> {
        loop {
            let (mut inputs, started) = (Vec::new(), Instant::now());
            while started.elapsed() < FRAME
                && crossterm::event::poll(if inputs.is_empty() {
                    FRAME
                } else {
                    Duration::from_millis(1)
                })?
            {
                inputs.push(crossterm::event::read()?);
            }
            let mut view = self.view.lock().unwrap_or_else(PoisonError::into_inner);
            if self.end.is_cancelled() {
                return Ok(());
            }
            for input in inputs {
                view.input(input);
                self.typed.notify_one();
            }
            view.draw()?;
        }
    }

    /// The view, to change it.
    pub(super) fn view(&self) -> MutexGuard<'_, View> {
        let mut view = self.view.lock().unwrap_or_else(PoisonError::into_inner);
        view.is_stale = true;
        view
    }

    /// Whether a signal has come, or the terminal has gone.
    pub(super) fn has_ended(&self) -> bool {
        self.end.is_cancelled()
    }

    /// A paragraph of toprope's own.
    pub(super) fn say(&self, look: Look, text: &str) {
        let sheet = &mut self.view().sheet;
        sheet.gap();
        sheet.say(look, text);
    }

    pub(super) fn events(&self) -> Events {
        let console = self.clone();
        Events::new(move |event| {
            let view = &mut *console.view();
            view.transcript.show(event, &mut view.sheet);
        })
    }

    /// The next thing that the person enters; `None` once they leave.
    pub(super) async fn message(&self) -> Option<String> {
        while !self.has_ended() {
            {
                let mut view = self.view();
                if let Some(message) = view.queue.pop_front() {
                    view.echo(&message);
                    return Some(message);
                } else if view.is_leaving {
                    break;
                }
            }
            self.end.run_until_cancelled(self.typed.notified()).await;
        }
        None
    }

    /// Shows that `work` is going on, and hands it the token that Ctrl-C fires.
    pub(super) async fn busy<F: Future>(
        &self,
        activity: &str,
        work: impl FnOnce(CancellationToken) -> F,
    ) -> F::Output {
        let stop = self.end.child_token();
        {
            let mut view = self.view();
            (view.work, view.transcript.activity) =
                (Some((stop.clone(), Instant::now())), activity.to_owned());
        }
        let done = work(stop).await;
        let view = &mut *self.view();
        view.work = None;
        view.transcript.settle(&mut view.sheet);
        done
    }

    /// Asks until `read` makes sense of an answer; `None` on Ctrl-C.
    pub(super) async fn ask<T>(
        &self,
        question: &str,
        read: impl Fn(&str) -> Option<T>,
    ) -> Option<T> {
        let (mut text, mut earlier) = (question.to_owned(), None);
        loop {
            let (reply, answer) = oneshot::channel();
            self.view().question = Some(Question::new(&text, earlier.as_deref(), reply));
            let answer = self.end.run_until_cancelled(answer).await?.ok()?;
            if let Some(meant) = read(&answer) {
                return Some(meant);
            }
            (text, earlier) = (format!("That is none of the answers.\n{question}"), Some(answer));
        }
    }

    pub(super) async fn confirm(&self, question: &str) -> Option<Consent> {
        let read = |answer: &str| consent(answer, false);
        self.ask(&format!("{question}\n  y  yes\n  n  no"), read).await
    }
}

/// Only a yes that stands alone is one.
fn consent(answer: &str, may_last: bool) -> Option<Consent> {
    let (word, rest) = answer.split_once([' ', '\n', ',', ':']).unwrap_or((answer, ""));
    match (&*word.to_lowercase(), rest.trim()) {
        ("y" | "yes", "") => Some(Consent::Once),
        ("a" | "always", "") if may_last => Some(Consent::Always),
        ("n" | "no", reason) => {
            Some(Consent::Denied((!reason.is_empty()).then(|| reason.to_owned())))
        }
        _ => None,
    }
}

#[async_trait]
impl Approver for Console {
    async fn decide(&self, pending: &Pending) -> Option<Consent> {
        {
            let view = &mut *self.view();
            view.transcript.present(pending, &mut view.sheet);
        }
        let lasting = pending.lasting();
        let always = lasting.iter().map(|what| format!("\n  a  always in this run, for {what}"));
        let (verb, always) = (crate::approval::verb(pending), String::from_iter(always));
        let question = format!(
            "{verb} it?\n  y  yes{always}\n  n  no; add a reason for the model, if you like"
        );
        self.ask(&question, |answer| consent(answer, lasting.is_some())).await
    }
}
