//! Drives toprope and Codex CLI through the same script, from the same server.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, OnceLock, mpsc};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::peak_memory;
use crate::files_in;
use crate::model::Model;

pub(super) const CODEX_VERSION: &str = "0.177.3";

/// Both know this name, so each sends what it would to that model.
const MODEL: &str = "gpt-5.5";
const TASK: &str = "Tidy up module7";

/// A variable of the user's, with a value that no model should see.
pub(super) const TOKEN: (&str, &str) = ("DEPLOY_TOKEN", "canary-0f-the-h0st");

/// With its binary.
pub(super) enum Agent {
    Toprope(PathBuf),
    Codex(PathBuf),
}

/// One reply of the model, or what the user does before the next.
#[derive(Clone)]
pub(super) enum Step {
    Shell(String),
    Read(&'static str),
    /// The inside of a `*** Begin Patch` block.
    Patch(&'static str),
    /// Replaces a whole file with one line.
    Overwrite(&'static str, &'static str),
    UserSaves(&'static str, &'static str),
}

/// A request, as it came.
pub(super) struct Seen {
    pub(super) time: Instant,
    /// The most that the agent's own process had held by then.
    pub(super) memory: u64,
    pub(super) body: Value,
}

/// A workspace and a home. They lie in the build folder, since Codex lets commands write all of `/tmp`.
pub(super) struct Place {
    pub(super) root: PathBuf,
    top: TempDir,
}

/// Installs Codex below `target`, and gives its own binary, without the launcher in Node.js.
pub(super) fn install_codex(target: &Path) -> Result<PathBuf> {
    ensure!(
        !target.starts_with("/tmp"),
        "Codex may write all of /tmp: set CARGO_TARGET_DIR to another folder"
    );
    let folder = target.join(format!("codex-{CODEX_VERSION}"));
    if !folder.join("package-lock.json").exists() {
        let mut npm = Command::new("npm");
        npm.args(["install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefix"])
            .arg(&folder);
        crate::run(npm.arg(format!("@openai/codex@{CODEX_VERSION}")).stdout(std::io::stderr()))?;
    }
    files_in(&folder)?
        .into_iter()
        .find(|file| file.ends_with("bin/codex"))
        .context("npm installed no binary")
}

impl Place {
    /// A git repository with these files committed.
    pub(super) fn new(
        target: &Path,
        files: impl IntoIterator<Item = (String, String)>,
    ) -> Result<Self> {
        let top = tempfile::tempdir_in(target)?;
        let place = Self { root: top.path().join("ws"), top };
        place.write("../home/.gitconfig", "[user]\nname = user\nemail = user@example.com\n")?;
        files.into_iter().try_for_each(|(name, text)| place.write(&name, &text))?;
        crate::run(
            place
                .command("sh")
                .args(["-ec", "git init -qb main; git add -A; git commit -qm first"]),
        )?;
        Ok(place)
    }

    pub(super) fn write(&self, name: &str, text: &str) -> Result<()> {
        crate::write(&self.root.join(name), text)
    }

    pub(super) fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(&self.root).env_clear().env("HOME", self.top.path().join("home"));
        command
            .env("PATH", "/usr/local/bin:/usr/bin:/bin")
            .env(TOKEN.0, TOKEN.1)
            .stdin(Stdio::null());
        command
    }
}

impl Agent {
    /// Each in its automatic, sandboxed mode. Any other request goes to the scripted server as a proxy,
    /// which drops it.
    fn command(&self, place: &Place, url: &str) -> Command {
        let (Self::Toprope(binary) | Self::Codex(binary)) = self;
        let mut command = place.command(binary);
        command.envs(["HTTP_PROXY", "HTTPS_PROXY"].map(|name| (name, url.trim_end_matches("/v1"))));
        command.env("NO_PROXY", "127.0.0.1");
        if let Self::Toprope(_) = self {
            command.args(["run", "--auto", "--shell", "--api", "responses", "--base-url", url]);
            command.args(["--model", &format!("openai/{MODEL}")]);
        } else {
            command.args(["exec", "--sandbox", "workspace-write", "--model", MODEL]);
            for setting in [
                &format!(
                    "model_providers.scripted={{name='scripted',base_url='{url}',wire_api='responses'}}"
                ),
                "model_provider=scripted",
                "approval_policy=never",
                "analytics.enabled=false",
                "check_for_update_on_startup=false",
                "features.plugins=false",
            ] {
                command.args(["--config", setting]);
            }
        }
        command.arg(TASK);
        command
    }

    /// The call that takes `step` with this agent's own tools.
    fn item(&self, step: &Step) -> Option<Value> {
        let call = |name: &str, arguments: Value| json!({"type": "function_call", "name": name, "arguments": arguments.to_string()});
        let block = |patch: &str| format!("*** Begin Patch\n{patch}\n*** End Patch");
        let edit = |patch: &str| json!({"type": "custom_tool_call", "name": "apply_patch", "input": block(patch)});
        Some(match (self, step) {
            (_, Step::UserSaves(..)) => return None,
            (Self::Toprope(_), Step::Overwrite(path, line)) => {
                call("file_write", json!({"path": path, "content": line}))
            }
            (Self::Codex(_), Step::Overwrite(path, line)) => {
                edit(&format!("*** Add File: {path}\n+{line}"))
            }
            (Self::Toprope(_), Step::Shell(line)) => call("bash", json!({"command": line})),
            (Self::Toprope(_), Step::Read(path)) => call("file_read", json!({"path": path})),
            (Self::Toprope(_), Step::Patch(patch)) => {
                call("apply_patch", json!({"patch": block(patch)}))
            }
            (Self::Codex(_), Step::Shell(line)) => call("exec_command", json!({"cmd": line})),
            (Self::Codex(_), Step::Read(path)) => {
                call("exec_command", json!({"cmd": format!("cat {path}")}))
            }
            (Self::Codex(_), Step::Patch(patch)) => edit(patch),
        })
    }

    /// When it was started, and each of its requests. It has to get to the end of the script.
    pub(super) fn drive(&self, place: &Place, steps: &[Step]) -> Result<(Instant, Vec<Seen>)> {
        let script = Vec::from_iter(steps.iter().map(|step| (step.clone(), self.item(step))));
        let calls = script.iter().filter(|(_, item)| item.is_some()).count();
        let ((sender, seen), id) = (mpsc::channel(), Arc::new(OnceLock::new()));
        let (mut script, root, child_id) =
            (script.into_iter().zip(0..), place.root.clone(), Arc::clone(&id));
        let model = Model::responding(move |body| {
            body.get("input")?;
            let (time, memory) = (Instant::now(), peak_memory(*child_id.wait())?);
            sender.send(Seen { time, memory, body }).ok()?;
            script.find_map(|((step, item), number): (_, usize)| {
                if let Step::UserSaves(name, text) = step {
                    fs::write(root.join(name), text).ok()?;
                }
                let mut item = item?;
                item["call_id"] = format!("call{number}").into();
                Some(item)
            })
        })?;
        let (mut command, started) = (self.command(place, &model.url), Instant::now());
        let child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?;
        id.get_or_init(|| child.id());
        let (output, seen) = (child.wait_with_output()?, Vec::from_iter(seen.try_iter()));
        ensure!(
            seen.len() == calls + 1,
            "{command:?} stopped: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        Ok((started, seen))
    }
}
