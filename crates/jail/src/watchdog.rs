//! Holds a command to its limits, by looking at it again and again.
//!
//! Resource limits cannot: the one on processes spares root, and the one on address space breaks
//! Java, Node and Go.
#![expect(clippy::disallowed_methods, reason = "processes: measures what a command has written")]

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

use tokio::task::spawn_blocking;
use tokio::time::sleep;
use toprope_types::{CommandLimits, Limit};

use crate::End;
use crate::jail::Job;
use crate::processes::{self, Process};

const SHORTEST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);

/// The closer a command is to its limit on memory, the sooner it is looked at again.
const FASTEST_GROWTH_PER_SECOND: f64 = 8e9;

/// Threads are no processes, but they too use up the host's process ids.
const THREADS_PER_PROCESS: u64 = 32;

/// More new files than this would use up the file system's inodes.
const MAX_NEW_FILES: u64 = 1_000_000;

/// The process that all of a command's are below, and how many at the top are the sandbox's own.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Family {
    pub(crate) root: i32,
    pub(crate) own: usize,
    /// What the root had used before the command.
    pub(crate) ticks_before: u64,
}

/// The result of `work`, or how the command has to end. Killing it is the caller's part.
pub(crate) async fn watch<T>(
    job: &Job<'_>,
    family: Option<Family>,
    work: impl Future<Output = T>,
) -> Result<T, End> {
    let (limits, site) = (job.command.limits, job.site);
    let folders = site.folders.iter().map(|folder| &folder.layer).chain([
        &site.tmp,
        &site.home,
        &site.caches,
    ]);
    tokio::select! {
        biased;
        () = job.cancel.cancelled() => Err(End::Cancelled),
        () = sleep(limits.time) => Err(End::Stopped(Limit::Time)),
        Some(limit) = watch_processes(family, limits) => Err(End::Stopped(limit)),
        Some(limit) = watch_disk(folders.cloned().collect(), family, limits) => Err(End::Stopped(limit)),
        done = work => Ok(done),
    }
}

async fn watch_processes(family: Option<Family>, limits: CommandLimits) -> Option<Limit> {
    let (family, mut pause) = (family?, SHORTEST_PAUSE);
    loop {
        sleep(pause).await;
        match spawn_blocking(move || headroom(family, &limits)).await.ok()? {
            Err(limit) => return Some(limit),
            Ok(bytes) => {
                let to_fill = Duration::from_secs_f64(bytes as f64 / FASTEST_GROWTH_PER_SECOND);
                pause = (pause + pause / 4).min(to_fill).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
            }
        }
    }
}

/// The memory that is left, or the limit that is passed.
fn headroom(family: Family, limits: &CommandLimits) -> Result<u64, Limit> {
    let most = usize::try_from(limits.processes).unwrap_or(usize::MAX).saturating_add(family.own);
    let all: Vec<_> = processes::tree(family.root).take(most.saturating_add(1)).collect();
    let theirs = all.get(family.own..).unwrap_or_default();
    let threads: u64 = theirs.iter().map(|process| process.threads).sum();
    if all.len() > most || threads > limits.processes.max(32).saturating_mul(THREADS_PER_PROCESS) {
        return Err(Limit::Processes);
    }
    let reaped: u64 = all.iter().map(|process| process.reaped_ticks).sum();
    let ticks = (reaped + theirs.iter().map(|process| process.own_ticks).sum::<u64>())
        .saturating_sub(family.ticks_before);
    if ticks as f64 / rustix::param::clock_ticks_per_second() as f64 > limits.cpu_time.as_secs_f64()
    {
        return Err(Limit::CpuTime);
    }
    // Resident sizes count shared pages many times, so they only say when to measure properly.
    let resident = |process: &Process| process.resident_pages * rustix::param::page_size() as u64;
    let exact = |process: &Process| {
        process.memory().or_else(|| Process::read(process.id).as_ref().map(resident))
    };
    let left = limits.memory.checked_sub(theirs.iter().map(resident).sum());
    left.or_else(|| limits.memory.checked_sub(theirs.iter().filter_map(exact).sum()))
        .ok_or(Limit::Memory)
}

