//! Commands and code here are data: they are classified, never run.
#![allow(clippy::unwrap_used, reason = "tests")]

mod bounds;
mod code;
mod commands;
mod texts;

use toprope_safety::{Inspection, Place, inspect_command};

fn place() -> Place {
    Place::new("/workspace", Some("/home/dev".into()))
}

fn inspect(command: &str) -> Inspection {
    inspect_command(command, &place())
}

/// The rules that fire, in order and once each.
fn rules(inspection: &Inspection) -> String {
    let mut rules: Vec<_> = inspection.findings.iter().map(|finding| &*finding.rule).collect();
    rules.dedup();
    rules.join(" ")
}

/// Each row is an input, and the rules that fire on it.
#[track_caller]
fn check(rows: &[(&str, &str)], inspect: impl Fn(&str) -> Inspection) {
    let found = rows.iter().map(|(input, expected)| (input, expected, rules(&inspect(input))));
    let wrong: Vec<_> = found.filter(|(_, expected, found)| *expected != found).collect();
    assert!(wrong.is_empty(), "input, expected, found: {wrong:#?}");
}
