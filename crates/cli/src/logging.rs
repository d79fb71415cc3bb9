//! Where the libraries' log and spans go: to stderr, and to an OTLP collector.
#![expect(clippy::disallowed_methods, reason = "terminal: the log goes to stderr")]

use std::io;

use toprope_agent_core::CancellationToken;
use toprope_config::Format;
#[cfg(feature = "otlp")]
use toprope_telemetry::Export;
use toprope_types::Environment;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::prelude::*;
use tracing_subscriber::{Layer, Registry};

use crate::flags::Command;
use crate::output::Output;

type Sink = Box<dyn Layer<Registry> + Send + Sync>;

/// Sends the last spans when it is dropped.
pub(crate) struct Logging {
    #[cfg(feature = "otlp")]
    export: Option<Export>,
    /// A warning may come after the result, so it stays out of the JSON.
    stderr: Output,
}

impl Logging {
    /// Logs if `TOPROPE_LOG` names a level, and exports a run's spans if a collector is named.
    pub(crate) fn start(environment: &Environment, command: &Command) -> Self {
        let mut logging = Self {
            #[cfg(feature = "otlp")]
            export: None,
            stderr: Output::new(Format::Text, environment, CancellationToken::new()),
        };
        let mut sinks = Vec::from_iter(log(environment));
        if matches!(
            command,
            Command::Run(_)
                | Command::Chat(_)
                | Command::Acp(_)
                | Command::Mcp(_)
                | Command::Exec(_)
                | Command::Eval(_)
                | Command::Approve(_)
                | Command::Deny(_)
        ) {
            sinks.extend(logging.export(environment));
        }
        if !sinks.is_empty() && tracing_subscriber::registry().with(sinks).try_init().is_err() {
            let warning = "This program has a tracing subscriber of its own, so logs and spans go only there.";
            logging.stderr.warn(warning.to_owned());
        }
        logging
    }

    #[cfg(feature = "otlp")]
    fn export(&mut self, environment: &Environment) -> Option<Sink> {
        let started = Export::start(environment);
        self.export = started.map_err(|error| self.stderr.warn(error.to_string())).ok()?;
        Some(self.export.as_ref()?.layer().boxed())
    }

    #[cfg(not(feature = "otlp"))]
    fn export(&mut self, environment: &Environment) -> Option<Sink> {
        environment
            .get("OTEL_EXPORTER_OTLP_ENDPOINT")
            .or(environment.get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"))?;
        self.stderr.warn("No spans are exported: this build lacks the feature `otlp`.".to_owned());
        None
    }
}

#[cfg(feature = "otlp")]
impl Drop for Logging {
    fn drop(&mut self) {
        if let Some(Err(error)) = self.export.take().map(Export::finish) {
            self.stderr.warn(error.to_string());
        }
    }
}

fn log(environment: &Environment) -> Option<Sink> {
    let level: LevelFilter = environment.get("TOPROPE_LOG")?.parse().ok()?;
    Some(tracing_subscriber::fmt::layer().with_writer(io::stderr).with_filter(level).boxed())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_keeps_a_subscriber_of_its_own() {
        tracing::subscriber::set_global_default(Registry::default()).unwrap();
        let environment = Environment::default().with("TOPROPE_LOG", "info");
        let logging = Logging::start(&environment, &Command::Man { out: None });
        assert_eq!(logging.stderr.take_warnings().len(), 1);
    }
}
