//! Holds a command to its limits, by looking at it again and again.
//!
//! Resource limits cannot: the one on processes spares root, and the one on address space breaks
//! Java, Node and Go.
#![expect(clippy::disallowed_methods, reason = "processes: measures what a command has written")]

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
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
        Some(limit) = watch_disk(folders.cloned().collect(), family, limits.staged_bytes) => Err(End::Stopped(limit)),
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
async fn watch_disk(folders: Vec<PathBuf>, family: Option<Family>, limit: u64) -> Option<Limit> {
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
    let (mut free_then, mut left) = (free(&folders), limit);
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
        let Some(rest) = limit
            .checked_sub(spawn_blocking(move || written(&measured, family, since)).await.ok()?)
        else {
            return Some(Limit::StagedBytes);
        };
        (free_then, left) = (free_now, rest);
        due = Instant::now() + (100 * now.elapsed()).max(Duration::from_secs(1));
    }
}

/// The bytes in the files that changed `since` then, those that are open and deleted too.
fn written(folders: &[PathBuf], family: Option<Family>, since: SystemTime) -> u64 {
    let since = since.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    let (mut seen, mut bytes) = (HashSet::new(), 0u64);
    let mut count = |found: &fs::Metadata| {
        let is_new = (found.ctime(), found.ctime_nsec())
            >= (since.as_secs().cast_signed(), since.subsec_nanos().into());
        if is_new && seen.insert((found.dev(), found.ino())) {
            bytes = if seen.len() as u64 > MAX_NEW_FILES {
                u64::MAX
            } else {
                bytes.saturating_add(found.blocks() * 512)
            };
        }
    };
    let mut pending: Vec<PathBuf> = folders.to_vec();
    while let Some(folder) = pending.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let Ok(found) = entry.metadata() else { continue };
            count(&found);
            pending.extend(found.is_dir().then(|| entry.path()));
        }
    }
    let open = family
        .into_iter()
        .flat_map(|family| processes::tree(family.root))
        .flat_map(|process| process.descriptors());
    open.filter_map(|path| Path::metadata(&path).ok())
        .filter(|found| found.is_file() && found.nlink() == 0)
        .for_each(|found| count(&found));
    bytes
}