/// Walking the folders is dear, so it is done seldom unless free space has fallen far enough.
async fn watch_disk(
    folders: Vec<PathBuf>,
    family: Option<Family>,
    limits: CommandLimits,
) -> Option<Limit> {
    let free = |folders: &[PathBuf]| -> Vec<u64> {
        folders
            .iter()
            .map(|folder| {
                rustix::fs::statvfs(folder)
                    .map_or(0, |disk| disk.f_bfree.saturating_mul(disk.f_frsize))
            })
            .collect()
    };
    // File times lag the clock by up to a tick.
    let since = SystemTime::now() - Duration::from_millis(10);
    let (mut free_then, mut left) = (free(&folders), limits.staged_bytes);
    let mut due = Instant::now() + Duration::from_secs(1);
    loop {
        sleep(2 * SHORTEST_PAUSE).await;
        let (free_now, now) = (free(&folders), Instant::now());
        if now < due
            && free_then.iter().zip(&free_now).all(|(then, now)| then.saturating_sub(*now) <= left)
        {
            continue;
        }
        let measured = folders.clone();
        let [on_disk, in_memory] =
            spawn_blocking(move || written(measured, family, since)).await.ok()?;
        if in_memory > limits.memory {
            return Some(Limit::Memory);
        } else if on_disk > limits.staged_bytes {
            return Some(Limit::StagedBytes);
        }
        (free_then, left) = (free_now, limits.staged_bytes - on_disk);
        due = Instant::now() + (100 * now.elapsed()).max(Duration::from_secs(1));
    }
}

/// The bytes in the files that changed `since` then, those that are open and deleted too: on disk,
/// and in memory.
fn written(folders: Vec<PathBuf>, family: Option<Family>, since: SystemTime) -> [u64; 2] {
    let theirs: Vec<_> = family
        .into_iter()
        .flat_map(|family| processes::tree(family.root).skip(family.own))
        .collect();
    let open = theirs
        .iter()
        .flat_map(Process::descriptors)
        .filter_map(|path| Some((path.metadata().ok()?, path)));
    let unnamed = open.filter(|(found, _)| found.is_file() && found.nlink() == 0);
    let (in_memory, on_disk): (Vec<_>, Vec<_>) = unnamed.partition(|(_, path)| {
        path.read_link().is_ok_and(|name| name.to_string_lossy().starts_with("/memfd:"))
    });
    let shared = theirs.first().map(|process| format!("/proc/{}/root/dev/shm", process.id).into());
    [(folders, on_disk), (Vec::from_iter(shared), in_memory)].map(|(folders, open)| {
        size_of_new(below(folders).chain(open.into_iter().map(|(found, _)| found)), since)
    })
}

fn below(mut folders: Vec<PathBuf>) -> impl Iterator<Item = fs::Metadata> {
    let next_folder = move || {
        let entries = fs::read_dir(folders.pop()?).into_iter().flatten().flatten();
        let entries = entries.filter_map(|entry| {
            entry
                .metadata()
                .ok()
                .inspect(|found| folders.extend(found.is_dir().then(|| entry.path())))
        });
        Some(entries.collect::<Vec<_>>())
    };
    std::iter::from_fn(next_folder).flatten()
}

fn size_of_new(files: impl Iterator<Item = fs::Metadata>, since: SystemTime) -> u64 {
    let (since, mut seen) =
        (since.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default(), HashSet::new());
    let is_new = |found: &fs::Metadata| {
        (found.ctime(), found.ctime_nsec())
            >= (since.as_secs().cast_signed(), since.subsec_nanos().into())
    };
    let new = files.filter(|found| is_new(found) && seen.insert((found.dev(), found.ino())));
    let bytes = new.fold(0u64, |bytes, found| bytes.saturating_add(found.blocks() * 512));
    if seen.len() as u64 > MAX_NEW_FILES { u64::MAX } else { bytes }
}
