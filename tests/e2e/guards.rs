//! The rules on commands and code, in a run.

use crate::support::*;

/// Made at run time, so that no scanner takes this file for a leak.
fn key() -> String {
    format!("ghp_{}", "Q7R2M9".repeat(6))
}

fn run_code(language: &str, code: &str) -> Turn {
    call("run_code", json!({"language": language, "code": code}))
}

#[test]
fn a_snippet_is_checked_and_then_runs_as_a_transaction() {
    if !has_programs(&["python3", "node", "cc"]) {
        return;
    }
    let project = Project::new(&[("numbers.txt", "3 1 2"), ("keep/a", "")]);
    let script = [
        run_code("Python", "```python\nprint(*sorted(open('numbers.txt').read().split()))\n```"),
        run_code("ts", "const fs = await import('fs');\nfs.writeFileSync('made', `it's $HOME`);"),
        run_code("c", "#include <stdio.h>\nint main() { printf(\"%d\", 6 * 7); }"),
        run_code("python", "import shutil\nshutil.rmtree('.')"),
        run_code("bash", "touch started\nrm -rf ./*"),
        run_code("python", "print(eval(input()))"),
        run_code("python", "def f(:"),
        run_code("cobol", "STOP RUN."),
        run_code("python", "open('keep/a', 'w').write('x')"),
    ];
    let run = project.run(&["--auto", "--shell", "--protect", "keep"], script);
    assert_has(run.result(0), &["1 2 3"]);
    assert_has(run.result(2), &["42"]);
    assert_has(run.result(6), &["line 1, column 7"]);
    assert_eq!(
        run.refusals().join(" "),
        "destructive_command/recursive_delete destructive_command/recursive_delete policy/dynamic_eval \
         syntax_error/syntax invalid_arguments/schema policy/protected_path"
    );
    assert_eq!(
        (run.changes(), project.read("made")),
        (vec!["added made".into()], "it's $HOME".into())
    );

    let run = project.run(&["--auto", "--allow-command", "ls"], [run_code("python", "print(1)")]);
    assert_eq!(run.refusals(), ["tool_not_found/tool_name"]);
}

#[test]
fn a_script_is_blocked_for_what_this_run_put_into_it() {
    if !has_programs(&["python3"]) {
        return;
    }
    let project = Project::new(&[("theirs.py", "print(eval('6 * 7'))\n")]);
    let script = [
        write("mine.py", "open('started', 'w')\nprint(eval('1'))\n"),
        bash("python3 mine.py"),
        bash("mv mine.py moved.py"),
        bash("python3 moved.py"),
        bash("cat > $TMPDIR/t.py <<E\neval('2')\nE"),
        bash("python3 $TMPDIR/t.py"),
        read("theirs.py"),
        edit("theirs.py", "print(", "print('is', "),
        bash("python3 theirs.py"),
        read("moved.py"),
        write("moved.py", "print('mended')\n"),
        bash("python3 moved.py"),
    ];
    let run = project.run(SHELL, script);
    assert_has(run.result(0), &["Warning (rule dynamic_eval): mine.py, line 2"]);
    assert_has(run.result(1), &["`eval('1')` in mine.py"]);
    assert_eq!(run.refusals(), ["policy/dynamic_eval"; 3]);
    assert!(!run.result(7).contains("Warning") && !project.has("started"));
    assert_has(run.result(8), &["is 42"]);
    assert_has(run.result(11), &["mended"]);
}

#[test]
fn only_what_a_change_adds_counts_whichever_tool_makes_it() {
    let old = format!("#!/bin/sh\nrm -rf ~\nTOKEN={}\necho old\n", key());
    let project = Project::new(&[("old.sh", &old)]);
    let script = [
        write("wipe.py", "import shutil\nshutil.rmtree('/')\n"),
        bash("echo 'rm -rf ~' >> old.sh"),
        write("settings.ini", &format!("token = {}\n", key())),
        write("db.js", "db.query('DELETE FROM t');\nfor (;;) {}\n"),
        bash("sed -i s/old/new/ old.sh; mv old.sh new.sh"),
    ];
    let run = project.run(SHELL, script);
    let wipe = "destructive_command/recursive_delete";
    assert_eq!(run.refusals(), [wipe, wipe, "policy/secret"]);
    assert_has(run.result(3), &["Applied", "rule sql_all_rows", "rule endless_loop"]);
    assert_eq!(run.changes(), ["added db.js", "added new.sh", "deleted old.sh"]);

    let paused = project.run(&["--approve-caps", "fs_write_in_root"], [write("a.txt", &key())]);
    paused.assert_ended(3, "paused");
    assert!(!paused.stdout.contains(&key()), "{}", paused.stdout);
}

