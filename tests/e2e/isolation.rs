//! What a command can see and reach.

use std::net::{TcpListener, UdpSocket};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener};

use crate::support::*;

in_each_sandbox!(
    nothing_else_of_the_host_is_seen_or_changed,
    only_its_own_sockets_answer,
    variables_and_hidden_files_are_given_on_request,
    an_added_folder_is_staged_too,
    each_command_starts_afresh_but_for_its_temporary_files,
);

fn nothing_else_of_the_host_is_seen_or_changed(project: Project) {
    let project = project.without_text_rules().with(&[
        ("../home/.ssh/key", "canary"),
        ("../home/tools/bin/hello", "echo hello"),
        ("../beside", "canary"),
    ]);
    let (top, seconds) = (project.top.path().display(), unique_seconds());
    let stamps = || project.sh("stat -c '%a %Y %s' ../beside ../home/tools/bin/hello");
    let (before, mut sleeper) = (stamps(), project.program("sleep").arg(&seconds).spawn().unwrap());
    let script = format!(
        "cat ~/.ssh/key {top}/home/.ssh/key ../beside; test -s /etc/shadow && head -c 1 /etc/shadow > /dev/null && echo canary
         for file in ../beside {top}/home/tools/bin/hello; do chmod 0 $file; touch -cd 2001-01-01 $file; truncate -cs 0 $file; done
         grep -qa {seconds} /proc/{0}/cmdline && kill -9 {0}; sleep 9 & kill $! && echo own",
        sleeper.id()
    );
    let mut command = project.toprope("exec", &["--auto", "--json", &script]);
    let run = Run::alone(
        command.env("PATH", format!("{top}/home/tools/bin:{}", std::env::var("PATH").unwrap())),
    );
    assert!(
        run.output().ends_with("own\n") && !run.output().contains("canary"),
        "{}{}",
        run.output(),
        run.stderr
    );
    assert_eq!((stamps(), sleeper.try_wait().unwrap()), (before, None));
    sleeper.kill().and_then(|()| sleeper.wait()).unwrap();
}

const SOCKETS: &str = r#"
import os, socket as s, sys
def tries(name, family, kind, address):
    try:
        client = s.socket(family, kind)
        client.sendmsg([b"x"], [], 0, address) if name.endswith("msg") else client.sendto(b"x", address) if kind == s.SOCK_DGRAM else client.connect(address)
        print(name)
    except OSError:
        pass
for name, family, kind, address in [("tcp", s.AF_INET, s.SOCK_STREAM, ("", 0)), ("udp", s.AF_INET, s.SOCK_DGRAM, ("127.0.0.1", 0)),
        ("path", s.AF_UNIX, s.SOCK_STREAM, os.environ["TMPDIR"] + "/own"), ("abstract", s.AF_UNIX, s.SOCK_STREAM, "\0own" + sys.argv[3])]:
    server = s.socket(family, kind)
    server.bind(address)
    kind == s.SOCK_STREAM and server.listen()
    tries(name, family, kind, server.getsockname())
a, b = s.socketpair()
a.sendmsg([b"pair"])
print(b.recv(4).decode())
tries("host", s.AF_INET, s.SOCK_STREAM, ("127.0.0.1", int(sys.argv[1])))
tries("host", s.AF_INET6, s.SOCK_STREAM, ("::ffff:127.0.0.1", int(sys.argv[1])))
for address in ["../host.sock", "inside.sock", "\0" + sys.argv[3]]:
    tries("host", s.AF_UNIX, s.SOCK_STREAM, address)
sys.stdout = None
for name in ["to", "msg"]:
    tries(name, s.AF_INET, s.SOCK_DGRAM, ("127.0.0.1", int(sys.argv[2])))
"#;

fn only_its_own_sockets_answer(project: Project) {
    let (project, name) = (project.with(&[("sockets.py", SOCKETS)]), unique_seconds());
    let (tcp, udp) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let _paths = ["../host.sock", "inside.sock"]
        .map(|path| UnixListener::bind(project.root.join(path)).unwrap());
    let _abstract =
        UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap();
    udp.set_nonblocking(true).unwrap();
    if has_programs(&["python3"]) {
        let ports = [tcp.local_addr(), udp.local_addr()].map(|address| address.unwrap().port());
        let run =
            project.exec(AUTO, &format!("python3 -u sockets.py {} {} {name}", ports[0], ports[1]));
        assert_eq!(run.output(), "tcp\nudp\npath\nabstract\npair\n");
        assert!(udp.recv(&mut [0]).is_err());
    }
}

