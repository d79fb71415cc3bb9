//! What a tool is, what it is lent, and what it gives back.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use toprope_jail::CancellationToken;
use toprope_sandbox::{Stage, View};
use toprope_types::{
    Capability, Events, Finding, Image, Level, Observation, Permission, Reason, RelPath, quote,
};

use crate::{Error, Seen, arguments};

pub(crate) const READS: &[Capability] = &[Capability::FsRead];
pub(crate) const WRITES: &[Capability] = &[Capability::FsWriteInRoot, Capability::FsWriteOut];

/// Something that a model can call.
pub trait Tool: Send + Sync + 'static {
    /// Its arguments. Their schema, with their doc comments, is shown to the model.
    type Args: DeserializeOwned + JsonSchema + Send + Sync;

    /// The name that the model calls it by.
    fn name(&self) -> &str;

    /// What the model is told that it does.
    fn description(&self) -> &str;

    /// The JSON Schema of its arguments, for a tool that learns it only at run time.
    fn schema(&self) -> Value {
        arguments::schema_of::<Self::Args>()
    }

    /// The arguments that the model is not told of, as they could not work in this run.
    fn unoffered(&self) -> &[&str] {
        &[]
    }

    /// The level that a run needs to hold it.
    fn level(&self) -> Level;

    /// All that a call of it may need; one that needs more is refused. A tool that declares nothing
    /// is gated [by name](Intent::by_name).
    fn capabilities(&self) -> &[Capability] {
        &[]
    }

    /// Whether a call may run while those before it in the same reply still do. It may not if what it
    /// gives depends on them.
    fn is_concurrent(&self) -> bool {
        self.level() == Level::Read
    }

    /// What a call is about to do, so that it can be refused before it starts. What it then really
    /// changes is judged in any case. By default each call needs all the tool's capabilities.
    fn intent(&self, _args: &Self::Args, _view: &View) -> Result<Intent, Error> {
        let at_start = self.capabilities().iter().filter(|one| !WRITES.contains(one));
        Ok(Intent { capabilities: at_start.copied().collect(), ..Intent::default() })
    }

    /// Does the work. On an error, all that it staged is dropped.
    fn run(
        &self,
        args: Self::Args,
        context: Context<'_>,
    ) -> impl Future<Output = Result<Output, Error>> + Send;
}

/// What a call declares before it runs.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Intent {
    /// What must be approved before it starts. Writes are approved later, on their diff.
    pub capabilities: Vec<Capability>,
    /// The shell command that it runs.
    pub command: Option<String>,
    /// The same as words, if it starts them directly and so needs a rule that allows that.
    pub argv: Option<Vec<String>>,
    /// The host's variables that it asks for.
    pub variables: Vec<String>,
    /// The hosts that its command could reach.
    pub hosts: Option<String>,
    /// The URL or the query that it sends to another host.
    pub request: Option<String>,
    /// The paths that it means to change.
    pub writes: Vec<RelPath>,
    /// Whether it may leave a file that does not parse.
    pub allow_broken_syntax: bool,
    /// What it asks a person to grant, and why. Such a call does nothing else.
    pub permission: Option<(Permission, String)>,
    /// The sub-agent that it hands a task to, and that task. Such a call does nothing else.
    pub delegation: Option<(String, String)>,
    /// Set if it is gated [by name](Self::by_name): what whoever approves it has to know.
    pub caveat: Option<String>,
}

impl Intent {
    /// A call that only reads.
    pub fn read() -> Self {
        Self { capabilities: vec![Capability::FsRead], ..Self::default() }
    }

    /// A call that changes these paths.
    pub fn write(writes: Vec<RelPath>) -> Self {
        Self { writes, ..Self::read() }
    }

    /// A call whose effects cannot be judged. No capability covers it: it needs an approval of its
    /// tool's name, or a person, who is told the `caveat`.
    pub fn by_name(caveat: &str) -> Self {
        Self { caveat: Some(caveat.to_owned()), ..Self::default() }
    }

