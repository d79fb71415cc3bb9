//! A stored run as one HTML page, which has no script and loads nothing.

mod html;
mod timeline;

use std::collections::BTreeMap;

use toprope_agent_core::Meter;
use toprope_agent_core::store::{Record, Run, State};
use toprope_types::{Event, Pending, Status, Usage};

use self::html::Html;
use crate::approval::{answer_with_reason, needs};
use crate::runs::brief;
use crate::usage::{cost, spent};

const HEAD: &str = concat!(
    "<!doctype html>\n<html lang=en>\n<meta charset=utf-8>\n\
     <meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
     <meta name=viewport content=\"width=device-width, initial-scale=1\">\n<style>\n",
    include_str!("page/style.css"),
    "</style>\n"
);

/// An event with its record, whose number is its anchor.
type Entry<'r> = (&'r Record, Event);

/// The page of `run`, whose records these are.
pub fn page(run: &Run, records: &[Record]) -> String {
    let unreadable = || Event::Warning { message: "This record cannot be read.".to_owned() };
    let entries =
        Vec::from_iter(records.iter().map(|it| (it, it.event().unwrap_or_else(unreadable))));
    let mut html = Html::default();
    html.markup(HEAD).element("title", &format!("toprope: {}", brief(&run.task, 80))).markup("\n");
    summary(run, &entries, &mut html);
    for (title, columns, rows) in [
        ("Changes", "<th>when<th>paths", changes(&entries)),
        ("Refusals", "<th>when<th>rule<th>tool<th>cause", refusals(&entries)),
        ("Approvals", "<th>when<th>tool<th>needed<th>decision", approvals(&entries)),
        ("Tokens and cost", STEP_COLUMNS, steps(&entries)),
    ] {
        html.element("h2", title);
        match rows.is_empty() {
            true => html.markup("<p>None.</p>\n"),
            false => html
                .markup("<div class=wide><table class=list><tr>")
                .markup(columns)
                .append(&rows)
                .markup("</table></div>\n"),
        };
    }
    timeline::timeline(&entries, html.element("h2", "Timeline"));
    html.into()
}

fn summary(run: &Run, entries: &[Entry<'_>], html: &mut Html) {
    // The run's own figures are those of its last stop.
    let mut meter = Meter::default();
    entries.iter().for_each(|(_, event)| meter.note(event));
    let first = entries.iter().find_map(|(_, event)| match event {
        Event::Task { text } => Some(text),
        _ => None,
    });
    let tag =
        if run.state == State::Ended(Status::Ok) { "span class=good" } else { "span class=bad" };
    html.markup("<h1>toprope ")
        .text(&format!("{}: ", run.kind))
        .element(tag, &run.state.to_string());
    html.markup("</h1>\n<dl><dt>task").element("dd class=said", first.unwrap_or(&run.task));
    let facts = [
        ("end", run.reason.clone()),
        ("run", run.run_id.clone()),
        ("workspace", run.root.display().to_string()),
        ("model", run.model.clone().unwrap_or_default()),
        ("time", format!("{} to {}", run.started_at, run.updated_at)),
        ("used", format!("tool calls: {}, {}", meter.usage.tool_calls, spent(&meter.usage))),
        ("last hash", entries.last().map(|(record, _)| record.hash.clone()).unwrap_or_default()),
    ];
    for (name, text) in facts.iter().filter(|(_, text)| !text.is_empty()) {
        html.element("dt", name).element("dd", text);
    }
    html.markup("</dl>\n");
}

/// Starts a row whose first cell, `label`, leads to `record` in the timeline.
fn row<'h>(html: &'h mut Html, record: &Record, label: &str) -> &'h mut Html {
    html.markup("\n<tr><td><a href=#e")
        .number(record.seq.unsigned_abs())
        .markup(">")
        .text(label)
        .markup("</a>")
}

/// Its time of day, in UTC.
fn clock(record: &Record) -> String {
    record.time.to_string().get(11..19).unwrap_or_default().to_owned()
}

fn changes(entries: &[Entry<'_>]) -> Html {
    let mut html = Html::default();
    for (record, event) in entries.iter().filter(|(_, event)| matches!(event, Event::Landed { .. }))
    {
        row(&mut html, record, &clock(record)).element("td", &crate::audit::detail(event));
    }
    html
}

fn refusals(entries: &[Entry<'_>]) -> Html {
    let mut html = Html::default();
    for (record, event) in entries {
        if let Event::Refused(it) = event {
            row(&mut html, record, &clock(record)).markup("<td>").element("code", &it.rule);
            html.element("td", &it.tool).element("td", &it.message);
        }
    }
    html
}

fn approvals(entries: &[Entry<'_>]) -> Html {
    let fates = BTreeMap::from_iter(entries.iter().filter_map(|(_, event)| match event {
        Event::ApprovalDecided(it) => Some((&it.approval_id, answer_with_reason(it))),
        Event::ApprovalClosed { approval_id, cause } => {
            Some((approval_id, format!("closed: {cause}")))
        }
        _ => None,
    }));
    let mut html = Html::default();
    for (record, event) in entries {
        if let Event::ApprovalNeeded(pending @ Pending { approval_id, tool, .. }) = event {
            let fate = fates
                .get(approval_id)
                .cloned()
                .unwrap_or_else(|| format!("waits, as {approval_id}"));
            row(&mut html, record, &clock(record)).element("td", tool);
            html.element("td", &needs(pending)).element("td", &fate);
        }
    }
    html
}

const STEP_COLUMNS: &str =
    "<th>step<th class=n>tokens in<th class=n>cached<th class=n>out<th class=n>cost<th>";

fn steps(entries: &[Entry<'_>]) -> Html {
    let mut count = 0;
    let steps = Vec::from_iter(entries.iter().filter_map(|(record, event)| match event {
        Event::Reply { usage, .. } => {
            count += 1;
            Some((record, count.to_string(), usage))
        }
        Event::Summary { usage, .. } => Some((record, "summary".to_owned(), usage)),
        _ => None,
    }));
    let most = steps.iter().map(|(.., usage)| usage.tokens()).max().unwrap_or(0);
    let (mut html, mut total) = (Html::default(), Usage::default());
    for (record, label, usage) in &steps {
        figures(row(&mut html, record, label), usage);
        html.markup("<td><meter max=")
            .number(most)
            .markup(" value=")
            .number(usage.tokens())
            .markup("></meter>");
        total += **usage;
    }
    if !steps.is_empty() {
        figures(html.markup("\n<tr><th>all"), &total);
    }
    html
}

fn figures(html: &mut Html, usage: &Usage) {
    let about = if usage.estimated { "~" } else { "" };
    for count in [usage.input_tokens, usage.cached_tokens, usage.output_tokens] {
        html.element("td class=n", &format!("{about}{count}"));
    }
    let cost = cost(usage);
    html.element("td class=n", &cost.map_or("unknown".to_owned(), |cost| format!("{about}{cost}")));
}
