//! A chosen model: its wire format, with its price and the engine that serves it.

use async_trait::async_trait;
use toprope_types::{Api, Events, Price, Secrets};

use crate::local::Engine;
use crate::{Error, Model, Reply, Request};

/// The model that a [`Choice`](crate::Choice) came to. Dropping it stops an engine that was started
/// for it.
pub struct Connected {
    pub(crate) model: Box<dyn Model>,
    pub(crate) price: Option<Price>,
    pub(crate) reports_cost: bool,
    /// The secrets among its headers, to keep out of error messages.
    pub(crate) secrets: Secrets,
    pub(crate) pin: Pin,
    pub(crate) engine: Option<Engine>,
}

/// The settings that choose the same model again.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pin {
    /// `PROVIDER/NAME`.
    pub model: String,
    /// Its wire format.
    pub api: Api,
    /// `None` for an engine that will be gone, and for a given one that may hold a secret.
    pub base_url: Option<String>,
    /// The variable that gave that address, if one did.
    pub variable: Option<String>,
}

impl Connected {
    /// What a run has to keep to go on with this model.
    pub fn pin(&self) -> &Pin {
        &self.pin
    }
}

#[async_trait]
#[deny(clippy::missing_trait_methods, reason = "a default would hide the model's own answer")]
impl Model for Connected {
    fn name(&self) -> &str {
        self.model.name()
    }

    fn window(&self) -> Option<u64> {
        self.model.window()
    }

    fn reserved_output(&self) -> Option<u64> {
        self.model.reserved_output()
    }

    fn is_priced(&self) -> bool {
        self.price.is_some() || self.reports_cost
    }

    async fn complete(&self, request: Request<'_>, events: &Events) -> Result<Reply, Error> {
        match self.model.complete(request, events).await {
            Ok(mut reply) => {
                let usage = &mut reply.usage;
                usage.cost_usd = usage.cost_usd.or(self.price.map(|price| price.of(usage)));
                Ok(reply)
            }
            Err(error) => Err(match self.engine.as_ref().and_then(Engine::death) {
                Some(death) => Error::fatal(death),
                None => Error { message: self.secrets.redact(&error.message).into(), ..error },
            }),
        }
    }
}

impl std::fmt::Debug for Connected {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Connected").field("pin", &self.pin).finish_non_exhaustive()
    }
}
