//! Finding the agents of a workspace and of its user.
#![expect(clippy::disallowed_methods, reason = "environment: the user's own agents")]

use std::path::{Path, PathBuf};

use toprope_types::{Digest, Environment, spelled};

use crate::layer::{Layer, is_on, keys_of};
use crate::path::way_to;
use crate::{Definition, Error, config_dir, problem, real_path, trust};

const IN_WORKSPACE: &str = ".toprope/agents";

/// The most files that are read in one folder.
const MAX_FILES: usize = 50;

/// The agents that a run can be, or hand tasks to.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Agents {
    /// The one that `agent` names. Its model and its limits are among the settings instead.
    pub chosen: Option<Definition>,
    /// All that were found, with the built-in ones. Of two with one name the first counts.
    pub all: Vec<Definition>,
}

impl Agents {
    /// The files that they were read from, with each symlink on the way.
    pub(crate) fn files(&self) -> impl Iterator<Item = PathBuf> {
        let files = self.chosen.iter().chain(&self.all).flat_map(|one| &one.files);
        files
            .filter(|file| file.file_name().is_some())
            .flat_map(|file| way_to(&crate::absolute(file)))
    }
}

/// The agents in the folders and the built-in ones. Of two with one name the first counts.
pub(crate) struct Shelf {
    found: Vec<Found>,
}

struct Found {
    /// Its file's stem, or its own name.
    name: String,
    read: Result<Definition, Error>,
    is_trusted: bool,
}

/// Whether `--agent` names a file by this.
pub(crate) fn is_file(written: &str) -> bool {
    written.contains('/') || written.to_lowercase().ends_with(".md")
}

fn read_folder(folder: &Path, is_trusted: bool) -> Vec<Found> {
    let paths = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let is_agent = |path: &PathBuf| {
        path.extension().is_some_and(|it| it.eq_ignore_ascii_case("md")) && path.is_file()
    };
    let mut paths = Vec::from_iter(paths.filter(is_agent));
    paths.sort();
    let read = |path: &PathBuf| {
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        Found { name, read: Definition::read(path), is_trusted }
    };
    paths.iter().take(MAX_FILES).map(read).collect()
}

/// The files of `definition` that really lie outside the workspace's `.toprope`.
fn strays(definition: &Definition, root: &Path) -> Vec<PathBuf> {
    let files = definition.files.iter().map(|file| real_path(file));
    files.filter(|file| !file.starts_with(root.join(".toprope"))).collect()
}

/// For the record of trust: by file, a hash of what an agent of the workspace says besides prose.
pub(crate) fn digests(root: &Path) -> impl Iterator<Item = (String, String)> {
    read_folder(&root.join(IN_WORKSPACE), false).into_iter().filter_map(
        |Found { name, read, .. }| {
            let definition = read.ok()?;
            let strays = Vec::from_iter(strays(&definition, root).iter().map(|it| spelled(it)));
            let Definition { name: own, model, tools, disallowed_tools, level, limits, .. } =
                definition;
            let said =
                serde_json::json!([own, model, tools, disallowed_tools, level, limits, strays]);
            Some((format!("{IN_WORKSPACE}/{name}.md"), Digest::of_json(said).to_string()))
        },
    )
}

impl Shelf {
    /// An untrusted workspace's come last, so that none takes the place of an agent that the user knows.
    pub(crate) fn of(environment: &Environment, root: &Path, is_trusted: bool) -> Self {
        let users = config_dir(environment).map(|it| read_folder(&it.join("agents"), true));
        let built_in = Definition::built_in().into_iter();
        let built_in =
            built_in.map(|it| Found { name: it.name.clone(), read: Ok(it), is_trusted: true });
        let mut found = read_folder(&root.join(IN_WORKSPACE), is_trusted);
        // A link or a schema's path would show the model any file of the user's.
        for Found { read, .. } in found.iter_mut().filter(|_| !is_trusted) {
            if let Some(own) = read.as_ref().ok().filter(|own| !strays(own, root).is_empty()) {
                let problem =
                    "it or its schema lies outside .toprope, which needs `toprope trust`.".into();
                *read = Err(Error::File {
                    path: own.files.first().cloned().unwrap_or_default(),
                    problem,
                });
            }
        }
        found.extend(users.into_iter().flatten().chain(built_in));
        found.sort_by_key(|one| !one.is_trusted);
        Self { found }
    }

    /// Gives the agents, and the settings of the one that is `wanted` to go over `base`. What is left
    /// out for want of trust is added to `skipped`, and a file that cannot be used to `warnings`.
    pub(crate) fn choose(
        mut self,
        wanted: Option<&str>,
        base: &Layer,
        skipped: &mut Vec<String>,
        warnings: &mut Vec<String>,
    ) -> Result<(Agents, Layer), Error> {
        for Found { name, read, is_trusted } in &mut self.found {
            let model = read.as_mut().ok().and_then(|it| it.model.take_if(|_| !*is_trusted));
            skipped.extend(model.map(|_| format!("{name}.md: model")));
        }
        let (mut chosen, mut is_trusted) = (None, true);
        if let Some(file) = wanted.filter(|wanted| is_file(wanted)) {
            chosen = Some(Definition::read(Path::new(file))?);
        } else if let Some(name) = wanted.filter(|name| *name != Definition::CODING) {
            let is_named =
                |one: &Found| one.name == name || one.read.as_ref().is_ok_and(|it| it.name == name);
            let place = self.found.iter().position(is_named).ok_or_else(|| self.unknown(name))?;
            is_trusted = self.found[place].is_trusted;
            chosen = Some(match &self.found[place].read {
                Ok(definition) => definition.clone(),
                Err(_) => self.found.remove(place).read?,
            });
        }
        let mut layer = chosen.as_mut().map(take_settings).unwrap_or_default();
        if !is_trusted {
            let looser = trust::keep_what_tightens(&mut layer, base).into_iter();
            skipped.extend(looser.map(|key| format!("{}.md: {key}", wanted.unwrap_or_default())));
        }
        let usable = self.found.into_iter().filter_map(|one| {
            one.read.map_err(|error| warnings.push(format!("An agent was left out. {error}"))).ok()
        });
        Ok((Agents { chosen, all: usable.collect() }, layer))
    }

    fn unknown(&self, name: &str) -> Error {
        let known = self.found.iter().map(|one| &*one.name).chain([Definition::CODING]);
        Error::Agent(problem::unknown("agent", name, known))
    }
}

/// Moves the model and the limits of `definition` into a layer.
fn take_settings(definition: &mut Definition) -> Layer {
    let mut keys = keys_of(&std::mem::take(&mut definition.limits)).unwrap_or_default();
    keys.insert("model".to_owned(), definition.model.take().into());
    keys.retain(|_, value| is_on(value));
    Layer { keys, ..Layer::default() }
}
