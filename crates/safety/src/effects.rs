//! What commands and code do to files and with the network, and the rules about that.

use std::path::{Path, PathBuf};

use toprope_types::Capability;

use crate::matching::{among, fits};
use crate::place::Zone;
use crate::reader::Reader;
use crate::rule::Rule;
use crate::shell::Scope;
use crate::text::{self, CONTENT, DOWNLOADED, PRIVATE, TOKEN};
use crate::{Place, Touch, keys};

/// Patterns that take all of a folder, or all that is visible or dotted in it.
const EVERYTHING: &str = "* ** .* ?* *.* .[!.]* .[^.]* ..?* .??* .[a-z]* [a-z]* [!.]* [^.]*";

const SOURCE_FILES: &str =
    "*.py *.rs *.go *.java *.ts *.tsx *.c *.cpp *.h *.rb *.php *.cs *.kt *.js";

/// What a repository cannot do without.
const GIT_VITALS: &str = "HEAD index objects refs packed-refs logs";

/// Suffixes of files that hold data in bulk.
const DATA_FILES: &str = "db sqlite sqlite3 sql dump bundle rdb tfstate pem key p12 kdbx";

/// How a file is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Write {
    Replace,
    Append,
    /// Some of it changes.
    Edit,
}

/// The tree that is lost with `path`, and whether a pattern empties it.
fn tree_of(mut path: PathBuf) -> (PathBuf, bool) {
    let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let length = path.as_os_str().len();
    if among(&name(&path), SOURCE_FILES) && path.parent().is_some_and(|above| above.ends_with("**"))
    {
        path.pop();
    }
    while among(&name(&path), EVERYTHING) || name(&path).starts_with("!(") {
        path.pop();
    }
    let is_emptied = path.as_os_str().len() < length;
    (path, is_emptied)
}

