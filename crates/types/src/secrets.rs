//! Text that must not be shown, and its removal from output.

mod find;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;
use std::ops::Bound;
use std::sync::OnceLock;

use aho_corasick::AhoCorasick;

pub(crate) use self::find::names_a_key;
use crate::Environment;

/// Longer secrets are held in pieces of this length.
const MAX_LENGTH: usize = 1024;

/// The values of hidden files and the host's keys. Only their exact text is recognized.
#[derive(Clone, Default)]
pub struct Secrets {
    /// Each text, none with a line break.
    texts: BTreeSet<Vec<u8>>,
    matcher: OnceLock<Option<AhoCorasick>>,
}

impl Secrets {
    /// What stands in the place of a secret.
    pub const MARK: &str = "[redacted]";

    /// Adds the variables that are known to be keys or whose names say so, and the passwords in URLs.
    pub fn add_environment(&mut self, environment: &Environment) {
        let known = environment.key_values().filter(|value| find::may_be_a_key(value));
        environment
            .iter()
            .chain(environment.settings())
            .flat_map(find::in_variable)
            .chain(known)
            .for_each(|value| self.add(value));
    }

    /// Adds the values in a hidden file whose names or looks say that they are secret.
    pub fn add_values(&mut self, file: &str) {
        find::values(file, false).iter().for_each(|value| self.add(value));
    }

    /// Adds all but its common values, such as `true` or `3000`: for a file that commands can read.
    pub fn add_all_values(&mut self, file: &str) {
        find::values(file, true).iter().for_each(|value| self.add(value));
    }

    /// Adds a hidden file's whole lines, which hides the common values too where it is printed.
    pub fn add_lines(&mut self, file: &str) {
        find::lines(file).for_each(|line| self.add(line));
    }

    fn add(&mut self, text: &str) {
        for line in text.split(['\n', '\r']).map(str::trim) {
            let mut rest = line;
            while !rest.is_empty() {
                // A short last piece would match by chance, so it stays with the one before.
                let length = if rest.len() < 2 * MAX_LENGTH { rest.len() } else { MAX_LENGTH };
                let (piece, after) = rest.split_at(rest.floor_char_boundary(length));
                if piece.len() >= find::MIN_LENGTH && self.texts.insert(piece.into()) {
                    self.matcher.take();
                }
                rest = after;
            }
        }
    }

    /// Whether one of the lines that were added gives the variable `name` a value.
    pub fn sets(&self, name: &str) -> bool {
        ["", "export "].map(|start| format!("{start}{name}=").into_bytes()).into_iter().any(
            |start| {
                self.texts
                    .range(start.clone()..)
                    .next()
                    .is_some_and(|line| line.starts_with(&start))
            },
        )
    }

