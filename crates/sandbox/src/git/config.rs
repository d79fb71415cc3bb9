//! Reads settings from a repository's config, line by line.

use toprope_types::{Base, RelPath};

/// The most that is read of a config.
pub(crate) const MAX_CONFIG_BYTES: u64 = 1 << 20;

/// The config file of the repository that starts at a top folder.
pub(crate) fn config_in(top: &RelPath) -> Option<RelPath> {
    top.join(if matches!(top.base(), Base::Git(_)) { "config" } else { ".git/config" }).ok()
}

/// The lines of a config file that can hold a password.
pub(crate) fn credentials(config: &str) -> String {
    let has_password = |line: &str| {
        line.split("://")
            .nth(1)
            .and_then(|rest| rest.split_once('@'))
            .is_some_and(|(user, _)| user.contains(':') || user.len() > 16)
    };
    let lines = config
        .lines()
        .filter(|line| has_password(line) || line.to_ascii_lowercase().contains("extraheader"));
    lines.map(|line| format!("{line}\n{}\n", line.replace(['@', '/'], " "))).collect()
}

/// The first of [`settings`].
pub(super) fn setting<'c>(config: &'c str, name: &str) -> Option<&'c str> {
    settings(config, name).next()
}

/// Every value that a git config gives to the key `name`, in any section.
pub(crate) fn settings<'c>(config: &'c str, name: &str) -> impl Iterator<Item = &'c str> {
    config
        .lines()
        .filter_map(|line| line.split_once('='))
        .filter(move |(key, _)| key.trim().eq_ignore_ascii_case(name))
        .map(|(_, value)| value.trim().trim_matches('"'))
}
