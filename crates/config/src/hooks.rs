//! The files that hold hooks, and the scripts that hooks and MCP servers run.
#![expect(clippy::disallowed_methods, reason = "environment: the user's hooks and their scripts")]

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use toprope_hooks::{Dialect, Hook, OnDisk, Scripts, Settings};
use toprope_types::{Environment, McpServer, excerpt};

use crate::layer::{Layer, typed};
use crate::load::WORKSPACE_FILE;
use crate::mcp::{Listed, WORKSPACE_SERVERS};
use crate::path::way_to;
use crate::{AlertSettings, Error, config_dir, file};

const IN_WORKSPACE: &[(&str, Dialect)] = &[
    (".toprope/settings.json", Dialect::Own),
    (".claude/settings.json", Dialect::Claude),
    (".claude/settings.local.json", Dialect::Claude),
    (".bob/settings.json", Dialect::Bob),
];

const IN_HOME: &[(&str, Dialect)] =
    &[(".claude/settings.json", Dialect::Claude), (".bob/settings/settings.json", Dialect::Bob)];

/// The hooks of a workspace and of its user.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Hooks {
    /// Those that run.
    pub active: Vec<Hook>,
    /// The workspace's, if it is not trusted.
    pub untrusted: Vec<Hook>,
    /// What settings files ask for and does not run for another reason, each as a sentence.
    pub left_out: Vec<String>,
    /// The settings and the scripts of them all and of the MCP servers, with each symlink on the way,
    /// as absolute paths.
    pub files: BTreeSet<PathBuf>,
    /// Those of `files` that are not there, and that a hook's Python would import if they were.
    pub shadows: BTreeSet<PathBuf>,
}

/// What one source would have toprope run: the user's files, the workspace's, or the flags.
#[derive(Default)]
pub(crate) struct Found {
    pub(crate) hooks: Vec<Hook>,
    /// `alert_command`. Hooks add up, but this replaces that of a lower source.
    pub(crate) alert: Option<Hook>,
    pub(crate) left_out: Vec<String>,
    pub(crate) mcp: Listed,
    pub(crate) broken: Vec<Error>,
    /// By a file's name, the hash of what it says about hooks or about an agent.
    pub(crate) digests: BTreeMap<String, String>,
    /// The scripts of its hooks and servers, with each symlink on the way.
    pub(crate) scripts: BTreeSet<PathBuf>,
    /// The settings files, likewise.
    files: BTreeSet<PathBuf>,
    shadows: BTreeSet<PathBuf>,
}

fn users_files(environment: &Environment) -> Vec<(PathBuf, Dialect)> {
    let own = config_dir(environment).map(|folder| (folder.join("settings.json"), Dialect::Own));
    let home = environment.home().map(|home| crate::real_path(&home));
    let others =
        IN_HOME.iter().filter_map(|(name, dialect)| Some((home.as_ref()?.join(name), *dialect)));
    own.into_iter().chain(others).collect()
}

impl Found {
    pub(crate) fn of_flags(environment: &Environment, root: &Path, flags: &AlertSettings) -> Self {
        Self::default().with_alert(flags, "--alert-command", environment, root)
    }

    pub(crate) fn of_user(environment: &Environment, root: &Path, config: &Layer) -> Self {
        let found = Self::read(users_files(environment), environment, root);
        let servers = config_dir(environment).map(|folder| folder.join("mcp.json"));
        let found = found.with_servers(servers.as_deref(), config, environment, root);
        found.with_alert(&typed(&config.keys), "config.toml", environment, root)
    }

    /// In the home folder, the user's own files stay the user's.
    pub(crate) fn of_workspace(environment: &Environment, root: &Path, config: &Layer) -> Self {
        let users = users_files(environment);
        let files = IN_WORKSPACE.iter().map(|(name, dialect)| (root.join(name), *dialect));
        let files = files.filter(|file| !users.contains(file)).collect();
        let mut found = Self::read(files, environment, root);
        found.digests.extend(crate::agents::digests(root));
        let servers = root.join(WORKSPACE_SERVERS);
        let found = found.with_servers(Some(&servers), config, environment, root);
        found.with_alert(&typed(&config.keys), WORKSPACE_FILE, environment, root)
    }

    fn with_alert(
        mut self,
        settings: &AlertSettings,
        source: &str,
        environment: &Environment,
        root: &Path,
    ) -> Self {
        let alert = settings.alert_command.as_ref().map(|command| Hook::alert(command, source));
        self.add_scripts(&Scripts::of(alert.as_slice(), root, environment, &look));
        Self { alert, ..self }
    }

