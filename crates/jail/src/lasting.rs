//! The folders of a command's home that last from run to run, and so keep what it has fetched.
#![expect(clippy::disallowed_methods, reason = "processes: a command's own caches")]

mod maven;

use std::path::{Path, PathBuf};
use std::{fs, io};

use toprope_types::Backend;

use crate::jail::Job;
use crate::variables::{Variables, variable};

const ALWAYS: &[&str] = &[".cache", ".gradle", ".m2", ".npm"];

/// Each mount takes time, so these are made by the first command with a network.
const ON_DEMAND: &[&str] = &[".cargo", ".local", ".yarn", "go"];

/// A package manager that writes where it reads: the variable that moves its cache, the place of that
/// in a home folder, and the parts of it that downloads go to.
const MOVABLE: &[(&str, &str, &[&str])] = &[
    ("CARGO_HOME", ".cargo", &["registry/cache", "git/db"]),
    ("GOMODCACHE", "go/pkg/mod", &["cache/download"]),
];

pub(crate) struct Lasting {
    /// Each with its name in a command's home.
    pub(crate) folders: Vec<(&'static str, PathBuf)>,
    top: PathBuf,
    has_network: bool,
}

impl Lasting {
    /// Makes the folders, and gives Maven the user's mirrors.
    pub(crate) fn new(
        Job { host, site, command, .. }: &Job<'_>,
        backend: Backend,
    ) -> io::Result<Self> {
        let (is_container, has_network) =
            (backend == Backend::Container, command.network.is_some());
        let top = site.caches.join(if is_container { "container" } else { "host" });
        let mut folders = Vec::new();
        for name in ALWAYS.iter().chain(ON_DEMAND) {
            let path = top.join(name);
            if !path.is_dir() {
                // A container cannot be given another mount later.
                if ON_DEMAND.contains(name) && !has_network && !is_container {
                    continue;
                }
                fs::create_dir_all(&path)?;
            }
            folders.push((*name, path));
        }
        maven::furnish(host, &top.join(".m2"));
        Ok(Self { folders, top, has_network })
    }

    /// Whether the cache at `name` is to be used in the place of one that cannot be written: by a
    /// command that may download, and by all after one that did.
    pub(crate) fn is_in_use(&self, name: &str, downloads: &[&str]) -> bool {
        let is_filled = |part: &&str| {
            self.top.join(name).join(part).read_dir().is_ok_and(|mut all| all.next().is_some())
        };
        self.has_network || downloads.iter().any(is_filled)
    }

    /// The variables that lead to each cache that [is in use](Self::is_in_use), below `home`.
    pub(crate) fn moved(&self, home: &Path) -> Variables {
        let in_use = MOVABLE.iter().filter(|(_, name, downloads)| self.is_in_use(name, downloads));
        in_use.map(|(moves, name, _)| variable(moves, &home.join(name))).collect()
    }

    /// The same for a command that finds the folders where they are, with the user's settings for Cargo.
    #[cfg(target_os = "linux")]
    pub(crate) fn moved_in_place(&self, host: &crate::host::Host) -> Variables {
        use crate::user_files::{read_text, replace};
        let (moved, config) = (self.moved(&self.top), host.cargo_home());
        let config = config.filter(|_| !moved.is_empty()).map(|home| home.join("config.toml"));
        if let Some(text) = config.and_then(|path| read_text(&path)) {
            _ = replace(&self.top.join(".cargo/config.toml"), &text);
        }
        moved
    }
}

/// Java takes its home folder from the list of users, and not from `HOME`.
pub(crate) fn java_variables(home: &Path) -> Variables {
    let home_option = home.to_str().filter(|home| !home.contains(char::is_whitespace));
    let maven = home_option.map(|home| ("MAVEN_OPTS".to_owned(), format!("-Duser.home={home}")));
    maven.into_iter().chain([variable("GRADLE_USER_HOME", &home.join(".gradle"))]).collect()
}
