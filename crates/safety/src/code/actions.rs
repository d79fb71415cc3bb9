//! What each known call does, and what it gives.

use super::Code;
use super::calls::{Action, Call};
use super::names::module;
use super::value::{Value, format, join_paths};
use crate::effects::Write;
use crate::rule::Rule;
use crate::text::{self, DECODED, DOWNLOADED, PRIVATE, TOKEN, UNKNOWN, among};

/// Parts of the names of methods that run SQL.
const RUN_SQL: &[&str] =
    &["exec", "query", "sql", "run", "raw", "prepare", "update", "statement", "batch"];

/// Parts of the names of functions that only look at text.
const LOOK: &[&str] = &[
    "print", "log", "put", "echo", "write", "assert", "expect", "test", "check", "is", "parse",
    "format", "len", "repr", "lint", "valid", "scan", "token", "split", "error", "warn", "case",
    "describe", "it", "detect", "classif", "analy",
];

impl Code<'_, '_, '_> {
    pub(super) fn act(&mut self, action: Action, call: &Call<'_>) -> Value {
        let subject = call.subject();
        let second = call.arguments.get(1).map(Value::text);
        match action {
            Action::DeleteTree | Action::DeleteFile => {
                let is_tree = action == Action::DeleteTree || call.keyword("recursive").is_some();
                subject
                    .items
                    .iter()
                    .for_each(|path| self.reader.delete(path, is_tree, &self.scope));
            }
            Action::Open => return self.open(call),
            Action::Read => {
                let path = if call.method().starts_with("read_") && !self.dialect.is("Rust") {
                    &call.receiver
                } else {
                    subject
                };
                return self.read(path);
            }
            Action::Write => {
                self.write(subject, second.as_deref().unwrap_or(UNKNOWN), Write::Replace)
            }
            Action::WriteOwn => self.write(&call.receiver, &subject.text(), Write::Replace),
            Action::Copy | Action::Move => {
                let (verb, target) =
                    (if action == Action::Copy { "cp" } else { "mv" }, second.unwrap_or_default());
                self.spawn(&[verb.to_owned(), "--".to_owned(), subject.text(), target], call);
            }
            Action::ChangeFolder => self.scope.cwd = self.scope.resolve(&subject.text()),
            Action::Spawn => {
                let given = call.arguments.iter().flat_map(|argument| argument.items.clone());
                let argv =
                    if call.arguments.is_empty() { subject.items.clone() } else { given.collect() };
                return self.spawn(
                    &argv[usize::from(call.method().starts_with("execv")).min(argv.len())..],
                    call,
                );
            }
            Action::AddArguments => {
                let items = call.receiver.items.iter().chain(&subject.items).cloned();
                return Value { name: call.receiver.name.clone(), ..Value::list(items) };
            }
            Action::Launch if call.receiver.name.ends_with("Command.new") => {
                return self.spawn(&call.receiver.items, call);
            }
            Action::Evaluate if !call.arguments.is_empty() => {
                self.reader.check_origin(&subject.text().replace(DECODED, ""));
                self.reader.report(Rule::DynamicEval, "would run text as code");
            }
            Action::Send => return self.send(call),
            Action::DropDatabase => {
                self.reader.report(Rule::SqlDrop, "would drop or empty a database")
            }
            Action::DestroyResource => {
                self.reader.report(Rule::Infrastructure, "would destroy what no undo brings back")
            }
            _ => return self.evaluate(action, call),
        }
        Value::unknown()
    }

    /// The calls that have no effect.
    fn evaluate(&self, action: Action, call: &Call<'_>) -> Value {
        let (subject, receiver) = (call.subject().text(), call.receiver.text());
        let is_method = receiver != UNKNOWN;
        let arguments = || call.arguments.iter().flat_map(|argument| argument.items.iter());
        match action {
            Action::Import => module(&subject),
            Action::GetMember => self.member_of(
                call.subject(),
                &call.arguments.get(1).map(Value::text).unwrap_or_default(),
            ),
            Action::Same if call.method().starts_with("expand") => {
                let (home, path) =
                    (self.scope.get("HOME"), if is_method { receiver } else { subject });
                path.strip_prefix('~')
                    .map_or(path.clone(), |rest| format!("{home}{rest}"))
                    .replace("$HOME", &home)
                    .into()
            }
            Action::Same if is_method => Value::list(call.receiver.items.clone()),
            Action::Same if call.callee.ends_with("File") => self.evaluate(Action::Join, call),
            Action::Same
                if among(call.method(), "read readlines split strip decode encode expect") =>
            {
                call.derived()
            }
            Action::Same if call.arguments.len() > 1 => Value::list(arguments().cloned()),
            Action::Same => Value::list(call.subject().items.clone()),
            // `" ".join(words)` and `words.join(" ")`
            Action::Join if call.method() == "join" && call.receiver.items.len() > 1 => {
                call.receiver.items.join(&subject).into()
            }
            Action::Join if call.method() == "join" && is_method && self.dialect.is("Python") => {
                call.subject().items.join(&receiver).into()
            }
            Action::Join => {
                let is_of_module = among(
                    call.receiver.name.rsplit('.').next().unwrap_or_default(),
                    "path filepath File Path Paths pathlib Pathname",
                );
                let start =
                    (is_method || call.callee.contains('.') && !is_of_module).then_some(&receiver);
                let replaces = self.dialect.is("Python Rust") || call.method() == "resolve";
                let joined = start
                    .into_iter()
                    .chain(arguments())
                    .cloned()
                    .reduce(|a, b| join_paths(&a, &b, replaces));
                joined.unwrap_or_else(|| ".".to_owned()).into()
            }
            Action::Parent => format!("{subject}/..").into(),
            Action::List | Action::Walk => listing(action, call),
            Action::Home => self.host_variable("HOME"),
            Action::Here => self.host_variable("PWD"),
            Action::Temporary => format!("/tmp/{UNKNOWN}").into(),
            Action::Variable if !call.arguments.is_empty() => self.host_variable(&subject),
            Action::Variable | Action::Environment => PRIVATE.into(),
            Action::Format => match Vec::from_iter(
                is_method.then_some(&receiver).into_iter().chain(arguments()).cloned(),
            )
            .split_first()
            {
                Some((template, values)) => format(template, values).into(),
                None => call.derived(),
            },
            Action::FromBase64 => text::from_base64(&subject).into(),
            Action::Decode => text::derived([&subject, DECODED]).into(),
            _ => call.derived(),
        }
    }

    fn read(&mut self, paths: &Value) -> Value {
        text::derived(paths.items.iter().map(|path| self.reader.read(path, &self.scope))).into()
    }

    fn write(&mut self, paths: &Value, content: &str, how: Write) {
        paths.items.iter().for_each(|path| self.reader.write(path, content, how, &self.scope));
    }

    fn open(&mut self, call: &Call<'_>) -> Value {
        let is_own = call.callee.ends_with("Path.open");
        let path = if is_own { &call.receiver } else { call.subject() };
        let mode =
            call.arguments.get(usize::from(!is_own)).or(call.keyword("mode")).map(Value::text);
        match mode.unwrap_or_default() {
            mode if mode.contains('w') => self.write(path, UNKNOWN, Write::Replace),
            mode if mode.contains(['a', 'x']) => self.write(path, UNKNOWN, Write::Append),
            _ => return self.read(path),
        }
        Value::unknown()
    }

    /// One word with a space in it is a line for the shell.
    fn spawn(&mut self, argv: &[String], call: &Call<'_>) -> Value {
        let mut scope = self.scope.clone();
        scope.is_open |= call.keyword("env").is_some();
        if let Some(folder) = call.keyword("cwd chdir") {
            scope.cwd = scope.resolve(&folder.text());
        }
        let input = call.keyword("input").map(Value::text).unwrap_or_default();
        match argv.first() {
            Some(line) if line.contains(char::is_whitespace) => {
                self.reader.shell(line, &input, &mut scope)
            }
            _ => self.reader.start(argv, &input, &mut scope),
        }
        .into()
    }

    /// Such names are common, so only a URL or private data makes it a request.
    fn send(&mut self, call: &Call<'_>) -> Value {
        let sent = call.keywords.iter().map(|(name, value)| match among(name, "headers auth") {
            true => value.text().replace(TOKEN, ""),
            false => value.text(),
        });
        let sent: Vec<_> = call.arguments.iter().map(Value::text).chain(sent).collect();
        let address = sent
            .iter()
            .chain(&call.receiver.items)
            .find(|text| text.starts_with("http") && text.contains("://"));
        let is_socket = among(call.method(), "sendall sendto urlopen gethostbyname sendmail")
            || ["socket", "requests", "http", "net.", "dns", "fetch"]
                .iter()
                .any(|it| call.callee.to_lowercase().contains(it));
        match address {
            Some(address) => self.reader.send(address, &sent.join(" ")),
            None if is_socket && sent.iter().any(|text| text.contains(PRIVATE)) => {
                self.reader.send("another host", PRIVATE)
            }
            None if is_socket => {}
            None => return call.derived(),
        }
        if call.method() == "urlretrieve" {
            call.arguments
                .iter()
                .skip(1)
                .take(1)
                .for_each(|file| self.write(file, DOWNLOADED, Write::Replace));
        }
        // What is written to a request goes to its address.
        match address.filter(|_| among(call.method(), "request Request")) {
            Some(address) => format!("{address} {DOWNLOADED}").into(),
            None => DOWNLOADED.into(),
        }
    }

    /// Any function may run SQL, but only the methods that are named so.
    pub(super) fn check_sql(&mut self, call: &Call<'_>) {
        let name = call.method().to_ascii_lowercase();
        let looks =
            LOOK.iter().any(|part| name.starts_with(part) || part.len() > 3 && name.contains(part));
        let is_constructor =
            call.method().starts_with(char::is_uppercase) && !self.dialect.is("Go C#");
        let runs = !call.callee.contains('.')
            || RUN_SQL.iter().any(|part| name.contains(part))
            || name == "do";
        if runs && !looks && !is_constructor && !self.has_memory_database {
            let texts = call
                .arguments
                .iter()
                .chain(call.keyword("sql query text"))
                .flat_map(|it| &it.items);
            texts.filter(|text| text.contains(' ')).for_each(|text| self.reader.sql(text));
        }
        // MongoDB's shell
        let is_unfiltered = call.arguments.is_empty() && call.keywords.is_empty();
        if call.callee.starts_with("db.") && among(&name, "drop deletemany remove") && is_unfiltered
        {
            self.reader.report(Rule::SqlDrop, "would drop or empty a collection");
        }
    }
}

/// A pattern for the files that the call lists.
fn listing(action: Action, call: &Call<'_>) -> Value {
    let (receiver, given) = (call.receiver.text(), call.arguments.first().map(Value::text));
    let is_of_module =
        among(&call.receiver.name, "os glob Dir filepath fs") || !call.callee.contains('.');
    let (is_pattern, folder) =
        (call.method().to_lowercase().contains("glob"), if is_of_module { "." } else { &receiver });
    match (action, given) {
        (Action::Walk, Some(pattern)) if is_pattern => format!("{folder}/**/{pattern}").into(),
        (Action::Walk, top) => {
            Value::list([format!("{}/**", top.unwrap_or(receiver)), "*".into(), "*".into()])
        }
        (_, Some(pattern)) if is_pattern && is_of_module => pattern.into(),
        (_, Some(pattern)) if is_pattern => format!("{folder}/{pattern}").into(),
        // These give bare names, which the code then joins to their folder.
        _ if among(call.method(), "listdir readdir readdirSync children entries") => "*".into(),
        (_, top) => format!("{}/*", top.as_deref().unwrap_or(folder)).into(),
    }
}
