//! Runs that go on in another process, and what is stored of them.

use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

use super::{BINARY, Project, Run, Server, Turn, text};

/// A run with the server that it will ask again.
pub(crate) struct Stored<'p> {
    project: &'p Project,
    pub(crate) server: Server,
    pub(crate) id: String,
    /// Its last process.
    pub(crate) run: Run,
}

impl Project {
    pub(crate) fn start(
        &self,
        flags: &[&str],
        script: impl IntoIterator<Item = Turn>,
    ) -> Stored<'_> {
        let server = Server::start(script);
        let run = Run::of(&mut self.command(&server, flags), &server);
        Stored { project: self, server, id: text(&run.report["run_id"]).to_owned(), run }
    }

    /// toprope with these words, started outside the workspace.
    pub(crate) fn elsewhere(&self, words: &[&str]) -> Command {
        let mut command = self.program(&*BINARY);
        command.current_dir(self.top.path()).args(words);
        command
    }

    pub(crate) fn ask(&self, words: &[&str]) -> Run {
        Run::alone(&mut self.elsewhere(words))
    }

    /// What it prints with `--json`: the items of an array, or else the lines.
    #[track_caller]
    pub(crate) fn list(&self, words: &[&str]) -> Vec<Value> {
        let run = self.ask(&[words, &["--json"]].concat());
        assert_eq!(run.code, 0, "{}{}", run.stdout, run.stderr);
        let lines = || run.stdout.lines().map(|line| line.parse().unwrap()).collect();
        run.report.as_array().cloned().unwrap_or_else(lines)
    }

    pub(crate) fn database(&self) -> PathBuf {
        self.top.path().join("home/.local/state/toprope/state.db")
    }

    pub(crate) fn sql(&self, statements: &str) {
        rusqlite::Connection::open(self.database()).unwrap().execute_batch(statements).unwrap();
    }
}

impl Run {
    /// The id of the decision that it paused at.
    #[track_caller]
    pub(crate) fn approval(&self) -> &str {
        self.assert_ended(3, "paused");
        text(&self.report["pending"][0]["approval_id"])
    }
}

impl Stored<'_> {
    pub(crate) fn resume(&mut self, words: &[&str]) -> &Run {
        let words = [&["run", "--json", "--resume-id", &self.id], words].concat();
        self.run = Run::of(&mut self.project.elsewhere(&words), &self.server);
        &self.run
    }

    /// Approves what waits, and goes on.
    #[track_caller]
    pub(crate) fn approve(&mut self) -> &Run {
        self.project.list(&["approve", self.run.approval()]);
        self.resume(&[])
    }

    #[track_caller]
    pub(crate) fn deny(&mut self, reason: &str) -> &Run {
        self.project.list(&["deny", self.run.approval(), "--reason", reason]);
        self.resume(&[])
    }
}

/// One field of each object, as text.
pub(crate) fn column<'v>(objects: &'v [Value], field: &str) -> Vec<&'v str> {
    objects.iter().map(|object| text(&object[field])).collect()
}
