//! The workspace's files that a file imports.

use std::collections::BTreeSet;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use toprope_types::{RelPath, without_dots};

use crate::paths::{self, Match, Paths};
use crate::role::suffix;
use crate::words::is_word_char;

const MAX_IMPORTS: usize = 200;

/// The most lines of one statement that are read.
const MAX_LINES: usize = 40;

/// A Go package with more files is no hint at any one of them.
const MAX_PACKAGE_FILES: usize = 12;

pub(super) fn of(paths: &Paths<'_>, importer: u32, lines: &[&str]) -> BTreeSet<u32> {
    let from = paths.path(importer);
    let resolver = Resolver { paths, from, language: family(from) };
    let files = statements(lines, resolver.language == "js")
        .take(MAX_IMPORTS)
        .flat_map(|statement| resolver.statement(&statement));
    files.filter(|file| *file != importer).collect()
}

/// Suffixes that import each other have one family.
fn family(path: &RelPath) -> String {
    match &*suffix(path) {
        "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" | "vue" | "svelte" => {
            "js".to_owned()
        }
        "java" | "kt" | "scala" | "groovy" => "java".to_owned(),
        "py" | "pyi" | "pyx" => "py".to_owned(),
        other => other.to_owned(),
    }
}

/// Each statement that imports, on one line and without its keyword. With `has_calls`, so does a call
/// anywhere in a line.
fn statements<'l>(lines: &'l [&str], has_calls: bool) -> impl Iterator<Item = String> + 'l {
    lines.iter().enumerate().filter_map(move |(at, line)| {
        let line = line.trim_start();
        let line = ["pub ", "pub(crate) ", "pub(super) "]
            .iter()
            .find_map(|start| line.strip_prefix(start))
            .unwrap_or(line);
        let starts = [
            "import ",
            "from ",
            "use ",
            "using ",
            "mod ",
            "#include",
            "require ",
            "require(",
            "require_relative ",
            "require_once",
            "source ",
            ". ",
            "export {",
            "export *",
        ];
        let call = || {
            line.split_once("require(").or_else(|| line.split_once("import(")).map(|(_, rest)| rest)
        };
        let first = starts
            .iter()
            .find_map(|start| line.strip_prefix(start))
            .or_else(|| has_calls.then(call)?)?;
        let mut statement = first.to_owned();
        let is_open = |text: &str| text.contains(['(', '{']) && !text.contains([')', '}']);
        if is_open(line) && !line.starts_with("mod ") {
            for more in lines[at + 1..].iter().take(MAX_LINES) {
                statement.extend([" ", more.trim()]);
                if more.trim_start().starts_with([')', '}'])
                    || more.trim_end().ends_with([')', ';'])
                {
                    break;
                }
            }
        }
        Some(statement)
    })
}

struct Resolver<'a> {
    paths: &'a Paths<'a>,
    from: &'a RelPath,
    language: String,
}

