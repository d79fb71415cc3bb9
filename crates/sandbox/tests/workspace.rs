//! The workspace alone, with no policy in front of it.
#![allow(clippy::unwrap_used, clippy::disallowed_methods, reason = "tests set up real files")]

use std::fs;
use std::ops::ControlFlow;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use tempfile::TempDir;
use toprope_sandbox::{Error, Proposal, Staging, Workspace};
use toprope_types::{PathClass, RelPath};

struct Fixture {
    top: TempDir,
    root: PathBuf,
}

impl Fixture {
    fn new(files: &[(&str, &str)]) -> Self {
        let top = tempfile::tempdir().unwrap();
        let root = top.path().join("ws");
        fs::create_dir(&root).unwrap();
        for (name, text) in files {
            fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
            fs::write(root.join(name), text).unwrap();
        }
        Self { top, root }
    }

    fn try_open(&self) -> Result<Workspace, Error> {
        Workspace::open(&self.root, &self.top.path().join("state"))
    }

    fn open(&self) -> Workspace {
        self.try_open().unwrap()
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.root.join(name)).unwrap()
    }

    fn git(&self, args: &str) {
        let mut git = Command::new("git");
        git.args(args.split(' ')).current_dir(&self.root).env("HOME", self.top.path());
        assert!(git.output().unwrap().status.success(), "git {args}");
    }

    fn record(&self, id: &str) -> PathBuf {
        let workspaces = self.top.path().join("state/workspaces");
        fs::read_dir(workspaces).unwrap().next().unwrap().unwrap().path().join("undo").join(id)
    }
}

fn path(text: &str) -> RelPath {
    RelPath::new(text).unwrap()
}

fn writing(workspace: &Workspace, files: &[(&str, &str)]) -> Proposal {
    let mut stage = workspace.stage();
    files
        .iter()
        .for_each(|(name, text)| stage.write(&path(name), text.as_bytes().to_vec()).unwrap());
    stage.seal().unwrap()
}

#[test]
fn paths_resolve_inside_or_are_refused() {
    let fixture = Fixture::new(&[
        ("src/a", ""),
        (".env", ""),
        ("private/a", ""),
        (".topropeignore", "private/\n"),
    ]);
    let root = fixture.root.display().to_string();
    for (link, target) in [
        ("in", "src"),
        ("abs", &format!("{root}/src/a")),
        ("up", ".."),
        ("etc", "/etc"),
        ("key", ".env"),
        ("loop", "loop"),
    ] {
        symlink(target, fixture.root.join(link)).unwrap();
    }
    let workspace = fixture.open();
    for (given, expected) in [
        ("src/../src/./a", "src/a"),
        (&format!("{root}/src/a"), "src/a"),
        ("in/a", "src/a"),
        ("abs", "src/a"),
        ("..%2Fa", "..%2Fa"),
        ("..data/new", "..data/new"),
        ("../ws/src/a", "outside"),
        ("src/../../a", "outside"),
        ("missing/../../a", "outside"),
        (&format!("{root}-old/a"), "outside"),
        (&format!("{root}/../a"), "outside"),
        ("~/.ssh/key", "outside"),
        ("up/a", "outside"),
        ("etc", "outside"),
        (".env", "hidden"),
        ("key", "hidden"),
        ("private", "hidden"),
        ("private/new/a", "hidden"),
        (".git/config", "managed"),
        ("loop", "unusable"),
        ("a\0b", "unusable"),
    ] {
        let outcome = match workspace.view().resolve(given) {
            Ok(resolved) => resolved.to_string(),
            Err(error) => format!("{error:?}").split(['(', ' ']).next().unwrap().to_lowercase(),
        };
        assert_eq!(outcome, expected, "{given}");
    }
    assert!(workspace.view().read(&path("etc/hostname")).is_err());
    assert!(workspace.view().read(&path("key")).is_err());
}

#[test]
fn a_stage_refuses_what_is_not_ordinary() {
    let fixture = Fixture::new(&[("Cargo.toml", ""), ("file", "")]);
    let workspace = fixture.open();
    let write = |name| workspace.stage().write(&path(name), Vec::new());
    for name in
        ["Cargo.lock", ".git/HEAD", "node_modules/a/b.js", "target/debug/a", ".env", "file/a"]
    {
        assert!(write(name).is_err(), "{name}");
    }
    assert!(write("src/target/a.rs").is_ok());
}

#[test]
fn the_ignore_file_works_however_it_was_saved() {
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let fixture = Fixture::new(&[]);
    for saved in [
        b"\xEF\xBB\xBFkeys.txt\r\n*.pem\r\n".to_vec(),
        b"# caf\xE9\r  ./keys.txt \r*.PEM".to_vec(),
        utf16("\u{feff}keys.txt\r\n*.pem\r\n!.env\r\n"),
    ] {
        fs::write(fixture.root.join(".topropeignore"), saved).unwrap();
        let workspace = fixture.open();
        let classes = ["keys.txt", "a/b.pem", ".env", "b.txt"]
            .map(|name| workspace.view().class(&path(name)));
        assert_eq!(
            classes,
            [PathClass::Hidden, PathClass::Hidden, PathClass::Hidden, PathClass::Ordinary]
        );
    }
    fs::write(fixture.root.join(".topropeignore"), "ok\nkeys[\n").unwrap();
    assert!(fixture.try_open().unwrap_err().to_string().starts_with(".topropeignore, line 2"));
}

