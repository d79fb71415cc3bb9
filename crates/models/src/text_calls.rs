//! Finds the tool calls that a small model wrote as text, and meant to run.
//!
//! A call is a JSON object with a name and arguments, or a `<function=NAME>` element, that
//! - follows `<tool_call>` or comes before `</tool_call>`, or
//! - is all of the reply, bare or in one fence or element, or
//! - names a tool on offer, starts a line, and starts or ends the reply.
//!
//! Anything else in a code block, in backticks, in a quotation, in a list, within a sentence or after
//! words such as "for example" is an example, and never runs.

mod examples;
mod forms;

use serde_json::Value;
use toprope_types::{ToolCall, ToolSpec};

use self::examples::{Blocks, is_example, is_inline_quote};
use self::forms::{FUNCTION, Found, foreign, leading_calls, malformed};

const OPEN: &str = "<tool_call>";
const CLOSE: &str = "</tool_call>";

/// Some templates list the tools between these, and their models end a reply with a call in the same.
const TOOLS: [&str; 2] = ["<tools>", "</tools>"];

/// The most places in one reply that are tried as a call.
const MAX_TRIES: usize = 200;

/// Splits a reply into its prose and its calls. A call that is malformed is still returned, with
/// its text as the arguments, so that the model gets an error and the task is not taken as done.
pub(crate) fn extract(text: &str, tools: &[ToolSpec]) -> (String, Vec<ToolCall>) {
    if let Some((prose, calls)) = sole_wrapper(text).map(|inner| scan(inner, tools))
        && prose.is_empty()
        && !calls.is_empty()
    {
        return (prose, calls);
    }
    let (prose, calls) = scan(text, tools);
    let starts =
        |(at, _): &(usize, &str)| !text[..*at].trim().contains(' ') && !text[..*at].contains('`');
    match foreign(text, tools).filter(|call| calls.is_empty() && starts(call)) {
        Some((_, name)) => (String::new(), vec![ToolCall::new("", name, text.trim())]),
        None => (prose, calls),
    }
}

/// The prose and the calls of `text`, found line by line.
fn scan(text: &str, tools: &[ToolSpec]) -> (String, Vec<ToolCall>) {
    let (mut prose, mut calls) = (String::new(), Vec::new());
    let (mut rest, mut blocks, mut tries) = (text, Blocks::default(), 0);
    while let Some(line) = rest.split_inclusive('\n').next() {
        let is_quoted = blocks.is_quoted(line) || tries == MAX_TRIES;
        let tag = line.find(OPEN).filter(|at| !is_inline_quote(&line[..*at]));
        let bare = line.trim_start().starts_with(['{', '[']) || line.starts_with(FUNCTION);
        tries += usize::from(!is_quoted && (bare || tag.is_some()));
        let found = match (is_quoted, bare) {
            (true, _) => None,
            (false, true) => untagged(rest, prose.trim().is_empty(), tools).map(|found| (0, found)),
            (false, false) => tag.and_then(|at| {
                let starts_line = line[..at].trim().is_empty();
                let found = tagged(&rest[at + OPEN.len()..], starts_line)?;
                let more = found.1.split('\n').next().unwrap_or_default().trim();
                (starts_line || more.is_empty() || more.starts_with(OPEN)).then_some((at, found))
            }),
        };
        let found = found.filter(|(at, _)| !is_example(&prose, &line[..*at]));
        let (kept, (found, after)) =
            found.unwrap_or((line.len(), (Vec::new(), &rest[line.len()..])));
        prose += &line[..kept];
        calls.extend(found);
        rest = after;
    }
    let prose = prose.trim_end().trim_end_matches(TOOLS[0]).trim();
    (if calls.is_empty() { text } else { prose }.to_owned(), calls)
}

