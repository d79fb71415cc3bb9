//! Whether a whole text is valid.

use toprope_syntax::Language;

use crate::language;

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
        ("2015.rs", "trait T { fn f<F: Fn(u8)>(&self, u8, &mut io::Map<K, V>, n: a::B) -> u8; }\n"),
        ("2015.rs", "fn async(dyn: u8) -> R { let await = try!(f(dyn)); g(await).try() }\n"),
        ("2015.rs", "type A = Box<Fn(u8) -> u8 + Send>;\nfn f(g: &mut ::std::ops::FnMut()) {}\n"),
        ("a.py", "\u{feff}import asyncio\nawait asyncio.sleep(1)\n"),
        ("a.py", "def f(a):\n    return (await x for x in a), lambda: (yield)\n"),
        ("a.py", "while a:\n    for b in a: pass\n    else: break\n"),
        ("a.py", "'doc'\nfrom __future__ import annotations\n"),
        ("a.py", "#!/usr/bin/python2\nprint 'a'\n"),
        ("a.js", "#!/usr/bin/env node\nif (!a) return;\nwith (b) { var await = 010; }\n"),
        ("a.js", "import a from 'a' with { type: 'json' };\nexport default <b>{await a}</b>;\n"),
        ("a.js", "function f() {}\nfunction f() {}\nvar a; var a;\n"),
        ("a.js", "/**\n * @flow strict\n */\nfunction f(a: ?string) {}\n"),
        ("a.js", "import type {A} from './a';\nconst a: A = 1;\n"),
        ("a.js", "function f(a: Name): void {}\n"),
        #[cfg(feature = "cpp")]
        ("a.h", "namespace a {\ntemplate <class T> class B {};\n}\n"),
        ("a.cjs", "module.exports = new.target;\n"),
        ("a.jsx", "@bound class A { #a = <></>; }\n"),
        ("package.json", "\u{feff}{\"a\": [1e999, 123456789012345678901234567890, \"\\ud800\"]}"),
        ("a.json", "{\"a\": [NaN, -Infinity, Infinity], \"a\": \"NaN\"}"),
        ("a.json", " \n"),
        ("a.json", "{\"a\": 1}\n{\"a\": 2}\n"),
        ("a.jsonl", "[1]\r\n\r\n2"),
        ("a.jsonc", "// nothing yet\n"),
        ("tsconfig.build.json", "{\n  /* a */ \"b\": [\"//\\uD800\",], // c\n}\n"),
        ("app/.vscode/tasks.json", "// a\n{}"),
        ("a.json5", "{a: 'b\\\nc', $d: +.5, é_1: 0xFF, e: -Infinity, null: 1,}"),
        ("a.toml", "\u{feff}[a]\r\nb = { c = 1979-05-27, d = inf }\r\n"),
        ("a.go", "package a\n\nfunc f[T any](a T) {}\n"),
        ("a.yml", "a:\n  - b: |\n      c\n"),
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
        ("a.rs", "async fn a() {}\nfn b(x) {}\n", 2, 7, "fn b(x) {}"),
        ("a.rs", "fn a() { try!(b); }\nfn c() { let = 1; }\n", 2, 14, "fn c() { let = 1; }"),
        ("a.py", "def f():\n    pass\nreturn 1\n", 3, 1, "return 1"),
        ("a.py", "def f():\n    await g()\n", 2, 5, "await g()"),
        ("a.py", "for a in b:\n    def f():\n        break\n", 3, 9, "break"),
        ("a.py", "def f(a, a): pass\n", 1, 10, "def f(a, a): pass"),
        ("a.py", "f(a=1, a=2)\n", 1, 8, "f(a=1, a=2)"),
        ("a.py", "import a\nfrom __future__ import b\n", 2, 1, "from __future__ import b"),
        ("a.js", "let a = [1, 2;\n", 1, 14, "let a = [1, 2;"),
        ("a.js", "import a from 'a';\nlet b;\nlet b;\n", 3, 5, "let b;"),
        ("a.js", "function f() {\n  break;\n}\n", 2, 3, "break;"),
        ("a.mjs", "function f(a: number) {}\n", 1, 13, "function f(a: number) {}"),
        ("package.json", "{\n  \"é\": 1,\n}\n", 3, 1, "}"),
        ("package.json", "{\n  \"é\": NaN\n}\n", 2, 8, "\"é\": NaN"),
        ("package.json", "", 1, 1, ""),
        ("a.json", "{\n  // a\n}\n", 2, 3, "// a"),
        ("a.json", "{\n  \"a\": 1\n  \"b\": 2\n}\n", 3, 3, "\"b\": 2"),
        ("a.json", "{\n  \"a\": 1\n", 2, 9, "\"a\": 1"),
        ("a.jsonl", "1\n[2,]\n", 2, 4, "[2,]"),
        ("tsconfig.json", "// a\n{b: 1}", 2, 2, "{b: 1}"),
        ("a.json5", "{a: }", 1, 5, "{a: }"),
        ("a.toml", "a = 1\na = 2\n", 2, 1, "a = 2"),
        ("a.c", "int a;\nint f() { return 1 }\n", 2, 19, "int f() { return 1 }"),
        ("a.yml", "a: 1\nb: 2\nc: d: 3\n", 3, 5, "c: d: 3"),
        ("a.yml", "a:\n  b: 1\n c: 2\n", 3, 2, "c: 2"),
    ] {
        let error = language(name).check(source).unwrap().unwrap();
        assert_eq!((error.line, error.column, &*error.text), (line, column, text), "{error}");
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
fn data_may_be_nested_to_any_depth() {
    let nested = "[".repeat(50_000) + &"]".repeat(50_000);
    for (name, start) in [("a.json", ""), ("a.jsonc", ""), ("a.json5", ""), ("a.toml", "a = ")] {
        assert_eq!(language(name).check(&format!("{start}{nested}")), Ok(None), "{name}");
    }
}
