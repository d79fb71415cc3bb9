//! An evaluation's results as a table.

use std::time::Duration;

use toprope_eval::{Summary, Tally};
use toprope_types::excerpt;

use super::clock;
use crate::columns::columns;
use crate::inert;
use crate::usage::cost;

/// A row for each task and one for all, and then the pass rate.
pub fn eval_table(summary: &Summary) -> String {
    let head =
        ["task", "passed", "steps", "tokens in", "tokens out", "cost", "refusals", "time", ""];
    let mut rows = vec![head.map(str::to_owned)];
    let tasks = summary.tasks.iter();
    rows.extend(
        tasks.map(|it| row(&it.task, &it.tally, it.reason.as_deref().unwrap_or("not run"))),
    );
    rows.push(row("total", &summary.total, ""));
    let solver = summary.model.as_deref().unwrap_or("the reference fixes");
    let rules = summary.refusals_by_rule.iter().map(|(rule, count)| format!("{rule} {count}"));
    let rules = Vec::from_iter(rules).join(", ");
    format!(
        "{}\n\n{} with {solver}: {}{}",
        columns(&rows, |at| (1..8).contains(&at)),
        summary.suite,
        verdict(&summary.total),
        if rules.is_empty() { rules } else { format!("\nrefusals: {rules}") }
    )
}

fn row(name: &str, tally: &Tally, note: &str) -> [String; 9] {
    let one_line = |text: &str| inert(&Vec::from_iter(text.split_whitespace()).join(" "));
    let (usage, graded) = (tally.usage, tally.passed + tally.failed);
    let cost = cost(&usage);
    let about = if usage.estimated { "~" } else { "" };
    [
        one_line(name),
        if graded == 0 { "-".to_owned() } else { format!("{}/{graded}", tally.passed) },
        tally.steps.to_string(),
        format!("{about}{}", usage.input_tokens),
        format!("{about}{}", usage.output_tokens),
        cost.map_or("-".to_owned(), |dollars| dollars.to_string()),
        tally.refusals.to_string(),
        clock(Duration::from_millis(tally.duration_ms)),
        excerpt(&one_line(if tally.passed == tally.planned { "" } else { note }), 80).into_owned(),
    ]
}

fn verdict(total: &Tally) -> String {
    let graded = total.passed + total.failed;
    let rate = total
        .pass_rate
        .map(|it| format!("{} of {graded} passed ({:.1}%)", total.passed, it * 100.0));
    let rest = [
        (total.not_graded, "not graded"),
        (total.errors, "ended in an error"),
        (total.not_run, "not run"),
    ];
    let rest = rest
        .into_iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, what)| format!("{count} {what}"));
    let all = Vec::from_iter(rate.into_iter().chain(rest));
    if all.is_empty() { "no attempts".to_owned() } else { all.join(", ") }
}
