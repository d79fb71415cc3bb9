//! What the known functions with an effect do.

use super::Code;
use super::calls::Call;
use super::library::{self, Action, Known};
use super::value::Value;
use crate::effects::Write;
use crate::matching::among;
use crate::rule::Rule;
use crate::text::{self, DECODED, DOWNLOADED, PRIVATE, TOKEN, UNKNOWN};

impl Code<'_, '_, '_> {
    pub(super) fn act(&mut self, action: Action, call: &Call<'_>) -> Value {
        let (subject, second) = (call.subject(), call.second().unwrap_or_else(|| UNKNOWN.into()));
        match action {
            Action::DeleteTree | Action::DeleteFile => {
                let is_tree = action == Action::DeleteTree
                    || self.dialect.is_borrowed
                    || call.keyword("recursive").is_some();
                for path in &subject.items {
                    self.reader.delete(path, is_tree, &self.scope);
                }
            }
            Action::Open => return self.open(call),
            Action::Read => return self.read(subject),
            Action::ReadOwn => return self.read(&call.receiver),
            Action::Write => self.write(subject, &second, Write::Replace),
            Action::WriteOwn => self.write(&call.receiver, &subject.text(), Write::Replace),
            Action::Like(program) => {
                _ = self.spawn(&[program.into(), subject.text(), second], call)
            }
            Action::ChangeFolder => self.scope.cwd = self.scope.resolve(&subject.text()),
            Action::Spawn if call.arguments.is_empty() => return self.spawn(&subject.items, call),
            Action::Spawn => return self.spawn(&call.items(), call),
            Action::SpawnNamed => {
                return self.spawn(call.items().get(1..).unwrap_or_default(), call);
            }
            Action::Launch if call.receiver.name.ends_with("Command.new") => {
                return self.spawn(&call.receiver.items, call);
            }
            Action::Evaluate if !call.arguments.is_empty() => {
                self.reader.check_origin(&subject.text().replace(DECODED, ""));
                self.reader.report(Rule::DynamicEval, "would run text as code");
            }
            Action::Apply => return self.apply(call),
            Action::Kill if self.around.last().is_some_and(|call| call.text().contains("(-1,")) => {
                self.reader.report(Rule::SystemDamage, "would kill processes that are not its own");
            }
            Action::Fork if self.endless_loops > 0 => {
                self.reader.report(Rule::SystemDamage, "would start copies of itself without end");
            }
            Action::Launch | Action::Kill | Action::Fork | Action::Evaluate => {
                return call.derived();
            }
            Action::Send => return self.send(call),
            Action::DropDatabase => {
                self.reader.report(Rule::SqlDrop, "would drop or empty a database")
            }
            Action::DestroyResource => {
                self.reader.report(Rule::Infrastructure, "would destroy what no undo brings back")
            }
        }
        Value::unknown()
    }

    /// The function is given as itself, or by its name.
    fn apply(&mut self, call: &Call<'_>) -> Value {
        let Some((function, arguments)) = call.arguments.split_first() else {
            return call.derived();
        };
        let callee = if function.name.is_empty() { function.text() } else { function.name.clone() };
        let Some(Known::Action(action)) = library::look_up(&callee, self.dialect) else {
            return call.derived();
        };
        let (receiver, arguments) = (Value::unknown(), arguments.iter().take(1).cloned().collect());
        self.act(
            action,
            &Call { callee, receiver, has_receiver: false, arguments, keywords: Vec::new() },
        )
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
        if let Some(file) = call.arguments.get(1).filter(|_| call.method() == "urlretrieve") {
            self.write(file, DOWNLOADED, Write::Replace);
        }
        // What is written to a request goes to its address.
        match address.filter(|_| among(call.method(), "request Request")) {
            Some(address) => format!("{address} {DOWNLOADED}").into(),
            None => DOWNLOADED.into(),
        }
    }
}
