//! The alert command runs on the host, so it is trusted and protected like a hook.

use crate::support::*;

const KEY: &str = "alert_command = 'sh ops/page.sh'\n";
const USER_FILE: &str = "../home/.config/toprope/config.toml";

fn project(files: &[(&str, &str)]) -> Project {
    Project::new(&[files, &[("ops/page.sh", ". ops/lib.sh\n"), ("ops/lib.sh", "")]].concat())
}

/// Where each hook that would run was set, as `policy test` sees it.
fn sources(project: &Project) -> Vec<String> {
    let run = Run::alone(project.program(&*BINARY).args(["policy", "test", "--json"]));
    assert_eq!(run.code, 0, "{}{}", run.stdout, run.stderr);
    let source = |hook: &serde_json::Value| {
        assert_eq!([&hook["event"], &hook["on_crash"]], ["Alert", "warn"]);
        text(&hook["source"]).to_owned()
    };
    run.report["hooks"].as_array().unwrap().iter().map(source).collect()
}

#[test]
fn its_scripts_are_protected_wherever_it_is_set() {
    for (files, flags, is_protected) in [
        (&[][..], &["--alert-command", "sh ops/page.sh"][..], true),
        (&[(USER_FILE, KEY)], &[], true),
        (&[(USER_FILE, KEY)], &["--alert-command", ""], true),
        (&[("toprope.toml", KEY)], &["--trust"], true),
        (&[("toprope.toml", KEY)], &[], true),
        (&[], &["--alert-command", "cat"], false),
    ] {
        let project = project(files);
        let script = [read("ops/lib.sh"), write("ops/lib.sh", "id\n"), write("ops/new.sh", "id\n")];
        let run = project.run(&[AUTO, flags].concat(), script);
        assert_eq!(run.refusals() == ["policy/protected_path"], is_protected, "{}", run.stderr);
        assert_eq!(project.read("ops/lib.sh").is_empty(), is_protected);
        assert!(project.has("ops/new.sh"));
    }
}

#[test]
fn a_folder_sets_it_only_while_it_is_trusted() {
    let project = project(&[("toprope.toml", KEY), (USER_FILE, "alert_command = 'cat'\n")]);
    assert_has(&project.run(AUTO, []).warnings(), &["not trusted", "`alert_command`"]);
    assert_eq!(sources(&project), ["config.toml"]);

    let trusted = Run::alone(&mut project.toprope("trust", &[])).stdout;
    assert_has(&trusted, &["Alert (toprope.toml)\n    sh ops/page.sh", "ops/lib.sh"]);
    assert_eq!(sources(&project), ["toprope.toml"]);

    project.write("ops/lib.sh", "id\n");
    assert_has(&project.run(AUTO, []).warnings(), &["has lapsed", "ops/lib.sh changed"]);
    assert_eq!(sources(&project), ["config.toml"]);

    project.write(USER_FILE, "alert_command = ''\n");
    assert_eq!(sources(&project), NONE);
}
