//! Says when the sandbox is the likely reason that a command failed, and which setting lifts it.
#![expect(clippy::disallowed_methods, reason = "processes: checks whether the host has a path")]

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use toprope_sandbox::{Site, Staging};
use toprope_types::{Backend, excerpt};

use crate::End;
use crate::host::Host;
use crate::jail::Job;

/// What an overlay in a user namespace says to a write to a file whose owner it cannot name.
pub(crate) const OVERFLOW: &str = "Value too large for defined data type";

/// All in lower case.
const NO_NETWORK: &[&str] = &[
    "network is unreachable",
    "could not resolve",
    "name resolution",
    "name or service not known",
    "unknownhostexception",
    "enetunreach",
    "getaddrinfo",
    "enotcached",
    "eai_again",
    "--offline",
    "offline mode",
    "network was disabled",
    "dial tcp",
    "no matching distribution",
];
const NO_SERVER: &[&str] = &[
    "connection refused",
    "econnrefused",
    "failed to connect",
    "couldn't connect",
    "cannot connect",
];
const NO_WRITING: &[&str] = &["read-only file system", "erofs"];
const NO_ACCESS: &[&str] = &[
    "permission denied",
    "not permitted",
    "eacces",
    "no such file",
    "nonexistent",
    "enoent",
    "not found",
    "does not exist",
];

/// Words with which programs say that they meant to write, and with which they miss a variable.
const WRITING: &[&str] = &["creat", "writ", "touch", "mkdir", "bash:", "sh:", "cp:", "mv:", "tee:"];
const MISSING: &[&str] = &[
    "unbound",
    "not set",
    "unset",
    "missing",
    "required",
    "keyerror",
    "notpresent",
    "undefined",
    "variable",
    "must",
];

const LIFT_ALL: &str = "`--sandbox none --allow-unsandboxed-shell`";

pub(crate) fn explain(backend: Backend, job: &Job<'_>, end: End, output: &str) -> Vec<String> {
    let (site, text, lower) = (job.site, job.command.text(), output.to_lowercase());
    let has_failed = matches!(end, End::Exited(1..) | End::Signalled(_));
    let says = |phrases: &[&str]| has_failed && phrases.iter().any(|phrase| lower.contains(phrase));
    let both = format!("{text}\n{}", if has_failed { output } else { "" });
    let names: BTreeSet<_> =
        both.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|_| has_failed).collect();

    let mut hints = Vec::from_iter(masked(site, &both, &names));
    let unset =
        job.command.variables.iter().filter(|name| job.host.environment.raw(name).is_none());
    hints.extend(
        unset.take(5).map(|name| format!("The host has no variable {}.", excerpt(name, 64))),
    );
    let is_held_back = |name: &&str| {
        let is_missed = |line: &str| {
            line.contains(name) && MISSING.iter().any(|word| line.to_lowercase().contains(word))
        };
        name.len() >= 4
            && job.host.environment.raw(name).is_some()
            && !Host::is_given(name)
            && !job.command.variables.iter().any(|given| given == name)
            && (text.contains(&format!("${name}"))
                || text.contains(&format!("${{{name}"))
                || output.lines().any(is_missed))
    };
    hints.extend(names.iter().copied().find(is_held_back).map(|name| {
        format!("The sandbox does not pass the host's variable {name}. To get it, name it in `env` (for exec, `--env {name}`).")
    }));
    if backend == Backend::None {
        return hints;
    }
    if says(NO_NETWORK) {
        hints.push(format!("The sandbox has no network. The user has to fetch dependencies beforehand, or lift it with {LIFT_ALL}."));
    } else if says(NO_SERVER) {
        hints.push(format!("The sandbox reaches no server of the host. Start the server in the same command; only {LIFT_ALL} lifts that."));
    }
    let is_denial = |line: &&str| {
        let line = line.to_lowercase();
        NO_WRITING
            .iter()
            .chain(NO_ACCESS.iter().filter(|_| has_failed))
            .any(|phrase| line.contains(phrase))
    };
    hints.extend(
        output.lines().filter(is_denial).take(50).find_map(|line| outside(backend, job, line)),
    );
    if backend == Backend::Landlock
        && hints.is_empty()
        && says(&["permission denied", "out of pty"])
    {
        hints.push("The sandbox landlock closes /tmp (use $TMPDIR) and has no pseudo-terminals. `--sandbox container` has both.".to_owned());
    }
    if site.staging == Staging::Overlay && has_failed && output.contains(OVERFLOW) {
        hints.push("The sandbox's overlay cannot change a file of another owner or group. Later commands of this run can, as can all with `--copy-workspace`.".to_owned());
    }
    let root = site.folders.first().map_or(Path::new("/"), |folder| &folder.path);
    if let Some(top) = says(&["not a git repository"])
        .then(|| root.ancestors().find(|above| above.join(".git").exists()))
        .flatten()
    {
        hints.push(format!("Git's folder lies outside the sandbox. Run toprope with `--root {}`, and add a separate git folder with `--add-dir`.", top.display()));
    }
    if backend == Backend::Container && end == End::Exited(127) {
        hints.push("The sandbox is a container, which has only the programs of its image. `--image` picks another.".to_owned());
    }
    hints
}

