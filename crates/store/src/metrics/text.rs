//! Prometheus's text format.

use std::fmt;

use super::Metrics;
use super::catalogue::{Metric, Shape};
use super::samples::Sample;

impl Metrics {
    /// The media type of what it displays as.
    pub const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";
}

impl fmt::Display for Metrics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (Metric { name, help, shape, .. }, samples) in &self.0 {
            let kind = match shape {
                Shape::Counter => "counter",
                Shape::Gauge => "gauge",
                Shape::Histogram(_) => "histogram",
            };
            writeln!(f, "# HELP {name} {help}\n# TYPE {name} {kind}")?;
            samples.iter().try_for_each(|sample| writeln!(f, "{sample}"))?;
        }
        Ok(())
    }
}

impl fmt::Display for Sample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pairs = self.labels.iter().map(|(name, value)| {
            let escaped = value.replace('\\', r"\\").replace('"', r#"\""#).replace('\n', r"\n");
            format!("{name}=\"{escaped}\"")
        });
        match Vec::from_iter(pairs).join(",").as_str() {
            "" => write!(f, "{} {}", self.name, number(self.value)),
            labels => write!(f, "{}{{{labels}}} {}", self.name, number(self.value)),
        }
    }
}

pub(super) fn number(value: f64) -> String {
    if value == f64::INFINITY { "+Inf".to_owned() } else { value.to_string() }
}
