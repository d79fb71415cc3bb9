//! `toprope trust`: what it turns on, and when it lapses.

use std::os::unix::fs::MetadataExt;

use crate::support::*;

const SETTINGS: &str = r#"{"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"command": "sh tools/guard.sh"}]}]}}"#;

fn project() -> Project {
    Project::new(&[
        (".claude/settings.json", SETTINGS),
        (
            "tools/guard.sh",
            "test ! -x node_modules/.bin/fmt || node_modules/.bin/fmt\n. tools/lib.sh\n",
        ),
        ("tools/lib.sh", "echo ran >> ../ran\n"),
        ("toprope.toml", "auto = true\n"),
    ])
}

fn trust(project: &Project, words: &[&str]) -> Run {
    Run::alone(&mut project.toprope("trust", words))
}

/// Checks whether the hook runs and `auto` holds, and gives the warnings.
#[track_caller]
fn assert_trusted(project: &Project, flags: &[&str], is_trusted: bool) -> String {
    project.sh("rm -f ../ran made");
    let run = project.exec(flags, "touch made");
    assert_eq!([project.has("../ran"), project.has("made")], [is_trusted; 2], "{}", run.stderr);
    run.warnings()
}

#[test]
fn hooks_and_loosening_keys_wait_for_trust() {
    let project = project();
    let warning = assert_trusted(&project, &[], false);
    assert_has(&warning, &["not trusted", "PreToolUse hook guard.sh", "`auto`", "toprope trust"]);
    assert_eq!(assert_trusted(&project, &["--trust"], true), "");

    let shown = trust(&project, &["--show"]).stdout;
    assert_has(&shown, &["sh tools/guard.sh", "tools/lib.sh", "auto", "is not trusted"]);
    assert_trusted(&project, &[], false);

    assert_eq!(trust(&project, &["--json"]).report["state"], "trusted");
    assert_eq!(assert_trusted(&project, &[], true), "");
    let record = project.sh("echo -n ~/.local/state/toprope/trust/*");
    assert_eq!(std::fs::metadata(record).unwrap().mode() & 0o077, 0);

    assert_eq!(trust(&project, &["--revoke"]).code, 0);
    assert_trusted(&project, &[], false);
}

