//! Landlock's rules.

use std::path::{Path, PathBuf};

use landlock::{
    ABI, Access, AccessFs, BitFlags, CompatLevel, Compatible, Ruleset, RulesetAttr,
    RulesetCreatedAttr, RulesetError, Scope, path_beneath_rules,
};

use super::DEVICES;
use crate::plan::Fence;

/// The first version that lets a file move between folders.
const OLDEST: ABI = ABI::V2;
const NEWEST: ABI = ABI::V9;

/// POSIX semaphores are files here. It is the host's, so it cannot be listed.
pub(super) const SHARED_MEMORY: &str = "/dev/shm";

/// A second fence behind the read-only mounts. It is left out on a kernel that is too old.
pub(super) fn restrict_writes(writable: &[PathBuf]) -> Result<(), RulesetError> {
    let writes = AccessFs::from_write(OLDEST);
    let ruleset =
        Ruleset::default().set_compatibility(CompatLevel::SoftRequirement).handle_access(writes)?;
    ruleset.create()?.add_rules(path_beneath_rules(writable, writes))?.restrict_self().map(drop)
}

/// The only fence around the files. What newer kernels can hold back besides, they do.
pub(super) fn restrict(fence: &Fence) -> Result<(), RulesetError> {
    let required = Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_all(OLDEST))?;
    let (all, read) = (AccessFs::from_all(NEWEST), AccessFs::from_read(NEWEST));
    let ruleset = required
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(all)?
        .scope(Scope::from_all(NEWEST))?;

    let (denied, mut whole, mut listed): (Vec<_>, _, _) =
        (fence.denied.iter().map(Path::new).collect(), vec!["/proc".into()], Vec::new());
    fence.readable.iter().for_each(|path| carve(path.as_ref(), &denied, &mut whole, &mut listed));
    let file: BitFlags<_> = AccessFs::ReadFile | AccessFs::WriteFile | AccessFs::Truncate;
    let created = ruleset
        .create()?
        .add_rules(path_beneath_rules(whole, read))?
        .add_rules(path_beneath_rules(listed, AccessFs::ReadDir))?
        .add_rules(path_beneath_rules(DEVICES, file))?
        .add_rules(path_beneath_rules(
            [SHARED_MEMORY],
            file | AccessFs::MakeReg | AccessFs::RemoveFile,
        ))?
        .add_rules(path_beneath_rules(&fence.writable, all))?;
    created.restrict_self().map(drop)
}

/// Landlock only grants. So a folder that holds something `denied` is granted entry by entry.
#[expect(clippy::disallowed_methods, reason = "processes: lists what a command may read")]
fn carve(path: &Path, denied: &[&Path], whole: &mut Vec<PathBuf>, listed: &mut Vec<PathBuf>) {
    if !denied.iter().any(|one| one.starts_with(path)) {
        whole.push(path.to_owned());
    } else if !denied.contains(&path) {
        listed.push(path.to_owned());
        // A rule for a symlink would grant its target, wherever that is.
        let entries = path.read_dir().into_iter().flatten().flatten();
        let real = entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()));
        real.for_each(|entry| carve(&entry.path(), denied, whole, listed));
    }
}
