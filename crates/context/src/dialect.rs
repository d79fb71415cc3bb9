//! The kind of language that a file is in, as far as its suffix or a `#!` line tells.

use toprope_types::RelPath;

/// Suffixes of languages that declare functions with a type and no keyword.
const WITH_SIGNATURES: &[&str] = &[
    "c", "h", "cc", "cpp", "cxx", "hh", "hpp", "hxx", "cu", "m", "mm", "java", "cs", "groovy",
    "dart",
];

/// Those of languages that declare some with neither.
const WITH_METHODS: &[&str] =
    &["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "vue", "svelte", "sh", "bash"];

const OTHER_CODE: &[&str] = &[
    "py", "pyi", "pyx", "pxd", "rs", "go", "rb", "rake", "php", "kt", "kts", "scala", "swift",
    "pl", "pm", "lua", "ex", "exs", "erl", "hs", "ml", "clj", "el", "jl", "r", "zig", "nim", "fs",
    "f90", "sol", "sql", "ps1", "zsh", "tcl", "y", "l", "s", "asm", "proto", "tf", "inc", "astro",
];

/// How a file's text is read for definitions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dialect {
    /// It defines nothing.
    NotCode,
    /// Every function has a keyword, as in `def total():`.
    Keywords,
    /// Some have none, as in `total() {`.
    Methods,
    /// They start with a type, as in `int total() {`.
    Signatures,
}

impl Dialect {
    /// `text` may be empty, for a file that has not been read.
    pub(crate) fn of(path: &RelPath, text: &str) -> Self {
        match suffix(path) {
            suffix if WITH_SIGNATURES.contains(&&*suffix) => Self::Signatures,
            suffix if WITH_METHODS.contains(&&*suffix) => Self::Methods,
            suffix if OTHER_CODE.contains(&&*suffix) || text.starts_with("#!") => Self::Keywords,
            _ => Self::NotCode,
        }
    }
}

/// In lower case, and without its dot.
pub(crate) fn suffix(path: &RelPath) -> String {
    path.as_path().extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}
