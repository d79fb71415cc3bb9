//! A first `toprope.toml`.
#![expect(clippy::disallowed_methods, reason = "environment: the workspace's own settings file")]

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::load::WORKSPACE_FILE;
use crate::{Error, file};

/// Files that must all exist, text that the first must hold, and the test command that they mean.
/// The first row that fits wins.
const PROJECTS: &[(&[&str], &str, &str)] = &[
    (&["Cargo.toml"], "", "cargo test"),
    (&["go.mod"], "", "go test ./..."),
    (&["pom.xml", "mvnw"], "", "./mvnw --offline test"),
    (&["pom.xml"], "", "mvn --offline test"),
    (&["gradlew"], "", "./gradlew --offline test"),
    (&["build.gradle"], "", "gradle --offline test"),
    (&["build.gradle.kts"], "", "gradle --offline test"),
    (&["package.json", "pnpm-lock.yaml"], NPM_TEST, "pnpm test"),
    (&["package.json", "yarn.lock"], NPM_TEST, "yarn test"),
    (&["package.json", "bun.lock"], NPM_TEST, "bun run test"),
    (&["package.json"], NPM_TEST, "npm test"),
    (&["deno.json"], "", "deno test"),
    (&["pyproject.toml", "uv.lock"], "", "uv run --offline pytest"),
    (&["pyproject.toml", "poetry.lock"], "", "poetry run pytest"),
    (&["manage.py"], "django", "python3 manage.py test"),
    (&["pyproject.toml"], "", "pytest"),
    (&["pytest.ini"], "", "pytest"),
    (&["setup.py"], "", "pytest"),
    (&["conftest.py"], "", "pytest"),
    (&["Gemfile", "spec"], "", "bundle exec rspec"),
    (&["Gemfile", "Rakefile"], "", "bundle exec rake test"),
    (&["mix.exs"], "", "mix test"),
    (&["composer.json"], "phpunit", "vendor/bin/phpunit"),
    (&["Makefile"], "\ntest:", "make test"),
    (&["Makefile"], "\ncheck:", "make check"),
    (&["requirements.txt"], "", "pytest"),
];

const NPM_TEST: &str = "\"test\"";

/// What `npm init` gives as the test script, which always fails.
const NPM_PLACEHOLDER: &str = "no test specified";

/// The file that [`init`] wrote.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Started {
    /// Where it is.
    pub path: PathBuf,
    /// The project's test command, if one was found.
    pub verify: Option<String>,
}

/// Writes a commented `toprope.toml` with the project's test command. One that exists is left alone.
pub fn init(root: &Path) -> Result<Started, Error> {
    let (path, verify) = (root.join(WORKSPACE_FILE), test_command(root));
    let line =
        verify.map_or("# verify = \"make test\"".to_owned(), |it| format!("verify = {it:?}"));
    let text = include_str!("init.toml").replace("{verify}", &line);
    let written = File::create_new(&path).and_then(|mut file| {
        file.write_all(text.as_bytes()).inspect_err(|_| _ = fs::remove_file(&path))
    });
    let problem = match written {
        Ok(()) => return Ok(Started { path, verify: verify.map(str::to_owned) }),
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            "it exists already, and is left as it is. Edit it, or move it away first.".to_owned()
        }
        Err(error) => format!("cannot write it: {error}. Check --root."),
    };
    Err(Error::File { path, problem })
}

fn test_command(root: &Path) -> Option<&'static str> {
    let holds = |name: &str, wanted: &str| {
        let text = file::read_if_present(&root.join(name)).ok().flatten().unwrap_or_default();
        format!("\n{text}").contains(wanted) && !text.contains(NPM_PLACEHOLDER)
    };
    let fits = |(names, wanted, _): &&(&[&str], &str, &str)| {
        names.iter().all(|name| root.join(name).exists())
            && (wanted.is_empty() || holds(names[0], wanted))
    };
    let has_python_tests = || {
        let entries = [".", "tests"].into_iter().flat_map(|folder| fs::read_dir(root.join(folder)));
        entries.flatten().flatten().any(|entry| {
            let name = entry.file_name().to_string_lossy().into_owned();
            name.starts_with("test_") && name.ends_with(".py")
        })
    };
    let known = PROJECTS.iter().find(fits).map(|(.., command)| *command);
    known.or_else(|| has_python_tests().then_some("pytest"))
}
