//! What a command gets to see of the host: system folders, toolchains and a few variables.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use toprope_sandbox::Overlay;
use toprope_types::Environment;

use crate::plan::Plan;

const SYSTEM: &[&str] = &[
    "/bin",
    "/etc",
    "/lib",
    "/lib32",
    "/lib64",
    "/nix/store",
    "/opt",
    "/sbin",
    "/sys/devices/system/cpu",
    "/usr",
];

/// Readable by a command that toprope starts as root, were they not masked.
const SYSTEM_SECRETS: &[&str] = &[
    "/etc/gshadow",
    "/etc/gshadow-",
    "/etc/shadow",
    "/etc/shadow-",
    "/etc/ssh",
    "/etc/ssl/private",
];

/// Installed programs and packages under the home folder.
const HOME_TOOLCHAINS: &[&str] = &[
    ".local/lib",
    ".local/pipx",
    ".local/share/mise",
    ".local/share/pipx",
    ".local/share/uv/python",
    ".local/share/uv/tools",
    ".m2/repository",
    ".nvm",
    ".pyenv",
    ".rustup",
    "go/pkg/mod",
];

const CARGO_PARTS: &[&str] = &["bin", "config.toml", "git", "registry"];

/// Variables that name a toolchain's folder.
const TOOLCHAIN_VARIABLES: &[&str] =
    &["GOROOT", "JAVA_HOME", "NVM_DIR", "PYENV_ROOT", "RUSTUP_HOME", "VIRTUAL_ENV"];

const PASSED_VARIABLES: &[&str] = &[
    "CARGO_HOME",
    "LANG",
    "LC_ALL",
    "LC_CTYPE",
    "LOGNAME",
    "PYENV_VERSION",
    "RUSTUP_TOOLCHAIN",
    "TZ",
    "USER",
];

/// Nobody is there to page, edit or answer, and there is no network to wait for.
const FIXED_VARIABLES: &[(&str, &str)] = &[
    ("CARGO_NET_OFFLINE", "true"),
    ("EDITOR", "false"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("NO_COLOR", "1"),
    ("PAGER", "cat"),
    ("TERM", "dumb"),
    ("TMPDIR", "/tmp"),
];

const DEFAULT_PATH: &str = "/usr/local/bin:/usr/bin:/bin";
const SPARE_HOME: &str = "/home/toprope";

pub(crate) fn plan(host: &Environment, overlay: Overlay, argv: &[String]) -> Plan {
    let home = host.home();
    let search_path = host.get("PATH").unwrap_or(DEFAULT_PATH);
    let cargo = host.path("CARGO_HOME").or_else(|| Some(home.as_ref()?.join(".cargo")));

    let mut wanted: BTreeSet<PathBuf> = SYSTEM.iter().map(PathBuf::from).collect();
    let mut toolchains: Vec<PathBuf> =
        std::env::split_paths(search_path).map(installation_of).collect();
    toolchains.extend(TOOLCHAIN_VARIABLES.iter().filter_map(|name| host.path(name)));
    toolchains.extend(
        below(home.as_deref(), HOME_TOOLCHAINS).chain(below(cargo.as_deref(), CARGO_PARTS)),
    );
    let private =
        [home.as_deref(), Some(&overlay.lower), Some(&overlay.upper), Some(Path::new("/tmp"))];
    wanted.extend(
        toolchains.into_iter().filter(|folder| is_safe_to_show(folder, &private, &overlay.lower)),
    );
    let is_outermost =
        |folder: &&PathBuf| !folder.ancestors().skip(1).any(|above| wanted.contains(above));

    let mut masked = overlay.hidden;
    masked.extend(SYSTEM_SECRETS.iter().map(PathBuf::from));
    masked.extend(below(cargo.as_deref(), &["credentials", "credentials.toml"]));

    // An empty folder stands at the place of home, so that toolchains keep their paths.
    let holds_a_system_folder =
        |home: &PathBuf| SYSTEM.iter().chain(&["/tmp"]).any(|own| Path::new(own).starts_with(home));
    let home =
        home.filter(|home| !home.starts_with(&overlay.lower) && !holds_a_system_folder(home));
    let home = home.unwrap_or_else(|| SPARE_HOME.into());
    let passed = PASSED_VARIABLES
        .iter()
        .chain(TOOLCHAIN_VARIABLES)
        .filter_map(|name| Some((*name, host.get(name)?)));
    let places = [("PATH", search_path), ("HOME", home.to_str().unwrap_or(SPARE_HOME))];
    let variables = passed.chain(FIXED_VARIABLES.iter().copied()).chain(places);
    Plan {
        argv: argv.to_vec(),
        variables: variables.map(|(name, value)| (name.to_owned(), value.to_owned())).collect(),
        read_only: wanted.iter().filter(is_outermost).map(Into::into).collect(),
        masked: masked.into_iter().map(Into::into).collect(),
        workspace: overlay.lower.into(),
        upper: overlay.upper.into(),
        work: overlay.work.into(),
        mount_point: overlay.mount_point.into(),
        tmp: overlay.tmp.into(),
        home: home.into(),
    }
}

fn below(folder: Option<&Path>, names: &[&str]) -> impl Iterator<Item = PathBuf> {
    folder.into_iter().flat_map(move |folder| names.iter().map(move |name| folder.join(name)))
}

/// The folder that the programs in a `PATH` entry need: a version manager's or an environment's
/// own, or else just the entry.
#[expect(clippy::disallowed_methods, reason = "processes: finds the toolchains to mount")]
fn installation_of(entry: PathBuf) -> PathBuf {
    const MARKERS: &[&str] =
        &["pyvenv.cfg", "conda-meta", "lib/node_modules", "lib/rustlib", "shims"];
    let is_shared = |folder: &Path| folder.ends_with(".local");
    match entry.parent() {
        Some(parent)
            if !is_shared(parent) && MARKERS.iter().any(|marker| parent.join(marker).exists()) =>
        {
            parent.to_owned()
        }
        _ => entry,
    }
}

/// A toolchain folder must exist, and hold nothing private, even by way of a symlink. One that lies
/// in the workspace is seen through the overlay.
#[expect(clippy::disallowed_methods, reason = "processes: finds the toolchains to mount")]
fn is_safe_to_show(folder: &Path, private: &[Option<&Path>], workspace: &Path) -> bool {
    let is_safe = |folder: &Path| {
        !folder.starts_with(workspace)
            && !private.iter().flatten().any(|private| private.starts_with(folder))
    };
    folder.is_absolute()
        && is_safe(folder)
        && folder.canonicalize().is_ok_and(|real| is_safe(&real))
}
