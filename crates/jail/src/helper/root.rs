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
use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};
use rustix::mount::{
    self as api, FsMountFlags, FsOpenFlags, MountAttrFlags, MoveMountFlags, OpenTreeFlags,
};

use super::{DEVICES, Failure, Step, sys};
use crate::plan::{Mount, Outcome, Root};

const LINKS: &[(&str, &str)] = &[
    ("/dev/fd", "/proc/self/fd"),
    ("/dev/stdin", "/proc/self/fd/0"),
    ("/dev/stdout", "/proc/self/fd/1"),
    ("/dev/stderr", "/proc/self/fd/2"),
    ("/dev/ptmx", "pts/ptmx"),
];

/// What a masked file shows. A device in its place would break `git add`.
const EMPTY_FILE: &str = "/dev/empty";

/// Gives the places that the command may write to.
pub(super) fn build(root: &Root) -> Result<Vec<PathBuf>, Failure> {
    let none = None::<&str>;
    mount(none, "/", none, MsFlags::MS_REC | MsFlags::MS_PRIVATE, none)
        .step("make the mounts private")?;
    let mounts = detached_mounts(root)?;
    switch_root(root.work.as_ref()).step("switch to a new root")?;
    for (path, mount) in mounts {
        attach(mount, &path).step(format_args!("mount {}", path.display()))?;
    }
    LINKS.iter().try_for_each(|(link, target)| symlink(target, link)).step("fill /dev")?;
    File::create(EMPTY_FILE).step("fill /dev")?;
    for path in root.masked.iter().map(Path::new) {
        mask(path).step(format_args!("hide {}", path.display()))?;
    }
    let places = |wanted: fn(&Mount) -> bool| {
        root.mounts
            .iter()
            .filter(move |(_, mount)| wanted(mount))
            .map(|(place, _)| PathBuf::from(place))
    };
    for place in places(|mount| matches!(mount, Mount::Empty)).chain(["/".into()]) {
        File::open(place)
            .and_then(|place| sys::make_read_only(place.as_fd(), false))
            .step("make the root read-only")?;
    }
    Ok(places(|mount| !matches!(mount, Mount::Empty | Mount::ReadOnly))
        .chain(["/dev".into()])
        .collect())
}

/// Each mount with its place, those further up first.
fn detached_mounts(root: &Root) -> Result<Vec<(PathBuf, OwnedFd)>, Failure> {
    // Root may write to /proc/sys without any capability, so all of /proc is read-only.
    let proc = file_system("proc", &[]).and_then(read_only).step("mount /proc")?;
    let terminals = file_system("devpts", &[("ptmxmode", "0666")]).step("mount /dev/pts")?;
    let size = root.shared_memory.min(1 << 40).to_string();
    let shared =
        file_system("tmpfs", &[("mode", "1777"), ("size", &size)]).step("mount /dev/shm")?;
    let mut mounts = vec![
        (PathBuf::from("/proc"), proc),
        ("/dev/pts".into(), terminals),
        ("/dev/shm".into(), shared),
    ];

    let home = root.home_layer.as_ref().and_then(|(home, upper)| {
        layer_home(home.as_ref(), upper.as_ref(), root.work.as_ref()).ok()
    });
    let devices = DEVICES.iter().map(|device| (Path::new(device), &Mount::ReadOnly));
    for (number, (path, mount)) in
        devices.chain(root.mounts.iter().map(|(path, mount)| (Path::new(path), mount))).enumerate()
    {
        let work = Path::new(&root.work).join(number.to_string());
        let made = match mount {
            Mount::ReadOnly if !path.exists() => continue,
            Mount::ReadOnly => clone(path).and_then(read_only),
            Mount::Empty => file_system("tmpfs", &[("mode", "0755")]),
            Mount::Writable(source) => clone(source.as_ref()),
            Mount::Cache { upper, in_home } => match home.as_ref().zip(in_home.as_ref()) {
                Some((home, name)) => part_of(home, name.as_ref()),
                None => {
                    fs::create_dir_all(upper).and_then(|()| overlay(path, upper.as_ref(), &work))
                }
            }
            .or_else(|_| clone(path).and_then(read_only)),
            Mount::Overlay(upper) => Ok(overlay(path, upper.as_ref(), &work).map_err(|error| {
                let causes =
                    "there is a mount inside it, or the state folder's file system cannot take one";
                Failure(Outcome::NoOverlay(format!(
                    "no overlay can be mounted on {} ({error}); {causes}",
                    path.display()
                )))
            })?),
        };
        mounts.push((path.to_owned(), made.step(format_args!("mount {}", path.display()))?));
    }
    mounts.sort_by_key(|(path, _)| path.components().count());
    Ok(mounts)
}

/// An overlay of the whole home folder, in a place that the command will not reach.
fn layer_home(home: &Path, upper: &Path, stage: &Path) -> io::Result<File> {
    let work = stage.join("home");
    fs::create_dir_all(upper)?;
    attach(overlay(home, upper, &work)?, &work)?;
    File::open(work)
}

/// A mount of one folder in another. A symlink could lead to the host's own, so none is followed.
fn part_of(whole: &File, name: &Path) -> io::Result<OwnedFd> {
    let part = openat2(
        whole,
        name,
        OFlags::PATH | OFlags::CLOEXEC,
        Mode::empty(),
        ResolveFlags::NO_SYMLINKS | ResolveFlags::BENEATH,
    )?;
    Ok(api::open_tree(
        part,
        "",
        OpenTreeFlags::OPEN_TREE_CLONE
            | OpenTreeFlags::OPEN_TREE_CLOEXEC
            | OpenTreeFlags::AT_EMPTY_PATH,
    )?)
}

/// The layers go by descriptor, since a `:` or `,` in a path would be read as a separator.
fn overlay(lower: &Path, upper: &Path, work: &Path) -> io::Result<OwnedFd> {
    fs::create_dir(work)?;
    let layers = [File::open(lower)?, File::open(upper)?, File::open(work)?];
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
    let mount = file_system("overlay", &options)?;
    // Where it cannot store its marks it still mounts, and then loses deletions.
    rustix::fs::fsetxattr(&layers[2], "user.toprope", b"", rustix::fs::XattrFlags::empty())?;
    Ok(mount)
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

/// Covers a path with an empty file or folder.
fn mask(path: &Path) -> io::Result<()> {
    // What cannot be reached now cannot be reached by the command, which has fewer rights.
    let Ok(real) = path.canonicalize() else { return Ok(()) };
    let cover = if real.is_dir() {
        file_system("tmpfs", &[("mode", "0755")])
    } else {
        clone(EMPTY_FILE.as_ref())
    };
    attach(read_only(cover?)?, &real)
}
