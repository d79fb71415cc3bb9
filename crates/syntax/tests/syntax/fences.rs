//! Fenced code blocks in a reply.

use toprope_syntax::{Language, fenced_blocks};

#[test]
fn blocks_keep_their_bytes_and_know_their_line() {
    for (reply, expected) in [
        (
            "One:\n```typescript\nconst s = `a${b}`;\n```\nTwo:\n~~~python\nx < 1\n~~~\n",
            &[("typescript", "const s = `a${b}`;\n", 3), ("python", "x < 1\n", 7)][..],
        ),
        ("é\r\n```c++\r\na;\r\n\r\n\tb;\r\n```\r\n", &[("c++", "a;\r\n\r\n\tb;\r\n", 3)]),
        ("````md\n```sh\nls\n```\n````", &[("md", "```sh\nls\n```\n", 2)]),
        ("~~~\n```\n~~~", &[("", "```\n", 2)]),
        ("1. Run:\n   - this\n     ```sh\n     a\n       b\n     ```\n", &[("sh", "a\n  b\n", 4)]),
        ("- a\r\n  ```\r\n  b\r\n\r\n  ```\r\n", &[("", "b\r\n\r\n", 3)]),
        ("> ```sh\n> ls\n> ```\n", &[("sh", "ls\n", 2)]),
        ("<answer>\n```sh\nls\n```\n</answer>", &[("sh", "ls\n", 3)]),
        ("```py\nprint(1)", &[("py", "print(1)", 2)]),
        ("```py\n```", &[("py", "", 2)]),
        ("Use ```ls``` here.\n\n    indented\n", &[]),
    ] {
        let blocks = fenced_blocks(reply);
        let found: Vec<_> = blocks.iter().map(|b| (&*b.tag, &*b.code, b.line)).collect();
        assert_eq!(found, expected, "{reply}");
    }
}

#[test]
fn the_tag_names_the_language_whatever_follows_it() {
    for (info, expected) in [
        ("rust,ignore", Some("Rust")),
        (" Python title=\"a.py\"", Some("Python")),
        ("{.python .numbered}", Some("Python")),
        ("js{1,3}", Some("JavaScript")),
        ("ts:src/a.ts", Some("TypeScript")),
        ("src/main.go", Some("Go")),
        ("text", None),
        ("", None),
    ] {
        let blocks = fenced_blocks(&format!("```{info}\nx\n```\n"));
        assert_eq!(blocks[0].language.map(Language::name), expected, "{info}");
    }
}
