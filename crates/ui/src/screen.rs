//! Safe output to a terminal.

use std::fmt;
use std::io::Write;
use std::sync::{Arc, Mutex, PoisonError};

/// `text` with control characters, direction marks and invisible characters spelled out as `\uXXXX`,
/// which leaves the meaning of JSON unchanged. Line ends and tabs stay.
pub fn inert(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        let is_mark = matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}');
        let steers = is_mark || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        let is_unseen = matches!(c, '\u{200b}' | '\u{2060}'..='\u{2064}' | '\u{feff}' | '\u{e0000}'..='\u{e007f}');
        match c {
            '\n' | '\t' => safe.push(c),
            _ if c.is_control() || steers || is_unseen => {
                safe.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")))
            }
            _ => safe.push(c),
        }
    }
    safe
}

/// What stands before each line from elsewhere.
pub(crate) const BAR: &str = "  │ ";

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

    /// Replaces the line that the cursor is on. What does not fit the window is cut off.
    pub(crate) fn status(&self, text: &str) {
        let text = inert(&text.replace('\n', " "));
        let mut writer = self.writer.lock().unwrap_or_else(PoisonError::into_inner);
        _ = write!(writer, "\r\x1b[K\x1b[?7l{text}\x1b[?7h").and_then(|()| writer.flush());
    }

    /// A line of toprope's own. Any further line in it is indented, so that it cannot pass for one.
    pub(crate) fn line(&self, style: Style, text: &str) {
        self.write(style, &format!("{}\n", text.trim_end().replace('\n', "\n  ")));
    }

    pub(crate) fn lines(&self, lines: Vec<(Style, String)>) {
        lines.into_iter().for_each(|(style, line)| self.line(style, &line));
    }

    pub(crate) fn quote(&self, text: &str, most: usize, style: fn(&str) -> Style) {
        self.lines(quoted(text, most, style));
    }

    pub(crate) fn diff(&self, diff: &str, most: usize) {
        self.quote(diff, most, diff_style);
    }
}

/// At most `most` lines from elsewhere, behind a bar.
pub(crate) fn quoted(text: &str, most: usize, style: fn(&str) -> Style) -> Vec<(Style, String)> {
    let shown = text.lines().take(most).map(|line| (style(line), format!("{BAR}{line}")));
    let more = text.lines().count().saturating_sub(most);
    shown.chain((more > 0).then(|| (Style::Dim, format!("  … {more} more lines")))).collect()
}

/// Lines as one text with no style. Any further line within one is indented.
pub(crate) fn plain(lines: Vec<(Style, String)>) -> String {
    lines.into_iter().map(|(_, line)| line.replace('\n', "\n  ")).collect::<Vec<_>>().join("\n")
}

pub(crate) fn diff_style(line: &str) -> Style {
    match line.chars().next() {
        Some('+') => Style::Green,
        Some('-') => Style::Red,
        _ => Style::Plain,
    }
}

impl fmt::Debug for Screen {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Screen").field("colour", &self.colour).finish_non_exhaustive()
    }
}
