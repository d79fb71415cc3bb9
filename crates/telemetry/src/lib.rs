//! Sends toprope's `tracing` spans to an OpenTelemetry collector, over OTLP/HTTP.
//!
//! The given [`Environment`] says whether and where to. The OpenTelemetry crates read the rest, such
//! as headers and the sampler, from the process's own variables.
//!
//! ```
//! use toprope_telemetry::Export;
//! use toprope_types::Environment;
//! use tracing_subscriber::prelude::*;
//!
//! let export = Export::start(&Environment::default())?;
//! tracing_subscriber::registry().with(export.as_ref().map(Export::layer)).init();
//! // The agent runs here.
//! export.map(Export::finish).transpose()?;
//! # Ok::<(), toprope_telemetry::Error>(())
//! ```

#![forbid(unsafe_code)]

mod exporter;
mod variables;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use opentelemetry::ContextGuard;
use opentelemetry::trace::TracerProvider;
use opentelemetry_sdk::trace::SdkTracerProvider;
use tokio::runtime::{Builder, Runtime};
use toprope_types::Environment;
use tracing::level_filters::LevelFilter;
use tracing::{Metadata, Subscriber};
use tracing_subscriber::Layer;
use tracing_subscriber::filter::filter_fn;
use tracing_subscriber::registry::LookupSpan;

use crate::exporter::Exporter;

const FLUSH_TIMEOUT: Duration = Duration::from_secs(2);

/// Why spans do not reach the collector. No variant holds its URL, which may hold a secret.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// This variable holds no URL.
    #[error("No spans are exported: {0} is no URL. Write it like http://localhost:4318.")]
    Endpoint(String),
    /// This variable names gRPC, or no protocol at all.
    #[error(
        "No spans are exported: toprope speaks OTLP over HTTP, and not gRPC. Set {0} to \
         http/protobuf, and use the collector's HTTP port, usually 4318."
    )]
    Protocol(String),
    /// The exporter could not be set up.
    #[error("No spans are exported: {0}. Check the OTEL_ variables.")]
    Start(String),
    /// The collector did not take some spans.
    #[error(
        "Spans did not reach the OTLP collector: {0}. Check the OTEL_EXPORTER_OTLP_ variables; \
         the HTTP port is usually 4318."
    )]
    Lost(String),
}

impl Error {
    fn start(cause: impl ToString) -> Self {
        Self::Start(cause.to_string())
    }
}

/// An export in progress. Spans wait in a bounded queue and leave from other threads, so no collector
/// holds up a run. Make and finish it outside any async runtime.
#[derive(Debug)]
pub struct Export {
    provider: SdkTracerProvider,
    runtime: Runtime,
    /// Why spans were first lost.
    lost: Arc<OnceLock<String>>,
    /// Makes `TRACEPARENT` the parent of this thread's outermost spans.
    _parent: ContextGuard,
}

impl Export {
    /// `None`, and no thread is started, unless the variables ask for an export.
    pub fn start(environment: &Environment) -> Result<Option<Self>, Error> {
        let Some(collector) = variables::collector(environment)? else { return Ok(None) };
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build();
        let (runtime, lost) = (runtime.map_err(Error::start)?, Arc::default());
        let provider = SdkTracerProvider::builder()
            .with_batch_exporter(Exporter::new(collector, runtime.handle(), Arc::clone(&lost))?)
            .with_resource(variables::resource(environment))
            .build();
        Ok(Some(Self { provider, runtime, lost, _parent: variables::parent(environment).attach() }))
    }

    /// Takes toprope's own spans. Log events, which may name files, are left out.
    pub fn layer<S: Subscriber + for<'s> LookupSpan<'s>>(&self) -> impl Layer<S> + use<S> {
        let is_own = |it: &Metadata<'_>| {
            it.is_span() && it.target().starts_with("toprope") && *it.level() <= LevelFilter::INFO
        };
        tracing_opentelemetry::layer()
            .with_tracer(self.provider.tracer("toprope"))
            .with_location(false)
            .with_threads(false)
            .with_target(false)
            .with_tracked_inactivity(false)
            .with_filter(filter_fn(is_own).with_max_level_hint(LevelFilter::INFO))
    }

    /// Sends what is left, for at most two seconds. It is an error if any batch was lost.
    pub fn finish(self) -> Result<(), Error> {
        let flushed = self.provider.shutdown_with_timeout(FLUSH_TIMEOUT);
        let late = flushed.err().map(|_| toprope_net::Error::Silent(FLUSH_TIMEOUT).to_string());
        let cause = self.lost.get().cloned().or(late);
        self.runtime.shutdown_background();
        cause.map_or(Ok(()), |cause| Err(Error::Lost(cause)))
    }
}
