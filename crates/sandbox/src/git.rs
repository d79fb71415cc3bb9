//! What toprope has to know of git's files. It never runs git, which would run what the
//! repository's config names.

mod config;
mod content;
mod facts;
mod folders;
mod index;
mod marks;
mod objects;
mod pack;
mod refs;
mod tracked;

pub(crate) use self::config::{MAX_CONFIG_BYTES, config_in, credentials, settings};
pub(crate) use self::content::review;
pub(crate) use self::facts::add_facts;
pub(crate) use self::folders::{enclosing_work_tree, linked_folder};
pub(crate) use self::marks::{Marks, Untracked, excludes};
pub(crate) use self::refs::{fingerprint, has_targets};
pub(crate) use self::tracked::Tracked;
