//! The examples in the README and in `docs/`.

use std::fs;
use std::path::Path;

use crate::support::*;

/// An example with one of these reaches a host, serves, takes long, or needs a terminal or a run that
/// waits. Only its flags are checked.
const NOT_RUN: &[&str] = &[
    "--model",
    "--allow-host",
    "--listen",
    "OTEL_",
    "toprope eval",
    "--continue",
    "toprope --resume-id",
    "toprope approve ",
    "export ",
];

/// Each block with this tag: its page and its text.
fn blocks(tag: &str) -> Vec<(String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let docs = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let mut found = Vec::new();
    for page in docs.chain([root.join("README.md")]) {
        let (name, text) =
            (page.file_name().unwrap().display(), fs::read_to_string(&page).unwrap());
        let starts =
            text.split(&format!("\n```{tag}\n")).skip(1).map(str::to_owned).collect::<Vec<_>>();
        found.extend(
            starts
                .iter()
                .map(|rest| (name.to_string(), rest.split("\n```").next().unwrap().to_owned())),
        );
    }
    assert!(!found.is_empty(), "no block has the tag {tag}");
    found
}

/// A repository with the files that the examples name, and a scripted model in the user's config.
fn project(server: &Server) -> Project {
    let agent = blocks("markdown").into_iter().find(|(page, _)| page == "agents.md").unwrap().1;
    let project = Project::new(&[
        (
            "../home/.config/toprope/config.toml",
            &format!("model = 'openai/scripted'\nbase_url = '{}'", server.url),
        ),
        ("../home/.local/share/bash-completion/completions/.keep", ""),
        ("../tools/bin/cargo", "#!/bin/sh\n"),
        (".toprope/agents/triage.md", &agent),
        ("ci/fixer.md", "Fix the build."),
        ("Makefile", "all test:\nclean:\n\trm -f issue.md\n"),
        ("cleanup.sh", "#!/bin/sh\nrm -f issue.md\n"),
        ("issue.md", "Logging out keeps the cookie."),
    ]);
    project.sh("chmod +x cleanup.sh ../tools/bin/cargo; git init -q; git add -A; git commit -qm first; echo >> issue.md");
    std::os::unix::fs::symlink(&*BINARY, project.top.path().join("tools/bin/toprope")).unwrap();
    project
}

fn bash(project: &Project, line: &str) -> Run {
    let script = format!("PATH=$(dirname $PWD)/tools/bin:$PATH; set -o pipefail; {line}");
    Run::alone(project.program("bash").args(["-c", &script]))
}

#[test]
fn each_command_runs_or_at_least_has_known_flags() {
    // This takes the place of toprope, and has it stop once it has read the flags.
    const ONLY_FLAGS: &str = r#"toprope() { local flags=(); for word; do [[ $word == -- ]] && break; flags+=("$word"); done
        command toprope "${flags[@]}" --help; }; "#;
    let (mut run, mut checked) = (0, 0);
    for (page, block) in blocks("sh") {
        let server = Server::start([]);
        let project = project(&server);
        let flags = [&["--plan"][..], &[]][usize::from(!block.contains("--plan"))];
        let id = text(&Run::alone(project.bare(&["task", "--json"]).args(flags)).report["run_id"])
            .to_owned();
        let changed = text(&project.exec(AUTO, "touch made").report["run_id"]).to_owned();
        for line in
            block.lines().filter(|line| line.starts_with("toprope") || line.contains(" toprope "))
        {
            let is_chat = line.split('#').next().unwrap().trim() == "toprope";
            let is_run = !is_chat && !NOT_RUN.iter().any(|mark| line.contains(mark));
            let line = line.replace("019b56f2", &id).replace("RUN", &changed);
            let ended = bash(&project, &format!("{}{line}", if is_run { "" } else { ONLY_FLAGS }));
            // A run may pause, or have an answer that its schema does not take.
            assert!(
                [0, 3, 8].contains(&ended.code),
                "{page}: {line}\n{}{}",
                ended.stdout,
                ended.stderr
            );
            *(if is_run { &mut run } else { &mut checked }) += 1;
        }
    }
    assert!(run > checked && checked > 0, "{run} were run, and {checked} checked");
}

/// The README's run needs a real model.
#[test]
fn what_a_page_shows_as_output_is_printed() {
    for (page, block) in blocks("console").into_iter().filter(|(page, _)| page != "README.md") {
        let (command, shown) = block.strip_prefix("$ ").unwrap().split_once('\n').unwrap();
        let printed = bash(&project(&Server::start([])), command).stdout;
        assert!(printed.starts_with(shown.trim_end_matches([' ', '…'])), "{page}: {printed}");
    }
}

#[test]
fn each_config_loads_and_each_piece_of_json_parses() {
    for (page, block) in blocks("toml").into_iter().filter(|(page, _)| page != "eval.md") {
        let project = Project::new(&[("toprope.toml", &block)]);
        let loaded =
            Run::alone(project.program(&*BINARY).args(["check", "--trust", "--command", "ls"]));
        assert_eq!((loaded.code, &*loaded.stderr), (0, ""), "{page}");
    }
    for (page, block) in blocks("json") {
        assert!(block.parse::<serde_json::Value>().is_ok(), "{page}: {block}");
    }
}

#[test]
fn the_entry_of_a_language_is_a_real_one() {
    let words = |text: &str| String::from_iter(text.split_whitespace());
    let entry = blocks("rust").into_iter().find(|(page, _)| page == "syntax.md").unwrap().1;
    assert!(words(include_str!("../../crates/syntax/src/table.rs")).contains(&words(&entry)));
}
