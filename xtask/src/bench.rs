//! What toprope and its parts cost, as ratios to a peer that is measured in the same run.

mod agents;
mod checks;
mod codex;
mod index;
mod long;
mod mistakes;
mod ranking;
mod store;

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use crate::model::Model;
use crate::{cargo, metadata, path_in};

/// The two sides of each ratio take turns this often.
const ROUNDS: usize = 5;
const STARTS_PER_ROUND: usize = 60;
const BUILDS: usize = 7;
const RUNS_AT_ONCE: usize = 50;

/// 100,000 files in 5,000 folders, about as a kernel tree has them.
const FOLDERS: usize = 5000;
const FILES_PER_FOLDER: usize = 20;

const BUBBLEWRAP: &[&str] =
    &["--unshare-all", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "true"];

const NO_TREE: &str = "install Debian's linux-source, or name a tree: cargo xtask bench index TREE";

struct Bench {
    binary: PathBuf,
    /// Holds the workspaces and the state.
    top: PathBuf,
}

/// Everything, or with `words` one part.
pub(crate) fn run(words: &[String]) -> Result<()> {
    let (metadata, top) = (metadata()?, tempfile::tempdir()?);
    let target = path_in(&metadata, "target_directory")?;
    let bench = Bench { binary: target.join("release/toprope"), top: top.path().to_owned() };
    let build = || crate::run(cargo().args(["build", "--release", "--locked", "-p", "toprope"]));
    let (has_sandbox, tree) = match &Vec::from_iter(words.iter().map(String::as_str))[..] {
        [] => (true, index::kernel_archive()),
        ["sandbox"] => (true, None),
        ["store" | "long" | "codex"] => (false, None),
        ["index"] => (false, Some(index::kernel_archive().context(NO_TREE)?)),
        ["index", tree] => {
            (false, Some(fs::canonicalize(tree).with_context(|| format!("cannot find {tree}"))?))
        }
        ["ranking", cases] => return build().and_then(|()| bench.ranking(cases.as_ref())),
        _ => bail!(crate::USAGE),
    };
    if has_sandbox {
        Command::new("bwrap")
            .arg("--version")
            .output()
            .context("the peer is missing: install bubblewrap")?;
    }
    let has_codex = words.first().is_none_or(|part| part == "codex");
    let codex = has_codex.then(|| agents::install_codex(&target)).transpose()?;
    build()?;

    println!("| measure | toprope | peer | ratio | target |\n|---|---|---|---|---|");
    let mut met = Vec::new();
    if has_sandbox {
        met.extend([
            bench.checks()?,
            bench.starts()?,
            bench.build(&path_in(&metadata, "workspace_root")?)?,
        ]);
        bench.crowd()?;
    }
    if words.first().is_none_or(|part| part == "store") {
        met.push(bench.store()?);
    }
    if words.first().is_none_or(|part| part == "long") {
        met.push(bench.long_runs()?);
    }
    match tree {
        Some(tree) => met.push(bench.index(&tree)?),
        None if words.is_empty() => eprintln!("The index was not measured: {NO_TREE}"),
        None => {}
    }
    if let Some(codex) = codex {
        let both = [agents::Agent::Toprope(bench.binary), agents::Agent::Codex(codex)];
        met.extend([codex::compare(&both, &target)?, mistakes::compare(&both, &target)?]);
    }
    ensure!(!met.contains(&false), "a target was missed");
    Ok(())
}

/// Prints a row, and says whether it meets its target.
fn row(
    measure: &str,
    ours: &[Duration],
    (peer, theirs): (&str, &[Duration]),
    target: Option<f64>,
) -> bool {
    let [ours, theirs] = [ours, theirs].map(median);
    let shown = [format!("{ours:.1?}"), format!("{peer}: {theirs:.1?}")];
    ratio_row(measure, shown, ours.div_duration_f64(theirs), target)
}

fn median<T: Copy + Default + Ord>(values: &[T]) -> T {
    let mut values = values.to_vec();
    values.sort();
    values.get(values.len() / 2).copied().unwrap_or_default()
}

