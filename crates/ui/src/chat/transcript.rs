//! A conversation's events as rows: those that stay, and those that show what is going on.

use std::collections::VecDeque;

use toprope_agent_core::Meter;
use toprope_types::{Event, Observation, Pending, excerpt};

use super::markdown::Markdown;
use super::sheet::Sheet;
use super::text::{Break, Line, Look};
use crate::approval::{asked, found};
use crate::progress::notice;
use crate::screen::BAR;

/// How much is shown of a diff that needed no approval.
const DIFF_LINES: usize = 60;

/// How much is shown of what a command has printed, and of each of those lines.
const OUTPUT_LINES: usize = 10;
const LINE_BYTES: usize = 400;

pub(super) struct Transcript {
    pub(super) meter: Meter,
    /// What is being waited for.
    pub(super) activity: String,
    markdown: Markdown,
    has_streamed: bool,
    call: Call,
}

/// What is on the screen of the call in the gate.
#[derive(Default)]
struct Call {
    is_command: bool,
    /// Its diff, or its refusal.
    is_explained: bool,
    /// Whether any output has come while it ran.
    was_live: bool,
    /// The last lines of that, and how many went before them.
    output: VecDeque<String>,
    dropped: usize,
}

impl Call {
    fn print(&mut self, text: &str) {
        self.was_live = true;
        for (at, piece) in text.split('\n').enumerate() {
            if at > 0 || self.output.is_empty() {
                self.output.push_back(String::new());
            }
            if let Some(line) = self.output.back_mut() {
                *line += piece;
                // Only the last drawing of a progress bar stays.
                line.drain(..line.trim_end_matches('\r').rfind('\r').map_or(0, |at| at + 1));
                *line = excerpt(line, LINE_BYTES).into_owned();
            }
            if self.output.len() > OUTPUT_LINES + 1 {
                self.output.pop_front();
                self.dropped += 1;
            }
        }
    }

    fn lines(&self) -> impl Iterator<Item = &str> {
        let open = usize::from(self.output.back().is_some_and(String::is_empty));
        self.output.range(..self.output.len() - open).map(|line| line.trim_end_matches('\r'))
    }

    /// The command has ended, so its last lines stay.
    fn settle(&mut self, sheet: &mut Sheet) {
        if self.dropped > 0 {
            sheet.quote(Look::DIM, &format!("… {} earlier lines", self.dropped));
        }
        self.lines().for_each(|line| sheet.quote(Look::DIM, line));
        (self.output, self.dropped) = Default::default();
    }
}

impl Transcript {
    pub(super) fn new(has_colour: bool) -> Self {
        let (meter, activity, has_streamed, call) = Default::default();
        Self { meter, activity, markdown: Markdown::new(has_colour), has_streamed, call }
    }

