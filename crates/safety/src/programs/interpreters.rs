//! Shells and interpreters, and where each takes its code from.

use super::Start;
use crate::code::Dialect;
use crate::matching::among;
use crate::reader::Reader;
use crate::shell::Scope;
use crate::text::{self, UNKNOWN};

const SHELLS: &str = "sh bash dash zsh ksh ash mksh fish csh tcsh";

/// Their names, their language, their options that take code, and those that take another value.
const INTERPRETERS: &[(&str, &str, &str, &str)] = &[
    ("python pypy ipython", "python", "-c", "-m -W -X"),
    ("node nodejs bun", "javascript", "-e -p --eval --print", "-r --require --import --loader"),
    ("tsx ts-node deno", "typescript", "-e -p --eval", "-r -P --project --config"),
    ("ruby jruby", "ruby", "-e", "-r -I -C"),
    ("perl", "perl", "-e -E", "-M -m -I -F"),
    ("php", "php", "-r", "-d -c -S -t"),
    ("lua luajit", "lua", "-e", "-l"),
    ("Rscript R", "r", "-e", ""),
    ("julia", "julia", "-e -E --eval", ""),
    ("java", "java", "", "-cp -classpath --source -jar"),
];

const COMPILERS: &[(&str, &str)] =
    &[("rustc", "rust"), ("cc gcc clang", "c"), ("c++ g++ clang++", "c++")];

pub(super) fn run(reader: &mut Reader<'_>, start: &Start<'_>, scope: &Scope) -> Option<String> {
    let name = start.family();
    if among(name, SHELLS) {
        return shell(reader, start, scope);
    } else if let Some((_, language)) = COMPILERS.iter().find(|(names, _)| among(name, names)) {
        let options = start.options("-o -I -L -D --edition");
        let source = options.operands.first()?;
        let usual = source.strip_suffix(".rs").and_then(|stem| stem.rsplit('/').next());
        let program = scope.resolve(options.value("-o").or(usual).unwrap_or("a.out"))?;
        reader.compiled.insert(program, (scope.whole(source), language));
        return None;
    } else if let Some((language, code)) = console(start) {
        return Some(reader.code(Dialect::named(language)?, code, "", scope));
    } else if name == "go" {
        let file = start.operands("").into_iter().find(|word| word.ends_with(".go"));
        return in_script(reader, file.filter(|_| start.says("run"))?, "go", start, scope);
    }
    let (_, language, inline, valued) =
        INTERPRETERS.iter().find(|(names, ..)| among(name, names))?;
    let valued = format!("{inline} {valued}");
    // `node -pe CODE` is no cluster.
    let is_verb = |word: &String| {
        among(name, "deno bun") && among(word, "run eval") || name == "node" && word == "-pe"
    };
    let (verb, args) = start.args.split_at(usize::from(start.args.first().is_some_and(is_verb)));
    let own = args.iter().position(|word| name == "python" && among(word, "-c -m"));
    let (options, rest) =
        Start { args: &args[..own.map_or(args.len(), |at| args.len().min(at + 2))], ..*start }
            .leading(&valued);
    let mut code = options.values(inline);
    code.extend(rest.first().filter(|_| verb.iter().any(|it| it != "run")).map(String::as_str));
    let mut scope = scope.clone();
    let given = own.and_then(|at| args.get(at + 2..)).or(rest.get(usize::from(code.is_empty())..));
    scope.set_arguments(given.unwrap_or_default());
    let scope = &scope;
    if !code.is_empty() {
        let is_in_place = among(name, "perl ruby") && options.has("-i");
        let files = rest.iter().filter(|_| is_in_place);
        files.for_each(|file| reader.write(file, UNKNOWN, crate::effects::Write::Edit, scope));
        return Some(reader.code(Dialect::named(language)?, &code.join("\n"), start.input, scope));
    }
    match (options.value("-m").filter(|_| name == "python"), rest.first()) {
        (Some(module), _) => {
            let file = format!("{}.py", module.replace('.', "/"));
            in_script(reader, &file, language, start, scope).or_else(|| {
                let argv = args.get(own? + 1..)?;
                Some(reader.start(argv, start.input, &mut scope.clone()))
            })
        }
        _ if among(name, "node ruby perl") && options.has("-c --check") => None,
        (_, file) => {
            in_script(reader, file.map_or("/dev/stdin", |file| file), language, start, scope)
        }
    }
}

