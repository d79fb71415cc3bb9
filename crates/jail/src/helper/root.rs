//! Builds the command's file system from an allowlist.
//!
//! Every mount is made detached first, and attached only once the host's tree is out of reach. So a
//! symlink that an earlier command left in `/tmp` cannot steer the set-up onto the host.
#![expect(clippy::disallowed_methods, reason = "processes: builds the sandbox's own root")]

use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use nix::mount::{MntFlags, MsFlags, mount, umount2};
use nix::unistd::{chdir, pivot_root};
use rustix::fs::CWD;
use rustix::mount::{
    self as api, FsMountFlags, FsOpenFlags, MountAttrFlags, MoveMountFlags, OpenTreeFlags,
};

use super::{Failure, Step, sys};
use crate::plan::Plan;

const DEVICES: &[&str] =
    &["/dev/full", "/dev/null", "/dev/random", "/dev/tty", "/dev/urandom", "/dev/zero"];

const LINKS: &[(&str, &str)] = &[
    ("/dev/fd", "/proc/self/fd"),
    ("/dev/stdin", "/proc/self/fd/0"),
    ("/dev/stdout", "/proc/self/fd/1"),
    ("/dev/stderr", "/proc/self/fd/2"),
    ("/dev/ptmx", "pts/ptmx"),
];

/// What a masked file shows. A device in its place would break `git add`.
const EMPTY_FILE: &str = "/dev/empty";

pub(super) fn build(plan: &Plan) -> Result<(), Failure> {
    let none = None::<&str>;
    mount(none, "/", none, MsFlags::MS_REC | MsFlags::MS_PRIVATE, none)
        .step("make the mounts private")?;
    let mounts = detached_mounts(plan)?;
    switch_root(plan.mount_point.as_ref()).step("switch to a new root")?;
    for (path, mount) in mounts {
        attach(mount, &path).step(format_args!("mount {}", path.display()))?;
    }
    LINKS.iter().try_for_each(|(link, target)| symlink(target, link)).step("fill /dev")?;
    File::create(EMPTY_FILE).step("fill /dev")?;
    for path in plan.masked.iter().map(Path::new) {
        mask(path, plan.workspace.as_ref()).step(format_args!("hide {}", path.display()))?;
    }
    File::open("/")
        .and_then(|root| sys::make_read_only(root.as_fd(), false))
        .step("make the root read-only")
}

/// Each mount with its place, those further up first.
fn detached_mounts(plan: &Plan) -> Result<Vec<(PathBuf, OwnedFd)>, Failure> {
    let memory =
        |mode| file_system("tmpfs", &[("mode", mode), ("size", "1g")]).step("create a tmpfs");
    // Root may write to /proc/sys without any capability, so all of /proc is read-only.
    let proc = file_system("proc", &[]).and_then(read_only).step("mount /proc")?;
    let terminals = file_system("devpts", &[("ptmxmode", "0666")]).step("mount /dev/pts")?;
    let mut mounts = vec![
        (PathBuf::from("/proc"), proc),
        ("/dev/pts".into(), terminals),
        ("/dev/shm".into(), memory("1777")?),
        ("/var/tmp".into(), memory("1777")?),
        ("/tmp".into(), clone(plan.tmp.as_ref()).step("mount /tmp")?),
        (plan.home.clone().into(), memory("0700")?),
    ];
    for path in DEVICES
        .iter()
        .map(Path::new)
        .chain(plan.read_only.iter().map(Path::new))
        .filter(|path| path.exists())
    {
        mounts.push((
            path.to_owned(),
            clone(path).and_then(read_only).step(format_args!("mount {}", path.display()))?,
        ));
    }
    // Nothing may cover a part of the workspace, or writes there would pass the stage by.
    mounts.retain(|(path, _)| !path.starts_with(&plan.workspace));
    mounts.sort_by_key(|(path, _)| path.components().count());
    mounts.push((
        plan.workspace.clone().into(),
        overlay(plan).step("mount an overlay on the workspace")?,
    ));
    Ok(mounts)
}

/// The layers go by descriptor, since a `:` or `,` in a path would be read as a separator.
fn overlay(plan: &Plan) -> io::Result<OwnedFd> {
    let layers = [File::open(&plan.workspace)?, File::open(&plan.upper)?, File::open(&plan.work)?];
    let [lower, upper, work] =
        layers.each_ref().map(|layer| format!("/proc/self/fd/{}", layer.as_raw_fd()));
    // Without `volatile`, unmounting would sync the whole file system.
    let options = [
        ("lowerdir", &*lower),
        ("upperdir", &upper),
        ("workdir", &work),
        ("userxattr", ""),
        ("volatile", ""),
    ];
    file_system("overlay", &options)
}

/// A new file system. An option with an empty value is a flag.
fn file_system(kind: &str, options: &[(&str, &str)]) -> io::Result<OwnedFd> {
    let context = api::fsopen(kind, FsOpenFlags::FSOPEN_CLOEXEC)?;
    for (key, value) in options {
        match *value {
            "" => api::fsconfig_set_flag(&context, *key)?,
            value => api::fsconfig_set_string(&context, *key, value)?,
        }
    }
    api::fsconfig_create(&context)?;
    let mut attributes = MountAttrFlags::MOUNT_ATTR_NOSUID;
    attributes.set(MountAttrFlags::MOUNT_ATTR_NODEV, kind != "devpts");
    attributes.set(MountAttrFlags::MOUNT_ATTR_NOEXEC, kind == "proc");
    Ok(api::fsmount(&context, FsMountFlags::FSMOUNT_CLOEXEC, attributes)?)
}

fn clone(path: &Path) -> io::Result<OwnedFd> {
    let flags = OpenTreeFlags::OPEN_TREE_CLONE
        | OpenTreeFlags::OPEN_TREE_CLOEXEC
        | OpenTreeFlags::AT_RECURSIVE;
    Ok(api::open_tree(CWD, path, flags)?)
}

fn read_only(mount: OwnedFd) -> io::Result<OwnedFd> {
    sys::make_read_only(mount.as_fd(), true).map(|()| mount)
}

fn switch_root(mount_point: &Path) -> io::Result<()> {
    attach(file_system("tmpfs", &[("mode", "0755")])?, mount_point)?;
    chdir(mount_point)?;
    pivot_root(".", ".")?;
    umount2(".", MntFlags::MNT_DETACH)?;
    Ok(chdir("/")?)
}

fn attach(mount: OwnedFd, path: &Path) -> io::Result<()> {
    let mount = File::from(mount);
    if mount.metadata()?.is_dir() {
        fs::create_dir_all(path)?;
    } else if !path.exists() {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        File::create(path)?;
    }
    let flags = MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH | MoveMountFlags::MOVE_MOUNT_T_SYMLINKS;
    Ok(api::move_mount(&mount, "", CWD, path, flags)?)
}

/// Covers a path with an empty file or folder. For a symlink that is its target in the workspace.
fn mask(path: &Path, workspace: &Path) -> io::Result<()> {
    // What cannot be reached now cannot be reached by the command, which has fewer rights.
    let Ok(real) = path.canonicalize() else { return Ok(()) };
    if path.starts_with(workspace)
        && !real.parent().is_some_and(|folder| folder.starts_with(workspace))
    {
        return Ok(());
    }
    let cover = if real.is_dir() {
        file_system("tmpfs", &[("mode", "0755")])
    } else {
        clone(EMPTY_FILE.as_ref())
    };
    attach(read_only(cover?)?, &real)
}
