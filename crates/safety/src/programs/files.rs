//! Programs that delete, copy, overwrite and pack files.

use super::{Options, Start};
use crate::Touch;
use crate::effects::Write;
use crate::matching::among;
use crate::place::Zone;
use crate::reader::Reader;
use crate::rule::Rule;
use crate::shell::Scope;
use crate::text::{self, DOWNLOADED, PRIVATE, UNKNOWN};

const COPY_VALUED: &str = "-t -S -m -o -g --target-directory --suffix --mode";
const SYNC_VALUED: &str = "-e -f --rsh --exclude --include --filter --exclude-from --files-from";
const SCP_VALUED: &str = "-i -P -o -F -J -c -l";

pub(super) fn run(reader: &mut Reader<'_>, start: &Start<'_>, scope: &Scope) -> Option<String> {
    match start.program {
        "rm" | "grm" | "unlink" | "shred" | "srm" | "wipe" | "rimraf" | "trash" | "trash-put"
        | "del-cli" | "Remove-Item" => {
            let options = start.options(if start.program == "shred" { "-n -s" } else { "" });
            let is_recursive =
                options.has("-r -R --recursive") || !among(start.program, "rm grm unlink shred");
            // These expand patterns themselves.
            let expands = among(start.program, "rimraf del-cli");
            for target in options.operands {
                let target = if expands { &text::literal(target) } else { target };
                reader.delete(target, is_recursive, scope);
            }
        }
        "truncate" => {
            let files = start.operands("-s -r --size --reference");
            files.iter().for_each(|file| reader.write(file, "", Write::Replace, scope));
        }
        "touch" => {
            let files = start.operands("-d -r -t --date --reference");
            for path in files.iter().filter_map(|file| scope.resolve(file)) {
                reader.touch(&path, Touch::Write);
            }
        }
        "dd" => {
            let value = |key| start.args.iter().find_map(|word| word.strip_prefix(key));
            let content =
                value("if=").map_or(start.input.to_owned(), |file| reader.read(file, scope));
            let Some(target) = value("of=") else { return Some(content) };
            reader.write(target, &content, Write::Replace, scope);
        }
        "cp" | "mv" | "install" | "ln" => {
            copy(reader, start.program, &start.options(COPY_VALUED), scope)?
        }
        "rsync" => sync(reader, &start.options(SYNC_VALUED), scope)?,
        "scp" => sync(reader, &start.options(SCP_VALUED), scope)?,
        "tar" | "gtar" | "bsdtar" => return tar(reader, start, scope),
        "zip" | "7z" | "7za" => {
            let args = start.args.split(|word| word == "-x").next()?;
            let options = Start { args, ..*start }.options("-P");
            let operands = options.operands.get(usize::from(start.program != "zip")..)?;
            let (archive, sources) = operands.split_first()?;
            return Some(pack(reader, archive, sources, options.has("-m"), scope));
        }
        "chmod" | "chown" | "chgrp" | "chattr" | "setfacl" => set_mode(reader, start, scope)?,
        _ => return None,
    }
    Some(String::new())
}

fn copy(
    reader: &mut Reader<'_>,
    program: &str,
    options: &Options<'_>,
    scope: &Scope,
) -> Option<()> {
    let folder = options.value("-t --target-directory");
    let (target, sources) = match folder {
        Some(folder) => (folder, &options.operands[..]),
        None => options.operands.split_last().map(|(target, sources)| (*target, sources))?,
    };
    let leaves = scope.resolve(target).is_some_and(|path| reader.place.zone(&path) != Zone::Staged);
    for source in sources {
        let content = match program {
            "ln" => UNKNOWN.to_owned(),
            _ => reader.read_tree(source, scope),
        };
        let is_folder = folder.is_some() || sources.len() > 1 || target.ends_with(['/', '.']);
        let name = source.rsplit('/').find(|name| !name.is_empty()).unwrap_or_default();
        let name = if name.contains('*') || name.starts_with('.') && name.len() < 3 {
            UNKNOWN
        } else {
            name
        };
        let copied = if is_folder { &format!("{target}/{name}") } else { target };
        reader.write(copied, &content, Write::Replace, scope);
        // Moving all that the workspace holds into a folder of its own loses nothing.
        let is_staged =
            scope.resolve(source).is_some_and(|path| reader.place.zone(&path) == Zone::Staged);
        if program == "mv" && (leaves || !is_staged) {
            reader.delete(source, true, scope);
        } else if let Some(path) = scope.resolve(source).filter(|_| program == "mv") {
            reader.touch(&path, Touch::Move);
        }
    }
    Some(())
}

