//! Which parts of a hidden file, or of the environment, are secret.
//!
//! A secret is removed from all output, so taking a common word for one would cost the model its
//! view of the code.

/// Shorter text would match by chance.
pub(super) const MIN_LENGTH: usize = 4;

/// A word of a name that ends in one of these makes it a key's: `PGPASSWORD`, `authToken`.
const KEY_ENDINGS: &[&str] = &[
    "KEY",
    "KEYS",
    "TOKEN",
    "SECRET",
    "PASSWORD",
    "PASSWD",
    "PASSPHRASE",
    "CREDENTIAL",
    "CREDENTIALS",
];
/// So does a word that is one of these.
const KEY_WORDS: &[&str] = &[
    "AUTH",
    "AUTHORIZATION",
    "COOKIE",
    "DSN",
    "PASS",
    "PAT",
    "PIN",
    "PW",
    "PWD",
    "SALT",
    "WEBHOOK",
];

/// A name with one of these words at its end is about a key or a place, and holds none.
const PLAIN_ENDINGS: &[&str] = &[
    "DIR", "DOMAIN", "ENV", "FILE", "HEADER", "MODE", "MODULE", "NAME", "PATH", "PREFIX",
    "PROVIDER", "SOCK", "TTL", "TYPE",
];
/// The same for its first word.
const PLAIN_STARTS: &[&str] =
    &["CACHE", "ENABLE", "FOREIGN", "MAX", "MIN", "PRIMARY", "SORT", "USE"];

/// Settings and stand-ins, whatever they are the value of.
const COMMON: &[&str] = &[
    "secret",
    "password",
    "postgres",
    "example",
    "changeme",
    "default",
    "bearer",
    "development",
    "production",
];

/// A file with this few lines may be nothing but a password.
const FEW_LINES: usize = 3;

/// The secrets in a variable: its whole value if its name says so, and the password in a URL.
pub(super) fn in_variable<'t>((name, value): (&str, &'t str)) -> Vec<&'t str> {
    let is_place = value.starts_with('/')
        && (name.ends_with("PWD") || value.matches('/').count() > 1 && !value.contains(['+', '=']));
    let is_key = names_a_key(name) && may_be_a_key(value) && !is_place;
    is_key.then_some(value).into_iter().chain(password_in_url(value)).collect()
}

/// The secret values in a hidden file. With `takes_unusual`, also those that only may be secret.
pub(super) fn values(file: &str, takes_unusual: bool) -> Vec<String> {
    let is_short = lines(file).nth(FEW_LINES).is_none();
    let (mut found, mut rest) = (Vec::new(), file);
    while !rest.is_empty() {
        let from_here = rest.trim_start_matches(['#', ' ', '\t']);
        let (line, after) = from_here.split_once(['\n', '\r']).unwrap_or((from_here, ""));
        rest = after;
        match assignment(from_here, line.len()) {
            Some((name, value)) => {
                let is_secret = names_a_key(name) && may_be_a_key(value)
                    || is_unusual(value) && !is_plain(name) && (takes_unusual || is_mixed(value));
                let unescaped = value
                    .replace("\\n", "\n")
                    .replace("\\\"", "\"")
                    .replace("\\\\", "\\")
                    .replace("\\$", "$");
                found.extend([value.to_owned(), unescaped].into_iter().filter(|_| is_secret));
            }
            None if is_short && !line.trim().contains(' ') && is_unusual(line.trim()) => {
                found.push(line.to_owned())
            }
            None => {}
        }
        found.extend(in_words(line).into_iter().map(str::to_owned));
    }
    found
}

/// JSON, `.netrc`, URLs and connection strings have several values in a line.
fn in_words(line: &str) -> Vec<&str> {
    let words = line.split(|c: char| c.is_whitespace() || "\"',;{}[]<>()\\?&".contains(c));
    let (mut found, mut previous) = (Vec::new(), "");
    for word in words.filter(|word| !matches!(*word, "" | ":" | "=")) {
        let (name, value) = word
            .trim_end_matches('=')
            .rsplit_once('=')
            .map_or(("", word), |(name, _)| (name, &word[name.len() + 1..]));
        let is_quoted = || line.contains(&format!("\"{previous}\""));
        let is_named = names_a_key(name)
            || previous == "password" && line.contains("login")
            || names_a_key(previous) && is_quoted();
        found.extend(
            (is_named && may_be_a_key(value) || is_random(value) && !is_plain(name))
                .then_some(value),
        );
        found.extend(password_in_url(word));
        previous = word;
    }
    found
}

