//! Starts ollama or llama-server on a free port of this machine.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use toprope_jail::Service;
use toprope_net::Listener;
use toprope_types::{Api, Environment, Event, Secrets, excerpt};

use super::LOCAL;
use crate::address::Address;
use crate::choice::{Server, Target, not_a_url};
use crate::{Choice, ChoiceError, catalog, probe};

const OLLAMA: &str = "ollama";
const LLAMA_SERVER: &str = "llama-server";

/// The window that an engine is asked for, unless the user names one.
const WINDOW: u64 = 32_768;

/// How long an engine may take to open its port. Loading a model may take `--model-timeout`.
const OPENING_TIME: Duration = Duration::from_secs(60);

const POLL: Duration = Duration::from_millis(50);
const SHOWN_LINES: usize = 10;

/// These would make llama-server download a model, or want a key or TLS.
const WITHHELD: &[&str] = &[
    "LLAMA_API_KEY",
    "LLAMA_ARG_API_",
    "LLAMA_ARG_DOCKER",
    "LLAMA_ARG_HF",
    "LLAMA_ARG_MODEL_URL",
    "LLAMA_ARG_SSL",
];

/// The program that will serve a model.
pub(crate) struct Plan {
    program: PathBuf,
    weights: Weights,
}

enum Weights {
    /// One of ollama's models, or any.
    Pulled(Option<String>),
    /// A GGUF file, for llama-server.
    File(String),
}

/// A running engine, which is stopped when this is dropped.
pub(crate) struct Engine {
    service: Service,
    program: PathBuf,
    advice: &'static str,
    /// The secrets of the user's environment, which it could print.
    secrets: Secrets,
}

pub(crate) fn on_path(environment: &Environment) -> Vec<PathBuf> {
    [OLLAMA, LLAMA_SERVER].iter().filter_map(|name| Service::find(name, environment)).collect()
}

impl Plan {
    pub(crate) fn new(
        wanted: Option<&str>,
        environment: &Environment,
    ) -> Result<Self, ChoiceError> {
        let ollama = Service::find(OLLAMA, environment);
        let llama_server = Service::find(LLAMA_SERVER, environment);
        let file = match wanted {
            Some(name) => Some(name).filter(|name| name.ends_with(".gguf")),
            None => environment.get("LLAMA_ARG_MODEL").filter(|_| llama_server.is_some()),
        };
        let problem = match (file, ollama, llama_server) {
            (Some(file), ..) if !Path::new(file).is_absolute() => {
                format!("{file} is not an absolute path. Give the model's whole path.")
            }
            (Some(file), _, Some(program)) => {
                return Ok(Self { program, weights: Weights::File(file.to_owned()) });
            }
            (None, Some(program), _) => {
                return Ok(Self { program, weights: Weights::Pulled(wanted.map(str::to_owned)) });
            }
            (Some(file), _, None) => {
                format!("there is no llama-server on PATH to serve {file}. Install llama.cpp.")
            }
            (None, None, llama_server) => format!(
                "no running local server has {}, and there is no ollama on PATH. {}",
                wanted.unwrap_or("a model"),
                match llama_server {
                    Some(_) => "For llama-server, name the file: --model local/PATH.gguf.",
                    None => "Install ollama or llama-server, or pass a server's --base-url.",
                }
            ),
        };
        Err(ChoiceError::Invalid(problem))
    }

    pub(super) async fn start(
        self,
        choice: &Choice,
        environment: &Environment,
    ) -> Result<Target, ChoiceError> {
        let free = Listener::bind("0").await.map(|listener| listener.address());
        let place = free.map_err(|error| ChoiceError::Server(error.to_string()))?;
        let api = choice.api.unwrap_or(Api::Chat);
        let address = Address::parse(&place.to_string(), api).ok_or_else(|| not_a_url(LOCAL))?;
        choice.events.emit(&Event::EngineStarting { program: self.program.display().to_string() });

        let engine = self.spawn(place.port(), choice, environment)?;
        engine.wait_until_ready(&address, choice.silence).await.map_err(ChoiceError::Server)?;
        let (name, served) = match self.weights {
            Weights::File(file) => (file, None),
            Weights::Pulled(wanted) => {
                let listed = probe::listing(&address, &Vec::new()).await.map_err(|cause| {
                    ChoiceError::Server(engine.failure(&format!("lists no models ({cause})")))
                })?;
                let missing = missing(wanted.as_deref(), &listed);
                probe::pick(listed, wanted.as_deref()).ok_or(missing)?
            }
        };
        Ok(Target { server: Server::local(address, api), name, served, engine: Some(engine) })
    }

