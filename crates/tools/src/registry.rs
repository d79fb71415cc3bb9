//! The tools of a run, and the first step of every call.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::pin::Pin;
use std::sync::Arc;

use serde_json::Value;
use toprope_sandbox::View;
use toprope_types::{Capability, Level, Reason, Rules, ToolCall, ToolSpec, excerpt};

use crate::files::{FileEdit, FileList, FileRead, FileSearch, FileWrite};
use crate::guard::Guard;
use crate::patch::ApplyPatch;
use crate::tool::WRITES;
use crate::{Context, Error, Intent, Output, Tool, arguments};

const UNDECLARED: &str = "The tool does not say what it does. Only its writes to the stage are \
    judged and can be undone.";

/// Tools by name, and the level that the run holds.
#[derive(Clone)]
pub struct Registry {
    level: Level,
    tools: Vec<Arc<Registered>>,
    guard: Arc<Guard>,
}

struct Registered {
    spec: ToolSpec,
    /// With the arguments and the bounds that `spec` leaves out.
    schema: Value,
    level: Level,
    capabilities: Vec<Capability>,
    bind: Box<Bind>,
}

type Bind = dyn Fn(Value) -> serde_json::Result<Box<dyn Bound>> + Send + Sync;

/// A call whose tool is known and held, and whose arguments fit. Only [`Registry::admit`] makes one.
pub struct Admitted {
    call: Box<dyn Bound>,
    /// Set for a tool of a level that runs commands.
    guard: Option<Arc<Guard>>,
}

type Running<'a> = Pin<Box<dyn Future<Output = Result<Output, Error>> + Send + 'a>>;

/// A tool with its arguments, their types erased.
trait Bound: Send + Sync {
    fn intent(&self, view: &View) -> Result<Intent, Error>;
    fn is_concurrent(&self) -> bool;
    fn run(self: Box<Self>, context: Context<'_>) -> Running<'_>;
}

impl<T: Tool> Bound for (Arc<T>, T::Args) {
    fn intent(&self, view: &View) -> Result<Intent, Error> {
        let (tool, declared) = (&self.0, self.0.capabilities());
        let mut intent = tool.intent(&self.1, view)?;
        let is_undeclared =
            |one: &&Capability| **one != Capability::FsRead && !declared.contains(one);
        if declared.is_empty() {
            intent.caveat.get_or_insert_with(|| UNDECLARED.to_owned());
        } else if let Some(needed) = intent.capabilities.iter().find(is_undeclared) {
            return Err(undeclared(tool.name(), *needed));
        }
        Ok(intent)
    }

    fn is_concurrent(&self) -> bool {
        self.0.is_concurrent()
    }

    fn run(self: Box<Self>, context: Context<'_>) -> Running<'_> {
        Box::pin(async move { self.0.run(self.1, context).await })
    }
}

fn undeclared(tool: &str, needed: Capability) -> Error {
    let message = format!("{tool} needs {needed}, which it has not declared. Work without it.");
    Error::refused(Reason::PermissionDenied, "undeclared", message)
}

impl Registry {
    /// No tools yet, for a run that holds `level`.
    pub fn new(level: Level) -> Self {
        Self { level, tools: Vec::new(), guard: Arc::default() }
    }

    /// Fits the registry's own check of commands to the user's home and the verdicts that they set.
    pub fn guarding(self, home: Option<PathBuf>, rules: &Rules) -> Self {
        Self { guard: Arc::new(Guard { home, rules: rules.clone() }), ..self }
    }

    /// Adds `file_read`, `file_list`, `file_search`, `file_write`, `file_edit` and `apply_patch`.
    pub fn with_file_tools(self) -> Self {
        self.with(FileRead)
            .with(FileList)
            .with(FileSearch)
            .with(FileWrite)
            .with(FileEdit)
            .with(ApplyPatch)
    }

    /// Adds a tool, in place of any of the same name.
    pub fn with<T: Tool>(mut self, tool: T) -> Self {
        let (schema, capabilities) = (tool.schema(), tool.capabilities().to_vec());
        let offered = arguments::offered(&schema, tool.unoffered());
        let spec = ToolSpec::new(tool.name(), tool.description(), offered);
        let (level, tool) = (tool.level(), Arc::new(tool));
        let bind = move |json| {
            Ok(Box::new((Arc::clone(&tool), serde_json::from_value::<T::Args>(json)?))
                as Box<dyn Bound>)
        };
        self = self.without(&spec.name);
        self.tools
            .push(Registered { spec, schema, level, capabilities, bind: Box::new(bind) }.into());
        self
    }

    /// Adds the tools of `other`, in place of any of the same names.
    pub fn and(mut self, other: &Self) -> Self {
        self.tools.retain(|tool| other.find(&tool.spec.name).is_none());
        self.tools.extend(other.tools.iter().cloned());
        self
    }

    /// The same level and checks, with the tools of `other` in place of its own.
    pub fn holding(&self, other: &Self) -> Self {
        Self { level: self.level, tools: other.tools.clone(), guard: Arc::clone(&self.guard) }
    }

    /// Keeps only the tools whose names are `wanted`.
    pub fn only(mut self, wanted: impl Fn(&str) -> bool) -> Self {
        self.tools.retain(|tool| wanted(&tool.spec.name));
        self
    }

