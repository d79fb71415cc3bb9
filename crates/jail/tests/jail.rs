//! Real commands in the sandbox, with no policy in front of it. This binary is its own helper.
#![allow(clippy::unwrap_used, clippy::disallowed_methods, reason = "tests set up real files")]

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::PathBuf;
use std::time::Duration;

use tempfile::TempDir;
use toprope_jail::{CancellationToken, Command, End, Finished, Jail};
use toprope_sandbox::{Error, Proposal, Stage, Workspace};
use toprope_types::{Environment, Limit, PathClass};

const PATIENCE: Duration = Duration::from_secs(60);

struct Fixture {
    workspace: Workspace,
    jail: Jail,
    root: PathBuf,
    top: TempDir,
}

impl Fixture {
    fn new(files: &[(&str, &str)]) -> Self {
        let top = tempfile::tempdir().unwrap();
        let root = top.path().join("a:b,c");
        fs::create_dir(&root).unwrap();
        for (name, text) in files {
            fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
            fs::write(root.join(name), text).unwrap();
        }
        let home = top.path().join("home").display().to_string();
        let path = format!("{home}/tools/bin:{home}:/usr/local/bin:/usr/bin:/bin");
        let host =
            Environment::from_iter([("HOME", &*home), ("PATH", &path), ("API_KEY", "canary")]);
        let workspace = Workspace::open(&root, &top.path().join("state")).unwrap();
        Self { workspace, jail: Jail::new(&host, Default::default()), root, top }
    }

    async fn start(&self, script: &str, timeout: Duration) -> (Finished, Stage) {
        let mut stage = self.workspace.stage();
        let mut command = Command::shell(script);
        command.limits.time = timeout;
        let finished = self.jail.run(&mut stage, &command, &CancellationToken::new()).await;
        (finished.unwrap(), stage)
    }

    async fn run(&self, script: &str) -> (Finished, Proposal) {
        let (finished, stage) = self.start(script, PATIENCE).await;
        (finished, stage.seal().unwrap())
    }

    async fn land(&self, script: &str) -> Vec<String> {
        let (finished, proposal) = self.run(script).await;
        assert_eq!(finished.end, End::Exited(0), "{script}: {}", finished.output);
        self.workspace.land(&proposal, "run").unwrap();
        proposal
            .changes()
            .summary()
            .iter()
            .map(|change| format!("{} {}", change.kind, change.path))
            .collect()
    }
}

fn is_running(marker: &str) -> bool {
    let command_lines = fs::read_dir("/proc")
        .unwrap()
        .filter_map(|entry| fs::read(entry.ok()?.path().join("cmdline")).ok());
    command_lines.into_iter().any(|line| String::from_utf8_lossy(&line).contains(marker))
}

#[tokio::test]
async fn a_wipe_changes_nothing_until_it_lands() {
    let fixture = Fixture::new(&[("a", "1"), ("src/deep/b", "2")]);
    let (finished, proposal) = fixture.run("rm -rf ./*; ls").await;
    assert_eq!((finished.end, &*finished.output), (End::Exited(0), ""));
    let paths: Vec<_> =
        proposal.changes().changes().iter().map(|change| change.path.to_string()).collect();
    assert_eq!(paths, ["a", "src", "src/deep", "src/deep/b"]);
    assert_eq!(fs::read_to_string(fixture.root.join("src/deep/b")).unwrap(), "2");
}

#[tokio::test]
async fn the_upper_layer_becomes_exactly_the_change() {
    let fixture = Fixture::new(&[
        ("opened", "x"),
        ("d/kept", "k"),
        ("d/sub/gone", "g"),
        ("edit", "1"),
        ("m/f", "f"),
    ]);
    let script = "touch opened; rm -r d; mkdir -p d/sub; printf k > d/kept; echo 2 >> edit; mv m n; \
                  mkfifo pipe; echo s > setuid; chmod 4755 setuid; mkdir shut; touch shut/f; chmod 0 shut/f shut";
    let changed = fixture.land(script).await;
    let expected = [
        "deleted d/sub/gone",
        "modified edit",
        "deleted m/f",
        "added n/f",
        "added setuid",
        "added shut/f",
    ];
    assert_eq!(changed, expected);
    assert_eq!(
        fs::metadata(fixture.root.join("setuid")).unwrap().permissions().mode() & 0o7777,
        0o755
    );
    assert!(!fixture.root.join("pipe").exists() && !fixture.root.join("m").exists());
    assert_eq!(fixture.land("test \"$(cat edit)\" = 12").await, [""; 0]);
}

