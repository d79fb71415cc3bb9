//! The helper's calls that no safe wrapper offers.
#![expect(unsafe_code, reason = "system calls without a safe wrapper")]

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::Command;

use nix::errno::Errno;
use nix::libc;
use nix::unistd::ForkResult;

// SAFETY: `.init_array` holds pointers to C functions, which the loader calls once before `main`;
// `enter` has that ABI and ignores the arguments that glibc passes.
#[unsafe(link_section = ".init_array")]
#[used]
static CONSTRUCTOR: extern "C" fn() = super::enter;

pub(super) fn fork() -> nix::Result<ForkResult> {
    nix::sched::unshare(nix::sched::CloneFlags::CLONE_VM)?;
    // SAFETY: the child may run any code if the parent has one thread. The call above, which does
    // nothing else, fails in a process that has more.
    unsafe { nix::unistd::fork() }
}

/// Makes a command lead a session of its own.
pub(super) fn in_own_session(command: &mut Command) {
    // SAFETY: `setsid` is safe to call between fork and exec, and the closure allocates nothing.
    unsafe { command.pre_exec(|| Ok(nix::unistd::setsid().map(drop)?)) };
}

/// Ends the process without running the host program's destructors, or its `main`.
pub(super) fn exit_now() -> ! {
    // SAFETY: `_exit` takes no pointer and does not return.
    unsafe { libc::_exit(0) }
}

/// Keeps descriptors that toprope inherited from reaching the command. A kernel that lacks this
/// call lacks `mount_setattr` and Landlock too, so there no sandbox starts.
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

/// Connects a socket to an address in the kernel's own layout.
pub(super) fn connect(socket: BorrowedFd<'_>, address: &[u8]) -> nix::Result<()> {
    let length = address.len().try_into().map_err(|_| Errno::EINVAL)?;
    // SAFETY: the kernel reads `length` bytes, which is all of `address`, at any alignment.
    Errno::result(unsafe { libc::connect(socket.as_raw_fd(), address.as_ptr().cast(), length) })
        .map(drop)
}

/// Applies a filter to this thread, and gives the descriptor that its held calls come from.
pub(super) fn install_listener(program: &[seccompiler::sock_filter]) -> io::Result<OwnedFd> {
    let len = program.len().try_into().map_err(|_| Errno::EINVAL)?;
    let program = libc::sock_fprog { len, filter: program.as_ptr().cast_mut().cast() };
    let install = |flags: libc::c_ulong| {
        let flags = flags | libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
        // SAFETY: `program` points to `len` instructions in the kernel's layout, which it only reads.
        Errno::result(unsafe {
            libc::syscall(
                libc::SYS_seccomp,
                libc::SECCOMP_SET_MODE_FILTER,
                flags,
                &raw const program,
            )
        })
    };
    // Since Linux 5.19 a signal need not interrupt a call that is being answered.
    let fd = install(libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV).or_else(|_| install(0))?;
    // SAFETY: the descriptor was just opened, and nothing else owns it.
    Ok(unsafe { OwnedFd::from_raw_fd(fd as i32) })
}

/// Waits for a call. False if no process is left to make one.
pub(super) fn has_callers(listener: BorrowedFd<'_>) -> bool {
    let mut wanted = libc::pollfd { fd: listener.as_raw_fd(), events: libc::POLLIN, revents: 0 };
    // SAFETY: the call reads and writes the one `pollfd` that it is given.
    unsafe { libc::poll(&raw mut wanted, 1, -1) };
    wanted.revents & libc::POLLHUP == 0
}

pub(super) fn receive(listener: BorrowedFd<'_>) -> nix::Result<libc::seccomp_notif> {
    let data = libc::seccomp_data { nr: 0, arch: 0, instruction_pointer: 0, args: [0; 6] };
    let mut held = libc::seccomp_notif { id: 0, pid: 0, flags: 0, data };
    // SAFETY: this request writes one `seccomp_notif`.
    Errno::result(unsafe {
        libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &raw mut held)
    })
    .map(|_| held)
}

/// With no `result` the kernel makes the call. A caller that has died needs no answer.
pub(super) fn reply(listener: BorrowedFd<'_>, id: u64, result: Option<nix::Result<()>>) {
    let flags = if result.is_none() { libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32 } else { 0 };
    let error = result.and_then(Result::err).map_or(0, |error| -(error as i32));
    let reply = libc::seccomp_notif_resp { id, val: 0, error, flags };
    // SAFETY: this request reads one `seccomp_notif_resp`.
    unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &raw const reply) };
}

/// Gives the caller a copy of `fd` as the result of its call.
pub(super) fn reply_with(
    listener: BorrowedFd<'_>,
    id: u64,
    fd: BorrowedFd<'_>,
    closes_on_exec: bool,
) -> nix::Result<()> {
    let newfd_flags = if closes_on_exec { libc::O_CLOEXEC as u32 } else { 0 };
    let (flags, srcfd) = (libc::SECCOMP_ADDFD_FLAG_SEND as u32, fd.as_raw_fd() as u32);
    let reply = libc::seccomp_notif_addfd { id, flags, srcfd, newfd: 0, newfd_flags };
    // SAFETY: this request reads one `seccomp_notif_addfd`.
    Errno::result(unsafe {
        libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ADDFD, &raw const reply)
    })
    .map(drop)
}
