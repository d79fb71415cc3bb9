//! `toprope metrics`.

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Args;
use toprope_agent_core::Status;
use toprope_agent_core::store::{Metrics, Store};
use toprope_net::{Listener, Page};

use crate::invocation::{Failure, Invocation, usage};

#[derive(Debug, Args)]
pub(crate) struct MetricsFlags {
    /// Serve them at /metrics on HOST:PORT; a bare PORT means loopback
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
    /// Print the samples as JSON
    #[arg(long, conflicts_with = "listen")]
    pub(crate) json: bool,
}

pub(crate) async fn metrics(
    invocation: &Invocation,
    flags: &MetricsFlags,
) -> Result<ExitCode, Failure> {
    // A database that cannot be read is told of at once, and not at the first scrape.
    let metrics = invocation.store()?.metrics()?;
    match &flags.listen {
        Some(address) => serve(invocation, address).await,
        None => {
            let text = || metrics.to_string().trim_end().to_owned();
            Ok(invocation.output.print_data(&metrics, text, Status::Ok))
        }
    }
}

async fn serve(invocation: &Invocation, address: &str) -> Result<ExitCode, Failure> {
    let database = invocation.state_db()?;
    // The file is opened each time, since it may be made or replaced between two scrapes.
    let page = Page::new("/metrics", Metrics::CONTENT_TYPE, move || {
        let metrics = Store::open_or_empty(&database).and_then(|store| store.metrics());
        metrics.map(|metrics| metrics.to_string()).map_err(|error| error.to_string())
    });
    let listener = Listener::bind(address).await.map_err(usage)?;
    announce(&listener);
    invocation.cancel.run_until_cancelled(listener.serve(page)).await;
    Ok(ExitCode::SUCCESS)
}

#[expect(clippy::disallowed_methods, reason = "terminal: says which port was bound")]
fn announce(listener: &Listener) {
    let line = format!("Serving http://{}/metrics\n", listener.address());
    _ = io::stderr().write_all(line.as_bytes());
}
