//! Safe output to a terminal.

use std::fmt;
use std::io::Write;
use std::sync::{Arc, Mutex, PoisonError};

use toprope_types::Pending;

/// `text` with control characters and direction marks spelled out as `\uXXXX`, which leaves the
/// meaning of JSON unchanged. Line ends and tabs stay.
pub fn inert(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        let is_mark = matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}');
        let steers = is_mark || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        match c {
            '\n' | '\t' => safe.push(c),
            _ if c.is_control() || steers => safe += &format!("\\u{:04x}", u32::from(c)),
            _ => safe.push(c),
        }
    }
    safe
}

#[derive(Clone, Copy)]
pub(crate) enum Style {
    Plain = 0,
    Bold = 1,
    Dim = 2,
    Red = 31,
    Green = 32,
    Yellow = 33,
}

/// Where progress and prompts go. Clones share the writer.
#[derive(Clone)]
pub struct Screen {
    writer: Arc<Mutex<dyn Write + Send>>,
    colour: bool,
}

impl Screen {
    /// A screen on `writer`, with or without colour.
    pub fn new(writer: impl Write + Send + 'static, colour: bool) -> Self {
        Self { writer: Arc::new(Mutex::new(writer)), colour }
    }

    /// A reader that has gone away is no reason to stop the work.
    pub(crate) fn write(&self, style: Style, text: &str) {
        let text = match style as u8 {
            code @ 1.. if self.colour => format!("\x1b[{code}m{}\x1b[0m", inert(text)),
            _ => inert(text),
        };
        let mut writer = self.writer.lock().unwrap_or_else(PoisonError::into_inner);
        _ = writer.write_all(text.as_bytes()).and_then(|()| writer.flush());
    }

    /// A line of toprope's own. Any further line in it is indented, so that it cannot pass for one.
    pub(crate) fn line(&self, style: Style, text: &str) {
        self.write(style, &format!("{}\n", text.trim_end().replace('\n', "\n  ")));
    }

    /// At most `most` lines from elsewhere, behind a bar.
    pub(crate) fn quote(&self, text: &str, most: usize, style: fn(&str) -> Style) {
        text.lines().take(most).for_each(|line| self.line(style(line), &format!("  │ {line}")));
        if let more @ 1.. = text.lines().count().saturating_sub(most) {
            self.line(Style::Dim, &format!("  … {more} more lines"));
        }
    }

    pub(crate) fn diff(&self, diff: &str, most: usize) {
        self.quote(diff, most, |line| match line.chars().next() {
            Some('+') => Style::Green,
            Some('-') => Style::Red,
            _ => Style::Plain,
        });
    }

    /// All that a decision is about, uncut.
    pub(crate) fn pending(&self, pending: &Pending) {
        let capabilities: Vec<_> = pending.capabilities.iter().map(ToString::to_string).collect();
        let needs = if capabilities.is_empty() {
            "your approval".to_owned()
        } else {
            capabilities.join(", ")
        };
        self.line(Style::Bold, &format!("{} needs {needs}:", pending.tool));
        if let Some(command) = &pending.command {
            self.quote(&format!("$ {command}"), usize::MAX, |_| Style::Bold);
        }
        if !pending.variables.is_empty() {
            self.line(
                Style::Plain,
                &format!("  with your variables {}", pending.variables.join(", ")),
            );
        }
        self.diff(&pending.diff, usize::MAX);
        for finding in &pending.findings {
            self.line(
                Style::Yellow,
                &format!("  {} ({}): {}", finding.verdict, finding.rule, finding.message),
            );
        }
    }
}

impl fmt::Debug for Screen {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Screen").field("colour", &self.colour).finish_non_exhaustive()
    }
}
