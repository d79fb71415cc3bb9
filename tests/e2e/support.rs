//! A project in a temporary folder, and runs of the binary in it.

mod server;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;
pub(crate) use serde_json::json;
use tempfile::TempDir;

pub(crate) use self::server::*;

pub(crate) const AUTO: &[&str] = &["--auto"];
pub(crate) const SHELL: &[&str] = &["--auto", "--shell"];

/// Cargo builds a binary only for its own package's tests, so it is asked here. With these flags the
/// features are those of `cargo test --workspace`, and no dependency is compiled twice.
pub(crate) static BINARY: LazyLock<PathBuf> = LazyLock::new(|| {
    let mut cargo = Command::new(env!("CARGO"));
    let describes_this_package =
        |name: &String| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_");
    for name in std::env::vars().map(|(name, _)| name).filter(describes_this_package) {
        cargo.env_remove(name);
    }
    let built = cargo
        .args(["build", "--workspace", "--bins", "--tests", "--message-format=json"])
        .output()
        .unwrap();
    assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
    let mut messages = serde_json::Deserializer::from_slice(&built.stdout)
        .into_iter::<Value>()
        .map(Result::unwrap);
    let binary = messages
        .find(|built| built["target"]["name"] == "toprope" && built["profile"]["test"] == false);
    binary.unwrap()["executable"].as_str().unwrap().into()
});

/// `top/ws` is the workspace and `top/home` is `HOME`.
pub(crate) struct Project {
    pub(crate) root: PathBuf,
    pub(crate) top: TempDir,
}

impl Project {
    pub(crate) fn new(files: &[(&str, &str)]) -> Self {
        let top = tempfile::tempdir().unwrap();
        let project = Self { root: top.path().join("ws"), top };
        fs::create_dir(&project.root).unwrap();
        fs::create_dir(project.top.path().join("home")).unwrap();
        files.iter().for_each(|(name, text)| project.write(name, text));
        project
    }

    pub(crate) fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.root.join(name).parent().unwrap()).unwrap();
        fs::write(self.root.join(name), bytes).unwrap();
    }

    pub(crate) fn bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.root.join(name)).unwrap()
    }

    pub(crate) fn read(&self, name: &str) -> String {
        String::from_utf8(self.bytes(name)).unwrap()
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.root.join(name).symlink_metadata().is_ok()
    }

    /// Every file of the workspace, with its content.
    pub(crate) fn snapshot(&self) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
        fn add(folder: &Path, found: &mut BTreeMap<PathBuf, Option<Vec<u8>>>) {
            for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
                found.insert(entry.path(), fs::read(entry.path()).ok());
                if entry.file_type().unwrap().is_dir() {
                    add(&entry.path(), found);
                }
            }
        }
        let mut found = BTreeMap::new();
        add(&self.root, &mut found);
        found
    }

    /// `program` in the workspace, with nothing of the host but its toolchains, and no local server
    /// to look for.
    pub(crate) fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(&self.root)
            .env_clear()
            .env("HOME", self.top.path().join("home"))
            .env("TOPROPE_LOCAL_SERVERS", "");
        let toolchains = ["PATH", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN", "CARGO_HOME"];
        command.envs(std::env::vars().filter(|(name, _)| toolchains.contains(&name.as_str())));
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// `toprope run` with these words and no others.
    pub(crate) fn bare(&self, words: &[&str]) -> Command {
        let mut command = self.program(&*BINARY);
        command.arg("run").args(words);
        command
    }

    /// `toprope run` against `server`, with JSON output and no preloaded file unless `flags` differ.
    pub(crate) fn command(&self, server: &Server, flags: &[&str]) -> Command {
        let mut command = self.bare(&[
            "Mend the widget",
            "--model",
            "openai/scripted",
            "--base-url",
            &server.url,
        ]);
        for default in [["--context-tokens", "0"], ["--format", "json"]] {
            command.args(default.iter().filter(|_| !flags.contains(&default[0])));
        }
        command.args(flags);
        command
    }

    pub(crate) fn run(&self, flags: &[&str], script: impl IntoIterator<Item = Turn>) -> Run {
        let server = Server::start(script);
        Run::of(&mut self.command(&server, flags), &server)
    }

    /// A turn before which the user saves a file.
    pub(crate) fn meanwhile(&self, name: &str, text: &str, turn: Turn) -> Turn {
        let (path, text) = (self.root.join(name), text.to_owned());
        Box::new(move |stream| {
            fs::write(path, text).unwrap();
            turn(stream);
        })
    }
}

/// A run that has ended.
pub(crate) struct Run {
    pub(crate) code: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
    /// The last line of stdout, if that is JSON.
    pub(crate) report: Value,
    pub(crate) requests: Vec<Value>,
}

impl Run {
    pub(crate) fn of(command: &mut Command, server: &Server) -> Self {
        Self::ended(command.output().unwrap(), server)
    }

    pub(crate) fn ended(output: Output, server: &Server) -> Self {
        let (stdout, stderr) =
            (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap());
        let report =
            serde_json::from_str(stdout.lines().last().unwrap_or_default()).unwrap_or_default();
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout,
            stderr,
            report,
            requests: server.requests(),
        }
    }

    #[track_caller]
    pub(crate) fn assert_ended(&self, code: i32, status: &str) {
        assert_eq!(
            (self.code, self.report["status"].as_str()),
            (code, Some(status)),
            "{}",
            self.stderr
        );
    }

    /// The messages with this role in the last request.
    pub(crate) fn messages(&self, role: &str) -> Vec<&str> {
        let messages = self.requests.last().unwrap()["messages"].as_array().unwrap();
        messages
            .iter()
            .filter(|message| message["role"] == role)
            .map(|message| message["content"].as_str().unwrap())
            .collect()
    }

    /// What the model was told about its call number `index`.
    #[track_caller]
    pub(crate) fn result(&self, index: usize) -> &str {
        self.messages("tool")
            .get(index)
            .unwrap_or_else(|| panic!("no result {index}: {}", self.stderr))
    }

    /// Each refusal, as `reason/rule`.
    pub(crate) fn refusals(&self) -> Vec<String> {
        self.list("refused", |one| format!("{}/{}", text(&one["reason"]), text(&one["rule"])))
    }

    /// Each change, as `kind path`.
    pub(crate) fn changes(&self) -> Vec<String> {
        self.list("changes", |one| format!("{} {}", text(&one["kind"]), text(&one["path"])))
    }

    fn list(&self, field: &str, show: fn(&Value) -> String) -> Vec<String> {
        self.report[field]
            .as_array()
            .unwrap_or_else(|| panic!("no report: {}", self.stderr))
            .iter()
            .map(show)
            .collect()
    }

    pub(crate) fn sent(&self) -> String {
        Value::from(self.requests.clone()).to_string()
    }
}

pub(crate) const NONE: [&str; 0] = [];

pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

#[track_caller]
pub(crate) fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "{part:?} is not in:\n{text}"));
}

#[track_caller]
pub(crate) fn wait_until(mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !condition() {
        assert!(Instant::now() < deadline, "it never happened");
        std::thread::sleep(Duration::from_millis(2));
    }
}

pub(crate) fn signal(child: &Child, signal: Signal) {
    kill(Pid::from_raw(child.id() as i32), signal).unwrap();
}