    /// Takes out the tool `name`.
    pub fn without(self, name: &str) -> Self {
        self.only(|other| other != name)
    }

    fn find(&self, name: &str) -> Option<&Registered> {
        self.tools.iter().map(Arc::as_ref).find(|tool| tool.spec.name == name)
    }

    /// The name, the level and the capabilities of each tool, whether the run holds it or not.
    pub fn declarations(&self) -> impl Iterator<Item = (&str, Level, &[Capability])> {
        self.tools.iter().map(|tool| (tool.spec.name.as_str(), tool.level, &tool.capabilities[..]))
    }

    /// Refuses changes that have these `needs`, unless the tool `name` is one that may make them.
    pub fn check_writes(&self, name: &str, needs: &[Capability]) -> Result<(), Error> {
        let tool = self.find(name).filter(|tool| tool.level >= Level::Write);
        let declared =
            tool.map(|it| if it.capabilities.is_empty() { WRITES } else { &it.capabilities });
        let missing = needs.iter().find(|one| !declared.unwrap_or_default().contains(one));
        missing.map_or(Ok(()), |needed| Err(undeclared(name, *needed)))
    }

    /// The level that the run holds.
    pub fn level(&self) -> Level {
        self.level
    }

    /// Changes that, as a grant does.
    pub fn set_level(&mut self, level: Level) {
        self.level = level;
    }

    /// The level that the tool `name` needs, whether the run holds it or not.
    pub fn level_of(&self, name: &str) -> Option<Level> {
        self.find(name).map(|tool| tool.level)
    }

    /// For each level above the run's that has tools, a sentence that names them.
    pub fn lacking(&self) -> impl Iterator<Item = String> {
        Level::System.included().into_iter().filter(|level| *level > self.level).filter_map(
            |level| {
                let tools = self.tools.iter().filter(|tool| tool.level == level);
                let names = Vec::from_iter(tools.map(|tool| tool.spec.name.as_str()));
                (!names.is_empty())
                    .then(|| format!("The level {level} gives {}.", names.join(", ")))
            },
        )
    }

    /// The tools that the run holds.
    pub fn specs(&self) -> impl Iterator<Item = &ToolSpec> {
        self.tools.iter().filter(|tool| tool.level <= self.level).map(|tool| &tool.spec)
    }

    /// Checks the tool's name, then its level, then the arguments against its schema.
    pub fn admit(&self, call: &ToolCall) -> Result<Admitted, Error> {
        let name = excerpt(&call.name, 64);
        let Some(tool) = self.find(&call.name) else {
            // A run that only reads starts no server, so it cannot know their tools.
            if name.starts_with("mcp__") && self.level < Level::Write {
                let message = format!("{name:?} is an MCP tool, and this run only reads.");
                return Err(Error::refused(Reason::PermissionDenied, "level", message));
            }
            let known: Vec<_> = self.specs().map(|spec| spec.name.as_str()).collect();
            let problem = match &*name {
                "" => r#"The call cannot be read. Write it as {"name": NAME, "arguments": {…}}"#
                    .to_owned(),
                _ => format!("There is no tool {name:?}"),
            };
            let message = format!("{problem}. Call one of: {}.", known.join(", "));
            return Err(Error::refused(Reason::ToolNotFound, "tool_name", message));
        };
        if tool.level > self.level {
            let message = format!(
                "{name} needs the level {}, and this run holds {}.",
                tool.level, self.level
            );
            return Err(Error::refused(Reason::PermissionDenied, "level", message));
        }
        // The type of its arguments is the tool's own code too.
        let bind = |json| match catch_unwind(AssertUnwindSafe(|| (tool.bind)(json))) {
            Ok(bound) => bound.map_err(|error| error.to_string()),
            Err(_) => Err("the tool panicked over them".to_owned()),
        };
        let bound = arguments::check(&call.arguments, &tool.schema).and_then(bind);
        let guard = (tool.level >= Level::Execute).then(|| Arc::clone(&self.guard));
        bound.map(|call| Admitted { call, guard }).map_err(|problem| {
            let names =
                tool.spec.schema["properties"].as_object().into_iter().flat_map(|all| all.keys());
            let names: Vec<_> = names.map(String::as_str).collect();
            let message =
                format!("The arguments do not fit: {problem}. {name} takes: {}.", names.join(", "));
            Error::refused(Reason::InvalidArguments, "schema", message)
        })
    }
}

impl Admitted {
    /// What the call is about to do.
    pub fn intent(&self, view: &View) -> Result<Intent, Error> {
        self.call.intent(view)
    }

    /// See [`Tool::is_concurrent`].
    pub fn is_concurrent(&self) -> bool {
        self.call.is_concurrent()
    }

    /// Runs the tool, unless its command is plainly destructive.
    pub async fn run(self, context: Context<'_>) -> Result<Output, Error> {
        let view = context.stage.view();
        if let Some(guard) = &self.guard
            && let Some(command) = self.intent(view)?.command
        {
            guard.check(&command, view)?;
        }
        self.call.run(context).await
    }
}

impl fmt::Debug for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.specs().map(|spec| &spec.name)).finish()
    }
}

impl fmt::Debug for Admitted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Admitted")
    }
}
