//! `apply_patch`, in both of its formats.

use std::os::unix::fs::{PermissionsExt, symlink};

use crate::support::*;

fn envelope(body: &str) -> String {
    format!("*** Begin Patch\n{body}\n*** End Patch\n")
}

fn patched(before: &str, text: &str) -> (String, String) {
    let project = Project::new(&[("f", before)]);
    let run = project.run(AUTO, [read("f"), patch(text)]);
    (project.read("f"), run.result(1).to_owned())
}

#[test]
fn hunks_find_their_place() {
    let diff = |hunks: &str| format!("--- a/f\n+++ b/f\n{hunks}");
    let update = |hunks: &str| envelope(&format!("*** Update File: f\n{hunks}"));
    for (before, text, after) in [
        ("a\nb\nc\n", diff("@@ -70,9 +70,1 @@\n a\n-b\n+B\n"), "a\nB\nc\n"),
        ("x\nx\nx\n", diff("@@ -2 +2 @@\n-x\n+y\n"), "x\ny\nx\n"),
        ("a\nb\n", diff("@@ -1,0 +2 @@\n+x\n"), "a\nx\nb\n"),
        ("a\n\nb\n", diff("@@\n a\n\n-b\n+B\n\n"), "a\n\nB\n"),
        ("a  \nb\n", diff("@@\n a\n-b\n+B\n"), "a  \nB\n"),
        ("-- a\nz\n", diff("@@\n--- a\n+++ b\n z\n"), "++ b\nz\n"),
        ("a\r\nb\r\nc\n", diff("@@\r\n a\r\n+x\r\n b\r\n"), "a\r\nx\r\nb\r\nc\n"),
        ("\u{feff}a\nb\n", diff("@@\n-a\n+A\n"), "\u{feff}A\nb\n"),
        ("a\nb", diff("@@\n b\n+c\n"), "a\nb\nc"),
        ("a\nb", diff("@@\n-b\n\\ No newline at end of file\n+b\n+c\n"), "a\nb\nc\n"),
        ("a\n", diff("@@\n-a\n+b\n\\ No newline at end of file\n"), "b"),
        ("a\n", format!("```diff\n{}```\n", diff("@@\n-a\n+b\n")), "b\n"),
        ("f:\n x\ng:\n x\n", update("@@ g:\n- x\n+ y"), "f:\n x\ng:\n y\n"),
        ("a\n", format!("```\n{}```\n+ and prose\n", diff("@@\n-a\n+b\n")), "b\n"),
        ("a\n", diff("@@ -1 +1 @@\n-a\n+b\n-- \n2.39.0\n\n"), "b\n"),
        ("a\n", "--- f\n+++ b/f\n@@\n-a\n+b".to_owned(), "b\n"),
        ("a\n", "--- f\n+++ f.new\n@@\n-a\n+b".to_owned(), "b\n"),
        ("a\n", "--- f.orig\t2026-01-01\n+++ f\n@@\n-a\n+b".to_owned(), "b\n"),
        ("a\n", "diff --git i/f w/f\n--- i/f\n+++ w/f\n@@\n-a\n+b".to_owned(), "b\n"),
        ("f:\ng:\n", diff("@@ f:\n+ x\n"), "f:\n x\ng:\n"),
        ("add_all\n0\nadd()\n0\n", update("\n@@ add\n-0\n+1"), "add_all\n0\nadd()\n1\n"),
        ("A\nf\n0\nB\nf\n0\n", update("@@ B\n@@ f\n-0\n+1"), "A\nf\n0\nB\nf\n1\n"),
        ("A\na\nb\nc\n", update("@@ A\n-a\n+1\n b\n@@ A\n b\n-c\n+3"), "A\n1\nb\n3\n"),
        (
            "*** Delete File: f\na\n",
            update(" *** Delete File: f\n-a\n+b"),
            "*** Delete File: f\nb\n",
        ),
        ("x\nx\n", update("-x\n+y\n*** End of File"), "x\ny\n"),
        ("a\nb", update("@@\n+c"), "a\nb\nc"),
        (
            "a\nb\nc\n",
            format!("apply_patch <<'EOF'\n{}EOF\n", update("@@\n-a\n+A\n@@\n-c\n+C")),
            "A\nb\nC\n",
        ),
    ] {
        let (found, told) = patched(before, &text);
        assert_eq!(found, after, "{text}\n{told}");
    }
}

