//! The files of the first prompt, and the count that their budget is corrected by.

use toprope_context::Piece;
use toprope_types::{Message, RelPath, Usage, estimate_tokens};

use super::Run;
use crate::prompt::PROJECT_FILE;
use crate::verify::Checked;

/// What a server's template adds to each message or tool, about.
const FRAME_TOKENS: u64 = 5;

impl Run<'_> {
    /// The parts of the first message that show the files for `task`, and for what `check` printed.
    pub(super) fn first_files(&mut self, task: &str, check: Option<&Checked>) -> Vec<String> {
        let query = format!("{task}\n{}", check.map_or("", |check| &check.observation.data));
        let delivery =
            match self.finder.first(&query, &RelPath::new(PROJECT_FILE).unwrap_or_default()) {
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

    /// Holds what the provider counted for the history against the estimate for it.
    pub(super) fn correct_estimate(&mut self, usage: Usage) {
        let (messages, tokens) = &mut self.progress.estimated;
        if *messages == 0 {
            let texts = self
                .tools
                .iter()
                .map(|tool| format!("{} {} {}", tool.name, tool.description, tool.schema));
            *tokens = texts.map(|text| estimate_tokens(&text) + 4 * FRAME_TOKENS).sum();
        }
        let estimate = |message: &Message| {
            let calls = message.calls.iter().flat_map(|call| [&call.name, &call.arguments]);
            calls
                .chain([&message.text])
                .map(|text| estimate_tokens(text) + FRAME_TOKENS)
                .sum::<u64>()
        };
        *tokens += self.progress.history.iter().skip(*messages).map(estimate).sum::<u64>();
        *messages = self.progress.history.len();
        if !usage.estimated {
            self.finder.correct(*tokens, usage.input_tokens);
        }
    }
}
