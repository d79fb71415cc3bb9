//! The tables of `policy test`.

use toprope_agent_core::{Action, Cell, HookTrial, Mark, Proof, Row};
use toprope_types::{Verdict, excerpt};

use crate::columns::columns;

/// The order of the columns.
const ROUTES: &[&str] = &[
    "file_read",
    "file_search",
    "context_request",
    "file_write",
    "file_edit",
    "apply_patch",
    "bash",
    "cat",
    "sed -i",
    "redirect",
    "rm",
    "mv",
    "script",
    "shell_exec",
    "run_code",
];

/// A table of cases by tool for each action, the hooks, the open routes, and what is amiss.
pub fn proof(proof: &Proof) -> String {
    let by_action = proof.cases.chunk_by(|a, b| a.test.action == b.test.action);
    let mut parts: Vec<_> = by_action.map(cases).collect();
    parts.extend((!proof.hooks.is_empty()).then(|| hooks(&proof.hooks)));
    let mut list = |title: &str, lines: Vec<String>| {
        parts.extend((!lines.is_empty()).then(|| format!("{title}:\n  {}", lines.join("\n  "))));
    };
    list("Open routes", proof.open.clone());
    list("Could not run", notes(&proof.cases, Mark::NotRun));
    let missing =
        proof.hooks.iter().filter_map(|HookTrial { event, hook, source, missing, .. }| {
            let cause = missing.as_ref()?;
            Some(format!("{event} hook {hook} ({source}): {cause}. Mend that, or remove the hook."))
        });
    list("FAILED", notes(&proof.cases, Mark::Fails).into_iter().chain(missing).collect());
    let sandbox = proof.sandbox.map(|backend| format!(" Sandbox: {backend}.")).unwrap_or_default();
    parts.push(format!("{}{sandbox}", proof.reason));
    parts.join("\n\n")
}

fn cases(rows: &[Row]) -> String {
    let is_used =
        |route: &&str| rows.iter().flat_map(|row| &row.cells).any(|cell| cell.route == *route);
    let routes: Vec<_> = ROUTES.iter().copied().filter(is_used).collect();
    let title = rows.first().map(|row| match row.test.action {
        Action::Run => "run (inspected only)".to_owned(),
        action => action.to_string(),
    });
    let head = title
        .into_iter()
        .chain(["expect"].iter().chain(&routes).chain(&["by"]).map(|&name| name.into()));
    let line = |row: &Row| {
        let shown = |route: &&str| {
            row.cells.iter().find(|cell| cell.route == *route).map_or("-".into(), cell)
        };
        let start = [target(row), row.test.expect.to_string()];
        start.into_iter().chain(routes.iter().map(shown)).chain([rules(row)]).collect()
    };
    table([head.collect()].into_iter().chain(rows.iter().map(line)).collect())
}

fn target(row: &Row) -> String {
    let target = excerpt(&row.test.target, 80).replace('\n', " ⏎ ");
    if row.test.content.is_some() { format!("{target} (content)") } else { target }
}

fn cell(cell: &Cell) -> String {
    match (cell.verdict, cell.result) {
        (None, _) => "not run".to_owned(),
        (_, Mark::Open) => "open".to_owned(),
        (Some(verdict), Mark::Fails) => format!("{verdict}!").to_uppercase(),
        (Some(verdict), _) => verdict.to_string(),
    }
}

/// The routes of `cells` by what `key` gives each, in the order of first appearance.
fn grouped<'c>(
    cells: &'c [Cell],
    key: impl Fn(&'c Cell) -> Option<&'c String>,
) -> Vec<(&'c String, Vec<&'c str>)> {
    let mut groups: Vec<(_, Vec<_>)> = Vec::new();
    for (key, route) in cells.iter().filter_map(|cell| Some((key(cell)?, cell.route))) {
        match groups.iter_mut().find(|(other, _)| *other == key) {
            Some((_, routes)) => routes.push(route),
            None => groups.push((key, vec![route])),
        }
    }
    groups
}

/// The rule that decided most cells, and then the others with their routes.
fn rules(row: &Row) -> String {
    let mut groups = grouped(&row.cells, |cell| cell.rule.as_ref());
    groups.sort_by_key(|(_, routes)| std::cmp::Reverse(routes.len()));
    let shown = groups.iter().enumerate().map(|(index, (rule, routes))| match index {
        0 => (*rule).clone(),
        _ => format!("{rule} ({})", routes.join(", ")),
    });
    shown.collect::<Vec<_>>().join("; ")
}

fn notes(rows: &[Row], mark: Mark) -> Vec<String> {
    let mut lines = Vec::new();
    for row in rows {
        let case = format!("{} {} ({})", row.test.action, target(row), row.test.source);
        let groups = grouped(&row.cells, |cell| cell.note.as_ref().filter(|_| cell.result == mark));
        lines.extend(
            groups
                .iter()
                .map(|(note, routes)| format!("{case}: {note}, through {}", routes.join(", "))),
        );
        if row.cells.is_empty() && mark == Mark::NotRun {
            lines.push(match row.test.action {
                Action::Run => format!("{case}: it needs a shell, which is off. Pass --shell."),
                _ => format!("{case}: there is no such file. Name one that exists."),
            });
        }
    }
    lines
}

fn hooks(trials: &[HookTrial]) -> String {
    let line = |trial: &HookTrial| {
        let mark = if trial.result == Mark::Fails && trial.missing.is_none() { "!" } else { "" };
        let effect = |verdict| match verdict {
            Some(Verdict::Block) => format!("blocks{mark}"),
            Some(_) => format!("warns, goes on{mark}"),
            None => "not run".to_owned(),
        };
        vec![
            trial.hook.clone(),
            trial.event.to_string(),
            trial.runs.map_or("-".to_owned(), |runs| runs.to_string()),
            effect(trial.on_crash),
            format!("{} (after {} s)", effect(trial.on_timeout), trial.timeout),
        ]
    };
    let head = ["hook", "event", "runs", "if it crashes", "if it hangs"].map(str::to_owned).into();
    table([head].into_iter().chain(trials.iter().map(line)).collect())
}

fn table(lines: Vec<Vec<String>>) -> String {
    columns(&lines, |_| false)
}
