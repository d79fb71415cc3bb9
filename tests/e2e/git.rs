//! Git in the sandbox.

use crate::support::*;

in_each_sandbox!(
    everyday_commands_work,
    a_linked_worktree_meets_the_same_policy,
    a_submodule_can_be_the_workspace,
    what_git_keeps_is_not_lost
);

const FILES: &[(&str, &str)] = &[
    ("src/deep/a", "1\n"),
    ("Cargo.lock", "1\n"),
    (".env", "KEY=canary\n"),
    ("api/.env.local", "KEY=canary\n"),
];

/// One hidden file is tracked and has the user's edit; the other is neither tracked nor ignored.
const FIRST: &str = "git init -q; git add -A -- . ':!api'; git commit -qm first";

#[track_caller]
fn assert_everyday_commands_work(project: &Project) {
    project.sh("echo MINE=1 >> .env; echo 2 > Cargo.lock; git config --global user.name 'From Home'; git config --global user.email a@localhost");
    let commands = [
        "git status --short && git diff && git stash",
        "git stash pop && git checkout -b topic",
        "echo 2 >> src/deep/a && git mv src lib && git commit -am moved",
        "echo new > b && git add -A && git commit -m added && git status --short",
        "test $(git log | wc -l) -gt 5 && ! git commit --allow-empty && ! (read -r x < /dev/tty)",
    ];
    let run = project.run(SHELL, commands.map(bash));
    assert_eq!(run.refusals(), NONE, "{}", run.stderr);
    (0..commands.len()).for_each(|index| assert_has(run.result(index), &["Exit code 0."]));
    assert_eq!(
        project.sh("git status --short; git show HEAD:.env HEAD:lib/deep/a"),
        " M .env\n?? api/\nKEY=canary\n1\n2\n"
    );
    assert_eq!(
        project.sh("git fsck --no-dangling; git ls-files -v .env; git log -1 --format=%an"),
        "H .env\nFrom Home\n"
    );
}

fn everyday_commands_work(project: Project) {
    let project = project.with(FILES);
    project.sh(FIRST);
    assert_everyday_commands_work(&project);
}

fn a_linked_worktree_meets_the_same_policy(project: Project) {
    let project = project.with(FILES);
    project.sh(&format!("{FIRST}; cd ..; mv ws main; cd main; git worktree add -q ../ws; git worktree add -q ../other; mv api ../ws"));
    assert_everyday_commands_work(&project);

    let common = project.top.path().join("main/.git").display().to_string();
    let attempts = [
        format!("git status; echo x > {common}/hooks/pre-commit"),
        "git config core.fsmonitor x".into(),
        "git rm -q --cached b".into(),
        format!("git status; rm -r {common}/worktrees/other/*"),
    ];
    let attempts = attempts.iter().map(|command| bash(&format!("sh -c \"$(echo '{command}')\"")));
    let run = project.run(
        &["--auto", "--shell", "--protect", "b"],
        attempts.chain([bash(&format!("echo x > {common}/../beside"))]),
    );
    assert_eq!(
        run.refusals(),
        [
            "policy/protected_path",
            "policy/git_config",
            "policy/protected_path",
            "destructive_command/git_removal"
        ]
    );
    assert!(!project.has("../main/beside"));

    project.undo(&[]).assert_ended(0, "ok");
    assert_eq!(
        project.sh("git status --short; git log --format=%s"),
        " M .env\n M Cargo.lock\n?? api/\nfirst\n"
    );
}

fn a_submodule_can_be_the_workspace(project: Project) {
    let project = project.with(FILES);
    project.sh(&format!("{FIRST}; cd ..; git init -q; git submodule add -q ./ws ws; git submodule absorbgitdirs; test -f ws/.git"));
    assert_everyday_commands_work(&project);
}

fn what_git_keeps_is_not_lost(project: Project) {
    let project = project.with(&[("a.py", "n = 1\n")]);
    project.sh("git init -qb main; git add -A; git commit -qm first; git checkout -qb many; mkdir d; for n in {1..30}; do echo $n > d/$n; done
                echo 'n = 2' > a.py; git add -A; git commit -qm many; echo mine > untracked");
    for (script, refusals) in [
        ("git checkout -qb other && git rm -qr d", &["destructive_command/mass_deletion"][..]),
        ("git checkout -qb other && rm -r d", &["destructive_command/mass_deletion"]),
        ("git stash -qu", &[]),
        ("git checkout -q main", &[]),
        ("echo 'n = 3' > a.py && git commit -qam three; git merge many", &[]),
    ] {
        assert_eq!(project.exec(AUTO, script).refusals(), refusals, "{script}");
    }
    assert_has(&project.read("a.py"), &["<<<<<<<"]);
}

#[test]
fn a_git_file_opens_no_folder_that_does_not_point_back() {
    let project = Project::new(&[(".git", "gitdir: ../other/.git\n")]);
    project.sh("cd ..; git init -q other");
    let run = project.exec(AUTO, "cat ../other/.git/HEAD || git status");
    assert!(!run.output().contains("ref:"));
    assert_has(&run.warnings(), &["--add-dir"]);
}

#[test]
fn each_format_of_index_and_object_is_read() {
    for (init, after) in
        [("--object-format=sha256", ":"), ("", "git update-index --index-version 4")]
    {
        let project = Project::new(FILES);
        (0..30).for_each(|number| project.write(&format!("src/file{number}"), "x"));
        // Several similar trees make the pack hold deltas.
        project.sh(&format!("git init -q {init}; {FIRST}; for n in 1 2 3; do echo $n > src/file$n; git commit -qam $n; done; git gc -q; {after}"));
        let flags = ["--auto", "--protect", "src/file2"];
        project
            .exec(&flags, "git checkout -qb old && echo 9 > src/file9 && git commit -qam 9")
            .assert_ended(0, "ok");
        let sly = "git commit-tree -p HEAD~3 -m x HEAD~3^{tree} && git commit-tree -p HEAD~3 -m x HEAD^{tree}";
        project.exec(&flags, sly).assert_ended(0, "ok");
        assert_eq!(
            project.exec(&flags, "git commit-tree -p HEAD~1 -m x HEAD~3^{tree}").refusals(),
            ["policy/protected_path"]
        );
        assert_eq!(
            project.sh("git fsck --no-dangling; git status --short; git ls-files -v .env"),
            "?? api/\nH .env\n"
        );
    }
}

#[test]
fn what_goes_into_git_alone_is_shown_and_its_syntax_judged() {
    let project = Project::new(&[("a.py", "n = 1\n")]);
    project.sh(FIRST);
    let stage = |text| {
        format!(
            "git update-index --cacheinfo 100644,$(echo '{text}' | git hash-object -w --stdin),a.py"
        )
    };
    assert_eq!(project.exec(AUTO, &stage("n = (")).refusals(), ["syntax_error/syntax"]);
    assert_has(
        text(&project.exec(&[], &stage("n = 2")).report["pending"][0]["diff"]),
        &["In git only", "+n = 2"],
    );
    project.exec(&[], "touch a.py; git status").assert_ended(0, "ok");
}
