//! An evaluation's progress.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::{Duration, Instant};

use toprope_eval::{Outcome, Record, Tally, Update};

use super::clock;
use crate::Screen;
use crate::screen::Style;
use crate::usage::spent;

const BAR_WIDTH: u64 = 20;

/// A line for each attempt that ends, and on a terminal a bar below them.
#[derive(Debug)]
pub struct EvalProgress {
    screen: Screen,
    has_bar: bool,
    started: Instant,
    tally: Tally,
    /// How many attempts have ended since it started.
    ended: u64,
    running: BTreeSet<String>,
    warned: BTreeSet<String>,
}

impl EvalProgress {
    /// Progress on `screen`. The bar needs one that can move its cursor.
    pub fn new(screen: Screen, has_bar: bool) -> Self {
        let (tally, ended, running, warned) = Default::default();
        Self { screen, has_bar, started: Instant::now(), tally, ended, running, warned }
    }

    /// Shows one update.
    pub fn show(&mut self, update: Update<'_>) {
        self.draw("");
        match update {
            Update::Progress(tally) => {
                if self.ended == 0 && tally.finished() > 0 {
                    let (finished, planned) = (tally.finished(), tally.planned);
                    let line = format!("resuming: {finished} of {planned} attempts have a result");
                    self.screen.line(Style::Dim, &line);
                }
                self.tally = tally.clone();
            }
            Update::Began(attempt) => _ = self.running.insert(attempt.to_string()),
            Update::Ended(record) => self.ended(record),
            Update::Warning(warning) => self.warn(warning),
            _ => {}
        }
        self.draw(&self.bar());
    }

    /// Takes the bar away, and says where the results are.
    pub fn finish(self, out: &Path) {
        self.draw("");
        self.screen.line(Style::Dim, &format!("results: {}", out.display()));
    }

    fn ended(&mut self, record: &Record) {
        let Record { attempt, outcome, reason, steps, .. } = record;
        self.running.remove(&attempt.to_string());
        self.ended += 1;
        record.warnings.iter().for_each(|warning| self.warn(warning));
        let (done, planned) = (self.tally.planned - self.tally.not_run + 1, self.tally.planned);
        let mut line = format!("[{done}/{planned}] {attempt} {outcome}");
        if record.status.is_some() {
            let time = clock(Duration::from_millis(record.duration_ms));
            line += &format!(" (steps: {steps}, {}, time: {time})", spent(&record.usage));
        }
        match outcome {
            Outcome::Passed => self.screen.line(Style::Green, &line),
            Outcome::NotGraded => self.screen.line(Style::Plain, &line),
            Outcome::Failed => self.screen.line(Style::Red, &format!("{line}: {reason}")),
            _ => self.screen.line(Style::Yellow, &format!("{line}: {reason}")),
        }
        if *outcome == Outcome::Failed && record.status.is_none() {
            self.screen.quote(record.check_output.trim_end(), 20, |_| Style::Plain);
        }
        if let Some(kept) = &record.kept {
            self.screen.line(Style::Dim, &format!("kept in {}", kept.display()));
        }
    }

    /// Most warnings come with every attempt, and are shown once.
    fn warn(&mut self, warning: &str) {
        if self.warned.insert(warning.to_owned()) {
            self.screen.line(Style::Yellow, &format!("warning: {warning}"));
        }
    }

    fn bar(&self) -> String {
        let Tally { planned, not_run, passed, .. } = self.tally;
        let done = planned - not_run;
        let filled = done * BAR_WIDTH / planned.max(1);
        let bar = String::from_iter((0..BAR_WIDTH).map(|at| if at < filled { '█' } else { '░' }));
        let left = (self.ended > 0 && not_run > 0).then(|| {
            let time = self.started.elapsed().mul_f64(not_run as f64 / self.ended as f64);
            format!(", about {} left", clock(time))
        });
        let running = Vec::from_iter(self.running.iter().map(String::as_str)).join(" ");
        format!("{bar} {done}/{planned}, {passed} passed{}  {running}", left.unwrap_or_default())
    }

    fn draw(&self, bar: &str) {
        if self.has_bar {
            self.screen.status(bar);
        }
    }
}

impl Drop for EvalProgress {
    fn drop(&mut self) {
        self.draw("");
    }
}
