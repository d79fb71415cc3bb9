//! `toprope exec`.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::Stdio;

use crate::support::*;

in_each_sandbox!(its_streams_are_live_and_its_exit_code_is_the_commands);

fn its_streams_are_live_and_its_exit_code_is_the_commands(project: Project) {
    let script = "echo ready; read -r line; echo $line > a; printf '\\0\\033[1m%s' ${MY_TOKEN:0:4}; sleep 0.1; echo ${MY_TOKEN:4}; echo oops >&2; exit 7";
    let mut command =
        project.toprope("exec", &["--auto", "--env", "MY_TOKEN", "--", "bash", "-c", script]);
    let mut child = command.env("MY_TOKEN", "host-canary").stdin(Stdio::piped()).spawn().unwrap();
    let (mut stdout, mut line) = (BufReader::new(child.stdout.take().unwrap()), String::new());
    stdout.read_line(&mut line).unwrap();
    child.stdin.take().unwrap().write_all(b"typed\n").unwrap();
    stdout.read_to_string(&mut line).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((&*line, output.status.code()), ("ready\n\0\x1b[1m[redacted]\n", Some(7)));
    assert_has(&String::from_utf8_lossy(&output.stderr), &["oops\n", "+typed", "toprope undo "]);
}

#[test]
fn input_can_be_opened_by_name() {
    let project = Project::new(&[("input", "line\n")]);
    let input = std::fs::File::open(project.root.join("input")).unwrap();
    assert_eq!(
        Run::alone(project.toprope("exec", &["sleep 0.1; cat /dev/stdin"]).stdin(input)).stdout,
        "line\n"
    );
}

#[test]
fn each_outcome_has_its_exit_code() {
    let project = Project::new(&[("a", "1\n")]);
    for (flags, script, code, status) in [
        (&[][..], "cat a", 0, "ok"),
        (&[], "echo 2 > a", 3, "paused"),
        (&[], "exit 42", 42, "error"),
        (&[], "kill -TERM $$", 143, "error"),
        (&["--timeout", "200ms"], "echo 2 > a; sleep 60", 5, "timeout"),
        (&["--auto"], "rm -rf .", 10, "policy_violation"),
        (&["--read-only"], "echo 2 > a", 10, "policy_violation"),
        (&["--auto", "--protect", "a"], "echo 2 > a", 10, "policy_violation"),
        (&["--auto", "--level", "write"], "echo 2 > a", 10, "policy_violation"),
        (&["--add-dir", "missing"], "true", 2, "usage"),
    ] {
        project.exec(flags, script).assert_ended(code, status);
        assert_eq!(project.read("a"), "1\n");
    }
    let run = project.exec(&["--approve-caps", "fs_write_in_root"], "cat a; echo 2 > a");
    assert_eq!(
        (run.output(), run.changes(), &run.report["sandbox"]),
        ("1\n", vec!["modified a".into()], &json!("namespace"))
    );
}

#[test]
fn a_dry_run_prints_the_diff_and_drops_it() {
    let project = Project::new(&[("a", "1\n"), ("b", ""), ("c", ""), ("clean.sh", "rm a b c")]);
    let before = project.snapshot();
    let run = Run::alone(&mut project.toprope("exec", &["--dry-run", "sh", "clean.sh"]));
    assert_has(&run.stdout, &["--- a/a\n+++ /dev/null\n@@ -1 +0,0 @@\n-1\n"]);
    assert_has(&run.stderr, &["deletes or empties 3 files"]);
    let reset = project.exec(&["--dry-run"], "git init -q; git add a; git clean -fq");
    assert_has(text(&reset.report["diff"]), &["--- a/clean.sh"]);
    let blocked = project.exec(&["--dry-run", "--auto", "--protect", "a"], "echo 2 > a");
    assert_has(text(&blocked.report["diff"]), &["+2"]);
    assert_eq!(
        (run.code, blocked.code, blocked.changes(), project.snapshot()),
        (0, 10, vec![], before)
    );
}

#[test]
fn on_a_terminal_the_output_comes_first_and_then_the_diff_is_approved() {
    for (answer, lands) in [("y\n", true), ("n\n", false)] {
        let (project, pty) = (Project::new(&[]), nix::pty::openpty(None, None).unwrap());
        let mut command = project
            .toprope("exec", &["printf 'said\\033]0;title\\007\\n'; ! read -r x && echo new > a"]);
        command
            .env("NO_COLOR", "1")
            .stdin(pty.slave.try_clone().unwrap())
            .stdout(pty.slave.try_clone().unwrap())
            .stderr(pty.slave);
        let (mut child, mut terminal, mut shown) =
            (command.spawn().unwrap(), std::fs::File::from(pty.master), Vec::new());
        while !shown.ends_with(b"[y/N] ") {
            let mut byte = [0];
            terminal.read_exact(&mut byte).unwrap();
            shown.extend(byte);
        }
        let shown = String::from_utf8(shown).unwrap();
        assert!(
            shown.starts_with("said\r\n") && shown.contains("+new") && !project.has("a"),
            "{shown}"
        );
        terminal.write_all(answer.as_bytes()).unwrap();
        assert_eq!((child.wait().unwrap().success(), project.has("a")), (lands, lands));
    }
}

#[test]
fn a_reader_that_goes_away_or_stalls_does_not_keep_the_command_alive() {
    let project = Project::new(&[]);
    let mut child = project.toprope("exec", &["yes"]).spawn().unwrap();
    drop(child.stdout.take());
    assert_eq!(child.wait().unwrap().code(), Some(6));
    let mut child = project.toprope("exec", &["--timeout", "1", "yes"]).spawn().unwrap();
    let _unread = child.stdout.take();
    assert_eq!(child.wait().unwrap().code(), Some(5));
}
