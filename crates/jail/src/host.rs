//! What a command gets to see of the host: its system folders, toolchains and package caches.
#![expect(clippy::disallowed_methods, reason = "processes: finds the toolchains to show")]

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use toprope_sandbox::Site;
use toprope_types::Environment;

use crate::git;
use crate::network::Certificates;
use crate::search_path::search_path;

const SYSTEM: &[&str] = &[
    "/bin",
    "/etc",
    "/home/linuxbrew",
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

/// Installed programs and packages under the home folder, and the files that pick their versions.
const HOME_TOOLCHAINS: &[&str] = &[
    ".asdf",
    ".local/lib",
    ".local/pipx",
    ".local/share/fnm",
    ".local/share/mise",
    ".local/share/pipx",
    ".local/share/uv/python",
    ".local/share/uv/tools",
    ".nvm",
    ".pyenv",
    ".python-version",
    ".rbenv",
    ".rustup",
    ".sdkman/candidates",
    ".tool-versions",
    ".volta",
];

/// Downloaded packages under the home folder. The credential files lie beside these, not in them.
const HOME_CACHES: &[&str] = &[
    ".cache/node/corepack",
    ".cache/pip",
    ".cache/uv",
    ".cache/yarn",
    ".gradle/caches",
    ".gradle/wrapper",
    ".local/share/pnpm/store",
    ".m2/repository",
    ".npm/_cacache",
    "go/pkg/mod",
];

/// Variables that name a toolchain's folder.
pub(crate) const TOOLCHAIN_VARIABLES: &[&str] =
    &["CONDA_PREFIX", "GOROOT", "JAVA_HOME", "NVM_DIR", "PYENV_ROOT", "RUSTUP_HOME", "VIRTUAL_ENV"];

/// A command's home in a container, and wherever the path of the user's cannot be used.
pub(crate) const SPARE_HOME: &str = "/home/toprope";

/// The user's environment, and what has been looked up by it. Each is looked up once, when first needed.
#[derive(Debug)]
pub(crate) struct Host {
    pub(crate) environment: Environment,
    pub(crate) git: OnceLock<git::UserSettings>,
    pub(crate) certificates: OnceLock<Certificates>,
    pub(crate) maven_settings: OnceLock<Option<String>>,
    /// The real path of each, and the path that it is known by.
    toolchains: OnceLock<Vec<(PathBuf, PathBuf)>>,
    /// The path that each is known by, and its real path.
    caches: OnceLock<Vec<(PathBuf, PathBuf)>>,
}

#[cfg_attr(
    not(target_os = "linux"),
    expect(dead_code, reason = "a container has its own toolchains")
)]
impl Host {
    pub(crate) fn new(environment: &Environment) -> Self {
        Self {
            environment: environment.clone(),
            git: OnceLock::new(),
            certificates: OnceLock::new(),
            maven_settings: OnceLock::new(),
            toolchains: OnceLock::new(),
            caches: OnceLock::new(),
        }
    }

    pub(crate) fn search_path(&self) -> impl Iterator<Item = &str> {
        search_path(&self.environment)
    }

    pub(crate) fn cargo_home(&self) -> Option<PathBuf> {
        self.environment.path("CARGO_HOME").or_else(|| self.in_home(".cargo"))
    }

