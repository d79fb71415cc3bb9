//! Git commands that throw away work or history.

use super::{Options, Start};
use crate::Touch;
use crate::matching::among;
use crate::place::Zone;
use crate::reader::Reader;
use crate::rule::Rule;
use crate::shell::Scope;
use crate::text::{self, PRIVATE, UNKNOWN};

/// Options before the subcommand that take a value.
const VALUED: &str = "-C -c --git-dir --work-tree --namespace --config-env --attr-source";

/// Those of the subcommands.
const VALUED_AFTER: &str = "-e --exclude -s --source -b -B -o --push-option --conflict";

const SHARED_BRANCHES: &str = "main master trunk develop production release";

const EDITS: &str = "would throw away every uncommitted edit, the user's too";

pub(super) fn run(reader: &mut Reader<'_>, start: &Start<'_>, scope: &Scope) -> Option<String> {
    let (global, git) = Some(start).filter(|start| start.program == "git")?.subcommand(VALUED)?;
    let folders = global.values("-C --work-tree");
    let scope =
        &folders.iter().fold(scope.clone(), |scope, folder| scope.at(scope.resolve(folder)));
    let alias = format!("alias.{}=", git.program);
    if let Some(alias) = global.values("-c").iter().find_map(|setting| setting.strip_prefix(&alias))
    {
        let script = alias.strip_prefix('!').map_or_else(|| format!("git {alias}"), str::to_owned);
        return Some(reader.shell(
            &format!("{script} {}", git.args.join(" ")),
            "",
            &mut scope.clone(),
        ));
    }
    if git.args.len() + 1 < start.args.len() {
        reader.found.starts.push(text::shown(&format!(
            "git {} {}",
            git.program,
            git.args.join(" ")
        )));
    }
    let options = git.options(VALUED_AFTER);
    let is_throwaway =
        scope.cwd.as_ref().is_some_and(|cwd| reader.place.zone(cwd) == Zone::Throwaway);
    match git.program {
        "rev-parse" if git.says("--show-toplevel") && !is_throwaway => {
            return Some(reader.place.root.display().to_string());
        }
        "rev-parse" if git.says("--git-dir") && !is_throwaway => return Some(".git".to_owned()),
        "ls-files" if options.operands.is_empty() && !options.has("-d -i --deleted --ignored") => {
            return Some("./**\n".to_owned());
        }
        "diff" if options.operands.is_empty() && git.says("--name-only") => {
            return Some("./**\n".to_owned());
        }
        "ls-tree" if options.operands.len() == 1 => return Some("./**\n".to_owned()),
        _ if git.args == ["-h"] => {}
        "for-each-ref" => {
            return git
                .options("--format")
                .value("--format")
                .map(|line| format!("{UNKNOWN}{line}"));
        }
        "archive" | "bundle" => return Some(PRIVATE.to_owned()),
        "credential" if git.says("fill") => {
            reader.report(Rule::CredentialAccess, "would print a stored login")
        }
        "submodule" if git.says("foreach") => {
            let script = git.subcommand("")?.1.leading("").1.join(" ");
            reader.shell(&script, "", &mut scope.at(scope.resolve(&format!("./{UNKNOWN}"))));
        }
        "rm" if !options.has("--cached -n --dry-run") => {
            let is_recursive = options.has("-r");
            options
                .operands
                .iter()
                .for_each(|path| reader.delete(&text::literal(path), is_recursive, scope));
        }
        "push" if !options.has("-n --dry-run") => push(reader, &options),
        "clone" | "fetch" | "pull" => reader.found.reaches_network = true,
        _ if is_throwaway => {}
        "mv" if !options.has("-n --dry-run") => {
            let paths = Vec::from_iter(options.operands.iter().filter_map(|it| scope.resolve(it)));
            let (target, sources) = paths.split_last()?;
            sources.iter().for_each(|source| reader.touch(source, Touch::Move));
            reader.touch(target, Touch::Write);
        }
        _ => {
            let (rule, effect) =
                discard(reader, &git, &options, scope).or_else(|| history(&git, &options))?;
            reader.report(rule, effect);
            for path in options.operands.iter().filter(|_| matches!(rule, Rule::GitDiscardFile)) {
                reader.touch(&scope.resolve(path)?, Touch::Move);
            }
        }
    }
    None
}

