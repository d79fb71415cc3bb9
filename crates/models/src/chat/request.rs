//! A conversation as the body of a request.

use serde_json::{Map, Value, json};
use toprope_types::{Message, Role, ToolCall, ToolSpec};

use crate::Request;

pub(super) fn body(mut fields: Map<String, Value>, request: Request<'_>) -> Value {
    fields.insert("messages".into(), request.messages.iter().map(message).collect());
    if !request.tools.is_empty() {
        fields.insert("tools".into(), request.tools.iter().map(tool).collect());
    }
    fields.into()
}

fn tool(ToolSpec { name, description, schema, .. }: &ToolSpec) -> Value {
    json!({"type": "function", "function": {"name": name, "description": description, "parameters": schema}})
}

/// Servers reject blank or null content, so that is left out beside calls and otherwise gets a stand-in.
fn message(message: &Message) -> Value {
    let role = match message.role {
        Role::System => "system",
        Role::Assistant => "assistant",
        Role::Tool => "tool",
        _ => "user",
    };
    let text = Some(message.text.as_str()).filter(|text| !text.trim().is_empty());
    let mut json = json!({"role": role});
    if let Some(id) = &message.answers {
        json["tool_call_id"] = json!(id);
    }
    if let Some(content) = text.or(message.calls.is_empty().then_some("(empty)")) {
        json["content"] = json!(content);
    }
    if !message.calls.is_empty() {
        json["tool_calls"] = message.calls.iter().map(call).collect();
    }
    json
}

/// Servers also reject a history whose calls are malformed, though the model wrote them so.
fn call(ToolCall { id, name, arguments, .. }: &ToolCall) -> Value {
    let is_object = serde_json::from_str::<Map<String, Value>>(arguments).is_ok();
    let name: String =
        name.chars().filter(|c| c.is_ascii_alphanumeric() || "_-".contains(*c)).take(64).collect();
    let function = json!({
        "name": if name.is_empty() { "unnamed" } else { &name },
        "arguments": if is_object { arguments } else { "{}" },
    });
    json!({"id": id, "type": "function", "function": function})
}
