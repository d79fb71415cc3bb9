//! Commands given as a list of words, and the user's rules for them.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Which programs may be started directly, and with what arguments.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CommandRules {
    /// The programs, exactly as the first word has to spell them.
    pub allowed: BTreeSet<String>,
    /// Rules by program. Where one has several, all must hold.
    pub rules: Vec<(String, CommandRule)>,
}

/// What the arguments of one program may be.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct CommandRule {
    /// If set, the arguments must start with one of these: a word, or several such as `stash list`.
    pub subcommands: Option<Vec<String>>,
    /// If set, the most words after the program's name.
    pub max_args: Option<usize>,
    /// Text that the arguments, joined by spaces, may not hold.
    pub deny_substrings: Vec<String>,
}

/// The shell command that starts exactly these words.
pub fn quote<S: AsRef<str>>(words: impl IntoIterator<Item = S>) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-./:,+@%".contains(c);
    let quoted = words.into_iter().enumerate().map(|(index, word)| {
        let word = word.as_ref();
        let is_plain = |c| is_plain(c) || c == '=' && index > 0;
        match !word.is_empty() && word.chars().all(is_plain) {
            true => word.to_owned(),
            false => format!("'{}'", word.replace('\'', r"'\''")),
        }
    });
    quoted.collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    #[test]
    fn shell_syntax_in_a_word_stays_text() {
        let words = ["a=b", "--x=1", "", "it's", "$(id); *", "~"];
        assert_eq!(super::quote(words), r"'a=b' --x=1 '' 'it'\''s' '$(id); *' '~'");
    }
}
