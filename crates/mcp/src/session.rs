//! One connection to a server, from the handshake to its end.

use std::collections::HashSet;
use std::time::Duration;

use rmcp::model::{
    CancelledNotificationParam, ClientCapabilities, ClientConfig, ClientRequest, CustomRequest,
    Implementation, ProtocolVersion, ServerResult,
};
use rmcp::service::{PeerRequestOptions, RunningService};
use rmcp::{RoleClient, serve_client};
use serde_json::{Value, json};
use tokio::time::timeout;
use toprope_tools::CancellationToken;
use toprope_types::McpServer;

use crate::error::Error;
use crate::link::{Http, Process, Stdio};
use crate::server::Site;

const MAX_PAGES: usize = 100;
const MAX_LISTED: usize = 2000;

/// No further page is asked for once those before it come to this.
const MAX_LISTED_BYTES: usize = 16 << 20;

/// How long a server gets for a ping, to hear of a cancelled call, and for the end of its session.
const BRIEF: Duration = Duration::from_secs(2);

/// A connection, or as much of one as has come about. [`Self::close`] ends it in any state.
#[derive(Default)]
pub(crate) struct Session {
    client: Option<RunningService<RoleClient, ClientConfig>>,
    process: Option<Process>,
    /// Whether a call went unanswered, so that the server may hang.
    is_in_doubt: bool,
}

impl Session {
    /// Starts or calls the server, and shakes hands. It is offered no roots, sampling or elicitation.
    pub(crate) async fn open(
        &mut self,
        server: &McpServer,
        site: &Site,
        limit: Duration,
    ) -> Result<(), Error> {
        let us = Implementation::new("toprope", env!("CARGO_PKG_VERSION"));
        let us = ClientConfig::new(ClientCapabilities::default(), us)
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE);
        self.client = Some(match (&server.command, &server.url) {
            (Some(command), _) => {
                let (link, process) = Stdio::start(command, server, site)?;
                self.process = Some(process);
                serve_client(us, link).await?
            }
            (None, url) => {
                let link = Http::new(url.as_deref().unwrap_or_default(), server, limit)?;
                serve_client(us, link).await?
            }
        });
        Ok(())
    }

    /// Whether a call may be sent.
    pub(crate) async fn is_sound(&mut self, cancel: &CancellationToken) -> bool {
        let is_open = self.client.as_ref().is_some_and(|client| !client.is_transport_closed());
        if !is_open || self.process.as_ref().is_some_and(Process::has_ended) {
            return false;
        }
        !std::mem::take(&mut self.is_in_doubt)
            || matches!(
                self.ask("ping", json!({}), BRIEF, cancel).await,
                Ok(_) | Err(Error::Refused(_) | Error::Cancelled)
            )
    }

    /// The tools on all pages, and whether a limit has cut the list short. A cursor that comes
    /// again ends it.
    pub(crate) async fn list(&mut self, limit: Duration) -> Result<(Vec<Value>, bool), Error> {
        let (mut tools, mut cursors, mut params) = (Vec::new(), HashSet::new(), json!({}));
        let mut bytes = 0;
        while cursors.len() < MAX_PAGES && tools.len() < MAX_LISTED && bytes < MAX_LISTED_BYTES {
            let mut page = self.ask("tools/list", params, limit, &CancellationToken::new()).await?;
            bytes += page.to_string().len();
            let Some(Value::Array(listed)) = page.get_mut("tools").map(Value::take) else {
                return Err(Error::Protocol("Its list of tools is no list.".to_owned()));
            };
            tools.extend(listed);
            match page["nextCursor"].as_str().filter(|cursor| !cursor.is_empty()) {
                Some(next) if cursors.insert(next.to_owned()) => params = json!({"cursor": next}),
                _ if tools.len() > MAX_LISTED => break,
                _ => return Ok((tools, false)),
            }
        }
        tools.truncate(MAX_LISTED);
        Ok((tools, true))
    }

    /// Makes one request. The server is told if its answer is no longer waited for.
    pub(crate) async fn ask(
        &mut self,
        method: &str,
        params: Value,
        limit: Duration,
        cancel: &CancellationToken,
    ) -> Result<Value, Error> {
        let client = self.client.as_ref().ok_or_else(Error::stopped)?;
        let request = ClientRequest::CustomRequest(CustomRequest::new(method, Some(params)));
        let options = PeerRequestOptions::no_options();
        let pending = client.send_cancellable_request(request, options).await?;
        let id = pending.id.clone();
        let error = match cancel.run_until_cancelled(timeout(limit, pending.await_response())).await
        {
            Some(Ok(answer)) => match answer? {
                ServerResult::CustomResult(result) => return Ok(result.0),
                _ => return Err(Error::Protocol("It answered as to a handshake.".to_owned())),
            },
            Some(Err(_)) => Error::SlowCall(limit),
            None => Error::Cancelled,
        };
        let withdrawn = CancelledNotificationParam::new(Some(id), None);
        _ = timeout(BRIEF, client.notify_cancelled(withdrawn)).await;
        self.is_in_doubt = true;
        Err(error)
    }

    /// Ends it. For a local server, gives what [`Process::end`] does.
    pub(crate) async fn close(&mut self) -> Option<(Error, String)> {
        let Self { client, process, .. } = std::mem::take(self);
        if let Some(mut client) = client {
            _ = client.close_with_timeout(BRIEF).await;
        }
        Some(process?.end().await)
    }
}
