//! The sockets of this machine, as `/proc` tells. A system without it seems to have none.
#![expect(clippy::disallowed_methods, reason = "processes: reads /proc")]

use std::fs::File;
use std::io::{BufRead, BufReader};

/// The rows of a table in `/proc/net`, as words.
pub(crate) fn table(name: &str) -> impl Iterator<Item = Vec<String>> + use<> {
    let lines = File::open(format!("/proc/net/{name}"))
        .into_iter()
        .flat_map(|file| BufReader::new(file).split(b'\n').map_while(Result::ok));
    lines
        .skip(1)
        .map(|line| String::from_utf8_lossy(&line).split_whitespace().map(str::to_owned).collect())
}

/// The port and the inode of each socket that receives, over TCP or else UDP.
pub(crate) fn receiving(is_tcp: bool) -> impl Iterator<Item = (u16, String)> {
    const LISTENING: &str = "0A";
    let tables = if is_tcp { ["tcp", "tcp6"] } else { ["udp", "udp6"] };
    // The kernel lists those that listen first.
    let is_wanted =
        move |row: &Vec<String>| !is_tcp || row.get(3).is_some_and(|state| state == LISTENING);
    tables.into_iter().flat_map(move |name| table(name).take_while(is_wanted)).filter_map(|row| {
        let (_, port) = row.get(1)?.rsplit_once(':')?;
        Some((u16::from_str_radix(port, 16).ok()?, row.get(9)?.clone()))
    })
}

/// The TCP ports at which something listens.
pub(crate) fn listening() -> impl Iterator<Item = u16> {
    receiving(true).map(|(port, _)| port)
}
