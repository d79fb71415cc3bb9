//! The policy: a call or a change set goes in, a verdict comes out. Does no I/O.
//!
//! Rules about files look at the change set, not at the tool that made it, so the same rule meets
//! an edit, a patch and `sed -i`.
//!
//! ```
//! use toprope_types::{Change, ChangeSet, Entry, RelPath, Verdict};
//! use toprope_validate::{Origin, Policy};
//!
//! let policy = Policy::new("/work/app", None).protect(&["tests/**"])?;
//! let added = Change::new(RelPath::new("tests/a.txt")?, None, Some(Entry::file(b"a", 0o644)));
//! let judgement = policy.judge(&ChangeSet::new(vec![added]), &Origin::command("make"));
//! assert_eq!(judgement.verdict(), Verdict::Block);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

mod additions;
mod allowlist;
mod catalogue;
mod content;
mod deletion;
mod git_config;
mod git_folder;
mod inspector;
mod judgement;
mod moves;
mod origin;
mod own;
mod paths;
mod patterns;
mod policy;
mod task;

pub use catalogue::{FIXED_RULES, RULES, usual_verdict};
pub use judgement::Judgement;
pub use origin::Origin;
pub use own::{CompiledRule, InvalidRule};
pub use policy::Policy;
pub use task::Reach;
