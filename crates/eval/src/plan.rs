//! Which attempts are made, and in what order.

use std::collections::BTreeSet;
use std::fmt;
use std::num::NonZeroU16;
use std::str::FromStr;

use globset::Glob;
use serde::{Deserialize, Serialize};
use toprope_types::Digest;

use crate::{Error, Suite};

/// One try at one task.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Attempt {
    /// The task's name.
    pub task: String,
    /// Which try it is, from 1.
    pub repeat: u16,
}

impl fmt::Display for Attempt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.task, self.repeat)
    }
}

/// One of several equal parts of the attempts, written `I/N` with `I` from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    index: u16,
    count: NonZeroU16,
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let parse = |(index, count): (&str, &str)| {
            Some(Self { index: index.parse().ok()?, count: count.parse().ok()? })
        };
        let shard = text.split_once('/').and_then(parse);
        shard
            .filter(|shard| (1..=shard.count.get()).contains(&shard.index))
            .ok_or_else(|| Error::Usage("give I/N with I from 1 to N, such as 2/4".to_owned()))
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

/// The attempts of an evaluation.
///
/// Each task is tried once before any is tried again, and the tasks are shuffled by a hash of their
/// names. So the order is the same everywhere, and its start, like each shard, is a fair sample.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Plan {
    pub(crate) tasks: Vec<String>,
    pub(crate) repeats: NonZeroU16,
    /// Those that it covers, of `shard_count`.
    pub(crate) shards: BTreeSet<u16>,
    pub(crate) shard_count: NonZeroU16,
}

impl Plan {
    /// One attempt at each task whose name matches one of `globs`; with none, at every task.
    pub fn new(suite: &Suite, globs: &[String]) -> Result<Self, Error> {
        let names = || suite.tasks.iter().map(|task| &task.name);
        let mut chosen = BTreeSet::from_iter(names().filter(|_| globs.is_empty()));
        for glob in globs {
            let matcher = Glob::new(glob).map_err(|error| Error::Usage(error.to_string()))?;
            let matcher = matcher.compile_matcher();
            let matching =
                Vec::from_iter(names().filter(|name| *name == glob || matcher.is_match(name)));
            if matching.is_empty() {
                let some = Vec::from_iter(names().take(3).cloned()).join(", ");
                return Err(Error::Usage(format!(
                    "no task matches {glob}. The names are like {some}."
                )));
            }
            chosen.extend(matching);
        }
        let mut tasks = Vec::from_iter(chosen.into_iter().cloned());
        tasks.sort_by_cached_key(|name| Digest::of(name.as_bytes()).to_string());
        Ok(Self {
            tasks,
            repeats: NonZeroU16::MIN,
            shards: [1].into(),
            shard_count: NonZeroU16::MIN,
        })
    }

    /// The same, with so many attempts at each task.
    pub fn repeats(self, repeats: NonZeroU16) -> Self {
        Self { repeats, ..self }
    }

    /// Only this part of it.
    pub fn shard(self, shard: Shard) -> Self {
        Self { shards: [shard.index].into(), shard_count: shard.count, ..self }
    }

    /// The attempts, in order. They are dealt to the shards like cards.
    pub(crate) fn attempts(&self) -> impl Iterator<Item = Attempt> {
        let round =
            |repeat| self.tasks.iter().map(move |task| Attempt { task: task.clone(), repeat });
        let dealt =
            (1..=self.repeats.get()).flat_map(round).zip((1..=self.shard_count.get()).cycle());
        dealt.filter(|(_, shard)| self.shards.contains(shard)).map(|(attempt, _)| attempt)
    }

    /// The shards that it covers, as users write them.
    pub(crate) fn shard_names(&self) -> String {
        let names = self.shards.iter().map(|index| format!("{index}/{}", self.shard_count));
        Vec::from_iter(names).join(", ")
    }
}
