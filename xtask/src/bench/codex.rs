//! Start, memory, commands and tokens, against Codex CLI.

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::agents::{Agent, CODEX_VERSION, Place, Step};
use super::{median, ratio_row, row};

const FILES: usize = 100;
const COMMANDS: usize = 20;

/// The two take turns this often, after a round that is not counted.
const ROUNDS: usize = 11;

#[derive(Default)]
struct Figures {
    starts: Vec<Duration>,
    commands: Vec<Duration>,
    memory: Vec<u64>,
    tokens: usize,
}

/// Prints the rows, and says whether each meets its target.
pub(super) fn compare(agents: &[Agent; 2], target: &Path) -> Result<bool> {
    let source = |file| {
        String::from_iter(
            (0..20).map(|n| format!("def step{n}_of{file}(x):\n    return x + {n}\n\n")),
        )
    };
    let files =
        || (0..FILES).map(|file| (format!("part{}/module{file}.py", file % 10), source(file)));
    let places = [Place::new(target, files())?, Place::new(target, files())?];
    let steps = Vec::from_iter(
        (0..COMMANDS).map(|number| Step::Shell(format!("echo $((7000 + {number}))"))),
    );
    let mut figures = [Figures::default(), Figures::default()];
    for round in 0..=ROUNDS {
        for ((agent, place), figures) in agents.iter().zip(&places).zip(&mut figures) {
            let (started, seen) = agent.drive(place, &steps)?;
            let (first, last) = seen.first().zip(seen.last()).context("no request came")?;
            let results = last.body["input"].to_string();
            let has_run = |number| results.contains(&format!("\\n{}", 7000 + number));
            ensure!((0..COMMANDS).all(has_run), "a command did not run: {results}");
            if round == 0 {
                figures.tokens =
                    tiktoken_rs::o200k_base()?.encode_ordinary(&overhead(&first.body)).len();
                continue;
            }
            figures.starts.push(first.time - started);
            figures.commands.extend(seen.windows(2).map(|pair| pair[1].time - pair[0].time));
            figures.memory.push(last.memory);
        }
    }
    let mut with_trial = Vec::new();
    for _ in 0..ROUNDS {
        fs::remove_file(places[0].root.join("../home/.cache/toprope/sandbox-trial"))?;
        let (started, seen) = agents[0].drive(&places[0], &[])?;
        with_trial.extend(seen.first().map(|first| first.time - started));
    }
    let ([ours, theirs], peer) = (figures, format!("Codex {CODEX_VERSION}"));
    let amounts = |measure, [ours, theirs]: [f64; 2], unit, share: f64| {
        let shown = [format!("{ours:.0}{unit}"), format!("{peer}: {theirs:.0}{unit}")];
        ratio_row(measure, shown, ours / theirs, Some(1.0 / share))
    };
    let met = [
        row("start to first request", &ours.starts, (&peer, &theirs.starts), Some(1.0 / 8.0)),
        row("the same with a trial of the sandbox", &with_trial, (&peer, &theirs.starts), None),
        amounts(
            "peak memory",
            [&ours, &theirs].map(|it| median(&it.memory) as f64 / 1048576.0),
            " MiB",
            5.0,
        ),
        row("a sandboxed command", &ours.commands, (&peer, &theirs.commands), Some(1.0 / 5.0)),
        amounts("tokens in the first request", [ours.tokens as f64, theirs.tokens as f64], "", 6.0),
    ];
    Ok(!met.contains(&false))
}

/// The instructions and the tools of a request: all but the user's messages, which hold the task and the context.
fn overhead(request: &Value) -> String {
    let own =
        request["input"].as_array().into_iter().flatten().filter(|item| item["role"] != "user");
    let parts = own.flat_map(|item| match &item["content"] {
        Value::Array(parts) => Vec::from_iter(parts.iter().map(|part| &part["text"])),
        text => vec![text],
    });
    String::from_iter(parts.chain([&request["instructions"]]).filter_map(Value::as_str))
        + &request["tools"].to_string()
}
