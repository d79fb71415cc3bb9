//! `toprope trust`: what it turns on, and when it lapses.

use std::os::unix::fs::MetadataExt;

use crate::support::*;

const SETTINGS: &str = r#"{"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"command": "sh tools/guard.sh"}]}]}}"#;

fn project() -> Project {
    Project::new(&[
        (".claude/settings.json", SETTINGS),
        ("tools/guard.sh", ". tools/lib.sh\n"),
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
        ("echo >> .claude/settings.json", Some(".claude/settings.json changed")),
        ("echo {} > .claude/settings.local.json", Some("settings.local.json changed")),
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
