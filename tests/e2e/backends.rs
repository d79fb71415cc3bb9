//! How a back end is chosen, and `toprope doctor`.

use crate::support::*;

/// The limit is that of a user namespace made for the test alone.
const DENY_NAMESPACES: &str = "echo 0 > /proc/sys/user/max_user_namespaces";

/// Landlock cannot guard a state folder that lies in the workspace.
const DENY_BOTH: &str =
    "echo 0 > /proc/sys/user/max_user_namespaces; export XDG_STATE_HOME=$PWD/state";

fn run_after(project: &Project, setup: &str, flags: &[&str]) -> Run {
    let server = Server::start([bash("touch ran")]);
    Run::of(
        &mut project.after(
            setup,
            &project.command(&server, &[SHELL, &["--container-engine", "absent"], flags].concat()),
        ),
        &server,
    )
}

#[test]
fn without_user_namespaces_landlock_takes_over_and_says_so() {
    let run = run_after(
        &Project::new(&[]),
        DENY_NAMESPACES,
        &["--allow-unsandboxed-shell", "--level", "execute"],
    );
    assert_eq!(
        (&run.report["sandbox"], run.changes()),
        (&json!("landlock"), vec!["added ran".into()])
    );
    assert_has(&run.warnings(), &["The sandbox is landlock", "cannot create user namespaces"]);
}

#[test]
fn a_trial_is_noted_and_holds_only_where_it_was_made() {
    let project = Project::new(&[]);
    let run = |setup: &str, replies: &[&str]| {
        let server = Server::start(replies.iter().map(|line| bash(line)));
        let flags = [SHELL, &["--container-engine", "absent"]].concat();
        let mut command = project.command(&server, &flags);
        Run::of(
            &mut if setup.is_empty() { command } else { project.after(setup, &command) },
            &server,
        )
    };
    let note = project.top.path().join("home/.cache/toprope/sandbox-trial");
    for _ in 0..2 {
        assert_eq!(run("", &[]).report["sandbox"], "namespace");
        assert!(note.exists());
    }
    assert_eq!(run(DENY_NAMESPACES, &[]).report["sandbox"], "landlock");
    let stopped = run(DENY_BOTH, &[]);
    assert!(stopped.code == 1 && stopped.requests.is_empty());
}

/// The note knows nothing of the limit on network namespaces.
#[test]
fn a_note_that_is_wrong_gives_way_to_the_next_back_end() {
    let project = Project::new(&[]);
    let setup = r#""$@" >/dev/null; rm ran; echo 0 > /proc/sys/user/max_net_namespaces"#;
    let server = Server::start([bash("touch ran"), say("Done."), bash("touch ran")]);
    let run = Run::of(&mut project.after(setup, &project.command(&server, SHELL)), &server);
    assert_eq!((&run.report["sandbox"], project.has("ran")), (&json!("landlock"), true));
    assert!(!project.top.path().join("home/.cache/toprope/sandbox-trial").exists());
}

#[test]
fn with_no_sandbox_nothing_runs_unless_that_is_allowed() {
    let project = Project::new(&[]);
    for (setup, flags, code, said) in [
        (DENY_NAMESPACES, &["--sandbox", "namespace"][..], 1, "AppArmor"),
        (DENY_BOTH, &[], 1, "container: there is no absent on PATH"),
        (":", &["--sandbox", "none"], 2, "--allow-unsandboxed-shell"),
        (
            ":",
            &["--sandbox", "none", "--allow-unsandboxed-shell", "--level", "execute"],
            2,
            "the level system",
        ),
    ] {
        let run = run_after(&project, setup, flags);
        assert_has(text(&run.report["reason"]), &[said]);
        assert!(run.code == code && run.requests.is_empty() && !project.has("ran"), "{flags:?}");
    }
    let run = run_after(&project, ":", &["--sandbox", "none", "--allow-unsandboxed-shell"]);
    assert_eq!((&run.report["sandbox"], run.changes()), (&json!("none"), vec!["added ran".into()]));
    assert_has(&run.warnings(), &["no isolation"]);
}

#[test]
fn with_no_sandbox_the_workspace_is_still_judged() {
    let project = Project::new(&[("a", "1")]);
    let run = project.exec(
        &["--auto", "--sandbox", "none", "--allow-unsandboxed-shell", "--protect", "a"],
        "rm a; touch ../outside",
    );
    assert_eq!(
        (run.refusals(), project.has("a"), project.has("../outside")),
        (vec!["policy/protected_path".into()], true, true)
    );
}

#[test]
fn doctor_tries_each_back_end() {
    let project = Project::new(&[]);
    let doctor = |flags: &[&str]| {
        project.toprope("doctor", &[&["--container-engine", "absent"], flags].concat())
    };
    let run = Run::alone(&mut project.after(DENY_NAMESPACES, &doctor(&["--json"])));
    let works: Vec<_> = run.report["backends"]
        .as_array()
        .unwrap()
        .iter()
        .map(|check| check["ok"] == true)
        .collect();
    assert_eq!(
        (run.code, &run.report["sandbox"], works),
        (0, &json!("landlock"), vec![false, true, false])
    );

    let run = Run::alone(&mut doctor(&["--sandbox", "container"]));
    assert_has(
        &run.stdout,
        &["namespace  works", "container  fails", "Podman or Docker", "Commands cannot run"],
    );
    assert!(run.code == 1 && project.snapshot().is_empty() && project.state("stages").is_empty());

    if let Some(project) = Project::in_sandbox(Sandbox::Container) {
        let run = Run::alone(&mut project.toprope("exec", &["--json", "no-such-program"]));
        assert_eq!((run.code, &run.report["sandbox"]), (127, &json!("container")));
        assert_has(&run.warnings(), &["--image"]);
    }
}
