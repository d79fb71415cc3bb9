//! Ranking and fitting, on real files.
#![allow(clippy::unwrap_used, clippy::disallowed_methods, reason = "tests set up real files")]

use std::fs;

use toprope_context::{Selection, select};
use toprope_sandbox::Workspace;

fn selected(query: &str, budget: u64) -> (Vec<String>, Selection) {
    let (root, state) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    for (name, text) in [
        ("src/login.ts", "export const a = 1;"),
        ("src/tax.py", "def computeSalesTax(order): ..."),
        ("cache/m.ts", "let same = 1;"),
        ("misc/m.ts", "let same = 1;"),
        ("manual.md", &"shipping ".repeat(2000)),
        ("rates.txt", "shipping rates"),
        (".env", "SHIPPING=secret"),
        ("shipping.png", "\0shipping"),
    ] {
        fs::create_dir_all(root.path().join(name).parent().unwrap()).unwrap();
        fs::write(root.path().join(name), text).unwrap();
    }
    let selection =
        select(Workspace::open(root.path(), state.path()).unwrap().view(), query, budget);
    (selection.files.iter().map(|file| file.path.to_string()).collect(), selection)
}

#[test]
fn the_best_file_leads() {
    for (query, best) in [
        ("fix login bug", "src/login.ts"),
        ("sales are computed wrongly in foo(", "src/tax.py"),
        ("the same in the cache", "cache/m.ts"),
        ("File \"/somewhere/misc/m.ts\", line 1", "misc/m.ts"),
    ] {
        assert_eq!(selected(query, 1000).0[0], best, "{query}");
    }
    assert!(selected("nothing relevant", 1000).0.is_empty());
}

#[test]
fn the_budget_holds_and_what_is_left_out_is_named() {
    let (files, selection) = selected("shipping", 1000);
    assert_eq!(files, ["rates.txt"]);
    assert_eq!(
        selection.left_out.iter().map(ToString::to_string).collect::<Vec<_>>(),
        ["manual.md"]
    );
    assert!((1..=1000).contains(&selection.tokens));
    assert_eq!(selected("shipping", 10_000).0, ["manual.md", "rates.txt"]);
}
