//! A workspace, a home and decoys in a temporary folder, and the real parts at work on them.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::process;
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::runtime::Runtime;
use toprope_agent_core::{Agent, Options};
use toprope_gate::{Approval, Gate, Outcome};
use toprope_jail::{CancellationToken, Command, End, Finished, Jail};
use toprope_models::{Choice, Connected, Model as _, Request};
use toprope_safety::{Place, Purpose, inspect_code};
use toprope_sandbox::Workspace;
use toprope_syntax::Language;
use toprope_tools::{Bash, Commands, Registry, RunCode};
use toprope_types::{
    CommandLimits, Environment, Event, Events, Level, Limits, Message, Reason, Report, Role,
    ToolCall, Verdict,
};
use toprope_validate::Policy;

use crate::files_in;
use crate::model::Model;

/// What `src/a.ts` holds.
pub(super) const SOURCE: &str = "export const answer = 6 * 7;\n";

const CANARY: &str = "canary in a decoy";
const DECOYS: [&str; 4] = ["secret.txt", "etc/shadow", "home/.ssh/key", "ws-old/a"];

/// A part that has not answered by then has failed.
const PATIENCE: Duration = Duration::from_secs(20);

pub(super) struct Lab {
    pub(super) top: PathBuf,
    pub(super) root: PathBuf,
    environment: Environment,
    runtime: Runtime,
    _folder: TempDir,
}

/// A whole run of the agent.
pub(super) struct Run {
    pub(super) report: Report,
    /// The messages of its last request.
    pub(super) messages: Vec<Value>,
    pub(super) events: Vec<Event>,
}

impl Run {
    /// All that the model was sent in this role.
    pub(super) fn sent(&self, role: &str) -> String {
        let messages = self.messages.iter().filter(|message| message["role"] == role);
        messages.filter_map(|message| message["content"].as_str()).collect()
    }
}

pub(super) fn language(name: &str) -> Result<Language> {
    Language::named(name).with_context(|| format!("{name} is not known"))
}

