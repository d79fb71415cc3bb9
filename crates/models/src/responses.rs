//! OpenAI's Responses, with nothing stored on the server.

mod request;

use serde_json::{Value, json};
use toprope_types::ToolCall;

use crate::draft::Draft;
use crate::json::{append, items, non_empty, only, set, written};
use crate::pieces::Piece;
use crate::prompt::Prompt;
use crate::remote::Format;
use crate::transport::Progress;
use crate::{Error, failure};

#[derive(Default)]
pub(crate) struct Responses(Vec<Item>);

/// An item of the output. Its streamed words or arguments gather in `text`.
struct Item {
    index: Value,
    json: Value,
    is_done: bool,
}

impl Format for Responses {
    fn body(prompt: &Prompt<'_>) -> Value {
        request::body(prompt)
    }

    fn take(&mut self, event: &Value, draft: &mut Draft<'_>) -> Result<(), Error> {
        let (kind, delta) = (event["type"].as_str().unwrap_or_default(), written(&event["delta"]));
        match kind.trim_start_matches("response.") {
            "output_item.added" => _ = self.add(event, event["item"].clone()),
            "output_text.delta" => {
                append(&mut self.open(event, "message").json, "text", &delta);
                draft.show(&delta);
            }
            "refusal.delta" => draft.refusal += &delta,
            "function_call_arguments.delta" => {
                append(&mut self.open(event, "function_call").json, "text", &delta)
            }
            "function_call_arguments.done" => {
                set(
                    &mut self.open(event, "function_call").json,
                    "text",
                    event["arguments"].clone(),
                );
            }
            "output_item.done" => self.close(event, draft),
            status @ ("completed" | "incomplete" | "failed") => {
                self.end(&event["response"], status, draft)?
            }
            "" if event["output"].is_array() => self.end(event, "completed", draft)?,
            _ => {}
        }
        Draft::check_count(self.0.len())
    }

    fn pieces(self) -> Vec<Piece> {
        let mut pieces = Vec::new();
        for Item { json: item, is_done, .. } in self.0 {
            // The server pairs reasoning with what follows by id, and rejects either of them alone.
            let has_thought = pieces.iter().any(|piece| matches!(piece, Piece::Thought(_)));
            let fields = only(&item, if has_thought { &["id", "phase"] } else { &["phase"] });
            let or_streamed =
                |whole: String| if whole.is_empty() { written(&item["text"]) } else { whole };
            pieces.push(match item["type"].as_str() {
                Some("message") => Piece::Text(or_streamed(joined(&item, "text")), fields),
                Some("function_call") => {
                    let streamed = item.get("text").filter(|_| !is_done);
                    let arguments = or_streamed(written(streamed.unwrap_or(&item["arguments"])));
                    Piece::Call(
                        ToolCall::new(written(&item["call_id"]), written(&item["name"]), arguments),
                        fields,
                    )
                }
                // With neither field it only refers to what the server was told not to store.
                Some("reasoning")
                    if is_done
                        && (non_empty(&item["encrypted_content"]).is_some()
                            || !items(&item["content"]).is_empty()) =>
                {
                    Piece::Thought(item)
                }
                _ => continue,
            });
        }
        pieces
    }
}

impl Responses {
    fn add(&mut self, event: &Value, json: Value) -> usize {
        self.0.push(Item { index: event["output_index"].clone(), json, is_done: false });
        self.0.len() - 1
    }

    /// The open item of this `kind` that `event` is about, or else a new one. Servers leave out ids
    /// and indices, or repeat them, so it goes by whichever there is.
    fn open(&mut self, event: &Value, kind: &str) -> &mut Item {
        let same = |one: &Value, other: &Value| non_empty(one).is_some() && one == other;
        let likeness = |(place, item): &(usize, &Item)| {
            let ids = [&event["item_id"], &event["item"]["id"]];
            let by_id =
                ids.iter().any(|id| same(id, &item.json["id"]) || same(id, &item.json["call_id"]));
            let by_call = same(&event["item"]["call_id"], &item.json["call_id"]);
            // Fragments go to the newest item, but items end in the order in which they began.
            let order = if event["item"].is_null() { *place } else { usize::MAX - place };
            (by_call, by_id, item.index == event["output_index"], order)
        };
        let open = self
            .0
            .iter()
            .enumerate()
            .filter(|(_, item)| !item.is_done && item.json["type"] == kind);
        let found = open.max_by_key(likeness).map(|(place, _)| place);
        let place = found.unwrap_or_else(|| self.add(event, json!({"type": kind})));
        &mut self.0[place]
    }

    fn close(&mut self, event: &Value, draft: &mut Draft<'_>) {
        let item = self.open(event, event["item"]["type"].as_str().unwrap_or_default());
        let streamed = std::mem::replace(&mut item.json, event["item"].clone());
        if item.json["type"] != "reasoning" {
            set(&mut item.json, "text", streamed["text"].clone());
        }
        item.is_done = true;
        note_refusal(&item.json, draft);
    }

    fn end(&mut self, response: &Value, status: &str, draft: &mut Draft<'_>) -> Result<(), Error> {
        let status =
            non_empty(&response["status"]).filter(|_| status == "completed").unwrap_or(status);
        if status == "failed" {
            return Err(failure::of_event(&response["error"]));
        }
        let output = items(&response["output"]);
        if self.0.iter().filter(|item| item.is_done).count() < output.len() {
            Draft::check_count(output.len())?;
            output.iter().for_each(|item| note_refusal(item, draft));
            let done =
                |json: &Value| Item { index: Value::Null, json: json.clone(), is_done: true };
            self.0 = output.iter().map(done).collect();
        }
        draft.count(&response["usage"]);
        // ollama and llama.cpp call a reply completed even when the limit has cut it.
        let is_at_limit =
            draft.limit.map(request::accepted_limit) == Some(draft.usage.output_tokens);
        draft.stop(match (status, response["incomplete_details"]["reason"].as_str()) {
            (_, Some(reason @ ("max_output_tokens" | "max_tokens" | "content_filter"))) => reason,
            ("incomplete", None) => "max_output_tokens",
            _ if is_at_limit => "max_output_tokens",
            _ => status,
        });
        draft.progress = Progress::Terminated;
        Ok(())
    }
}

/// One field of all the parts of a message.
fn joined(message: &Value, name: &str) -> String {
    items(&message["content"]).iter().filter_map(|part| part[name].as_str()).collect()
}

fn note_refusal(item: &Value, draft: &mut Draft<'_>) {
    if draft.refusal.is_empty() {
        draft.refusal = joined(item, "refusal");
    }
}
