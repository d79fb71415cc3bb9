//! The proxy through which commands reach the hosts that they are allowed.
//!
//! It binds nothing itself. The sandbox hands it listeners that only its command can connect to.

mod http;
mod idle;
mod log;
mod route;

use std::convert::Infallible;
use std::future::poll_fn;
use std::net::{self, IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::task::Poll;

use tokio::io::copy_bidirectional;
use tokio::net::TcpListener;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;
use toprope_types::Events;
use url::Host;

use self::idle::Watched;
use self::log::Log;
use self::route::Target;
use crate::listener::ACCEPT_PAUSE;
use crate::{Hosts, Special};

/// Further clients wait in the system's queue.
const MAX_CONNECTIONS: usize = 256;

/// A listener, with the address on the host's loopback that it stands for. With none, its clients speak
/// to an HTTP proxy.
pub type Door = (net::TcpListener, Option<SocketAddr>);

/// The hosts that commands may reach, and the way to them.
#[derive(Clone, Debug)]
pub struct Proxy {
    hosts: Hosts,
}

/// The proxy of one command.
#[derive(Debug)]
pub struct Session {
    proxy: Proxy,
    log: Log,
    ended: CancellationToken,
}

/// A connection of the command. It counts against the limit until its last clone is dropped.
#[derive(Clone)]
struct Client {
    session: Arc<Session>,
    _place: Arc<OwnedSemaphorePermit>,
}

impl Proxy {
    /// A proxy to `hosts`, behind any that the [`Client`](crate::Client) is behind.
    pub fn new(hosts: Hosts) -> Self {
        Self { hosts }
    }

    /// The hosts.
    pub fn hosts(&self) -> &Hosts {
        &self.hosts
    }

    /// The loopback addresses among them, each with its port if it has one. Clients ask no proxy for
    /// those, so each needs a [`Door`] of its own.
    pub fn loopback(&self) -> impl Iterator<Item = (IpAddr, Option<u16>)> {
        self.hosts.exact().flat_map(|(host, port)| {
            loopback_addresses(host).into_iter().map(move |address| (address, port))
        })
    }

    /// A session that tells `events` of each host.
    pub fn session(&self, events: Events) -> Arc<Session> {
        let ended = CancellationToken::new();
        Arc::new(Session { proxy: self.clone(), log: Log::new(events), ended })
    }

    /// The host that the user named, for which `address` stands.
    fn behind(&self, address: SocketAddr) -> Option<Target> {
        let (host, _) = self.hosts.exact().find(|(host, port)| {
            loopback_addresses(host).contains(&address.ip())
                && port.is_none_or(|port| port == address.port())
        })?;
        Target::new(&host.to_string(), address.port())
    }
}

/// Where a client's connection to `host` arrives, if that is on its own machine.
fn loopback_addresses(host: &Host) -> Vec<IpAddr> {
    let (v4, v6) = (Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into());
    match (Special::of_host(host), host) {
        (Some(Special::Loopback), Host::Ipv4(address)) => vec![(*address).into()],
        (Some(Special::Loopback), Host::Ipv6(address)) => vec![address.to_canonical()],
        (Some(Special::Loopback), Host::Domain(_)) => vec![v4, v6],
        (_, Host::Ipv4(Ipv4Addr::UNSPECIFIED)) => vec![v4],
        _ => Vec::new(),
    }
}

impl Session {
    /// Serves each door that comes. Dropping the future closes them all, and ends every connection.
    pub async fn serve(self: &Arc<Self>, mut doors: UnboundedReceiver<Door>) -> Infallible {
        let _end = self.ended.drop_guard_ref();
        let (places, mut open) = (Arc::new(Semaphore::new(MAX_CONNECTIONS)), Vec::new());
        loop {
            let place = Arc::clone(&places).acquire_owned().await;
            let next = poll_fn(|context| {
                while let Poll::Ready(Some((listener, address))) = doors.poll_recv(context) {
                    let listener = listener.set_nonblocking(true).map(|()| listener);
                    open.extend(listener.and_then(TcpListener::from_std).map(|it| (it, address)));
                }
                let mut polled = open.iter().map(|(listener, address)| {
                    listener.poll_accept(context).map_ok(|(stream, _)| (stream, *address))
                });
                polled.find(Poll::is_ready).unwrap_or(Poll::Pending)
            });
            let (Ok(place), Ok((stream, address))) = (place, next.await) else {
                tokio::time::sleep(ACCEPT_PAUSE).await;
                continue;
            };
            let stream = Watched::new(stream);
            let client = Client { session: Arc::clone(self), _place: place.into() };
            match address {
                Some(address) => client.spawn(client.clone().forward(stream, address)),
                None => client.spawn(client.clone().converse(stream)),
            }
        }
    }

    /// What was refused or failed so far, and what to do about it. Many clients hide the proxy's answer.
    pub fn hints(&self) -> Vec<String> {
        self.log.hints()
    }
}

impl Client {
    /// Does `work` until the session ends. A connection's failure is its own.
    fn spawn<T>(&self, work: impl Future<Output = T> + Send + 'static) {
        let client = self.clone();
        tokio::spawn(async move { _ = client.session.ended.run_until_cancelled(work).await });
    }

    async fn forward(self, mut stream: Watched, address: SocketAddr) -> Option<()> {
        let target = self.session.proxy.behind(address)?;
        let tunnel = self.tunnel(&target).await;
        let mut server = tunnel.inspect_err(|failure| self.session.log.note(failure)).ok()?;
        copy_bidirectional(&mut stream, &mut server).await.ok().map(drop)
    }
}
