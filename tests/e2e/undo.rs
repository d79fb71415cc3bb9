//! `toprope undo`, and the pruning of its records.

use crate::support::*;

#[test]
fn a_run_goes_back_whole_or_in_steps_and_the_undo_goes_back_too() {
    let project = Project::new(&[("a", "0\n"), ("old/deep/b", "b"), ("node_modules/x/a.js", "")]);
    project.sh("ln -s a link; chmod 750 old");
    let mut states = vec![project.snapshot()];
    let script = [
        read("a"),
        edit("a", "0", "1"),
        bash("echo 2 > a; chmod +x a; rm -r link old node_modules"),
        write("new/c", "c"),
    ];
    let id = project.run(SHELL, script).report["run_id"].as_str().unwrap().to_owned();
    states.push(project.snapshot());

    assert_has(text(&project.undo(&["--dry-run"]).report["diff"]), &["-2\n+0"]);
    assert_eq!(project.snapshot(), states[1]);
    for state in [0, 1] {
        project.undo(&[]).assert_ended(0, "ok");
        assert_eq!(project.snapshot(), states[state]);
    }
    assert_eq!(project.undo(&[&id, "--last", "1"]).changes(), ["deleted new/c"]);
    project.undo(&[&id, "--last", "1"]).assert_ended(0, "ok");
    assert_eq!((project.read("a"), project.has("link")), ("1\n".into(), true));
    assert_eq!(project.undo(&[&id]).changes(), ["modified a"]);
    assert_has(text(&project.undo(&[&id]).report["reason"]), &["already"]);
    assert_eq!(project.snapshot(), states[0]);
    assert_eq!(project.undo(&["--list"]).report[5]["change_sets"].as_array().unwrap().len(), 3);
}

#[test]
fn later_edits_stand() {
    let project = Project::new(&[
        ("a", "old"),
        ("b", "old"),
        ("mode", "old"),
        ("gone/d", "old"),
        ("blocked/e", "old"),
    ]);
    project.sh("git init -q; git add -A");
    project
        .exec(AUTO, "echo agent | tee a b > mode; rm gone/d blocked/e; mkdir made; touch made/own")
        .assert_ended(0, "ok");
    project.sh(
        "echo user | tee b c > made/c; chmod 600 mode; rmdir gone blocked; echo user > blocked",
    );
    let index = project.bytes(".git/index");

    let run = project.undo(&[]);
    run.assert_ended(1, "error");
    assert_eq!(run.report["conflicts"], json!(["b", "blocked/e"]));
    assert_eq!(
        project.sh("grep -r . * | sort; stat -c %a mode"),
        "a:old\nb:user\nblocked:user\nc:user\ngone/d:old\nmade/c:user\nmode:old\n600\n"
    );
    assert!(project.bytes(".git/index") == index && !project.has("made/own"));
}

#[test]
fn refs_head_and_index_go_back_together_or_not_at_all() {
    let state = "git status --short --branch; git log --format=%s";
    for (agent, user, goes_back) in [
        ("git checkout -qb topic; git commit -qam agent", "touch a; git status", true),
        ("git commit -qam agent; git gc -q", ":", true),
        ("git commit -qam agent", "git commit -q --allow-empty -m user", false),
        ("git commit -qam agent", "git branch mine", false),
        ("git add a", "git commit -qm user", false),
        ("git commit -qam agent", "touch c; git add c", false),
    ] {
        let project = Project::new(&[("a", "old")]);
        let before = project.sh(&format!("git init -q; git add a; git commit -qm first; {state}"));
        project.exec(AUTO, &format!("echo agent > a; {agent}")).assert_ended(0, "ok");
        let history = "git log --all --format=%H; git ls-files --stage; git symbolic-ref HEAD";
        let (commit, later) = (
            project.sh("git rev-parse HEAD"),
            project.sh(&format!("{user} > /dev/null; {history}")),
        );

        let run = project.undo(&[]);
        assert_eq!(
            run.report["conflicts"],
            if goes_back { json!([]) } else { json!([".git"]) },
            "{agent}; {user}"
        );
        assert_eq!(
            project.sh(if goes_back { state } else { history }),
            if goes_back { before } else { later }
        );
        assert_eq!(project.read("a"), "old");
        project.sh(&format!("git fsck --no-dangling; git cat-file -e {commit}"));
    }
}

#[test]
fn half_of_a_change_does_not_go_back_where_that_would_lose_work() {
    let branch =
        "git checkout -qb f; git commit -q --allow-empty -m f; git checkout -q -; git gc -q";
    for (before, agent, user, conflicts) in [
        (":", "mv a b", "echo fresh > a", json!(["a", "b"])),
        (
            "echo work > a; git stash -q",
            "git stash pop",
            "touch c; git add c",
            json!([".git", "a"]),
        ),
        (
            branch,
            "git branch -D f",
            "git reflog expire --expire=now --all; git gc -q --prune=now",
            json!([".git"]),
        ),
        ("rm -rf .git", "git init -q", "touch .git/hooks/pre-commit", json!([".git"])),
    ] {
        let project = Project::new(&[("a", "old")]).without_text_rules();
        project.sh(&format!("git init -q; git add a; git commit -qm first; {before}"));
        project.exec(AUTO, agent).assert_ended(0, "ok");
        project.sh(&format!("{user}; echo 'broken =' > toprope.toml"));
        let later = project.snapshot();
        assert_eq!(
            (&project.undo(&[]).report["conflicts"], project.snapshot()),
            (&conflicts, later),
            "{agent}"
        );
    }
}

#[test]
fn a_repository_that_the_run_started_goes_only_while_it_is_unused() {
    for is_used in [false, true] {
        let project = Project::new(&[("a", "")]);
        project.run(SHELL, [bash("git init -q"), bash("git add a; git commit -qm agent")]);
        project.sh(if is_used { "git commit -q --allow-empty -m user" } else { "git status" });
        project.undo(&[]);
        assert_eq!(
            project.sh("test ! -e .git || git log --format=%s"),
            if is_used { "user\nagent\n" } else { "" }
        );
    }
}

#[test]
fn nothing_to_undo_is_one_clear_message() {
    let project = Project::new(&[]);
    project.undo(&[]).assert_ended(1, "error");
    project.exec(AUTO, "touch a");
    for words in [&["unknown"][..], &["../.."], &[""], &["--last", "0"]] {
        project.undo(words).assert_ended(2, "usage");
    }
    assert!(project.has("a"));
}

#[test]
fn records_are_pruned_by_age_and_size() {
    let project = Project::new(&[]);
    let rewrite = |flags: &[&str]| {
        project
            .exec(&[AUTO, flags].concat(), "head -c 100000 /dev/urandom > a")
            .assert_ended(0, "ok");
        project.state("undo").len()
    };
    assert_eq!([(); 4].map(|()| rewrite(&[])), [1, 2, 3, 4]);
    assert_eq!(
        [rewrite(&["--undo-max-size", "250K"]), rewrite(&["--undo-max-size", "1K"])],
        [2, 1]
    );
    project.sh("cd ../home/.local/state/toprope/workspaces; mkdir $(echo */caches)/1; touch -d '31 days ago' */undo/* */caches/*; mkdir gone; touch -d '31 days ago' gone/lock");
    assert_eq!((rewrite(&[]), project.state("caches").len()), (1, 1));
    assert!(!project.has("../home/.local/state/toprope/workspaces/gone"));
    project.undo(&[]).assert_ended(0, "ok");
}