#[test]
fn a_folder_with_a_tracked_file_is_not_scratch() {
    for (init, version) in [("init", 2), ("init", 4), ("init --object-format=sha256", 2)] {
        let fixture = Fixture::new(&[
            ("setup.py", ""),
            ("build/release.sh", ""),
            ("dist/a.whl", ""),
            ("dist.txt", ""),
        ]);
        fixture.git(init);
        fixture.git("add setup.py build");
        fixture.git("add --intent-to-add dist.txt");
        fixture.git(&format!("update-index --index-version {version}"));
        let workspace = fixture.open();
        assert_eq!(workspace.view().class(&path("build/new")), PathClass::Ordinary);
        assert_eq!(workspace.view().class(&path("dist/a.whl")), PathClass::Scratch);
    }
}

#[test]
fn a_walk_skips_what_is_ignored_unless_asked() {
    let fixture = Fixture::new(&[
        (".gitignore", "*.log\r\n/out/\r\n"),
        ("a/.gitignore", "!keep.log\n"),
        ("a/keep.log", ""),
        ("b/keep.log", ""),
        ("out/report", ""),
        ("node_modules/x/index.js", ""),
        ("secrets/key", ""),
    ]);
    let walk = |folder| {
        let mut found = Vec::new();
        let walked = fixture.open().view().walk(&path(folder), |file| {
            found.push(file.to_string());
            ControlFlow::Continue(())
        });
        walked.map(|()| found)
    };
    assert_eq!(walk("").unwrap(), [".gitignore", "a/.gitignore", "a/keep.log"]);
    assert_eq!(walk("out").unwrap(), ["out/report"]);
    assert_eq!(walk("node_modules").unwrap(), ["node_modules/x/index.js"]);
    assert!(matches!(walk("secrets"), Err(Error::Hidden(_))));
}

#[test]
fn one_conflict_lands_nothing() {
    for meddled in ["b", "new"] {
        let fixture = Fixture::new(&[("a", "old"), ("b", "old")]);
        let workspace = fixture.open();
        let proposal = writing(&workspace, &[("a", "agent"), ("b", "agent"), ("new", "agent")]);
        fs::write(fixture.root.join(meddled), "user").unwrap();
        assert!(
            matches!(workspace.land(&proposal, "run"), Err(Error::Conflict(p)) if p == path(meddled))
        );
        assert_eq!([fixture.read("a"), fixture.read(meddled)], ["old", "user"]);
    }
}

#[test]
fn a_folder_swapped_for_a_symlink_leads_nowhere() {
    let fixture = Fixture::new(&[("a", "old"), ("src/keep", "")]);
    let workspace = fixture.open();
    let proposal = writing(&workspace, &[("a", "agent"), ("src/new", "agent")]);
    fs::rename(fixture.root.join("src"), fixture.top.path().join("outside")).unwrap();
    symlink("../outside", fixture.root.join("src")).unwrap();
    assert!(workspace.land(&proposal, "run").is_err());
    assert!(!fixture.top.path().join("outside/new").exists());
    assert_eq!(fixture.read("a"), "old");
}

#[test]
fn a_proposal_lands_once_and_an_empty_one_touches_no_disk() {
    let fixture = Fixture::new(&[("a", "old")]);
    let workspace = fixture.open();
    workspace.land(&writing(&workspace, &[("a", "old")]), "run").unwrap();
    assert!(!fixture.top.path().join("state").exists());

    let proposal = writing(&workspace, &[("a", "new")]);
    workspace.land(&proposal, "run").unwrap();
    fs::write(fixture.root.join("a"), "user").unwrap();
    workspace.land(&proposal, "run").unwrap();
    assert_eq!(fixture.read("a"), "user");
    assert_eq!(workspace.reversal("run", None).unwrap().conflicts, [path("a")]);
}

#[test]
fn state_inside_the_workspace_is_hidden() {
    let fixture = Fixture::new(&[]);
    let workspace = Workspace::open(&fixture.root, &fixture.root.join(".local/state")).unwrap();
    assert!(matches!(workspace.view().resolve(".local/state/workspaces"), Err(Error::Hidden(_))));
    assert!(workspace.view().resolve(".local/other").is_ok());
}

