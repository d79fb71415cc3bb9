//! A note that namespaces have been tried and work, which spares later runs that trial.
//!
//! It is only ever a hint. Each command still builds its whole sandbox, or does not run.
#![expect(clippy::disallowed_methods, reason = "processes: what they are allowed on this machine")]

use std::fs::{self, DirBuilder};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use toprope_types::Digest;

use crate::user_files::{read_text, replace};

const FILE_NAME: &str = "sandbox-trial";

/// Besides the boot, what decides whether a process may create namespaces and mount in them.
const SWITCHES: &[&str] = &[
    "/proc/self/attr/current",
    "/proc/self/uid_map",
    "/proc/sys/kernel/apparmor_restrict_unprivileged_userns",
    "/proc/sys/kernel/unprivileged_userns_clone",
    "/proc/sys/user/max_user_namespaces",
];
const STATUS_LINES: &[&str] = &["Uid", "CapEff", "NoNewPrivs", "Seccomp", "TracerPid"];

#[derive(Debug)]
pub(crate) struct Note {
    path: PathBuf,
    /// A hash of the circumstances that it holds for.
    text: String,
}

impl Note {
    /// The one for this process, in `folder`; `None` where the kernel does not tell its circumstances.
    pub(crate) fn new(folder: &Path) -> Option<Self> {
        let read = |path: &str| fs::read_to_string(path).ok();
        let (boot, status) = (read("/proc/sys/kernel/random/boot_id")?, read("/proc/self/status")?);
        let mut facts = vec![env!("CARGO_PKG_VERSION").to_owned(), boot];
        let matters = |line: &&str| STATUS_LINES.iter().any(|name| line.starts_with(name));
        facts.extend(status.lines().filter(matters).map(str::to_owned));
        facts.extend(SWITCHES.iter().map(|path| read(path).unwrap_or_default()));
        for kind in ["user", "mnt"] {
            facts.push(fs::read_link(format!("/proc/self/ns/{kind}")).ok()?.display().to_string());
        }
        let text = Digest::of(facts.join("\0").as_bytes()).to_string();
        Some(Self { path: folder.join(FILE_NAME), text })
    }

    pub(crate) fn is_there(&self) -> bool {
        read_text(&self.path).is_some_and(|held| held == self.text)
    }

    /// Where that fails, the next run just tries again.
    pub(crate) fn write(&self) {
        _ = self.path.parent().map(|it| DirBuilder::new().recursive(true).mode(0o700).create(it));
        _ = replace(&self.path, &self.text);
    }

    pub(crate) fn remove(&self) {
        _ = fs::remove_file(&self.path);
    }
}
