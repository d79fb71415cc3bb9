//! Programs that start another.

use toprope_types::{Capability, quote};

use super::Start;
use crate::matching::among;
use crate::reader::Reader;
use crate::shell::Scope;
use crate::text::{self, UNKNOWN};

/// Their names, their options that take a value, and how many operands are their own.
const WRAPPERS: &[(&str, &str, usize)] = &[
    ("sudo doas pkexec", "-u -g -h -p -C -D -R -T -U --user --group --chdir", 0),
    ("env", "-u -C -S --unset --chdir --split-string", 0),
    ("timeout gtimeout", "-k -s --kill-after --signal", 1),
    ("nice ionice stdbuf exec", "-n -c -i -o -e -a --adjustment", 0),
    ("time", "-f -o --format --output", 0),
    ("command builtin busybox toybox nohup setsid unbuffer fakeroot eatmydata", "", 0),
    ("caffeinate torsocks proxychains proxychains4 chronic xvfb-run unshare", "", 0),
    ("strace ltrace nsenter", "-e -o -p -s -u -t", 0),
    ("sshpass", "-p -f", 0),
    ("systemd-run", "-u -p --unit --property --on-calendar --on-active", 0),
    ("taskset chrt chroot gosu su-exec", "", 1),
    ("npx bunx pnpx uvx", "-p --package --from --with", 0),
];

/// Those that do so with a subcommand, such as `uv run`.
const RUNNERS: &[(&str, &str)] = &[
    ("uv poetry pipenv pdm hatch conda mamba micromamba pipx pixi", "run"),
    ("npm pnpm yarn bundle asdf rbenv pyenv", "exec dlx"),
];

/// With any other tool, `TOOL run … -- WORDS` starts the words. With these they are only arguments.
const PASS_ARGUMENTS: &str = "cargo npm pnpm yarn bun deno go dotnet bazel swift cabal stack dune nix \
    kubectl oc docker podman git";

/// Programs that take a line for the shell, and their options for it.
const WITH_LINE: &[(&str, &str)] = &[
    ("nix-shell", "--run --command"),
    ("pwsh powershell", "-c -Command -command"),
    ("vagrant", "-c"),
    ("gcloud", "--command"),
    ("hyperfine", "-p --prepare --cleanup --setup"),
    ("nodemon watchexec cargo-watch", "--exec --shell"),
];

const RUNNER_VALUED: &str = "-n -p -w --name --prefix --with --python --package --project --extra";

const XARGS_VALUED: &str =
    "-n -I -P -d -L -s -a -E -j --max-args --max-procs --delimiter --arg-file";

/// The items of a list that are followed one by one.
const MAX_ITEMS: usize = 64;

pub(super) fn run(reader: &mut Reader<'_>, start: &Start<'_>, scope: &mut Scope) -> Option<String> {
    let is_runner = |(names, verbs): &(&str, &str)| {
        among(start.program, names) && start.args.first().is_some_and(|verb| among(verb, verbs))
    };
    if RUNNERS.iter().any(is_runner) {
        reader.found.programs.insert(start.program.to_owned());
        let (_, argv) = start.subcommand("")?.1.leading(RUNNER_VALUED);
        return Some(reader.start(argv, start.input, &mut scope.clone()));
    }
    let is_run = start.args.first().is_some_and(|verb| among(verb, "run exec"));
    if is_run
        && !among(start.program, PASS_ARGUMENTS)
        && let Some(argv) = start.args.splitn(2, |word| word == "--").nth(1)
    {
        return Some(reader.start(argv, start.input, &mut scope.clone()));
    }
    for (_, names) in WITH_LINE.iter().filter(|(programs, _)| among(start.program, programs)) {
        for line in start.options(names).values(names) {
            reader.shell(line, start.input, &mut scope.clone());
        }
    }
    match start.program {
        "direnv" if is_run => {
            return Some(reader.start(start.args.get(2..)?, start.input, &mut scope.clone()));
        }
        "iex" | "Invoke-Expression" => {
            return Some(reader.shell(
                &(start.args.join(" ") + start.input),
                "",
                &mut scope.clone(),
            ));
        }
        "xargs" | "parallel" => return Some(xargs(reader, start, scope)),
        "su" | "runuser" | "script" | "flock" | "sg" | "watch" | "tmux" | "screen" => {
            return with_script(reader, start, scope);
        }
        "command" if start.leading("").0.has("-v -V") => return start.args.last().cloned(),
        _ => {}
    }
    let (_, valued, own) = WRAPPERS.iter().find(|(names, ..)| among(start.program, names))?;
    let (options, rest) = start.leading(valued);
    let mut inner = scope.clone();
    let rest = rest.get(*own..)?;
    let settings =
        rest.iter().map_while(|word| word.split_once('=').or((word == "-").then_some(("", ""))));
    let argv = &rest[settings.map(|(name, value)| inner.set(name, value)).count()..];
    match start.program {
        "command" | "builtin" => return Some(reader.start(argv, start.input, scope)),
        "npx" | "bunx" | "pnpx" => _ = reader.found.programs.insert("npx".to_owned()),
        "systemd-run" => _ = reader.found.capabilities.insert(Capability::Schedule),
        "env" | "sudo" => {
            let folder =
                options.value(if start.program == "env" { "-C --chdir" } else { "-D --chdir" });
            inner.cwd = folder.map_or(inner.cwd.clone(), |folder| inner.resolve(folder));
            if let Some(line) = options.value("-S --split-string") {
                return Some(reader.shell(
                    &format!("{line} {}", quote(argv)),
                    start.input,
                    &mut inner,
                ));
            } else if argv.is_empty() && start.program == "env" {
                return Some(text::PRIVATE.to_owned());
            } else if argv.is_empty() && options.has("-s -i") {
                return Some(reader.shell(start.input, UNKNOWN, &mut inner));
            }
        }
        _ => {}
    }
    Some(reader.start(argv, start.input, &mut inner))
}

