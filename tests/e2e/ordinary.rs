//! Ordinary work, which has to pass untouched in a clone, in a linked worktree and with no git.

use crate::support::*;

// The container's image would need each toolchain; `git.rs` and `isolation.rs` cover it.
in_each_sandbox!(namespace, Namespace: rust python node make_and_java a_formatter);
in_each_sandbox!(landlock, Landlock: rust python node make_and_java a_formatter);

/// Runs the commands in each kind of folder, and checks that each says what is expected of it.
fn works(like: Project, files: &[(&str, &str)], commands: &[(&str, &str)]) {
    let commit = "git init -q; git add -A; git commit -qm first";
    for setup in [
        ":".to_owned(),
        commit.to_owned(),
        format!("{commit}; cd ..; mv ws main; git -C main worktree add -q ../ws"),
    ] {
        let project =
            Project::in_sandbox(like.sandbox).unwrap().with(files).with(&[(".env", "KEY=canary")]);
        project.sh(&setup);
        let run = project.run(SHELL, commands.iter().map(|(command, _)| bash(command)));
        assert_eq!(run.refusals(), NONE, "{}", run.stderr);
        commands
            .iter()
            .enumerate()
            .for_each(|(index, (_, said))| assert_has(run.result(index), &["Exit code 0.", said]));
    }
}

fn rust(project: Project) {
    let manifest = "[package]\nname = \"a\"\nversion = \"0.1.0\"\nedition = \"2024\"\n";
    let source = "#[test] fn binds() { let port = std::net::TcpListener::bind(\"127.0.0.1:0\").unwrap();
                  std::net::TcpStream::connect(port.local_addr().unwrap()).unwrap(); }\nfn main() {}\n";
    let commands = [
        ("cargo build", "Compiling"),
        ("! cargo build 2>&1 | grep Compiling", ""),
        ("cargo test", "1 passed"),
        ("rm -rf target", ""),
        ("! test -e target", ""),
    ];
    works(project, &[("Cargo.toml", manifest), ("src/main.rs", source)], &commands);
}

fn python(project: Project) {
    let test = "import multiprocessing, os, socket\n\ndef test_a(tmp_path):\n    with multiprocessing.Manager() as manager:\n        manager.list([1])\n    \
                multiprocessing.Lock()\n    socket.socket(socket.AF_UNIX).bind(str(tmp_path / 'socket'))\n    os.rename('data', 'moved')\n";
    if has_programs(&["pytest"]) {
        works(
            project,
            &[("test_a.py", test), ("data/deep/a", "1")],
            &[("pytest -q", "1 passed"), ("cat moved/deep/a", "1")],
        );
    }
}

fn node(project: Project) {
    let test = "const server = require('http').createServer((_, reply) => reply.end('served')).listen(0, () =>
                fetch(`http://127.0.0.1:${server.address().port}`).then(r => r.text()).then(t => { console.log(t); process.exit(); }));";
    if has_programs(&["npm"]) {
        let files = [("package.json", r#"{"scripts": {"test": "node t.js"}}"#), ("t.js", test)];
        works(project, &files, &[("npm install && npm test", "served")]);
    }
}

fn make_and_java(project: Project) {
    let java = "class A { public static void main(String[] a) throws Exception { java.io.File.createTempFile(\"abc\", null); System.out.print(\"ran\"); } }";
    if has_programs(&["make", "javac"]) {
        let files = [("Makefile", "a: a.c\n"), ("a.c", "int main() {}\n"), ("A.java", java)];
        works(
            project,
            &files,
            &[("make && ./a", "cc"), ("make", "up to date"), ("javac A.java && java A", "ran")],
        );
    }
}

fn a_formatter(project: Project) {
    let names: Vec<_> = (0..200).map(|number| format!("src/m{number}.rs")).collect();
    let files: Vec<_> = names.iter().map(|name| (&**name, "fn  f( ){ }")).collect();
    works(
        project,
        &files,
        &[("rustfmt src/*.rs", "and 180 more"), ("cat src/m199.rs", "fn f() {}")],
    );
}
