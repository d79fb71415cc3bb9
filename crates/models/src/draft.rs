//! A reply while it arrives, and how it is checked and tidied at its end, in any format.

use std::collections::HashSet;

use serde_json::Value;
use toprope_types::{Event, Events, Native, ToolCall, Usage, estimate_tokens};

use crate::json::is_whole;
use crate::pieces::{Piece, take_apart};
use crate::prompt::Prompt;
use crate::transport::Progress;
use crate::{Error, Overflow, Reply, Request, text_calls};

/// The most calls and other pieces in one reply.
const MAX_PIECES: usize = 1000;

// Where servers put each count.
const INPUT: &[&str] = &["/prompt_tokens", "/input_tokens"];
const OUTPUT: &[&str] = &["/completion_tokens", "/output_tokens"];
const CACHED: &[&str] = &[
    "/prompt_tokens_details/cached_tokens",
    "/input_tokens_details/cached_tokens",
    "/cache_read_input_tokens",
    "/prompt_cache_hit_tokens",
    "/cached_tokens",
];
const CACHE_WRITE: &[&str] = &[
    "/prompt_tokens_details/cache_write_tokens",
    "/input_tokens_details/cache_write_tokens",
    "/cache_creation_input_tokens",
];

/// What an event can tell of a reply besides its pieces.
pub(crate) struct Draft<'a> {
    events: &'a Events,
    has_shown: bool,
    /// The most tokens that the reply may take.
    pub(crate) limit: Option<u64>,
    pub(crate) progress: Progress,
    ending: Option<Ending>,
    /// The words with which the model declined.
    pub(crate) refusal: String,
    pub(crate) usage: Usage,
}

/// Why a model stopped.
#[derive(Debug, PartialEq, Eq)]
enum Ending {
    Done,
    OutputLimit,
    WindowFull,
    Refused,
    Filtered,
    Failed(String),
}

impl<'a> Draft<'a> {
    pub(crate) fn new(events: &'a Events, limit: Option<u64>) -> Self {
        let (has_shown, progress, ending, refusal, usage) = Default::default();
        Self { events, has_shown, limit, progress, ending, refusal, usage }
    }

    /// Reports words as they arrive.
    pub(crate) fn show(&mut self, text: &str) {
        if !text.is_empty() {
            self.has_shown = true;
            self.events.emit(&Event::TextDelta { text: text.to_owned() });
        }
    }

    /// Notes why the model stopped, in any server's word for it. A later word does not hide a fault.
    pub(crate) fn stop(&mut self, reason: &str) {
        let ending = match reason.to_lowercase().split(':').next().unwrap_or_default() {
            "length" | "max_tokens" | "max_output_tokens" => Ending::OutputLimit,
            "model_context_window_exceeded" | "model_length" => Ending::WindowFull,
            "refusal" => Ending::Refused,
            "content_filter" | "safety" | "sensitive" | "recitation" | "prohibited_content" => {
                Ending::Filtered
            }
            "error"
            | "abort"
            | "cancelled"
            | "incomplete"
            | "network_error"
            | "pause_turn"
            | "function_call_filter"
            | "malformed_function_call"
            | "insufficient_system_resource"
            | "schema_enforcement_failed" => Ending::Failed(reason.to_owned()),
            _ => Ending::Done,
        };
        self.ending =
            self.ending.take().filter(|earlier| *earlier != Ending::Done).or(Some(ending));
        self.progress = self.progress.max(Progress::Finished);
    }

    /// Takes counts under any server's names. Each is a total so far.
    pub(crate) fn count(&mut self, reported: &Value) {
        let find = |places: &[&str]| {
            places.iter().filter_map(|place| reported.pointer(place)?.as_u64()).find(|it| *it > 0)
        };
        // Gemini and xAI count reasoning, which is billed as output, in the total alone.
        let rest = find(&["/total_tokens"]).zip(find(&["/prompt_tokens"]));
        let rest = rest.and_then(|(total, input)| total.checked_sub(input));
        let usage = &mut self.usage;
        for (count, found) in [
            (&mut usage.input_tokens, find(INPUT)),
            (&mut usage.cached_tokens, find(CACHED)),
            (&mut usage.cache_write_tokens, find(CACHE_WRITE)),
            (&mut usage.output_tokens, find(OUTPUT).max(rest)),
        ] {
            *count = found.unwrap_or(*count);
        }
        let cost = reported["cost"].as_f64().filter(|dollars| *dollars >= 0.0);
        usage.cost_usd = cost.or(usage.cost_usd);
    }