#[test]
fn trust_lapses_when_settings_or_scripts_change() {
    for (change, cause) in [
        ("sed -i 's/Bash/Bash|Read/' .claude/settings.json", Some(".claude/settings.json changed")),
        (
            r#"mkdir .bob; echo '{"disableAllHooks": true}' > .bob/settings.json"#,
            Some(".bob/settings.json changed"),
        ),
        (
            "cp .claude/settings.json .claude/settings.local.json",
            Some("settings.local.json changed"),
        ),
        (r#"echo '{"permissions": {"allow": ["Bash(ls)"]}}' > .claude/settings.local.json"#, None),
        (r#"sed -i 's/^{/{"model": "x",\n/' .claude/settings.json"#, None),
        ("mkdir -p node_modules/.bin; echo true > node_modules/.bin/fmt", None),
        ("echo '{' > .claude/settings.json", Some(".claude/settings.json")),
        ("echo >> toprope.toml", Some("toprope.toml changed")),
        ("echo >> tools/guard.sh", Some("tools/guard.sh changed")),
        ("echo >> tools/lib.sh", Some("tools/lib.sh changed")),
        ("mv tools other; ln -s other tools", Some("other/guard.sh")),
        (
            "sed -i 's/\"version\": 1/\"version\": 2/' ~/.local/state/toprope/trust/*",
            Some("another version"),
        ),
        ("touch tools/guard.sh tools/other.sh", None),
    ] {
        let project = project();
        assert_eq!(trust(&project, &[]).code, 0);
        project.sh(change);
        let warning = assert_trusted(&project, &[], cause.is_none());
        if let Some(cause) = cause {
            assert_has(&warning, &["has lapsed", cause, "`toprope trust` again"]);
            assert_eq!(trust(&project, &["--show", "--json"]).report["state"], "lapsed");
            let is_broken = change.contains("'{'");
            assert_eq!(trust(&project, &[]).code, if is_broken { 2 } else { 0 });
            assert_trusted(&project, &[], !is_broken);
        }
    }
}

/// The files that trust covers, of those in a project with this hook.
fn covered(command: &str) -> String {
    let settings = json!({"hooks": {"Stop": [{"hooks": [{"command": command}]}]}}).to_string();
    let project = Project::new(&[
        (".claude/settings.json", &settings),
        ("h/guard", "exit 0\n"),
        ("h/guard.sh", ""),
        ("h/g.py", ""),
        (
            "h/nest.sh",
            "f() { bash -e h/guard.sh; }\n\"$(here)/guard\"\ngrep x src/a.py notes.txt\n",
        ),
        ("h/many.py", "from lib import (  # All\n  a,\n  b as c,\n)\n"),
        (
            "h/call.py",
            "import subprocess\nsubprocess.call(['sh', 'h/guard'])\nOURS = ['src/a.py']\n",
        ),
        ("h/path.py", "import sys\nsys.path.insert(0, 'tools'); import rules\n"),
        (
            "h/g.ts",
            "import './rules.js';\nimport './path.utils';\nimport {\n  a\n} from './lib';\n",
        ),
        ("h/rules.ts", ""),
        ("h/path.utils.ts", ""),
        ("h/lib/index.ts", ""),
        ("h/lib/a.py", ""),
        ("h/lib/b.py", ""),
        ("parts/one", ""),
        ("tools/rules.py", ""),
        ("tools/marked", "#!/bin/sh\n"),
        ("src/a.py", ""),
        ("notes.txt", ""),
    ]);
    let report = trust(&project, &["--show", "--json"]).report;
    Vec::from_iter(report["files"].as_array().unwrap().iter().skip(1).map(text)).join(" ")
}

#[test]
fn whatever_a_hook_may_run_is_covered_and_its_data_is_not() {
    let cases = [
        ("bash -e h/guard.sh", "h/guard.sh"),
        ("python3 h/g.py -c notes.txt", "h/g.py"),
        ("bash -euo pipefail h/guard", "h/guard"),
        ("sh < h/guard", "h/guard"),
        ("cat h/guard | sh", "h/guard"),
        ("eval \"$(cat h/guard)\"", "h/guard"),
        ("pipx run h/g.py", "h/g.py"),
        ("conda run -n test python h/g.py", "h/g.py"),
        ("flock ../lock h/guard", "h/guard"),
        ("odd-wrapper --name test tools/marked --also=h/g.py notes.txt", "h/g.py tools/marked"),
        ("cd h && odd-wrapper g.py", "h/g.py"),
        ("cd \"$UNSET\" && sh h/guard", "h/guard"),
        ("run-parts parts", "parts/one"),
        ("for one in parts/*; do sh \"$one\"; done", "parts/one"),
        ("sh h/nest.sh", "h/guard h/guard.sh h/nest.sh"),
        ("python3 h/many.py", "h/lib/a.py h/lib/b.py h/many.py"),
        ("python3 h/call.py", "h/call.py h/guard"),
        ("python3 h/path.py", "h/path.py tools/rules.py"),
        ("PYTHONPATH=tools python3 -c 'import rules'", "tools/rules.py"),
        ("npx tsx h/g.ts", "h/g.ts h/lib/index.ts h/path.utils.ts h/rules.ts"),
        ("npx -y prettier --write h/g.ts src", ""),
        ("uv run --quiet ruff check src/a.py", ""),
        ("python3 -m pytest src/a.py", ""),
        ("node_modules/.bin/eslint h/g.ts", ""),
        ("cat notes.txt; git diff src/a.py >> h/guard", ""),
        ("node --check h/g.ts; bash -n h/guard.sh", ""),
        ("tail notes.txt | python3 -I -", ""),
        ("cd src && odd-linter .", ""),
    ];
    assert_eq!(
        cases.map(|(command, _)| (command, covered(command))),
        cases.map(|(command, files)| (command, files.to_owned()))
    );
}

#[test]
fn trust_is_for_one_folder() {
    let project = project();
    trust(&project, &[]);
    project.sh("cp -r . ../copy; ln -s ws ../alias");
    for (root, state) in [("../copy", "untrusted"), ("../alias", "trusted")] {
        assert_eq!(trust(&project, &["--show", "--json", "--root", root]).report["state"], state);
    }
    assert_eq!(trust(&project, &["--root", "../none"]).code, 2);
}

#[test]
fn the_users_own_hooks_need_no_trust_and_no_folder_turns_them_off() {
    for file in
        [".claude/settings.json", ".bob/settings/settings.json", ".config/toprope/settings.json"]
    {
        let project = Project::new(&[(".claude/settings.json", r#"{"disableAllHooks": true}"#)]);
        project.exec(&[], "true").assert_ended(0, "ok");
        project.write(&format!("../home/{file}"), SETTINGS.replace("sh tools/guard.sh", "exit 2"));
        for flags in [&[][..], &["--trust"]] {
            project.exec(flags, "true").assert_ended(10, "policy_violation");
        }
    }
}
