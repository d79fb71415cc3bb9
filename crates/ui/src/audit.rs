//! The log of events as text, a line for each record.

use toprope_agent_core::store::{Record, Verification};
use toprope_types::{ChangedPath, Event, Level, ToolCall, excerpt};

use crate::approval::{answer_with_reason, needs};
use crate::progress::compaction;

/// The most of a record's own words that its line has.
const DETAIL_BYTES: usize = 300;

/// Its place, time, run and kind, and what it says.
pub fn record(record: &Record) -> String {
    format!("{:>5}  {}  {}  {}", record.seq, record.time, record.run_id, entry(record))
}

/// Its kind, and what it says.
pub(crate) fn entry(record: &Record) -> String {
    let detail = record.event().map_or_else(|| "(unreadable)".to_owned(), |event| detail(&event));
    let grants: String = record.grants.iter().map(|id| format!(" [grant {id}]")).collect();
    let line = format!("{:17} {}{grants}", record.kind, excerpt(detail.trim(), DETAIL_BYTES));
    line.trim_end().replace('\n', " ⏎ ")
}

fn list<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

fn paths(changes: &[ChangedPath]) -> String {
    list(changes.iter().map(|change| format!("{} {}", change.kind, change.path)))
}

fn levels(needed: Option<Level>, held: &[Level]) -> String {
    needed.map(|needed| format!(", needs {needed}, holds {}", list(held))).unwrap_or_default()
}

/// What an event says, without its kind.
pub(crate) fn detail(event: &Event) -> String {
    match event {
        Event::RunStarted { model, .. } => model.clone(),
        Event::RunResumed { model, .. } => model.clone().unwrap_or_default(),
        Event::Authorized { person, level, auto, read_only, capabilities, tools } => {
            let approved = match (auto, read_only, &capabilities[..]) {
                (true, ..) => "every capability".to_owned(),
                (_, true, _) => "reading, and the rest is refused".to_owned(),
                (.., []) => "reading".to_owned(),
                _ => list(capabilities),
            };
            let approved = list([&approved].into_iter().chain(tools));
            format!("by {}: level {level}; approved: {approved}", person.by)
        }
        Event::Task { text }
        | Event::Warning { message: text }
        | Event::Retry { cause: text, .. } => text.clone(),
        Event::Context { files, .. } => list(files),
        Event::ContextTruncated { summarized, left_out, evicted, .. } => {
            list(summarized.iter().chain(left_out).chain(evicted))
        }
        Event::Request { step } => format!("step {step}"),
        Event::Reply { text, usage, .. } | Event::Summary { text, usage } => {
            format!("({} tokens in, {} out) {text}", usage.input_tokens, usage.output_tokens)
        }
        Event::Compacted { tokens_before, tokens_after, summarized, .. } => {
            compaction(*tokens_before, *tokens_after, *summarized)
        }
        Event::ReadsStarted { calls } => list(calls.iter().map(ToolCall::headline)),
        Event::ToolCall(call) => call.headline(),
        Event::Hook { event, hook, verdict, failure, .. } => {
            format!("{event} {hook}: {}", failure.clone().unwrap_or_else(|| verdict.to_string()))
        }
        Event::ApprovalNeeded(pending) => {
            format!("{}: {} needs {}", pending.approval_id, pending.tool, needs(pending))
        }
        Event::ApprovalDecided(decision) => {
            format!("{}: {}", decision.approval_id, answer_with_reason(decision))
        }
        Event::ApprovalClosed { approval_id, cause } => format!("{approval_id}: {cause}"),
        Event::Elevated { permission, call, .. } => {
            format!("{} with {permission}", call.headline())
        }
        Event::Connection { host, port, allowed } => {
            format!("{host}:{port} {}", if *allowed { "allowed" } else { "refused" })
        }
        Event::Refused(it) => {
            let levels = levels(it.level_needed, &it.levels_held);
            format!("{} ({}, rule {}{levels}): {}", it.tool, it.reason, it.rule, it.message)
        }
        Event::Alert(it) | Event::Finding(it) => format!("{}: {}", it.rule, it.message),
        Event::Landing { changes, .. } | Event::Landed { changes, .. } => paths(changes),
        Event::ToolResult { ok, text, .. } => {
            format!(
                "{}: {}",
                if *ok { "ok" } else { "not ok" },
                text.lines().next().unwrap_or_default()
            )
        }
        Event::AgentStarted { name, model, .. } => format!("{name}, with {model}"),
        Event::AgentEnded { name, ok } => format!("{name}: {}", if *ok { "ok" } else { "not ok" }),
        Event::VerifyStarted { command } => command.clone(),
        Event::VerifyFinished { passed, .. } => {
            if *passed { "passed" } else { "failed" }.to_owned()
        }
        Event::RunEnded { status, reason, .. } => format!("{status}: {reason}"),
        _ => String::new(),
    }
}

/// Whether the chain is whole, with its last hash or what is wrong.
pub fn verification(checked: &Verification) -> String {
    let Verification { records, head, faults, .. } = checked;
    match (&faults[..], records) {
        ([], 0) => "There are no records.".to_owned(),
        ([], _) => format!("The chain of {records} records is whole. Its head is {head}"),
        _ => format!("The chain is broken:\n  {}", faults.join("\n  ")),
    }
}
