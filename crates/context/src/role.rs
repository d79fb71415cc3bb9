//! What a file is for, as far as its path tells.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::fmt;

use serde::{Deserialize, Serialize};
use toprope_types::RelPath;

use crate::words;

/// Suffixes of languages that declare functions with no keyword.
const WITH_SIGNATURES: &[&str] = &[
    "c", "h", "cc", "cpp", "cxx", "hh", "hpp", "hxx", "cu", "m", "mm", "java", "cs", "groovy",
    "dart", "js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "vue", "svelte", "sh", "bash",
];

const OTHER_CODE: &[&str] = &[
    "py", "pyi", "pyx", "pxd", "rs", "go", "rb", "rake", "php", "kt", "kts", "scala", "swift",
    "pl", "pm", "lua", "ex", "exs", "erl", "hs", "ml", "clj", "el", "jl", "r", "zig", "nim", "fs",
    "f90", "sol", "sql", "ps1", "zsh", "tcl", "y", "l", "s", "asm", "proto", "tf", "inc", "astro",
];

const PROSE: &[&str] =
    &["md", "mdx", "markdown", "rst", "txt", "adoc", "org", "tex", "pod", "rdoc"];

/// What a file is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Role {
    Source,
    Test,
    /// In a folder for tests below the top, and not named like one: often a library's own helpers.
    TestSupport,
    Doc,
    /// An example or a benchmark.
    Sample,
    /// Someone else's code.
    Vendored,
    /// Settings, templates, translations and other data.
    Other,
}

/// How a file's text is read for definitions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dialect {
    NotCode,
    Keywords,
    Signatures,
}

impl Dialect {
    pub(crate) fn of(path: &RelPath, text: &str) -> Self {
        match suffix(path) {
            suffix if WITH_SIGNATURES.contains(&&*suffix) => Self::Signatures,
            suffix if OTHER_CODE.contains(&&*suffix) || text.starts_with("#!") => Self::Keywords,
            _ => Self::NotCode,
        }
    }

    /// The name that `line` defines.
    pub(crate) fn defined_by(self, line: &str) -> Option<&str> {
        (self != Self::NotCode)
            .then(|| crate::symbols::defined_by(line, self == Self::Signatures))?
    }
}

pub(crate) fn suffix(path: &RelPath) -> String {
    path.as_path().extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}

/// The names of the folders above a file, outermost first.
pub(crate) fn folders(path: &RelPath) -> impl DoubleEndedIterator<Item = Cow<'_, str>> {
    path.as_path().parent().into_iter().flatten().map(OsStr::to_string_lossy)
}

impl Role {
    pub(crate) fn of(path: &RelPath, dialect: Dialect) -> Self {
        let (name, is_code) = (path.name(), dialect != Dialect::NotCode);
        let stem = name.rsplit_once('.').map_or(&*name, |(stem, _)| stem);
        let folders: Vec<_> =
            folders(path).map(|name| name.trim_matches('_').to_ascii_lowercase()).collect();
        let depth_of =
            |names: &[&str]| folders.iter().position(|folder| names.contains(&&**folder));
        let is_prose = PROSE.contains(&&*suffix(path))
            && !name.starts_with("CMake")
            && !name.starts_with("requirements")
            || !name.contains('.') && !name.contains(char::is_lowercase) && !is_code;

        if depth_of(&[
            "vendor",
            "vendored",
            "third_party",
            "thirdparty",
            "3rdparty",
            "site-packages",
            "deps",
            "external",
            "extern",
        ])
        .is_some()
        {
            Self::Vendored
        } else if is_code && is_named_like_test(stem)
            || depth_of(&["tests", "testdata", "testsuite", "fixtures", "e2e", "snapshots"])
                .is_some()
        {
            Self::Test
        } else if let Some(depth) = depth_of(&["test", "testing", "spec", "specs", "mocks"]) {
            if depth == 0 || !is_code || folders[depth - 1] == "src" {
                Self::Test
            } else {
                Self::TestSupport
            }
        } else if is_prose
            || depth_of(&["doc", "docs", "documentation", "man"])
                .is_some_and(|depth| depth == 0 || !is_code)
        {
            Self::Doc
        } else if depth_of(&[
            "examples",
            "example",
            "samples",
            "demo",
            "demos",
            "bench",
            "benches",
            "benchmark",
            "benchmarks",
        ])
        .is_some_and(|depth| depth < 3)
        {
            Self::Sample
        } else if is_code {
            Self::Source
        } else {
            Self::Other
        }
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Source => "source",
            Self::Test => "a test",
            Self::TestSupport => "among tests",
            Self::Doc => "documentation",
            Self::Sample => "an example or a benchmark",
            Self::Vendored => "vendored",
            Self::Other => "not code",
        })
    }
}

fn is_named_like_test(stem: &str) -> bool {
    let parts: Vec<_> =
        stem.split('.').flat_map(words::parts).map(str::to_ascii_lowercase).collect();
    match parts.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["tests" | "conftest"] | ["test", _, ..] | [_, .., "test" | "tests" | "unittest"] => true,
        _ => stem.ends_with(".spec") || stem.ends_with("_spec"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_path_tells_the_role() {
        for (path, role) in [
            ("src/latest.rs", Role::Source),
            ("app/models/contest.rb", Role::Source),
            ("src/main/java/com/example/Cart.java", Role::Source),
            ("src/test/java/Helper.java", Role::Test),
            ("cart/cart_test.go", Role::Test),
            ("web/Cart.spec.tsx", Role::Test),
            ("web/__tests__/cart.js", Role::Test),
            ("Shop/CartTests.cs", Role::Test),
            ("shop/test/client.py", Role::TestSupport),
            ("README", Role::Doc),
            ("docs/conf.py", Role::Doc),
            ("CMakeLists.txt", Role::Other),
            ("examples/basic.rs", Role::Sample),
            ("pip/_vendor/six.py", Role::Vendored),
        ] {
            let path = RelPath::new(path).unwrap();
            assert_eq!(Role::of(&path, Dialect::of(&path, "")), role, "{path}");
        }
    }
}
