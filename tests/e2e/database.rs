//! The state database: who can reach it, and what happens when it is not as it should be.

use std::fs;

use nix::sys::signal::Signal;

use crate::support::*;

in_each_sandbox!(
    the_agent_cannot_touch_a_database_in_the_workspace,
    a_command_cannot_read_one_outside
);

fn the_agent_cannot_touch_a_database_in_the_workspace(project: Project) {
    let project = project.with(&[("a", "")]).without_text_rules();
    let flags = ["--auto", "--shell", "--state-db", "ci/state.db"];
    if project.sandbox == Sandbox::Landlock {
        let run = project.run(&flags, [bash("touch b")]);
        run.assert_ended(1, "error");
        return assert_has(
            text(&run.report["reason"]),
            &["holds the state database", "--state-db"],
        );
    }
    let search = call("file_search", json!({"pattern": "widget"}));
    let run = project.run(
        &flags,
        [search, call("file_list", json!({})), bash("grep -rac widget ci; echo ok > ci/b")],
    );
    assert!(!run.result(0).contains("state.db") && !run.result(1).contains("state.db"));
    assert!(
        run.result(2)
            .lines()
            .filter(|line| line.starts_with("ci/"))
            .all(|line| line.ends_with(":0"))
    );
    assert_eq!(run.changes(), ["added ci/b"]);
    for attempt in
        [read("ci/state.db"), write("ci/state.db-wal", "x"), write("ci/state.db-journal", "x")]
    {
        assert_eq!(project.run(&flags, [attempt]).refusals(), ["path_violation/hidden_path"]);
    }
    for script in [
        "echo x > ci/state.db",
        "rm -f ci/state.db*",
        "echo x > ci/state.db-journal",
        "mv ci moved",
    ] {
        assert!(
            !project.exec(&flags[2..], script).report["pending"][0]["diff"]
                .as_str()
                .unwrap_or_default()
                .contains("state.db")
        );
        project.exec(&flags, script);
    }
    assert_eq!(project.list(&["runs", "--state-db", "ws/ci/state.db"]).len(), 12);
    assert_eq!(project.list(&["audit", "--verify", "--state-db", "ws/ci/state.db"])[0]["ok"], true);
    assert!(!project.has("ci/state.db-journal") && !project.database().exists());
}

fn a_command_cannot_read_one_outside(project: Project) {
    let project = project.with(&[("../data/visible", "shown")]).without_text_rules();
    let exec = |exposed| {
        project.exec(
            &["--state-db", "../data/state.db", "--expose", exposed],
            "cat ../data/visible; grep -ac CREATE ../data/state.db",
        )
    };
    let run = exec("../data/visible");
    assert_eq!((run.code, run.output().starts_with("shown")), (2, true), "{}", run.output());
    exec("../data").assert_ended(2, "usage");
}

#[test]
fn it_is_private_and_an_untrusted_folder_cannot_choose_it() {
    let project = Project::new(&[("toprope.toml", "state_db = 'theirs.db'\n"), ("../made.db", "")]);
    project.exec(&[], "true");
    project.exec(&["--state-db", "../made.db"], "true");
    assert_eq!(
        project.sh("stat -c %a ../made.db* ../home/.local/state/toprope/state.db*"),
        "600\n".repeat(4)
    );
    assert!(!project.has("theirs.db"));
    project.exec(&["--trust"], "true");
    let mode: String = rusqlite::Connection::open(project.root.join("theirs.db"))
        .unwrap()
        .query_one("PRAGMA journal_mode", [], |row| row.get(0))
        .unwrap();
    assert_eq!(mode, "wal");

    project.sh("ln -s .. up");
    assert_has(&project.exec(&["--state-db", "up/made.db"], "true").stderr, &["symlink"]);
}