    fn spawn(
        &self,
        port: u16,
        choice: &Choice,
        given: &Environment,
    ) -> Result<Engine, ChoiceError> {
        let window = |name, variable| {
            let inherited = given.get(variable).and_then(|tokens| tokens.parse().ok());
            choice.own_window(LOCAL, name).or(inherited).unwrap_or(WINDOW).to_string()
        };
        let (port, host) = (port.to_string(), format!("127.0.0.1:{port}"));
        let size;
        let (arguments, variables, advice) = match &self.weights {
            Weights::Pulled(name) => {
                size = window(name.as_deref().unwrap_or_default(), "OLLAMA_CONTEXT_LENGTH");
                let variables = vec![
                    ("OLLAMA_HOST", host.as_str()),
                    ("OLLAMA_CONTEXT_LENGTH", &size),
                    ("OLLAMA_NO_CLOUD", "1"),
                    // Another ollama may be pulling a model into the same folder.
                    ("OLLAMA_NOPRUNE", "1"),
                ];
                (vec!["serve"], variables, "Run `ollama serve` to see more")
            }
            Weights::File(file) => {
                size = window(file, "LLAMA_ARG_CTX_SIZE");
                let place = ["--host", "127.0.0.1", "--port", &port];
                let arguments = [&["-m", file, "-c", &size, "-np", "1", "--jinja"], &place[..]];
                let advice = "Check the file, or lower --context-window";
                (arguments.concat(), vec![("LLAMA_OFFLINE", "1")], advice)
            }
        };
        let providers = catalog::providers(&choice.catalog);
        let passed = given.iter().filter(|(name, _)| {
            !providers.key_variables().any(|key| key == *name)
                && !WITHHELD.iter().any(|start| name.starts_with(start))
        });
        let (program, environment) = (self.program.clone(), passed.chain(variables).collect());
        let service = Service::start(&program, &arguments, &environment).map_err(|error| {
            ChoiceError::Server(format!(
                "cannot start {}: {error}. Install it again.",
                program.display()
            ))
        })?;
        let mut secrets = Secrets::default();
        secrets.add_environment(given);
        Ok(Engine { service, program, advice, secrets })
    }
}

fn missing(wanted: Option<&str>, listed: &[probe::Listed]) -> ChoiceError {
    let names = Vec::from_iter(listed.iter().map(|(name, _)| name.as_str())).join(", ");
    let others =
        if names.is_empty() { names } else { format!(" It has {}.", excerpt(&names, 500)) };
    ChoiceError::Invalid(format!(
        "ollama has no model {}, and toprope downloads none.{others} Run `ollama pull {}`, or set \
         OLLAMA_MODELS to the folder that has it.",
        wanted.unwrap_or("to chat with"),
        wanted.unwrap_or("NAME")
    ))
}

impl Engine {
    /// llama-server answers 503 while it loads. ollama is ready once it answers at all.
    async fn wait_until_ready(&self, address: &Address, patience: Duration) -> Result<(), String> {
        let (started, mut limit) = (Instant::now(), patience.min(OPENING_TIME));
        loop {
            let status = probe::status(&address.native("health")).await;
            self.death().map_or(Ok(()), Err)?;
            match status {
                Some(503) => limit = patience,
                Some(_) => return Ok(()),
                None => {}
            }
            if started.elapsed() >= limit {
                return Err(self.failure(&format!("was not ready in {} s", limit.as_secs_f32())));
            }
            tokio::time::sleep(POLL).await;
        }
    }

    /// What to tell the user if it has ended.
    pub(crate) fn death(&self) -> Option<String> {
        self.service.ended().map(|status| self.failure(&format!("ended ({status})")))
    }

    fn failure(&self, what: &str) -> String {
        let output = self.service.last_output();
        // The start may be the rest of a secret that was cut.
        let whole = output.get(self.secrets.remnant(output.as_bytes())..).unwrap_or_default();
        let output = self.secrets.redact(whole);
        let lines = Vec::from_iter(output.lines().filter(|line| !line.trim().is_empty()));
        let last = match lines[lines.len().saturating_sub(SHOWN_LINES)..].join("\n  ") {
            last if last.is_empty() => "It printed nothing.".to_owned(),
            last => format!("Its last output:\n  {last}"),
        };
        format!("{} {what}. {}. {last}", self.program.display(), self.advice)
    }
}
