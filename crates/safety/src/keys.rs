//! Keys that their format gives away.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use aho_corasick::AhoCorasick;
use regex::{Captures, Regex};
use toprope_types::Secrets;

use crate::matching::among;

/// What a key is, what it can start with, and what follows that.
const FORMATS: &[(&str, &[&str], &str)] = &[
    ("an AWS access key", &["AKIA", "ASIA"], "[A-Z0-9]{16}"),
    (
        "an AWS secret key",
        &["aws_secret_access_key", "AWS_SECRET_ACCESS_KEY"],
        r#"["']? *[=:] *["']?[A-Za-z0-9/+]{40}"#,
    ),
    ("a GitHub token", &["ghp_", "gho_", "ghu_", "ghs_", "ghr_"], "[A-Za-z0-9]{30,}"),
    ("a GitHub token", &["github_pat_"], "[A-Za-z0-9_]{50,}"),
    ("a GitLab token", &["glpat-"], "[A-Za-z0-9_-]{20,}"),
    (
        "a model provider's key",
        &["sk-"],
        "(?:(?:ant|proj|svcacct|admin|or)-[A-Za-z0-9_-]{32,}|[A-Za-z0-9]{32,})",
    ),
    ("a Groq key", &["gsk_"], "[A-Za-z0-9]{48,}"),
    ("a Hugging Face token", &["hf_"], "[A-Za-z0-9]{34}"),
    ("a Google key", &["AIza"], "[A-Za-z0-9_-]{35}"),
    ("a Google client secret", &["GOCSPX-"], "[A-Za-z0-9_-]{28}"),
    ("an Azure storage key", &["AccountKey="], "[A-Za-z0-9/+]{86}=="),
    ("a Slack token", &["xoxb-", "xoxp-", "xoxa-", "xoxs-", "xapp-"], "[0-9]+-[A-Za-z0-9-]{16,}"),
    ("a Slack webhook", &["hooks.slack.com/services/"], "T[A-Z0-9]+/B[A-Z0-9]+/[A-Za-z0-9]{20,}"),
    ("a Stripe key", &["sk_live_", "rk_live_"], "[A-Za-z0-9]{20,}"),
    ("a SendGrid key", &["SG."], r"[A-Za-z0-9_-]{22}\.[A-Za-z0-9_-]{43}"),
    ("an npm token", &["npm_"], "[A-Za-z0-9]{36}"),
    ("a PyPI token", &["pypi-AgE"], "[A-Za-z0-9_-]{50,}"),
    ("a Docker token", &["dckr_pat_"], "[A-Za-z0-9_-]{27,}"),
    ("a DigitalOcean token", &["dop_v1_"], "[a-f0-9]{64}"),
    ("a Vault token", &["hvs."], "[A-Za-z0-9_-]{90,}"),
    ("an age key", &["AGE-SECRET-KEY-1"], "[A-Z0-9]{58}"),
    (
        "a private key",
        &["-----BEGIN "],
        // Between its lines may be quotes and a plus, or the line numbers and the paths of a listing.
        r"[A-Z ]*PRIVATE KEY(?: BLOCK)?-----(?:(?:\s|\\n)+[A-Za-z0-9/+]{16,}|[[:ascii:]]{0,120}?[A-Za-z0-9/+]{40,})(?:[[:ascii:]]{0,120}?[A-Za-z0-9/+]{40,})*(?:[[:ascii:]]{0,200}?-----END [A-Z ]+-----)?",
    ),
];

/// A key in a text.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Key {
    /// What it is, such as "a GitHub token".
    pub kind: &'static str,
    /// Its bytes in the text.
    pub range: Range<usize>,
}

/// Finds the starts. A format's pattern is compiled only once its start has been seen.
static STARTS: LazyLock<Option<AhoCorasick>> =
    LazyLock::new(|| AhoCorasick::new(FORMATS.iter().flat_map(|(_, starts, _)| *starts)).ok());

static PATTERNS: [OnceLock<Option<Regex>>; FORMATS.len()] =
    [const { OnceLock::new() }; FORMATS.len()];

