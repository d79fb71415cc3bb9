//! What OpenTelemetry's standard variables ask for.

use std::collections::HashMap;

use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::{Context, KeyValue};
use opentelemetry_otlp::Protocol;
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::resource::{EnvResourceDetector, TelemetryResourceDetector};
use toprope_net::Url;
use toprope_types::Environment;

use crate::Error;

/// Where spans go, and in what form.
pub(crate) struct Collector {
    pub(crate) url: Url,
    pub(crate) protocol: Protocol,
}

/// `None` unless one is named and the export is not turned off.
pub(crate) fn collector(environment: &Environment) -> Result<Option<Collector>, Error> {
    let says = |name, word| environment.get(name).is_some_and(|it| it.eq_ignore_ascii_case(word));
    let is_off = says("OTEL_SDK_DISABLED", "true") || says("OTEL_TRACES_EXPORTER", "none");
    let Some((name, endpoint)) = option(environment, "ENDPOINT").filter(|_| !is_off) else {
        return Ok(None);
    };
    let url = Url::parse(endpoint).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let Some(mut url) = url else { return Err(Error::Endpoint(name)) };
    if !name.contains("TRACES") {
        url.set_path(&format!("{}/v1/traces", url.path().trim_end_matches('/')));
    }
    let protocol = match option(environment, "PROTOCOL") {
        None | Some((_, "http/protobuf")) => Protocol::HttpBinary,
        Some((_, "http/json")) => Protocol::HttpJson,
        Some((name, _)) => return Err(Error::Protocol(name)),
    };
    Ok(Some(Collector { url, protocol }))
}

/// An exporter's option, with the variable that gives it. That for traces beats that for all signals.
fn option<'e>(environment: &'e Environment, key: &str) -> Option<(String, &'e str)> {
    let names = ["TRACES_", ""].map(|signal| format!("OTEL_EXPORTER_OTLP_{signal}{key}"));
    names.into_iter().find_map(|name| environment.get(&name).map(|value| (name, value)))
}

/// Who sends the spans. Each source beats those before it.
pub(crate) fn resource(environment: &Environment) -> Resource {
    let named = environment.get("OTEL_SERVICE_NAME");
    Resource::builder_empty()
        .with_service_name("toprope")
        .with_attribute(KeyValue::new("service.version", env!("CARGO_PKG_VERSION")))
        .with_detector(Box::new(TelemetryResourceDetector))
        .with_detector(Box::new(EnvResourceDetector::new()))
        .with_attributes(named.map(|name| KeyValue::new("service.name", name.to_owned())))
        .build()
}

/// The span that started this process. One that is malformed counts as none.
pub(crate) fn parent(environment: &Environment) -> Context {
    let field =
        |name: &str| Some((name.to_owned(), environment.get(&name.to_uppercase())?.to_owned()));
    let fields: HashMap<_, _> =
        ["traceparent", "tracestate"].into_iter().filter_map(field).collect();
    TraceContextPropagator::new().extract(&fields)
}