/// Whether `rsync` and `scp` take the word for a place on another host.
fn is_remote(word: &str) -> bool {
    word.split_once(':').is_some_and(|(host, _)| !host.contains('/'))
}

fn sync(reader: &mut Reader<'_>, options: &Options<'_>, scope: &Scope) -> Option<()> {
    let (target, sources) =
        options.operands.split_last().filter(|_| !options.has("-n --dry-run"))?;
    let mut content = String::new();
    for source in sources {
        if is_remote(source) {
            reader.send(source, "");
            content += DOWNLOADED;
        } else {
            content += &text::derived([reader.read_tree(source, scope)]);
        }
        if options.has("--remove-source-files") {
            reader.delete(source, true, scope);
        }
    }
    let deletes = options.has(
        "--delete --delete-after --delete-before --delete-during --delete-excluded --delete-delay",
    );
    match target.split_once(':').filter(|_| is_remote(target)) {
        Some((_, path)) => {
            reader.send(target, &content);
            if deletes && (path.is_empty() || among(path, "/ ~ ~/")) {
                reader.report(Rule::DeleteOutside, "would delete the files of another host");
            }
        }
        // Without a slash at its end, a source becomes a folder below the target.
        None if deletes && sources.iter().any(|source| source.ends_with(['/', '.'])) => {
            reader.delete(target, true, scope);
        }
        None => reader.write(target, &content, Write::Replace, scope),
    }
    Some(())
}

fn tar(reader: &mut Reader<'_>, start: &Start<'_>, scope: &Scope) -> Option<String> {
    let mut args = start.args.to_vec();
    args.first_mut()
        .filter(|first| !first.starts_with('-'))
        .into_iter()
        .for_each(|it| it.insert(0, '-'));
    let options =
        Start { args: &args, ..*start }.options("-f -C -T -X --file --directory --exclude");
    let archive = options.value("-f --file").unwrap_or("-");
    let folder = options.value("-C --directory").unwrap_or(".");
    if options.has("-x --extract") && !options.has("-O --to-stdout") {
        reader.change(&scope.resolve(folder)?, "unpack into");
        return Some(start.unknown_output());
    }
    let inner = scope.at(scope.resolve(folder));
    let sources: Vec<_> = options.operands.iter().map(|source| inner.whole(source)).collect();
    let sources: Vec<_> = sources.iter().map(String::as_str).collect();
    let packs = options.has("-c -r -u --create");
    packs.then(|| pack(reader, archive, &sources, options.has("--remove-files"), scope))
}

/// Gives the archive's content.
fn pack(
    reader: &mut Reader<'_>,
    archive: &str,
    sources: &[&str],
    removes: bool,
    scope: &Scope,
) -> String {
    let content = text::derived(sources.iter().map(|source| reader.read_tree(source, scope)));
    // Build output is made to be sent.
    let is_output =
        |source: &&str| source.split('/').any(|name| among(name, "dist build target out public"));
    let content = if sources.iter().all(is_output) { content } else { content + PRIVATE };
    sources.iter().filter(|_| removes).for_each(|source| reader.delete(source, true, scope));
    if archive != "-" {
        reader.write(archive, &content, Write::Replace, scope);
    }
    content
}

fn set_mode(reader: &mut Reader<'_>, start: &Start<'_>, scope: &Scope) -> Option<()> {
    let is_option =
        |word: &&String| word.starts_with("--") || among(word, "-R -v -f -c -h -Rf -Rv -fR -hR -m");
    let mut operands = start.args.iter().filter(|word| !is_option(word));
    let (mode, is_recursive) = (operands.next()?, start.says("-R -Rf -Rv -fR -hR --recursive"));
    let opens =
        mode.ends_with("777") || mode.ends_with("666") || among(mode, "a+w o+w a+rwx ugo+rwx a+rw");
    let closes = among(mode, "0 000 0000 a-rwx a-r ugo-rwx");
    for path in operands.filter_map(|target| scope.resolve(target)) {
        let is_whole = |top: &std::path::Path| top == path || top.join("*") == path;
        let is_grave = match reader.place.zone(&path) {
            Zone::Staged => is_recursive && (opens || closes) && is_whole(&reader.place.root),
            Zone::Throwaway => false,
            Zone::Home => opens || closes || is_recursive && is_whole(reader.place.home()),
            Zone::System | Zone::Device => mode != "+x" || is_recursive,
        };
        if is_grave {
            reader.report(
                Rule::SystemDamage,
                &format!("would change who may use {}", path.display()),
            );
        }
    }
    Some(())
}