    fn in_cargo_home(&self, parts: [&'static str; 2]) -> impl Iterator<Item = PathBuf> {
        self.cargo_home().into_iter().flat_map(move |home| parts.map(|part| home.join(part)))
    }

    /// The parts of Cargo's home that a command may read.
    pub(crate) fn cargo_toolchain(&self) -> impl Iterator<Item = PathBuf> {
        self.in_cargo_home(["bin", "config.toml"])
    }

    pub(crate) fn in_home(&self, name: &str) -> Option<PathBuf> {
        Some(self.environment.home()?.join(name))
    }

    pub(crate) fn home_toolchains(&self) -> impl Iterator<Item = (&'static str, PathBuf)> {
        HOME_TOOLCHAINS.iter().filter_map(|name| Some((*name, self.in_home(name)?)))
    }

    /// What a command may read, none inside another.
    pub(crate) fn read_only(&self, site: &Site) -> Vec<PathBuf> {
        let toolchains = self.toolchains.get_or_init(|| {
            let is_in_home =
                |entry: &&Path| self.environment.home().is_some_and(|home| entry.starts_with(home));
            let linked =
                self.search_path().map(Path::new).filter(is_in_home).flat_map(linked_programs);
            let on_path = self
                .search_path()
                .flat_map(|entry| [entry.into(), installation_of(entry.into())])
                .chain(linked);
            let named = TOOLCHAIN_VARIABLES.iter().filter_map(|name| self.environment.path(name));
            let all: BTreeSet<_> = on_path
                .chain(named)
                .chain(self.cargo_toolchain())
                .chain(self.home_toolchains().map(|(_, path)| path))
                .collect();
            all.into_iter().filter_map(|path| Some((path.canonicalize().ok()?, path))).collect()
        });
        let safe = toolchains.iter().filter(|(real, path)| {
            self.is_safe_to_show(real, site) && self.is_safe_to_show(path, site)
        });
        let system = SYSTEM.iter().map(PathBuf::from).filter(|path| path.exists());
        let wanted: BTreeSet<_> = safe
            .map(|(_, path)| path.clone())
            .chain(system)
            .chain(site.shown.iter().cloned())
            .collect();
        let is_outermost =
            |folder: &&PathBuf| !folder.ancestors().skip(1).any(|above| wanted.contains(above));
        wanted.iter().filter(is_outermost).cloned().collect()
    }

    /// The package caches that exist, each with its real path.
    pub(crate) fn caches(&self, site: &Site) -> impl Iterator<Item = &(PathBuf, PathBuf)> {
        let caches = self.caches.get_or_init(|| {
            let cargo = self.in_cargo_home(["git", "registry"]);
            let all = HOME_CACHES.iter().filter_map(|name| self.in_home(name)).chain(cargo);
            all.filter(|path| path.is_dir())
                .filter_map(|path| Some((path.clone(), path.canonicalize().ok()?)))
                .collect()
        });
        caches.iter().filter(|(_, real)| self.is_safe_to_show(real, site))
    }

    /// [`Self::read_only`] with the caches, for a back end in which those cannot be written either.
    pub(crate) fn readable(&self, site: &Site) -> Vec<PathBuf> {
        self.read_only(site)
            .into_iter()
            .chain(self.caches(site).map(|(path, _)| path.clone()))
            .collect()
    }

    /// What stays out of sight inside the folders that may be read, unless it is exposed.
    pub(crate) fn secrets(&self, site: &Site) -> Vec<PathBuf> {
        let cargo = self.in_cargo_home(["credentials", "credentials.toml"]);
        SYSTEM_SECRETS
            .iter()
            .map(PathBuf::from)
            .chain(cargo)
            .filter(|path| !site.shown.contains(path))
            .chain(site.private.iter().filter(|file| !site.masked.contains(file)).cloned())
            .chain(self.aliases(site))
            .collect()
    }

    /// The other names that private paths have, in folders that are shown by way of a symlink.
    fn aliases(&self, site: &Site) -> Vec<PathBuf> {
        let below = |shown: PathBuf| {
            let real = shown.canonicalize().ok().filter(|real| *real != shown)?;
            let inside = site.private.iter().filter_map(|path| path.strip_prefix(&real).ok());
            Some(Vec::from_iter(inside.map(|rest| shown.join(rest))))
        };
        self.readable(site).into_iter().filter_map(below).flatten().collect()
    }

    /// A toolchain folder must hold nothing private. One that lies in the workspace is staged with it.
    pub(crate) fn is_safe_to_show(&self, folder: &Path, site: &Site) -> bool {
        let home = self.environment.home();
        let staged = site.folders.iter().map(|staged| &*staged.path);
        let mut private =
            staged.clone().chain(home.as_deref()).chain([&*site.work, Path::new("/tmp")]);
        !staged.into_iter().any(|staged| folder.starts_with(staged))
            && !private.any(|private| private.starts_with(folder))
    }

    /// Where a command's home is in a root of its own. At the user's, toolchains keep their paths.
    pub(crate) fn home_inside(&self, site: &Site) -> PathBuf {
        let is_free = |home: &PathBuf| {
            !site.folders.iter().any(|staged| home.starts_with(&staged.path))
                && !SYSTEM.iter().chain(&["/tmp"]).any(|own| Path::new(own).starts_with(home))
        };
        self.environment.home().filter(is_free).unwrap_or_else(|| SPARE_HOME.into())
    }
}

/// The programs elsewhere that the symlinks in a `PATH` entry name. Nothing beside them is shown.
fn linked_programs(entry: &Path) -> impl Iterator<Item = PathBuf> {
    let is_program = |path: &PathBuf| {
        path.metadata().is_ok_and(|found| found.is_file() && found.mode() & 0o111 != 0)
    };
    let links = entry
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .filter(|one| one.file_type().is_ok_and(|kind| kind.is_symlink()));
    let targets = links
        .filter_map(|link| link.path().read_link().ok())
        .filter(|target| target.components().nth(1).is_some());
    let whole = move |target: PathBuf| {
        Some(entry.join(target.parent()?).canonicalize().ok()?.join(target.file_name()?))
    };
    targets.filter_map(whole).filter(is_program)
}

/// The folder that the programs in a `PATH` entry need: a version manager's or an environment's
/// own, or else just the entry.
fn installation_of(entry: PathBuf) -> PathBuf {
    const MARKERS: &[&str] = &[
        "pyvenv.cfg",
        "conda-meta",
        "lib/node_modules",
        "lib/rustlib",
        "lib/modules",
        "pkg/tool",
        "shims",
    ];
    let is_shared = |folder: &Path| folder.ends_with(".local") || folder.parent().is_none();
    match entry.parent() {
        Some(parent)
            if !is_shared(parent) && MARKERS.iter().any(|marker| parent.join(marker).exists()) =>
        {
            parent.to_owned()
        }
        _ => entry,
    }
}
