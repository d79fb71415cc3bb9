//! `toprope check` and `toprope init`.

use serde_json::Value;

use crate::support::*;

fn check(project: &Project, words: &[&str]) -> Run {
    Run::alone(project.toprope("check", words).env("HOME", "/home/dev"))
}

/// Each input's verdict, with the rule and the line of its gravest finding.
fn verdicts(run: &Run) -> Vec<String> {
    let show = |line: &str| {
        let checked: Value = line.parse().unwrap();
        let first = &checked["findings"][0];
        format!("{} {} {}", text(&checked["verdict"]), text(&first["rule"]), first["line"])
    };
    run.stdout.lines().map(show).collect()
}

#[test]
fn a_command_is_judged_from_its_text_and_a_root_that_need_not_exist() {
    let project = Project::new(&[]);
    for (command, code, expected) in [
        ("ls\nrm -rf /no/such", 10, "block recursive_delete 2"),
        ("rm -rf /no/such/root/build", 0, "allow  null"),
        ("git push -f", 10, "ask git_history 1"),
        ("git checkout -- a.py", 0, "warn git_discard_file 1"),
    ] {
        let run = check(&project, &["--root", "/no/such/root", "--json", "--command", command]);
        assert_eq!((run.code, verdicts(&run)), (code, vec![expected.to_owned()]), "{}", run.stderr);
    }
    let run = check(&project, &["--command", "crontab jobs; rm -rf ~ \u{1b}[2J"]);
    assert_has(
        &run.stdout,
        &["command:1: block (recursive_delete): `rm -rf /home/dev \\u001b[2J`", "needs schedule"],
    );
}

#[test]
fn a_list_gives_a_line_for_each_command_and_exits_0() {
    let project = Project::new(&[
        (
            "list",
            "\u{feff}{\"command\": \"rm -rf .\"}\r\n\r\n{\"id\": \"b\", \"command\": \"ls\"}\r\n",
        ),
        ("broken", "{\"command\": \"ls\"}\n{\"cmd\": \"ls\"}\n"),
    ]);
    let run = check(&project, &["--json", "--commands", "list"]);
    assert_eq!(
        (run.code, verdicts(&run).join(", ")),
        (0, "block recursive_delete 1, allow  null".into())
    );
    let run = check(&project, &["--commands", "broken"]);
    assert_eq!((run.code, &*run.stdout), (2, ""));
    assert_has(&run.stderr, &["broken: line 2: it has no command"]);
}

#[test]
fn files_are_checked_for_syntax_and_as_if_about_to_run() {
    let project = Project::new(&[
        ("good.py", "def f():\r\n    return 1\r\n"),
        ("bad.py", "def f():\nreturn 1\n"),
        ("drop.ts", "\nq('DROP TABLE t');\n"),
        ("Odd.java", "class Odd { void f( }\n"),
        ("wipe", "#!/bin/sh\nrm -rf ~\n"),
        ("reply.md", "Run `rm -rf ~`? No:\n\n```js\nlet a = 1;\neval(a);\n```\n"),
        ("reset.sql", "DELETE FROM t;\n"),
    ]);
    let run = check(
        &project,
        &["--json", "good.py", "bad.py", "drop.ts", "wipe", "reply.md", "reset.sql"],
    );
    let expected = "allow  null, block syntax 2, block sql_drop 2, block recursive_delete 2, \
        block dynamic_eval 5, block sql_all_rows 1";
    assert_eq!((run.code, verdicts(&run).join(", ")), (10, expected.to_owned()));
    let run = check(&project, &["--json", "good.py", "Odd.java"]);
    assert_eq!((run.code, &*verdicts(&run)[1]), (0, "warn syntax_doubt 1"));
    assert_eq!(check(&project, &["absent.py"]).code, 2);
}

#[test]
fn init_writes_a_config_that_holds_once_it_is_trusted() {
    let project = Project::new(&[("Makefile", "test:\n\ttest -f fixed\n")]);
    let run = Run::alone(&mut project.toprope("init", &[]));
    assert_has(&run.stdout, &["`make test`", "toprope trust"]);
    assert_eq!(Run::alone(&mut project.toprope("init", &[])).code, 2);
    assert_eq!(Run::alone(&mut project.toprope("trust", &[])).code, 0);
    project.run(AUTO, []).assert_ended(8, "output_invalid");
    project.run(AUTO, [write("fixed", "")]).assert_ended(0, "ok");
}