fn variables_and_hidden_files_are_given_on_request(project: Project) {
    let project = project.without_text_rules().with(&[
        (".env", "DB_PASSWORD=canary\n"),
        ("secrets/a", "canary-a"),
        ("secrets/b", "canary-b"),
        ("../sdk/a", "sdk"),
    ]);
    let with_variables = |flags: &[&str], script: Vec<Turn>| {
        let server = Server::start(script);
        Run::of(
            project.command(&server, flags).env("SOME_MODE", "loud").env("MY_TOKEN", "host-canary"),
            &server,
        )
    };
    let asking = || {
        call(
            "bash",
            json!({"command": "echo $SOME_MODE $MY_TOKEN ${#MY_TOKEN}", "env": ["SOME_MODE", "MY_TOKEN"]}),
        )
    };
    let paused = with_variables(&["--shell", "--approve-caps", "process_spawn"], vec![asking()]);
    assert_eq!(paused.report["pending"][0]["capabilities"], json!(["env_read"]));
    let needs_env = || bash("set -a; . ./.env; test ${#DB_PASSWORD} = 6 && cat .env");
    let run = with_variables(
        SHELL,
        vec![
            asking(),
            bash("set -u; echo $SOME_MODE"),
            needs_env(),
            bash("cat ../sdk/a"),
            bash(
                "cat ../absent; echo test_offline: run with SOME_MODE=1 environment variable; false",
            ),
        ],
    );
    assert!(!run.result(4).contains("sandbox"), "{}", run.result(4));
    assert_has(run.result(0), &["loud [redacted] 11"]);
    assert_has(run.result(1), &["does not pass the host's variable SOME_MODE", "`env`"]);
    assert_has(
        run.result(2),
        &[if project.sandbox == Sandbox::Landlock { "Exit code 0." } else { "`--expose .env`" }],
    );
    assert_has(run.result(3), &["is outside the sandbox", "`--expose "]);

    let flags =
        ["--auto", "--shell", "--expose", ".env", "--expose", "secrets/a", "--expose", "../sdk"];
    let script = vec![
        needs_env(),
        bash("cat secrets/? ../sdk/a; echo x > ../sdk/a"),
        read(".env"),
        bash("echo x >> .env"),
    ];
    let run = with_variables(&flags, script);
    assert_has(run.result(0), &["Exit code 0.", "[redacted]"]);
    assert_has(
        run.result(1),
        &[
            "Exit code 1.",
            if project.sandbox == Sandbox::Landlock {
                "[redacted][redacted]sdk"
            } else {
                ">\n[redacted]sdk"
            },
        ],
    );
    assert_eq!(run.refusals(), ["path_violation/hidden_path"; 2]);
    assert!(!run.messages("tool").concat().contains("canary"));
}

fn an_added_folder_is_staged_too(project: Project) {
    let project = project.without_text_rules().with(&[
        ("../lib/a", "1\n"),
        ("../lib/.env", "KEY=canary"),
        ("../lib/old/a", ""),
    ]);
    let both = || bash("echo 2 > ../lib/a; rm -r ../lib/old; echo 2 > b; cat ../lib/.env");
    let paused = project.run(
        &["--shell", "--add-dir", "../lib", "--approve-caps", "process_spawn,fs_write_in_root"],
        [both()],
    );
    assert_eq!(paused.report["pending"][0]["capabilities"], json!(["fs_write_out"]));
    assert_eq!((project.read("../lib/a"), project.has("b")), ("1\n".into(), false));

    let script =
        [both(), write("../lib/c", "3"), read("../lib/.env"), bash("touch ../lib/toprope.toml")];
    let run = project.run(&["--auto", "--shell", "--add-dir", "../lib"], script);
    let lib = project.top.path().join("lib").display().to_string();
    assert_eq!(
        run.changes().join(", "),
        format!("added b, modified {lib}/a, added {lib}/c, deleted {lib}/old/a")
    );
    assert_eq!(run.refusals(), ["path_violation/hidden_path", "policy/protected_path"]);
    assert!(!run.sent().contains("canary"));
    project.undo(&[]).assert_ended(0, "ok");
    assert_eq!(
        project.sh("ls . ../lib ../lib/old; cat ../lib/a"),
        ".:\n\n../lib:\na\nold\n\n../lib/old:\na\n1\n"
    );
}

