//! A real model fixes the failing test of a copy of `examples/cart`.

mod engine;
mod gguf;
mod hub;
mod weights;

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use toprope_config::{Config, Settings};
use toprope_models::{Choice, ChoiceError};
use toprope_types::{Change, ChangeSet, Entry, Environment, RelPath};

use self::engine::{Engine, Server};
use crate::{cargo, files_in, metadata, path_in};

const EXAMPLE: &str = "examples/cart";
const TASK: &str = "The test fails. Fix the bug in the library.";
const FLAGS: [&str; 5] = ["--auto", "--protect", "tests/**", "--verify", "cargo test -q"];

pub(crate) fn run() -> Result<()> {
    let (metadata, environment) = (metadata()?, toprope_config::environment());
    let (root, target) =
        (path_in(&metadata, "workspace_root")?, path_in(&metadata, "target_directory")?);
    let (original, copy) = (root.join(EXAMPLE), target.join("demo/cart"));
    crate::run(cargo().args(["build", "--package", "toprope"]))?;
    copy_example(&original, &copy)?;

    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let server = runtime.block_on(local_model_if_needed(&environment, &copy))?;
    let mut toprope = Command::new(target.join("debug/toprope"));
    toprope.arg("run").args(FLAGS).args(server.iter().flat_map(Server::flags)).arg(TASK);
    let quoted =
        |word: &str| if word.contains([' ', '*']) { format!("'{word}'") } else { word.to_owned() };
    let words: Vec<_> = toprope.get_args().map(|word| quoted(&word.to_string_lossy())).collect();
    println!("\n$ cd {}\n$ toprope {}", copy.display(), words.join(" "));

    let output = toprope
        .args(["--format", "stream-json"])
        .current_dir(&copy)
        .stderr(Stdio::inherit())
        .output()?;
    let events = serde_json::Deserializer::from_slice(&output.stdout).into_iter();
    show_result(&events.collect::<Result<Vec<Value>, _>>()?, &original, &copy)
}

fn copy_example(original: &Path, copy: &Path) -> Result<()> {
    if copy.exists() {
        fs::remove_dir_all(copy)?;
    }
    for file in files_in(original)? {
        let destination = copy.join(file.strip_prefix(original)?);
        fs::create_dir_all(destination.parent().unwrap_or(copy))?;
        fs::write(destination, fs::read(file)?)?;
    }
    Ok(())
}

/// `None` if toprope will find a model by itself.
async fn local_model_if_needed(
    environment: &Environment,
    workspace: &Path,
) -> Result<Option<Server>> {
    let Config { settings, catalog, .. } =
        Config::load(environment, workspace, &Settings::default())?;
    let mut choice = Choice::default();
    (choice.model, choice.base_url) = (settings.model.model, settings.model.base_url);
    choice.catalog = catalog;
    match choice.connect(environment).await {
        Err(ChoiceError::NoModel) => {}
        chosen => {
            return Ok(chosen
                .map(|model| println!("Using {}.", model.pin().model))
                .map(|()| None)?);
        }
    }
    let cache = toprope_config::cache_dir(environment);
    let cache = cache.context("set HOME or XDG_CACHE_HOME, for the model's files")?.join("demo");
    let (engine, weights) = (Engine::find(environment, &cache)?, cache.join(weights::FILE));
    println!(
        "No model is set up, so the demo uses a small local one. Its files are in {}.",
        cache.display()
    );
    println!("- Engine: {engine}");
    println!("- Weights: {}", if weights.exists() { "already there" } else { weights::DOWNLOAD });
    fs::create_dir_all(&cache)?;
    let program = engine.install(&cache)?;
    if !weights.exists() {
        weights::fetch(environment, &weights)
            .await
            .context("cannot fetch the weights; the next run carries on from here")?;
    }
    Server::start(&program, &weights, &cache).await.map(Some)
}

/// The test's output is that of the last sandboxed check: what the model wrote never runs outside.
fn show_result(events: &[Value], original: &Path, copy: &Path) -> Result<()> {
    let result = events.last().context("toprope printed no result")?;
    let mut changes = Vec::new();
    for path in result["changes"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|change| change["path"].as_str())
    {
        let entry = |folder: &Path| {
            fs::read(folder.join(path)).ok().map(|bytes| Entry::file(&bytes, 0o644))
        };
        changes.push(Change::new(RelPath::new(path)?, entry(original), entry(copy)));
    }
    let check = events.iter().rfind(|event| event["type"] == "verify_finished");
    for (title, text) in [
        ("The model's answer", result["output"].as_str()),
        ("The diff", Some(&ChangeSet::new(changes).diff())),
        ("The test, in the sandbox", check.and_then(|check| check["output"].as_str())),
    ] {
        let text =
            text.unwrap_or_default().trim().replace(|c: char| c.is_control() && c != '\n', " ");
        println!("\n== {title}\n{text}");
    }
    ensure!(
        result["status"] == "ok",
        "\nThe test is not fixed: the run ended with the status {}.",
        result["status"]
    );
    let seconds = result["duration_ms"].as_f64().unwrap_or_default() / 1000.0;
    let (steps, sent, received) =
        (&result["steps"], &result["usage"]["input_tokens"], &result["usage"]["output_tokens"]);
    println!(
        "\nFixed in {steps} steps and {seconds:.0} s, with {sent} tokens in and {received} out."
    );
    Ok(())
}
