//! `file_edit` and `file_write`, on files as people really save them.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::time::SystemTime;

use nix::sys::signal::Signal;

use crate::support::*;

/// Reads the file `f`, edits it, and returns what is then on disk and what the model was told.
fn edited(before: &[u8], old: &str, new: &str) -> (Vec<u8>, String) {
    let project = Project::new(&[]);
    project.write("f", before);
    let run = project.run(AUTO, [read("f"), edit("f", old, new)]);
    assert!(!run.result(0).contains(['\u{feff}', '\u{fffd}']));
    (project.bytes("f"), run.result(1).to_owned())
}

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn an_edit_changes_only_its_own_bytes() {
    let shift_jis = |line: &[u8]| [b"# \x93\xfa\x96\x7b\x8c\xea\x82\xc5\x82\xb7\n", line].concat();
    for (before, old, new, after) in [
        (&b"a\r\nb\r\nc\n"[..], "a\nb", "a\nx\nb", &b"a\r\nx\r\nb\r\nc\n"[..]),
        (b"a\r\nb\nc\r\nd\n", "a\r\nb\nc\nd", "A\nb\nx\nc\nD", b"A\r\nb\nx\nc\r\nD\n"),
        (b"a\r\nb", "b", "b\nc", b"a\r\nb\r\nc"),
        (b"\xEF\xBB\xBFone\ntwo\n", "one", "1", b"\xEF\xBB\xBF1\ntwo\n"),
        (&utf16("\u{feff}one\r\ntwo\r\n"), "one\n", "é\n1\n", &utf16("\u{feff}é\r\n1\r\ntwo\r\n")),
        (b"caf\xE9\nn=1\n", "n=1", "n=2", b"caf\xE9\nn=2\n"),
        (&shift_jis(b"n=1\n"), "n=1", "n=2", &shift_jis(b"n=2\n")),
        (b"a\nb", "a", "x", b"x\nb"),
        (b"a\nb", "b", "b\nc", b"a\nb\nc"),
        (b"a\nb", "b\n", "b\nc\n", b"a\nb\nc"),
        (b"x a.*( y", "a.*(", "$1 $& $$ ${x} \\1", b"x $1 $& $$ ${x} \\1 y"),
        ("“a” \"b\"".as_bytes(), "\"b\"", "\"b\" ‘c’", "“a” \"b\" ‘c’".as_bytes()),
    ] {
        let (bytes, told) = edited(before, old, new);
        assert_eq!(bytes.escape_ascii().to_string(), after.escape_ascii().to_string(), "{told}");
    }
}

#[test]
fn an_edit_that_would_be_a_guess_changes_nothing() {
    for (before, old, new, expected) in [
        (&b"caf\xE9\nn=1\n"[..], "n=1", "n=🎉", &["cannot hold '🎉'"][..]),
        (b"# \x93\xfa\x96\x7b\x8c\xea\nn=1\n", "n=1", "n=🎉", &["cannot hold '🎉'"]),
        (b"all:\n\tcc a.c\n", "    cc a.c", "    cc b.c", &["white space", "2\t\tcc a.c"]),
        (b"1\nx\n3\n4\n5\n6\n7\n8\nx\n", "x", "y", &["2 matches", "lines 2, 9"]),
        (b"aaa", "aa", "b", &["2 matches", "overlap"]),
        (b"a", "", "b", &["old_string is empty"]),
        ("say “ok”\n".as_bytes(), "\"ok\"", "“fine\"", &["quotes", "1\tsay “ok”"]),
        (
            b"one\ntwo\nthree\nlet total = a - b;\nfive\n",
            "let total = a + b",
            "x",
            &["4\tlet total = a - b;"],
        ),
        (b"a\0b", "a", "b", &["binary"]),
        (&[b"x", &[b'\n'; 1 << 20][..]].concat(), "x", "y", &["Refused (resource_limit", "1 MB"]),
    ] {
        let (bytes, told) = edited(before, old, new);
        assert!(bytes == before, "{told}");
        assert_has(&told, expected);
    }
}

