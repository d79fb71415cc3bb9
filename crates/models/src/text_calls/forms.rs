//! The forms in which models write a call as text.

use serde_json::{Deserializer, Map, Value};
use toprope_types::{ToolCall, ToolSpec};

pub(super) const FUNCTION: &str = "<function=";

const MISTRAL: &str = "[TOOL_CALLS]";

/// What comes right before a tool's name in forms that are not read, such as Harmony's.
const FOREIGN: &[&str] =
    &["<invoke name=\"", "to=functions.", "<|tool_call_begin|>functions.", MISTRAL, FUNCTION];

/// Calls, and the text after them.
pub(super) type Found<'t> = (Vec<ToolCall>, &'t str);

/// The calls that `text` starts with, one after the other or in an array.
pub(super) fn leading_calls(text: &str) -> Option<Found<'_>> {
    if let Some(element) = text.trim_start().strip_prefix(FUNCTION) {
        return function_element(element);
    } else if let Some(marked) = text.trim_start().strip_prefix(MISTRAL) {
        let named = marked.split_once("[ARGS]").and_then(|(name, json)| with_json(name, json));
        return named.or_else(|| json_calls(marked));
    }
    json_calls(text)
}

fn json_calls(text: &str) -> Option<Found<'_>> {
    let (mut values, mut calls, mut end) =
        (Deserializer::from_str(text).into_iter::<Value>(), Vec::new(), 0);
    while let Some(Ok(value)) = values.next() {
        let items = value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice);
        let Some(found) = items.iter().map(as_call).collect::<Option<Vec<_>>>() else { break };
        calls.extend(found);
        end = values.byte_offset();
    }
    (!calls.is_empty()).then(|| (calls, text[end..].trim_start()))
}

/// A call of `name` with the object that `text` starts with.
fn with_json<'t>(name: &str, text: &'t str) -> Option<Found<'t>> {
    let mut values = Deserializer::from_str(text).into_iter::<Value>();
    let arguments = values.next()?.ok().filter(Value::is_object)?;
    Some((
        vec![ToolCall::new("", name.trim(), arguments)],
        text[values.byte_offset()..].trim_start(),
    ))
}

/// `NAME>{…}</function>`, or `NAME><parameter=KEY>VALUE</parameter>…</function>` with text for values.
fn function_element(text: &str) -> Option<Found<'_>> {
    let ((name, mut rest), mut arguments) = (text.split_once('>')?, Map::new());
    if let Some((calls, after)) = with_json(name, rest) {
        return Some((calls, after.strip_prefix("</function>")?.trim_start()));
    }
    while let Some(parameter) = rest.trim_start().strip_prefix("<parameter=") {
        let (key, value) = parameter.split_once('>')?;
        let (value, after) =
            value.strip_prefix('\n').unwrap_or(value).split_once("</parameter>")?;
        arguments.insert(key.to_owned(), value.strip_suffix('\n').unwrap_or(value).into());
        rest = after;
    }
    let after = rest.trim_start().strip_prefix("</function>")?.trim_start();
    Some((vec![ToolCall::new("", name, Value::from(arguments))], after))
}

fn as_call(value: &Value) -> Option<ToolCall> {
    let call = value
        .get("function")
        .filter(|function| function.is_object())
        .unwrap_or(value)
        .as_object()?;
    let field = |names: &[&str]| names.iter().find_map(|name| call.get(*name));
    let arguments = match field(&["arguments", "parameters", "input", "args"]) {
        Some(Value::String(text)) => text.clone(),
        Some(other) => other.to_string(),
        None => (call.len() == 1).then(String::new)?,
    };
    Some(ToolCall::new("", field(&["name", "tool"])?.as_str()?, arguments))
}

/// A call that cannot be read, with its text as the arguments and its name if that can be made out.
pub(super) fn malformed(written: &str) -> ToolCall {
    let name = written.split_once("\"name\"").and_then(|(_, after)| after.split('"').nth(1));
    ToolCall::new("", name.unwrap_or_default(), written.trim())
}

/// Where the first call in a form that is not read starts, and its tool.
pub(super) fn foreign<'t>(text: &str, tools: &'t [ToolSpec]) -> Option<(usize, &'t str)> {
    let marks = FOREIGN.iter().filter_map(|mark| Some((text.find(mark)?, mark.len())));
    let tool = |at: usize| tools.iter().find(|tool| text[at..].starts_with(&tool.name));
    marks.filter_map(|(at, length)| Some((at, &*tool(at + length)?.name))).min()
}