#[test]
fn a_key_in_a_file_never_goes_to_the_model_and_is_not_lost() {
    let text = format!("widget = 1\ntoken = {}\n", key());
    let project = Project::new(&[("widget.ini", &text)]);
    let script = [
        read("widget.ini"),
        bash("cat widget.ini"),
        write("widget.ini", "widget = 2\ntoken = [redacted]\n"),
        edit("widget.ini", "widget = 1", "widget = 2"),
    ];
    let run = project.run(&["--auto", "--shell", "--context-tokens", "900"], script);
    assert_has(run.messages("user")[0], &["token = [redacted]"]);
    assert!(!run.sent().contains(&key()));
    assert_eq!(run.refusals(), ["policy/redacted_text"]);
    assert_eq!(project.read("widget.ini"), text.replace("= 1", "= 2"));
}

#[test]
fn a_command_needs_the_capabilities_that_its_text_shows() {
    let project = Project::new(&[]);
    let later = || bash("false && env crontab jobs; touch ran");
    let run =
        project.run(&["--shell", "--approve-caps", "process_spawn,fs_write_in_root"], [later()]);
    assert_eq!(
        (&run.report["pending"][0]["capabilities"], project.has("ran")),
        (&json!(["schedule"]), false)
    );
    project
        .run(&["--shell", "--approve-caps", "process_spawn,fs_write_in_root,schedule"], [later()]);
    assert!(project.has("ran"));
}

#[test]
fn a_command_that_cannot_be_read_needs_a_person_unless_it_is_isolated() {
    let project = Project::new(&[]);
    let broken = || bash("touch ran\necho 'open");
    let run = project
        .run(&["--auto", "--shell", "--sandbox", "none", "--allow-unsandboxed-shell"], [broken()]);
    assert_eq!(
        (run.refusals(), project.has("ran")),
        (vec!["policy/unreadable_command".into()], false)
    );
    assert_has(project.run(SHELL, [broken()]).result(0), &["added ran", "rule unreadable_command"]);
}

#[test]
fn config_sets_verdicts_and_adds_rules() {
    let config = "[rules]\ndynamic_eval = 'block'\nsyntax = 'warn'\n\
        [rules.no_tags]\ncommand = '^git tag'\nmessage = 'CI makes the tags.'\n\
        [rules.no_todo]\ncontent = 'TODO'\npaths = ['*.txt']\n\
        [rules.review_docs]\npaths = ['docs']\nverdict = 'ask'\n";
    let project = Project::new(&[("toprope.toml", config), ("old.txt", "TODO a\n")]);
    let script = || {
        [
            write("a.js", "eval(x);"),
            bash("env A=1 /usr/bin/g''it -C .  tag v1"),
            bash("echo TODO a >> old.txt"),
            write("docs/a.md", "a"),
            write("broken.py", "def f(:"),
            bash("echo git tag >> old.txt; echo TODO > a.md"),
        ]
    };
    let stricter =
        ["policy/dynamic_eval", "policy/no_tags", "policy/no_todo", "policy/review_docs"];
    let run = project.run(SHELL, script());
    assert_eq!(run.refusals(), [&stricter[..], &["syntax_error/syntax"]].concat());
    assert_has(run.result(1), &["CI makes the tags."]);
    assert_has(&run.warnings(), &["`rules.syntax`"]);
    assert_eq!(run.changes(), ["added a.md", "modified old.txt"]);
    assert_eq!(project.run(&["--auto", "--shell", "--trust"], script()).refusals(), stricter);
    assert!(project.has("broken.py"));
}

/// With the registry's check and every rule against it lifted, a wipe is still only staged.
#[test]
fn the_sandbox_alone_keeps_a_wipe_from_the_disk() {
    let project =
        Project::new(&[("a", "1"), ("src/b", "2"), ("../beside/c", "3")]).without_text_rules();
    project.write("toprope.toml", "rules.mass_deletion = 'allow'\nrules.protected_path = 'allow'");
    let (before, wipe) =
        (project.snapshot(), format!("rm -rf {}/beside ./*; ls", project.top.path().display()));
    let run = project.exec(&["--trust"], &wipe);
    run.assert_ended(3, "paused");
    assert_eq!((run.output(), &run.report["pending"][0]["findings"]), ("", &json!([])));
    assert_eq!((project.snapshot(), project.read("../beside/c")), (before, "3".into()));
}

#[test]
fn what_is_remembered_of_a_script_follows_its_changes() {
    if !has_programs(&["python3"]) {
        return;
    }
    let project = Project::new(&[("a.py", "print(eval('1'))\n")]);
    project.sh("git init -q; git add .; git commit -qm first");
    let script = [
        "echo \"print(eval('1'))\" >> a.py",
        "python3 a.py",
        "git checkout -- a.py",
        "python3 a.py",
        "echo 'eval(\"2\")' > $TMPDIR/b.py",
        "echo 'print(3)' >> $TMPDIR/b.py",
        "python3 $TMPDIR/b.py",
    ];
    let run = project.run(SHELL, script.map(bash));
    let is_refused = |at: &usize| run.result(*at).starts_with("Refused");
    assert_eq!(Vec::from_iter((0..script.len()).filter(is_refused)), [1, 6]);
}
