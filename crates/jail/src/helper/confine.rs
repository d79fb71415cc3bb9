//! Takes away what a command could use to undo its sandbox or to reach the host's kernel state.

use std::collections::BTreeMap;
use std::fmt::Display;

use nix::libc;
use nix::sys::prctl;
use nix::sys::resource::{Resource, setrlimit};
use nix::unistd::geteuid;
use rustix::io::Errno;
use rustix::thread::{
    CapabilitySet, CapabilitySets, capabilities, remove_capability_from_bounding_set,
    set_capabilities,
};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

use super::{Failure, Step};

/// By call: the cases in which a filter acts. With none it always does.
pub(super) type Calls = BTreeMap<i64, Vec<SeccompRule>>;

/// Calls that no namespace contains, or that would get around the filter on sockets.
const DENIED_CALLS: &[i64] = &[
    libc::SYS_add_key,
    libc::SYS_bpf,
    libc::SYS_io_uring_setup,
    libc::SYS_keyctl,
    libc::SYS_open_by_handle_at,
    libc::SYS_perf_event_open,
    libc::SYS_request_key,
    libc::SYS_syslog,
    libc::SYS_userfaultfd,
];

/// Other families, such as `AF_VSOCK`, can lead out of a network namespace.
const SOCKET_FAMILIES: [i32; 4] = [libc::AF_UNIX, libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK];

/// What root keeps, so that it can work in another user's checkout. None reaches past a mount or
/// past Landlock.
const FOR_FILES: CapabilitySet =
    CapabilitySet::CHOWN.union(CapabilitySet::DAC_OVERRIDE).union(CapabilitySet::FOWNER);

/// Closes this process's memory and descriptors to the command. A crash starts nothing on the host.
pub(super) fn shield() -> Result<(), Failure> {
    prctl::set_dumpable(false).step("shield the helper")?;
    setrlimit(Resource::RLIMIT_CORE, 0, 0).step("turn off core dumps")
}

/// If the host runs out of memory, the kernel kills this process and its children first.
#[expect(clippy::disallowed_methods, reason = "processes: a setting of the command's own")]
pub(super) fn make_expendable(process: impl Display) {
    _ = std::fs::write(format!("/proc/{process}/oom_score_adj"), "1000");
}

/// For this thread, and what it starts.
pub(super) fn drop_privileges() -> Result<(), Failure> {
    prctl::set_no_new_privs().step("forbid new privileges")?;
    let kept = if geteuid().is_root() { FOR_FILES } else { CapabilitySet::empty() };
    let all = (0..u64::BITS).map(|bit| CapabilitySet::from_bits_retain(1 << bit));
    // Whoever may not shrink the bounding set cannot use it either, with no new privileges.
    match all.filter(|one| !kept.contains(*one)).try_for_each(remove_capability_from_bounding_set) {
        Ok(()) | Err(Errno::INVAL | Errno::PERM) => {}
        failed => failed.step("drop capabilities")?,
    }
    let kept = kept & capabilities(None).step("drop capabilities")?.permitted;
    set_capabilities(
        None,
        CapabilitySets { effective: kept, permitted: kept, inheritable: CapabilitySet::empty() },
    )
    .step("drop capabilities")
}

pub(super) fn deny_calls() -> Result<(), Failure> {
    let deny = || -> Result<(), seccompiler::Error> {
        let is_not = |family: i32| {
            SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::Ne, family as u64)
        };
        let other_family =
            SeccompRule::new(SOCKET_FAMILIES.map(is_not).into_iter().collect::<Result<_, _>>()?)?;
        let mut calls: Calls = DENIED_CALLS.iter().map(|call| (*call, Vec::new())).collect();
        calls.insert(libc::SYS_socket, vec![other_family]);
        let mut program = compile(calls, SeccompAction::Errno(libc::EPERM as u32))?;
        // Where the kernel has the x32 ABI each call has a second number, from this one up.
        let x32 = [
            (LOAD, 0, 0, 0),
            (JUMP_IF_AT_LEAST, 0, 1, 0x4000_0000),
            (RETURN, 0, 0, libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32),
        ];
        program
            .splice(..0, x32.map(|(code, jt, jf, k)| seccompiler::sock_filter { code, jt, jf, k }));
        seccompiler::apply_filter(&program)
    };
    deny().step("apply seccomp")
}

const LOAD: u16 = (libc::BPF_LD | libc::BPF_W | libc::BPF_ABS) as u16;
const JUMP_IF_AT_LEAST: u16 = (libc::BPF_JMP | libc::BPF_JGE | libc::BPF_K) as u16;
pub(super) const RETURN: u16 = (libc::BPF_RET | libc::BPF_K) as u16;

/// The case in which an argument compares so with `value`. Were that invalid, it would be every case.
pub(super) fn when(argument: u8, op: SeccompCmpOp, value: u64) -> Vec<SeccompRule> {
    Vec::from_iter(
        SeccompCondition::new(argument, SeccompCmpArgLen::Qword, op, value)
            .and_then(|one| SeccompRule::new(vec![one])),
    )
}

pub(super) fn compile(
    calls: Calls,
    action: SeccompAction,
) -> Result<BpfProgram, seccompiler::Error> {
    Ok(SeccompFilter::new(calls, SeccompAction::Allow, action, std::env::consts::ARCH.try_into()?)?
        .try_into()?)
}
