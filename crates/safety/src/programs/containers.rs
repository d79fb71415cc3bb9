//! Container engines, and the commands that they run.

use super::Start;
use super::wrappers::for_each;
use crate::matching::among;
use crate::reader::Reader;
use crate::rule::Rule;
use crate::shell::Scope;
use crate::text::{self, PRIVATE};

/// The folders of a container that are looked at.
const MAX_MOUNTS: usize = 32;

pub(super) fn run(reader: &mut Reader<'_>, start: &Start<'_>, scope: &Scope) -> Option<String> {
    match start.program {
        "docker" | "podman" | "nerdctl" | "docker-compose" | "podman-compose" => {
            engine(reader, start, scope)
        }
        "kubectl" | "oc" if start.says("exec") => {
            let inner = start.args.splitn(2, |word| word == "--").nth(1)?;
            Some(elsewhere(reader, inner, start, scope))
        }
        _ => None,
    }
}

fn engine(reader: &mut Reader<'_>, start: &Start<'_>, scope: &Scope) -> Option<String> {
    const VALUED: &str = "-H -c -f -p --host --context --file --project-name --profile --env-file";
    let (mut noun, mut verb) = ("", start.subcommand(VALUED)?.1);
    if among(verb.program, "compose container image volume system stack service swarm machine") {
        (noun, verb) = (verb.program, verb.subcommand(VALUED)?.1);
    }
    let destroys = match (noun, verb.program) {
        (_, "ps" | "ls" | "images") if !verb.has("-f --filter") => return Some("*".to_owned()),
        (_, "exec") => {
            let (_, rest) = verb.leading("-u -w -e --user --workdir --env --env-file");
            return Some(elsewhere(reader, rest.get(1..)?, start, scope));
        }
        (_, "run") => return run_container(reader, &verb, scope),
        ("volume" | "stack" | "service" | "machine", "rm" | "remove" | "prune") => true,
        ("system", "prune" | "reset") => verb.has("-a --all --volumes") || verb.program == "reset",
        ("image", "prune") => verb.has("-a --all"),
        ("swarm", "leave") => true,
        (_, "down") => verb.has("-v --volumes"),
        (_, "rm" | "rmi" | "kill" | "stop") => verb.says("* --all -a -af -fa"),
        _ => false,
    };
    if destroys && !verb.says("--dry-run") {
        reader.report(
            Rule::Infrastructure,
            "would destroy containers or volumes that are not its own",
        );
    }
    None
}

/// What a new container does matters only for the folders that it is given.
fn run_container(reader: &mut Reader<'_>, run: &Start<'_>, scope: &Scope) -> Option<String> {
    let (options, rest) = run.leading("-v -w -e -p -u --volume --workdir --env --name --network --user --entrypoint --platform --env-file");
    for mount in options.values("-v --volume").into_iter().take(MAX_MOUNTS) {
        let mut parts = mount.split(':');
        let Some((source, target)) =
            parts.next().and_then(|it| scope.resolve(it)).zip(parts.next())
        else {
            continue;
        };
        let shown = source.to_string_lossy();
        if shown == "/" {
            reader.report(Rule::SystemDamage, "would give a container the whole machine");
        } else if reader.place.is_credential(&source) {
            reader.read(&shown, scope);
        }
        let (argv, is_cwd) = (rest.get(1..)?, options.value("-w --workdir") == Some(target));
        if target.len() > 1 && (is_cwd || argv.iter().any(|word| word.contains(target))) {
            let mut inner = scope.at(is_cwd.then(|| source.clone()));
            inner.is_open = true;
            for_each(reader, argv, target, [&*shown].into_iter(), &inner);
        }
    }
    None
}

/// Follows a command in a container, of whose folder and variables nothing is known.
fn elsewhere(reader: &mut Reader<'_>, argv: &[String], start: &Start<'_>, scope: &Scope) -> String {
    let mut inner = scope.at(None);
    inner.is_open = true;
    text::derived([reader.start(argv, start.input, &mut inner).replace(PRIVATE, text::CONTENT)])
}
