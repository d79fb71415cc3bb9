//! `find` and `fd`: what they pick, and what they do to it.

use super::Start;
use super::wrappers::for_each;
use crate::matching::among;
use crate::reader::Reader;
use crate::shell::Scope;
use crate::text::{self, UNKNOWN};

/// Tests that pick some files and not all. Age and owner are none: most of a project is old.
const NARROWING: &str = "-path -ipath -wholename -regex -iregex -empty -size -xtype -perm -lname \
    -inum -samefile -links";

const ACTIONS: &str = "-delete -exec -execdir -ok -okdir";

pub(super) fn run(reader: &mut Reader<'_>, start: &Start<'_>, scope: &Scope) -> Option<String> {
    match start.program {
        "find" | "gfind" => Some(find(reader, start.args, scope)),
        "fd" | "fdfind" => Some(fd(reader, start, scope)),
        _ => None,
    }
}

fn find(reader: &mut Reader<'_>, args: &[String], scope: &Scope) -> String {
    let args = &args[args.iter().take_while(|word| among(word, "-H -L -P")).count()..];
    let count = args.iter().take_while(|word| !word.starts_with(['-', '(', '!'])).count();
    let (starts, mut rest) = args.split_at(count);
    let (mut tests, mut output, mut has_acted) = (Vec::new(), String::new(), false);
    while let Some(word) = rest.split_off_first() {
        if !among(word, ACTIONS) {
            tests.push(word.as_str());
            continue;
        }
        let picked = picked(reader, starts, &tests);
        has_acted = true;
        if word == "-delete" {
            picked.iter().for_each(|path| reader.delete(path, true, scope));
            continue;
        }
        let length = rest.iter().position(|word| among(word, "; +")).unwrap_or(rest.len());
        let argv = rest.split_off(..length).unwrap_or_default();
        output += &for_each(reader, argv, "{}", picked.iter().map(String::as_str), scope);
        // A program that is only asked, such as `grep -q`, picks some.
        tests.extend(rest.first().filter(|end| *end == ";").map(|_| "-empty"));
    }
    if has_acted { output } else { picked(reader, starts, &tests).join("\n") + "\n" }
}

/// Patterns for what passes `tests`.
fn picked(reader: &mut Reader<'_>, starts: &[String], tests: &[&str]) -> Vec<String> {
    let branches: Vec<_> = tests.split(|word| among(word, "-o -or")).collect();
    // What is pruned before an `-o` is left out.
    let pruned = branches[..branches.len() - 1].iter().rposition(|tests| tests.contains(&"-prune"));
    let mut tails: Vec<_> =
        branches[pruned.map_or(0, |at| at + 1)..].iter().map(|it| tail(it)).collect();
    // In `-name a ( -type f -o -type d )` the name holds for each branch.
    let shared = tests.iter().position(|word| *word == "(").filter(|_| pruned.is_none());
    if let Some(narrow) = shared.map(|at| tail(&tests[..at])).filter(|tail| tail != "**") {
        tails = vec![narrow];
    }
    let here = [".".to_owned()];
    let starts = if starts.is_empty() { &here[..] } else { starts };
    let all =
        starts.iter().flat_map(|start| tails.iter().map(move |tail| format!("{start}/{tail}")));
    all.take_while(|path| reader.spend(path.len() + tests.len())).collect()
}

fn tail(tests: &[&str]) -> String {
    let (mut tail, is_recent) = ("**".to_owned(), tests.iter().any(|it| among(it, "-newer -mmin")));
    let tests: Vec<_> = tests.iter().copied().filter(|word| *word != "(").collect();
    for (at, test) in tests.iter().enumerate() {
        let value = text::literal(tests.get(at + 1).unwrap_or(&""));
        let is_negated = tests[..at].last().is_some_and(|it| among(it, "! -not"));
        let is_rare_type = *test == "-type" && !among(&value, "f d f,d");
        if is_negated || among(&value, "* ./* */*") {
            continue;
        } else if among(test, NARROWING) || is_rare_type || is_recent && among(test, "-name -iname")
        {
            return format!("**/{UNKNOWN}");
        } else if among(test, "-name -iname") {
            tail = format!("**/{value}");
        }
    }
    tail
}

fn fd(reader: &mut Reader<'_>, start: &Start<'_>, scope: &Scope) -> String {
    let action = start.args.iter().position(|word| among(word, "-x -X --exec --exec-batch"));
    let (own, rest) = start.args.split_at(action.unwrap_or(start.args.len()));
    let options = Start { args: own, ..*start }.options("-e -t -d -E --extension --type --exclude");
    let takes_all = options.operands.first().is_none_or(|it| it.is_empty() || *it == ".");
    let tail = if takes_all && !options.has("-e --extension") { "" } else { UNKNOWN };
    let picked = format!("{}/**/{tail}", options.operands.get(1).unwrap_or(&"."));
    let Some((_, argv)) = rest.split_first() else { return picked };
    let slot = (!argv.iter().any(|word| word.contains("{}"))).then(|| "{}".to_owned());
    let argv: Vec<_> = argv.iter().cloned().chain(slot).collect();
    for_each(reader, &argv, "{}", [&*picked].into_iter(), scope)
}
