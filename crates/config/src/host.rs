//! What the host tells of the user: the environment, the account, and where toprope's folders are.

use std::path::{Path, PathBuf};

use toprope_types::{Environment, Person};

use crate::{Error, absolute};

/// This process's environment, without the variables that are not UTF-8.
#[expect(clippy::disallowed_methods, reason = "environment: read once, here")]
pub fn environment() -> Environment {
    let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
        name.into_string().ok().zip(value.into_string().ok())
    };
    std::env::vars_os().filter_map(text).collect()
}

/// Where stages and undo records go: `$XDG_STATE_HOME/toprope`.
pub fn state_dir(environment: &Environment) -> Result<PathBuf, Error> {
    own_folder(environment, "XDG_STATE_HOME", ".local/state").ok_or(Error::NoStateFolder)
}

/// The database of runs: the one that was `given`, or `state.db` in the [`state_dir`].
pub fn state_db(environment: &Environment, given: Option<&Path>) -> Result<PathBuf, Error> {
    given.map_or_else(|| Ok(state_dir(environment)?.join("state.db")), |path| Ok(absolute(path)))
}

/// Who runs this process: `USER`, or else the account's name.
pub fn person(environment: &Environment) -> Person {
    let (mut person, uid) = (Person::default(), nix::unistd::getuid());
    let account = || Some(nix::unistd::User::from_uid(uid).ok()??.name);
    let name = environment.get("USER").map(str::to_owned).or_else(account);
    (person.by, person.uid) = (name.unwrap_or_else(|| format!("user {uid}")), Some(uid.as_raw()));
    person
}

/// Where the user's own settings and skills are: `$XDG_CONFIG_HOME/toprope`, if there is such a place.
pub fn config_dir(environment: &Environment) -> Option<PathBuf> {
    own_folder(environment, "XDG_CONFIG_HOME", ".config")
}

/// Where the index and other caches go: `$XDG_CACHE_HOME/toprope`, if there is such a place.
pub fn cache_dir(environment: &Environment) -> Option<PathBuf> {
    own_folder(environment, "XDG_CACHE_HOME", ".cache")
}

fn own_folder(environment: &Environment, variable: &str, below_home: &str) -> Option<PathBuf> {
    Some(
        environment
            .path(variable)
            .or_else(|| Some(environment.home()?.join(below_home)))?
            .join("toprope"),
    )
}