#[test]
fn a_file_that_is_not_ours_or_is_damaged_is_reported_and_left_untouched() {
    type Spoil = fn(&Project);
    let cases: [(Spoil, i32, &str); 7] = [
        (|project| fs::write(project.database(), "x").unwrap(), 2, "not a toprope database"),
        (
            |project| fs::write(project.database(), "notes\n".repeat(999)).unwrap(),
            2,
            "not a toprope database",
        ),
        (
            |project| project.sql("PRAGMA application_id = 0; PRAGMA user_version = 0"),
            2,
            "not a toprope database",
        ),
        (|project| project.sql("PRAGMA user_version = 2"), 2, "version 2, from a newer toprope"),
        (|project| overwrite(project, 4096), 1, "is damaged"),
        (|project| overwrite(project, 5 * 4096), 1, "is damaged"),
        (
            |project| _ = project.sh(&format!("truncate -s 9000 {}", project.database().display())),
            1,
            "is damaged",
        ),
    ];
    for (spoil, code, message) in cases {
        let project = Project::new(&[]);
        let id = project.start(AUTO, [write("a", "x")]).id;
        spoil(&project);
        let files = || project.sh("cd ../home/.local/state/toprope; cksum state.db*");
        let (before, run) = (files(), project.run(AUTO, [write("b", "x")]));
        assert!(run.requests.is_empty());
        let others =
            [&["runs"][..], &["audit", "--verify"], &["approvals"], &["run", "--resume-id", &id]];
        for run in others
            .map(|words| project.ask(words))
            .iter()
            .chain([&run, &project.exec(AUTO, "touch b")])
        {
            assert_eq!(run.code, code, "{}", run.stderr);
            assert_has(&run.stderr, &[message, "state.db", "--state-db"]);
        }
        let undone = project.undo(&[]);
        assert_has(&undone.warnings(), &["not on record"]);
        assert_eq!((undone.code, project.snapshot().len(), files()), (0, 0, before));
    }
    let project = Project::new(&[]);
    assert_eq!(project.exec(&["--state-db", "../home"], "true").code, 2);
    assert_has(&project.ask(&["doctor", "--state-db", "home"]).stderr, &["not a toprope database"]);
}

fn overwrite(project: &Project, at: usize) {
    let mut bytes = fs::read(project.database()).unwrap();
    bytes[at..at + 4096].fill(0xa5);
    fs::write(project.database(), bytes).unwrap();
}

#[test]
fn a_torn_log_keeps_what_was_committed_and_nothing_lands_twice() {
    // Each cut is so many bytes from the log's end. The larger ones lose a landing.
    let mut losses = 0;
    for cut in (100..300_000).step_by(37_000) {
        let project = Project::new(&[]);
        let server = Server::start([bash("echo 1 >> f"), bash("echo 2 >> f"), stall("")]);
        let mut child = project.command(&server, SHELL).spawn().unwrap();
        wait_until(|| server.requests().len() == 3);
        signal(&child, Signal::SIGKILL);
        child.wait().unwrap();
        project.sh(&format!("truncate -s -{cut} {}-wal", project.database().display()));

        let listed = project.ask(&["runs", "--json"]);
        assert_has(&listed.stderr, &["is torn"]);
        let mut resume =
            project.elsewhere(&["run", "--json", "--resume-id", text(&listed.report[0]["run_id"])]);
        let run = Run::of(&mut resume, &server);
        run.assert_ended(0, "ok");
        assert_eq!(project.read("f"), "1\n2\n", "{cut}");
        assert_eq!(project.list(&["audit", "--kind", "landed"]).len(), 2, "{cut}");
        assert_eq!(project.list(&["audit", "--verify"])[0]["ok"], true);
        assert_eq!(run.warnings().contains("had lost"), run.sent().contains("lost its record"));
        losses += usize::from(run.warnings().contains("had lost"));
    }
    assert!(losses > 0);
}