#[test]
fn a_large_edit_is_whole_and_its_result_is_the_diff() {
    let filler = "line\n".repeat(190_000);
    let (bytes, told) = edited(format!("first\n{filler}last\n").as_bytes(), "first", "1st");
    assert!(bytes == format!("1st\n{filler}last\n").as_bytes());
    assert_has(&told, &["--- a/f\n+++ b/f\n@@ -1,4 +1,4 @@\n-first\n+1st\n line\n"]);
}

#[test]
fn replace_all_takes_every_match_but_no_empty_text() {
    let project = Project::new(&[("f", "a b a")]);
    let all = |old| {
        call(
            "file_edit",
            json!({"path": "f", "old_string": old, "new_string": "c", "replace_all": true}),
        )
    };
    project.run(AUTO, [read("f"), all(""), all("a")]);
    assert_eq!(project.read("f"), "c b c");
}

#[test]
fn a_write_creates_folders_and_keeps_how_a_file_was_saved() {
    let project = Project::new(&[]);
    project.write("win", utf16("\u{feff}a\r\nb\r\n"));
    let script = [
        write("new/deep/f", "x"),
        read("win"),
        write("win", "a\nc\nd\n"),
        write("win/f", "x"),
        write("new", "x"),
    ];
    let run = project.run(AUTO, script);
    assert_eq!(
        (project.read("new/deep/f"), project.bytes("win")),
        ("x".into(), utf16("\u{feff}a\r\nc\r\nd\r\n"))
    );
    assert_eq!(run.changes(), ["added new/deep/f", "modified win"]);
    assert_has(run.result(3), &["both a file and a folder"]);
    assert_has(run.result(4), &["is a folder"]);
}

#[test]
fn a_write_of_the_same_text_changes_its_line_ends() {
    let project = Project::new(&[("f", "a\r\nb\r\n")]);
    let run = project.run(AUTO, [read("f"), edit("f", "a\r\n", "a\n"), write("f", "a\nb\n")]);
    assert_has(run.result(1), &["line ends", "file_write"]);
    assert_eq!(project.read("f"), "a\nb\n");
}

#[test]
fn modes_and_links_survive() {
    let project =
        Project::new(&[("script", "a"), ("private", "a"), ("target", "a"), ("hard", "a")]);
    let modes = [("script", 0o755), ("private", 0o600)];
    modes.iter().for_each(|(name, mode)| {
        fs::set_permissions(project.root.join(name), Permissions::from_mode(*mode)).unwrap()
    });
    symlink("target", project.root.join("link")).unwrap();
    fs::hard_link(project.root.join("hard"), project.root.join("twin")).unwrap();

    let run = project.run(
        AUTO,
        ["script", "private", "link", "hard"]
            .into_iter()
            .flat_map(|name| [read(name), edit(name, "a", "b")]),
    );
    assert_eq!(run.changes(), ["modified private", "modified script", "modified target"]);
    for (name, mode) in modes {
        assert_eq!(project.root.join(name).metadata().unwrap().permissions().mode() & 0o777, mode);
    }
    assert!(project.root.join("link").is_symlink());
    assert_eq!(["link", "hard", "twin"].map(|name| project.read(name)), ["b", "a", "a"]);
    assert_has(run.result(7), &["hard links"]);
}

#[test]
fn a_name_in_another_unicode_form_finds_its_file() {
    let (asked, on_disk, another) = ("\u{e9} 1.txt", "e\u{301}\u{202f}1.txt", "e\u{301} 1.txt");
    for (names, changed) in [
        (vec![on_disk], Some(on_disk)),
        (vec![on_disk, asked], Some(asked)),
        (vec![on_disk, another], None),
    ] {
        let project = Project::new(&names.iter().map(|name| (*name, "old")).collect::<Vec<_>>());
        let run = project.run(AUTO, [read(asked), write(asked, "new")]);
        assert_eq!(run.changes(), Vec::from_iter(changed.map(|name| format!("modified {name}"))));
        assert_eq!(project.snapshot().len(), names.len());
        assert_eq!(run.result(1).contains("could mean any of"), changed.is_none());
    }
}