/// As [`row`], for figures of any kind.
fn ratio_row(measure: &str, [ours, theirs]: [String; 2], ratio: f64, target: Option<f64>) -> bool {
    let digits = if ratio < 0.1 { 4 } else { 2 + usize::from(ratio < 0.5) };
    let is_met = target.is_none_or(|target| ratio <= target);
    let target = target
        .map(|target| {
            format!(
                "{}{}",
                (target * 1000.0).round() / 1000.0,
                if is_met { "" } else { ", missed" }
            )
        })
        .unwrap_or_default();
    println!("| {measure} | {ours} | {theirs} | {ratio:.digits$} | {target} |");
    is_met
}

fn timed(command: &mut Command) -> Result<Duration> {
    let started = Instant::now();
    let output = command.stdin(Stdio::null()).output()?;
    ensure!(
        output.status.success(),
        "{command:?} failed: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(started.elapsed())
}

/// The most that a running process has held, in bytes.
fn peak_memory(id: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{id}/status")).ok()?;
    Some(status.split("VmHWM:").nth(1)?.split_whitespace().next()?.parse::<u64>().ok()? << 10)
}

/// A command's JSON, and the most memory that it held, in bytes.
fn watch(command: &mut Command) -> Result<(Value, u64)> {
    let child =
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let id = child.id();
    let peak = || peak_memory(id);
    std::thread::scope(|scope| {
        let output = scope.spawn(|| child.wait_with_output());
        let samples =
            std::iter::from_fn(peak).inspect(|_| std::thread::sleep(Duration::from_millis(5)));
        let memory = samples.max().context("the memory cannot be read")?;
        Ok((
            serde_json::from_slice(&output.join().ok().context("the wait failed")??.stdout)?,
            memory,
        ))
    })
}

impl Bench {
    fn workspace(&self, name: &str) -> Result<PathBuf> {
        let root = self.top.join(name);
        fs::create_dir_all(&root)?;
        Ok(root)
    }

    /// With the user's toolchains, and none of their settings.
    fn command(&self, root: &Path) -> Command {
        let mut toprope = Command::new(&self.binary);
        toprope
            .current_dir(root)
            .env("XDG_STATE_HOME", self.top.join("state"))
            .env("XDG_CONFIG_HOME", self.top.join("config"));
        toprope
    }

    fn toprope(&self, root: &Path, command: &str) -> Command {
        let mut toprope = self.command(root);
        toprope.args([command, "--auto", "--sandbox", "namespace"]);
        toprope
    }

    fn agent(&self, root: &Path, model: &Model) -> Command {
        let mut agent = self.toprope(root, "run");
        agent.args([
            "task",
            "--model",
            "openai/scripted",
            "--base-url",
            &model.url,
            "--context-tokens",
            "0",
        ]);
        agent
            .env_remove("OPENAI_API_KEY")
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        agent
    }

    /// For each call of a run, the time from the result before it to its own.
    fn calls(&self, root: &Path, model: &Model) -> Result<Vec<Duration>> {
        let mut run = self
            .agent(root, model)
            .args(["--allow-command", "true", "--format", "stream-json"])
            .spawn()?;
        let (mut times, mut entered) = (Vec::new(), None);
        for line in BufReader::new(run.stdout.take().context("no output")?).lines() {
            let (now, event) = (Instant::now(), serde_json::from_str::<Value>(&line?)?);
            if event["type"] == "tool_call" {
                entered.get_or_insert(now);
            } else if event["type"] == "tool_result" {
                ensure!(event["ok"] == true, "a call failed: {event}");
                times.extend(entered.replace(now).map(|entered| now - entered));
            }
        }
        ensure!(run.wait()?.success() && times.len() == STARTS_PER_ROUND, "the run failed");
        Ok(times)
    }

    fn starts(&self) -> Result<bool> {
        let (empty, large) = (self.workspace("empty")?, self.workspace("large")?);
        for folder in 0..FOLDERS {
            let folder = large.join(format!("part{}/module{folder}", folder % 100));
            fs::create_dir_all(&folder)?;
            (0..FILES_PER_FOLDER)
                .try_for_each(|file| fs::write(folder.join(format!("file{file}.c")), "int x;\n"))?;
        }
        fs::write(large.join(".env"), "API_KEY=not-a-real-key\n")?;
        timed(&mut Command::new("sync"))?;

        let model =
            Model::start(&vec![("shell_exec", json!({"argv": ["true"]})); STARTS_PER_ROUND])?;
        let [mut peer, mut in_empty, mut in_large, mut exec_empty, mut exec_large] =
            [const { Vec::new() }; 5];
        for _ in 0..ROUNDS {
            for _ in 0..STARTS_PER_ROUND {
                peer.push(timed(Command::new("bwrap").args(BUBBLEWRAP))?);
            }
            in_empty.extend(self.calls(&empty, &model)?);
            in_large.extend(self.calls(&large, &model)?);
            for _ in 0..STARTS_PER_ROUND / 4 {
                exec_empty.push(timed(self.toprope(&empty, "exec").arg("true"))?);
                exec_large.push(timed(self.toprope(&large, "exec").arg("true"))?);
            }
        }
        let met = [
            row(
                "`true` in a run, staged, judged and stored",
                &in_empty,
                ("bubblewrap", &peer),
                Some(2.0),
            ),
            row("the same among 100,000 files", &in_large, ("no file", &in_empty), Some(1.5)),
            row("a whole `toprope exec true`", &exec_empty, ("bubblewrap", &peer), None),
            row("the same among 100,000 files", &exec_large, ("no file", &exec_empty), None),
        ];
        Ok(!met.contains(&false))
    }

    /// Builds one of this project's crates with its dependencies, from nothing.
    fn build(&self, project: &Path) -> Result<bool> {
        let root = self.workspace("build")?;
        crate::copy_sources(project, &root)?;
        let words = ["build", "--offline", "--locked", "-p", "toprope-types"];
        let (mut inside, mut outside) = (Vec::new(), Vec::new());
        for _ in 0..BUILDS {
            outside.push(timed(
                cargo().args(words).env_remove("CARGO_TARGET_DIR").current_dir(&root),
            )?);
            fs::remove_dir_all(root.join("target"))?;
            inside.push(timed(self.toprope(&root, "exec").arg("cargo").args(words))?);
            fs::remove_dir_all(root.join("target")).context("the build did not land")?;
        }
        Ok(row("`cargo build`, staged and landed", &inside, ("no sandbox", &outside), Some(1.1)))
    }

    /// Each run writes a file of its own, and reads it back in a second command.
    fn crowd(&self) -> Result<()> {
        let script = [
            "cat /proc/sys/kernel/random/uuid > /tmp/id; cp /tmp/id $(cat /tmp/id)",
            "cmp /tmp/id $(cat /tmp/id) && echo ok >> $(cat /tmp/id)",
        ];
        let model = Model::start(&script.map(|command| ("bash", json!({"command": command}))))?;
        for (place, workspaces) in [("a workspace each", RUNS_AT_ONCE), ("one workspace", 1)] {
            let roots = (0..RUNS_AT_ONCE)
                .map(|run| self.workspace(&format!("crowd{workspaces}/{}", run % workspaces)));
            let (roots, started) = (roots.collect::<Result<Vec<_>>>()?, Instant::now());
            let runs = roots
                .iter()
                .map(|root| self.agent(root, &model).args(["--shell", "--json"]).spawn());
            let mut correct = 0;
            for (run, root) in runs.collect::<Result<Vec<_>, _>>()?.into_iter().zip(&roots) {
                let report: Value = serde_json::from_slice(&run.wait_with_output()?.stdout)?;
                let name = report["changes"][0]["path"].as_str().unwrap_or_default();
                let is_whole = fs::read_to_string(root.join(name))
                    .is_ok_and(|text| text == format!("{name}\nok\n"));
                correct += usize::from(
                    is_whole && report["status"] == "ok" && report["changes"][1].is_null(),
                );
            }
            println!(
                "| {RUNS_AT_ONCE} runs at once, in {place} | {correct} correct in {:.1?} | | | all |",
                started.elapsed()
            );
            ensure!(correct == RUNS_AT_ONCE, "some runs went wrong");
        }
        Ok(())
    }
}
