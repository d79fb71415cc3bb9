//! What each program would do with its arguments.

mod containers;
mod database;
mod files;
mod filters;
mod find;
mod git;
mod infrastructure;
mod interpreters;
mod network;
mod options;
mod system;
mod wrappers;

pub(crate) use self::options::{Options, Start};
use crate::matching::{among, fits};
use crate::reader::Reader;
use crate::shell::Scope;
use crate::text;

/// Follows a program that it knows. It gives the output, or `None` to leave the program to the next.
type Family = fn(&mut Reader<'_>, &Start<'_>, &Scope) -> Option<String>;

const FAMILIES: &[Family] = &[
    filters::run,
    find::run,
    files::run,
    git::run,
    interpreters::run,
    network::run,
    database::run,
    system::run,
    containers::run,
    infrastructure::run,
];

impl Reader<'_> {
    /// Follows the start of a program, and gives its output.
    pub(crate) fn start(&mut self, argv: &[String], input: &str, scope: &mut Scope) -> String {
        let Some((path, args)) = argv.split_first() else { return String::new() };
        let program = match path.rsplit('/').next().unwrap_or(path) {
            pattern if pattern.starts_with('r') && fits(pattern, "rm") => "rm",
            name => name,
        };
        let line = args.iter().fold(program.to_owned(), |line, word| line + " " + word);
        let start = Start { path, program, args, input };
        self.deeper(line.len(), |reader| {
            reader.now_at(&line);
            reader.check_origin(path);
            reader.found.starts.push(text::shown(&line));
            reader.follow(&start, scope).unwrap_or_else(|| start.unknown_output())
        })
    }

    fn follow(&mut self, start: &Start<'_>, scope: &mut Scope) -> Option<String> {
        if let Some(output) = wrappers::run(self, start, scope) {
            return Some(output);
        }
        self.found.programs.insert(start.tool().to_owned());
        if let Some(output) = self.builtin(start, scope) {
            return Some(output);
        } else if matches!(start.args, [.., last] if among(last, "--help --version"))
            && start.args.iter().take(start.args.len() - 1).all(|word| is_plain_word(word))
        {
            return None;
        }
        interpreters::run_file(self, start, scope)
            .or_else(|| FAMILIES.iter().find_map(|family| family(self, start, scope)))
    }
}

/// Whether `word` may be a subcommand.
fn is_plain_word(word: &str) -> bool {
    word.starts_with(char::is_alphabetic) && word.chars().all(|c| c.is_alphanumeric() || c == '-')
}
