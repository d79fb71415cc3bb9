//! The hosts that the user allows, and the guard on every address that a model chooses.

mod entry;
mod presets;

use std::fmt;
use std::net::SocketAddr;
use std::time::Duration;

use url::Host;

use self::entry::Entry;
pub use self::entry::HostsError;
use self::presets::PRESETS;
use crate::address::{Special, parse_host};

const LOOKUP_TIMEOUT: Duration = Duration::from_secs(10);

/// The values of `--allow-host`. It displays as a list of them.
///
/// Its methods take a host in any spelling, an IPv6 address with or without brackets.
#[derive(Clone, Debug, Default)]
pub struct Hosts(Vec<Entry>);

/// Why a host is not connected to.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum AddressError {
    /// The address rules refuse it.
    #[error(
        "{host} {} {special}, and not on the public internet. The user can allow it with \
         --allow-host {host}:{port}",
        if *is_resolved { "resolves to" } else { "is" }
    )]
    #[non_exhaustive]
    Refused {
        /// In its usual spelling.
        host: String,
        /// The port that was asked for.
        port: u16,
        /// Why.
        special: Special,
        /// Whether it took a lookup to find that out.
        is_resolved: bool,
    },
    /// It is neither a name nor an address.
    #[error("the host is neither a name nor an address. Check its spelling")]
    Invalid,
    /// The lookup gave no address.
    #[error("cannot find the address of {host}: {cause}")]
    #[non_exhaustive]
    Unresolved {
        /// In its usual spelling.
        host: String,
        /// What the resolver said.
        cause: String,
    },
}

impl Hosts {
    /// Reads values such as `HOST`, `HOST:PORT`, `*.DOMAIN`, `@PRESET` or a URL. Commas separate several.
    pub fn parse(values: &[impl AsRef<str>]) -> Result<Self, HostsError> {
        let values = values.iter().flat_map(|value| value.as_ref().split(','));
        values.map(Entry::parse).collect::<Result<_, _>>().map(Self)
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether `host` is among them: by itself, by a wildcard or in a preset.
    pub fn names(&self, host: &str, port: u16) -> bool {
        parse_host(host).is_some_and(|host| self.0.iter().any(|entry| entry.covers(&host, port)))
    }

    /// Whether `host` is among them by itself. Only that lifts the address rules.
    pub(crate) fn names_exactly(&self, host: &str, port: u16) -> bool {
        parse_host(host).is_some_and(|host| self.0.iter().any(|entry| entry.is(&host, port)))
    }

    /// Those that are named by themselves, each with its port if it has one.
    pub(crate) fn exact(&self) -> impl Iterator<Item = (&Host, Option<u16>)> {
        self.0.iter().filter_map(|entry| match entry {
            Entry::Exact(host, port) => Some((host, *port)),
            _ => None,
        })
    }

    /// The name of the smallest preset that has `host`.
    pub(crate) fn preset_of(host: &Host, port: u16) -> Option<&'static str> {
        let presets = PRESETS.iter().filter(|preset| Entry::Preset(preset).covers(host, port));
        presets.min_by_key(|(_, hosts)| hosts.len())?.0.first().copied()
    }

    /// Applies the address rules to `host` as it is written, with no lookup.
    pub fn check(&self, host: &str, port: u16) -> Result<(), AddressError> {
        self.check_resolved(host, port, &[])
    }

    /// Applies the address rules to `host` and to every one of the `addresses` that it resolved to.
    pub fn check_resolved(
        &self,
        host: &str,
        port: u16,
        addresses: &[SocketAddr],
    ) -> Result<(), AddressError> {
        let parsed = parse_host(host).ok_or(AddressError::Invalid)?;
        let written = Special::of_host(&parsed);
        match written.or(addresses.iter().find_map(|address| Special::of_address(address.ip()))) {
            Some(special) if !self.names_exactly(host, port) => Err(AddressError::Refused {
                host: parsed.to_string(),
                port,
                special,
                is_resolved: written.is_none(),
            }),
            _ => Ok(()),
        }
    }

    /// The addresses of `host`, if the rules allow them all. Connect to these, and do not look it up again.
    ///
    /// A public host passes whether or not it is [named](Self::names).
    pub async fn resolve(&self, host: &str, port: u16) -> Result<Vec<SocketAddr>, AddressError> {
        self.check(host, port)?;
        let addresses = match parse_host(host).ok_or(AddressError::Invalid)? {
            Host::Ipv4(address) => vec![(address, port).into()],
            Host::Ipv6(address) => vec![(address, port).into()],
            Host::Domain(host) => look_up(&host, port)
                .await
                .map_err(|cause| AddressError::Unresolved { host, cause })?,
        };
        self.check_resolved(host, port, &addresses)?;
        Ok(addresses)
    }
}

#[expect(clippy::disallowed_methods, reason = "network: the one lookup")]
async fn look_up(name: &str, port: u16) -> Result<Vec<SocketAddr>, String> {
    // Not every resolver knows that the names below `localhost` are this machine.
    let name = if name.ends_with(".localhost") { "localhost" } else { name };
    match tokio::time::timeout(LOOKUP_TIMEOUT, tokio::net::lookup_host((name, port))).await {
        Ok(Ok(found)) => Some(Vec::from_iter(found))
            .filter(|addresses| !addresses.is_empty())
            .ok_or_else(|| "it has none".to_owned()),
        Ok(Err(cause)) => Err(cause.to_string()),
        Err(_) => Err(format!("no answer for {} s", LOOKUP_TIMEOUT.as_secs())),
    }
}

impl fmt::Display for Hosts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Vec::from_iter(self.0.iter().map(Entry::to_string)).join(", "))
    }
}
