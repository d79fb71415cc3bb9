//! A list of words as a command for the shell.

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
