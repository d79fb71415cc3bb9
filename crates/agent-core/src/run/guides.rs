//! Telling the model a folder's instructions once its work enters that folder.

use std::collections::BTreeSet;

use serde_json::Value;
use toprope_gate::Outcome;
use toprope_types::{RelPath, Role, ToolCall};

use super::Run;

/// The most words of a command, and the most folders of one call, that are looked at.
const MAX_WORDS: usize = 64;
const MAX_FOLDERS: usize = 256;

impl Run<'_> {
    /// Enters the folders of what a call has named or changed.
    pub(super) fn follow(&mut self, call: &ToolCall, outcome: &Outcome) {
        let (view, arguments) =
            (self.gate.view(), call.arguments.parse::<Value>().unwrap_or_default());
        let is_gap = |c: char| c.is_whitespace() || "'\";&|<>()=".contains(c);
        let command = arguments["command"].as_str().unwrap_or_default().split(is_gap);
        let argv = arguments["argv"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let words = command.chain(argv).filter(|word| !word.is_empty()).take(MAX_WORDS);
        let named = arguments["path"].as_str().into_iter().chain(words);
        let named = named.filter_map(|word| view.resolve(word).ok());
        let paths = named.chain(outcome.changes.iter().map(|change| change.path.clone()));
        self.enter_folders(paths.collect());
    }

    /// Adds to the notes the instructions that the model lacks for these paths, and for the files
    /// that it has just been shown. Those of an outer folder come first.
    pub(super) fn enter_folders(&mut self, mut paths: Vec<RelPath>) {
        paths.extend(self.gate.take_shown());
        let mut folders = BTreeSet::from_iter(paths.iter().flat_map(RelPath::prefixes));
        folders.retain(|path| !path.is_root() && self.gate.view().is_folder(path));
        let (progress, tokens) = (&mut self.progress, self.seat.gauge.usable() / 3);
        for folder in folders.iter().take(MAX_FOLDERS) {
            let told = progress.history.iter().filter(|message| message.role == Role::User);
            let mut told = told.map(|message| &message.text).chain(&progress.notes);
            let guide =
                progress.brief.guides.of_folder(folder, tokens, &mut self.gate, self.ledger);
            let guide = guide.filter(|guide| !told.any(|text| text.contains(guide)));
            progress.notes.extend(guide.map(str::to_owned));
        }
        // To read a guide is not to work where its imports are.
        self.gate.take_shown();
    }
}
