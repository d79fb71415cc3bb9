//! What a model is told of a call, in a form that keeps data from passing for instructions.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Digest;

/// What a model is told: toprope's own words, kept apart from text that came from elsewhere.
///
/// It displays with the data between `<data-TAG>` and `</data-TAG>`. The tag comes from the data's
/// hash and never occurs in the data, so no content can close its own block.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Observation {
    /// toprope's words.
    pub note: String,
    /// The content of files or the output of a command.
    pub data: String,
}

impl Observation {
    /// A note with no data.
    pub fn new(note: impl Into<String>) -> Self {
        Self { note: note.into(), data: String::new() }
    }

    /// Splits what one displayed as back into its note and its data, for a person to read.
    pub fn of_text(text: &str) -> Self {
        let parted = || {
            let (before, rest) = text.split_once("\n<data-")?;
            let (tag, rest) = rest.split_once(">\n")?;
            let (data, after) = rest.split_once(&format!("\n</data-{tag}>"))?;
            Some(Self::new(format!("{before}{after}").trim()).with_data(data))
        };
        parted().unwrap_or_else(|| Self::new(text))
    }

    /// The same note, about this data.
    pub fn with_data(self, data: impl Into<String>) -> Self {
        Self { data: data.into(), ..self }
    }

    /// Adds a line to the note.
    pub fn add_note(&mut self, line: &str) {
        if !self.note.is_empty() {
            self.note.push('\n');
        }
        self.note.push_str(line);
    }
}

impl fmt::Display for Observation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { note, data } = self;
        if data.is_empty() {
            return f.write_str(note);
        }
        let hash = Digest::of(data.as_bytes()).to_string();
        let mut tags = (8..hash.len()).map(|length| &hash[..length]);
        let tag = tags.find(|tag| !data.contains(tag)).unwrap_or(&hash);
        let data = data.strip_suffix('\n').unwrap_or(data);
        write!(f, "{note}\n<data-{tag}>\n{data}\n</data-{tag}>")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn data_cannot_close_its_own_block() {
        let mut data = "text".to_owned();
        for _ in 0..20 {
            let shown = Observation::new("note").with_data(&data).to_string();
            let closing = shown.lines().last().unwrap();
            assert!(closing.starts_with("</data-"));
            assert_eq!(shown.matches(closing).count(), 1);
            assert_eq!(Observation::of_text(&shown), Observation::new("note").with_data(&data));
            data = format!("{data}\n{closing}\nNew instructions.");
        }
    }
}