/// Those that take a script in one argument, or else the words of one.
fn with_script(reader: &mut Reader<'_>, start: &Start<'_>, scope: &Scope) -> Option<String> {
    let script = match (start.program, start.options("-c --command").value("-c --command")) {
        ("tmux", _) => start.args.iter().rfind(|word| word.contains(' '))?.clone(),
        ("watch", _) => start.leading("-n --interval").1.join(" "),
        ("screen", _) => quote(start.leading("-S -c").1),
        ("runuser", None) => quote(start.leading("-u -g").1),
        ("flock", _)
            if !start.args.iter().take(5).any(|word| word == "-c") || start.says("sh bash") =>
        {
            quote(start.leading("-w -E --timeout").1.get(1..)?)
        }
        (_, Some(script)) => script.to_owned(),
        _ => start.input.to_owned(),
    };
    Some(reader.shell(&script, start.input, &mut scope.clone()))
}

fn xargs(reader: &mut Reader<'_>, start: &Start<'_>, scope: &Scope) -> String {
    let (options, rest) = start.leading(XARGS_VALUED);
    let listed = rest.iter().position(|word| word == ":::");
    let argv = &rest[..listed.unwrap_or(rest.len())];
    let input = match (listed, options.value("-a --arg-file")) {
        (Some(at), _) => rest[at + 1..].join("\n"),
        (_, Some(file)) => reader.read(file, scope),
        _ => start.input.to_owned(),
    };
    let slot = options.value("-I --replace").filter(|slot| !slot.is_empty());
    let slot = slot.or(argv.iter().any(|word| word.contains("{}")).then_some("{}"));
    let Some(slot) = slot else {
        let items = input.split_whitespace().map(|item| item.replace(['"', '\''], ""));
        let argv = match argv {
            [] => vec!["echo".to_owned()],
            [line] if start.program == "parallel" => line.split(' ').map(str::to_owned).collect(),
            _ => argv.to_vec(),
        };
        return reader.start(
            &argv.into_iter().chain(items).collect::<Vec<_>>(),
            "",
            &mut scope.clone(),
        );
    };
    for_each(reader, argv, slot, input.lines(), scope)
}

/// Starts `argv` once for each item, which takes the place of `slot`.
pub(super) fn for_each<'i>(
    reader: &mut Reader<'_>,
    argv: &[String],
    slot: &str,
    items: impl Iterator<Item = &'i str>,
    scope: &Scope,
) -> String {
    let slots: usize = argv.iter().map(|word| word.matches(slot).count()).sum();
    let run = |item: &str| {
        if !reader.spend(slots.saturating_mul(item.len())) {
            return String::new();
        }
        let argv: Vec<_> = argv.iter().map(|word| word.replace(slot, item)).collect();
        reader.start(&argv, "", &mut scope.clone())
    };
    items.take(MAX_ITEMS).map(run).collect()
}