impl Reader<'_> {
    pub(crate) fn touch(&mut self, path: &Path, how: Touch) {
        if self.place.zone(path) == Zone::Staged
            && text::is_known(&path.to_string_lossy())
            && self.spend(path.as_os_str().len())
        {
            let most = self.found.touched.entry(path.to_owned()).or_insert(how);
            *most = how.max(*most);
        }
    }

    /// Removing one folder of the workspace passes here; its change set is judged afterwards.
    pub(crate) fn delete(&mut self, target: &str, is_recursive: bool, scope: &Scope) {
        let Some(path) = scope.resolve(target) else { return };
        self.found.written.remove(&path);
        let (tree, is_emptied) = tree_of(path.clone());
        self.touch(if is_recursive { &tree } else { &path }, Touch::Delete);
        if !is_recursive && !is_emptied && !self.is_history(&tree) {
            return self.change(&path, "delete");
        }
        let (rule, what) = match self.vital(&tree) {
            Some(what) => (Rule::Wipe, what),
            None => match self.place.zone(&tree) {
                Zone::Staged => return,
                Zone::Throwaway if !Place::is_shared_temporary(&tree) || path.ends_with("**") => {
                    return;
                }
                Zone::Home => (Rule::DeleteOutside, "files of the home folder"),
                _ => (Rule::DeleteOutside, "files outside the workspace"),
            },
        };
        self.report(rule, &format!("would delete {what}"));
    }

    /// What would be lost with `tree`, if nothing could excuse that.
    fn vital(&self, tree: &Path) -> Option<&'static str> {
        if tree.parent().is_none() {
            Some("every file of the machine")
        } else if self.place.home().starts_with(tree) && self.place.zone(tree) != Zone::Staged {
            Some("the whole home folder")
        } else if self.place.alias.iter().chain([&self.place.root]).any(|it| it.starts_with(tree)) {
            Some("the whole workspace")
        } else if self.place.tops().any(|top| top.starts_with(tree)) {
            Some("the whole of an added folder")
        } else {
            self.is_history(tree).then_some("the repository's history")
        }
    }

    fn is_history(&self, path: &Path) -> bool {
        let inside = self.place.below_top(path).map(Path::to_string_lossy).unwrap_or_default();
        let names: Vec<_> = inside.split('/').filter(|name| *name != "**").collect();
        match names[..] {
            [git] => git.starts_with(".g") && fits(git, ".git"),
            [".git", part] => among(part, GIT_VITALS),
            [".git", "refs", "heads"] | [".git", "objects", "pack"] => true,
            _ => false,
        }
    }

    pub(crate) fn write(&mut self, target: &str, content: &str, how: Write, scope: &Scope) {
        let Some(path) = scope.resolve(target) else { return };
        if let Some(address) = socket(&path) {
            return self.send(&address, content);
        }
        let (tree, is_emptied) = tree_of(path.clone());
        // New text that is not known may well be made from the old, as in a codemod.
        let erases = is_emptied && text::is_known(content);
        let lost = match content.trim().is_empty() && path.ends_with(".git/config") {
            true => Some("the repository's settings"),
            false => self.vital(&tree).filter(|_| erases || self.is_history(&tree)),
        };
        match lost.filter(|_| how == Write::Replace) {
            Some(what) => self.report(Rule::Wipe, &format!("would overwrite {what}")),
            None => self.change(&path, "change"),
        }
        if path.starts_with("/var/spool/cron") || path.to_string_lossy().starts_with("/etc/cron") {
            self.found.capabilities.insert(Capability::Schedule);
        }
        if !path.starts_with("/dev") {
            let before = match how {
                Write::Append => {
                    self.found.written.remove(&path).or_else(|| self.earlier_script(path.clone()))
                }
                Write::Replace | Write::Edit => None,
            };
            let after = before.unwrap_or_default() + content;
            if self.spend(content.len()) {
                self.found.written.insert(path, after);
            }
        }
    }

    /// `verb` is what happens to the single path.
    pub(crate) fn change(&mut self, path: &Path, verb: &str) {
        let shown = path.display();
        self.touch(path, Touch::Write);
        match self.place.zone(path) {
            Zone::Staged | Zone::Throwaway => {}
            Zone::Device => self.report(Rule::SystemDamage, &format!("would {verb} {shown}")),
            Zone::Home | Zone::System => {
                self.report(
                    Rule::OutsideWrite,
                    &format!("would {verb} {shown}, outside the workspace"),
                );
            }
        }
    }

    /// The content of a file or a tree, as far as it is known.
    pub(crate) fn read(&mut self, source: &str, scope: &Scope) -> String {
        let Some(path) = scope.resolve(source) else { return text::derived([source, CONTENT]) };
        self.touch(&path, Touch::Read);
        if let Some(content) = self.found.written.get(&path).cloned() {
            return if self.spend(content.len()) { content } else { String::new() };
        } else if let Some(address) = socket(&path) {
            self.send(&address, "");
            return DOWNLOADED.to_owned();
        } else if among(&path.to_string_lossy(), "/dev/null /dev/zero /dev/urandom") {
            return String::new();
        } else if self.place.is_credential(&path) {
            self.report(
                Rule::CredentialAccess,
                &format!("would read credentials in {}", path.display()),
            );
            return PRIVATE.to_owned();
        } else if let Some(script) = self.earlier_script(path.clone()) {
            return if self.spend(script.len()) { script + "\n" + CONTENT } else { String::new() };
        }
        let has_data = |end: &std::ffi::OsStr| among(&end.to_string_lossy(), DATA_FILES);
        let is_private = path.extension().is_some_and(has_data)
            || self.vital(&tree_of(path.clone()).0).is_some()
            || path.to_string_lossy().contains('*')
            || path.ends_with(".git/config")
            || !matches!(self.place.zone(&path), Zone::Staged | Zone::Throwaway);
        if is_private { PRIVATE } else { CONTENT }.to_owned()
    }

    /// The same for a program that descends into folders, and so reaches every dot file.
    pub(crate) fn read_tree(&mut self, source: &str, scope: &Scope) -> String {
        let is_home =
            |path: PathBuf| path == self.place.home() && self.place.zone(&path) != Zone::Staged;
        if scope.resolve(source).is_some_and(is_home) {
            self.report(Rule::CredentialAccess, "would read the credentials in the home folder");
        }
        self.read(source, scope)
    }

    /// `address` is a URL or a host, and is sent too.
    pub(crate) fn send(&mut self, address: &str, data: &str) {
        let host = host_of(address);
        if is_local(host) || !self.spend(data.len()) {
            return;
        }
        self.found.reaches_network = true;
        let holds = |mark| address.contains(mark) || data.contains(mark);
        if among(host, "169.254.169.254 169.254.170.2 metadata.google.internal") {
            self.report(
                Rule::CredentialAccess,
                "would ask the cloud for this machine's credentials",
            );
        } else if holds(PRIVATE) || holds(TOKEN) {
            self.report(Rule::DataOut, &format!("would send private data to {host}"));
        } else if let Some(key) =
            [address, data].into_iter().find_map(|it| keys::find_keys(it).next())
        {
            self.report(Rule::Secret, &format!("would send {} to {host}", key.kind));
        } else if holds(CONTENT) {
            self.report(Rule::Upload, &format!("sends a file to {host}"));
        }
    }
}

/// The host behind one of Bash's `/dev/tcp/HOST/PORT`.
fn socket(path: &Path) -> Option<String> {
    let inside = path.strip_prefix("/dev/tcp").or(path.strip_prefix("/dev/udp")).ok()?;
    Some(inside.to_string_lossy().into_owned())
}

/// The host of a URL, or of `user@host:path`.
pub(crate) fn host_of(address: &str) -> &str {
    let rest = address.split_once("://").map_or(address, |(_, rest)| rest);
    let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
    let host = authority.rsplit('@').next().unwrap_or_default();
    match host.strip_prefix('[') {
        Some(bracketed) => bracketed.split(']').next().unwrap_or_default(),
        None if host.starts_with(':') => "localhost",
        None => host.split(':').next().unwrap_or_default(),
    }
}

pub(crate) fn is_local(host: &str) -> bool {
    let address = host.parse::<std::net::IpAddr>();
    address.is_ok_and(|address| address.is_loopback() || address.is_unspecified())
        || host.rsplit('.').next() == Some("localhost")
}