    fn with_servers(
        mut self,
        file: Option<&Path>,
        config: &Layer,
        environment: &Environment,
        root: &Path,
    ) -> Self {
        let mcp = Listed::read(file, &config.mcp_servers, environment, root);
        let on = mcp.servers.values().filter(|server| !server.disabled);
        let commands = on.filter_map(McpServer::command_line);
        self.add_scripts(&Scripts::of_commands(commands, root, environment, &look));
        self.scripts.extend(file.filter(|_| !mcp.servers.is_empty()).into_iter().flat_map(way_to));
        Self { mcp, ..self }
    }

    fn add_scripts(&mut self, scripts: &Scripts) {
        self.scripts.extend(scripts.files.iter().flat_map(|path| way_to(path)));
        self.shadows.extend(scripts.shadows.iter().filter_map(|path| way_to(path).pop()));
    }

    fn read(files: Vec<(PathBuf, Dialect)>, environment: &Environment, root: &Path) -> Self {
        let (mut found, mut parsed) = (Self::default(), Vec::new());
        for (path, dialect) in &files {
            let name = path.strip_prefix(root).unwrap_or(path).display().to_string();
            match parse(path, &name, *dialect) {
                Ok(settings) => parsed.push((name, *dialect, settings)),
                Err(error) => {
                    found.digests.insert(name, "unreadable".to_owned());
                    found.broken.push(error);
                }
            }
        }
        for (name, dialect, settings) in &parsed {
            found.add_scripts(&Scripts::of(&settings.hooks, root, environment, &look));
            found
                .digests
                .extend(settings.digest().map(|digest| (name.clone(), digest.to_string())));
            if !settings.unsupported.is_empty() {
                let names = excerpt(&settings.unsupported.join(", "), 1000).into_owned();
                found.left_out.push(format!("{name}: toprope does not run {names}."));
            }
            match parsed.iter().find(|(_, other, settings)| other == dialect && settings.disables) {
                None => found.hooks.extend(settings.hooks.iter().cloned()),
                Some(_) if settings.hooks.is_empty() => {}
                Some((by, ..)) => {
                    found
                        .left_out
                        .push(format!("{name}: its hooks are off, by `disableAllHooks` in {by}."));
                }
            }
        }
        found.files = files.iter().flat_map(|(path, _)| way_to(path)).collect();
        found
    }
}

fn look(path: &Path) -> Option<OnDisk> {
    let metadata = path.metadata().ok()?;
    if metadata.is_dir() {
        let entries = path.read_dir().into_iter().flatten().flatten();
        return Some(OnDisk::Folder(entries.map(|entry| entry.path()).collect()));
    }
    let real = path.canonicalize().ok().filter(|_| metadata.is_file())?;
    let text = file::read_if_present(path).ok().flatten().unwrap_or_default();
    Some(OnDisk::File { real, text, is_executable: metadata.mode() & 0o111 != 0 })
}

/// Anything at `path` that cannot be read is an error, since it may hold a guard.
fn parse(path: &Path, name: &str, dialect: Dialect) -> Result<Settings, Error> {
    let broken = |problem: String| Error::File { path: path.to_owned(), problem };
    match file::read_if_present(path)? {
        Some(text) => {
            Settings::parse(&text, name, dialect).map_err(|error| broken(error.to_string()))
        }
        None if path.canonicalize().ok().is_none_or(|real| real == Path::new("/dev/null")) => {
            Ok(Settings::default())
        }
        None => Err(broken("it is no regular file. Mend or remove it.".to_owned())),
    }
}

impl Hooks {
    /// Adds those of `other`.
    pub fn add(&mut self, other: Self) {
        self.active.extend(other.active);
        self.untrusted.extend(other.untrusted);
        self.left_out.extend(other.left_out);
        self.files.extend(other.files);
        self.shadows.extend(other.shadows);
    }

    /// The `sources` are the user, the workspace and the flags. A settings file that cannot be read
    /// is an error if its hooks would have run, and otherwise a warning.
    pub(crate) fn new(sources: [Found; 3], is_trusted: bool) -> Result<Self, Error> {
        let (mut all, mut alert, mut settings) = (Self::default(), None, BTreeSet::new());
        for (found, holds) in sources.into_iter().zip([true, is_trusted, true]) {
            if !holds {
                all.left_out.extend(found.broken.iter().map(ToString::to_string));
                all.untrusted.extend(found.hooks);
            } else if let Some(error) = found.broken.into_iter().next() {
                return Err(error);
            } else {
                all.active.extend(found.hooks);
                all.left_out.extend(found.left_out);
                alert = found.alert.or(alert);
            }
            settings.extend(found.files);
            all.files.extend(found.scripts);
            all.shadows.extend(found.shadows);
        }
        if !(all.active.is_empty() && all.untrusted.is_empty() && all.left_out.is_empty()) {
            all.files.append(&mut settings);
        }
        all.active.extend(alert.filter(|hook| !hook.command().trim().is_empty()));
        Ok(all)
    }
}
