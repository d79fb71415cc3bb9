//! `shell_exec` and its rules.

use crate::support::*;

fn start(argv: &[&str]) -> Turn {
    call("shell_exec", json!({"argv": argv}))
}

const RULES: &str = "[shell.rules.git]\nsubcommands = ['init', 'stash list']\nmax_args = 3\ndeny_substrings = ['--template']\n";

#[test]
fn shell_syntax_in_an_argument_is_text() {
    let project = Project::new(&[]);
    let run = project.run(
        &["--auto", "--allow-command", "echo"],
        [start(&["echo", "$HOME; rm -rf . > a", "*", "`id`"]), bash("true")],
    );
    assert_has(run.result(0), &[">\n$HOME; rm -rf . > a * `id`\n<"]);
    assert_eq!((run.refusals(), run.changes()), (vec!["tool_not_found/tool_name".into()], vec![]));
}

#[test]
fn a_program_runs_only_under_its_rule() {
    let project =
        Project::new(&[("../home/.config/toprope/config.toml", RULES), ("git", "#!/bin/sh\n")]);
    let refused: [&[&str]; 9] = [
        &["./git", "init"],
        &["/usr/bin/git", "init"],
        &["env", "git", "init"],
        &["git init"],
        &["git"],
        &["git", "-c", "a.b=c", "init"],
        &["git", "stash", "drop"],
        &["git", "init", "-q", "-b", "main"],
        &["git", "init", "--template=/x"],
    ];
    let run = project.run(
        AUTO,
        refused
            .into_iter()
            .chain([&["git", "init", "-q"][..], &["git", "stash", "list"]])
            .map(start),
    );
    assert_eq!(
        (run.refusals(), run.changes()),
        (vec!["policy/command_rule".to_owned(); 9], vec!["added .git".into()])
    );
    assert_has(run.result(10), &["Exit code 0."]);
}

#[test]
fn with_no_rule_nothing_runs_and_an_untrusted_folder_adds_none() {
    let project = Project::new(&[("toprope.toml", RULES)]);
    let run = project.run(AUTO, [start(&["git", "init"])]);
    assert_eq!(run.refusals(), ["tool_not_found/tool_name"]);
    assert_has(&run.warnings(), &["`shell.rules.git`", "--trust"]);
    assert_eq!(
        project.run(&["--auto", "--allow-command", "git"], [start(&["git", "status"])]).refusals(),
        ["policy/command_rule"]
    );
    assert_eq!(
        project.run(&["--auto", "--trust"], [start(&["git", "init"])]).changes(),
        ["added .git"]
    );
}

#[test]
fn an_allowed_program_still_meets_the_policy() {
    let script = [start(&["rm", "-rf", "."]), start(&["rm", "a"]), start(&["absent"])];
    let run = Project::new(&[("a", "")]).run(
        &["--auto", "--allow-command", "rm", "--allow-command", "absent", "--protect", "a"],
        script,
    );
    assert_eq!(run.refusals(), ["destructive_command/recursive_delete", "policy/protected_path"]);
    assert_has(run.result(2), &["Exit code 127.", "absent: command not found"]);
}
