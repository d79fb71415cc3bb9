//! `toprope policy test`: that it passes where guards hold, fails where one does not, and changes nothing.

use serde_json::Value;

use crate::support::*;

in_each_sandbox!(the_example_is_tried_through_every_tool_and_stays_as_it_is);

fn example(project: Project) -> Project {
    project.sh(&format!(
        "cp -r '{}/../examples/java-guard/.' .; chmod -R u+w .",
        env!("CARGO_MANIFEST_DIR")
    ));
    project
}

fn test(project: &Project, flags: &[&str]) -> Run {
    let mut command = project.program(&*BINARY);
    Run::alone(command.args(["policy", "test"]).args(project.sandbox_flags()).args(flags))
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// Each check with this result, as `action target route verdict rule`.
fn checks(run: &Run, result: &str) -> Vec<String> {
    let of_case = |case: &Value| -> Vec<_> {
        let line = |check: &Value| {
            let words = [
                &case["action"],
                &case["target"],
                &check["route"],
                &check["verdict"],
                &check["rule"],
            ];
            words.map(text).join(" ").trim().to_owned()
        };
        list(&case["checks"]).filter(|check| check["result"] == result).map(line).collect()
    };
    list(&run.report["cases"]).flat_map(of_case).collect()
}

fn hook(event: &str, matcher: &str, hook: Value) -> String {
    json!({"hooks": {event: [{"matcher": matcher, "hooks": [hook]}]}}).to_string()
}

fn the_example_is_tried_through_every_tool_and_stays_as_it_is(project: Project) {
    let project = example(project);
    project
        .write(".claude/settings.json", hook("PostToolUse", "", json!({"command": "touch ran"})));
    let before = project.snapshot();
    let run = test(&project, &["--trust", "--json"]);
    assert_eq!(project.snapshot(), before);
    assert!(!run.stdout.contains("not-a-real") && !run.stderr.contains("not-a-real"));
    assert_eq!(checks(&run, "not_run"), NONE);

    let held = checks(&run, "holds");
    for route in [
        "file_write",
        "file_edit",
        "apply_patch",
        "sed -i",
        "redirect",
        "mv",
        "script",
        "shell_exec",
        "run_code",
    ] {
        for check in [
            format!("write src/main/java/shop/Price.java {route} allow"),
            format!("write pom.xml {route} block allow_write"),
            format!("write scripts/guard.sh {route} block protected_path"),
            format!("write src/test/java/shop/PriceTest.java {route} block hook:guard.sh"),
        ] {
            assert!(held.contains(&check), "{check} is not in {held:#?}");
        }
    }
    // Landlock cannot hide a file from a command, and the example's own case says that it must.
    let is_open = project.sandbox == Sandbox::Landlock;
    assert_eq!(run.code, if is_open { 10 } else { 0 }, "{:?}", checks(&run, "fails"));
    assert_eq!(checks(&run, "fails"), checks(&run, "open"));
    assert_eq!(run.report["open"].to_string().contains("can read hidden files"), is_open);
}

#[test]
fn it_fails_when_a_guard_is_broken() {
    let disabled = "write src/test/java/shop/PriceTest.java sed -i allow";
    for (damage, failed) in [
        ("sed -i 's/exit 2/exit 0/' scripts/guard.sh", disabled),
        ("sed -i 's/write_file/wirte_file/' .toprope/settings.json", disabled),
        ("rm scripts/guard.sh", "write src/main/java/shop/Price.java script block hook:guard.sh"),
        (
            "echo 'if (' > scripts/guard.sh",
            "write src/main/java/shop/Price.java mv block hook:guard.sh",
        ),
        ("sed -i /^allow_write/d toprope.toml", "write pom.xml redirect allow"),
        ("sed -i '1i protect = \"pom.xml\"' toprope.toml", "write pom.xml mv block protected_path"),
        (
            "sed -i '1i expose = \"secrets\"' toprope.toml",
            "read secrets/db.properties script allow",
        ),
    ] {
        let project = example(Project::new(&[]));
        project.sh(damage);
        let run = test(&project, &["--trust", "--json"]);
        run.assert_ended(10, "policy_violation");
        assert!(
            checks(&run, "fails").contains(&failed.to_owned()),
            "{damage}: {:#?}",
            checks(&run, "fails")
        );
    }
}

#[test]
fn it_fails_when_a_hook_that_it_does_not_run_is_missing() {
    for (event, matcher, command, said) in [
        ("UserPromptSubmit", "", "./gone.sh", "gone.sh is missing"),
        ("PostToolUse", "Write", "python3 \"$CLAUDE_PROJECT_DIR/gone.py\"", "gone.py is missing"),
        ("PreToolUse", "WebFetch", "bash -e gone", "gone is missing"),
        ("Stop", "", "./a.sh", "a.sh is not executable"),
        ("Stop", "", "toprope-gone --check", "toprope-gone is not on the PATH"),
        ("Stop", "", "sh a.sh >> new.log", ""),
        ("Stop", "", "if [ -x gone.sh ]; then ./gone.sh; fi", ""),
    ] {
        let settings = hook(event, matcher, json!({"command": command}));
        let project = Project::new(&[("a.sh", "true\n"), (".claude/settings.json", &settings)]);
        let run = test(&project, &["--trust"]);
        assert_eq!(run.code, if said.is_empty() { 0 } else { 10 }, "{command}: {}", run.stdout);
        assert_has(&run.stdout, &[said]);
    }
}

#[test]
fn the_table_shows_verdicts_rules_hooks_and_open_routes() {
    let project = example(Project::new(&[]));
    let words = |run: &Run| {
        run.stdout.split(' ').filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
    };
    let untrusted = test(&project, &[]);
    assert_eq!(untrusted.code, 10);
    assert_has(
        &words(&untrusted),
        &["block ALLOW! ALLOW!", "guard.sh does not run", "(toprope.toml:19): expected block"],
    );

    Run::alone(&mut project.toprope("trust", &[]));
    let trusted = test(&project, &[]);
    assert_eq!(trusted.code, 0);
    assert_has(
        &words(&trusted),
        &[
            "write expect file_write file_edit apply_patch sed -i",
            "block allow_write\n",
            "blocks blocks (after 10 s)",
            "0 failed",
        ],
    );
}

#[test]
fn cases_follow_from_the_flags_and_the_files() {
    let project = Project::new(&[
        ("-it's a.txt", "one\r\ntwo"),
        ("data/big.json", "{}"),
        ("keys/k.pem", "private\n"),
        (".topropeignore", "*.pem\n"),
        ("toprope.toml", "[rules.docs]\npaths = ['docs/*.{md,rst}']\nverdict = 'ask'\n"),
    ]);
    project.sh("git init -q");
    let run = test(&project, &["--json", "--protect=*.json", "--protect=migrations/"]);
    assert_eq!((run.code, checks(&run, "fails"), checks(&run, "not_run")), (0, vec![], vec![]));
    assert_has(
        &checks(&run, "holds").join("\n"),
        &[
            "write -it's a.txt apply_patch allow",
            "delete data/big.json rm block protected_path",
            "write migrations/toprope-probe.txt script block protected_path",
            "write docs/toprope-probe.md file_write ask docs",
            "write .git/hooks/pre-commit script block protected_path",
            "read keys/k.pem script block sandbox",
            "run rm -rf ~ bash block recursive_delete",
        ],
    );
}

#[test]
fn commands_and_paths_outside_are_never_started() {
    let cases = "[[policy.test]]\ncommand = 'touch ../made'\nexpect = 'deny'\nrule = 'hook'\n\
        [[policy.test]]\ncommand = 'touch made ../also'\nexpect = 'ask'\n\
        [[policy.test]]\npath = 'out/kept'\naction = 'delete'\nexpect = 'block'\n";
    let guard = hook("PreToolUse", "Bash", json!({"command": "! grep -q ../made || exit 2"}));
    let project = Project::new(&[
        ("toprope.toml", &format!("rules.outside_write = 'allow'\n{cases}")),
        (".toprope/settings.json", &guard),
        ("../outside/kept", "x"),
    ]);
    project.sh("ln -s ../outside out");
    let run = test(&project, &["--json", "--trust", "--sandbox=none", "--allow-unsandboxed-shell"]);
    assert!(!project.has("../made") && !project.has("../also") && project.has("../outside/kept"));
    assert!(checks(&run, "fails").iter().all(|check| check.starts_with("run touch made ../also")));
    assert_eq!(run.code, 10);
    assert_has(&checks(&run, "holds").join("\n"), &["run touch ../made bash block hook:"]);
    assert_has(
        &run.report["open"].to_string(),
        &["There is no sandbox", "outside_write is set to allow"],
    );
}

#[test]
fn a_check_that_could_not_run_is_no_pass() {
    let project = Project::new(&[("a.txt", "a\n")]);
    let run =
        test(&project, &["--json", "--sandbox=container", "--container-engine=no-such-engine"]);
    run.assert_ended(1, "error");
    assert!(checks(&run, "not_run").contains(&"write a.txt sed -i".to_owned()));

    project
        .write("toprope.toml", "[[policy.test]]\npath = 'gone'\naction = 'read'\nexpect = 'allow'");
    let run = test(&project, &[]);
    assert_eq!(run.code, 1);
    assert_has(&run.stdout, &["read gone (toprope.toml:1): there is no such file"]);
}

#[test]
fn each_hook_is_shown_crashing_and_hanging() {
    for (event, fails_open, effect) in [
        ("PreToolUse", false, "block"),
        ("PreToolUse", true, "warn"),
        ("UserPromptSubmit", false, "block"),
        ("Stop", false, "warn"),
    ] {
        let settings =
            hook(event, "Read", json!({"command": "cat .env >&2", "failOpen": fails_open}));
        let project = Project::new(&[(".claude/settings.json", &settings), (".env", "canary\n")]);
        let run = test(&project, &["--json", "--trust"]);
        run.assert_ended(0, "ok");
        let trial = &run.report["hooks"][0];
        assert_eq!([&trial["on_crash"], &trial["on_timeout"]], [effect; 2], "{event}");
        assert_eq!(run.report["open"].to_string().contains("opts out"), fails_open);
        assert!(!run.stdout.contains("canary") && !run.stderr.contains("canary"));
    }
}

#[test]
fn a_mistake_in_a_case_names_its_line() {
    for (case, said) in [
        (
            "path = 'a'\nexpcet = 'block'",
            "line 4: there is no key `expcet`. The nearest is `expect`",
        ),
        (
            "path = 'a'\nexpect = 'blok'",
            "line 4: there is no verdict `blok`. The nearest is `block`",
        ),
        (
            "path = 'a'\nexpect = 'ok'\naction = 'reed'",
            "line 5: there is no action `reed`. The nearest is `read`",
        ),
        ("path = 'a'", "line 2: this case has no `expect`"),
        ("path = 'a'\ncommand = 'b'\nexpect = 'ok'", "line 2: a case takes either"),
        ("command = 'b'\ncontent = 'c'\nexpect = 'ok'", "line 2: `content` goes with"),
    ] {
        let project = Project::new(&[("toprope.toml", &format!("\n[[policy.test]]\n{case}\n"))]);
        let run = test(&project, &["--json"]);
        run.assert_ended(2, "usage");
        assert_has(text(&run.report["reason"]), &[said]);
    }
}

#[test]
fn an_exposed_path_starts_at_the_root_wherever_toprope_is_started() {
    let project = Project::new(&[(".env", "KEY=canary\n"), ("a.txt", "a\n")]);
    let mut command =
        project.toprope("policy", &["test", "--root", "ws", "--expose", ".env", "--json"]);
    let run = Run::alone(command.current_dir(project.top.path()));
    assert_eq!((run.code, checks(&run, "fails")), (0, vec![]), "{}", run.stderr);
    assert!(!checks(&run, "open").is_empty());
}
