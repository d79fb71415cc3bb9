//! A model behind HTTP: all that the wire formats share.

use std::marker::PhantomData;
use std::sync::{Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use serde_json::Value;
use toprope_types::{Effort, Events, excerpt};

use crate::address::shown;
use crate::concessions::{Concession, Concessions};
use crate::draft::Draft;
use crate::endpoint::Endpoint;
use crate::error::Retry;
use crate::json::fill;
use crate::pieces::Piece;
use crate::prompt::Prompt;
use crate::settings::Settings;
use crate::transport::Transport;
use crate::{Choice, ChoiceError, Error, Model, Reply, Request};

const MAX_MESSAGE_BYTES: usize = 800;

/// Where the formats name a level of effort.
const EFFORT_LEVELS: [&str; 3] =
    ["/reasoning_effort", "/reasoning/effort", "/output_config/effort"];

/// A wire format. A value of it gathers the pieces of one reply.
pub(crate) trait Format: Default + Send + Sync {
    /// Headers that it needs, unless the user has set them.
    fn headers(_: &Settings) -> &'static [(&'static str, &'static str)] {
        &[]
    }

    /// The body of a request.
    fn body(prompt: &Prompt<'_>) -> Value;

    /// Takes one event, or a whole reply. It passes over any that it does not know.
    fn take(&mut self, event: &Value, draft: &mut Draft<'_>) -> Result<(), Error>;

    /// The reply's pieces, in order.
    fn pieces(self) -> Vec<Piece>;
}

pub(crate) struct Remote<F> {
    name: String,
    window: Option<u64>,
    key: Option<String>,
    settings: Settings,
    transport: Transport,
    concessions: Mutex<Concessions>,
    format: PhantomData<F>,
}

impl<F: Format> Remote<F> {
    pub(crate) fn new(endpoint: Endpoint, choice: &Choice) -> Result<Self, ChoiceError> {
        let settings = Settings::new(&endpoint, choice);
        let Endpoint { provider, model, api, address, mut headers, key, window, .. } = endpoint;
        for (name, value) in F::headers(&settings) {
            if !headers.iter().any(|(given, _)| given.eq_ignore_ascii_case(name)) {
                headers.push(((*name).to_owned(), (*value).to_owned()));
            }
        }
        Ok(Self {
            name: format!("{provider}/{model}"),
            window,
            // A very short one is a stand-in, not a secret.
            key: key.filter(|key| key.len() >= 8),
            settings,
            transport: Transport::new(address.whole(api), headers, choice.silence)?,
            concessions: Mutex::default(),
            format: PhantomData,
        })
    }

    fn concessions(&self) -> MutexGuard<'_, Concessions> {
        self.concessions.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn body(prompt: &Prompt<'_>) -> Value {
        let mut body = F::body(prompt);
        fill(&mut body, &prompt.settings.extra);
        prompt.concessions.trim(&mut body);
        body
    }

    async fn ask(
        &self,
        request: Request<'_>,
        prompt: &Prompt<'_>,
        body: &Value,
        events: &Events,
    ) -> Result<Reply, Error> {
        let (mut format, mut draft) = (F::default(), Draft::new(events, prompt.limit));
        let take = |event: &Value| format.take(event, &mut draft).map(|()| draft.progress);
        draft.progress = self.transport.exchange(body.to_string(), take).await?;
        draft.finish(format.pieces(), request, prompt)
    }

    /// The first concession that `error` calls for and that changes the `body`.
    fn give_way(
        &self,
        error: &Error,
        request: Request<'_>,
        prompt: &Prompt<'_>,
        body: &Value,
    ) -> Option<Concessions> {
        let objection = error.objection.as_deref()?;
        let mut candidates = Concession::called_for(objection)
            .map(|one| prompt.concessions.and(one, objection, request, prompt.limit));
        candidates.find(|next| Self::body(&Prompt::new(request, &self.settings, next)) != *body)
    }

    /// What the user asked for and `body` lacks.
    fn warnings(&self, concessions: &Concessions, body: &Value) -> Vec<String> {
        let Settings { temperature, effort, .. } = self.settings;
        let level = EFFORT_LEVELS.iter().find_map(|place| body.pointer(place)?.as_str());
        let of_effort = effort.and_then(|asked| match level {
            Some(level) if level == asked.to_string() => None,
            Some(level) => Some(format!("--reasoning-effort {asked}, so it is asked for {level}")),
            None if asked == Effort::None || !body["thinking"].is_null() => None,
            None => Some(format!("--reasoning-effort {asked}, so that is left out")),
        });
        let lacks_temperature = temperature.is_some() && body["temperature"].is_null();
        let lacks = [
            of_effort,
            lacks_temperature.then(|| "--temperature here, so that is left out".into()),
            concessions.lacks_images().then(|| "a picture, so it goes on without".into()),
        ];
        lacks.iter().flatten().map(|what| format!("{} does not take {what}.", self.name)).collect()
    }

    /// One short line that names the server. Servers quote a key that they reject.
    fn presentable(&self, error: Error) -> Error {
        let cause = self.key.iter().fold(error.message, |cause, key| cause.replace(key, "[key]"));
        let cause = Vec::from_iter(cause.split_whitespace()).join(" ");
        let (url, cause) = (shown(&self.transport.url), excerpt(&cause, MAX_MESSAGE_BYTES));
        // Its words may hold the key, and only that there was one matters from here on.
        let objection = error.objection.map(|_| String::new());
        Error { message: format!("the model at {url}: {cause}"), objection, ..error }
    }
}

#[async_trait]
impl<F: Format> Model for Remote<F> {
    fn name(&self) -> &str {
        &self.name
    }

    fn window(&self) -> Option<u64> {
        self.window
    }

    fn reserved_output(&self) -> Option<u64> {
        self.concessions().limit(&self.settings)
    }

    async fn complete(&self, request: Request<'_>, events: &Events) -> Result<Reply, Error> {
        let concessions = self.concessions().clone();
        let prompt = Prompt::new(request, &self.settings, &concessions);
        let body = Self::body(&prompt);
        let mut error = match self.ask(request, &prompt, &body, events).await {
            Ok(reply) => {
                return Ok(Reply { warnings: self.warnings(&concessions, &body), ..reply });
            }
            Err(error) => error,
        };
        if let Some(next) = self.give_way(&error, request, &prompt, &body) {
            *self.concessions() = next;
            (error.retry, error.overflow) = (Retry::Changed, None);
        }
        Err(self.presentable(error))
    }
}
