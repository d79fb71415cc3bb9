//! A prompt as the body of a request.

use serde_json::{Value, json};
use toprope_types::ToolSpec;

use crate::json::{fill, set};
use crate::pieces::Piece;
use crate::prompt::{Content, Prompt, Turn, data_url};

pub(super) fn body(prompt: &Prompt<'_>) -> Value {
    let mut body = json!({
        "model": prompt.settings.model,
        "stream": true,
        "store": false,
        "include": ["reasoning.encrypted_content"],
    });
    set(&mut body, "max_output_tokens", prompt.limit.map(accepted_limit));
    set(&mut body, "temperature", prompt.settings.temperature);
    set(&mut body, "reasoning", prompt.effort().map(|effort| json!({"effort": effort})));
    set(&mut body, "prompt_cache_key", prompt.cache_key());
    set(&mut body, "tools", prompt.tools(tool));
    set(&mut body, "instructions", prompt.system.clone());
    set(&mut body, "input", Vec::from_iter(prompt.turns.iter().flat_map(items)));
    body
}

/// `limit`, raised to the lowest that OpenAI takes.
pub(super) fn accepted_limit(limit: u64) -> u64 {
    limit.max(16)
}

/// A strict tool would have to require all its arguments.
fn tool(ToolSpec { name, description, schema, .. }: &ToolSpec) -> Value {
    json!({"type": "function", "name": name, "description": description, "parameters": schema, "strict": false})
}

fn items(turn: &Turn<'_>) -> Vec<Value> {
    match turn {
        Turn::User(said) => {
            vec![json!({"type": "message", "role": "user", "content": content(said)})]
        }
        Turn::Reply(pieces) => pieces.iter().map(item).collect(),
        Turn::Result(id, result) => {
            vec![json!({"type": "function_call_output", "call_id": id, "output": content(result)})]
        }
    }
}

fn content(Content { text, images }: &Content<'_>) -> Value {
    if images.is_empty() {
        return json!(text);
    }
    let images = images
        .iter()
        .map(|one| json!({"type": "input_image", "image_url": data_url(one), "detail": "auto"}));
    [json!({"type": "input_text", "text": text})].into_iter().chain(images).collect()
}

fn item(piece: &Piece) -> Value {
    let (mut item, fields) = match piece {
        Piece::Thought(thought) => return thought.clone(),
        // With its id, a message has to have the whole shape of an output.
        Piece::Text(text, fields) if fields.contains_key("id") => {
            let content = [json!({"type": "output_text", "text": text, "annotations": []})];
            (
                json!({"type": "message", "role": "assistant", "status": "completed", "content": content}),
                fields,
            )
        }
        Piece::Text(text, fields) => {
            (json!({"type": "message", "role": "assistant", "content": text}), fields)
        }
        Piece::Call(call, fields) => (
            json!({"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments}),
            fields,
        ),
    };
    fill(&mut item, fields);
    item
}