#[test]
fn a_patch_that_does_not_fit_says_why() {
    for (text, expected) in [
        ("--- f\n+++ f\n@@\n-x\n+y\n".to_owned(), &["2 matches", "lines 1, 3"][..]),
        ("--- f\n+++ f\n@@\n-    cc\n+    ld\n".to_owned(), &["white space", "2\t\tcc"]),
        ("--- f\n+++ f\n@@\n-x\nno prefix\n".to_owned(), &["line 5 of the patch"]),
        ("--- /dev/null\n+++ f\n@@\n+x\n".to_owned(), &["already exists"]),
        ("*** Begin Patch\n*** Update File: f\n-x\n".to_owned(), &["cut short"]),
        (envelope("*** Update File: f\n@@ x\n+y"), &["2 matches"]),
        ("--- f\n+++ f\n@@ -50,0 +51 @@\n+y\n".to_owned(), &["past the end"]),
        ("--- f\n+++ /dev/null\n@@\n-\tcc\n".to_owned(), &["holds more"]),
        ("--- /dev/null\n+++ g\n@@\n+a\n```\n+b\n".to_owned(), &["line 5 of the patch"]),
        (envelope("*** Update File: f"), &["no change"]),
        ("change x to y".to_owned(), &["names no file"]),
    ] {
        let (found, told) = patched("x\n\tcc\nx\n", &text);
        assert_eq!(found, "x\n\tcc\nx\n");
        assert_has(&told, expected);
    }
}

#[test]
fn files_are_added_deleted_and_moved_all_or_not_at_all() {
    let git = "diff --git a/gone b/gone\ndeleted file mode 100644\nindex 1..0\n--- a/gone\n+++ /dev/null\n@@ -1 +0,0 @@\n-g\n\
               diff --git a/link b/link\ndeleted file mode 120000\n\
               diff --git \"a/d/\\303\\251\" \"b/d/\\303\\251\"\nnew file mode 100644\n--- /dev/null\n+++ \"b/d/\\303\\251\"\n@@ -0,0 +1 @@\n+n\n\
               diff --git a/old b/new\nsimilarity index 50%\nrename from old\nrename to new\n--- a/old\n+++ b/new\n@@ -1 +1 @@\n-WAS\n+2\n";
    let own = envelope(
        "*** Delete File: gone\n*** Delete File: link\n*** Add File: d/é\n+n\n*** Update File: old\n*** Move to: new\n-WAS\n+2",
    );
    for text in [git, &own] {
        let project = Project::new(&[
            ("gone", "g\n"),
            ("old", "1\n"),
            ("kept", "k"),
            ("k2", ""),
            ("k3", ""),
            ("k4", ""),
        ]);
        symlink("kept", project.root.join("link")).unwrap();
        std::fs::set_permissions(project.root.join("old"), std::fs::Permissions::from_mode(0o700))
            .unwrap();
        let before = project.snapshot();
        let run = project.run(AUTO, [read("gone"), read("old"), patch(text)]);
        assert_has(run.result(2), &["No part of the patch was applied"]);
        assert_eq!(project.snapshot(), before);

        let run = project.run(AUTO, [read("gone"), read("old"), patch(&text.replace("WAS", "1"))]);
        assert_eq!(
            run.changes(),
            ["added d/é", "deleted gone", "deleted link", "added new", "deleted old"],
            "{}",
            run.result(2)
        );
        assert_eq!(["d/é", "new", "kept"].map(|name| project.read(name)), ["n\n", "2\n", "k"]);
        assert_eq!(
            project.root.join("new").metadata().unwrap().permissions().mode() & 0o777,
            0o700
        );
    }
}

#[test]
fn a_git_header_sets_the_execute_bit() {
    let project = Project::new(&[("f", "x\n")]);
    project.run(AUTO, [read("f"), patch("diff --git a/f b/f\nold mode 100644\nnew mode 100755\n")]);
    assert_ne!(project.root.join("f").metadata().unwrap().permissions().mode() & 0o100, 0);
}

#[test]
fn a_new_file_has_the_bytes_that_the_patch_gives_it() {
    let project = Project::new(&[]);
    project.run(
        AUTO,
        [patch("--- a/run.bat\n+++ b/run.bat\n@@ -0,0 +1,2 @@\n+\u{feff}echo\r\n+exit\r\n")],
    );
    assert_eq!(project.read("run.bat"), "\u{feff}echo\r\nexit\r\n");
}

#[test]
fn a_file_too_large_to_edit_can_be_moved_but_not_edited_on_the_way() {
    let project = Project::new(&[("a", &format!("top\n{}", "x\n".repeat(600_000)))]);
    let moving = |hunk| {
        patch(&format!("*** Begin Patch\n*** Update File: a\n*** Move to: b\n{hunk}*** End Patch"))
    };
    let run = project.run(AUTO, [read("a"), moving("@@\n-top\n+new\n"), moving("")]);
    assert_eq!(run.refusals(), ["resource_limit/file_size"]);
    assert_eq!(run.changes(), ["deleted a", "added b"]);
}
