//! What a command leaves behind becomes exactly its change, however it is staged.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::process::Child;

use nix::sys::signal::Signal;

use crate::support::*;

in_each_sandbox!(
    every_kind_of_change_lands_or_leaves_no_trace,
    build_output_goes_with_its_sources,
    an_edit_made_meanwhile_is_never_lost,
    files_of_another_owner_can_be_changed
);

/// A command that has done `script`, and waits to be told to go on.
fn halfway(project: &Project, flags: &[&str], script: &str) -> Child {
    let seconds = unique_seconds();
    let mut command = project.toprope("exec", flags);
    let child = command
        .args(["--json", &format!("{script}; sleep {seconds} & read -r go")])
        .stdin(std::process::Stdio::piped())
        .spawn()
        .unwrap();
    wait_until(|| is_sleeping(&seconds));
    child
}

fn go_on(mut child: Child) -> Run {
    std::io::Write::write_all(&mut child.stdin.take().unwrap(), b"\n").unwrap();
    Run::ended(child.wait_with_output().unwrap(), &Server::start([]))
}

fn every_kind_of_change_lands_or_leaves_no_trace(project: Project) {
    let names = [
        "opened",
        "same-size",
        "mode",
        "was-file",
        "was-folder/a",
        "d/kept",
        "d/sub/gone",
        "m/deep/f",
        "shut/a",
        "linked",
    ];
    names.iter().for_each(|name| project.write(name, name));
    project
        .sh("ln -s opened link; ln linked ../twin; chmod 555 shut; touch -d 2001-01-01 same-size");
    let script = "touch opened; printf SAME-SIZE > same-size; touch -d 2001-01-01 same-size; chmod 700 mode; ln -sfn mode link
                  rm was-file; mkdir was-file; rm -r was-folder; echo > was-folder; rm -r d; mkdir -p d/sub; printf d/kept > d/kept
                  mv m n; mkfifo pipe; echo > setuid; chmod 4755 setuid; echo >> shut/a; echo >> linked
                  mkdir locked; echo > locked/f; chmod 0 locked/f; chmod 500 locked; echo > $'odd\\xff\\nname'";
    let (before, times) =
        (project.snapshot(), || project.sh("stat -c '%y %h' same-size linked; cat ../twin"));
    let then = times();
    for flags in [&["--dry-run"][..], &[], &["--read-only"]] {
        project.exec(flags, script);
        assert_eq!((project.snapshot(), times()), (before.clone(), then.clone()), "{flags:?}");
    }
    let run = project.exec(AUTO, script);
    let expected = "deleted d/sub/gone, modified link, modified linked, added locked/f, deleted m/deep/f, modified mode, added n/deep/f, \
                    added odd\u{fffd}\nname, modified same-size, added setuid, modified shut/a, modified was-file, modified was-folder, deleted was-folder/a";
    assert_eq!(run.changes().join(", "), expected, "{}", run.stderr);
    assert_eq!(project.sh("stat -c %a setuid shut locked; test ! -e pipe"), "755\n555\n500\n");
    project.undo(&[]).assert_ended(0, "ok");
    assert_eq!(project.snapshot(), before);
}

fn build_output_goes_with_its_sources(project: Project) {
    let project = project.with(&[("Cargo.toml", ""), ("target/old", "old"), ("guarded", "")]);
    let flags = ["--auto", "--protect", "guarded", "--command-timeout", "1"];
    assert_eq!(
        project.exec(&flags, "echo > guarded; touch target/new; rm target/old").refusals(),
        ["policy/protected_path"]
    );
    project.exec(&flags, "touch source target/new; sleep 60").assert_ended(5, "timeout");
    assert_eq!(project.sh("ls target"), "old\n");
    project.exec(&flags, "touch target/new; sleep 60").assert_ended(5, "timeout");
    assert_eq!(project.sh("ls target"), "new\nold\n");

    // An editor's language server writes there too.
    let child = halfway(&project, AUTO, "echo command | tee source > target/old");
    project.write("target/old", "editor\n");
    assert_eq!(
        (go_on(child).changes(), project.read("target/old")),
        (vec!["added source".into()], "editor\n".into())
    );
}

fn an_edit_made_meanwhile_is_never_lost(project: Project) {
    let project = project.with(&[("a", "old"), ("guarded", "")]);
    let is_in_place = project.sandbox == Sandbox::Landlock;
    let child = halfway(
        &project,
        &["--auto", "--protect", "guarded"],
        if is_in_place { "echo > guarded" } else { "echo command | tee a > b" },
    );
    project.write("a", "user");
    let run = go_on(child);
    if is_in_place {
        let kept = project.state("rolled-back").remove(0);
        assert_has(&run.warnings(), &["your version is in", kept.to_str().unwrap()]);
        assert_eq!(
            (fs::read_to_string(kept.join("workspace/a")).unwrap(), project.read("a")),
            ("user".into(), "old".into())
        );
        project.exec(AUTO, "echo > c").assert_ended(0, "ok");
        assert_eq!(project.state("rolled-back"), [kept]);
    } else {
        assert_eq!(run.refusals(), ["policy/stale_file"]);
        assert_eq!((project.read("a"), project.has("b")), ("user".into(), false));
    }
}

/// Only root can set this up, and only a second group lets another user.
fn files_of_another_owner_can_be_changed(project: Project) {
    let project = project.with(&[("theirs/a", "1\n")]);
    let group = nix::unistd::getgroups()
        .unwrap()
        .into_iter()
        .find(|group| *group != nix::unistd::getegid());
    project.sh(&match group {
        _ if is_root() => "chown -R 4321:4321 .".to_owned(),
        Some(group) => format!("chgrp -R {group} theirs"),
        None => ":".to_owned(),
    });
    let owner = || {
        fs::metadata(project.root.join("theirs/a")).map(|file| (file.uid(), file.gid())).unwrap()
    };
    let before = owner();
    project.exec(AUTO, "echo 2 >> theirs/a; touch theirs/b").assert_ended(0, "ok");
    assert_eq!((project.read("theirs/a"), owner()), ("1\n2\n".into(), before));
}