#[test]
fn a_change_needs_a_current_read() {
    let changes: [fn() -> Turn; 4] = [
        || edit("f", "one", "1"),
        || write("f", "1\n"),
        || patch("--- f\n+++ f\n@@\n-one\n+1\n"),
        || patch("*** Begin Patch\n*** Delete File: f\n*** End Patch"),
    ];
    for change in changes {
        let project = Project::new(&[("f", "one\n")]);
        let run = project.run(
            AUTO,
            [change(), read("f"), project.meanwhile("f", "one\nby the user\n", change())],
        );
        assert_eq!(run.refusals(), ["policy/unread_file", "policy/stale_file"]);
        assert_has(run.result(2), &["2\tby the user"]);
        assert_eq!(project.read("f"), "one\nby the user\n");

        let (path, turn) = (project.root.join("f"), change());
        let touched: Turn = Box::new(move |stream| {
            File::open(path).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
            turn(stream);
        });
        assert_eq!(project.run(AUTO, [read("f"), touched]).changes().len(), 1);
    }
}

#[test]
fn a_placeholder_cannot_replace_the_code() {
    let (long, comment) = ("code();\n".repeat(300), "// ... rest of code unchanged\n");
    let project = Project::new(&[("plain", &long), ("known", &format!("{comment}{long}"))]);
    let short = "code();\n".repeat(10) + comment;
    let run = project
        .run(AUTO, [read("plain"), write("plain", &short), read("known"), write("known", &short)]);
    assert_has(run.result(1), &["Refused", "Line 11", comment.trim()]);
    assert_eq!([project.read("plain"), project.read("known")], [long, short]);
}

#[test]
fn five_edits_in_one_reply_all_land() {
    let project = Project::new(&[("f", "a\nb\nc\nd\ne\n")]);
    let edits = ["a", "b", "c", "d", "e"].map(|old| {
        ("file_edit", json!({"path": "f", "old_string": old, "new_string": old.to_uppercase()}))
    });
    let run = project.run(AUTO, [read("f"), calls(&edits)]);
    assert_eq!(project.read("f"), "A\nB\nC\nD\nE\n");
    assert_eq!(run.changes(), ["modified f"]);
}

#[test]
fn a_write_that_finds_no_room_leaves_the_old_file_and_no_other() {
    let old = "old\n".repeat(250_000) + "end\n";
    // The second is a workspace with room for one copy only, on another file system than the state.
    let full_disk =
        "cp f ../f && mount -t tmpfs -o size=1500k tmpfs \"$PWD\" && cd \"$PWD\" && cp ../f f";
    for (wrapper, set_up, cause) in [
        (&["env"][..], "ulimit -f 900", "File too large"),
        (&["unshare", "-Urm"], full_disk, "No space left"),
    ] {
        let project = Project::new(&[("f", &old)]);
        let server = Server::start([read("f"), edit("f", "end", "new"), write("small", "fits")]);
        let script = format!("{set_up} && \"$@\" && ls -A >&2 && uniq f >&2");
        let mut command = project.program(wrapper[0]);
        command
            .args(&wrapper[1..])
            .args(["bash", "-c", &script, "-"])
            .arg(&*BINARY)
            .args(project.command(&server, AUTO).get_args());
        let run = Run::of(&mut command, &server);
        assert_has(run.result(1), &["Error", cause]);
        let after_the_run: Vec<_> =
            run.stderr.lines().skip_while(|line| !line.contains("toprope undo")).skip(1).collect();
        assert_eq!(after_the_run, ["f", "small", "old", "end"], "{}", run.stderr);
    }
}

#[test]
fn a_kill_during_a_landing_leaves_the_files_wholly_old_or_new() {
    let names: Vec<_> = (0..200).map(|n| format!("f{n:03}")).collect();
    let project =
        Project::new(&names.iter().map(|name| (name.as_str(), "old")).collect::<Vec<_>>());
    let server = Server::start([bash("sed -i s/old/new/ f*")]);
    let mut child = project.command(&server, SHELL).spawn().unwrap();
    while project.read("f000") == "old" {
        assert!(child.try_wait().unwrap().is_none() || project.read("f000") == "new");
    }
    signal(&child, Signal::SIGKILL);
    child.wait().unwrap();
    assert!(names.iter().all(|name| ["old", "new"].contains(&&*project.read(name))));

    project.run(AUTO, []).assert_ended(0, "ok");
    assert_eq!(project.snapshot().len(), names.len());
    assert!(names.iter().all(|name| project.read(name) == project.read("f000")));
}