/// The keys of known formats in `text`, in order. A placeholder such as `ghp_xxxx…` is none.
pub fn find_keys(text: &str) -> impl Iterator<Item = Key> {
    let mut searched = 0;
    STARTS.iter().flat_map(move |starts| starts.find_iter(text)).filter_map(move |start| {
        let is_in_word = text[..start.start()].ends_with(|c: char| c.is_ascii_alphanumeric())
            && !text[..start.start()].ends_with("\\n");
        if is_in_word || start.start() < searched {
            return None;
        }
        let format =
            FORMATS.iter().position(|(_, starts, _)| starts.contains(&&text[start.range()]))?;
        let (kind, _, rest) = FORMATS[format];
        let pattern = PATTERNS[format].get_or_init(|| Regex::new(&format!("^{rest}")).ok());
        let window = &text[start.end()..text.floor_char_boundary(start.end() + 16_384)];
        let body = pattern.as_ref()?.find(window)?.as_str();
        searched = start.end() + body.len();
        let goes_on = text[searched..].starts_with(|c: char| c.is_ascii_alphanumeric());
        (!goes_on && !is_placeholder(body)).then(|| Key { kind, range: start.start()..searched })
    })
}

fn is_placeholder(body: &str) -> bool {
    let lower = body.to_ascii_lowercase();
    ["example", "xxxxxxxx", "placeholder", "your-", "your_"].iter().any(|word| lower.contains(word))
}

/// The last lines of a private key, as a listing that starts within it has them.
static KEY_END: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"(?:[A-Za-z0-9/+]{60,}[[:ascii:]]{0,200}?)+-----END [A-Z ]*PRIVATE KEY").ok()
});

/// The Base64 of a private key: a long run, one with its padding, or the last one before the end line. A
/// plus that starts a line may be a diff's.
static KEY_LINE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let last = r#"[A-Za-z0-9/][A-Za-z0-9/+]*=*((?:\\[nr]|[\s"'+,;:0-9-])*-----END )"#;
    Regex::new(&format!(r"(?m)(^\+|\\n)?(?:[A-Za-z0-9/+]{{16,}}=*|[A-Za-z0-9/+]+=+\B|{last})")).ok()
});

/// `text` with [`Secrets::MARK`] for each key, and for the end of one. Of a private key only the
/// Base64 goes, so that no line between its first and its last is hidden from an approver.
pub fn mask_keys(text: &str) -> Cow<'_, str> {
    let masked = mask_whole_keys(text);
    match masked.contains("PRIVATE KEY").then(|| KEY_END.as_ref()).flatten() {
        Some(end) if end.is_match(&masked) => end
            .replace_all(&masked, |found: &Captures<'_>| mask_lines(&found[0]))
            .into_owned()
            .into(),
        _ => masked,
    }
}

fn mask_lines(key: &str) -> String {
    let kept = format!("${{1}}{}${{2}}", Secrets::MARK);
    KEY_LINE.as_ref().map_or(Secrets::MARK.into(), |line| line.replace_all(key, kept).into())
}

fn mask_whole_keys(text: &str) -> Cow<'_, str> {
    let (mut masked, mut done) = (String::new(), 0);
    for Key { range, .. } in find_keys(text) {
        let key = &text[range.clone()];
        let mark = if key.starts_with("-----") { &mask_lines(key) } else { Secrets::MARK };
        masked.extend([&text[done..range.start], mark]);
        done = range.end;
    }
    if done == 0 { text.into() } else { (masked + &text[done..]).into() }
}

/// Whether a variable of this name is likely to hold a key.
pub fn is_named_like_key(name: &str) -> bool {
    const KEYS: &str = "TOKEN SECRET PASSWORD PASSWD PASS KEY APIKEY PAT CREDENTIALS PGPASSWORD";
    let name = name.to_ascii_uppercase();
    let is_path = name.rsplit('_').next().is_some_and(|last| among(last, "DIR PATH FILE ROOT"));
    !is_path && name.split('_').any(|part| among(part, KEYS)) || name == "DATABASE_URL"
}