/// The record below is format version 1, which every later release has to open.
#[test]
fn a_stored_undo_record_opens_and_a_newer_one_is_refused() {
    let fixture = Fixture::new(&[("a", "new")]);
    let workspace = fixture.open();
    workspace.land(&writing(&workspace, &[("other", "")]), "run").unwrap();
    let stored = r#"{"version":1,"id":"kept","run_id":"old","root":"/ws","changes":[
        {"path":"a","before":{"kind":"file","mode":384,"size":3,"blake3":"OLD"},
                    "after":{"kind":"file","mode":420,"size":3,"blake3":"NEW"}},
        {"path":"d","before":{"kind":"folder","mode":493},"after":null},
        {"path":[100,47,108],"before":{"kind":"symlink","target":"../a"},"after":null}]}"#;
    let hash = |text: &str| toprope_types::Digest::of(text.as_bytes()).to_string();
    let stored = stored.replace("OLD", &hash("old")).replace("NEW", &hash("new"));
    let record = fixture.record("kept");
    fs::create_dir(&record).unwrap();
    fs::write(record.join("old-0"), "old").unwrap();

    fs::write(record.join("record.json"), stored.replace("\"version\":1", "\"version\":99"))
        .unwrap();
    assert!(
        workspace.reversal("old", None).unwrap_err().to_string().contains("use a newer toprope")
    );
    fs::write(record.join("record.json"), stored).unwrap();
    workspace.land(&workspace.reversal("old", None).unwrap().proposal, "undo").unwrap();
    assert_eq!(fixture.read("d/l"), "old");
}

#[test]
fn a_search_for_secrets_that_runs_out_of_time_is_finished_by_the_next() {
    let (root, state) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    std::fs::create_dir(root.path().join("api")).unwrap();
    std::fs::write(root.path().join("api/.env"), "TOKEN=canary-value-1").unwrap();
    let workspace = Workspace::open(root.path(), state.path()).unwrap();
    let (view, now) = (workspace.view(), std::time::Instant::now());
    assert!(view.secrets_by(now).is_none());
    let secrets = view.secrets_by(now + Duration::from_secs(600)).unwrap();
    assert!(!secrets.redact("canary-value-1").contains("canary"));
}

#[test]
fn the_largest_limits_mean_no_limit() {
    let fixture = Fixture::new(&[("a", "old")]);
    let workspace = fixture.open();
    assert_eq!(workspace.view().read_start(&path("a"), u64::MAX).unwrap(), b"old");
    workspace.land(&writing(&workspace, &[("a", "new")]), "run").unwrap();
    workspace.prune(Duration::MAX, u64::MAX).unwrap();
    assert_eq!(workspace.history().unwrap().len(), 1);
}

#[test]
fn an_index_that_cannot_be_read_is_not_taken_for_an_empty_one() {
    for is_link in [false, true] {
        let fixture = Fixture::new(&[("a", "text")]);
        fixture.git("init");
        fixture.git("add a");
        let (index, moved) = (fixture.root.join(".git/index"), fixture.root.join(".git/moved"));
        fs::rename(index, &moved).unwrap();
        let workspace = fixture.open();
        let mut stage = workspace.stage();
        let site = stage.site(Staging::Overlay, Default::default()).unwrap();
        let git = site.folders[0].layer.join(".git");
        fs::create_dir_all(&git).unwrap();
        match is_link {
            true => symlink("moved", git.join("index")).unwrap(),
            false => _ = fs::copy(moved, git.join("index")).unwrap(),
        }
        assert_eq!(stage.seal().unwrap().changes().in_git().is_none(), is_link);
    }
}

#[test]
fn a_commit_or_a_pack_that_cannot_be_read_is_not_passed_over() {
    let commit = "-c user.name=a -c user.email=a@localhost commit -qF ../message";
    for (message_bytes, repack, is_read) in [
        (10, "status", true),
        (10, "repack -qad", true),
        (10, "-c pack.indexVersion=1 repack -qad", false),
        (33 << 20, "status", false),
        (33 << 20, "repack -qad", false),
    ] {
        let (theirs, fixture) = (Fixture::new(&[("a", "text")]), Fixture::new(&[]));
        fs::write(theirs.top.path().join("message"), "m".repeat(message_bytes)).unwrap();
        ["init", "add a", commit, repack].into_iter().for_each(|args| theirs.git(args));
        fixture.git("init");
        let workspace = fixture.open();
        let mut stage = workspace.stage();
        let site = stage.site(Staging::Overlay, Default::default()).unwrap();
        let git = site.folders[0].layer.join(".git");
        fs::create_dir_all(&git).unwrap();
        fs::rename(theirs.root.join(".git/objects"), git.join("objects")).unwrap();
        let sealed = stage.seal().unwrap();
        let found = sealed.changes().in_git().map(|changes| changes.len());
        assert_eq!(found, is_read.then_some(1), "{message_bytes} {repack}");
    }
}

#[test]
fn a_held_edit_comes_back_with_its_text_and_lands() {
    let fixture = Fixture::new(&[("a", "old")]);
    let workspace = fixture.open();
    let proposal = writing(&workspace, &[("a", "new"), ("folder/binary", "\0\0\0")]);
    workspace.hold(&proposal, "run").unwrap();
    let held = workspace.held("run").unwrap().unwrap();
    assert_eq!(held.changes().diff(), proposal.changes().diff());
    workspace.land(&held, "run").unwrap();
    assert_eq!([fixture.read("a"), fixture.read("folder/binary")], ["new", "\0\0\0"]);
}
