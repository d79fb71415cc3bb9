//! Nothing is approved silently.

use std::fs::File;
use std::io::{Read, Write};
use std::process::Child;

use nix::sys::signal::Signal;

use crate::support::*;

#[test]
fn with_nobody_to_ask_a_write_pauses_with_its_diff() {
    let project = Project::new(&[("a", "1\n")]);
    for flags in [&[][..], &["--approve-caps", "process_spawn,net_egress"]] {
        let run = project.run(flags, [read("a"), edit("a", "1", "2")]);
        run.assert_ended(3, "paused");
        let (report, pending) = (&run.report, &run.report["pending"][0]);
        assert_eq!((&report["paused"], &report["resume_id"]), (&json!(true), &report["run_id"]));
        assert_eq!(
            (&pending["tool"], &pending["capabilities"]),
            (&json!("file_edit"), &json!(["fs_write_in_root"]))
        );
        assert_eq!(pending["diff"], "--- a/a\n+++ b/a\n@@ -1 +1 @@\n-1\n+2\n");
        assert_has(&run.stderr, &["+2", "--approve-caps"]);
        assert_eq!(project.read("a"), "1\n");
    }
    project
        .run(&["--approve-caps", "fs_write_in_root"], [read("a"), edit("a", "1", "2")])
        .assert_ended(0, "ok");
    assert_eq!(project.read("a"), "2\n");
}

#[test]
fn a_command_needs_approval_to_start_and_again_for_what_it_changed() {
    let project = Project::new(&[]);
    let run = |caps| {
        project.run(
            &["--shell", "--approve-caps", caps],
            [bash("echo looking"), bash("echo x > made")],
        )
    };
    let waiting =
        |run: Run| ["command", "capabilities"].map(|field| run.report["pending"][0][field].clone());
    assert_eq!(waiting(run("fs_write_in_root")), [json!("echo looking"), json!(["process_spawn"])]);
    assert_eq!(
        waiting(run("process_spawn")),
        [json!("echo x > made"), json!(["fs_write_in_root"])]
    );
    assert!(!project.has("made"));
    assert_eq!(run("process_spawn,fs_write_in_root").changes(), ["added made"]);
}

#[test]
fn no_flag_answers_for_a_person() {
    let project = Project::new(&[("a", "1"), ("b", "2"), ("c", "3")]);
    let run = project
        .run(&["--shell", "--approve-caps", "process_spawn,fs_write_in_root"], [bash("rm a b c")]);
    run.assert_ended(3, "paused");
    assert_eq!(run.report["pending"][0]["findings"][0]["rule"], "mass_deletion");
    assert_eq!(project.snapshot().len(), 3);
}

#[test]
fn a_read_only_run_reads_and_changes_nothing() {
    let project = Project::new(&[("a", "text")]);
    let flags = ["--read-only", "--shell", "--level", "system", "--verify", "mkdir __pycache__"];
    let run = project.run(&flags, [read("a"), write("b", "x"), bash("touch c")]);
    run.assert_ended(0, "ok");
    assert_has(run.result(0), &["text"]);
    assert_eq!(run.refusals(), ["permission_denied/level"; 2]);
    assert_eq!(project.snapshot().len(), 1);
}

/// A run whose stdin and stderr are a terminal.
struct AtTerminal {
    child: Child,
    terminal: File,
}

impl AtTerminal {
    fn start(project: &Project, server: &Server, flags: &[&str]) -> Self {
        let pty = nix::pty::openpty(None, None).unwrap();
        let mut command = project.command(server, flags);
        let child = command
            .env("NO_COLOR", "1")
            .stdin(pty.slave.try_clone().unwrap())
            .stderr(pty.slave)
            .spawn()
            .unwrap();
        Self { child, terminal: pty.master.into() }
    }

    /// All that is shown up to the next question.
    fn question(&mut self) -> String {
        let mut shown = Vec::new();
        while !shown.ends_with(b"[y/N] ") {
            let mut byte = [0];
            self.terminal.read_exact(&mut byte).unwrap();
            shown.extend(byte);
        }
        String::from_utf8(shown).unwrap()
    }