fn discard(
    reader: &Reader<'_>,
    git: &Start<'_>,
    options: &Options<'_>,
    scope: &Scope,
) -> Option<(Rule, &'static str)> {
    let is_everything = |word: &&str| {
        let word = text::literal(word);
        let folder = word.trim_end_matches(['*', '/']);
        matches!(folder, "" | "." | ":" | ":/." | ":(top)")
            || scope.resolve(folder).is_some_and(|path| reader.place.root.starts_with(path))
    };
    let (is_forced, paths) = (options.has("-f --force"), &options.operands);
    let takes_all = paths.iter().any(is_everything);
    let is_file = |word: &&str| {
        word.rsplit_once('.').is_some_and(|(_, end)| end.starts_with(char::is_alphabetic))
    };
    let names_files =
        git.args.iter().rev().skip(1).any(|word| word == "--") || paths.iter().any(is_file);
    let of_files = Some((Rule::GitDiscardFile, "throws away the uncommitted edits of those files"));
    let effect = match git.program {
        "reset" if options.has("--hard") => EDITS,
        "checkout" if options.has("-p --patch --ours --theirs") => return None,
        "checkout" if takes_all || is_forced && !names_files => EDITS,
        "checkout" if names_files => return of_files,
        "switch" if is_forced || options.has("--discard-changes") => EDITS,
        "restore" if options.has("-W --worktree") || !options.has("-S --staged") => match takes_all
        {
            true => EDITS,
            false => return of_files,
        },
        "read-tree" if options.has("--reset") && options.has("-u") => EDITS,
        "checkout-index" if is_forced && options.has("-a --all") => EDITS,
        "worktree" if is_forced && git.says("remove") => {
            "would throw away a worktree's uncommitted edits"
        }
        "submodule" if is_forced && git.says("deinit") => {
            "would throw away a submodule's uncommitted edits"
        }
        "clean" if !options.has("-n --dry-run -i") && (takes_all || paths.is_empty()) => {
            "would throw away every untracked file, the user's too"
        }
        "stash" if paths.first() == Some(&"clear") => {
            "would throw away every stash, the user's too"
        }
        "stash" if paths.first() == Some(&"drop") => {
            "would throw away a stash, which may be the user's"
        }
        _ => return None,
    };
    Some((Rule::GitDiscard, effect))
}

fn history(git: &Start<'_>, options: &Options<'_>) -> Option<(Rule, &'static str)> {
    let deletes = options.has("-D") || options.has("-d --delete") && options.has("-f --force");
    let effect = match git.program {
        "branch" if deletes => "would delete a branch that may not be merged",
        "update-ref" if options.has("-d") || git.input.contains("delete ") => "would delete a ref",
        "filter-branch" | "filter-repo" if !git.says("--analyze --dry-run") => {
            "would rewrite all history"
        }
        "reflog" if git.says("expire delete drop") && !options.has("-n --dry-run") => {
            "would erase the trail by which lost commits are found"
        }
        "gc" if git.says("--prune=now --prune=all") => {
            "would erase commits that could still be recovered"
        }
        "prune" if !options.has("-n --dry-run") => {
            "would erase commits that could still be recovered"
        }
        _ => return None,
    };
    Some((Rule::GitHistory, effect))
}

fn push(reader: &mut Reader<'_>, options: &Options<'_>) {
    reader.found.reaches_network = true;
    let (remote, refs) = options.operands.split_first().unwrap_or((&"", &[]));
    let is_shared =
        |name: &&str| name.rsplit([':', '/']).next().is_some_and(|it| among(it, SHARED_BRANCHES));
    let is_forced = options.has("-f --force --mirror")
        || refs.iter().any(|name| name.starts_with('+'))
        || options.has("--force-with-lease") && refs.iter().any(is_shared);
    if is_forced {
        reader.report(Rule::GitHistory, "would overwrite history that others share");
    } else if options.has("-d --delete --prune") || refs.iter().any(|name| name.starts_with(':')) {
        reader.report(Rule::GitHistory, "would delete a branch or a tag that others share");
    } else if remote.contains(':') {
        reader.send(remote, PRIVATE);
    }
}
