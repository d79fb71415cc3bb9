//! The class of a path, as far as its name tells.

use serde::{Deserialize, Serialize};

use crate::RelPath;

/// What kind of thing a path is. The policy's rules differ by class.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum PathClass {
    /// A secret, which nothing reads or changes.
    Hidden,
    /// A `.git` folder or file, or anything in one.
    Git,
    /// A package manager's lockfile.
    Lockfile,
    /// A folder of installed packages, or anything in one.
    Dependency,
    /// Build output or a cache: disposable.
    Scratch,
    /// Everything else, ignored files too.
    Ordinary,
}

const NODE: &[&str] = &["npm", "npx", "yarn", "pnpm", "bun", "corepack", "deno"];
const PYTHON: &[&str] = &["pip", "uv", "poetry", "pipenv", "pdm", "venv", "virtualenv"];

/// Each lockfile, with the programs that manage it.
const LOCKFILES: &[(&str, &[&str])] = &[
    ("cargo.lock", &["cargo"]),
    ("package-lock.json", NODE),
    ("npm-shrinkwrap.json", NODE),
    ("yarn.lock", NODE),
    ("pnpm-lock.yaml", NODE),
    ("bun.lock", NODE),
    ("bun.lockb", NODE),
    ("deno.lock", NODE),
    ("poetry.lock", PYTHON),
    ("uv.lock", PYTHON),
    ("pdm.lock", PYTHON),
    ("pipfile.lock", PYTHON),
    ("pylock.toml", PYTHON),
    ("go.sum", &["go"]),
    ("gemfile.lock", &["bundle", "bundler"]),
    ("composer.lock", &["composer"]),
    ("gradle.lockfile", &["gradle", "gradlew"]),
    ("packages.lock.json", &["dotnet"]),
    ("mix.lock", &["mix"]),
    ("pubspec.lock", &["dart", "flutter"]),
    ("flake.lock", &["nix"]),
];

/// Each dependency folder, with the programs that manage it.
const DEPENDENCY_FOLDERS: &[(&str, &[&str])] = &[("node_modules", NODE), (".venv", PYTHON)];

const SECRET_FILES: &[&str] = &[
    ".git-credentials",
    ".netrc",
    ".pgpass",
    "_netrc",
    "id_rsa",
    "id_dsa",
    "id_ecdsa",
    "id_ecdsa_sk",
    "id_ed25519",
    "id_ed25519_sk",
];

const EXAMPLE_SUFFIXES: &[&str] = &["example", "sample", "template", "dist", "defaults"];

impl PathClass {
    /// The class that a path's name gives it. Names compare without case, as some file systems do.
    ///
    /// A workspace knows more: its `.topropeignore`, and which folders are scratch.
    pub fn by_name(path: &RelPath) -> Self {
        for (depth, name) in path.names().enumerate() {
            let name = name.to_ascii_lowercase();
            if name == ".git" {
                return Self::Git;
            } else if managers_in(DEPENDENCY_FOLDERS, &name).is_some() {
                return Self::Dependency;
            } else if is_secret(&name) || (depth == 0 && name == "secrets") {
                return Self::Hidden;
            }
        }
        managers_in(LOCKFILES, &path.name()).map_or(Self::Ordinary, |_| Self::Lockfile)
    }

    /// The outermost dependency folder or `.git` that `path` is or lies in.
    pub fn managed_folder(path: &RelPath) -> Option<RelPath> {
        path.prefixes().find(|prefix| matches!(Self::by_name(prefix), Self::Git | Self::Dependency))
    }

    /// The programs whose job it is to change `path`; none unless it is managed.
    pub fn managers(path: &RelPath) -> &'static [&'static str] {
        match Self::managed_folder(path) {
            Some(folder) => managers_in(DEPENDENCY_FOLDERS, &folder.name()).unwrap_or(&["git"]),
            None => managers_in(LOCKFILES, &path.name()).unwrap_or_default(),
        }
    }
}

fn managers_in(
    table: &[(&str, &'static [&'static str])],
    name: &str,
) -> Option<&'static [&'static str]> {
    table.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, managers)| *managers)
}

fn is_secret(name: &str) -> bool {
    match name.strip_prefix(".env.") {
        Some(rest) => !rest.split('.').any(|part| EXAMPLE_SUFFIXES.contains(&part)),
        None => name == ".env" || SECRET_FILES.contains(&name),
    }
}

#[cfg(test)]
mod tests {
    use super::PathClass::*;
    use super::*;

    #[test]
    fn names_decide_the_class() {
        for (path, class) in [
            (".env", Hidden),
            ("api/.ENV.production", Hidden),
            ("secrets/db.txt", Hidden),
            ("deploy/id_ed25519", Hidden),
            (".env.example", Ordinary),
            (".env.local.sample", Ordinary),
            (".envrc", Ordinary),
            ("deploy/id_ed25519.pub", Ordinary),
            ("src/secrets/mod.rs", Ordinary),
            ("vendor/lib/.git/config", Git),
            (".GIT/HEAD", Git),
            (".gitignore", Ordinary),
            ("web/yarn.lock", Lockfile),
            ("Cargo.lock", Lockfile),
            ("node_modules/dotenv/.env", Dependency),
        ] {
            assert_eq!(PathClass::by_name(&RelPath::new(path).unwrap()), class, "{path}");
        }
    }
}
