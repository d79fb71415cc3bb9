//! Which parts of a hidden file, or of the environment, are secret.
//!
//! Each is removed from all output, so a common word that were taken for one would cost the model
//! its view of the code.

/// Shorter text would match by chance.
pub(super) const MIN_LENGTH: usize = 4;

const KEY_NAMES: &[&str] =
    &["KEY", "TOKEN", "SECRET", "PASS", "CREDENTIAL", "PRIVATE", "SALT", "COOKIE"];
const KEY_WORDS: &[&str] = &["AUTH", "AUTHORIZATION", "PAT", "PW", "DSN", "WEBHOOK"];

/// Settings and stand-ins, whatever they are the value of.
const COMMON: &[&str] = &[
    "true", "false", "none", "null", "test", "local", "root", "admin", "user", "secret",
    "password", "postgres", "mysql", "redis", "example", "changeme", "dummy", "default", "token",
    "bearer",
];

/// A file with this few lines may be nothing but a password.
const FEW_LINES: usize = 3;

pub(super) fn in_variable<'t>((name, value): (&str, &'t str)) -> Vec<&'t str> {
    let is_place =
        value.starts_with('/') && value.matches('/').count() > 1 && !value.contains(['+', '=']);
    let is_key = names_a_key(name) && value.len() >= 6 && !is_place && !is_common(value);
    is_key.then_some(value).into_iter().chain(password_in_url(value)).collect()
}

pub(super) fn values(file: &str) -> Vec<&str> {
    let is_short = lines(file).nth(FEW_LINES).is_none();
    let mut found = Vec::new();
    for line in file.split(['\n', '\r']).map(str::trim) {
        let line = line.trim_start_matches(['#', ' ']);
        match assignment(line) {
            Some((name, value)) if names_a_key(name) || is_unusual(value) => {
                found.extend(value.split("\\n").filter(|part| !is_common(part)));
            }
            None if is_short && !line.contains(' ') && is_unusual(line) => found.push(line),
            _ => {}
        }
        // JSON, `.netrc` and the like have several values in a line.
        let words = line.split(|c: char| c.is_whitespace() || "\"',;{}[]<>()\\".contains(c));
        let mut previous = "";
        for word in words.filter(|word| !matches!(*word, "" | ":" | "=")) {
            let is_named = previous == "password"
                || names_a_key(previous) && line.contains(&format!("\"{previous}\""));
            let bare = assignment(word).map_or(word, |(_, value)| value);
            found.extend((is_named && !is_common(word) || is_random(bare)).then_some(bare));
            found.extend(password_in_url(word));
            previous = word;
        }
    }
    found
}

pub(super) fn lines(file: &str) -> impl Iterator<Item = &str> {
    let lines = file.split(['\n', '\r']).map(str::trim);
    lines.filter(|line| line.len() >= 6 && line.contains(char::is_alphanumeric))
}

/// `NAME=value` or `name: value`, without quotes or a comment.
fn assignment(line: &str) -> Option<(&str, &str)> {
    let (name, value) = line.trim_start_matches("export ").split_once(['=', ':'])?;
    let (name, value) = (name.trim().trim_matches('"'), value.trim());
    let is_name = name.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c));
    let value = match value.strip_prefix(['"', '\'', '`']) {
        Some(quoted) => quoted.rsplit_once(&value[..1]).map_or(quoted, |(inside, _)| inside),
        None => value.split(" #").next().unwrap_or(value).trim(),
    };
    let is_padding = value.chars().all(|c| c == '=') && name.len() >= 24 && !name.contains('_');
    (is_name && !is_padding && !value.starts_with("//")).then_some((name, value))
}

fn names_a_key(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    KEY_NAMES.iter().any(|part| name.contains(part))
        || name.split(['_', '-', '.']).any(|word| KEY_WORDS.contains(&word))
}

fn is_common(value: &str) -> bool {
    COMMON.iter().any(|common| common.eq_ignore_ascii_case(value))
}

/// Neither a plain word, nor a small number, nor this machine's address.
fn is_unusual(value: &str) -> bool {
    let is_local = ["localhost", "127.0.0.1", "0.0.0.0"].iter().any(|host| value.contains(host));
    let is_word = value.len() < 12 && value.chars().all(char::is_alphabetic);
    value.len() >= 8 && !is_word && (!is_local || value.contains('@'))
}

fn is_random(word: &str) -> bool {
    let is_encoded = word.chars().all(|c| c.is_ascii_alphanumeric() || "+/=_-.".contains(c));
    let is_mixed = word.contains(char::is_numeric) && word.contains(char::is_alphabetic);
    is_encoded && (word.len() >= 16 && is_mixed || word.len() >= 40)
}

fn password_in_url(text: &str) -> Option<&str> {
    let authority = text.split_once("://")?.1.split('/').next()?;
    let password = authority.rsplit_once('@')?.0.split_once(':')?.1;
    (!is_common(password)).then_some(password)
}