#[test]
fn a_mount_inside_the_workspace_is_staged_on_a_copy() {
    let project =
        Project::new(&[("mounted/under", ""), ("../volume/a", "1\n"), (".env", "canary")])
            .without_text_rules();
    let exec = project.toprope("exec", &["--auto", "--json", "echo 2 >> mounted/a; wc -c < .env"]);
    let run = Run::alone(&mut project.after("mount --bind ../volume mounted", &exec));
    assert_eq!(
        (run.output(), &run.report["sandbox"], project.read("../volume/a")),
        ("0\n", &json!("namespace"), "1\n2\n".into())
    );
    assert_has(&run.warnings(), &["on a copy", "a mount inside it"]);
}

#[test]
fn a_folder_that_holds_a_hidden_file_is_not_moved_by_half() {
    let project = Project::new(&[("api/.env", "canary"), ("api/a", "")]);
    let run = project.exec(AUTO, "mv api moved");
    assert_eq!((run.code, run.changes(), run.refusals()), (1, vec![], vec![]));
}

#[test]
fn after_a_crash_in_place_only_the_commands_changes_are_rolled_back() {
    let project = Project::in_sandbox(Sandbox::Landlock).unwrap().with(&[
        ("a", "old"),
        ("b", "old"),
        ("c", "old"),
    ]);
    project.sh("git init -q; mkdir d; echo old > d/e");
    let mut child = halfway(&project, AUTO, "echo command | tee a new > b; rm c; git add new");
    let annex = project
        .state("stages")
        .iter()
        .find_map(|stage| fs::read_link(stage.join("annex")).ok())
        .unwrap();
    signal(&child, Signal::SIGKILL);
    child.wait().unwrap();
    let pulse = project.state("snapshot").into_iter().find(|path| path.ends_with("pulse")).unwrap();
    wait_until(|| {
        fs::metadata(&pulse).is_ok_and(|pulse| {
            pulse.len() > 0
                && pulse.modified().unwrap().elapsed().is_ok_and(|age| age.as_millis() > 30)
        })
    });
    project.sh("echo later | tee b > mine; git commit -qm user; mv d moved");

    assert_has(&project.undo(&[]).warnings(), &["rolled back"]);
    assert!(!annex.exists() && project.state("stages").is_empty());
    assert_eq!(
        project.sh("grep -r . * | sort; git show HEAD:new"),
        "a:old\nb:later\nc:old\nd/e:old\nmine:later\nmoved/e:old\ncommand\n"
    );
}

#[test]
fn in_place_what_cannot_be_read_and_toprope_s_own_log_survive() {
    let project = Project::in_sandbox(Sandbox::Landlock).unwrap().with(&[
        ("shut/a", "1"),
        ("k", "2"),
        ("w", "3"),
    ]);
    project.sh("chmod 0 shut k; chmod 200 w");
    for script in ["true", "rm -f k; echo bad > w; echo said"] {
        let log = fs::File::create(project.root.join("log")).unwrap();
        let run = Run::alone(project.toprope("exec", &["--dry-run", script]).stdout(log));
        // Only root can show the diff of a file that has no read permission.
        assert_eq!(run.code, i32::from(script != "true" && !is_root()), "{}", run.stderr);
        assert_eq!(project.sh("stat -c %a shut k w"), "0\n0\n200\n");
    }
    assert_eq!(project.sh("chmod 700 shut k w; cat shut/a k w; head -1 log"), "123said\n");
}

#[test]
fn runs_at_once_never_interleave() {
    for sandbox in [Sandbox::Namespace, Sandbox::Landlock] {
        let project = Project::in_sandbox(sandbox).unwrap();
        let start = |number| {
            project
                .toprope(
                    "exec",
                    &[
                        "--auto",
                        "--json",
                        &format!(
                            "for n in {{1..30}}; do echo {number} > f$n; done; touch own{number}"
                        ),
                    ],
                )
                .spawn()
                .unwrap()
        };
        let children: Vec<_> = (0..8).map(start).collect();
        for (number, child) in children.into_iter().enumerate() {
            let run = Run::ended(child.wait_with_output().unwrap(), &Server::start([]));
            assert_eq!(project.has(&format!("own{number}")), run.code == 0);
            assert!(run.code == 0 || run.refusals() == ["policy/stale_file"], "{}", run.stderr);
        }
        assert_eq!(project.sh("cat f* | uniq -c | wc -l; ls f* | wc -l"), "1\n30\n");
    }
}

#[test]
fn a_file_lands_with_its_time_and_no_mark_of_the_overlay_from_any_file_system() {
    let (project, elsewhere) =
        (Project::new(&[("a", "")]), tempfile::tempdir_in("/dev/shm").unwrap());
    for state in [project.top.path(), elsewhere.path()] {
        let mut exec = project.toprope("exec", &["--auto", "echo >> a; touch -d @1000000000 a"]);
        assert_eq!(Run::alone(exec.env("XDG_STATE_HOME", state)).code, 0);
        let (path, mut names) = (project.root.join("a"), [0; 1024]);
        rustix::fs::listxattr(&path, &mut names).unwrap();
        assert!(!String::from_utf8_lossy(&names).contains("overlay"));
        assert_eq!(fs::metadata(path).unwrap().mtime(), 1_000_000_000);
    }
    assert_eq!(project.read("a"), "\n\n");
}
