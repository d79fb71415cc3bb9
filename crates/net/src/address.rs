//! The address rules: which hosts are not on the public internet. Nothing here does I/O.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use url::{Host, Url};

use self::Special::*;

const MAX_NAME_BYTES: usize = 253;

/// Why a host is not on the public internet. It displays as a noun: "a private address".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Special {
    /// This machine.
    Loopback,
    /// No address, which most systems take for this machine.
    Unspecified,
    /// A private network, unique local and site-local ones included.
    Private,
    /// The local link.
    LinkLocal,
    /// Behind a carrier's NAT, or in an overlay network.
    Shared,
    /// A cloud's service that hands out the machine's credentials.
    Metadata,
    /// A group of hosts.
    Multicast,
    /// Kept for examples.
    Documentation,
    /// Kept for testing devices.
    Benchmarking,
    /// Kept for protocols, or not assigned.
    Reserved,
    /// A name that only a local network gives a meaning.
    LocalName,
}

/// The first row that holds an address counts. After IANA's registry of special-purpose addresses.
const V4: &[([u8; 4], u32, Special)] = &[
    ([100, 100, 100, 200], 32, Metadata),
    ([168, 63, 129, 16], 32, Metadata),
    ([169, 254, 169, 254], 32, Metadata),
    ([169, 254, 170, 2], 32, Metadata),
    ([0, 0, 0, 0], 8, Unspecified),
    ([10, 0, 0, 0], 8, Private),
    ([100, 64, 0, 0], 10, Shared),
    ([127, 0, 0, 0], 8, Loopback),
    ([169, 254, 0, 0], 16, LinkLocal),
    ([172, 16, 0, 0], 12, Private),
    ([192, 0, 0, 0], 24, Reserved),
    ([192, 0, 2, 0], 24, Documentation),
    ([192, 88, 99, 0], 24, Reserved),
    ([192, 168, 0, 0], 16, Private),
    ([198, 18, 0, 0], 15, Benchmarking),
    ([198, 51, 100, 0], 24, Documentation),
    ([203, 0, 113, 0], 24, Documentation),
    ([224, 0, 0, 0], 4, Multicast),
    ([240, 0, 0, 0], 4, Reserved),
];

/// The same for IPv6, with each prefix as its leading segments. Only `2000::/3` is public.
const V6: &[(&[u16], u32, Special)] = &[
    (&[0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x254], 128, Metadata),
    (&[0, 0, 0, 0, 0, 0, 0, 1], 128, Loopback),
    (&[], 128, Unspecified),
    (&[0x2001, 2, 0], 48, Benchmarking),
    (&[0x2001], 23, Reserved),
    (&[0x2001, 0xdb8], 32, Documentation),
    (&[0x2002], 16, Reserved),
    (&[0x3fff], 20, Documentation),
    (&[0xfc00], 7, Private),
    (&[0xfe80], 10, LinkLocal),
    (&[0xfec0], 10, Private),
    (&[0xff00], 8, Multicast),
    (&[0x0000], 3, Reserved),
    (&[0x4000], 2, Reserved),
    (&[0x8000], 1, Reserved),
];

/// Each with all names below it.
const DOMAINS: &[(&str, Special)] = &[
    ("localhost", Loopback),
    ("metadata.google.internal", Metadata),
    ("metadata.goog", Metadata),
    ("home.arpa", LocalName),
    ("internal", LocalName),
    ("local", LocalName),
    ("localdomain", LocalName),
];

impl Special {
    /// What is special about `address`, or `None` if it is public.
    pub(crate) fn of_address(address: IpAddr) -> Option<Self> {
        match address {
            IpAddr::V4(address) => of_v4(address),
            IpAddr::V6(address) => of_v6(address),
        }
    }

    /// The same for a host as it is written. A name that passes may still resolve to a special address.
    pub(crate) fn of_host(host: &Host) -> Option<Self> {
        match host {
            Host::Ipv4(address) => of_v4(*address),
            Host::Ipv6(address) => of_v6(*address),
            Host::Domain(name) => DOMAINS
                .iter()
                .find(|(domain, _)| name == domain || is_below(name, domain))
                .map(|(_, special)| *special)
                .or((!name.contains('.')).then_some(LocalName)),
        }
    }
}

/// Whether `url` names this machine.
pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost" || is_below(name, "localhost"),
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
        Some(Host::Ipv6(address)) => address.is_loopback() || address.is_unspecified(),
        None => false,
    }
}

fn of_v4(address: Ipv4Addr) -> Option<Special> {
    let holds =
        |prefix, bits| (u32::from_be_bytes(prefix) ^ address.to_bits()).leading_zeros() >= bits;
    V4.iter().find(|(prefix, bits, _)| holds(*prefix, *bits)).map(|(.., special)| *special)
}

fn of_v6(address: Ipv6Addr) -> Option<Special> {
    let bits = address.to_bits();
    let inner = |bits: u128| of_v4(Ipv4Addr::from_bits(bits as u32));
    let holds = |prefix: &[u16], length| {
        let prefix = Ipv6Addr::from(std::array::from_fn(|at| *prefix.get(at).unwrap_or(&0)));
        (prefix.to_bits() ^ bits).leading_zeros() >= length
    };
    let listed = V6.iter().find(|(prefix, length, _)| holds(prefix, *length)).map(|row| row.2);
    match address.segments() {
        // Mapped addresses and NAT64 are ordinary ways to reach an IPv4 host.
        [0, 0, 0, 0, 0, 0xffff, ..] | [0x64, 0xff9b, 0, 0, 0, 0, ..] => inner(bits),
        // ISATAP has the IPv4 address at the end of any prefix.
        [.., 0 | 0x200, 0x5efe, _, _] => listed.or(inner(bits)),
        // The older ways to carry one (compatible, 6to4, Teredo) are reserved whole.
        _ => listed,
    }
}

/// Whether `name` is a subdomain of `domain`.
pub(crate) fn is_below(name: &str, domain: &str) -> bool {
    name.strip_suffix(domain).is_some_and(|labels| labels.ends_with('.'))
}

/// `text` in the one form in which hosts are compared: an address in whatever spelling as that address,
/// and a name in lower-case ASCII with no final dot.
pub(crate) fn parse_host(text: &str) -> Option<Host> {
    let is_label = |label: &str| {
        !label.is_empty() && label.bytes().all(|c| c.is_ascii_alphanumeric() || b"-_".contains(&c))
    };
    match text.parse().map(Host::Ipv6).or_else(|_| Host::parse(text)).ok()? {
        Host::Domain(name) => {
            let name = name.strip_suffix('.').unwrap_or(&name);
            (name.len() <= MAX_NAME_BYTES && name.split('.').all(is_label))
                .then(|| Host::Domain(name.to_owned()))
        }
        address => Some(address),
    }
}

impl fmt::Display for Special {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Loopback => "a loopback address",
            Unspecified => "an unspecified address",
            Private => "a private address",
            LinkLocal => "a link-local address",
            Shared => "a carrier's shared address",
            Metadata => "a cloud's metadata service",
            Multicast => "a multicast address",
            Documentation => "an address kept for documentation",
            Benchmarking => "an address kept for benchmarks",
            Reserved => "a reserved address",
            LocalName => "a name on a local network",
        })
    }
}
