//! What toprope and its helper tell each other: one line of JSON each way.
//!
//! Paths are `OsString`s because those serialize whether they are UTF-8 or not.

use std::ffi::OsString;
use std::net::SocketAddr;

use serde::{Deserialize, Serialize};

/// Set in the environment of a process that is to be the helper.
pub(crate) const HELPER_VARIABLE: &str = "TOPROPE_JAIL_HELPER";

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Order {
    Run(Box<Plan>),
    /// Only open these in the network namespace of another process.
    Open {
        doors: Doors,
        process: i32,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Plan {
    pub(crate) argv: Vec<String>,
    pub(crate) variables: Vec<(String, String)>,
    pub(crate) workspace: OsString,
    /// A FIFO with the command's input.
    pub(crate) input: Option<OsString>,
    pub(crate) isolation: Isolation,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Isolation {
    /// In namespaces, on a root of its own.
    Namespace(Root),
    /// On the host's files, behind a fence if there is one. The helper locks the file `pulse` and keeps
    /// touching it, so that a later run can tell until when the command may have changed files.
    InPlace { pulse: OsString, fence: Option<Fence> },
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Root {
    /// A folder to build it on, and for the overlays' work folders.
    pub(crate) work: OsString,
    /// Each place with what is there.
    pub(crate) mounts: Vec<(OsString, Mount)>,
    pub(crate) masked: Vec<OsString>,
    /// The size of `/dev/shm`.
    pub(crate) shared_memory: u64,
    /// The user's home, and an upper layer. One overlay of it is quicker than one for each cache.
    pub(crate) home_layer: Option<(OsString, OsString)>,
    pub(crate) doors: Option<Doors>,
}

/// Where to listen, on a loopback that is the command's own.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Doors {
    pub(crate) proxy: SocketAddr,
    pub(crate) forwarded: Vec<SocketAddr>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Mount {
    /// The host's.
    ReadOnly,
    /// A folder that holds only the mounts below it.
    Empty,
    /// Another folder.
    Writable(OsString),
    /// The host's, with writes going to this upper layer.
    Overlay(OsString),
    /// The same where that can be mounted, and else read-only. It may be a part of the home layer.
    Cache { upper: OsString, in_home: Option<OsString> },
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Fence {
    pub(crate) readable: Vec<OsString>,
    /// What is left out of `readable`.
    pub(crate) denied: Vec<OsString>,
    pub(crate) writable: Vec<OsString>,
    /// Each address of the host that it may connect to, with the port of toprope's that stands for it.
    pub(crate) doors: Vec<(SocketAddr, u16)>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Outcome {
    Exited(i32),
    Signalled(i32),
    /// The sandbox could not be built, so the command never ran.
    Failed(String),
    /// The same, because no overlay can be mounted.
    NoOverlay(String),
}
