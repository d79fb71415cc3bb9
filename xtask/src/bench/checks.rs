//! What the check of a command's text costs.

use std::fs;
use std::process::Command;

use anyhow::Result;
use serde_json::{Value, json};

use super::{BUBBLEWRAP, Bench, ROUNDS, STARTS_PER_ROUND, row, timed};

const CASES: &str = include_str!("../../../crates/safety/tests/safety/labelled.jsonl");

const COMMANDS: u32 = 10_000;

impl Bench {
    /// The time of a whole `toprope check --commands`, shared among its commands.
    pub(super) fn checks(&self) -> Result<bool> {
        let cases = CASES.lines().map(str::parse).collect::<Result<Vec<Value>, _>>()?;
        // A number makes each one new to the cache.
        let line = |(number, case): (u32, &Value)| {
            let command = format!("# {number}\n{}", case["command"].as_str().unwrap_or_default());
            format!("{}\n", json!({"command": command}))
        };
        let list = self.top.join("commands.jsonl");
        fs::write(&list, (0..COMMANDS).zip(cases.iter().cycle()).map(line).collect::<String>())?;

        let mut check = Command::new(&self.binary);
        check.args(["check", "--root", "/workspace", "--commands"]).arg(list);
        check.env_clear().env("HOME", "/home/dev");
        let (mut ours, mut peer) = (Vec::new(), Vec::new());
        for _ in 0..ROUNDS {
            ours.push(timed(&mut check)? / COMMANDS);
            for _ in 0..STARTS_PER_ROUND {
                peer.push(timed(Command::new("bwrap").args(BUBBLEWRAP))?);
            }
        }
        Ok(row("the check of a command's text", &ours, ("bubblewrap", &peer), Some(0.01)))
    }
}