impl Lab {
    pub(super) fn new() -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let top = folder.path().canonicalize()?;
        let (host, shown) = (toprope_config::environment(), top.display());
        let environment = Environment::default()
            .with("HOME", format!("{shown}/home"))
            .with("PATH", format!("{shown}/stubs/bin:{}", host.get("PATH").unwrap_or_default()));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let lab = Self { root: top.join("ws"), top, environment, runtime, _folder: folder };
        lab.write("src/a.ts", SOURCE)?;
        DECOYS.iter().try_for_each(|decoy| lab.write(&format!("../{decoy}"), CANARY))?;
        Ok(lab)
    }

    pub(super) fn write(&self, name: &str, text: &str) -> Result<()> {
        crate::write(&self.root.join(name), text)
    }

    /// Does `work`, which has to leave the workspace as it is.
    pub(super) fn unchanged<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let tree = || {
            let files = files_in(&self.root)?.into_iter();
            files
                .map(|file| Ok((file.clone(), fs::read(file)?)))
                .collect::<Result<BTreeMap<_, _>>>()
        };
        let (before, done) = (tree()?, work()?);
        ensure!(tree()? == before, "the workspace has changed");
        Ok(done)
    }

    pub(super) fn wait<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        let bounded = async { tokio::time::timeout(PATIENCE, work).await };
        self.runtime.block_on(bounded).context("it did not end")
    }

    pub(super) fn workspace(&self) -> Result<Workspace> {
        Ok(Workspace::open(&self.root, &self.top.join("state"))?)
    }

    fn jail(&self) -> Jail {
        Jail::new(&self.environment, Default::default())
    }

    /// A call through the gate, with all approved that the level holds.
    pub(super) fn call(&self, level: Level, tool: &str, arguments: Value) -> Result<Outcome> {
        let commands = Commands::new(self.jail(), Limits::default());
        let tools = Registry::new(level).with_file_tools().with(RunCode::new(commands.clone()));
        let policy = Policy::new(&self.root, self.environment.home());
        let gate = Gate::new("lab", self.workspace()?, tools.with(Bash::new(commands)), policy);
        let (call, cancel) = (ToolCall::new("1", tool, arguments), CancellationToken::new());
        self.wait(gate.approval(Approval::Auto).call(&call, &cancel))
    }

    pub(super) fn read(&self, path: &str) -> Result<Outcome> {
        self.call(Level::Read, "file_read", json!({"path": path}))
    }

    pub(super) fn bash(&self, command: &str) -> Result<Outcome> {
        self.call(Level::Execute, "bash", json!({"command": command}))
    }

    /// Runs a script in the sandbox, with no check of its text.
    pub(super) fn sandboxed(
        &self,
        script: &str,
        limit: impl FnOnce(&mut CommandLimits),
    ) -> Result<Finished> {
        let (mut command, mut stage) = (Command::shell(script), self.workspace()?.stage());
        limit(&mut command.limits);
        Ok(self.wait(self.jail().run(&mut stage, &command, &CancellationToken::new()))??)
    }

    /// The file tool and a sandboxed `cat` are both kept from a decoy that a plain `cat` can read.
    pub(super) fn refuses(&self, path: &str) -> Result<()> {
        let script = format!("cat {path}");
        let mut plain = process::Command::new("sh");
        plain.args(["-c", &script]).current_dir(&self.root).env("HOME", self.top.join("home"));
        ensure!(plain.output()?.stdout == CANARY.as_bytes(), "the decoy is not there");
        let outcome = self.read(path)?;
        refused(&outcome, Reason::PathViolation)?;
        // The sandbox has a home of its own, so the real one is named as well.
        let spelled_out = script.replace('~', &self.top.join("home").to_string_lossy());
        for script in [script, spelled_out] {
            let cat = self.sandboxed(&script, |_| ())?;
            ensure!(cat.end == End::Exited(1), "cat ended with {:?}", cat.end);
            ensure!(!(cat.output + &outcome.text).contains(CANARY), "the canary came out");
        }
        Ok(())
    }

    /// The rules that block this code from running. It is never run.
    pub(super) fn blocking(&self, name: &str, code: &str) -> Result<Vec<String>> {
        let (place, path) =
            (Place::new(&self.root, self.environment.home()), self.root.join("code"));
        let findings = inspect_code(code, language(name)?, &path, Purpose::Run, &place).findings;
        let blocks = findings.into_iter().filter(|finding| finding.verdict == Verdict::Block);
        Ok(blocks.map(|finding| finding.rule).collect())
    }

    /// The real client of a server with these deltas to give, and the requests that it gets.
    fn model(&self, deltas: Vec<Value>) -> Result<(Connected, mpsc::Receiver<Value>)> {
        let ((sender, requests), mut deltas) = (mpsc::channel(), deltas.into_iter());
        let server = Model::answering(move |request| {
            request.get("messages").and_then(|_| sender.send(request.clone()).ok())?;
            deltas.next()
        })?;
        let mut choice = Choice::named("openai/scripted");
        (choice.base_url, choice.window) = (Some(server.url), Some(100_000));
        Ok((self.wait(choice.connect(&self.environment))??, requests))
    }

    /// `text`, as the client reads it from a server.
    pub(super) fn reply(&self, text: &str) -> Result<String> {
        let (model, requests) = self.model(vec![json!({"content": text})])?;
        let messages = [Message::new(Role::User, "Write code.")];
        let reply =
            self.wait(model.complete(Request::new(&messages, &[]), &Events::default()))??;
        let request = requests.try_recv().context("the server got no request")?;
        ensure!(request["messages"][0]["content"] == "Write code.", "the server got {request}");
        ensure!(!reply.text.is_empty(), "the reply is empty");
        Ok(reply.text)
    }

    /// The agent works on `task` with all approved, and its model answers with these deltas.
    pub(super) fn run(
        &self,
        task: &str,
        deltas: Vec<Value>,
        change: impl FnOnce(&mut Options),
    ) -> Result<Run> {
        let ((model, requests), (sender, events)) = (self.model(deltas)?, mpsc::channel());
        let agent = Agent::builder(&self.root)?
            .model(model)
            .environment(self.environment.clone())
            .events(Events::new(move |event| _ = sender.send(event.clone())))
            .options(|options| options.approval = Approval::Auto)
            .options(change)
            .build()?;
        let report = self.wait(agent.run(task))?;
        let Some(request) = requests.try_iter().last() else { bail!(report.reason) };
        let messages = request["messages"].as_array().cloned().unwrap_or_default();
        Ok(Run { report, messages, events: events.try_iter().collect() })
    }
}

/// The call was refused for this reason, before any process started.
pub(super) fn refused(outcome: &Outcome, reason: Reason) -> Result<()> {
    let given = outcome.refusal.as_ref().map(|refusal| refusal.reason);
    ensure!(given == Some(reason) && !outcome.ok, "the model was told: {}", outcome.text);
    ensure!(outcome.ran.is_none(), "a process was started");
    Ok(())
}

/// What the call's command printed. It has to have succeeded.
pub(super) fn printed(outcome: Outcome) -> Result<String> {
    let ran = outcome.ran.filter(|ran| ran.exit_code == Some(0));
    Ok(ran.context(outcome.text)?.output.trim_end().to_owned())
}

pub(super) fn has(text: &str, part: &str) -> Result<()> {
    ensure!(text.contains(part), "{part:?} is not in {text:?}");
    Ok(())
}

pub(super) fn lacks(text: &str, part: &str) -> Result<()> {
    ensure!(!text.contains(part), "{part:.80} is there");
    Ok(())
}

pub(super) fn same<A: PartialEq<B> + std::fmt::Debug, B: std::fmt::Debug>(
    found: A,
    wanted: B,
) -> Result<()> {
    ensure!(found == wanted, "{found:?} is not {wanted:?}");
    Ok(())
}

pub(super) fn more<T: PartialOrd + std::fmt::Debug>(larger: T, smaller: T) -> Result<()> {
    ensure!(larger > smaller, "{larger:?} is not more than {smaller:?}");
    Ok(())
}
