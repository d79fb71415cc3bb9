//! The syntax gate across languages: what is refused, what only warns, and what passes in silence.

use crate::support::*;

#[test]
fn an_exact_parser_refuses_whichever_tool_broke_the_file() {
    for (name, source, language) in [
        ("a.js", "f(1);\n", "JavaScript"),
        ("package.json", "{\"a\": 1}\n", "JSON"),
        ("tsconfig.json", "// Strict.\n{\"a\": 1,}\n", "JSON"),
        ("a.toml", "a = 1\n", "TOML"),
        ("tool", "#!/usr/bin/env python\nx = 1\n", "Python"),
    ] {
        let project = Project::new(&[(name, source)]);
        let by_command = bash(&format!("sed -i 's/1/[1/' {name}"));
        let script = [read(name), edit(name, "1", "[1"), by_command, edit(name, "1", "2")];
        let run = project.run(SHELL, script);
        assert_eq!(run.refusals(), ["syntax_error/syntax"; 2], "{name}");
        assert_has(run.result(1), &[&format!("not valid {language}"), "line", "column", "[1"]);
        assert_eq!(project.read(name), source.replace('1', "2"));
    }
}

#[test]
fn tree_sitter_alone_warns_and_only_of_a_new_error() {
    let project = Project::new(&[("a.c", "int a = 1;\nint b = 2;\n")]);
    let run = project.run(AUTO, [read("a.c"), edit("a.c", "1", "(1"), edit("a.c", "2", "3")]);
    assert_has(
        run.result(1),
        &["Applied", "Warning", "may not be valid C", "line 1", "can be wrong"],
    );
    assert!(!run.result(2).contains("Warning"), "{}", run.result(2));
    assert_eq!(project.read("a.c"), "int a = (1;\nint b = 3;\n");
}

#[test]
fn what_programs_write_as_data_passes_in_silence() {
    let project = Project::new(&[]);
    let command = ": > empty.json; echo '[NaN]' > loss.json; seq 3 > log.json; \
        seq 900000 > large.json; seq 900000 > large.yaml";
    let run = project.run(SHELL, [bash(command)]);
    assert!(!run.result(0).contains("Warning"), "{}", run.result(0));
    assert!(project.has("large.json"));
}

#[test]
fn json_stays_one_value_but_a_command_may_empty_it() {
    let project = Project::new(&[("a.json", "[1]\n")]);
    let script = [read("a.json"), write("a.json", ""), bash("seq 2 > a.json"), bash(": > a.json")];
    let run = project.run(SHELL, script);
    assert_eq!(run.refusals(), ["syntax_error/syntax"; 2]);
    assert_has(run.result(3), &["Warning", "left it empty"]);
    assert_eq!(project.read("a.json"), "");
}

#[test]
fn a_broken_fixture_or_a_file_from_git_only_warns() {
    let project = Project::new(&[("old.json", "{")]);
    project.sh("git init -q && git add . && git -c user.name=a -c user.email=a@b commit -qm a");
    project.sh("git rm -q old.json");
    let script =
        [bash("mkdir fixtures; echo '{' > fixtures/a.json"), bash("git checkout HEAD old.json")];
    let run = project.run(SHELL, script);
    assert_has(run.result(0), &["Warning", "fixture is meant"]);
    assert_has(run.result(1), &["Warning", "Git already had it"]);
    assert!(project.has("fixtures/a.json") && project.has("old.json"));
}
