//! The policy's word on a command or a file, with no workspace and nothing run.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::Value;
use toprope_config::{Error, read_text, whole_path};
use toprope_types::{Capability, Environment, Finding, Report, Verdict};
use toprope_validate::{Judgement, Policy};

use crate::Options;

/// The largest file that is read, be it source or a list of commands.
const MAX_BYTES: u64 = 64 << 20;

/// Judges commands and files from their text.
#[derive(Debug)]
pub struct Checker {
    policy: Policy,
}

/// What the policy says of one input.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Checked {
    /// The strictest verdict of any finding.
    pub verdict: Verdict,
    /// The findings, gravest first.
    pub findings: Vec<Finding>,
    /// What it would need besides `process_spawn`.
    pub capabilities: Vec<Capability>,
    /// The file, or the place of a command in its list.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input: Option<String>,
}

impl Checked {
    fn new(judgement: &Judgement, input: Option<String>) -> Self {
        Self {
            verdict: judgement.verdict(),
            findings: judgement.findings().to_vec(),
            capabilities: judgement.capabilities().collect(),
            input,
        }
    }

    /// Whether it would be stopped, or does not parse.
    pub fn fails(&self) -> bool {
        self.verdict >= Verdict::Ask || self.findings.iter().any(|finding| finding.rule == "syntax")
    }
}

impl Checker {
    /// Judges as a run with these options in `root` would. That folder need not exist.
    pub fn new(
        root: &Path,
        options: &Options,
        environment: &Environment,
    ) -> Result<Self, Box<Report>> {
        let policy = options.policy(&whole_path(root), environment)?;
        let added = options.add_dirs.iter().map(|folder| whole_path(folder));
        Ok(Self { policy: policy.added_folders(added.collect::<Vec<PathBuf>>()) })
    }

    /// A Bash command that starts in the root.
    pub fn command(&self, text: &str) -> Checked {
        Checked::new(&self.policy.inspect(Some(text), []), None)
    }

    /// Each command of a JSON Lines file whose objects have the field `command`.
    pub fn commands(&self, path: &Path) -> Result<Vec<Checked>, Error> {
        let text = read_text(path, MAX_BYTES)?;
        let lines = text.lines().flat_map(|line| line.split('\r'));
        let check = |(number, line): (usize, &str)| {
            let invalid = |cause: &dyn ToString| Error::File {
                path: path.to_owned(),
                problem: format!(
                    r#"line {number}: {}. Write one {{"command": "…"}} a line."#,
                    cause.to_string()
                ),
            };
            let object: Value = line.parse().map_err(|_| invalid(&"it is not JSON"))?;
            let command =
                object["command"].as_str().ok_or_else(|| invalid(&"it has no command"))?;
            let input = object["id"].as_str().map_or_else(|| format!("line {number}"), Into::into);
            Ok(Checked { input: Some(input), ..self.command(command) })
        };
        (1..).zip(lines).filter(|(_, line)| !line.trim().is_empty()).map(check).collect()
    }

    /// A source file, as if it were about to run. In Markdown, each fenced block is.
    pub fn file(&self, path: &Path) -> Result<Checked, Error> {
        let judgement = self.policy.check_file(&whole_path(path), &read_text(path, MAX_BYTES)?);
        Ok(Checked::new(&judgement, Some(path.display().to_string())))
    }
}
