//! What an edit is blamed for.

use toprope_syntax::Edit;

use crate::language;

#[test]
fn an_edit_is_blamed_only_for_what_it_broke() {
    for (name, broken, item, edited, dropped) in [
        (
            "a.rs",
            "fn bad() { let = ; }\n",
            "fn f() {\n    1\n}\n",
            "fn f() {\n    2\n}\n",
            "fn f() {\n    2\n",
        ),
        (
            "a.rs",
            "fn bad() {\n",
            "fn f() {\n    1\n}\n",
            "fn f() {\n    2\n}\n",
            "fn f() {\n    2\n",
        ),
        (
            "a.ts",
            "const = ;\n",
            "if (a) {\n  b();\n}\n",
            "if (a) {\n  c();\n}\n",
            "if (a) {\n  c();\n",
        ),
        ("a.py", "def bad(:\n", "d = {\n  1: 2\n}\n", "d = {\n  1: 3\n}\n", "d = {\n  1: 3\n"),
    ] {
        let file = |last: &str| format!("\n\n{broken}{}{last}{item}", item.repeat(12));
        let judge = |before: &str, after: &str| language(name).judge_edit(before, after).unwrap();
        assert_eq!(judge(&file(item), &file(edited)), Edit::Harmless, "{broken}");
        let worse = judge(&file(edited), &file(dropped));
        assert!(matches!(&worse, Edit::Worsens(e) if (40..=42).contains(&e.line)), "{worse:?}");
        assert!(matches!(judge(item, dropped), Edit::Breaks(_)));
        assert_eq!(judge(&file(item), item), Edit::Harmless);
    }
}

#[test]
fn a_new_error_is_found_beside_an_old_one() {
    for (name, before, old, new, expected) in [
        ("a.py", "def f():\n    a = = 1\n    b = 2\n    c = 3\n", "    c", "      c", Some(4)),
        ("a.py", "def f():\n    b = 2\n    c = 3\n    a = = 1\n", "c = 3", "c = 3 +", Some(3)),
        ("a.py", "def f():\n    a = = 1\n    b = = 2\n", "a = = 1", "a = 1", None),
        ("a.rs", "fn f() {\n    let = 1;\n    a == b;\n}\n", "a == b", "a == b == c", Some(3)),
        ("a.rs", "fn f() {\n    let = 1;\n    g(a;\n}\n", "g(a;", "g(a);", None),
        ("a.js", "function f() {\n  let = = 1;\n  g();\n}\n", "g()", "const g", Some(3)),
        ("a.toml", "[a]\nb =\nc = 1\n", "c = 1", "c = d", Some(3)),
        ("a.json", "[\n  oops,\n  1,\n  2\n]\n", "1,", "1,,", Some(3)),
        ("a.json", "[\n  oops,\n  1,\n  2\n]\n", "1,", "3,", None),
        ("a.c", "int a = ;\nint b = 1;\n", "b = 1", "b = 2", None),
        ("a.c", "int a = ;\nint b = 1;\n", "b = 1", "b = (2", Some(2)),
    ] {
        let line = match language(name).judge_edit(before, &before.replace(old, new)).unwrap() {
            Edit::Harmless => None,
            Edit::Worsens(error) => Some(error.line),
            other => panic!("{before}: {other:?}"),
        };
        assert_eq!(line, expected, "{before} with {new}");
    }
}

#[test]
fn a_file_is_held_to_the_dialect_that_it_is_in() {
    for (name, before, after, breaks) in [
        ("a.json", "// a\n[1]", "// a\n[1, /* b */ 2,]", false),
        ("a.json", "// a\n[1]", "// a\n[1", true),
        ("a.json", "[1]", "// a\n[1]", true),
        ("a.json", "[1]", "[1]\n[2]\n", true),
        ("a.json", "[1]", "", true),
        ("a.json", "[1]", "[NaN]", true),
        ("a.json", "[NaN]", "[NaN]\n[2]\n", true),
        ("a.json", "[NaN]", "[Infinity]", false),
        ("a.json", "[1]\n[2]\n", "[1]\n[2]\n[3]\n", false),
        ("a.json", "", "[1]\n[2]\n", false),
        ("package.json", "", "{,}", true),
        ("a.js", "/** see @flowchart */\nf();", "/** see @flowchart */\nf(;", true),
        ("a.js", "/*\nimport type A\n*/\nf();", "/*\nimport type A\n*/\nf(;", true),
        ("a.js", "`\nexport type A\n`;\nf();", "`\nexport type A\n`;\nf(;", true),
        ("a.js", "f();\n// @flow\nf();", "f();\n// @flow\nf(;", true),
        ("a.js", "f();", "// @flow\nf(;", true),
        ("a.mjs", "f();", "import type {A} from 'a';\nf(;", true),
        ("a.js", "let a: A;", "// @flow\nlet a: ;", true),
        ("a.js", "f();", "// @flow\nf();", false),
        ("a.js", "'use strict';\n// @flow\nf();", "'use strict';\n// @flow\nlet a: ?A;", false),
        ("a.js", "let a;", "let a: A;", true),
        ("a.js", "let a: A;", "let a: A, b: B;", false),
        ("a.js", "let a: A;", "let a: A, b: ;", true),
    ] {
        let edit = language(name).judge_edit(before, after).unwrap();
        assert!(
            if breaks { matches!(edit, Edit::Breaks(_)) } else { edit == Edit::Harmless },
            "{after}"
        );
    }
}
