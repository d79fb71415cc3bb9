//! All that is on the screen, and what each key does to it.

use std::collections::VecDeque;
use std::io;
use std::time::{Duration, Instant};

use crossterm::event::{Event as Input, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};
use tokio::sync::oneshot;
use toprope_agent_core::CancellationToken;

use super::editor::Editor;
use super::menu::Menu;
use super::sheet::Sheet;
use super::status::StatusLine;
use super::terminal;
use super::text::{Line, Look};
use super::transcript::Transcript;

const SPINNER: [&str; 8] = ["⠋ ", "⠙ ", "⠸ ", "⢰ ", "⣠ ", "⣄ ", "⡆ ", "⠇ "];

/// How many messages may wait for the model.
const MAX_QUEUED: usize = 8;

/// A question waits for so long a break in the typing of a message, so that no key meant for that
/// can answer it.
const QUIET: Duration = Duration::from_secs(1);

/// The same after an answer, so that one which is given twice does not answer the next question.
const AFTER_ANSWER: Duration = Duration::from_millis(400);

pub(super) struct View {
    /// What goes into the scrollback next.
    pub(super) sheet: Sheet,
    pub(super) transcript: Transcript,
    pub(super) status: Option<StatusLine>,
    pub(super) editor: Editor,
    pub(super) menu: Menu,
    /// The messages that have been entered and not taken.
    pub(super) queue: VecDeque<String>,
    /// Stops what is going on, and says since when that is.
    pub(super) work: Option<(CancellationToken, Instant)>,
    pub(super) question: Option<Question>,
    pub(super) is_leaving: bool,
    pub(super) is_stale: bool,
    has_colour: bool,
    /// In place of the status line, until the next key.
    hint: Option<&'static str>,
    /// When a question may be shown.
    quiet_from: Instant,
    size: (usize, usize),
}

/// One that is answered with a line.
pub(super) struct Question {
    text: String,
    answer: Editor,
    reply: oneshot::Sender<String>,
    is_shown: bool,
}

impl Question {
    /// With an `earlier` answer it is asked again: at once, and with that there to be corrected.
    pub(super) fn new(text: &str, earlier: Option<&str>, reply: oneshot::Sender<String>) -> Self {
        let mut answer = Editor::default();
        answer.insert(earlier.unwrap_or_default());
        Self { text: text.to_owned(), answer, reply, is_shown: earlier.is_some() }
    }
}

const AGAIN: &str = "Press Ctrl-C again to leave.";

impl View {
    pub(super) fn new(has_colour: bool, size: (usize, usize)) -> Self {
        let (status, editor, menu, queue, work, question, is_leaving, hint) = Default::default();
        let (sheet, transcript) = (Sheet::new(size.0), Transcript::new(has_colour));
        let (is_stale, quiet_from) = (true, Instant::now());
        Self {
            sheet,
            transcript,
            status,
            editor,
            menu,
            queue,
            work,
            question,
            is_leaving,
            is_stale,
            has_colour,
            hint,
            quiet_from,
            size,
        }
    }

    /// Puts a message of the user's into the scrollback.
    pub(super) fn echo(&mut self, message: &str) {
        self.sheet.gap();
        for (at, line) in message.lines().enumerate() {
            let lead = Line::new(Look::CYAN | Look::BOLD, if at == 0 { "> " } else { "  " });
            self.sheet.prose(lead, &Line::new(Look::BOLD, line));
        }
    }

    /// Forgets the figures of the conversation that it has shown.
    pub(super) fn start_over(&mut self) {
        self.transcript = Transcript::new(self.has_colour);
    }

    pub(super) fn input(&mut self, input: Input) {
        let hint = self.hint.take();
        let pause = if self.is_asking() { AFTER_ANSWER } else { QUIET };
        (self.is_stale, self.quiet_from) = (true, Instant::now() + pause);
        match input {
            Input::Paste(text) if !self.focus().insert(&text) => {
                self.hint = Some("A message holds 1 MiB at most. Put the bulk in a file.")
            }
            Input::Paste(_) => self.menu.close(),
            Input::Key(key) if key.kind != KeyEventKind::Release => {
                self.key(key, hint == Some(AGAIN))
            }
            _ => {}
        }
    }

    fn is_asking(&self) -> bool {
        self.question.as_ref().is_some_and(|question| question.is_shown)
    }

    fn focus(&mut self) -> &mut Editor {
        let question = self.question.as_mut().filter(|question| question.is_shown);
        question.map_or(&mut self.editor, |question| &mut question.answer)
    }

    fn key(&mut self, key: KeyEvent, was_warned: bool) {
        use KeyCode::{Char, Down, Enter, Esc, Tab, Up};
        let (is_plain, control) =
            (key.modifiers.is_empty(), key.modifiers == KeyModifiers::CONTROL);
        let (has_menu, is_empty) =
            (self.menu.is_open() && !self.is_asking(), self.focus().text().is_empty());
        let is_busy = self.work.is_some() || self.question.is_some();
        match key.code {
            Esc if has_menu => self.menu.close(),
            Up | Down if has_menu => self.menu.step(key.code == Down),
            Tab if has_menu => self.menu.accept(&mut self.editor),
            Enter if has_menu && self.menu.has_choice() => self.menu.accept(&mut self.editor),
            Esc | Char('c') if is_busy && (control || key.code == Esc) => self.interrupt(),
            Char('c') if control && !is_empty => {
                self.editor.take();
                self.menu.close();
            }
            Char('c') if control && !was_warned => self.hint = Some(AGAIN),
            Char('c' | 'd') if control && is_empty => {
                self.interrupt();
                self.is_leaving = true;
            }
            Char('l') if control => terminal::clear(),
            Char('z') if control => terminal::suspend(),
            Enter if is_plain => self.enter(),
            _ => {
                self.focus().key(key);
                self.menu.update(&self.editor);
            }
        }
    }

