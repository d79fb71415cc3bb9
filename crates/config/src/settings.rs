//! The model settings, from flags, the environment and the two config files.

use std::path::Path;

use toml::{Table, Value};
use toprope_types::Environment;

use crate::{Error, file, own_folder};

/// Which model to use, as far as the user has said.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Settings {
    /// `PROVIDER/NAME`.
    pub model: Option<String>,
    /// The model's address.
    pub base_url: Option<String>,
    /// What the files hold that was not applied.
    pub warnings: Vec<String>,
}

impl Settings {
    /// Reads `TOPROPE_MODEL`, then `toprope.toml` in `root`, then the user's `config.toml`.
    ///
    /// The workspace's file decides where the code is sent, so it counts only if `trusted`.
    pub fn load(environment: &Environment, root: &Path, trusted: bool) -> Result<Self, Error> {
        let user = own_folder(environment, "XDG_CONFIG_HOME", ".config")
            .map(|folder| folder.join("config.toml"));
        let user = user.map_or_else(|| Ok(Self::default()), |path| Self::from_file(&path, true))?;
        let workspace = Self::from_file(&root.join("toprope.toml"), trusted)?;
        let mut settings = user.overridden(workspace.model, workspace.base_url);
        settings.warnings.extend(workspace.warnings);
        Ok(settings.overridden(environment.get("TOPROPE_MODEL").map(str::to_owned), None))
    }

    /// These settings under those of a source that ranks higher.
    ///
    /// An address that was given with a model stays with that model's provider, so that it never
    /// receives another provider's key.
    pub fn overridden(self, model: Option<String>, base_url: Option<String>) -> Self {
        let provider = |model: &str| model.split_once('/').map(|(provider, _)| provider.to_owned());
        let changes_provider = self
            .model
            .as_deref()
            .zip(model.as_deref())
            .is_some_and(|(a, b)| provider(a) != provider(b));
        let base_url = base_url.or(self.base_url.filter(|_| !changes_provider));
        Self { model: model.or(self.model), base_url, ..self }
    }

    fn from_file(path: &Path, trusted: bool) -> Result<Self, Error> {
        let problem = |problem| Error::File { path: path.to_owned(), problem };
        let Some(text) = file::read_if_present(path)? else { return Ok(Self::default()) };
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let table: Table = text.parse().map_err(|error: toml::de::Error| {
            let above = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
            problem(format!(
                "line {}: {}. Correct the TOML.",
                above.matches('\n').count() + 1,
                error.message()
            ))
        })?;
        let (mut settings, file) = (Self::default(), path.display());
        for (key, value) in table {
            let slot = match key.as_str() {
                "model" => &mut settings.model,
                "base_url" => &mut settings.base_url,
                _ => {
                    let known =
                        "only `model` and `base_url` are read from it; pass the rest as flags";
                    settings.warnings.push(format!("{file}: `{key}` has no effect: {known}."));
                    continue;
                }
            };
            match value {
                _ if !trusted => settings
                    .warnings
                    .push(format!("{file}: `{key}` is skipped. Pass --trust to use it.")),
                Value::String(value) => *slot = Some(value),
                other => {
                    return Err(problem(format!(
                        "`{key}` must be a string in quotes, not a {}",
                        other.type_str()
                    )));
                }
            }
        }
        Ok(settings)
    }
}
