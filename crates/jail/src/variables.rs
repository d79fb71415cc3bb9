//! The variables that a command gets: a few of the host's, and some of its own.

use std::path::Path;

use toprope_types::Environment;

use crate::git;
use crate::host::TOOLCHAIN_VARIABLES;
use crate::jail::Job;

/// Variables that say where the host's toolchains are, or which to use.
const HOST_VARIABLES: &[&str] =
    &["CARGO_HOME", "LOGNAME", "PYENV_VERSION", "RBENV_VERSION", "RUSTUP_TOOLCHAIN", "USER"];

/// Variables that hold in a container too.
const USER_VARIABLES: &[&str] = &[
    "GIT_AUTHOR_EMAIL",
    "GIT_AUTHOR_NAME",
    "GIT_COMMITTER_EMAIL",
    "GIT_COMMITTER_NAME",
    "LANG",
    "LC_ALL",
    "LC_CTYPE",
    "TZ",
];

/// Nobody is there to page, edit, answer or upgrade.
const FIXED_VARIABLES: &[(&str, &str)] = &[
    ("EDITOR", "false"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("NO_COLOR", "1"),
    ("PAGER", "cat"),
    ("PIP_DISABLE_PIP_VERSION_CHECK", "1"),
    ("TERM", "dumb"),
    ("npm_config_update_notifier", "false"),
];

/// Names and values. Of two with one name, the later counts.
pub(crate) type Variables = Vec<(String, String)>;

/// What every back end passes, for a command that finds its own folders at `home` and `tmp`.
pub(crate) fn common(Job { host, command, .. }: &Job<'_>, home: &Path, tmp: &Path) -> Variables {
    let names = USER_VARIABLES.iter().copied().chain(command.variables.iter().map(String::as_str));
    let places = [("HOME", home), ("TMPDIR", tmp), ("GIT_TRACE", &home.join(git::TRACE))]
        .map(|(name, path)| variable(name, path));
    [variables_of(FIXED_VARIABLES), passed(&host.environment, names), places.into()].concat()
}

/// What a command needs to find the host's toolchains.
#[cfg(target_os = "linux")]
pub(crate) fn for_toolchains(Job { host, .. }: &Job<'_>) -> Variables {
    let names = HOST_VARIABLES.iter().chain(TOOLCHAIN_VARIABLES).copied();
    let path = ("PATH".to_owned(), Vec::from_iter(host.search_path()).join(":"));
    [passed(&host.environment, names), vec![path]].concat()
}

fn passed<'n>(host: &Environment, names: impl Iterator<Item = &'n str>) -> Variables {
    names.filter_map(|name| Some((name.to_owned(), host.raw(name)?.to_owned()))).collect()
}

/// Whether commands get this variable of the host, or one of their own in its place.
pub(crate) fn is_given(name: &str) -> bool {
    let fixed = FIXED_VARIABLES.iter().map(|(name, _)| name);
    let given = [
        HOST_VARIABLES,
        TOOLCHAIN_VARIABLES,
        USER_VARIABLES,
        &["HOME", "OLDPWD", "PATH", "PWD", "SHELL", "SHLVL", "TMPDIR"],
    ];
    given.into_iter().flatten().chain(fixed).any(|given| *given == name)
}

pub(crate) fn variable(name: &str, path: &Path) -> (String, String) {
    (name.to_owned(), path.to_string_lossy().into_owned())
}

pub(crate) fn variables_of(table: &[(&str, &str)]) -> Variables {
    table.iter().map(|(name, value)| ((*name).to_owned(), (*value).to_owned())).collect()
}