    /// A call that sends this text, such as a URL or a query, to another host.
    pub fn request(text: &str) -> Self {
        let capabilities = vec![Capability::NetEgress];
        Self { capabilities, request: Some(text.to_owned()), ..Self::default() }
    }

    /// A call that runs this shell command.
    pub fn command(text: &str) -> Self {
        Self {
            capabilities: vec![Capability::ProcessSpawn],
            command: Some(text.to_owned()),
            ..Self::default()
        }
    }

    /// A call that starts these words, with no shell.
    pub fn direct(argv: &[String]) -> Self {
        Self { argv: Some(argv.to_vec()), ..Self::command(&quote(argv)) }
    }

    /// The same, and it gets these variables of the host.
    pub fn variables(mut self, names: &[String]) -> Result<Self, Error> {
        let is_name = |name: &String| {
            !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        if !names.iter().all(is_name) {
            let message = "`env` takes only the names of the host's variables, such as [\"CI\"]. It \
                sets none.";
            return Err(Error::refused(Reason::InvalidArguments, "schema", message));
        }
        self.capabilities.extend((!names.is_empty()).then_some(Capability::EnvRead));
        Ok(Self { variables: names.to_vec(), ..self })
    }

    /// The same, and it may or may not leave a file that does not parse.
    pub fn allow_broken_syntax(self, allow_broken_syntax: bool) -> Self {
        Self { allow_broken_syntax, ..self }
    }
}

/// What a tool is lent for one call.
#[derive(Debug)]
#[non_exhaustive]
pub struct Context<'a> {
    /// Where it reads and writes.
    pub stage: &'a mut Stage,
    /// The files that the model has seen.
    pub seen: &'a mut Seen,
    /// Fires when the tool has to stop.
    pub cancel: &'a CancellationToken,
    pub(crate) events: Events,
}

impl<'a> Context<'a> {
    /// Lends these to a tool.
    pub fn new(stage: &'a mut Stage, seen: &'a mut Seen, cancel: &'a CancellationToken) -> Self {
        Self { stage, seen, cancel, events: Events::default() }
    }

    /// The same, and `events` hears of each host that a command asks for, and of its
    /// [live](crate::Commands::live) output.
    pub fn events(self, events: &Events) -> Self {
        Self { events: events.clone(), ..self }
    }
}

/// How a tool's work ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Ending {
    /// It did what was asked.
    Succeeded,
    /// It ran to its end and reports a failure. Its changes are judged like any other.
    Failed,
    /// It was killed midway. Its changes are dropped, unless they are all scratch.
    Killed,
}

/// A tool's result.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Output {
    /// What the model is told.
    pub observation: Observation,
    /// How the work ended.
    pub ending: Ending,
    /// Whether the diff that lands is to be the observation's data.
    pub shows_diff: bool,
    /// The command that it ran, if it ran one.
    pub ran: Option<Ran>,
    /// Pictures for the model to look at.
    #[serde(skip)]
    pub images: Vec<Image>,
}

/// What came of a command.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Ran {
    /// As a shell would give it; `None` if it was stopped.
    pub exit_code: Option<i32>,
    /// The limit that stopped it.
    pub limit: Option<Finding>,
    /// The head and tail of what it printed.
    pub output: String,
    /// Where the sandbox may be what made it fail.
    pub hints: Vec<String>,
    /// The git commands that it ran.
    pub git_commands: Vec<String>,
}

impl Output {
    /// A success.
    pub fn new(observation: Observation) -> Self {
        Self {
            observation,
            ending: Ending::Succeeded,
            shows_diff: false,
            ran: None,
            images: Vec::new(),
        }
    }

    /// A success whose result is the diff that lands.
    pub fn diff() -> Self {
        Self { shows_diff: true, ..Self::new(Observation::default()) }
    }
}
