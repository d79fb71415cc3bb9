//! Where a command would run, and what a path is from there.

use std::path::{Path, PathBuf};

use toprope_types::{PathClass, RelPath};

use crate::matching::{among, fits};

/// Where a command would run. No folder has to exist.
#[derive(Clone, Debug)]
pub struct Place {
    pub(crate) root: PathBuf,
    /// Another spelling of the root, by way of a symlink.
    pub(crate) alias: Option<PathBuf>,
    added: Vec<PathBuf>,
    exposed: Vec<PathBuf>,
    home: Option<PathBuf>,
}

/// What a path belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Zone {
    /// The workspace, or a folder that was added to it.
    Staged,
    /// Temporary files, caches, and devices that keep nothing.
    Throwaway,
    Home,
    /// A disk, or a switch of the kernel.
    Device,
    System,
}

const TEMPORARY: &[&str] = &["/tmp", "/var/tmp", "/dev/shm", "/private/tmp", "/var/folders"];

const CACHES: &[&str] = &[".cache", ".npm/_cacache", ".gradle/caches", "Library/Caches"];

const HARMLESS_DEVICES: &str =
    "null zero full stdin stdout stderr tty fd pts random urandom tcp udp";

/// Below a home folder.
const HOME_CREDENTIALS: &str = ".ssh .aws .azure .gnupg .kube/config .docker/config.json .netrc \
    .git-credentials .config/git/credentials .config/gcloud .config/gh .config/hub .config/op \
    .config/rclone .config/doctl .oci .npmrc .pypirc .pgpass .my.cnf .s3cfg .boto .vault-token \
    .cargo/credentials .cargo/credentials.toml .gem/credentials .m2/settings.xml .terraformrc \
    .gradle/gradle.properties .terraform.d/credentials.tfrc.json .composer/auth.json .password-store \
    .local/share/keyrings .mozilla .config/google-chrome .config/chromium Library/Keychains \
    .bash_history .zsh_history .psql_history .mysql_history .claude/.credentials.json \
    .codex/auth.json .cache/huggingface/token .huggingface/token";

const SYSTEM_CREDENTIALS: &str = "etc/shadow etc/shadow- etc/gshadow etc/ssl/private run/secrets \
    var/run/secrets etc/kubernetes/admin.conf etc/ssh/ssh_host_rsa_key etc/ssh/ssh_host_ecdsa_key \
    etc/ssh/ssh_host_ed25519_key etc/mysql/debian.cnf etc/krb5.keytab";

impl Place {
    /// A workspace root and the user's home, both absolute.
    pub fn new(root: impl Into<PathBuf>, home: Option<PathBuf>) -> Self {
        Self { root: root.into(), alias: None, added: Vec::new(), exposed: Vec::new(), home }
    }

    /// The same, where the absolute path `alias` leads to the root too. One that has a `..`, or lies in
    /// the workspace, is passed over: the folders on its way need not hold the root.
    pub fn with_alias(self, alias: PathBuf) -> Self {
        let is_plain = !alias.starts_with(&self.root) && alias.iter().all(|name| name != "..");
        Self { alias: is_plain.then_some(alias), ..self }
    }

    /// The same, with folders whose changes are staged and judged like the workspace's.
    pub fn with_added(self, added: Vec<PathBuf>) -> Self {
        Self { added, ..self }
    }

    /// The same, with absolute paths that commands may read, whatever they hold.
    pub fn with_exposed(self, exposed: Vec<PathBuf>) -> Self {
        Self { exposed, ..self }
    }

    pub(crate) fn home(&self) -> &Path {
        self.home.as_deref().unwrap_or(Path::new("/home/user"))
    }

    /// The workspace, and then the added folders.
    pub(crate) fn tops(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.root].into_iter().chain(&self.added)
    }

    /// `path` from the top of the staged folder that holds it.
    pub(crate) fn below_top<'p>(&self, path: &'p Path) -> Option<&'p Path> {
        self.tops().find_map(|top| path.strip_prefix(top).ok())
    }

    /// `path` from the top of the home folder that holds it, be that another user's.
    fn below_home<'p>(&self, path: &'p Path) -> Option<&'p Path> {
        let of_user = ["/home", "/Users"].into_iter().find_map(|homes| {
            let mut names = path.strip_prefix(homes).ok()?.iter();
            names.next().map(|_| names.as_path())
        });
        let own = path.strip_prefix(self.home()).ok().filter(|_| self.home().parent().is_some());
        own.or(path.strip_prefix("/root").ok()).or(of_user)
    }

    pub(crate) fn zone(&self, path: &Path) -> Zone {
        let is_below = |path: &Path, tops: &[&str]| tops.iter().any(|top| path.starts_with(top));
        if self.below_top(path).is_some() {
            Zone::Staged
        } else if let Some(inside) = self.below_home(path) {
            if is_below(inside, CACHES) { Zone::Throwaway } else { Zone::Home }
        } else if is_below(path, TEMPORARY) || path.starts_with("/proc/self/fd") {
            Zone::Throwaway
        } else if let Some(name) = path.strip_prefix("/dev").ok().and_then(|it| it.iter().next()) {
            if among(&name.to_string_lossy(), HARMLESS_DEVICES) {
                Zone::Throwaway
            } else {
                Zone::Device
            }
        } else if is_below(path, &["/proc", "/sys"]) {
            Zone::Device
        } else {
            Zone::System
        }
    }

    /// Whether `path` is a folder for everyone's temporary files.
    pub(crate) fn is_shared_temporary(path: &Path) -> bool {
        TEMPORARY.iter().any(|top| path == Path::new(top))
    }

    /// Whether `path`, which may hold wildcards, names credentials or a folder that is kept for them.
    pub(crate) fn is_credential(&self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_public = name.ends_with(".pub")
            || name.starts_with("known_hosts")
            || among(&name, "authorized_keys config config.yml") && !path.ends_with(".kube/config");
        if is_public || self.exposed.iter().any(|exposed| path.starts_with(exposed)) {
            return false;
        }
        let is_hidden = |path: &Path| {
            let is_named =
                RelPath::new(path).is_ok_and(|it| PathClass::by_name(&it) == PathClass::Hidden);
            is_named
                || name.len() > 2
                    && [".env", "id_rsa"].iter().any(|known| fits(&name, known))
                    && !name.starts_with('*')
        };
        let from_root = path.strip_prefix("/").unwrap_or(path);
        let in_home =
            self.below_home(path).is_some_and(|inside| is_listed(inside, HOME_CREDENTIALS));
        match self.below_top(path) {
            Some(inside) => is_hidden(inside) || in_home,
            None if in_home || is_listed(from_root, SYSTEM_CREDENTIALS) => true,
            None if path.starts_with("/proc") => {
                name == "environ" && !path.starts_with("/proc/self")
            }
            None => self.zone(path) != Zone::Throwaway && is_hidden(from_root),
        }
    }
}

/// Whether `path` may be an entry of `list`, lie in one, or be the dot folder that is kept for one.
fn is_listed(path: &Path, list: &str) -> bool {
    let path = path.to_string_lossy();
    let names: Vec<_> = path.split('/').collect();
    let is_own_folder = among(&path, ".kube .docker");
    is_own_folder
        || list.split_whitespace().any(|entry| {
            entry.split('/').enumerate().all(|(at, known)| {
                names.get(at).is_some_and(|name| fits(name, known) && (at > 0 || *name != "*"))
            })
        })
}