/// The lines of a hidden file that are long enough not to match by chance.
pub(super) fn lines(file: &str) -> impl Iterator<Item = &str> {
    let lines = file.split(['\n', '\r']).map(str::trim);
    lines.filter(|line| line.len() >= 6 && line.contains(char::is_alphanumeric))
}

/// `NAME=value` or `name: value` at the start of `text`, whose first line has this `length`. A value
/// in quotes may go on after it.
fn assignment(text: &str, length: usize) -> Option<(&str, &str)> {
    const MAX_VALUE: usize = 16 << 10;
    let at = text[..length].find(['=', ':'])?;
    let (name, in_line) = (
        text[..at].trim_start_matches("export ").trim().trim_matches('"'),
        text[at + 1..length].trim(),
    );
    let onward =
        &text[at + 1..text.floor_char_boundary(length + MAX_VALUE)].trim_start_matches([' ', '\t']);
    let quoted = onward.chars().next().filter(|quote| "\"'`".contains(*quote)).and_then(|quote| {
        let (end, _) =
            onward.match_indices(quote).skip(1).find(|(end, _)| !onward[..*end].ends_with('\\'))?;
        Some(&onward[1..end])
    });
    let is_name = name.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c));
    let is_padding = in_line.chars().all(|c| c == '=') && name.len() >= 24 && !name.contains('_');
    let is_code = quoted.is_none() && text[..at].ends_with(' ') && in_line.ends_with([')', ']']);
    let value = quoted.unwrap_or_else(|| in_line.split(" #").next().unwrap_or(in_line).trim());
    (is_name && !is_padding && !is_code && !value.starts_with("//")).then_some((name, value))
}

fn words_of(name: &str) -> Vec<String> {
    name.split(['_', '-', '.', '=']).map(str::to_ascii_uppercase).collect()
}

fn is_plain(name: &str) -> bool {
    let words = words_of(name);
    words.last().is_some_and(|word| PLAIN_ENDINGS.contains(&word.as_str()))
        || words.first().is_some_and(|word| PLAIN_STARTS.contains(&word.as_str()))
}

pub(crate) fn names_a_key(name: &str) -> bool {
    let is_key = |word: &String| {
        KEY_WORDS.contains(&word.as_str()) || KEY_ENDINGS.iter().any(|end| word.ends_with(end))
    };
    words_of(name).iter().any(is_key) && !is_plain(name)
}

pub(super) fn may_be_a_key(value: &str) -> bool {
    (value.len() >= 6 || is_mixed(value))
        && !COMMON.iter().any(|common| common.eq_ignore_ascii_case(value))
}

/// Neither a plain word, nor a small number, nor this machine's address.
fn is_unusual(value: &str) -> bool {
    let is_local = ["localhost", "127.0.0.1", "0.0.0.0"].iter().any(|host| value.contains(host));
    let is_word = value.len() < 12 && value.chars().all(char::is_alphabetic);
    value.len() >= 8 && !is_word && (!is_local || value.contains('@'))
}

fn is_mixed(value: &str) -> bool {
    value.contains(char::is_numeric) && value.contains(char::is_alphabetic)
}

fn is_random(word: &str) -> bool {
    let is_encoded = word.chars().all(|c| c.is_ascii_alphanumeric() || "+/=_-.".contains(c));
    is_encoded && (word.len() >= 16 && is_mixed(word) || word.len() >= 40)
}

fn password_in_url(text: &str) -> Option<&str> {
    let authority = text.split_once("://")?.1.split('/').next()?;
    Some(authority.rsplit_once('@')?.0.split_once(':')?.1).filter(|password| may_be_a_key(password))
}