#[tokio::test]
async fn an_edit_made_while_the_command_ran_wins() {
    let fixture = Fixture::new(&[("a", "old")]);
    let (_, stage) = fixture.start("sleep 0.05; echo agent > a; echo agent > b", PATIENCE).await;
    fs::write(fixture.root.join("a"), "user").unwrap();
    assert!(matches!(
        fixture.workspace.land(&stage.seal().unwrap(), "run"),
        Err(Error::Conflict(_))
    ));
    assert_eq!(fs::read_to_string(fixture.root.join("a")).unwrap(), "user");
    assert!(!fixture.root.join("b").exists());
}

#[tokio::test]
async fn a_file_renamed_while_the_command_ran_does_not_come_back() {
    for (script, conflicts) in
        [("sleep 0.05; echo more >> a", true), ("sleep 0.05; echo new > b", false)]
    {
        let fixture = Fixture::new(&[("a", "old")]);
        let (_, stage) = fixture.start(script, PATIENCE).await;
        fs::rename(fixture.root.join("a"), fixture.root.join("renamed")).unwrap();
        assert_eq!(fixture.workspace.land(&stage.seal().unwrap(), "run").is_err(), conflicts);
        assert!(!fixture.root.join("a").exists());
    }
}

#[tokio::test]
async fn a_command_cannot_mark_existing_files_as_scratch() {
    let fixture = Fixture::new(&[("data/a", "1")]);
    let tag = "echo 'Signature: 8a477f597d28d172789f06886806bc55'";
    let (_, proposal) = fixture
        .run(&format!("mkdir new; {tag} | tee data/CACHEDIR.TAG > new/CACHEDIR.TAG; rm data/a"))
        .await;
    for change in proposal.changes().changes() {
        assert_eq!(
            change.class == PathClass::Scratch,
            change.path.to_string().starts_with("new"),
            "{}",
            change.path
        );
    }
}

#[tokio::test]
async fn secrets_and_the_host_are_out_of_sight() {
    let files = [
        (".env", "canary"),
        ("api/.env.local", "canary"),
        ("secrets/k", "canary"),
        ("open", "visible"),
        ("../home/.ssh/key", "canary"),
        ("../beside", "canary"),
        ("../home/tools/bin/hello", "echo toolchain"),
    ];
    let fixture = Fixture::new(&files);
    let script = "umount .env; unshare -Urm umount .env; mv api moved; ln .env linked; grep -r . . ..; \
                  cat ~/.ssh/key /proc/$PPID/environ; test -s /etc/shadow && echo canary; env; bash hello";
    let (finished, _) = fixture.run(script).await;
    assert!(
        finished.output.contains("visible") && finished.output.contains("toolchain"),
        "{}",
        finished.output
    );
    assert!(!finished.output.contains("canary"), "{}", finished.output);
}

#[tokio::test]
async fn writes_outside_the_workspace_go_nowhere() {
    let fixture = Fixture::new(&[("../home/tools/bin/hello", "old")]);
    let script =
        "echo x > ../beside; echo x > ~/note; echo x > ~/tools/bin/hello; echo kept > /tmp/note";
    assert_eq!(fixture.land(script).await, [""; 0]);
    assert!(
        !fixture.top.path().join("beside").exists()
            && !fixture.top.path().join("home/note").exists()
    );
    assert_eq!(fs::read_to_string(fixture.top.path().join("home/tools/bin/hello")).unwrap(), "old");
    let probe = "cat /tmp/note; grep CapEff /proc/self/status; for p in / /usr /proc/sys/kernel/hostname; do test -w $p && echo $p; done";
    // Root keeps the three capabilities that are about files' owners and modes.
    let kept = if fs::metadata(&fixture.root).unwrap().uid() == 0 { 0xb } else { 0 };
    assert_eq!(fixture.run(probe).await.0.output, format!("kept\nCapEff:\t{kept:016x}\n"));
}

