//! Environment variables as a value, read once at the edge and handed down.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::{Path, PathBuf};

use crate::secrets::names_a_key;

/// A snapshot of environment variables.
#[derive(Clone, Default)]
pub struct Environment {
    values: BTreeMap<String, String>,
    /// The variables that hold keys, whatever their names say.
    keys: BTreeSet<String>,
    /// Named values from elsewhere, such as an MCP server's headers, which may be keys too.
    settings: Vec<(String, String)>,
}

impl Environment {
    /// A variable's value, empty or not.
    pub fn raw(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(String::as_str)
    }

    /// A variable's value without surrounding space; a blank one counts as unset.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.raw(name).map(str::trim).filter(|value| !value.is_empty())
    }

    /// A variable that holds an absolute path; any other value counts as unset.
    pub fn path(&self, name: &str) -> Option<PathBuf> {
        self.raw(name).map(Path::new).filter(|path| path.is_absolute()).map(Path::to_owned)
    }

    /// Each name with its value.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.values.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// The same, with one variable set.
    pub fn with(mut self, name: &str, value: impl Into<String>) -> Self {
        self.values.insert(name.to_owned(), value.into());
        self
    }

    /// The same, with these variables known to hold keys, so that [`Secrets`](crate::Secrets) takes them.
    pub fn with_keys<'n>(mut self, names: impl IntoIterator<Item = &'n str>) -> Self {
        self.keys.extend(names.into_iter().map(str::to_owned));
        self
    }

    /// The same, and [`Secrets`](crate::Secrets) takes the keys among these named values too.
    pub fn with_settings<'s>(mut self, all: impl IntoIterator<Item = (&'s str, &'s str)>) -> Self {
        self.settings.extend(all.into_iter().map(|(name, value)| (name.into(), value.into())));
        self
    }

    /// The variables but those that are known to hold keys, or whose names say that they may.
    pub fn without_keys(&self) -> impl Iterator<Item = (&str, &str)> {
        self.iter().filter(|(name, _)| {
            !(self.keys.contains(*name) || names_a_key(name) || name.ends_with("_HEADERS"))
        })
    }

    pub(crate) fn settings(&self) -> impl Iterator<Item = (&str, &str)> {
        self.settings.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// The values of the variables that are known to hold keys.
    pub(crate) fn key_values(&self) -> impl Iterator<Item = &str> {
        self.keys.iter().filter_map(|name| self.get(name))
    }

    /// The user's home folder.
    pub fn home(&self) -> Option<PathBuf> {
        self.path("HOME")
    }
}

impl<K: Into<String>, V: Into<String>> FromIterator<(K, V)> for Environment {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(variables: I) -> Self {
        let values = variables.into_iter().map(|(name, value)| (name.into(), value.into()));
        Self { values: values.collect(), ..Self::default() }
    }
}

/// Shows names only: values may be keys.
impl fmt::Debug for Environment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.values.keys()).finish()
    }
}