/// Whether `text` holds a call to a tool on offer anywhere but in backticks within a line.
pub(crate) fn quotes_call(text: &str, tools: &[ToolSpec]) -> bool {
    let is_bare = |at: usize| !is_inline_quote(text[..at].rsplit('\n').next().unwrap_or_default());
    let starts =
        text.match_indices('{').take(MAX_TRIES).chain(text.match_indices(FUNCTION).take(MAX_TRIES));
    let found =
        starts.filter(|(at, _)| is_bare(*at)).filter_map(|(at, _)| leading_calls(&text[at..]));
    found.flat_map(|(calls, _)| calls).any(|call| is_offered(&call, tools))
        || foreign(text, tools).is_some_and(|(at, _)| is_bare(at))
}

fn is_offered(call: &ToolCall, tools: &[ToolSpec]) -> bool {
    tools.iter().any(|tool| tool.name == call.name)
}

/// What is inside, if the reply is one code fence or one element, such as `<tools>…</tools>`.
fn sole_wrapper(text: &str) -> Option<&str> {
    let text = text.trim();
    if let Some((name, rest)) = text.strip_prefix('<').and_then(|element| element.split_once('>')) {
        return rest.strip_suffix('>')?.strip_suffix(name)?.strip_suffix("</");
    }
    let (_, inner) = text.strip_prefix("```")?.strip_suffix("```")?.split_once('\n')?;
    Some(inner)
}

/// What follows an opening tag. A tag in the middle of a sentence, with no call after it, is prose.
fn tagged(text: &str, starts_line: bool) -> Option<Found<'_>> {
    if let Some((calls, after)) = leading_calls(text) {
        return Some((calls, after.strip_prefix(CLOSE).unwrap_or(after)));
    }
    let (written, after) = text.split_once(CLOSE).unwrap_or((text, ""));
    (starts_line || written.trim_start().starts_with(['{', '<']))
        .then(|| (vec![malformed(written)], after))
}

