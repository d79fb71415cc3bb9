//! Holds up chosen system calls of a command until the helper has answered them.
#![expect(clippy::disallowed_methods, reason = "processes: reads a call's arguments from /proc")]

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use nix::errno::Errno;
use nix::libc;
use seccompiler::SeccompAction;

use super::confine::{self, Calls};
use super::sys;

const PAGE: u64 = 4096;

pub(super) struct Listener(Arc<OwnedFd>);

/// A call that waits.
pub(super) struct Call {
    pub(super) number: i64,
    pub(super) args: [u64; 6],
    pub(super) thread: u32,
}

pub(super) enum Answer {
    /// The kernel makes the call after all. It reads the arguments anew.
    Proceed,
    /// The call is over, with this result.
    Done(nix::Result<()>),
    /// The same, once this has ended.
    Later(Box<dyn FnOnce() -> nix::Result<()> + Send>),
    /// The call gives this descriptor, closed on exec or not.
    Descriptor(OwnedFd, bool),
}

impl Listener {
    /// For this thread, and what it starts.
    pub(super) fn install(calls: Calls) -> io::Result<Self> {
        // seccompiler has no action for this, so another stands in.
        let stand_in = SeccompAction::Trace(0);
        let mut program = confine::compile(calls, stand_in.clone()).map_err(io::Error::other)?;
        let returns = program
            .iter_mut()
            .filter(|one| one.code == confine::RETURN && one.k == u32::from(stand_in.clone()));
        returns.for_each(|one| one.k = libc::SECCOMP_RET_USER_NOTIF);
        Ok(Self(sys::install_listener(&program)?.into()))
    }

    /// Answers calls until no process is left to make one.
    pub(super) fn serve(&self, answer: impl Fn(&Call) -> Answer) {
        while sys::has_callers(self.0.as_fd()) {
            let Ok(held) = sys::receive(self.0.as_fd()) else { continue };
            let (listener, id) = (Arc::clone(&self.0), held.id);
            let reply = move |result| sys::reply(listener.as_fd(), id, result);
            match answer(&Call {
                number: held.data.nr.into(),
                args: held.data.args,
                thread: held.pid,
            }) {
                Answer::Proceed => reply(None),
                Answer::Done(result) => reply(Some(result)),
                Answer::Later(work) => {
                    let fail = reply.clone();
                    _ = std::thread::Builder::new()
                        .spawn(move || reply(Some(work())))
                        .map_err(|_| fail(Some(Err(Errno::EAGAIN))));
                }
                Answer::Descriptor(fd, closes) => {
                    _ = sys::reply_with(self.0.as_fd(), id, fd.as_fd(), closes)
                        .map_err(|error| reply(Some(Err(error))));
                }
            }
        }
    }
}

impl Call {
    /// An argument of C's type `int`.
    pub(super) fn int(&self, index: usize) -> i32 {
        self.args[index] as i32
    }

    /// A path in `/proc` for the calling thread.
    pub(super) fn own(&self, name: impl AsRef<Path>) -> PathBuf {
        Path::new("/proc").join(self.thread.to_string()).join(name)
    }

    pub(super) fn bytes(&self, address: u64, length: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        File::open(self.own("mem"))?.read_exact_at(&mut bytes, address).map(|()| bytes)
    }

    /// The string at `address`. Memory after the page in which it ends may not be there.
    fn string(&self, address: u64) -> io::Result<Vec<u8>> {
        let first = PAGE - address % PAGE;
        let mut bytes = self.bytes(address, first as usize)?;
        if !bytes.contains(&0) {
            bytes.extend(self.bytes(address.wrapping_add(first), PAGE as usize)?);
        }
        bytes.truncate(bytes.iter().position(|byte| *byte == 0).ok_or(Errno::ENAMETOOLONG)?);
        Ok(bytes)
    }

    /// The absolute path that the string at `address` names, from the folder that a descriptor gives.
    pub(super) fn path(&self, folder: i32, address: u64) -> io::Result<PathBuf> {
        self.resolve(folder, &if address == 0 { Vec::new() } else { self.string(address)? })
    }

    pub(super) fn resolve(&self, folder: i32, written: &[u8]) -> io::Result<PathBuf> {
        let path = Path::new(OsStr::from_bytes(written));
        let own = [("/proc/self", ""), ("/proc/thread-self", ""), ("/dev/fd", "fd")];
        if let Some(path) = own
            .iter()
            .find_map(|(start, name)| Some(self.own(name).join(path.strip_prefix(start).ok()?)))
        {
            return Ok(path);
        } else if path.is_absolute() {
            return Ok(path.to_owned());
        }
        let start = fs::read_link(self.own(if folder == libc::AT_FDCWD {
            "cwd".to_owned()
        } else {
            format!("fd/{folder}")
        }))?;
        Ok(if written.is_empty() { start } else { start.join(path) })
    }
}
