//! Chat Completions, with what other servers have added to it.

mod calls;
mod request;

use serde_json::{Value, json};

use self::calls::Calls;
use crate::Error;
use crate::draft::Draft;
use crate::json::{Fields, append, items, non_empty, only, set};
use crate::pieces::Piece;
use crate::prompt::Prompt;
use crate::remote::Format;
use crate::transport::Progress;

/// The fields in which reasoning comes as plain text.
const THOUGHT_TEXTS: [&str; 2] = ["reasoning_content", "reasoning"];

/// Those in which it comes as signed blocks, from OpenRouter and from LiteLLM.
const THOUGHT_BLOCKS: [&str; 2] = ["reasoning_details", "thinking_blocks"];

pub(crate) struct Chat {
    text: String,
    calls: Calls,
    /// The fields of the message that hold its reasoning.
    thought: Value,
}

impl Default for Chat {
    fn default() -> Self {
        Self { text: String::new(), calls: Calls::default(), thought: json!({}) }
    }
}

impl Format for Chat {
    fn body(prompt: &Prompt<'_>) -> Value {
        request::body(prompt)
    }

    fn take(&mut self, chunk: &Value, draft: &mut Draft<'_>) -> Result<(), Error> {
        let choice = &chunk["choices"][0];
        // Moonshot and Groq have places of their own for it.
        for holder in [choice, &chunk["x_groq"], chunk] {
            draft.count(&holder["usage"]);
        }
        if !choice["error"].is_null() {
            return Err(crate::failure::of_event(choice));
        }
        let is_whole = choice["delta"].is_null() && choice["message"].is_object();
        let delta = &choice[if is_whole { "message" } else { "delta" }];
        let parts = items(&delta["content"]).iter().map(|part| &part["text"]);
        for text in parts.chain([&delta["content"]]).filter_map(non_empty) {
            self.text += text;
            draft.show(text);
        }
        draft.refusal += delta["refusal"].as_str().unwrap_or_default();
        self.think(delta);
        for fragment in items(&delta["tool_calls"]) {
            self.calls.add(fragment);
            Draft::check_count(self.calls.len())?;
        }
        if let Some(reason) = non_empty(&choice["finish_reason"]) {
            draft.stop(reason);
        }
        if is_whole {
            draft.progress = Progress::Terminated;
        }
        Ok(())
    }

    fn pieces(self) -> Vec<Piece> {
        // OpenRouter's `reasoning` only repeats the words of its blocks.
        let thought = match self.thought.get("reasoning_details") {
            Some(_) => only(&self.thought, &["reasoning_details"]).into(),
            None => self.thought,
        };
        let thought = (thought != json!({})).then_some(Piece::Thought(thought));
        let text = Piece::Text(self.text, Fields::new());
        thought.into_iter().chain([text]).chain(self.calls.into_pieces()).collect()
    }
}

impl Chat {
    fn think(&mut self, delta: &Value) {
        for name in THOUGHT_TEXTS {
            non_empty(&delta[name]).inspect(|more| append(&mut self.thought, name, more));
        }
        for name in THOUGHT_BLOCKS {
            for fragment in items(&delta[name]) {
                match self.thought.get_mut(name).and_then(Value::as_array_mut) {
                    Some(blocks) => add_fragment(blocks, fragment),
                    None => set(&mut self.thought, name, json!([fragment])),
                }
            }
        }
        // Gemini signs a reply that has no call here.
        set(&mut self.thought, "extra_content", delta["extra_content"].clone());
    }
}

/// A block's words come in fragments, and its signature comes last.
fn add_fragment(blocks: &mut Vec<Value>, fragment: &Value) {
    let goes_on = |last: &&mut Value| {
        let is_same = |name: &str| {
            fragment[name].is_null() || last[name].is_null() || last[name] == fragment[name]
        };
        ["type", "index", "id"].into_iter().all(is_same)
            && non_empty(&last["signature"]).is_none()
            && last["data"].is_null()
    };
    let (Some(last), Some(fields)) = (blocks.last_mut().filter(goes_on), fragment.as_object())
    else {
        return blocks.push(fragment.clone());
    };
    for (name, value) in fields {
        match (&**name, value) {
            ("text" | "summary" | "thinking", Value::String(more)) => append(last, name, more),
            _ => set(last, name, value.clone()),
        }
    }
}
