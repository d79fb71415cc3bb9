//! The syntax gate's parsers, through the public surface.
#![allow(clippy::unwrap_used, reason = "tests")]

mod fences;
mod names;

use toprope_syntax::{Edit, Language};

fn language(name: &str) -> Language {
    Language::of(name.as_ref()).unwrap()
}

#[test]
fn valid_source_passes() {
    for (name, source) in [
        (
            "a.rs",
            "#!/usr/bin/env run\nfn main() { let s = r#\"}\"#; if let Some(x) = f() && x {} }\n",
        ),
        ("a.rs", ""),
        ("table.rs", "[1, 2, 3]\n"),
        ("a.py", "if a:\n\tif b:\n\t    c\nif a:\n  b\n"),
        ("de.ts", "<?xml version=\"1.0\"?>\n<TS/>\n"),
        ("a.py", "match x:\r\n    case [a, *_]: print(f'{a!r:>{w}}')\r\ntype T[K] = list[K]\r\n"),
        ("a.ts", "const s = `}`; /* } */ const r = /}/; f(\"a\\\\\"); const n = <number>x;\n"),
        ("a.ts", "import {a} from '../a.js';\nexport const b = await a satisfies B;\n"),
        ("a.d.ts", "export const version: string;\n"),
        ("a.tsx", "export const A = <T,>(p: T) => <b>{p}</b>;\n"),
    ] {
        assert_eq!(language(name).check(source), Ok(None), "{source}");
    }
    assert!(Language::of("notes.txt".as_ref()).is_none());
}

#[test]
fn errors_have_a_line_a_column_and_the_text() {
    for (name, source, line, column, text) in [
        ("a.rs", "fn a() {}\nfn b() { let é = ; }\n", 2, 18, "fn b() { let é = ; }"),
        ("a.rs", "fn a() {}\nfn b() {\n    1\n", 2, 8, "fn b() {"),
        ("a.rs", "fn a() {}\nstruct\n", 2, 7, "struct"),
        ("a.py", "x = 1\ndef f(:\n", 2, 7, "def f(:"),
        ("a.py", "def f():\n    x = 1\n      y = 2\n", 3, 1, "y = 2"),
        ("a.py", "def f():\nreturn 1\n", 2, 1, "return 1"),
        ("a.py", "def f():\n\tif x:\n        pass\n", 3, 9, "pass"),
        ("a.ts", "const = ;\n", 1, 7, "const = ;"),
        ("a.ts", "let a = 1;\nfunction f() {\n", 2, 15, "function f() {"),
    ] {
        let error = language(name).check(source).unwrap().unwrap();
        assert_eq!((error.line, error.column, &*error.text), (line, column, text), "{error}");
    }
}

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
fn deep_nesting_never_overflows_the_stack() {
    for (name, start) in [("a.rs", "const A: u8 = "), ("a.py", "a = "), ("a.ts", "a = ")] {
        for depth in [2500, 7000, 40_000] {
            for (open, close) in [("(", ")"), ("[", ""), ("-", ""), ("a+", "")] {
                let source = format!("{start}{}1{};", open.repeat(depth), close.repeat(depth));
                let outcome = language(name).check(&source);
                assert!(depth < 40_000 || outcome != Ok(None), "{name} {open}");
            }
        }
    }
}

#[test]
fn an_outline_keeps_signatures_and_drops_bodies() {
    for (name, source, expected) in [
        (
            "a.rs",
            "use a::b;\nimpl S {\n    fn f(\n        x: u8,\n    ) -> u8 {\n        const Z: u8 = 1;\n    }\n}\n",
            &[(1, "use a::b;"), (2, "impl S"), (3, "  fn f( x: u8, ) -> u8")][..],
        ),
        (
            "a.py",
            "import os\nclass A(B):\n    def f(self):\n        import re\n",
            &[(1, "import os"), (2, "class A(B):"), (3, "  def f(self):")],
        ),
        (
            "a.ts",
            "export function f(a: 'src/*') {\n  const x = 1;\n}\ninterface I {\n  n: number;\n}\n",
            &[(1, "export function f(a: 'src/*')"), (4, "interface I"), (5, "  n: number")],
        ),
    ] {
        let outline = language(name).outline(source).unwrap();
        let outline: Vec<_> = outline.iter().map(|(line, text)| (*line, text.as_str())).collect();
        assert_eq!(outline, expected);
    }
}
