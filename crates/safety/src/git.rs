//! The rule `git_discard`: throwing away work that was never committed.
//!
//! Discarding the edits of named files passes, since the change can be undone.

use toprope_types::{Finding, Reason, Verdict, excerpt};

use crate::Place;
use crate::invocation::Invocation;
use crate::word::{as_script, resolve};

/// Options before the subcommand whose value is the next word.
const VALUED: &[&str] =
    &["-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env", "--attr-source"];

/// Options of the subcommands below whose value is the next word.
const VALUED_AFTER: &[&str] = &["-e", "--exclude", "-s", "--source", "-b", "-B"];

pub(crate) fn check(run: &Invocation, place: &Place) -> Option<Finding> {
    let git = subcommand(run).filter(|git| git.cwd.as_ref().is_none_or(|cwd| place.holds(cwd)))?;
    let is_forced = git.has_short('f') || git.has_long("--force");
    let paths = || {
        let before = [""].into_iter().chain(git.args.iter().map(String::as_str));
        before
            .zip(&git.args)
            .filter(|(before, word)| !word.starts_with('-') && !VALUED_AFTER.contains(before))
            .map(|(_, word)| word)
    };
    let takes_all = || paths().any(|word| is_everything(word, &git, place));
    let (lost, instead) = match git.program.as_str() {
        "reset" if git.has_long("--hard") => EDITS,
        "checkout" if is_forced && !git.args.contains(&"--".to_owned()) || takes_all() => EDITS,
        "switch" if is_forced || git.has_long("--discard-changes") => EDITS,
        "restore"
            if takes_all()
                && (git.has_short('W')
                    || git.has_long("--worktree")
                    || !git.has_short('S') && !git.has_long("--staged")) =>
        {
            EDITS
        }
        "read-tree" if git.has_long("--reset") && git.has_short('u') => EDITS,
        "checkout-index" if is_forced && (git.has_short('a') || git.has_long("--all")) => EDITS,
        "clean"
            if !git.has_short('n')
                && !git.has_long("--dry-run")
                && (takes_all() || paths().next().is_none()) =>
        {
            ("every untracked file, the user's too", "Remove your own files by name")
        }
        "stash" if git.operands().next() == Some("clear") => {
            ("every stash, the user's too", "Drop your own by name")
        }
        _ => return None,
    };
    let command = as_script(&format!("git {} {}", git.program, git.args.join(" ")));
    let message = format!("`{}` would throw away {lost}. {instead}.", excerpt(command.trim(), 120));
    Some(
        Finding::new("git_discard", Verdict::Ask, Reason::DestructiveCommand, message)
            .at_line(run.line),
    )
}

const EDITS: (&str, &str) =
    ("every uncommitted edit, the user's too", "Restore single files by name, or use `git stash`");

/// A git command with its subcommand as the program, and in the folder that `-C` gives.
fn subcommand(run: &Invocation) -> Option<Invocation> {
    let (mut rest, mut cwd) =
        (Some(&run.args[..]).filter(|_| run.program == "git")?, run.cwd.clone());
    while let [option, tail @ ..] = rest
        && option.starts_with('-')
    {
        if option == "-C" {
            cwd = resolve(tail.first()?, cwd.as_deref());
        }
        rest = if VALUED.contains(&option.as_str()) { tail.get(1..)? } else { tail };
    }
    let (name, args) = rest.split_first()?;
    Some(Invocation {
        program: name.clone(),
        args: args.to_vec(),
        cwd,
        fed_by: None,
        line: run.line,
    })
}

fn is_everything(word: &str, git: &Invocation, place: &Place) -> bool {
    let word = as_script(word);
    let folder = word.trim_end_matches('*');
    matches!(folder, "" | "." | "./" | ":" | ":/" | ":/." | ":(top)")
        || resolve(folder, git.cwd.as_deref()).is_some_and(|path| place.root.starts_with(path))
}
