//! Telling a language by a path, a name or a `#!` line.

use toprope_syntax::Language;

#[test]
fn a_language_is_known_by_its_tags_and_interpreters() {
    for (expected, names) in [
        ("Rust", "rust rs"),
        ("Python", "py Python python3 python3.12 pypy3"),
        ("TypeScript", "ts TypeScript tsx deno"),
        ("JavaScript", "js javascript node jsx mjs"),
        ("Java", "java"),
        ("Go", "go golang"),
        ("C", "c h c99"),
        #[cfg(feature = "cpp")]
        ("C++", "c++ CPP c++17"),
        #[cfg(feature = "c-sharp")]
        ("C#", "C# cs csharp"),
        #[cfg(feature = "ruby")]
        ("Ruby", "rb ruby"),
        ("Shell", "sh bash shell zsh"),
        ("YAML", "yml yaml"),
        ("JSON", "json jsonc json5 jsonl"),
        ("TOML", "toml"),
    ] {
        for name in names.split(' ') {
            assert_eq!(Language::named(name).map(Language::name), Some(expected), "{name}");
        }
        assert!(Language::named(expected).unwrap().parse("").is_ok(), "{expected}");
    }
    for name in ["", "3", "text", "perl"] {
        assert_eq!(Language::named(name), None, "{name}");
    }
    assert_eq!(Language::named("typescript"), Language::of("a.ts".as_ref()));
    assert_eq!(Language::named("python"), Language::of("A.PY".as_ref()));
    assert_ne!(Language::named("ts"), Language::named("tsx"));
}

#[test]
fn a_script_is_known_by_its_first_line() {
    for (text, expected) in [
        ("#!/bin/sh\nls\n", Some("Shell")),
        ("#! /bin/bash -eu\r\n", Some("Shell")),
        ("#!/usr/bin/python3.11", Some("Python")),
        ("#!/usr/bin/env node\n", Some("JavaScript")),
        ("#!/usr/bin/env -S python3 -u\n", Some("Python")),
        ("#!/usr/bin/env -S -u HOME PATH=/opt/go node --no-warnings\n", Some("JavaScript")),
        ("#!/usr/bin/env perl\n", None),
        ("#!/usr/bin/env\npython\n", None),
        ("#![no_std]\n", None),
        ("\n#!/bin/sh\n", None),
    ] {
        assert_eq!(Language::of_script(text).map(Language::name), expected, "{text}");
    }
}
