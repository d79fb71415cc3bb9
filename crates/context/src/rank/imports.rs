//! The workspace's files that a file imports.

mod statements;

use std::collections::BTreeSet;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use toprope_sandbox::View;
use toprope_types::{RelPath, without_dots};

use self::statements::statements;
use crate::dialect::suffix;
use crate::document;
use crate::paths::{self, Match, Paths};
use crate::words::is_word_char;

const MAX_IMPORTS: usize = 200;

/// A module whose name starts with one of these comes with its language.
const STANDARD: &[&str] = &["java", "javax", "kotlin", "scala", "System", "std"];

/// The most manifests that are read to find a Rust library by its name.
const MAX_CRATES: usize = 50;

/// A Go package with more files is no hint at any one of them.
const MAX_PACKAGE_FILES: usize = 12;

pub(super) fn of(view: &View, paths: &Paths<'_>, importer: u32, lines: &[&str]) -> BTreeSet<u32> {
    let from = paths.path(importer);
    let language = family(from);
    let go_module = (language == "go").then(|| go_module(view, from)).flatten();
    let resolver = Resolver { view, paths, from, language, go_module };
    let files = statements(lines, resolver.language == "js")
        .take(MAX_IMPORTS)
        .flat_map(|statement| resolver.statement(&statement));
    files.filter(|file| *file != importer).collect()
}

fn go_module(view: &View, from: &RelPath) -> Option<(String, RelPath)> {
    std::iter::successors(from.parent(), RelPath::parent).find_map(|folder| {
        let text = document::decode(&view.read(&folder.join("go.mod").ok()?).ok()?)?;
        let name = text.lines().find_map(|line| line.strip_prefix("module "))?;
        Some((name.trim().to_owned(), folder))
    })
}

/// Suffixes that import each other have one family.
fn family(path: &RelPath) -> String {
    match &*suffix(path) {
        "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" | "vue" | "svelte" | "json" => {
            "js".to_owned()
        }
        "java" | "kt" | "scala" | "groovy" => "java".to_owned(),
        "py" | "pyi" | "pyx" => "py".to_owned(),
        other => other.to_owned(),
    }
}

struct Resolver<'a> {
    view: &'a View,
    paths: &'a Paths<'a>,
    from: &'a RelPath,
    language: String,
    /// The name of the importer's Go module, and its folder.
    go_module: Option<(String, RelPath)>,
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
        let beside: Vec<_> =
            beside.iter().filter_map(|name| name.to_str()).filter(|name| *name != ".").collect();
        let mut found = if beside.is_empty() {
            self.paths.of_module(&["index"])
        } else {
            self.spelled(&beside)
        };
        found.retain(|found| found.above == 0 && found.alike == beside.len().max(1));
        // A script's paths start where it is run.
        if found.is_empty() && (!written.starts_with('.') || self.language.ends_with("sh")) {
            // `@/`, `~/` and `$DIR/` stand for some folder of the project.
            let names: Vec<_> =
                written.split('/').filter(|name| name.starts_with(is_word_char)).collect();
            let is_package = self.language == "js" && !written.contains('/');
            found = self.spelled(&names);
            found.retain(|found| {
                found.alike == names.len()
                    && !is_package
                    && (names.len() > 1 || self.is_near(found))
            });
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
        if names.first().is_some_and(|name| STANDARD.contains(name)) {
            return Vec::new();
        }
        let resolve = |length: usize| {
            let mut found = self.paths.of_module(&names[..length]);
            found.retain(|found| {
                // The first name may be that of a crate or a namespace, and of no folder.
                let fits = found.alike >= 2 && found.alike + 1 >= length
                    || found.alike == length && self.is_near(found);
                fits && family(self.paths.path(found.file)) == self.language
            });
            Some(self.nearest(paths::best(found, |found| found.alike)))
                .filter(|found| !found.is_empty())
        };
        let in_crate = || {
            names
                .first()
                .filter(|_| self.language == "rs" && own == 0)
                .and_then(|name| self.library(name))
        };
        (1..=names.len()).rev().take(3).find_map(resolve).or_else(in_crate).unwrap_or_default()
    }

    /// The root of the Rust library of this name.
    fn library(&self, name: &str) -> Option<Vec<u32>> {
        let is_it = |file: &u32| {
            let top = self.paths.path(*file).parent().and_then(|source| source.parent());
            let manifest = top.and_then(|top| self.view.read(&top.join("Cargo.toml").ok()?).ok());
            let text = manifest.and_then(|bytes| document::decode(&bytes)).unwrap_or_default();
            let named = text.lines().find_map(|line| line.strip_prefix("name")?.split('"').nth(1));
            named.is_some_and(|named| named.replace('-', "_") == name)
        };
        let roots =
            self.paths.of_path(&["src", "lib.rs"]).into_iter().filter(|found| found.alike == 2);
        roots.map(|found| found.file).take(MAX_CRATES).find(is_it).map(|file| vec![file])
    }

    /// One name alone is the project's only if it lies beside the importer, above it, or where imports
    /// are looked for.
    fn is_near(&self, found: &Match) -> bool {
        let top: PathBuf = self.paths.path(found.file).as_path().iter().take(found.above).collect();
        self.from.as_path().with_extension("").starts_with(&top)
            || ["src", "lib", "include"].iter().any(|name| top.ends_with(name))
    }

    /// The files of the folder that a Go import names.
    fn package(&self, written: &str) -> Vec<u32> {
        let wanted = match &self.go_module {
            Some((name, top)) => written
                .strip_prefix(name)
                .and_then(|rest| top.join(rest.trim_start_matches('/')).ok()),
            // The module's name is taken to have one part, or that of a host and one more.
            None => {
                let mut parts = written.split('/');
                let parts = parts.next().map(|host| {
                    parts.skip(
                        usize::from(host.contains('.')) + usize::from(host.starts_with("git")),
                    )
                });
                parts
                    .and_then(|parts| RelPath::new(PathBuf::from_iter(parts)).ok())
                    .filter(|folder| !folder.is_root())
            }
        };
        let Some(wanted) = wanted else { return Vec::new() };
        let is_in = |path: &RelPath| {
            let name = path.as_path().as_os_str().as_bytes();
            name.ends_with(b".go")
                && !name.ends_with(b"_test.go")
                && path.as_path().parent() == Some(wanted.as_path())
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