#[test]
fn on_a_full_disk_no_tool_runs_unlogged_and_the_run_resumes() {
    if !has_programs(&["strace"]) {
        return;
    }
    let flags = ["--auto", "--shell", "--sandbox", "none", "--allow-unsandboxed-shell"];
    let mut calls_seen = std::collections::BTreeSet::new();
    for first_failure in (1..).step_by(13) {
        let project = Project::new(&[("../ran", "")]).without_text_rules();
        project.exec(&[], "true");
        let server = Server::following(|| {
            vec![bash("echo 1 | tee -a f >> ../ran"), bash("echo 2 | tee -a f >> ../ran")]
        });
        let mut strace = project.program("strace");
        strace.args([
            "-o",
            "../trace",
            "-e",
            "trace=pwrite64",
            "-e",
            &format!("inject=pwrite64:error=ENOSPC:when={first_failure}+"),
        ]);
        let run = Run::of(
            strace.arg(&*BINARY).args(project.command(&server, &flags).get_args()),
            &server,
        );
        if run.code == 0 {
            break;
        }
        run.assert_ended(1, "error");
        assert_has(text(&run.report["reason"]), &["state.db", "disk"]);
        let (logged, ran) =
            (project.list(&["audit", "--kind", "tool_call"]).len() - 1, project.read("../ran"));
        assert!(ran.lines().count() <= logged);
        calls_seen.insert(logged);
        if let Some(id) = run.report["resume_id"].as_str() {
            Run::of(&mut project.elsewhere(&["run", "--json", "--resume-id", id]), &server)
                .assert_ended(0, "ok");
            assert_eq!(project.read("../ran"), "1\n2\n");
        }
        assert_eq!(project.list(&["audit", "--verify"])[0]["ok"], true);
    }
    assert_eq!(Vec::from_iter(calls_seen), [0, 1, 2]);
}

#[test]
fn many_processes_make_and_share_one_database() {
    let project = Project::new(&[]);
    let start = |number| {
        project.toprope("exec", &["--auto", "--", "touch", &format!("f{number}")]).spawn().unwrap()
    };
    for child in Vec::from_iter((0..12).map(start)) {
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
    assert_eq!(column(&project.list(&["runs"]), "status"), ["ok"; 12]);
    assert_eq!(project.list(&["audit", "--verify"])[0]["records"], 12 * 6);
}

/// `tests/stored/N` is a run that was paused in format version N. It must never be edited.
#[test]
fn a_run_that_was_paused_in_the_first_format_goes_on() {
    let project = Project::new(&[("a", "1\n"), ("b", "1\n")]);
    project.exec(&["--state-db", "../other.db"], "touch other");
    let (stored, state) = (concat!(env!("CARGO_MANIFEST_DIR"), "/stored/1"), project.state("held"));
    project.sh(&format!("chmod 644 b; cp -r '{stored}'/held/* {}/..", state[0].display()));
    project.sql(&fs::read_to_string(format!("{stored}/state.sql")).unwrap());
    let root = project.root.canonicalize().unwrap();
    project.sql(&format!("UPDATE runs SET root = CAST('{}' AS BLOB)", root.display()));

    let waiting = &project.list(&["approvals"])[0];
    project.list(&["approve", text(&waiting["approval_id"])]);
    let server = Server::start([edit("a", "1", "2"), write("p", "x")]);
    let resume = ["run", "--json", "--auto", "--base-url", &server.url, "--resume-id"];
    let run = Run::of(project.elsewhere(&resume).arg(text(&waiting["run_id"])), &server);
    run.assert_ended(0, "ok");
    assert_has(run.result(3), &["ran", "modified b"]);
    assert_eq!(run.refusals(), ["permission_denied/denied", "policy/protected_path"]);
    assert_eq!([project.read("a"), project.read("d/link")], ["2\n"; 2]);
    assert_eq!(
        column(&project.list(&["approvals", "--all"]), "status"),
        ["approved", "denied", "approved"]
    );
    assert_eq!(project.list(&["audit", "--verify"])[0]["ok"], true);
}
