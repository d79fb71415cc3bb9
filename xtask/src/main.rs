//! The project's own tasks: `cargo xtask` lists them.

#![forbid(unsafe_code)]
#![allow(
    clippy::disallowed_methods,
    clippy::print_stderr,
    clippy::print_stdout,
    reason = "a tool for developers"
)]

mod bench;
mod demo;
mod fuzz;
mod lab;
mod model;
mod packages;
mod tidy;
mod tokens;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::Value;

const USAGE: &str = "usage: cargo xtask TASK
  tidy           check the crates against the table in docs/architecture.md
  lab            check 49 claims against the real crates
    break          break each layer in turn, in a copy, and see its claims fail
  fuzz [LAYER] [SECONDS]
                 fuzz each layer, or one, for five minutes or so many seconds
  bench          measure against peers in the same run; or only one of these:
    sandbox        the checks and the sandbox, against bubblewrap and no sandbox
    codex          start, memory, commands, tokens and mistakes, against Codex CLI
    store          listing and resuming with 10,000 runs stored, against 50
    long           the memory and time of a long run, against a short one
    index [TREE]   the index, against ripgrep; by default on Debian's linux-source
    ranking CASES  the ranking, on JSON Lines with root, task and gold
  packages [--debug]
                 install from git and from the packages, and try each binary
  tokens DIR...  compare the token estimate with real tokenizers on the files below each DIR
  demo           let a real model fix a failing test, setting up a local one if need be";

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let (task, words) =
        arguments.split_first().map_or(("", &[][..]), |(task, words)| (task, words));
    let done = match (task, words) {
        ("tidy", []) => tidy::run(),
        ("lab", []) => return lab::run(),
        ("lab", [word]) if word == "break" => lab::break_each_layer(),
        ("fuzz", _) => fuzz::run(words),
        ("bench", _) => bench::run(words),
        ("packages", _) => packages::run(words),
        ("tokens", [_, ..]) => tokens::run(words),
        ("demo", []) => demo::run(),
        _ => Err(anyhow!(USAGE)),
    };
    done.map_or_else(
        |error| {
            eprintln!("{error:#}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

/// Cargo, without the variables that describe this package: build scripts would rerun for them.
fn cargo() -> Command {
    let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    for (name, _) in std::env::vars_os() {
        if name.to_str().is_some_and(|name| {
            name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_")
        }) {
            cargo.env_remove(name);
        }
    }
    cargo
}

/// `cargo metadata` for the workspace around the current folder.
fn metadata() -> Result<Value> {
    let output = cargo()
        .args(["metadata", "--no-deps", "--format-version=1"])
        .output()
        .context("cannot run cargo")?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(serde_json::from_slice(&output.stdout)?)
}

fn path_in(json: &Value, field: &str) -> Result<PathBuf> {
    json[field].as_str().map(PathBuf::from).with_context(|| format!("cargo reported no {field}"))
}

/// Runs a command to its end, with its output on the terminal.
fn run(command: &mut Command) -> Result<()> {
    let status =
        command.status().with_context(|| format!("cannot run {:?}", command.get_program()))?;
    ensure!(status.success(), "{:?} ended with {status}", command.get_program());
    Ok(())
}

/// Every file below `folder`, but for build output.
fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in
        std::fs::read_dir(folder).with_context(|| format!("cannot list {}", folder.display()))?
    {
        match entry?.path() {
            path if path.ends_with("target") => {}
            path if path.is_dir() => files.extend(files_in(&path)?),
            path => files.push(path),
        }
    }
    files.sort();
    Ok(files)
}

/// Copies what the project at `root` is built from into `copy`.
fn copy_sources(root: &Path, copy: &Path) -> Result<()> {
    std::fs::create_dir_all(copy)?;
    let sources = ["Cargo.toml", "Cargo.lock", "crates", "fuzz", "tests", "xtask"];
    run(Command::new("cp").arg("-R").args(sources).arg(copy).current_dir(root))
}

/// Writes a file, and the folders that it is in.
fn write(path: &Path, text: &str) -> Result<()> {
    std::fs::create_dir_all(path.parent().context("no folder")?)?;
    Ok(std::fs::write(path, text)?)
}

/// The process that runs `sleep` for just these `seconds`, if there is one.
fn sleeper(seconds: &str) -> Result<Option<i32>> {
    let is_it = |process: &std::fs::DirEntry| {
        std::fs::read(process.path().join("cmdline"))
            .is_ok_and(|line| line == format!("sleep\0{seconds}\0").as_bytes())
    };
    let found = std::fs::read_dir("/proc")?.flatten().find(is_it);
    Ok(found.and_then(|process| process.file_name().to_str()?.parse().ok()))
}