impl Resolver<'_> {
    fn statement(&self, statement: &str) -> Vec<u32> {
        let quoted: Vec<_> = statement.split(['"', '\'', '<', '>']).skip(1).step_by(2).collect();
        if !quoted.is_empty() {
            return quoted.into_iter().flat_map(|written| self.path(written)).collect();
        }
        // `a.b import c, d` and `a::b::{c, d}` have a stem; `a.b, c.d` has none.
        let (stem, list) = statement
            .split_once(" import ")
            .or_else(|| statement.split_once('{'))
            .unwrap_or(("", statement));
        let items = list.split([',', '{']).filter_map(|item| {
            item.trim_start_matches([' ', '('])
                .split([' ', ';', ')', '}'])
                .find(|word| *word != "static")
        });
        let resolve = |item: &str| match item.contains('/') {
            true => self.path(item),
            false if stem.is_empty() || stem.ends_with('.') => {
                self.module(&format!("{stem}{item}"))
            }
            false => self.module(&format!("{stem}.{item}")),
        };
        items.flat_map(resolve).collect()
    }

    fn folder(&self) -> &Path {
        self.from.as_path().parent().unwrap_or(Path::new(""))
    }

    /// An import that is written as a path.
    fn path(&self, written: &str) -> Vec<u32> {
        if self.language == "go" {
            return self.package(written);
        }
        let beside = without_dots(&self.folder().join(written));
        let beside: Vec<_> = beside.iter().filter_map(|name| name.to_str()).collect();
        let mut found = self.spelled(&beside);
        found.retain(|found| found.above == 0 && found.alike == beside.len());
        if found.is_empty() && !written.starts_with('.') {
            // `@/`, `~/` and `$DIR/` stand for some folder of the project.
            let names: Vec<_> =
                written.split('/').filter(|name| name.starts_with(is_word_char)).collect();
            let is_package = self.language == "js" && !written.contains('/');
            found = self.spelled(&names);
            found.retain(|found| found.alike == names.len() && !is_package);
        }
        self.nearest(found)
    }

    /// The files with these names: with the suffix as written, with none, or with another.
    fn spelled(&self, names: &[&str]) -> Vec<Match> {
        let mut bare = names.to_vec();
        if let Some(last) = bare.last_mut() {
            *last = last.strip_suffix(".js").unwrap_or(last);
        }
        let mut modules = self.paths.of_module(&bare);
        modules.retain(|found| family(self.paths.path(found.file)) == self.language);
        [self.paths.of_path(names), modules].concat()
    }

    /// An import that is written as names, whose last ones may be items in the module.
    fn module(&self, written: &str) -> Vec<u32> {
        let dots = written.len() - written.trim_start_matches('.').len();
        if dots > 0 {
            let relative =
                format!("./{}{}", "../".repeat(dots - 1), written[dots..].replace('.', "/"));
            let above = relative.rsplit_once('/').map_or("", |(above, _)| above);
            return [&*relative, above]
                .iter()
                .map(|path| self.path(path))
                .find(|found| !found.is_empty())
                .unwrap_or_default();
        }
        let all: Vec<_> = written.split(['.', ':', '\\']).filter(|name| !name.is_empty()).collect();
        let own = all.iter().take_while(|name| ["crate", "self", "super"].contains(name)).count();
        let names = &all[own..];
        let resolve = |length: usize| {
            let mut found = self.paths.of_module(&names[..length]);
            found.retain(|found| {
                let path = self.paths.path(found.file);
                // One name alone is the project's only if it lies beside the importer or above it.
                let top = path.as_path().iter().take(found.above).collect::<std::path::PathBuf>();
                let is_near = self.from.as_path().with_extension("").starts_with(&top)
                    || top.ends_with("src");
                family(path) == self.language
                    && (found.alike >= 2 && found.alike + 1 >= length
                        || found.alike == length && is_near)
            });
            Some(self.nearest(paths::best(found, |found| found.alike)))
                .filter(|found| !found.is_empty())
        };
        (1..=names.len()).rev().take(3).find_map(resolve).unwrap_or_default()
    }

    /// The files of the folder that a Go import ends with.
    fn package(&self, written: &str) -> Vec<u32> {
        let is_in = |path: &RelPath| {
            let Some(stem) = path.as_path().as_os_str().as_bytes().strip_suffix(b".go") else {
                return false;
            };
            let folder = &stem[..stem.iter().rposition(|byte| *byte == b'/').unwrap_or(0)];
            !stem.ends_with(b"_test")
                && written
                    .as_bytes()
                    .strip_suffix(folder)
                    .is_some_and(|module| module.ends_with(b"/") && module.len() > 1)
        };
        let files = (0..self.paths.files.len() as u32).filter(|file| is_in(self.paths.path(*file)));
        let files: Vec<_> = files.take(MAX_PACKAGE_FILES + 1).collect();
        if files.len() > MAX_PACKAGE_FILES { Vec::new() } else { files }
    }

    /// The match that shares most folders with the importer, and then lies least deep.
    fn nearest(&self, found: Vec<Match>) -> Vec<u32> {
        let closeness = |found: &Match| {
            let names = self.paths.path(found.file).as_path().iter();
            (
                names.zip(self.from.as_path()).take_while(|(a, b)| a == b).count(),
                usize::MAX - found.above,
            )
        };
        paths::best(found, closeness).first().map(|found| found.file).into_iter().collect()
    }
}
