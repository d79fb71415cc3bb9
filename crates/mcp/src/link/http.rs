//! A remote server, over streamable HTTP: a POST for each message, answered with JSON or events.

use std::pin::pin;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures_util::{StreamExt, stream};
use rmcp::RoleClient;
use rmcp::model::{
    ClientJsonRpcMessage as Outgoing, ServerJsonRpcMessage as Incoming, ServerResult,
};
use rmcp::transport::Transport;
use sse_stream::SseByteStream;
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};
use toprope_net::{Client, Response, Url};
use toprope_tools::CancellationToken;
use toprope_types::McpServer;

use super::{Heard, MAX_MESSAGE_BYTES, QUEUE, hear};
use crate::error::Error;

const SESSION: &str = "mcp-session-id";

/// How much is read of a response that reports an error.
const ERROR_BYTES: usize = 16 << 10;

/// The least wait before a stream that has ended early is asked for again.
const RETRY: Duration = Duration::from_millis(250);

/// How long the server gets to hear that the session is over.
const FAREWELL: Duration = Duration::from_secs(1);

pub(crate) struct Http {
    endpoint: Arc<Endpoint>,
    incoming: mpsc::Receiver<Box<Incoming>>,
    /// Hangs up on the request that was sent last. A session makes one at a time.
    last_request: CancellationToken,
}

struct Endpoint {
    client: Client,
    url: Url,
    headers: Vec<(String, String)>,
    /// These two are settled by the handshake.
    session: OnceLock<String>,
    version: OnceLock<String>,
    messages: mpsc::Sender<Box<Incoming>>,
    limit: Duration,
}

/// Where a stream of events can be taken up again.
struct Place {
    last_id: Option<String>,
    wait: Duration,
}

impl Http {
    /// No exchange goes on for longer than `limit`.
    pub(crate) fn new(url: &str, server: &McpServer, limit: Duration) -> Result<Self, Error> {
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let (url, (messages, incoming)) = (url.ok_or(Error::Url)?, mpsc::channel(QUEUE));
        let is_ours = |name: &str| ["accept", "content-type"].contains(&&*name.to_lowercase());
        let headers = server.headers.iter().filter(|(name, _)| !is_ours(name));
        let endpoint = Endpoint {
            client: Client::new(&url, limit)?,
            url,
            headers: headers.map(|(name, value)| (name.clone(), value.trim().into())).collect(),
            session: OnceLock::new(),
            version: OnceLock::new(),
            messages,
            limit,
        };
        Ok(Self { endpoint: Arc::new(endpoint), incoming, last_request: CancellationToken::new() })
    }
}

impl Transport<RoleClient> for Http {
    type Error = Error;

    fn send(&mut self, item: Outgoing) -> impl Future<Output = Result<(), Error>> + Send + 'static {
        let endpoint = Arc::clone(&self.endpoint);
        let withdrawn = CancellationToken::new();
        match &item {
            Outgoing::Request(_) => self.last_request = withdrawn.clone(),
            // The only notification that is sent while a request is open is its cancellation.
            Outgoing::Notification(_) => self.last_request.cancel(),
            _ => {}
        }
        async move {
            let exchange = withdrawn.run_until_cancelled(endpoint.exchange(item));
            timeout(endpoint.limit, exchange).await.ok().flatten().unwrap_or(Err(Error::Unanswered))
        }
    }

    async fn receive(&mut self) -> Option<Incoming> {
        self.incoming.recv().await.map(|message| *message)
    }

    async fn close(&mut self) -> Result<(), Error> {
        let endpoint = &self.endpoint;
        if endpoint.session.get().is_some() {
            _ = timeout(FAREWELL, endpoint.client.delete(&endpoint.url, &endpoint.headers())).await;
        }
        Ok(())
    }
}

impl Endpoint {
    fn headers(&self) -> Vec<(&str, &str)> {
        let settled = [(SESSION, &self.session), ("mcp-protocol-version", &self.version)];
        let settled = settled.into_iter().filter_map(|(name, value)| Some((name, &**value.get()?)));
        let given = self.headers.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        given.chain(settled).chain([("accept", "application/json, text/event-stream")]).collect()
    }

    /// Sends a message, and if it is a request passes on all that comes until its answer.
    async fn exchange(&self, message: Outgoing) -> Result<(), Error> {
        let json = serde_json::to_string(&message).unwrap_or_default();
        let response = self.client.post(&self.url, &self.headers(), json).await?;
        if response.status() == 404 && self.session.get().is_some() {
            return Err(Error::Expired);
        }
        let mut response = successful(response).await?;
        if let Some(session) = response.header(SESSION) {
            self.session.get_or_init(|| session.to_owned());
        }
        if !matches!(message, Outgoing::Request(_)) {
            return Ok(());
        }
        if !response.header("content-type").is_some_and(|kind| kind.contains("event-stream")) {
            return self.read_json(response).await;
        }
        let mut place = Place { last_id: None, wait: RETRY };
        // A server may end the stream before the answer, and have the client come back for it.
        while !self.read_events(response, &mut place).await? {
            let mut headers = self.headers();
            headers.push(("last-event-id", place.last_id.as_deref().ok_or(Error::Unanswered)?));
            sleep(place.wait).await;
            response = successful(self.client.get(&self.url, &headers).await?).await?;
        }
        Ok(())
    }

    async fn read_json(&self, response: Response) -> Result<(), Error> {
        let body = response.body(MAX_MESSAGE_BYTES).await?;
        if body.len() == MAX_MESSAGE_BYTES {
            return Err(Error::TooLong);
        }
        let text = String::from_utf8_lossy(&body);
        self.pass_on(&text).await.then_some(()).ok_or_else(|| Error::Protocol(text.into()))
    }

    /// Whether the answer was among them.
    async fn read_events(&self, response: Response, place: &mut Place) -> Result<bool, Error> {
        let chunks = stream::try_unfold((response, 0), |(mut response, total)| async move {
            // A stream that breaks is taken up again like one that ends.
            let Ok(Some(chunk)) = response.chunk().await else { return Ok(None) };
            match total + chunk.len() {
                MAX_MESSAGE_BYTES.. => Err(Error::TooLong),
                total => Ok(Some((chunk, (response, total)))),
            }
        });
        let mut events = pin!(SseByteStream::new(chunks));
        while let Some(event) = events.next().await {
            let event = event.map_err(|error| match error {
                sse_stream::Error::Body(_) => Error::TooLong,
                other => Error::Protocol(other.to_string()),
            })?;
            place.last_id = event.id.or(place.last_id.take());
            place.wait = event.retry.map_or(place.wait, Duration::from_millis).max(RETRY);
            if self.pass_on(&event.data.unwrap_or_default()).await {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether `text` was an answer.
    async fn pass_on(&self, text: &str) -> bool {
        let Heard::Message(message) = hear(text) else { return false };
        if let Incoming::Response(response) = &*message
            && let ServerResult::InitializeResult(result) = &response.result
        {
            self.version.get_or_init(|| result.protocol_version.to_string());
        }
        let is_answer = matches!(*message, Incoming::Response(_) | Incoming::Error(_));
        self.messages.send(message).await.is_ok() && is_answer
    }
}

async fn successful(response: Response) -> Result<Response, Error> {
    let status = response.status();
    if (200..300).contains(&status) {
        return Ok(response);
    }
    let body = response.body(ERROR_BYTES).await.unwrap_or_default();
    Err(Error::Status(status, String::from_utf8_lossy(&body).into()))
}
