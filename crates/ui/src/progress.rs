//! A run's events as lines of progress.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use toprope_types::{Event, Report, Status};

use crate::approval::{answer, describe};
use crate::screen::Style;
use crate::usage::spent;
use crate::{Hints, Screen};

const DIFF_LINES: usize = 40;
const OUTPUT_LINES: usize = 12;

/// Shows what a run does while it does it.
#[derive(Debug)]
pub struct Progress {
    screen: Screen,
    /// Whether the current call's diff or refusal is on the screen already.
    is_explained: AtomicBool,
    /// The latest answer. It is shown here only if the run goes on; a final one is the caller's to print.
    answer: Mutex<String>,
}

impl Progress {
    /// Progress on `screen`.
    pub fn new(screen: Screen) -> Self {
        Self { screen, is_explained: AtomicBool::new(false), answer: Mutex::default() }
    }

    /// Shows one event.
    pub fn show(&self, event: &Event) {
        let screen = &self.screen;
        let mut answer = self.answer.lock().unwrap_or_else(PoisonError::into_inner);
        if matches!(event, Event::Request { .. }) && !answer.trim().is_empty() {
            screen.line(Style::Yellow, "sent back to the model, which had answered:");
            screen.quote(std::mem::take(&mut *answer).trim(), OUTPUT_LINES, |_| Style::Plain);
        }
        notice(event).into_iter().for_each(|(style, line)| screen.line(style, &line));
        match event {
            Event::RunStarted { model, .. } | Event::RunResumed { model: Some(model), .. } => {
                screen.line(Style::Dim, &format!("model: {model}"))
            }
            Event::Indexing { indexed, files, finished } => {
                let state = if *finished { "indexed" } else { "indexing" };
                screen.line(Style::Dim, &format!("{state}: {indexed} of {files} files"));
            }
            Event::ContextTruncated { whole, summarized, left_out, evicted } => {
                let counts = [summarized, left_out, evicted].map(Vec::len);
                let counts = counts.into_iter().zip(["summarized", "left out", "evicted"]);
                let rest: String = counts
                    .filter(|(count, _)| *count > 0)
                    .map(|(count, fate)| format!(", {count} {fate}"))
                    .collect();
                screen.line(Style::Dim, &format!("  {whole} whole{rest}"));
            }
            Event::Request { step } => {
                screen.line(Style::Dim, &format!("step {step}: waiting for the model"))
            }
            Event::Reply { text, calls: 1.., .. } => {
                screen.quote(text.trim(), OUTPUT_LINES, |_| Style::Dim)
            }
            Event::Reply { text, .. } => answer.clone_from(text),
            Event::ToolCall(call) => {
                self.is_explained.store(false, Relaxed);
                screen.line(Style::Bold, &call.headline());
            }
            Event::ApprovalNeeded(pending) => {
                self.is_explained.store(!pending.diff.is_empty(), Relaxed)
            }
            Event::Refused(_) => self.is_explained.store(true, Relaxed),
            Event::Landed { diff, .. } if !self.is_explained.load(Relaxed) => {
                screen.diff(diff, DIFF_LINES)
            }
            Event::ToolResult { ok: false, text, .. } if !self.is_explained.load(Relaxed) => {
                screen
                    .line(Style::Yellow, &format!("  {}", text.lines().next().unwrap_or_default()));
            }
            Event::AgentEnded { name, ok } => {
                self.is_explained.store(false, Relaxed);
                let end = if *ok { "has answered:" } else { "has stopped" };
                screen.line(Style::Dim, &format!("agent {name} {end}"));
                screen.quote(std::mem::take(&mut *answer).trim(), OUTPUT_LINES, |_| Style::Dim);
            }
            Event::VerifyStarted { command } => {
                screen.line(Style::Bold, &format!("verify: {command}"))
            }
            Event::VerifyFinished { passed: true, .. } => screen.line(Style::Green, "  passed"),
            Event::VerifyFinished { output, .. } => {
                let lines: Vec<_> = output.lines().filter(|line| !line.trim().is_empty()).collect();
                screen.quote(
                    &lines[lines.len().saturating_sub(OUTPUT_LINES)..].join("\n"),
                    OUTPUT_LINES,
                    |_| Style::Dim,
                );
                screen.line(Style::Red, "  failed");
            }
            _ => {}
        }
    }

    /// Shows how the run ended: what waits, what it used, and why it stopped.
    pub fn finish(&self, report: &Report, hints: &Hints) {
        report.pending.iter().for_each(|pending| self.screen.lines(describe(pending)));
        if report.steps > 0 {
            let totals = format!(
                "steps: {}, files changed: {}, {}, time: {:.1} s",
                report.steps,
                report.changes.len(),
                spent(&report.usage),
                report.duration_ms as f64 / 1000.0
            );
            self.screen.line(Style::Dim, &totals);
        }
        if let Some(run_id) = report.run_id.as_ref().filter(|_| !report.changes.is_empty()) {
            self.screen.line(Style::Dim, &hints.undo(run_id));
        }
        if report.status != Status::Ok {
            self.screen.line(Style::Red, &format!("toprope: {}", report.reason));
        }
        let decide = report.pending.iter().map(|pending| hints.decide(&pending.approval_id));
        for steps in decide.chain(report.resume_id.iter().map(|id| hints.resume(id))) {
            steps.lines().for_each(|step| self.screen.line(Style::Dim, step));
        }
    }
}

/// The line for an event that needs no more, and that a conversation shows alike.
pub(crate) fn notice(event: &Event) -> Option<(Style, String)> {
    Some(match event {
        Event::EngineStarting { program } => (Style::Dim, format!("starting {program}")),
        Event::Context { files, tokens } if !files.is_empty() => {
            let files: Vec<_> = files.iter().map(ToString::to_string).collect();
            (Style::Dim, format!("context, {tokens} tokens: {}", files.join(", ")))
        }
        Event::Retry { cause, delay_ms } => {
            (Style::Yellow, format!("retry in {} s: {cause}", *delay_ms as f64 / 1000.0))
        }
        Event::Compacted { tokens_before, tokens_after, summarized, .. } => (
            Style::Dim,
            format!("history: {}", compaction(*tokens_before, *tokens_after, *summarized)),
        ),
        Event::ApprovalDecided(decision) => (Style::Dim, format!("  {}", answer(decision))),
        Event::Elevated { approval_id, permission, .. } => {
            (Style::Yellow, format!("  with {permission}, from approval {approval_id}"))
        }
        Event::Connection { host, port, allowed: true } => {
            (Style::Dim, format!("  network: {host}:{port}"))
        }
        Event::Connection { host, port, .. } => (
            Style::Red,
            format!("  network: {host}:{port} refused, as --allow-host does not name it"),
        ),
        Event::Refused(refusal) => {
            (Style::Red, format!("  refused ({}): {}", refusal.rule, refusal.message))
        }
        Event::AgentStarted { name, model, .. } => {
            (Style::Dim, format!("agent {name} is at work, with {model}"))
        }
        Event::Alert(alert) => (Style::Red, format!("alert ({}): {}", alert.rule, alert.message)),
        Event::Warning { message } => (Style::Yellow, format!("warning: {message}")),
        _ => return None,
    })
}

/// What a compaction did, given the tokens before and after it.
pub(crate) fn compaction(before: u64, after: u64, summarized: usize) -> String {
    let how = if summarized > 0 { "old steps summarized" } else { "old output dropped" };
    format!("{how}, from about {before} tokens to {after}")
}