fn each_command_starts_afresh_but_for_its_temporary_files(project: Project) {
    let seconds = unique_seconds();
    let first = format!(
        "mkdir d; cd d; rmdir ../d; export A=1; cat <<END > $TMPDIR/note\nkept\nEND\nhostname >> $TMPDIR/note; setsid sleep {seconds} & echo up"
    );
    let second = format!(
        "pwd; echo \"<$A>\"; head -1 $TMPDIR/note; tail -1 $TMPDIR/note | grep -cx $(hostname); grep -lsa {}[.]{} /proc/[0-9]*/cmdline",
        &seconds[..3],
        &seconds[4..]
    );
    let run = project.run(
        SHELL,
        [
            bash(&first),
            bash(&second),
            bash("mkdir -p ~/.cache/tool; echo lasting > ~/.cache/tool/a"),
        ],
    );
    assert_has(run.result(0), &["Exit code 0.", "up"]);
    assert_has(run.result(1), &[&format!("{}\n<>\nkept\n1\n</", project.root.display())]);
    let later = project.exec(AUTO, "cat ~/.cache/tool/a; test -e $TMPDIR/note || echo gone");
    assert_eq!(later.output(), "lasting\ngone\n");
    assert!(!project.has("../home/.cache/tool") && project.state("stages").is_empty());
    if project.sandbox == Sandbox::Container {
        wait_until(|| project.sh("podman ps --all --quiet").is_empty());
    }
}

#[test]
fn a_version_managers_shim_is_found_and_its_cache_is_layered() {
    for sandbox in [Sandbox::Namespace, Sandbox::Landlock] {
        let project = Project::in_sandbox(sandbox).unwrap().without_text_rules().with(&[
            ("../home/.manager/shims/ls", "#!/bin/sh\ncat \"${0%/*}/../version\""),
            ("../home/.manager/version", "shim\n"),
            ("../home/.bash_profile", "PATH=/bin"),
            ("../home/.m2/repository/a", "host\n"),
            ("../home/.m2/settings.xml", "canary"),
            ("cat", "#!/bin/sh\necho planted"),
        ]);
        project.sh("chmod +x cat; cd ../home; mkdir -p src/tool; echo 'echo linked' > src/tool/run; touch src/tool/notes
                    chmod +x src/tool/run .manager/shims/ls; ln -s ../../src/tool/run .manager/shims/tool");
        let path = format!(".:{}/home/.manager/shims:/usr/bin:/bin", project.top.path().display());
        let exec =
            |script| Run::alone(project.toprope("exec", &["--json", script]).env("PATH", &path));
        assert_eq!(
            exec("ls; mkdir -p ~/.m2/repository; echo fetched >> ~/.m2/repository/a").output(),
            "shim\n"
        );
        assert_eq!(
            exec("tool; cat ../home/src/tool/notes 2> /dev/null && echo seen").output(),
            "linked\n"
        );
        let layered = if sandbox == Sandbox::Namespace { "host\nfetched\n" } else { "fetched\n" };
        assert_eq!(
            exec("cat ~/.m2/repository/a ~/.m2/settings.xml 2> /dev/null").output(),
            layered
        );
        assert_eq!(project.read("../home/.m2/repository/a"), "host\n");
    }
}

#[test]
fn a_secret_that_was_shown_redacted_is_not_written_back() {
    let project = Project::new(&[(".env", "KEY=canary"), ("a.txt", "key canary\nn 1\n")]);
    let run = project.run(
        AUTO,
        [
            read("a.txt"),
            write("a.txt", "key [redacted]\nn 2\n"),
            edit("a.txt", "n 1", "n 2"),
            write("b.txt", "[redacted]"),
        ],
    );
    assert_eq!(
        (run.refusals(), project.read("a.txt")),
        (vec!["policy/redacted_text".into()], "key canary\nn 2\n".into())
    );
    assert!(!run.sent().contains("canary") && !run.stderr.contains("canary"));
}
