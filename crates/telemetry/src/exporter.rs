//! OpenTelemetry's exporter on toprope's HTTP client, wrapped so that the cause of a loss is kept.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use opentelemetry_http::{Bytes, HttpClient, HttpError, Request, Response};
use opentelemetry_otlp::{RetryPolicy, WithExportConfig, WithHttpConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::error::OTelSdkResult;
use opentelemetry_sdk::trace::{SpanData, SpanExporter};
use tokio::runtime::Handle;
use toprope_net::{Client, Url};

use crate::Error;
use crate::variables::Collector;

/// How long the collector may be silent.
const SILENCE: Duration = Duration::from_secs(10);

/// Each further retry would delay the exit where no collector is running.
const RETRIES: usize = 1;

#[derive(Debug)]
pub(crate) struct Exporter {
    otlp: opentelemetry_otlp::SpanExporter,
    transport: Transport,
    lost: Arc<OnceLock<String>>,
}

#[derive(Clone, Debug)]
struct Transport {
    client: Client,
    url: Url,
    /// The thread that sends the batches has no runtime of its own.
    runtime: Handle,
    /// Why the last request failed, if it did.
    failure: Arc<Mutex<Option<String>>>,
}

impl Exporter {
    /// `lost` is set to the cause when a batch is first given up.
    pub(crate) fn new(
        Collector { url, protocol }: Collector,
        runtime: &Handle,
        lost: Arc<OnceLock<String>>,
    ) -> Result<Self, Error> {
        let client = Client::new(&url, SILENCE).map_err(Error::start)?;
        let transport =
            Transport { client, url, runtime: runtime.clone(), failure: Arc::default() };
        let otlp = opentelemetry_otlp::SpanExporter::builder()
            .with_http()
            .with_endpoint(transport.url.as_str())
            .with_protocol(protocol)
            .with_retry_policy(RetryPolicy::default().with_max_retries(RETRIES))
            .with_http_client(transport.clone())
            .build();
        Ok(Self { otlp: otlp.map_err(Error::start)?, transport, lost })
    }
}

impl SpanExporter for Exporter {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        self.otlp.export(batch).await.inspect_err(|error| {
            let cause = self.transport.replace_failure(None);
            self.lost.get_or_init(|| cause.unwrap_or_else(|| error.to_string()));
        })
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.otlp.set_resource(resource);
    }
}

impl Transport {
    fn replace_failure(&self, new: Option<String>) -> Option<String> {
        std::mem::replace(&mut self.failure.lock().unwrap_or_else(PoisonError::into_inner), new)
    }

    /// Only the head of the answer is read.
    async fn post(self, request: Request<Bytes>) -> Result<Response<Bytes>, HttpError> {
        let headers = request.headers().iter();
        let headers: Vec<_> = headers
            .filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)))
            .collect();
        let answer = self.client.post_bytes(&self.url, &headers, request.body().clone()).await?;
        let mut response = Response::builder().status(answer.status());
        if let Some(delay) = answer.header("retry-after") {
            response = response.header("retry-after", delay);
        }
        Ok(response.body(Bytes::new())?)
    }
}

#[async_trait]
impl HttpClient for Transport {
    async fn send_bytes(&self, request: Request<Bytes>) -> Result<Response<Bytes>, HttpError> {
        let response = self.runtime.spawn(self.clone().post(request)).await?;
        self.replace_failure(match &response {
            Ok(response) if response.status().is_success() => None,
            Ok(response) => Some(format!("it answered {}", response.status())),
            Err(error) => Some(error.to_string()),
        });
        response
    }
}
