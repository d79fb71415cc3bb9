//! Outlines, in each language.

mod rows;

use crate::language;

#[test]
fn an_outline_keeps_signatures_and_drops_bodies() {
    for (name, source, expected) in [
        (
            "a.rs",
            "use a::b;\nimpl S {\n    fn f(\n        x: u8,\n    ) -> u8 {\n        const Z: u8 = 1;\n    }\n}\n",
            &[(1, "use a::b;"), (2, "impl S"), (3, "  fn f(x: u8) -> u8")][..],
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
        (
            "a.tsx",
            "export const A = () => {\n  const b = 1;\n};\ntype P = {};\n",
            &[(1, "export const A = () => {…};"), (4, "type P = {};")],
        ),
        (
            "a.js",
            "const a = require('a');\nclass B {\n  f(x) {\n    let y;\n  }\n}\nrun();\nmodule.exports = B;\n",
            &[
                (1, "const a = require('a');"),
                (2, "class B"),
                (3, "  f(x)"),
                (8, "module.exports = B;"),
            ],
        ),
        (
            "A.java",
            "import a.B;\nabstract class A {\n  @Inject\n  B b;\n  A() {\n    class L {}\n  }\n  abstract int f(\n    int x);\n}\n",
            &[
                (1, "import a.B;"),
                (2, "abstract class A"),
                (3, "  @Inject B b;"),
                (5, "  A()"),
                (8, "  abstract int f(int x);"),
            ],
        ),
        (
            "a.go",
            "package a\nimport \"io\"\ntype S struct {\n\tn int\n}\nfunc (s S) F() error {\n\tvar x int\n}\n",
            &[
                (1, "package a"),
                (2, "import \"io\""),
                (3, "type S struct"),
                (4, "  n int"),
                (6, "func (s S) F() error"),
            ],
        ),
        (
            "a.c",
            "#include <a.h>\nstruct s {\n  int n;\n};\nchar *g(int a,\n  int b);\nint f(void) {\n  int x;\n}\n",
            &[
                (1, "#include <a.h>"),
                (2, "struct s"),
                (3, "  int n;"),
                (5, "char *g(int a, int b);"),
                (7, "int f(void)"),
            ],
        ),
        #[cfg(feature = "cpp")]
        (
            "a.cpp",
            "namespace n {\nclass A : B {\n  int f() const {\n    int x;\n  }\n};\n}\n",
            &[(1, "namespace n"), (2, "  class A : B"), (3, "    int f() const")],
        ),
        #[cfg(feature = "c-sharp")]
        (
            "a.cs",
            "using System;\nclass A {\n  int N { get; }\n  void F(int x) {\n    int y;\n  }\n}\n",
            &[
                (1, "using System;"),
                (2, "class A"),
                (3, "  int N { get; }"),
                (4, "  void F(int x)"),
            ],
        ),
        #[cfg(feature = "ruby")]
        (
            "a.rb",
            "require 'a'\nclass A < B\n  # Says hello.\n  def f(x)\n    require 'b'\n  end\n  def g\n  end\nend\n",
            &[(1, "require 'a'"), (2, "class A < B"), (4, "  def f(x)"), (7, "  def g")],
        ),
        ("a.sh", "source lib.sh\nf() {\n  ls\n}\nf\n", &[(1, "source lib.sh"), (2, "f()")]),
        ("a.json", "{\"a\": 1}", &[(1, "{\"a\": 1}")]),
    ] {
        let outline = language(name).outline(source).unwrap();
        let outline: Vec<_> = outline.iter().map(|(line, text)| (*line, text.as_str())).collect();
        assert_eq!(outline, expected);
    }
}

#[test]
fn each_kind_of_declaration_is_shown_without_its_code() {
    for (what, name, source, expected) in rows::ROWS {
        let outline = language(name).outline(source).unwrap();
        let shown: String = outline.iter().map(|(line, text)| format!("{line} {text}\n")).collect();
        assert_eq!(shown, *expected, "{what}");
    }
}

#[test]
fn a_file_that_is_cut_anywhere_gives_its_lines_in_order() {
    for (_, name, source, _) in rows::ROWS {
        for (cut, _) in source.char_indices().step_by(5) {
            for part in [&source[..cut], &source[cut..]] {
                let outline = language(name).outline(part).unwrap();
                assert!(outline.is_sorted_by(|a, b| a.0 < b.0), "{part}");
                assert!(outline.iter().all(|(line, _)| *line <= part.lines().count()), "{part}");
            }
        }
    }
}

#[test]
fn long_or_deep_input_does_not_flood_an_outline() {
    let keys = |sign| (0..2000).map(|n| format!("\"k{n}\"{sign} 1")).collect::<Vec<_>>();
    for (name, source) in [
        ("a.json", format!("[\n{}1]", "{\"a\": 1},\n".repeat(2000))),
        ("a.json", format!("{{\n{}}}", keys(":").join(",\n"))),
        ("a.json", format!("{{{}}}", keys(":").join(","))),
        ("a.json", format!("{}1{}", "{\"a\":\n".repeat(2000), "}".repeat(2000))),
        ("a.yaml", "---\na: 1\n".repeat(2000)),
        ("a.toml", keys(" =").join("\n")),
        ("a.toml", "[[a]]\nb = 1\n".repeat(2000)),
        ("a.js", "function f(){}".repeat(2000)),
        ("a.js", format!("const a = {}1{};", "{b:\n".repeat(2000), "}".repeat(2000))),
        ("a.py", format!("A = {}1", "1 + ".repeat(2000))),
    ] {
        let outline = language(name).outline(&source).unwrap();
        let bytes: usize = outline.iter().map(|(_, text)| text.len()).sum();
        assert!((1..1000).contains(&bytes), "{name}: {outline:?}");
    }
}
