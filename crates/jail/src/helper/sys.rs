//! The calls that no safe wrapper offers. All of toprope's `unsafe` code is here.
#![expect(unsafe_code, reason = "system calls without a safe wrapper")]

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd};

use nix::errno::Errno;
use nix::libc;
use nix::unistd::ForkResult;

// SAFETY: `.init_array` holds pointers to C functions, which the loader calls once before `main`;
// `enter` has that ABI and ignores the arguments that glibc passes.
#[unsafe(link_section = ".init_array")]
#[used]
static CONSTRUCTOR: extern "C" fn() = super::enter;

pub(super) fn fork() -> nix::Result<ForkResult> {
    // SAFETY: the child may run any code if the parent has one thread. Creating a user namespace,
    // which the kernel refuses to a process with more, has just succeeded.
    unsafe { nix::unistd::fork() }
}

/// Ends the process without running the host program's destructors, or its `main`.
pub(super) fn exit_now() -> ! {
    // SAFETY: `_exit` takes no pointer and does not return.
    unsafe { libc::_exit(0) }
}

/// Keeps descriptors that toprope inherited from reaching the command. A kernel that lacks this
/// call lacks `mount_setattr` too, so there the sandbox does not start at all.
pub(super) fn close_inherited_on_exec() {
    // SAFETY: with this flag the call only marks descriptors, so none that Rust owns is closed.
    unsafe {
        libc::syscall(libc::SYS_close_range, 3, libc::c_uint::MAX, libc::CLOSE_RANGE_CLOEXEC)
    };
}

/// Makes a mount read-only and void of set-id bits, with all mounts below it if `recursive`.
pub(super) fn make_read_only(mount: BorrowedFd<'_>, recursive: bool) -> io::Result<()> {
    let attr_set = libc::MOUNT_ATTR_RDONLY | libc::MOUNT_ATTR_NOSUID;
    let attributes = libc::mount_attr { attr_set, attr_clr: 0, propagation: 0, userns_fd: 0 };
    let flags = libc::AT_EMPTY_PATH | if recursive { libc::AT_RECURSIVE } else { 0 };
    let (fd, size) = (mount.as_raw_fd(), size_of_val(&attributes));
    // SAFETY: the path is a C string, and `attributes` is a `mount_attr` of `size` bytes that
    // outlives the call, which only reads both.
    let result = unsafe {
        libc::syscall(libc::SYS_mount_setattr, fd, c"".as_ptr(), flags, &raw const attributes, size)
    };
    Ok(Errno::result(result).map(drop)?)
}

/// Brings up `lo` in a new network namespace.
pub(super) fn raise_loopback() -> io::Result<()> {
    // SAFETY: `socket` takes no pointer.
    let fd = Errno::result(unsafe {
        libc::socket(libc::AF_INET, libc::SOCK_DGRAM | libc::SOCK_CLOEXEC, 0)
    })?;
    // SAFETY: the descriptor was just opened, and nothing else owns it.
    let socket = unsafe { OwnedFd::from_raw_fd(fd) };
    // SAFETY: `ifreq` holds only integers and raw pointers, for which zero is a valid value.
    let mut request: libc::ifreq = unsafe { std::mem::zeroed() };
    request.ifr_name[..2].copy_from_slice(&[b'l' as libc::c_char, b'o' as libc::c_char]);
    request.ifr_ifru.ifru_flags = (libc::IFF_UP | libc::IFF_RUNNING) as libc::c_short;
    // SAFETY: this request reads one `ifreq`, and `request` is one with a terminated name.
    let result =
        unsafe { libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &raw const request) };
    Ok(Errno::result(result).map(drop)?)
}