    pub(super) fn show(&mut self, event: &Event, sheet: &mut Sheet) {
        let is_own = !self.meter.is_delegated();
        self.meter.note(event);
        match event {
            Event::TextDelta { text } if is_own => return self.stream(text, sheet),
            Event::CommandOutput { text } => return self.call.print(text),
            Event::Reply { text, .. } if is_own && !self.has_streamed => {
                self.stream(text.trim(), sheet)
            }
            _ => {}
        }
        if !matches!(event, Event::Connection { .. }) {
            self.settle(sheet);
        }
        // The person knows that they have said no.
        if !matches!(event, Event::Refused(refusal) if refusal.rule == "denied") {
            sheet.lines(notice(event));
        }
        match event {
            Event::Indexing { indexed, files, .. } => {
                self.activity = format!("indexing, {indexed} of {files} files")
            }
            Event::Request { .. } => self.activity = "waiting for the model".to_owned(),
            Event::ToolCall(call) => {
                let (name, headline) = (&call.name, call.headline());
                self.begin(name, headline.strip_prefix(name).unwrap_or_default(), sheet);
                self.call.is_command = matches!(&**name, "bash" | "shell_exec" | "run_code");
            }
            Event::VerifyStarted { command } => self.begin("verify", &format!(" {command}"), sheet),
            Event::Refused(_) => self.call.is_explained = true,
            Event::Finding(it) => {
                sheet.say(Look::YELLOW, &format!("  warn ({}): {}", it.rule, it.message))
            }
            Event::Landed { diff, .. } if !self.call.is_explained => {
                self.call.is_explained = true;
                sheet.diff(diff, DIFF_LINES);
            }
            Event::AgentEnded { .. } | Event::RunEnded { .. } => self.call = Call::default(),
            Event::ToolResult { ok, text, .. }
                if self.call.is_command || !self.call.is_explained =>
            {
                let Observation { note, data, .. } = Observation::of_text(text);
                let summary = note.lines().next().unwrap_or_default().trim_end_matches(':');
                if !summary.starts_with("Refused") {
                    self.end(*ok, summary, if self.call.is_command { &data } else { "" }, sheet);
                }
            }
            Event::VerifyFinished { passed, output } => {
                self.end(*passed, if *passed { "passed" } else { "failed" }, output, sheet)
            }
            _ => {}
        }
    }

    /// Shows all that a decision is about, uncut.
    pub(super) fn present(&mut self, pending: &Pending, sheet: &mut Sheet) {
        self.settle(sheet);
        self.call.is_explained = !pending.diff.is_empty();
        let mut pending = pending.clone();
        // What the model said with the call has just been streamed.
        if pending.permission.is_none() && pending.agent.is_none() {
            pending.justification.clear();
        }
        sheet.lines(
            asked(&pending).into_iter().enumerate().map(|(at, (style, line))| {
                (style, if at == 0 { format!("  {line}") } else { line })
            }),
        );
        sheet.diff(&pending.diff, usize::MAX);
        sheet.lines(found(&pending));
    }

    /// Lays out for good what has only been shown live.
    pub(super) fn settle(&mut self, sheet: &mut Sheet) {
        self.markdown.finish(sheet);
        self.has_streamed = false;
        self.call.settle(sheet);
    }

    /// The reply's open line, or a command's latest output.
    pub(super) fn lay_out_live(&self, sheet: &mut Sheet) {
        let mut open = sheet.next();
        self.markdown.clone().finish(&mut open);
        let rows = open.rows.iter().flat_map(|row| row.wrap(open.width, Break::Anywhere));
        rows.for_each(|row| sheet.row(row));
        for line in self.call.lines() {
            let rows =
                Line::new(Look::DIM, BAR).and(Look::DIM, line).wrap(sheet.width, Break::Anywhere);
            rows.into_iter().take(1).for_each(|row| sheet.row(row));
        }
    }

    fn stream(&mut self, text: &str, sheet: &mut Sheet) {
        if !text.is_empty() && !std::mem::replace(&mut self.has_streamed, true) {
            sheet.gap();
            self.activity = "answering".to_owned();
        }
        self.markdown.push(text, sheet);
    }

    fn begin(&mut self, name: &str, subject: &str, sheet: &mut Sheet) {
        (self.call, self.activity) = (Call::default(), format!("running {}", excerpt(name, 64)));
        sheet.gap();
        let mark = if self.meter.is_delegated() { "○ " } else { "● " };
        sheet.prose(
            Line::new(Look::CYAN, mark),
            &Line::new(Look::BOLD, name).and(Look::PLAIN, subject),
        );
    }

    /// `output` is shown unless it has been, as it came.
    fn end(&mut self, ok: bool, summary: &str, output: &str, sheet: &mut Sheet) {
        if !self.call.was_live {
            self.call.print(output);
            self.call.settle(sheet);
        }
        let look = if ok { Look::DIM } else { Look::YELLOW };
        sheet.prose(Line::new(Look::DIM, "  └ "), &Line::new(look, &excerpt(summary, LINE_BYTES)));
    }
}
