//! What a stored run keeps of its settings, and those that it is resumed with.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use toprope_types::{Digest, Environment, Secrets};

use crate::layer::{Keys, Layer, keys_of, typed};
use crate::{Config, Error, Settings, absolute, conceal};

/// What a config came from, besides its flags.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Origin {
    /// The user's folder of config files.
    pub(crate) folder: Option<String>,
    pub(crate) digest: Digests,
    /// The variable that gave the model's address, with the host and port in it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) address: Option<(String, String)>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Digests {
    /// Of what the files say.
    pub(crate) files: Option<Digest>,
    /// Of all that `--trust` covers, if that was given.
    pub(crate) trusted: Option<Digest>,
}

#[derive(Serialize, Deserialize)]
struct Remembered {
    keys: Keys,
    #[serde(flatten)]
    origin: Origin,
}

impl Config {
    /// Notes that `variable` gave the model's address. A key goes with its address, so a run is not
    /// resumed at the old one once the variable names another.
    pub fn note_address(&mut self, variable: &str, environment: &Environment) {
        self.origin.address =
            environment.get(variable).map(|url| (variable.into(), authority(url).into()));
    }

    /// What a run keeps of this, with no flag that is about one process.
    pub fn to_remember(&self) -> Result<Value, Error> {
        let mut kept = self.flags.clone();
        // The file may be a pipe, so the run keeps the schema itself.
        (kept.output, kept.store, kept.result.output_schema) = Default::default();
        // The run itself has its pictures, and knows whether it is still planning.
        (kept.model.attach, kept.model.plan) = Default::default();
        kept.reach.add_dir.iter_mut().for_each(|folder| *folder = absolute(folder));
        if let Some(file) = kept.model.agent.as_mut().filter(|agent| crate::agents::is_file(agent))
        {
            *file = absolute(Path::new(file)).to_string_lossy().into();
        }
        kept.search
            .search_url
            .iter_mut()
            .filter(|url| url.contains(['@', '?']))
            .for_each(|url| *url = Secrets::MARK.into());
        for host in &mut kept.reach.allow_host {
            if let Some((scheme, _)) = host.split_once("://") {
                *host = format!("{scheme}://{}", authority(host));
            }
        }
        kept.model
            .extra_body
            .iter_mut()
            .flatten()
            .for_each(|(name, value)| conceal::json(name, value));
        let remembered =
            Remembered { keys: Layer::of_flags(&kept)?.keys, origin: self.origin.clone() };
        serde_json::to_value(remembered).map_err(|_| Error::NotUnicode)
    }

    /// Loads the config of a stored run. `flags` go over the `remembered` ones as flags go over a file,
    /// except that approvals and hosts add. The files are read afresh, from where the run had them.
    pub fn resume(
        environment: &Environment,
        root: &Path,
        flags: &Settings,
        remembered: Value,
    ) -> Result<Self, Error> {
        let Remembered { keys, origin } = serde_json::from_value(remembered)
            .map_err(|error| forgotten("flags", format!("cannot be read ({error})")))?;
        let home = origin.folder.map(PathBuf::from).filter(|folder| is_folder(folder));
        let home = home.as_deref().and_then(|folder| folder.parent()?.to_str());
        let environment =
            environment.iter().chain(home.map(|home| ("XDG_CONFIG_HOME", home))).collect();
        let mut config = Self::load(&environment, root, &over(keys, flags)?)?;
        config.settings.model.plan = flags.model.plan;
        config.origin.address = origin.address.filter(|_| flags.model.base_url.is_none());
        if let Some((name, host)) = &config.origin.address
            && environment.get(name).is_some_and(|url| authority(url) != host)
        {
            return Err(forgotten(
                "base_url",
                format!("came from {name}, which now names another server"),
            ));
        }
        let (then, now) = (origin.digest, &config.origin.digest);
        if !flags.reach.trust && now.trusted != then.trusted {
            return Err(forgotten(
                "trust",
                "was given for settings or scripts that have changed since",
            ));
        } else if now.files != then.files {
            let warning = "The config files or hooks are not those that the run last had. The present ones apply.";
            config.warnings.push(warning.to_owned());
        }
        Ok(config)
    }
}

#[expect(clippy::disallowed_methods, reason = "environment: looks for the user's config")]
fn is_folder(path: &Path) -> bool {
    path.is_dir()
}

/// The host and port of a URL, which need have no scheme.
fn authority(url: &str) -> &str {
    let rest = url.trim().split_once("://").map_or(url.trim(), |(_, rest)| rest);
    rest.split(['/', '?', '#']).next().and_then(|it| it.rsplit('@').next()).unwrap_or_default()
}

fn forgotten(key: &str, problem: impl Into<String>) -> Error {
    Error::Forgotten { key: key.to_owned(), problem: problem.into() }
}

/// `flags` over the remembered `keys`. One of those that cannot be used again is an error.
fn over(mut keys: Keys, flags: &Settings) -> Result<Settings, Error> {
    let mut given = Layer::of_flags(flags)?;
    for key in ["approve_caps", "approve_tools", "allow_host"] {
        if let Some((Value::Array(old), Value::Array(new))) =
            keys.get(key).zip(given.keys.get_mut(key))
        {
            new.retain(|approved| !old.contains(approved));
            new.splice(..0, old.iter().cloned());
        }
    }
    // This list only grows, so each glob has to be there again, whole.
    if let Some(Value::Array(globs)) = keys.get_mut("protect") {
        let fits = |old: &str, new: &String| match old.split_once(Secrets::MARK) {
            Some((start, _)) => {
                new.starts_with(start)
                    && old.rsplit(Secrets::MARK).take(1).all(|end| new.ends_with(end))
            }
            None => old == new,
        };
        globs.retain(|old| {
            !flags.reach.protect.iter().any(|new| fits(old.as_str().unwrap_or_default(), new))
        });
    }
    let mut all = Layer { keys: keys.clone(), ..Layer::default() };
    let is_replaced = |key: &String| key != "protect" && given.keys.contains_key(key);
    keys.retain(|key, _| !is_replaced(key));
    all.apply(given);
    let known = keys_of(&Settings::default()).unwrap_or_default();
    for (key, value) in keys.into_iter().filter(|(key, _)| all.keys.contains_key(key)) {
        if value.to_string().contains(Secrets::MARK) {
            return Err(forgotten(&key, "may have held a secret, so it was not stored"));
        } else if !known.contains_key(&key)
            || serde_json::from_value::<Settings>(Keys::from_iter([(key.clone(), value)]).into())
                .is_err()
        {
            return Err(forgotten(&key, "is from a newer toprope"));
        }
    }
    Ok(typed(&all.keys))
}
