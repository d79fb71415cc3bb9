//! Anthropic's Messages.

mod request;
mod thinking;

use serde_json::{Value, json};
use toprope_types::ToolCall;

use crate::Error;
use crate::draft::Draft;
use crate::json::{Fields, append, items, non_empty, written};
use crate::pieces::Piece;
use crate::prompt::Prompt;
use crate::remote::Format;
use crate::settings::{Settings, Vendor};
use crate::transport::Progress;

const SAMPLING: [&str; 3] = ["temperature", "top_p", "top_k"];

#[derive(Default)]
pub(crate) struct Messages {
    /// Each with its index. A call gathers its arguments in `partial_json`.
    blocks: Vec<(Value, Value)>,
    /// The input that was neither read from the cache nor written to it.
    fresh_tokens: u64,
}

impl Format for Messages {
    /// The newer version has no sampling settings, and other servers may not know it.
    fn headers(settings: &Settings) -> &'static [(&'static str, &'static str)] {
        let samples = settings.temperature.is_some()
            || SAMPLING.iter().any(|field| settings.extra.contains_key(*field));
        match settings.vendor == Vendor::Anthropic && !samples {
            true => &[("anthropic-version", "2026-10-21")],
            false => &[("anthropic-version", "2023-06-01")],
        }
    }

    fn body(prompt: &Prompt<'_>) -> Value {
        request::body(prompt)
    }

    fn take(&mut self, event: &Value, draft: &mut Draft<'_>) -> Result<(), Error> {
        match event["type"].as_str().unwrap_or_default() {
            "message_start" => self.start(&event["message"], draft),
            "content_block_start" => {
                let block = &event["content_block"];
                draft.show(block["text"].as_str().unwrap_or_default());
                self.blocks.push((event["index"].clone(), block.clone()));
            }
            "content_block_delta" => self.extend(&event["index"], &event["delta"], draft),
            "message_delta" => {
                self.count(&event["usage"], draft);
                stop(&event["delta"], draft);
            }
            "message_stop" => draft.progress = Progress::Terminated,
            "message" if event["content"].is_array() => {
                self.start(event, draft);
                stop(event, draft);
                draft.progress = Progress::Terminated;
            }
            _ => {}
        }
        Draft::check_count(self.blocks.len())
    }

    fn pieces(self) -> Vec<Piece> {
        let piece = |(_, block): (Value, Value)| match block["type"].as_str()? {
            "text" => Some(Piece::Text(written(&block["text"]), Fields::new())),
            "tool_use" => {
                let arguments = non_empty(&block["partial_json"])
                    .map_or_else(|| written(&block["input"]), str::to_owned);
                let call = ToolCall::new(written(&block["id"]), written(&block["name"]), arguments);
                Some(Piece::Call(call, Fields::new()))
            }
            "thinking" | "redacted_thinking" => Some(Piece::Thought(block)),
            _ => None,
        };
        self.blocks.into_iter().filter_map(piece).collect()
    }
}

impl Messages {
    fn start(&mut self, message: &Value, draft: &mut Draft<'_>) {
        self.blocks
            .extend(items(&message["content"]).iter().map(|block| (Value::Null, block.clone())));
        self.count(&message["usage"], draft);
    }

    fn extend(&mut self, index: &Value, delta: &Value, draft: &mut Draft<'_>) {
        let (kind, field) = match delta["type"].as_str() {
            Some("text_delta") => ("text", "text"),
            Some("input_json_delta") => ("tool_use", "partial_json"),
            Some("thinking_delta") => ("thinking", "thinking"),
            Some("signature_delta") => ("thinking", "signature"),
            _ => return,
        };
        let more = written(&delta[field]);
        if kind == "text" {
            draft.show(&more);
        }
        let mut blocks = self.blocks.iter_mut().rev();
        match blocks.find(|(at, block)| (index.is_null() || at == index) && block["type"] == kind) {
            // A gateway may give the signature at the start and again at the end.
            Some((_, block)) if field == "signature" && block[field] == more => {}
            Some((_, block)) => append(block, field, &more),
            None if kind == "text" => {
                self.blocks.push((index.clone(), json!({"type": kind, field: more})))
            }
            None => {}
        }
    }

    /// Here the input does not include what was cached.
    fn count(&mut self, usage: &Value, draft: &mut Draft<'_>) {
        draft.count(usage);
        let fresh = usage["input_tokens"].as_u64().filter(|tokens| *tokens > 0);
        self.fresh_tokens = fresh.unwrap_or(self.fresh_tokens);
        let cached = draft.usage.cached_tokens.saturating_add(draft.usage.cache_write_tokens);
        draft.usage.input_tokens = self.fresh_tokens.saturating_add(cached);
    }
}

fn stop(message: &Value, draft: &mut Draft<'_>) {
    if let Some(reason) = non_empty(&message["stop_reason"]) {
        draft.stop(reason);
    }
    if message["stop_reason"] == "refusal" {
        draft.refusal = written(&message["stop_details"]["explanation"]);
    }
}

#[cfg(test)]
mod tests {
    use toprope_types::Api;

    use super::*;
    use crate::Choice;
    use crate::address::Address;
    use crate::endpoint::Endpoint;

    #[test]
    fn only_anthropic_gets_the_newer_version_and_only_without_sampling() {
        let warm = Choice { temperature: Some(1.0), ..Choice::default() };
        let mut narrow = Choice::default();
        narrow.extra_body.insert("top_k".into(), 5.into());
        for (host, choice, version) in [
            ("api.anthropic.com", Choice::default(), "2026-10-21"),
            ("api.anthropic.com", warm, "2023-06-01"),
            ("api.anthropic.com", narrow, "2023-06-01"),
            ("gateway.example", Choice::default(), "2023-06-01"),
        ] {
            let (provider, model, headers, key, window, max_output) = Default::default();
            let (api, address) = (Api::Messages, Address::parse(host, Api::Messages).unwrap());
            let endpoint =
                Endpoint { provider, model, api, address, headers, key, window, max_output };
            assert_eq!(Messages::headers(&Settings::new(&endpoint, &choice))[0].1, version);
        }
    }
}
