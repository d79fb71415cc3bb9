//! What a file is for, as far as its path tells.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::fmt;

use serde::{Deserialize, Serialize};
use toprope_types::RelPath;

use crate::dialect::{Dialect, suffix};

const PROSE: &[&str] =
    &["md", "mdx", "markdown", "rst", "txt", "adoc", "org", "tex", "pod", "rdoc"];

/// What a file is for. Of two that apply, the first holds.
///
/// The index stores a variant's number, so their order is part of its format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Role {
    /// A program wrote it. Its text is not indexed.
    Generated,
    /// Someone else's code.
    Vendored,
    Test,
    /// In a folder for tests below the top, and not named like one: often a library's own helpers.
    TestSupport,
    Doc,
    /// An example or a benchmark.
    Sample,
    /// Settings, templates, translations and other data.
    Other,
    Source,
}

/// The names of the folders above a file, outermost first.
pub(crate) fn folders(path: &RelPath) -> impl DoubleEndedIterator<Item = Cow<'_, str>> {
    path.as_path().parent().into_iter().flatten().map(OsStr::to_string_lossy)
}

impl Role {
    pub(crate) fn of(path: &RelPath, dialect: Dialect) -> Self {
        let (name, is_code) = (path.name(), dialect != Dialect::NotCode);
        let folders: Vec<_> = folders(path).collect();
        let roles = folders.iter().enumerate().filter_map(|(depth, folder)| {
            of_folder(folder, depth.checked_sub(1).map(|above| &*folders[above]), is_code)
        });
        let is_notice = !is_code && !name.contains(|c: char| c == '.' || c.is_lowercase());
        let is_setting = name.starts_with("CMake") || name.starts_with("requirements");
        let own = if is_code && is_named_like_test(&name) {
            Self::Test
        } else if PROSE.contains(&&*suffix(path)) && !is_setting || is_notice {
            Self::Doc
        } else if is_code {
            Self::Source
        } else {
            Self::Other
        };
        roles.fold(own, Self::min)
    }
}

/// What a folder's name says of the files in it. Most names mean something else deep in the source.
fn of_folder(name: &str, parent: Option<&str>, is_code: bool) -> Option<Role> {
    let is_top = parent.is_none();
    let is_package = matches!(parent, Some("com" | "org" | "net"));
    Some(match &*name.trim_matches('_').to_ascii_lowercase() {
        "vendor" | "vendored" | "third_party" | "thirdparty" | "3rdparty" | "site-packages" => {
            Role::Vendored
        }
        "deps" | "external" | "extern" if is_top => Role::Vendored,
        "tests" | "testdata" | "testsuite" | "unittests" | "e2e" => Role::Test,
        "test" if parent == Some("src") => Role::Test,
        "test" | "testing" | "spec" | "specs" | "fixtures" | "mocks" if is_top || !is_code => {
            Role::Test
        }
        "test" | "testing" | "fixtures" | "mocks" => Role::TestSupport,
        _ if name == "__snapshots__" || name.ends_with(".Tests") || name.ends_with("Test") => {
            Role::Test
        }
        "doc" | "docs" | "documentation" | "man" if is_top || !is_code => Role::Doc,
        "example" | "demo" | "bench" | "benchmark" if is_top => Role::Sample,
        "examples" | "samples" | "demos" | "benches" | "benchmarks" if !is_package => Role::Sample,
        _ => return None,
    })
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
            Self::Generated => "generated",
            Self::Other => "not code",
        })
    }
}

fn is_named_like_test(name: &str) -> bool {
    const STARTS: &[&str] = &["test_", "test-", "tests.", "conftest."];
    const ENDS: &[&str] =
        &["_test", "-test", ".test", "_tests", "Test", "Tests", "_unittest", ".spec", ".cy"];
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    STARTS.iter().any(|start| name.starts_with(start))
        || ENDS.iter().any(|end| stem.len() > end.len() && stem.ends_with(end))
        || name.ends_with("_spec.rb")
        || stem.strip_prefix("Test").is_some_and(|rest| rest.starts_with(char::is_uppercase))
            && name.ends_with(".java")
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
            ("snapshots/overlay.go", Role::Source),
            ("app/services/external/pay.rb", Role::Source),
            ("src/spec/testRunner.ts", Role::Source),
            ("app/src/androidTest/Helper.kt", Role::Test),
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
