//! Keeps calls in the order in which they came. The library gives each a task, and those may overtake.

use std::collections::BTreeSet;
use std::sync::Arc;

use rmcp::RoleServer;
use rmcp::model::{ClientRequest, JsonRpcMessage};
use rmcp::service::{RxJsonRpcMessage, TxJsonRpcMessage};
use rmcp::transport::Transport;
use tokio::sync::watch;

/// A transport that gives each call a [`Turn`] as it is read.
pub(super) struct InOrder<T> {
    inner: T,
    line: Line,
}

/// The numbers of the calls that are not over. It is the turn of the lowest.
#[derive(Clone, Default)]
struct Line(watch::Sender<BTreeSet<u64>>);

/// A call's place in the line, which it leaves when the last copy of this is dropped.
#[derive(Clone)]
pub(super) struct Turn(Arc<Place>);

struct Place {
    line: Line,
    number: u64,
}

impl Line {
    fn join(&self) -> Turn {
        let mut number = 0;
        self.0.send_modify(|open| {
            number = open.last().map_or(0, |last| last + 1);
            open.insert(number);
        });
        Turn(Arc::new(Place { line: self.clone(), number }))
    }
}

impl Turn {
    /// Waits until every earlier call is over.
    pub(super) async fn comes(&self) {
        let Place { line, number } = &*self.0;
        _ = line.0.subscribe().wait_for(|open| open.first() == Some(number)).await;
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.line.0.send_modify(|open| _ = open.remove(&self.number));
    }
}

impl<T> InOrder<T> {
    pub(super) fn new(inner: T) -> Self {
        Self { inner, line: Line::default() }
    }
}

impl<T: Transport<RoleServer>> Transport<RoleServer> for InOrder<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        message: TxJsonRpcMessage<RoleServer>,
    ) -> impl Future<Output = Result<(), Self::Error>> + Send + 'static {
        self.inner.send(message)
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<RoleServer>> {
        let mut message = self.inner.receive().await?;
        if let JsonRpcMessage::Request(request) = &mut message
            && let ClientRequest::CallToolRequest(call) = &mut request.request
        {
            call.extensions.insert(self.line.join());
        }
        Some(message)
    }

    async fn close(&mut self) -> Result<(), Self::Error> {
        self.inner.close().await
    }
}

#[cfg(test)]
mod tests {
    use std::pin::pin;
    use std::task::{Context, Waker};

    use super::*;

    fn has_come(turn: &Turn) -> bool {
        pin!(turn.comes()).poll(&mut Context::from_waker(Waker::noop())).is_ready()
    }

    #[test]
    fn a_call_that_leaves_early_lets_none_overtake() {
        let line = Line::default();
        let [first, second, cancelled, last] = [(); 4].map(|()| line.join());
        drop(cancelled);
        assert_eq!([&first, &second, &last].map(has_come), [true, false, false]);
        drop(first);
        assert_eq!([&second, &last].map(has_come), [true, false]);
        drop(second);
        assert!(has_come(&last));
    }
}