    /// What was queued was meant for another state of things, so it can be edited again.
    fn interrupt(&mut self) {
        self.work.iter().for_each(|(stop, _)| stop.cancel());
        self.question = None;
        if !self.queue.is_empty() {
            let draft = Some(self.editor.take()).filter(|draft| !draft.is_empty());
            self.editor.insert(&Vec::from_iter(self.queue.drain(..).chain(draft)).join("\n"));
            self.menu.close();
        }
    }

    fn enter(&mut self) {
        let editor = self.focus();
        if let Some(start) = editor.before_cursor().strip_suffix('\\').map(str::len) {
            editor.replace(start, "\n");
        } else if let Some(mut question) = self.question.take_if(|question| question.is_shown) {
            _ = question.reply.send(question.answer.take().trim().to_owned());
        } else if self.queue.len() >= MAX_QUEUED {
            self.hint = Some("No more messages can wait. Ctrl-C stops the model.");
        } else if let message = self.editor.take()
            && !message.trim().is_empty()
        {
            // Pasted code keeps the indentation of its first line.
            let kept = if message.trim().contains('\n') {
                message.trim_start_matches('\n')
            } else {
                message.trim()
            };
            self.queue.push_back(kept.trim_end().to_owned());
        }
        self.menu.close();
    }

    /// Brings the terminal up to date.
    pub(super) fn draw(&mut self) -> io::Result<()> {
        let size = terminal::size()?;
        self.is_stale |= terminal::retake()?;
        let has_files = self.menu.poll();
        if has_files {
            self.menu.update(&self.editor);
        }
        let is_over = self.question.take_if(|question| question.reply.is_closed()).is_some();
        let is_quiet = Instant::now() >= self.quiet_from;
        let is_moving = (self.work.is_some() || self.question.is_some()) && !self.is_asking();
        if !(std::mem::take(&mut self.is_stale)
            || is_moving
            || has_files
            || is_over
            || size != self.size)
        {
            return Ok(());
        }
        self.question.iter_mut().for_each(|question| question.is_shown |= is_quiet);
        (self.size, self.sheet.width) = (size, size.0);
        let (live, cursor) = self.live();
        terminal::draw(&std::mem::take(&mut self.sheet.rows), &live, cursor, self.has_colour)
    }

    /// Draws what is to stay, and nothing else.
    pub(super) fn draw_last(&mut self) -> io::Result<()> {
        terminal::draw(&std::mem::take(&mut self.sheet.rows), &[], (0, 0), self.has_colour)
    }

    /// The rows below the scrollback, which fit the window, with the cursor's row and column.
    fn live(&self) -> (Vec<Line>, (usize, usize)) {
        let ((width, height), mut above) = (self.size, self.sheet.next());
        let mut below = above.next();
        self.transcript.lay_out_live(&mut above);
        above.gap();
        let question = self.question.as_ref().filter(|question| question.is_shown);
        match (question, &self.work) {
            (Some(question), _) => above.say(Look::YELLOW | Look::BOLD, &question.text),
            (None, Some((stop, since))) => {
                let (time, activity) = (since.elapsed(), &*self.transcript.activity);
                let spinner =
                    Line::new(Look::CYAN, SPINNER[time.as_millis() as usize / 100 % SPINNER.len()]);
                let activity = if stop.is_cancelled() { "stopping" } else { activity };
                let text = format!("{activity} · {} s · Ctrl-C stops", time.as_secs());
                above.prose(spinner, &Line::new(Look::DIM, &text));
                for message in &self.queue {
                    above.say(Look::DIM, &format!("  next: {}", crate::runs::brief(message, 60)));
                }
            }
            _ => {}
        }
        match (self.hint, &self.status) {
            (Some(hint), _) => below.say(Look::YELLOW, hint),
            _ if self.menu.is_open() && question.is_none() => self.menu.lay_out(&mut below),
            (_, Some(status)) => below.parts(Look::DIM, &status.parts(&self.transcript.meter)),
            _ => {}
        }
        let (lead, editor) =
            question.map_or(("> ", &self.editor), |question| ("? ", &question.answer));
        let (input, cursor) =
            editor.rows(&Line::new(Look::CYAN | Look::BOLD, lead), width, (height / 2).max(1));
        below.rows.truncate((height - input.len()) / 2);
        let room = height - input.len() - below.rows.len();
        above.rows.drain(..above.rows.len().saturating_sub(room));
        let row = above.rows.len() + cursor.0;
        ([above.rows, input, below.rows].concat(), (row, cursor.1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_completion_never_replaces_what_was_queued() {
        for (is_stopped, expected) in [(false, "/help "), (true, "日本語\n/he\t")] {
            let mut view = View::new(false, (80, 24));
            view.work = Some((CancellationToken::new(), Instant::now()));
            let mut press =
                |code, modifiers| view.input(Input::Key(KeyEvent::new(code, modifiers)));
            for c in "日本語\n/he".chars() {
                press(
                    if c == '\n' { KeyCode::Enter } else { KeyCode::Char(c) },
                    KeyModifiers::NONE,
                );
            }
            if is_stopped {
                press(KeyCode::Char('c'), KeyModifiers::CONTROL);
            }
            press(KeyCode::Tab, KeyModifiers::NONE);
            assert_eq!(view.editor.text(), expected);
        }
    }
}