    /// Stops a reply that has this many pieces, if that is too many.
    pub(crate) fn check_count(pieces: usize) -> Result<(), Error> {
        match pieces > MAX_PIECES {
            true => Err(Error::fatal(format!("it made more than {MAX_PIECES} calls in one reply"))),
            false => Ok(()),
        }
    }

    /// The reply that `pieces` make, unless it is no answer.
    pub(crate) fn finish(
        mut self,
        pieces: Vec<Piece>,
        request: Request<'_>,
        prompt: &Prompt<'_>,
    ) -> Result<Reply, Error> {
        let (written, calls, parts) = take_apart(pieces);
        self.check_ending(&calls)?;
        if !self.has_shown {
            self.show(&written);
        }
        let usage = self.usage_or_estimate(prompt, &written, &calls);
        let text = without_thinking(&written);
        let (text, mut calls) = match calls.is_empty() {
            true => text_calls::extract(text, request.tools),
            false => (text.to_owned(), calls),
        };
        make_ids_unique(&mut calls, request);
        calls.iter_mut().for_each(unquote_arguments);
        Ok(Reply {
            quotes_call: text_calls::quotes_call(&text, request.tools),
            text,
            calls,
            truncated: self.ending == Some(Ending::OutputLimit),
            native: parts.map(|parts| Native::new(&prompt.settings.origin, parts)),
            warnings: Vec::new(),
            usage,
        })
    }

    fn check_ending(&self, calls: &[ToolCall]) -> Result<(), Error> {
        let is_complete = |call: &ToolCall| call.arguments.is_empty() || is_whole(&call.arguments);
        let refusal = self.refusal.trim().trim_end_matches('.');
        Err(match &self.ending {
            None if self.progress != Progress::Terminated || !calls.iter().all(is_complete) => {
                Error::transient("its reply broke off")
            }
            _ if !refusal.is_empty() => {
                Error::refused(format!("it refused: {refusal}. Reword the task."))
            }
            Some(Ending::Refused) => Error::refused("it refused. Reword the task.".into()),
            Some(Ending::Filtered) => {
                Error::refused("its content filter stopped the reply. Reword the task.".into())
            }
            Some(Ending::Failed(reason)) => {
                Error::transient(format!("its reply ended with {reason:?}"))
            }
            Some(Ending::WindowFull) => {
                let input_tokens = Some(self.usage.input_tokens).filter(|tokens| *tokens > 0);
                let overflow =
                    Overflow { window: input_tokens.map(|_| self.usage.tokens()), input_tokens };
                Error::too_long("its window filled up.", overflow)
            }
            None | Some(Ending::Done | Ending::OutputLimit) => return Ok(()),
        })
    }

    fn usage_or_estimate(&self, prompt: &Prompt<'_>, text: &str, calls: &[ToolCall]) -> Usage {
        let mut usage = self.usage;
        if usage.input_tokens == 0 {
            (usage.input_tokens, usage.estimated) = (prompt.estimate(), true);
        }
        if usage.output_tokens == 0 && usage.estimated {
            let texts = calls.iter().map(|call| &*call.arguments).chain([text]);
            usage.output_tokens = texts.map(estimate_tokens).sum();
        }
        usage
    }
}

/// The reply without the reasoning that some models put first. The server's template may have
/// written the opening tag for them.
fn without_thinking(text: &str) -> &str {
    let rest = match text.trim_start().strip_prefix("<think>") {
        Some(thinking) => thinking.split_once("</think>").map_or("", |(_, answer)| answer),
        None => match text.split_once("\n</think>\n") {
            Some((thinking, answer)) if !thinking.contains("<think>") => answer,
            _ => return text,
        },
    };
    rest.trim_start()
}

/// Some models encode their arguments twice.
fn unquote_arguments(call: &mut ToolCall) {
    if let Ok(inner) = serde_json::from_str::<String>(&call.arguments) {
        call.arguments = inner;
    }
}

/// Replaces each id that is empty or taken. A new one has nine letters and digits, as Mistral demands.
fn make_ids_unique(calls: &mut [ToolCall], request: Request<'_>) {
    let earlier = request.messages.iter().flat_map(|message| &message.calls);
    let mut used: HashSet<_> = earlier.map(|call| call.id.clone()).chain([String::new()]).collect();
    for call in calls {
        let mut number = used.len();
        while !used.insert(call.id.clone()) {
            call.id = format!("call{number:05}");
            number += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reasoning_at_the_start_is_left_out() {
        for (written, answer) in [
            ("<think>Perhaps\n</think>\nYes.", "Yes."),
            ("Perhaps\n</think>\nYes.", "Yes."),
            ("<think>Perhaps", ""),
            ("Write <think>\n</think>\nso.", "Write <think>\n</think>\nso."),
        ] {
            assert_eq!(without_thinking(written), answer);
        }
    }
}