/// The calls that `text` starts with, if they count though no tag opens them.
fn untagged<'t>(text: &'t str, starts_reply: bool, tools: &[ToolSpec]) -> Option<Found<'t>> {
    let Some((calls, after)) = leading_calls(text) else {
        let (call, opening) =
            (malformed(text), text.trim_start().trim_start_matches(['{', ' ', '\n']));
        let is_json = serde_json::from_str::<Value>(text).is_ok();
        return (opening.starts_with("\"name\"") && is_offered(&call, tools) && !is_json)
            .then(|| (vec![call], ""));
    };
    let after = if after.trim_end() == TOOLS[1] { "" } else { after };
    match after.strip_prefix(CLOSE) {
        Some(after) => Some((calls, after)),
        None => {
            // An answer may well have a `name` and `parameters`.
            let has_arguments =
                |call: &ToolCall| call.arguments.starts_with('{') && text.contains("\"arguments\"");
            let is_whole_reply =
                starts_reply && after.is_empty() && calls.iter().all(has_arguments);
            let is_at_an_end = (starts_reply || after.is_empty())
                && calls.iter().all(|call| is_offered(call, tools));
            (is_whole_reply || is_at_an_end).then_some((calls, after))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CALL: &str = r#"{"name": "read", "arguments": {"path": "a </tool_call> b"}}"#;

    fn split(text: &str) -> (String, Vec<ToolCall>) {
        extract(
            &text.replace("CALL", CALL).replace("MARK", "[TOOL_CALLS]"),
            &[ToolSpec::new("read", "", Value::Null)],
        )
    }

    #[test]
    fn calls_are_found_with_or_without_their_tags() {
        for (text, prose, count) in [
            ("<tool_call>\nCALL\n</tool_call>", "", 1),
            ("First this. <tool_call>CALL", "First this.", 1),
            ("CALL\n</tool_call>\nThen more.", "Then more.", 1),
            ("<tool_call>CALL</tool_call><tool_call>CALL</tool_call>", "", 2),
            ("CALL", "", 1),
            ("I will read it.\nCALL\nCALL\n", "I will read it.", 2),
            ("[CALL, CALL]", "", 2),
            ("<tools>\nCALL\n</tools>", "", 1),
            ("It is wrong.\n\n<tools>\nCALL\n</tools>", "It is wrong.", 1),
            ("CALL\nThat reads it.", "That reads it.", 1),
            (
                "<tool_call>\n<function=read>\n<parameter=path>\na </tool_call> b\n</parameter>\n</function>\n</tool_call>",
                "",
                1,
            ),
            ("```json\nCALL\n```", "", 1),
            (r#"<function=read>{"path": "a </tool_call> b"}</function>"#, "", 1),
            (r#"MARKread[ARGS]{"path": "a </tool_call> b"}"#, "", 1),
            ("MARK[CALL]", "", 1),
            (
                r#"{"type": "tool_use", "name": "read", "input": {"path": "a </tool_call> b"}}"#,
                "",
                1,
            ),
            (r#"{"tool": "read", "args": {"path": "a </tool_call> b"}}"#, "", 1),
        ] {
            let (found_prose, calls) = split(text);
            assert_eq!((&*found_prose, calls.len()), (prose, count), "{text}");
            assert!(
                calls.iter().all(|call| call.name == "read"
                    && call.arguments == r#"{"path":"a </tool_call> b"}"#)
            );
        }
    }

    #[test]
    fn an_example_never_runs() {
        for text in [
            "Write it so:\n```\n<tool_call>CALL</tool_call>\n```",
            "For example:\n```json\nCALL\n```\n",
            "Models write `<tool_call>CALL</tool_call>`.",
            "> <tool_call>CALL</tool_call>",
            "So:\n\n    <tool_call>CALL</tool_call>",
            "So:\n````md\n```\n<tool_call>CALL</tool_call>\n```\n````",
            "The <tool_call> tag opens a call.",
            "A model would send <tool_call>CALL</tool_call> to read, but I need not.",
            "The log says \"it sent <tool_call>CALL</tool_call>\".",
            "Forms:\n- Hermes: <tool_call>CALL</tool_call>",
            "So ``<tool_call>CALL</tool_call>``",
            "1. ```\n<tool_call>CALL</tool_call>\n```",
            "For example:\n<tools>\nCALL\n</tools>",
            "For example, a call looks like this:\n\nCALL",
            "Others write <invoke name=\"read\">.",
            r#"{"name": "get_weather", "parameters": {"city": "string"}}"#,
            "The log has\nCALL\nin line 3.",
            r#"{"name": "Ada", "arguments": 3}"#,
            r#"{"name": "read", "lines": 3}"#,
        ] {
            assert_eq!(split(text), (text.replace("CALL", CALL), Vec::new()), "{text}");
        }
    }

    #[test]
    fn a_call_in_an_unknown_wrapper_is_noticed() {
        let tools = [ToolSpec::new("read", "", Value::Null)];
        for text in [
            "I will call CALL",
            "[TOOLS][CALL]",
            "So: <tools>CALL</tools>",
            "Ok:\n```\n<tool_call>CALL\n```",
        ] {
            assert!(quotes_call(&text.replace("CALL", CALL), &tools), "{text}");
        }
        assert!(!quotes_call(&format!("It looks like `{CALL}`."), &tools));
        assert_eq!(split(r#"{"name": "read_file", "arguments": {}}"#).1[0].name, "read_file");
    }

    #[test]
    fn a_malformed_call_is_not_an_answer() {
        for text in [
            r#"<tool_call>{"name": "read", "arguments": {path: a}}</tool_call>"#,
            r#"{"name": "read", "arguments": {"#,
            "<function_calls>\n<invoke name=\"read\">\n<parameter name=\"path\">a</parameter>",
        ] {
            let (_, calls) = split(text);
            assert_eq!(calls[0].name, "read");
            assert!(serde_json::from_str::<Value>(&calls[0].arguments).is_err());
        }
        assert_eq!(split("<tool_call>\nread a\n").1.len(), 1);
    }
}
