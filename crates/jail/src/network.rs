//! A command's way out: listeners on its own loopback, which the caller serves from outside the sandbox.

mod certificates;
#[cfg(target_os = "linux")]
pub(crate) mod doors;

use std::collections::BTreeSet;
use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpListener};
use std::path::Path;

use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

pub(crate) use self::certificates::Certificates;
use crate::jail::Job;
use crate::ports;
use crate::variables::{Variables, variables_of};

/// One message carries at most 253 descriptors.
const MAX_FORWARDED: usize = 240;

/// The proxy's port on a loopback that is the command's own. The kernel hands out only lower ones.
const PROXY_PORT: u16 = 61_080;

const PROXY_VARIABLES: &[&str] = &[
    "ALL_PROXY",
    "CARGO_HTTP_PROXY",
    "HTTPS_PROXY",
    "HTTP_PROXY",
    "YARN_HTTPS_PROXY",
    "YARN_HTTP_PROXY",
    "all_proxy",
    "http_proxy",
    "https_proxy",
    "npm_config_https_proxy",
    "npm_config_proxy",
];

/// These names lead to the command's own servers, and to the forwarded ports.
const OWN_HOSTS: &str = "localhost,127.0.0.1,::1,0.0.0.0";

const ONLINE_VARIABLES: &[(&str, &str)] = &[
    ("NODE_USE_ENV_PROXY", "1"),
    ("NO_PROXY", OWN_HOSTS),
    ("no_proxy", OWN_HOSTS),
    ("npm_config_noproxy", OWN_HOSTS),
];

/// Without these, package managers wait long for a network that is not there.
const OFFLINE_VARIABLES: &[(&str, &str)] = &[
    ("CARGO_NET_OFFLINE", "true"),
    ("PIP_RETRIES", "0"),
    ("UV_OFFLINE", "1"),
    ("npm_config_offline", "true"),
];

/// After `pip install`, pyenv fails unless it can write its own folder. This function for Bash stands in
/// for that step.
const NO_REHASH: (&str, &str) = ("BASH_FUNC_pyenv-rehash%%", "() { :; }");

/// Java reads no proxy variable. Maven 3.9 and 4 heed its properties only if they are told to.
const JAVA_OPTIONS: &str = "-Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort=PORT \
    -Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort=PORT \
    -Daether.connector.http.useSystemProperties=true \
    -Daether.transport.apache.useSystemProperties=true";

/// A listener that the command can connect to, with the address on the host's loopback that it stands
/// for. With none, the command takes it for an HTTP proxy.
pub type Door = (TcpListener, Option<SocketAddr>);

/// The network of one command. It reaches only what the server of its [`Door`]s passes on.
#[derive(Clone, Debug)]
#[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only Linux can open doors"))]
pub struct Network {
    forwarded: Vec<SocketAddr>,
    doors: UnboundedSender<Door>,
}

impl Network {
    /// A network with a door for the proxy, and one for each of these addresses of the host's
    /// `loopback`. An address with no port stands for all at which the host listens now.
    ///
    /// The doors arrive as the command starts.
    pub fn new(
        loopback: impl IntoIterator<Item = (IpAddr, Option<u16>)>,
    ) -> (Self, UnboundedReceiver<Door>) {
        let (mut named, mut found) = (BTreeSet::new(), BTreeSet::new());
        for (address, port) in loopback {
            match port {
                Some(port) => _ = named.insert((port, address)),
                None => found.extend(ports::listening().map(|port| (port, address))),
            }
        }
        let all = named.iter().chain(found.difference(&named)).take(MAX_FORWARDED);
        let forwarded = all.map(|(port, address)| (*address, *port).into()).collect();
        let (doors, arriving) = unbounded_channel();
        (Self { forwarded, doors }, arriving)
    }

    pub(crate) fn forwards(&self, port: u16) -> bool {
        self.forwarded.iter().any(|address| address.port() == port)
    }

    /// Where the proxy is on a loopback that is the command's own.
    pub(crate) fn own_proxy(&self) -> SocketAddr {
        let port = (PROXY_PORT..u16::MAX).find(|port| !self.forwards(*port));
        (Ipv4Addr::LOCALHOST, port.unwrap_or(PROXY_PORT)).into()
    }
}

pub(crate) fn offline_variables() -> Variables {
    variables_of(OFFLINE_VARIABLES)
}

/// Adds what leads a command's programs to `proxy`. It finds its home folder at `home`.
pub(crate) fn add_variables(job: &Job<'_>, proxy: SocketAddr, home: &Path, all: &mut Variables) {
    const JAVA: &str = "JAVA_TOOL_OPTIONS";
    let earlier = all.iter().rfind(|(name, _)| name == JAVA).map_or("", |(_, options)| options);
    let java = format!("{earlier} {}", JAVA_OPTIONS.replace("PORT", &proxy.port().to_string()));
    all.push((JAVA.to_owned(), java.trim_start().to_owned()));
    all.extend(PROXY_VARIABLES.iter().map(|name| ((*name).to_owned(), format!("http://{proxy}"))));
    all.extend(variables_of(ONLINE_VARIABLES));
    all.extend(certificates::furnish(job, home));
    if job.host.search_path().any(|folder| folder.ends_with("pyenv/shims")) {
        all.extend(variables_of(&[NO_REHASH]));
    }
}

/// Whether a command with a network gets a variable of this name.
pub(crate) fn is_given(name: &str) -> bool {
    let online = ONLINE_VARIABLES.iter().map(|(name, _)| name);
    online.chain(PROXY_VARIABLES).chain(certificates::FILES).any(|given| *given == name)
}
