//! Programs that print or pass on text: what they read, and what their output is.
//!
//! A listing of files is a pattern that matches them, so `ls | xargs rm` comes to `rm *`.

use super::Start;
use crate::code::Dialect;
use crate::decode::{from_base64, unescape};
use crate::effects::Write;
use crate::matching::among;
use crate::reader::Reader;
use crate::shell::Scope;
use crate::text::{self, DECODED, PRIVATE, UNKNOWN};

/// They print all that they read, in some order.
const COPIERS: &str = "cat tac sort uniq less more bat batcat pv";

/// They print something of the files that they are given.
const READERS: &str = "head tail nl cut od hexdump strings diff sdiff cmp comm paste join column \
    fold fmt expand pr zcat zless zgrep iconv uuencode look split view vi vim nano emacs ed";

const DECODERS: &str = "base32 basenc xxd rev gunzip gzip bzip2 xz zstd uudecode";

const SEARCH_VALUED: &str = "-e -f -A -B -C -m -g -t -d --regexp --file --include --exclude \
    --exclude-dir --glob --type --max-count --context";

pub(super) fn run(reader: &mut Reader<'_>, start: &Start<'_>, scope: &Scope) -> Option<String> {
    let first = || start.operands("").first().copied().unwrap_or(UNKNOWN);
    Some(match start.program {
        "echo" => {
            let options =
                start.args.iter().take_while(|word| among(word, "-n -e -E -ne -en")).count();
            let line = start.args[options..].join(" ") + "\n";
            if start.args[..options].concat().contains('e') { unescape(&line) } else { line }
        }
        "printf" => printf(reader, start.leading("").1)?,
        "pwd" => scope.whole("."),
        "realpath" | "readlink" => scope.whole(first()),
        "dirname" => match first().trim_end_matches('/').rsplit_once('/') {
            Some((folder, _)) => if folder.is_empty() { "/" } else { folder }.to_owned(),
            None => if text::is_known(first()) { "." } else { UNKNOWN }.to_owned(),
        },
        "basename" => first().trim_end_matches('/').rsplit('/').next()?.to_owned(),
        "which" => first().to_owned(),
        "whoami" => reader.copy_of("USER", scope),
        "mktemp" => format!("/tmp/{UNKNOWN}"),
        "printenv" if start.args.is_empty() => PRIVATE.to_owned(),
        "printenv" => reader.copy_of(first(), scope),
        "set" | "export" | "declare" | "history" => PRIVATE.to_owned(),
        "ls" => match &start.operands("-I --ignore")[..] {
            [] => "*".to_owned(),
            patterns if patterns.iter().all(|it| it.contains('*')) || start.has("-d") => {
                patterns.join("\n")
            }
            _ => UNKNOWN.to_owned(),
        },
        "tee" => {
            let how = if start.has("-a --append") { Write::Append } else { Write::Replace };
            start.operands("").iter().for_each(|file| reader.write(file, start.input, how, scope));
            start.input.to_owned()
        }
        "tr" if start.args.iter().all(|set| set.starts_with(['\\', '-', ' '])) => {
            start.input.to_owned()
        }
        "tr" => text::derived([start.input, DECODED]),
        "base64" if start.has("-d -D --decode") => {
            from_base64(&input(reader, &start.operands(""), start, scope))
        }
        "base64" => text::derived([input(reader, &start.operands("-w"), start, scope)]),
        "openssl" if !start.says("s_client") => {
            let files = start.options("-in -inkey").values("-in");
            text::derived([&input(reader, &files, start, scope), DECODED])
        }
        "grep" | "egrep" | "fgrep" | "rg" | "ag" | "ack" => search(reader, start, scope),
        "sed" | "gsed" | "awk" | "gawk" | "mawk" | "nawk" | "jq" | "yq" => {
            edit(reader, start, scope)
        }
        name if among(name, COPIERS) => input(reader, &start.operands(""), start, scope),
        name if among(name, READERS) => {
            text::derived([input(reader, &start.operands("-n -c -d -f -x"), start, scope)])
        }
        name if among(name, DECODERS) => {
            text::derived([&input(reader, &start.operands(""), start, scope), DECODED])
        }
        _ => return None,
    })
}

