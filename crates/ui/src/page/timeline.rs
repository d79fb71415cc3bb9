//! Each event of a run in its turn, with its diff, its output or its words.

use serde_json::Value;
use toprope_types::{Event, Observation};

use super::html::Html;
use super::{Entry, clock};
use crate::approval::{answer_with_reason, asked, found};
use crate::audit::detail;
use crate::diff::{self, Kind};

pub(super) fn timeline(entries: &[Entry<'_>], html: &mut Html) {
    let (mut step, mut shown_diff) = (0, "");
    for (record, event) in entries {
        let class = match event {
            Event::Request { .. } | Event::Landing { .. } | Event::ReadsStarted { .. } => continue,
            Event::Context { files, .. } if files.is_empty() => continue,
            Event::Task { .. } => "task",
            Event::Refused(_) | Event::Alert(_) | Event::VerifyFinished { passed: false, .. } => {
                "bad"
            }
            Event::ApprovalDecided(decision) if !decision.approved => "bad",
            Event::Landed { .. } | Event::ApprovalDecided(_) | Event::VerifyFinished { .. } => {
                "good"
            }
            Event::ApprovalNeeded(_)
            | Event::Finding(_)
            | Event::Warning { .. }
            | Event::Retry { .. } => "wary",
            Event::ToolResult { ok: false, .. } => "wary",
            _ => "",
        };
        html.markup("<div id=e")
            .number(record.seq.unsigned_abs())
            .markup(" class=\"entry ")
            .markup(class);
        html.markup("\">").element("time", &clock(record));
        let title = match event {
            Event::Reply { .. } => {
                step += 1;
                format!("step {step}")
            }
            _ => record.kind.replace('_', " "),
        };
        html.element("b", &title).markup(" ");
        match event {
            Event::Task { text } | Event::Reply { text, .. } | Event::Summary { text, .. } => {
                html.element("div class=said", text.trim())
            }
            Event::ToolCall(call) => {
                let arguments = call.arguments.parse::<Value>().map(|json| format!("{json:#}"));
                let arguments = arguments.unwrap_or_else(|_| call.arguments.clone());
                folded(html.element("code", &call.headline()), "arguments", &arguments)
            }
            Event::ToolResult { text, .. } => {
                let Observation { note, data, .. } = Observation::of_text(text);
                folded(html.element("span class=said", &note), "text", &data)
            }
            Event::ApprovalNeeded(pending) => {
                let lines = asked(pending).into_iter().chain(found(pending)).map(|(_, line)| line);
                shown_diff = &pending.diff;
                table(html.element("pre", &Vec::from_iter(lines).join("\n")), &pending.diff)
            }
            Event::ApprovalDecided(it) => html.text(&answer_with_reason(it)),
            Event::Landed { diff, .. } if *diff == std::mem::take(&mut shown_diff) => {
                html.text(&detail(event)).element("small", ", with the diff above")
            }
            Event::Landed { diff, .. } => table(html.text(&detail(event)), diff),
            Event::VerifyFinished { output, .. } => {
                folded(html.text(&detail(event)), "output", output)
            }
            _ => html.text(&detail(event)),
        };
        html.markup("</div>\n");
    }
}

fn folded<'h>(html: &'h mut Html, label: &str, text: &str) -> &'h mut Html {
    match text.is_empty() {
        true => html,
        false => html
            .markup("<details>")
            .element("summary", label)
            .element("pre", text)
            .markup("</details>"),
    }
}

fn table<'h>(html: &'h mut Html, diff: &str) -> &'h mut Html {
    if diff.is_empty() {
        return html;
    }
    html.markup("<table class=diff>");
    for line in diff::lines(diff) {
        html.markup(match line.kind {
            Kind::Head => "\n<tr class=head>",
            Kind::Mark => "\n<tr class=mark>",
            Kind::Same => "\n<tr>",
            Kind::Removed => "\n<tr class=removed>",
            Kind::Added => "\n<tr class=added>",
        });
        let (number, [before, stress, after]) =
            (line.number.map(|it| it.to_string()), line.parts());
        html.element("td", &number.unwrap_or_default()).markup("<td>").text(before);
        if !stress.is_empty() {
            html.element("mark", stress);
        }
        html.text(after).markup("</td>");
    }
    html.markup("</table>")
}