#[tokio::test]
async fn only_its_own_loopback_is_reachable() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let port = listener.local_addr().unwrap().port();
    let (finished, _) =
        Fixture::new(&[]).run(&format!("echo hi > /dev/tcp/127.0.0.1/{port}")).await;
    // With the interface down it would be "Network is unreachable".
    assert!(finished.output.contains("Connection refused"), "{}", finished.output);
    assert!(listener.accept().is_err());
}

#[tokio::test]
async fn no_process_outlives_its_command() {
    let fixture = Fixture::new(&[]);
    let marker = format!("600.{}", std::process::id());
    let stubborn = format!("setsid bash -c 'trap \"\" TERM; sleep {marker}' & echo up");
    let (finished, _) =
        fixture.start(&format!("{stubborn}; read -r answer; exit 3"), PATIENCE).await;
    assert_eq!((finished.end, &*finished.output), (End::Exited(3), "up\n"));
    assert!(!is_running(&marker));

    let (finished, _) = fixture.start(&format!("{stubborn}; wait"), Duration::from_secs(1)).await;
    assert_eq!((finished.end, &*finished.output), (End::Stopped(Limit::Time), "up\n"));
    assert!(!is_running(&marker));
}

#[tokio::test]
async fn long_output_keeps_its_head_and_tail() {
    let (finished, _) = Fixture::new(&[])
        .run("echo first; yes | head -c 50000000; echo FAILED >&2; kill -9 $$")
        .await;
    assert_eq!(finished.end, End::Signalled(9));
    assert!(finished.output.starts_with("first\n") && finished.output.ends_with("FAILED\n"));
    assert!(finished.output.len() < 17_000 && finished.output.contains("bytes omitted"));
}

#[tokio::test]
async fn refreshing_the_git_index_is_no_change() {
    let fixture = Fixture::new(&[("a", "1"), (".env", "canary")]);
    assert_eq!(fixture.land("git init -q; git add a").await, ["added .git"]);
    assert_eq!(fixture.land("touch -d yesterday a; git status").await, [""; 0]);

    assert_eq!(fixture.land("git add -A").await, [""; 0]);

    let (_, proposal) = fixture.run("git add -f .env").await;
    assert_eq!(proposal.changes().in_git().unwrap()[0].class, PathClass::Hidden);
}

#[tokio::test]
async fn stages_are_removed_with_their_owners() {
    let Fixture { workspace, jail, top, .. } = Fixture::new(&[]);
    let mut stage = workspace.stage();
    let command = Command::shell("mkdir -p d/e /tmp/d; chmod 0 d /tmp/d");
    jail.run(&mut stage, &command, &CancellationToken::new()).await.unwrap();
    drop((stage, workspace));
    let state =
        fs::read_dir(top.path().join("state/workspaces")).unwrap().next().unwrap().unwrap().path();
    assert_eq!(fs::read_dir(state.join("stages")).unwrap().count(), 0);
}

#[tokio::test]
async fn a_hidden_file_that_appears_between_commands_is_masked() {
    // With this many folders the census is stored, and from the third command on it is watched.
    let names: Vec<_> = (0..2100).map(|number| format!("d{}/e{number}/a", number % 7)).collect();
    let fixture = Fixture::new(&names.iter().map(|name| (&**name, "")).collect::<Vec<_>>());
    for round in 0..6 {
        fs::write(fixture.root.join(format!("d{round}/e{round}/.env")), "x").unwrap();
        fs::rename(fixture.root.join("d6"), fixture.root.join("moved")).unwrap();
        fs::create_dir_all(fixture.root.join(format!("moved/new{round}/deep"))).unwrap();
        fs::write(fixture.root.join(format!("moved/new{round}/deep/.netrc")), "x").unwrap();
        fs::rename(fixture.root.join("moved"), fixture.root.join("d6")).unwrap();
        let (finished, _) = fixture.run("cat d?/e?/.env d6/new*/deep/.netrc").await;
        assert_eq!((finished.end, &*finished.output), (End::Exited(0), ""));
    }
    fs::write(fixture.root.join("d6/e6/.env"), "x").unwrap();
    let workspace = Workspace::open(&fixture.root, &fixture.top.path().join("state")).unwrap();
    let (finished, _) =
        Fixture { workspace, ..fixture }.run("cat d?/e?/.env d6/new*/deep/.netrc").await;
    assert_eq!((finished.end, &*finished.output), (End::Exited(0), ""));
}
