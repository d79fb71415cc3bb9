//! Says when the sandbox is the likely reason that a command failed, and which setting lifts it.

mod network;
mod paths;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use toprope_sandbox::{Site, Staging};
use toprope_types::{Backend, excerpt};

use crate::jail::Job;
use crate::{End, variables};

/// What an overlay in a user namespace says to a write to a file whose owner it cannot name.
pub(crate) const OVERFLOW: &str = "Value too large for defined data type";

const NO_VARIABLE: &[&str] = &[
    "unbound",
    "not set",
    "missing",
    "required",
    "keyerror",
    "notpresent",
    "undefined",
    "not defined",
];

/// A command that has ended.
struct Case<'a> {
    backend: Backend,
    job: &'a Job<'a>,
    end: End,
    text: String,
    output: &'a str,
}

pub(crate) fn explain(backend: Backend, job: &Job<'_>, end: End, output: &str) -> Vec<String> {
    let case = Case { backend, job, end, text: job.command.text(), output };
    let mut hints = Vec::from_iter(
        [case.masked(), case.unset_variable(), case.held_variable()].into_iter().flatten(),
    );
    if backend != Backend::None {
        let path = paths::withheld(&case).or_else(|| case.closed_by_landlock());
        hints.extend(
            [
                network::explain(&case),
                path,
                case.other_owner(),
                case.git_outside(),
                case.not_in_image(),
            ]
            .into_iter()
            .flatten(),
        );
    }
    hints
}

/// `phrases` are in lower case.
fn says(text: &str, phrases: &[&str]) -> bool {
    let text = text.to_lowercase();
    phrases.iter().any(|phrase| text.contains(phrase))
}

impl Case<'_> {
    fn has_failed(&self) -> bool {
        matches!(self.end, End::Exited(1..) | End::Signalled(_))
    }

    /// Its output, if it failed.
    fn complaint(&self) -> &str {
        if self.has_failed() { self.output } else { "" }
    }

    /// The words of the command and of its complaint.
    fn words(&self, is_between: impl Fn(char) -> bool) -> BTreeSet<&str> {
        [&self.text, self.complaint()]
            .into_iter()
            .flat_map(|text| text.split(&is_between))
            .collect()
    }

    /// Those that could name a variable, if it failed.
    fn identifiers(&self) -> impl Iterator<Item = &str> {
        let words = self.words(|c| !c.is_alphanumeric() && c != '_');
        words.into_iter().filter(|word| word.len() >= 3 && self.has_failed())
    }

    /// A masked path that is named, or that sets a variable which is.
    fn masked(&self) -> Option<String> {
        let site = Some(self.job.site).filter(|site| site.staging != Staging::InPlace)?;
        let words = self.words(|c| c.is_whitespace() || "/'\"`=:;,<>|&()[]".contains(c));
        let wants_settings = self
            .identifiers()
            .any(|name| site.secrets.sets(name) || name.eq_ignore_ascii_case("dotenv"));
        let find = |is_it: &dyn Fn(&str) -> bool| {
            let mut may_be_exposed = site.masked.iter().filter(|path| !site.private.contains(path));
            may_be_exposed
                .find(|path| path.file_name().and_then(|name| name.to_str()).is_some_and(is_it))
        };
        let path = find(&|name| words.contains(name))
            .or_else(|| find(&|name| wants_settings && name.starts_with(".env")))?;
        let name = names(site, [path]);
        Some(format!(
            "{name} is hidden, so in the sandbox it is empty and cannot be changed. The user can let \
             commands read it with `--expose {name}`."
        ))
    }

    fn unset_variable(&self) -> Option<String> {
        let name = self
            .job
            .command
            .variables
            .iter()
            .find(|name| self.job.host.environment.raw(name).is_none())?;
        Some(format!("The host has no variable {}.", excerpt(name, 64)))
    }

    fn held_variable(&self) -> Option<String> {
        let Job { host, command, .. } = self.job;
        let is_given = |name: &str| {
            variables::is_given(name)
                || command.network.is_some() && crate::network::is_given(name)
                || command.variables.iter().any(|given| given == name)
        };
        let is_held = |name: &&str| host.environment.raw(name).is_some() && !is_given(name);
        let is_missed = |name: &&str| {
            self.text.replace("${", "$").contains(&format!("${name}"))
                || self.output.lines().any(|line| line.contains(name) && says(line, NO_VARIABLE))
        };
        let name = self.identifiers().filter(is_held).find(is_missed)?;
        Some(format!(
            "The sandbox does not pass the host's variable {name}. To get it, name it in `env` (for \
             exec, `--env {name}`)."
        ))
    }

    fn closed_by_landlock(&self) -> Option<String> {
        let hint = "The sandbox landlock closes /tmp (use $TMPDIR) and has no pseudo-terminals. \
                    `--sandbox container` has both.";
        (self.backend == Backend::Landlock
            && says(self.complaint(), &["permission denied", "out of pty"]))
        .then(|| hint.to_owned())
    }

    fn other_owner(&self) -> Option<String> {
        let hint = "The sandbox's overlay cannot change a file of another owner or group. Later \
                    commands of this run can, as can all with `--copy-workspace`.";
        (self.job.site.staging == Staging::Overlay && self.complaint().contains(OVERFLOW))
            .then(|| hint.to_owned())
    }

    #[expect(clippy::disallowed_methods, reason = "processes: checks whether the host has a path")]
    fn git_outside(&self) -> Option<String> {
        let root = self
            .job
            .site
            .folders
            .first()
            .filter(|_| says(self.complaint(), &["not a git repository"]))?;
        let top = root.path.ancestors().find(|above| above.join(".git").exists())?.display();
        Some(format!(
            "Git's folder lies outside the sandbox. Run toprope with `--root {top}`, and add a \
             separate git folder with `--add-dir`."
        ))
    }

    fn not_in_image(&self) -> Option<String> {
        let hint = "The sandbox is a container, which has only the programs of its image. `--image` \
                    picks another.";
        (self.backend == Backend::Container && self.end == End::Exited(127))
            .then(|| hint.to_owned())
    }
}

/// The first few of `paths`, from the workspace root where they lie in it.
pub(crate) fn names<'p>(site: &Site, paths: impl IntoIterator<Item = &'p PathBuf>) -> String {
    const MOST: usize = 10;
    let root = site.folders.first().map_or(Path::new(""), |folder| &folder.path);
    let names: Vec<_> = paths
        .into_iter()
        .map(|path| path.strip_prefix(root).unwrap_or(path).display().to_string())
        .collect();
    match names.len().checked_sub(MOST + 1) {
        Some(more) => format!("{} and {} more", names[..MOST].join(", "), more + 1),
        None => names.join(", "),
    }
}
