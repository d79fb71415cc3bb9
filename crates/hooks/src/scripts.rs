//! The files that hooks run, as far as their text tells. Whoever can change one can run anything
//! on the host.

mod imports;
mod shell;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use toprope_types::{Environment, quote};

use self::shell::{Found, Shell};
use crate::Hook;

/// The variables that name the workspace's root for a hook.
pub(crate) const ROOT_VARIABLES: &[&str] =
    &["CLAUDE_PROJECT_DIR", "TOPROPE_PROJECT_DIR", "GEMINI_PROJECT_DIR", "PWD"];

/// How many scripts are read for what they run in turn.
const MAX_READ: usize = 500;

/// Finds scripts, and what they source, start and import.
pub struct Scripts<'a> {
    root: &'a Path,
    environment: &'a Environment,
    read: &'a dyn Fn(&Path) -> Option<(PathBuf, String)>,
    found: BTreeSet<PathBuf>,
    read_count: usize,
}

impl<'a> Scripts<'a> {
    /// The absolute paths of the scripts of `hooks`, whether they exist or not. `read` gives a text
    /// file's real path and content.
    pub fn of(
        hooks: &[Hook],
        root: &'a Path,
        environment: &'a Environment,
        read: &'a dyn Fn(&Path) -> Option<(PathBuf, String)>,
    ) -> BTreeSet<PathBuf> {
        let mut scripts = Self { root, environment, read, found: BTreeSet::new(), read_count: 0 };
        for hook in hooks {
            let found = Shell::new(root, environment, None).run(&command(hook, root));
            scripts.follow(found);
        }
        scripts.found
    }

    fn follow(&mut self, found: Vec<Found>) {
        // Each comes with the folder that Python would import from, if a Python script led to it.
        let mut pending: Vec<(PathBuf, Option<PathBuf>)> = Vec::new();
        self.add(found, &mut pending);
        while let Some((path, top)) = pending.pop() {
            if !self.found.insert(path.clone()) || self.read_count == MAX_READ {
                continue;
            }
            let Some((real, text)) = (self.read)(&path) else { continue };
            self.read_count += 1;
            let folder = real.parent().unwrap_or(self.root);
            let first =
                text.lines().next().filter(|line| line.starts_with("#!")).unwrap_or_default();
            match real.extension().and_then(|end| end.to_str()).unwrap_or_default() {
                end if end == "py" || first.contains("python") || first.contains("uv run") => {
                    let top = top.unwrap_or_else(|| folder.to_owned());
                    self.add_python(&text, folder, &top, &mut pending);
                }
                "sh" | "bash" | "zsh" | "" if !first.contains("node") => {
                    // `$0` is the path as it was given, and `readlink` gives the real one.
                    for script in BTreeSet::from([&path, &real]) {
                        let found =
                            Shell::new(self.root, self.environment, Some(script)).run(&text);
                        self.add(found, &mut pending);
                    }
                }
                _ => pending
                    .extend(imports::relative(&text, folder).into_iter().map(|path| (path, None))),
            }
        }
    }

    fn add(&mut self, found: Vec<Found>, pending: &mut Vec<(PathBuf, Option<PathBuf>)>) {
        for found in found {
            match found {
                Found::Script(path) => pending.push((path, None)),
                Found::Python { code, folder } => self.add_python(&code, &folder, &folder, pending),
            }
        }
    }

    fn add_python(
        &mut self,
        code: &str,
        folder: &Path,
        top: &Path,
        pending: &mut Vec<(PathBuf, Option<PathBuf>)>,
    ) {
        let modules = imports::python(code, folder, top).into_iter();
        pending.extend(modules.map(|path| (path, Some(top.to_owned()))));
        self.found.extend([folder, top].map(|folder| folder.join("__pycache__")));
    }
}

impl std::fmt::Debug for Scripts<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_set().entries(&self.found).finish()
    }
}

/// The words of a hook that has `args`. No shell reads them, so the root is put in here.
pub(crate) fn direct(hook: &Hook, root: &Path) -> Option<Vec<String>> {
    let expand = |word: &String| {
        let spellings =
            ROOT_VARIABLES.iter().flat_map(|name| [format!("${{{name}}}"), format!("${name}")]);
        spellings
            .fold(word.clone(), |word, variable| word.replace(&variable, &root.to_string_lossy()))
    };
    Some([&hook.command].into_iter().chain(hook.args.as_ref()?).map(expand).collect())
}

fn command(hook: &Hook, root: &Path) -> String {
    direct(hook, root).map_or_else(|| hook.command.clone(), quote)
}

/// The file name of the last script that the hook's command names: an interpreter comes before it.
pub(crate) fn name(hook: &Hook) -> Option<String> {
    let (root, environment) = (Path::new("/"), Environment::default());
    let found = Shell::new(root, &environment, None).run(&command(hook, root));
    found.into_iter().rev().find_map(|found| match found {
        Found::Script(path) => Some(path.file_name()?.to_string_lossy().into_owned()),
        Found::Python { .. } => None,
    })
}