    /// `text` with [`Self::MARK`] for each secret.
    pub fn redact<'t>(&self, text: &'t str) -> Cow<'t, str> {
        match self.redact_bytes(text.as_bytes()) {
            Cow::Borrowed(_) => text.into(),
            Cow::Owned(bytes) => String::from_utf8_lossy(&bytes).into_owned().into(),
        }
    }

    /// The same for output that need not be text. Secrets that overlap get one mark.
    pub fn redact_bytes<'t>(&self, bytes: &'t [u8]) -> Cow<'t, [u8]> {
        if self.texts.is_empty() || bytes.is_empty() {
            return bytes.into();
        }
        let Some(matcher) = self.matcher.get_or_init(|| AhoCorasick::new(&self.texts).ok()) else {
            return Self::MARK.as_bytes().to_vec().into();
        };
        let mut spans: Vec<_> =
            matcher.find_overlapping_iter(bytes).map(|one| one.range()).collect();
        if spans.is_empty() {
            return bytes.into();
        }
        spans.sort_by_key(|span| span.start);
        let (mut clean, mut done) = (Vec::new(), 0);
        for span in spans {
            if span.start >= done {
                clean.extend([&bytes[done..span.start], Self::MARK.as_bytes()].concat());
            }
            done = done.max(span.end);
        }
        [&clean, &bytes[done..]].concat().into()
    }

    /// How much of `bytes` comes before what may be the start of a secret that goes on after them.
    pub fn settled(&self, bytes: &[u8]) -> usize {
        let starts_one = |at: &usize| {
            let tail = &bytes[*at..];
            let mut later = self.texts.range::<[u8], _>((Bound::Excluded(tail), Bound::Unbounded));
            later.next().is_some_and(|text| text.starts_with(tail))
        };
        let mut places = bytes.len().saturating_sub(2 * MAX_LENGTH)..bytes.len();
        let mut end = places.find(starts_one).unwrap_or(bytes.len());
        // Nor may the cut go through a whole secret that overlaps that one.
        let crosses = |end: usize, text: &[u8]| {
            (end.saturating_sub(text.len() - 1)..end).find(|at| bytes[*at..].starts_with(text))
        };
        while let Some(start) =
            self.texts.iter().filter(|_| end < bytes.len()).find_map(|text| crosses(end, text))
        {
            end = start;
        }
        end
    }

    /// How much at the start of `bytes` may be the end of a secret that began before them.
    pub fn remnant(&self, bytes: &[u8]) -> usize {
        let ending = |text: &Vec<u8>| {
            (1..text.len())
                .map(|at| &text[at..])
                .find(|end| bytes.starts_with(end))
                .map(<[u8]>::len)
        };
        self.texts.iter().filter_map(ending).max().unwrap_or(0)
    }
}

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Secrets({})", self.texts.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_found_in_the_usual_formats() {
        for (file, shown) in [
            ("API_KEY=c4nary\n", "c4nary"),
            ("export WORDS='two w0rds here' # note\r\n", "two w0rds here"),
            ("PIN=x\nDB_PASSWORD=swordfish # old\n", "swordfish"),
            ("URL=postgres://app:hunter2@db/app", "hunter2"),
            ("{\"a\": 1, \"token\": \"canary\"}", "canary"),
            ("db:\n  password: canary\n", "canary"),
            ("machine h login me password canary\n", "canary"),
            ("KEY=\"-----BEGIN\\nMIIEvQIBADANBgkq\\n\"", "MIIEvQIBADANBgkq"),
            (
                "-----BEGIN KEY-----\nMIIEvQIBADANBgkqhkiG9w0BAQEFAA==\n",
                "MIIEvQIBADANBgkqhkiG9w0BAQEFAA==",
            ),
            ("c4nary!!\n", "c4nary!!"),
            ("DB_PWD=hunter2", "hunter2"),
            ("PGPASSWORD=\"quoted\" # the \"real\" one", "quoted"),
            ("A_SECRET=\"with \\\"quotes\\\"\"", "with \"quotes\""),
            ("A_SECRET='first line\nsecond line'\nB=1", "second line"),
            ("DB=Server=localhost;Password=winter;User=sa", "winter"),
            ("DB=jdbc:pg://localhost/a?authToken=winter&b=c", "winter"),
        ] {
            let mut secrets = Secrets::default();
            secrets.add_values(file);
            assert_eq!(secrets.redact(&format!("<{shown}>")), "<[redacted]>", "{file}");
        }
    }

    #[test]
    fn common_values_are_hidden_only_in_their_line() {
        let file = "DEBUG=true\nPORT=3000\nMODE=development\nAPI=http://localhost:3000\n\
            USE_AUTH=false\nDB_PASSWORD=postgres\nMAX_TOKENS=4096\nCACHE_KEY_PREFIX=cached\n\
            APP_NAME=my-project\nKEYBOARD=dvorak\napi_key = settings.get()\n# Note: see \
            README.md\n";
        let mut secrets = Secrets::default();
        secrets.add_values(file);
        secrets.add_environment(&Environment::from_iter([
            ("PWD", "/work/application"),
            ("SSH_AUTH_SOCK", "/run/agent.sock"),
            ("GIT_AUTHOR_NAME", "Continuous Integration"),
            ("CI_JOB_TOKEN", "c4nary-token"),
        ]));
        let harmless = format!("{file} /work/application /run/agent.sock Continuous Integration");
        assert_eq!(secrets.redact(&harmless), harmless);
        secrets.add_lines(file);
        secrets.add_all_values("A=some-canary\nA_NAME=my-project");
        assert_eq!(secrets.redact("some-canary my-project"), "[redacted] my-project");
        assert_eq!(secrets.redact("3000 PORT=3000 c4nary-token"), "3000 [redacted] [redacted]");
    }

    #[test]
    fn no_cut_shows_part_of_a_secret() {
        let mut secrets = Secrets::default();
        secrets.add_values("A_KEY=12345678\nB_KEY=567890\n");
        let text = b"ab 1234567890 cd";
        for cut in 0..text.len() {
            let settled = secrets.settled(&text[..cut]);
            let pieces =
                [&text[..settled], &text[settled..]].map(|piece| secrets.redact_bytes(piece));
            assert_eq!(pieces.concat(), b"ab [redacted] cd", "{cut}");
        }
        assert_eq!(secrets.remnant(b"5678 x"), 4);
    }
}
