//! The files that go with a task: those that rank first, and those that a person names.

use toprope_context::Piece;
use toprope_sandbox::Error;

use super::Run;
use crate::guides::is_guide;
use crate::verify::Verified;

/// The most files that one message brings along.
const MAX_MENTIONS: usize = 20;

impl Run<'_> {
    /// The parts of a conversation's message that show the files which it names as `@path`.
    pub(super) fn mentioned_files(&mut self, message: &str) -> Vec<String> {
        let mut parts = Vec::new();
        for name in mentions(message).filter(|_| self.options.is_conversation).take(MAX_MENTIONS) {
            let view = self.gate.view();
            let path = view.resolve(name).and_then(|path| view.size(&path).map(|_| path));
            let shown = match path {
                Ok(path) => self.finder.file(&path).map_err(|error| error.to_string()),
                Err(error @ (Error::Hidden(_) | Error::Outside(_))) => Err(error.to_string()),
                // Such as a folder, or a decorator.
                Err(_) => continue,
            };
            match shown {
                Ok(shown) => parts.extend(shown.pieces.into_iter().map(|piece| self.vetted(piece))),
                Err(cause) => self.ledger.warn(format!("@{name} is not shown: {cause}")),
            }
        }
        if !parts.is_empty() {
            self.enter_folders(Vec::new());
        }
        parts
    }

    /// The parts of the first message that show the files for `task`, and for what `check` printed.
    pub(super) fn first_files(&mut self, task: &str, check: Option<&Verified>) -> Vec<String> {
        let query = format!("{task}\n{}", check.map_or("", |check| &check.observation.data));
        let delivery = match self.finder.first(&query, is_guide) {
            Ok(delivery) => delivery,
            Err(error) => {
                self.ledger.warn(format!("The first prompt shows no file: {error}"));
                return Vec::new();
            }
        };
        self.ledger.warn_all(delivery.warnings);
        let pieces = delivery.pieces.into_iter().map(|piece| self.vetted(piece));
        pieces.chain(delivery.notice.map(|notice| notice.to_string())).collect()
    }

    fn vetted(&mut self, mut piece: Piece) -> String {
        let was_empty = piece.observation.data.is_empty();
        self.ledger.alerted(self.gate.vet(&piece.path.to_string(), &mut piece.observation));
        if piece.observation.data.is_empty() == was_empty {
            self.gate.mark_shown(&piece);
        }
        piece.observation.to_string()
    }
}

/// The names after each `@` that starts a word: up to a space, or between double quotes.
fn mentions(text: &str) -> impl Iterator<Item = &str> {
    let starts_word =
        |at: &usize| text[..*at].chars().next_back().is_none_or(|c| c.is_whitespace() || c == '(');
    text.match_indices('@').map(|(at, _)| at).filter(starts_word).filter_map(|at| {
        let rest = &text[at + 1..];
        let name = match rest.strip_prefix('"') {
            Some(quoted) => quoted.split_once('"')?.0,
            None => rest
                .split(char::is_whitespace)
                .next()?
                .trim_end_matches(['.', ',', ';', ':', '!', '?', ')']),
        };
        (!name.is_empty()).then_some(name)
    })
}
