//! A process and its descendants, as `/proc` tells. A system without it seems to have none.
#![expect(clippy::disallowed_methods, reason = "processes: reads /proc")]

use std::fs;
use std::path::PathBuf;

/// One process, from `/proc/PID/stat`.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(
    not(target_os = "linux"),
    expect(dead_code, reason = "only the helper asks for relatives")
)]
pub(crate) struct Process {
    pub(crate) id: i32,
    pub(crate) parent: i32,
    pub(crate) group: i32,
    pub(crate) threads: u64,
    /// Clock ticks used by itself.
    pub(crate) own_ticks: u64,
    /// Those used by the children that it has collected.
    pub(crate) reaped_ticks: u64,
    pub(crate) resident_pages: u64,
}

impl Process {
    pub(crate) fn read(id: i32) -> Option<Self> {
        let stat = fs::read(format!("/proc/{id}/stat")).ok()?;
        // The name before these fields may hold any byte.
        let after_name = &stat[stat.iter().rposition(|byte| *byte == b')')? + 1..];
        let fields: Vec<_> = std::str::from_utf8(after_name).ok()?.split_whitespace().collect();
        let field = |number: usize| fields.get(number - 3)?.parse::<u64>().ok();
        Some(Self {
            id,
            parent: field(4)?.try_into().ok()?,
            group: field(5).and_then(|group| group.try_into().ok()).unwrap_or(0),
            threads: field(20)?,
            own_ticks: field(14)? + field(15)?,
            reaped_ticks: field(16)? + field(17)?,
            resident_pages: field(24)?,
        })
    }

    /// Its share of the memory that no file backs, in bytes; `None` if that may not be read.
    pub(crate) fn memory(&self) -> Option<u64> {
        let rollup = fs::read_to_string(format!("/proc/{}/smaps_rollup", self.id)).ok()?;
        let counted = rollup
            .lines()
            .filter_map(|line| line.split_once(':'))
            .filter(|(name, _)| matches!(*name, "Pss_Anon" | "Pss_Shmem" | "SwapPss"));
        counted
            .map(|(_, value)| Some(value.trim_end_matches("kB").trim().parse::<u64>().ok()? << 10))
            .sum()
    }

    /// The path of each of its descriptors.
    pub(crate) fn descriptors(&self) -> impl Iterator<Item = PathBuf> + use<> {
        fs::read_dir(format!("/proc/{}/fd", self.id))
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path())
    }

    fn children(&self) -> Vec<i32> {
        let tasks = PathBuf::from(format!("/proc/{}/task", self.id));
        let threads: Vec<_> = match self.threads {
            1 => vec![tasks.join(self.id.to_string())],
            _ => fs::read_dir(tasks)
                .into_iter()
                .flatten()
                .flatten()
                .map(|entry| entry.path())
                .collect(),
        };
        let lists =
            threads.iter().filter_map(|thread| fs::read_to_string(thread.join("children")).ok());
        lists
            .collect::<Vec<_>>()
            .join(" ")
            .split_whitespace()
            .filter_map(|id| id.parse().ok())
            .collect()
    }
}

/// `root` and all below it, each before its children. Nothing is read until it is asked for.
pub(crate) fn tree(root: i32) -> impl Iterator<Item = Process> {
    let mut pending = vec![root];
    std::iter::from_fn(move || {
        let process = std::iter::from_fn(|| pending.pop()).find_map(Process::read)?;
        pending.extend(process.children());
        Some(process)
    })
}
