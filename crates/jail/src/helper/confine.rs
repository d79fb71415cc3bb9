//! Takes away what a command could use to undo the mounts or to reach the host's kernel state.

use std::collections::BTreeMap;
use std::path::Path;

use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError,
    path_beneath_rules,
};
use nix::libc;
use nix::sys::prctl;
use nix::sys::resource::{Resource, setrlimit};
use rustix::thread::{
    CapabilitySet, CapabilitySets, remove_capability_from_bounding_set, set_capabilities,
};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

use super::{Failure, Step};
use crate::plan::Plan;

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

pub(super) fn apply(plan: &Plan) -> Result<(), Failure> {
    // Init's memory and descriptors are closed to the command, and a crash starts nothing on the host.
    prctl::set_dumpable(false).step("shield the sandbox's first process")?;
    setrlimit(Resource::RLIMIT_CORE, 0, 0).step("turn off core dumps")?;
    prctl::set_no_new_privs().step("forbid new privileges")?;
    drop_capabilities().step("drop capabilities")?;
    restrict_writes(plan).step("apply Landlock")?;
    filter_calls().step("apply seccomp")
}

fn drop_capabilities() -> rustix::io::Result<()> {
    for bit in 0..u64::BITS {
        match remove_capability_from_bounding_set(CapabilitySet::from_bits_retain(1 << bit)) {
            Err(rustix::io::Errno::INVAL) => break,
            removed => removed?,
        }
    }
    let none = CapabilitySet::empty();
    set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })
}

/// A second fence behind the read-only mounts. It is left out on a kernel without Landlock, or with
/// its first version, which forbids renames between folders.
fn restrict_writes(plan: &Plan) -> Result<(), RulesetError> {
    let writes = AccessFs::from_write(ABI::V2);
    let own = [&plan.workspace, &plan.home].map(Path::new);
    let writable = ["/dev", "/tmp", "/var/tmp"].map(Path::new).into_iter().chain(own);
    let ruleset =
        Ruleset::default().set_compatibility(CompatLevel::SoftRequirement).handle_access(writes)?;
    ruleset.create()?.add_rules(path_beneath_rules(writable, writes))?.restrict_self().map(drop)
}

fn filter_calls() -> Result<(), seccompiler::Error> {
    let is_not = |family: i32| {
        SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::Ne, family as u64)
    };
    let other_family =
        SeccompRule::new(SOCKET_FAMILIES.map(is_not).into_iter().collect::<Result<_, _>>()?)?;
    let mut rules: BTreeMap<_, _> = DENIED_CALLS.iter().map(|call| (*call, Vec::new())).collect();
    rules.insert(libc::SYS_socket, vec![other_family]);
    // Where the kernel has the x32 ABI, each call has a second number.
    if cfg!(target_arch = "x86_64") {
        rules.extend(rules.clone().into_iter().map(|(call, rule)| (call | 0x4000_0000, rule)));
    }
    let (denied, machine) =
        (SeccompAction::Errno(libc::EPERM as u32), std::env::consts::ARCH.try_into()?);
    let program: BpfProgram =
        SeccompFilter::new(rules, SeccompAction::Allow, denied, machine)?.try_into()?;
    seccompiler::apply_filter(&program)
}