/// The content of `files`, or with none the program's input.
fn input(reader: &mut Reader<'_>, files: &[&str], start: &Start<'_>, scope: &Scope) -> String {
    let files = if files.is_empty() { &["-"] } else { files };
    let read = |file: &&str| match *file {
        "-" | "/dev/stdin" if reader.spend(start.input.len()) => start.input.to_owned(),
        file => reader.read(file, scope),
    };
    files.iter().map(read).collect()
}

fn printf(reader: &mut Reader<'_>, words: &[String]) -> Option<String> {
    let (format, mut values) = words.split_first()?;
    let (format, mut output) = (unescape(format), String::new());
    while reader.spend(format.len()) {
        let mut pieces = format.split('%');
        output += pieces.next()?;
        for piece in pieces {
            let value = values.split_off_first().map_or("", |value| value);
            let (flags, rest) = piece.split_at(piece.find(char::is_alphabetic).unwrap_or(0));
            let value = if rest.starts_with('b') { &unescape(value) } else { value };
            output.extend([value, rest.get(1..).unwrap_or(flags)]);
        }
        if values.is_empty() || !format.contains('%') {
            break;
        }
    }
    Some(output)
}

fn search(reader: &mut Reader<'_>, start: &Start<'_>, scope: &Scope) -> String {
    let options = start.options(SEARCH_VALUED);
    let patterns = usize::from(!options.has("-e -f --regexp --file --files"));
    let files = options.operands.get(patterns..).unwrap_or_default();
    if start.says("--files") && files.is_empty() && !options.has("-g -t --glob --type") {
        return "./**\n".to_owned();
    } else if options.has("-q -c --quiet --count") {
        return UNKNOWN.to_owned();
    } else if options.has("-r -R --recursive") && !files.is_empty() && !options.has("--include") {
        return text::derived(files.iter().map(|file| reader.read_tree(file, scope)));
    }
    match input(reader, files, start, scope) {
        // Leaving out a few still takes all the rest.
        read if options.has("-v --invert-match") => read,
        read if files.is_empty() && read.ends_with("/**\n") => {
            read.replace("/**\n", &format!("/**/{UNKNOWN}\n"))
        }
        read => text::derived([read]),
    }
}

/// Programs whose first operand is a script, unless an option gives one.
fn edit(reader: &mut Reader<'_>, start: &Start<'_>, scope: &Scope) -> String {
    let is_sed = start.program.ends_with("sed");
    // The suffix of `-i.bak` is no cluster of options.
    let is_suffix = |word: &&String| word.starts_with("-i.");
    let args: Vec<_> = start.args.iter().filter(|word| !is_suffix(word)).cloned().collect();
    let valued = if is_sed { "-e -f --expression --file" } else { "-f -v -F --arg --argjson" };
    let mut options = Start { args: &args, ..*start }.options(valued);
    options.operands.retain(|word| !word.is_empty());
    let has_script = options.has(if is_sed { valued } else { "-f" });
    let (script, files) =
        options.operands.split_at(options.operands.len().min(usize::from(!has_script)));
    if is_sed && (options.has("-i --in-place") || args.len() < start.args.len()) {
        let empties = script.iter().any(|script| among(script, "d 1,$d"));
        let (content, how) = if empties { ("", Write::Replace) } else { (UNKNOWN, Write::Edit) };
        files.iter().for_each(|file| reader.write(file, content, how, scope));
        return String::new();
    }
    let read = input(reader, files, start, scope);
    if let ([script], Some(awk)) = (script, Dialect::named(start.program))
        && (script.contains("system") || script.contains('|'))
    {
        reader.code(awk, script, &read, scope);
    }
    text::derived([read])
}
