//! Which model an agent works with.

use std::sync::Arc;

use toprope_config::Config;
use toprope_models::{Choice, ChoiceError, Model};
use toprope_types::{Environment, Status};

use super::Profile;
use crate::budget::Budget;
use crate::ledger::Ledger;
use crate::stop::Stop;

impl Profile {
    /// Its own model; else the one that it names; else its `caller`'s; else the one of `choice`.
    pub(crate) async fn connect(
        &self,
        caller: Option<&Arc<dyn Model>>,
        choice: &Choice,
        environment: &Environment,
        ledger: &Ledger,
        budget: &Budget,
    ) -> Result<Arc<dyn Model>, Stop> {
        let named = self.definition.model.as_deref();
        let shared = caller.filter(|model| named.is_none_or(|name| name == model.name()));
        let model = match self.model.as_ref().or(shared) {
            Some(model) => Arc::clone(model),
            None => {
                let mut choice = named.map_or_else(|| choice.clone(), |name| sibling(choice, name));
                choice.events = ledger.events.clone();
                Arc::new(budget.wait(choice.connect(environment)).await?.map_err(|error| {
                    let is_server = matches!(error, ChoiceError::Server(_));
                    Stop::new(if is_server { Status::ProviderError } else { Status::Usage }, error)
                })?)
            }
        };
        Ok(model)
    }
}

/// The choice of the model `name` beside that of `other`. An address stays with its provider.
fn sibling(other: &Choice, name: &str) -> Choice {
    let mut choice = Choice::named(name);
    (choice.catalog, choice.silence) = (other.catalog.clone(), other.silence);
    choice.named_by = Some("the agent's definition".to_owned());
    if other.model.as_ref().is_none_or(|it| it.split('/').next() == name.split('/').next()) {
        (choice.base_url, choice.api) = (other.base_url.clone(), other.api);
    }
    choice
}

/// The model that `config` asks for, and how it is to be asked.
pub fn choice(config: &Config) -> Choice {
    let (wanted, mut choice) = (config.settings.model.clone(), Choice::default());
    (choice.model, choice.base_url) = (wanted.model, wanted.base_url);
    (choice.api, choice.effort) = (wanted.api, wanted.reasoning_effort);
    (choice.temperature, choice.max_output_tokens) = (wanted.temperature, wanted.max_output_tokens);
    (choice.extra_body, choice.window) =
        (wanted.extra_body.unwrap_or_default(), wanted.context_window);
    choice.silence = wanted.model_timeout.map_or(choice.silence, |time| time.0);
    choice.named_by = config.model_source.map(str::to_owned);
    choice.catalog = config.catalog.clone();
    choice
}
