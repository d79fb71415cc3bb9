//! The shell's state at some point of a script.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::ast::Command;
use crate::Place;
use crate::matching::among;
use crate::text::{self, SPLIT, TOKEN, UNKNOWN};

/// More variables or functions than this are not followed.
const MAX_NAMES: usize = 512;

/// Cheap to clone, as each subshell does.
#[derive(Clone, Debug)]
pub(crate) struct Scope {
    /// `None` once it cannot be told.
    pub(crate) cwd: Option<PathBuf>,
    /// Whether variables may have been set out of sight. Until then, the rest are unset.
    pub(crate) is_open: bool,
    variables: Rc<BTreeMap<Rc<str>, Rc<str>>>,
    functions: Rc<BTreeMap<Rc<str>, Rc<Command>>>,
    home: Rc<Path>,
    /// Another spelling of the root, and the root.
    alias: Option<Rc<(PathBuf, PathBuf)>>,
}

impl Scope {
    pub(crate) fn new(place: &Place, is_open: bool) -> Self {
        let (variables, functions) = Default::default();
        Self {
            cwd: Some(place.root.clone()),
            is_open,
            variables,
            functions,
            home: place.home().into(),
            alias: place.alias.clone().map(|alias| Rc::new((alias, place.root.clone()))),
        }
    }

    /// The same, somewhere else.
    pub(crate) fn at(&self, cwd: Option<PathBuf>) -> Self {
        Self { cwd, ..self.clone() }
    }

    /// The absolute path that a word names, by its text alone; `None` if that is unknown.
    pub(crate) fn resolve(&self, word: &str) -> Option<PathBuf> {
        if word.is_empty() || word.starts_with(text::is_mark) {
            return None;
        }
        let mut path = if word.starts_with('/') { "/".into() } else { self.cwd.clone()? };
        for name in word.split('/') {
            match name {
                "" | "." => {}
                ".." => _ = path.pop(),
                _ => path.push(name),
            }
            if let Some((_, root)) = self.alias.as_deref().filter(|(alias, _)| path == *alias) {
                path.clone_from(root);
            }
        }
        Some(path).filter(|path| path.as_os_str().len() <= 4096)
    }

    /// The same as text.
    pub(crate) fn whole(&self, word: &str) -> String {
        self.resolve(word).map_or_else(|| text::derived([word]), |path| path.display().to_string())
    }

    pub(crate) fn set(&mut self, name: &str, value: &str) {
        match self.variables.len() < MAX_NAMES || self.variables.contains_key(name) {
            true => _ = Rc::make_mut(&mut self.variables).insert(name.into(), value.into()),
            false => self.is_open = true,
        }
    }

    pub(crate) fn set_arguments(&mut self, arguments: &[String]) {
        self.set("@", &arguments.join(SPLIT));
    }

    pub(crate) fn get(&self, name: &str) -> String {
        const FROM_HOST: &str =
            "PATH RANDOM HOSTNAME UID EUID PPID SECONDS OLDPWD LANG TERM OSTYPE";
        if let Some(value) = self.variables.get(name) {
            return value.to_string();
        } else if let Ok(number @ 1..) = name.parse::<usize>() {
            let all = self.get("@");
            let absent = if all == UNKNOWN { UNKNOWN } else { "" };
            return all.split(SPLIT).nth(number - 1).unwrap_or(absent).to_owned();
        }
        match name {
            "HOME" => self.home.display().to_string(),
            "USER" | "LOGNAME" => self.home.file_name().unwrap_or_default().display().to_string(),
            "PWD" => self.whole("."),
            "TMPDIR" => "/tmp".to_owned(),
            "SHELL" | "BASH" => "/bin/bash".to_owned(),
            "IFS" => " ".to_owned(),
            "*" => self.get("@"),
            "BASH_SOURCE" => self.get("0"),
            "0" | "#" | "?" | "$" | "!" | "-" | "_" => UNKNOWN.to_owned(),
            _ if text::of_variable(name) == TOKEN => TOKEN.to_owned(),
            _ if self.is_open || among(name, FROM_HOST) => UNKNOWN.to_owned(),
            _ => String::new(),
        }
    }

    /// Gives whether there was room for it.
    pub(super) fn define(&mut self, name: &str, body: &Rc<Command>) -> bool {
        let has_room = self.functions.len() < MAX_NAMES || self.functions.contains_key(name);
        if has_room {
            Rc::make_mut(&mut self.functions).insert(name.into(), Rc::clone(body));
        }
        has_room
    }

    pub(super) fn function(&self, name: &str) -> Option<Rc<Command>> {
        self.functions.get(name).cloned()
    }
}