/// A masked path that the command or its complaint names, or that sets a variable which they name.
fn masked(site: &Site, text: &str, names: &BTreeSet<&str>) -> Option<String> {
    let words: BTreeSet<_> =
        text.split(|c: char| c.is_whitespace() || "/'\"`=:;,<>|&()[]".contains(c)).collect();
    let is_named = |path: &&PathBuf| {
        path.file_name().and_then(|name| name.to_str()).is_some_and(|name| words.contains(name))
    };
    let misses_setting = names.iter().any(|name| {
        name.len() >= 3 && site.secrets.sets(name) || name.eq_ignore_ascii_case("dotenv")
    });
    let is_suspect = |path: &&PathBuf| {
        misses_setting
            && path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".env"))
    };
    let path = site.masked.iter().find(is_named).or_else(|| site.masked.iter().find(is_suspect))?;
    let name = self::names(site, [path]);
    (site.staging != Staging::InPlace).then(|| format!("{name} is hidden, so in the sandbox it is empty and cannot be changed. The user can let commands read it with `--expose {name}`."))
}

/// A path in a line of complaint that the host has, or has a place for, and the sandbox withholds.
fn outside(backend: Backend, job: &Job<'_>, line: &str) -> Option<String> {
    let (site, lower) = (job.site, line.to_lowercase());
    let readable = job.host.readable(site);
    let words = line.split(|c: char| c.is_whitespace() || "'\"`‘’:;,()".contains(c));
    words.filter(|word| word.starts_with('/') || word.starts_with("../")).find_map(|word| {
        let mut path = PathBuf::new();
        site.folders.first()?.path.join(word).components().for_each(|step| match step {
            Component::ParentDir => _ = path.pop(),
            step => path.push(step),
        });
        if let Ok(name) = path.strip_prefix(&site.home) {
            let real = job.host.environment.home()?.join(name);
            return real.exists().then(|| format!("The sandbox has a home of its own. The user can let commands read {0} with `--expose {0}`, at that path.", real.display()));
        }
        let own = site.folders.iter().map(|folder| &*folder.path).chain([&*site.tmp, Path::new("/dev"), Path::new("/proc")]);
        let is_readable = backend != Backend::Container && readable.iter().any(|folder| path.starts_with(folder));
        let is_refused = NO_WRITING.iter().chain(&NO_ACCESS[..3]).any(|phrase| lower.contains(phrase));
        let is_a_program = line.starts_with(&format!("{word}:")) && is_readable;
        if own.into_iter().any(|own| path.starts_with(own)) || is_a_program || is_readable && !is_refused {
            return None;
        }
        let folder = path.ancestors().find(|above| above.is_dir())?;
        let (shown, add) = (path.display(), format!("`--add-dir {}`", folder.display()));
        let has_own_place = folder == Path::new("/tmp") || Some(folder) == job.host.environment.home().as_deref();
        if path.exists() && !is_readable {
            Some(format!("{shown} is outside the sandbox. The user can let commands read it with `--expose {shown}`, or change it with {add}."))
        } else if has_own_place || folder.parent().is_none() {
            is_refused.then(|| format!("The sandbox does not let commands write {shown}. Use the workspace or $TMPDIR; `--add-dir` adds a folder."))
        } else {
            (is_refused || path.parent() == Some(folder) && WRITING.iter().any(|word| lower.contains(word))).then(|| format!("The sandbox does not let commands write {shown}. The user can allow that with {add}."))
        }
    })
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
