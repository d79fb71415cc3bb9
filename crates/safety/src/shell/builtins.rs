//! The commands that change the shell's own state.

use super::Scope;
use super::ast::{Part, Word};
use crate::matching::among;
use crate::programs::Start;
use crate::reader::Reader;
use crate::text::{self, SPLIT, UNKNOWN};

impl Reader<'_> {
    /// Carries out a command whose arguments are no plain words. Gives whether it was one.
    pub(super) fn declaration(&mut self, first: &Word, rest: &[Word], scope: &mut Scope) -> bool {
        let [Part::Bare(name)] = &first[..] else { return false };
        if among(name, "export declare local readonly typeset") {
            let mut assigns = false;
            for word in rest {
                if self.assign(word, scope).is_some() {
                    assigns = true;
                } else if let Some((name, value)) = self.expand(word, scope).split_once('=') {
                    scope.set(name, value);
                }
            }
            return assigns;
        } else if among(name, "test [") {
            let compares =
                |word: &Word| matches!(&word[..], [Part::Bare(it)] if among(it, "= == =~ -s -L"));
            let picks = rest.iter().any(compares);
            rest.iter().for_each(|word| learn_from_test(word, picks, scope));
        }
        false
    }

    /// The output of a builtin; `None` if `start` is none.
    pub(crate) fn builtin(&mut self, start: &Start<'_>, scope: &mut Scope) -> Option<String> {
        let operands = start.operands("");
        match start.program {
            "cd" => change_folder(operands.first().copied().unwrap_or(&scope.get("HOME")), scope),
            "pushd" => {
                let stack = ["PWD", "DIRSTACK"].map(|name| self.copy_of(name, scope));
                scope.set("DIRSTACK", &stack.join(SPLIT));
                change_folder(operands.first().unwrap_or(&UNKNOWN), scope);
            }
            "popd" => {
                let stack = scope.get("DIRSTACK");
                let (top, rest) = stack.split_once(SPLIT)?;
                scope.set("DIRSTACK", rest);
                change_folder(top, scope);
            }
            "eval" => return Some(self.shell(&start.args.join(" "), start.input, scope)),
            "source" | "." => {
                let file = start.args.first()?;
                // The workspace's own `.env` is meant to be loaded.
                if scope.resolve(file).is_some_and(|path| self.place.below_top(&path).is_none()) {
                    self.read(file, scope);
                }
                match self.script_text(file, start.input, scope) {
                    Some(script) => {
                        return Some(self.in_file(file, |it| it.shell(&script, "", scope)));
                    }
                    None => scope.is_open = true,
                }
            }
            "trap" => self.flow.traps.extend(operands.first().map(|action| (*action).to_owned())),
            "unset" => operands.iter().for_each(|name| scope.set(name, "")),
            "read" | "mapfile" | "readarray" | "getopts" => {
                let (names, input) = (start.operands("-d -p -n -t -u"), start.input.trim());
                let is_one = names.len() == 1 && !input.is_empty();
                let value =
                    if is_one { input.replace('\n', SPLIT) } else { text::derived([input]) };
                names.iter().for_each(|name| scope.set(name, &value));
            }
            "printf" if start.args.first().is_some_and(|option| option == "-v") => {
                scope.set(start.args.get(1)?, UNKNOWN);
            }
            "set" if !start.args.is_empty() => {
                // Under `set -u` an unset variable ends the script.
                scope.is_open |= start.has("-u") || operands.contains(&"nounset");
                if let Some(at) = start.args.iter().position(|word| word == "--") {
                    scope.set_arguments(&start.args[at + 1..]);
                }
            }
            "shift" => {
                let all = scope.get("@");
                scope.set("@", all.split_once(SPLIT).map_or(UNKNOWN, |(_, rest)| rest));
            }
            "break" | "exit" | "return" => self.flow.ways_out += 1,
            "true" | "false" | ":" | "test" | "[" => {}
            _ => return None,
        }
        Some(String::new())
    }
}

/// A script that looks at a variable knows that it may be unset. And after a test that `picks`, one
/// that ran over a listing stands for some files and not all.
pub(super) fn learn_from_test(word: &Word, picks: bool, scope: &mut Scope) {
    for part in word {
        if let Part::Parameter { name, .. } = part {
            let value = scope.get(name);
            if value.is_empty() || picks && value.ends_with('*') {
                scope.set(name, &(value + UNKNOWN));
            }
        }
    }
}

fn change_folder(target: &str, scope: &mut Scope) {
    let target = match target {
        "" => ".".to_owned(),
        "-" => scope.get("OLDPWD"),
        // A pattern leads to one folder, and not to all.
        _ if target.starts_with('*') => format!("./{UNKNOWN}"),
        _ => target.replace('*', UNKNOWN),
    };
    scope.set("OLDPWD", &scope.get("PWD"));
    scope.cwd = scope.resolve(&target);
}
