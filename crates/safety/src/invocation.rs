//! One program start, with the wrappers around it taken off.

use std::path::PathBuf;
use std::rc::Rc;

use crate::word::resolve;

/// A program with its arguments.
#[derive(Debug)]
pub(crate) struct Invocation {
    /// The program's name, without its folder.
    pub(crate) program: String,
    pub(crate) args: Vec<String>,
    pub(crate) cwd: Option<PathBuf>,
    /// The command whose output `xargs` turns into more arguments.
    pub(crate) fed_by: Option<Rc<Invocation>>,
    pub(crate) line: usize,
}

/// Programs that start another: their options that take a value, and their own operands.
const WRAPPERS: &[(&str, &[&str], usize)] = &[
    ("sudo", &["-u", "-g", "-h", "-p", "-C", "-D", "-R", "-T", "-U", "--user", "--group"], 0),
    ("doas", &["-u", "-C"], 0),
    ("env", &["-u", "-C", "--unset", "--chdir"], 0),
    ("xargs", &["-n", "-I", "-P", "-d", "-L", "-s", "-a", "-E"], 0),
    ("timeout", &["-k", "-s", "--kill-after", "--signal"], 1),
    ("nice", &["-n"], 0),
    ("ionice", &["-c", "-n"], 0),
    ("stdbuf", &["-i", "-o", "-e"], 0),
    ("exec", &["-a"], 0),
    ("command", &[], 0),
    ("builtin", &[], 0),
    ("busybox", &[], 0),
    ("nohup", &[], 0),
    ("setsid", &[], 0),
    ("time", &[], 0),
];

impl Invocation {
    /// What `words` starts in the end; `None` if nothing. `piped` is the command before the pipe.
    pub(crate) fn unwrap(
        mut words: &[String],
        mut cwd: Option<PathBuf>,
        piped: Option<Rc<Self>>,
        line: usize,
    ) -> Option<Self> {
        let mut fed_by = None;
        loop {
            let (first, mut rest) = words.split_first()?;
            let program = first.rsplit('/').next().unwrap_or(first);
            let Some((_, valued, operands)) = WRAPPERS.iter().find(|(name, ..)| *name == program)
            else {
                return Some(Self {
                    program: program.to_owned(),
                    args: rest.to_vec(),
                    cwd,
                    fed_by,
                    line,
                });
            };
            while let [word, tail @ ..] = rest
                && (word.starts_with('-') || word.contains('='))
            {
                if program == "env" && matches!(word.as_str(), "-C" | "--chdir") {
                    cwd = resolve(tail.first()?, cwd.as_deref());
                }
                rest = if valued.contains(&word.as_str()) { tail.get(1..)? } else { tail };
            }
            if program == "xargs" {
                fed_by.clone_from(&piped);
            }
            words = rest.get(*operands..)?;
        }
    }

    /// The name that users know the program by: `pip` for `pip3.12` and for `python -m pip`.
    pub(crate) fn tool(&self) -> &str {
        match (
            self.program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'),
            &self.args[..],
        ) {
            ("python", [flag, module, ..]) if flag == "-m" => module,
            (name, _) => name,
        }
    }

    /// Whether a short option `letter` is given, alone or in a cluster.
    pub(crate) fn has_short(&self, letter: char) -> bool {
        self.options().any(|option| !option.starts_with("--") && option.contains(letter))
    }

    /// Whether the long option `name` is given, whole or abbreviated.
    pub(crate) fn has_long(&self, name: &str) -> bool {
        self.options().any(|option| option.len() > 2 && name.starts_with(option))
    }

    fn options(&self) -> impl Iterator<Item = &str> {
        let args = self.args.iter().map(String::as_str);
        args.take_while(|arg| *arg != "--").filter(|arg| arg.starts_with('-'))
    }

    /// The arguments that are not options.
    pub(crate) fn operands(&self) -> impl Iterator<Item = &str> {
        self.args.iter().map(String::as_str).filter(|arg| !arg.starts_with('-'))
    }
}