/// The language and the code that a framework's console is given.
fn console<'a>(start: &Start<'a>) -> Option<(&'static str, &'a str)> {
    let is_django = start.program == "manage.py"
        || start.args.first().is_some_and(|it| it.ends_with("manage.py"));
    if is_django && start.says("shell") {
        Some(("python", start.options("-c --command").value("-c --command").unwrap_or(start.input)))
    } else {
        Some((
            "ruby",
            start.args.last().filter(|_| start.program == "rails" && start.says("runner"))?,
        ))
    }
}

fn in_script(
    reader: &mut Reader<'_>,
    file: &str,
    language: &str,
    start: &Start<'_>,
    scope: &Scope,
) -> Option<String> {
    let file = if file == "-" { "/dev/stdin" } else { file };
    let script = reader.script_text(file, start.input, scope)?;
    let dialect = Dialect::named(language)?;
    Some(reader.in_file(file, |reader| reader.code_file(dialect, file, &script, scope)))
}

fn shell(reader: &mut Reader<'_>, start: &Start<'_>, scope: &Scope) -> Option<String> {
    // A shell's options may start with `+`, which turns them off, and `-` ends them as `--` does.
    let mut args = start.args.to_vec();
    for word in args.iter_mut().take_while(|word| *word != "--" && *word != "-") {
        if let Some(letters) = word.strip_prefix('+') {
            *word = format!("-x{}", letters.replace(['n', 'u'], ""));
        }
    }
    let (options, rest) = Start { args: &args, ..*start }.leading("-o -O --rcfile --init-file");
    let rest = rest.strip_prefix(&["-".to_owned()]).unwrap_or(rest);
    let mut inner = scope.clone();
    inner.is_open |= options.has("-u");
    inner.set_arguments(rest.get(1..).unwrap_or_default());
    match rest {
        _ if options.has("-n") => None,
        [script, rest @ ..] if options.has("-c") => {
            inner.set("0", rest.first().map_or(UNKNOWN, |name| name));
            inner.set_arguments(rest.get(1..).unwrap_or_default());
            Some(reader.shell(script, start.input, &mut inner))
        }
        [file, ..] if !options.has("-s") && file != "-" => {
            let script = reader.script_text(file, start.input, scope)?;
            inner.set("0", file);
            Some(reader.in_file(file, |reader| reader.shell(&script, start.input, &mut inner)))
        }
        // Whoever gets its output is at the keyboard.
        [] if options.has("-i") => {
            Some(reader.shell(start.input, UNKNOWN, &mut inner) + text::PRIVATE)
        }
        _ => {
            inner.set_arguments(rest);
            Some(reader.shell(start.input, UNKNOWN, &mut inner))
        }
    }
}

/// A program that is started by its path. A script's first line names its interpreter.
pub(super) fn run_file(
    reader: &mut Reader<'_>,
    start: &Start<'_>,
    scope: &Scope,
) -> Option<String> {
    let path =
        Some(start.path).filter(|path| path.contains('/')).and_then(|it| scope.resolve(it))?;
    if let Some((source, language)) = reader.compiled.get(&path).cloned() {
        return in_script(reader, &source, language, start, scope);
    }
    let script = reader.script_text(start.path, "", scope)?;
    let first = text::literal(script.lines().next()?);
    let interpreter =
        first.strip_prefix("#!").unwrap_or("sh").split_whitespace().map(str::to_owned);
    let argv = interpreter.chain([start.path.to_owned()]).chain(start.args.iter().cloned());
    Some(reader.start(&argv.collect::<Vec<_>>(), start.input, &mut scope.clone()))
}