    fn answer(&mut self, keys: &str) -> String {
        let shown = self.question();
        self.terminal.write_all(keys.as_bytes()).unwrap();
        shown
    }

    fn end(self, server: &Server) -> Run {
        Run::ended(self.child.wait_with_output().unwrap(), server)
    }
}

#[test]
fn the_prompt_shows_the_diff_and_takes_only_yes_for_yes() {
    let project = Project::new(&[]);
    let script = [
        write("no", "\x1b[2Khidden\r\u{202e}\n"),
        write("enter", "x"),
        write("yes", "wanted\n"),
        bash("echo hi"),
        write("eof", "x"),
    ];
    let server = Server::start(script);
    let mut user = AtTerminal::start(&project, &server, &["--shell"]);
    let shown = user.answer("n\n");
    assert_has(&shown, &["+\\u001b[2Khidden\\u000d", "\\u202e"]);
    assert!(!shown.contains(['\x1b', '\u{202e}']));
    user.answer("\n");
    assert_has(&user.answer("Y\n"), &["fs_write_in_root", "+++ b/yes", "+wanted"]);
    assert_has(&user.answer("yes\n"), &["process_spawn", "$ echo hi"]);
    user.answer("\x04");

    let run = user.end(&server);
    run.assert_ended(3, "paused");
    assert_eq!(
        (run.changes(), run.refusals()),
        (vec!["added yes".into()], vec!["permission_denied/denied".into(); 2])
    );
    assert_eq!(project.snapshot().len(), 1);
}

#[test]
fn a_file_that_changes_while_the_prompt_waits_is_kept() {
    let (project, server) =
        (Project::new(&[("a", "1")]), Server::start([read("a"), write("a", "2"), write("b", "x")]));
    let mut user = AtTerminal::start(&project, &server, &[]);
    user.question();
    project.write("a", "by the user");
    user.terminal.write_all(b"y\n").unwrap();
    user.question();
    signal(&user.child, Signal::SIGINT);

    let run = user.end(&server);
    run.assert_ended(6, "cancelled");
    assert_eq!(run.refusals(), ["policy/stale_file"]);
    assert_eq!((project.read("a"), project.has("b")), ("by the user".into(), false));
}

#[test]
fn a_prompt_takes_a_decision_from_the_queue_and_then_asks_on() {
    let project = Project::new(&[]);
    let server =
        Server::start([write("denied", "x"), bash("date +%N > approved"), write("typed", "x")]);
    let mut user =
        AtTerminal::start(&project, &server, &["--shell", "--approve-caps", "process_spawn"]);
    for verb in ["deny", "approve"] {
        user.question();
        project.list(&[
            verb,
            text(&project.list(&["approvals"])[0]["approval_id"]),
            "--by",
            "elsewhere",
        ]);
    }
    assert_has(&user.answer("y\n"), &["approved by elsewhere"]);
    assert_eq!(user.end(&server).changes(), ["added approved", "added typed"]);
    assert_eq!(project.sh("stat -c %h approved"), "1\n");
    assert_eq!(
        column(&project.list(&["audit", "--kind", "approval_decided"]), "by")[..2],
        ["elsewhere"; 2]
    );
}

#[test]
fn a_diff_outlives_a_prompt_that_is_interrupted_or_killed() {
    for stop in [Signal::SIGINT, Signal::SIGKILL] {
        let (project, server) = (Project::new(&[]), Server::start([bash("date +%N > f")]));
        let mut user =
            AtTerminal::start(&project, &server, &["--shell", "--approve-caps", "process_spawn"]);
        let shown = user.question();
        signal(&user.child, stop);
        user.end(&server);
        let waiting = &project.list(&["approvals"])[0];
        project.list(&["approve", text(&waiting["approval_id"])]);
        assert_eq!(project.ask(&["run", "--resume-id", text(&waiting["run_id"])]).code, 0);
        assert_has(&shown, &[&format!("+{}", project.read("f").trim())]);
    }
}
