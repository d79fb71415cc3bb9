//! Every setting. A field is a flag, its doc comment is the flag's help, and its name is the key.

use std::fmt::Display;
use std::num::NonZeroU64;
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::{Map, Value};
use toprope_types::{
    Api, Backend, Capability, CommandLimits, Dollars, Effort, Level, Limits, SearchEngine, Size,
    Time,
};

/// Declares groups of settings, in which whatever is not given is `None`, false or empty.
macro_rules! groups {
    ($($group:item)*) => {$(
        #[derive(Args, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
        #[serde(default)]
        #[non_exhaustive]
        $group
    )*};
}

groups! {
    /// The flags of `toprope run`, which are also the keys of the config files.
    pub struct Settings {
        /// Which model, and how it is asked.
        #[command(flatten, next_help_heading = "Model")]
        #[serde(flatten)]
        pub model: ModelSettings,
        /// What is approved in advance.
        #[command(flatten)]
        #[serde(flatten)]
        pub approval: ApprovalSettings,
        /// What may be seen and changed.
        #[command(flatten)]
        #[serde(flatten)]
        pub reach: ReachSettings,
        /// What answers `web_search`.
        #[command(flatten, next_help_heading = "Web search")]
        #[serde(flatten)]
        pub search: SearchSettings,
        /// Which commands the model may run.
        #[command(flatten, next_help_heading = "Commands (off by default)")]
        #[serde(flatten)]
        pub commands: CommandSettings,
        /// Where commands run.
        #[command(flatten)]
        #[serde(flatten)]
        pub sandbox: SandboxSettings,
        /// When the task counts as done.
        #[command(flatten, next_help_heading = "Result")]
        #[serde(flatten)]
        pub result: ResultSettings,
        /// What goes to stdout.
        #[command(flatten)]
        #[serde(flatten)]
        pub output: OutputSettings,
        /// The bounds of the run.
        #[command(flatten, next_help_heading = "Run limits (a time is seconds, or has a unit: 500ms, 10m, 2h)")]
        #[serde(flatten)]
        pub run_limits: RunLimitSettings,
        /// The bounds of each command.
        #[command(flatten)]
        #[serde(flatten)]
        pub command_limits: CommandLimitSettings,
        /// What is kept for undo.
        #[command(flatten, next_help_heading = "Undo records")]
        #[serde(flatten)]
        pub undo: UndoSettings,
        /// When an alert is raised, and who hears of it.
        #[command(flatten, next_help_heading = "Alerts")]
        #[serde(flatten)]
        pub alerts: AlertSettings,
        /// Where runs are stored. Its flag belongs to every command.
        #[arg(skip)]
        #[serde(flatten)]
        pub store: StoreSettings,
    }

    /// When an alert is raised, and who hears of it.
    pub struct AlertSettings {
        /// So many violations, or timeouts, in one run raise an alert.
        #[arg(
            long, value_name = "N",
            help = help("So many violations, or timeouts, in one run raise one", Limits::default().alert_after),
        )]
        pub alert_after: Option<NonZeroU64>,
        /// A command that runs on the host and gets each alert as JSON on stdin
        #[arg(long, value_name = "CMD")]
        pub alert_command: Option<String>,
    }

    /// Where runs are stored.
    pub struct StoreSettings {
        /// The database of runs [default: $XDG_STATE_HOME/toprope/state.db]
        #[arg(long, global = true, value_name = "FILE", help_heading = "Every command")]
        pub state_db: Option<PathBuf>,
    }

    /// Which model, and how it is asked.
    pub struct ModelSettings {
        /// The model, or `local` to find or start a local one [default: TOPROPE_MODEL, config, a provider's key, a local server]
        #[arg(long, value_name = "PROVIDER/NAME")]
        pub model: Option<String>,
        /// The model's server
        #[arg(long, value_name = "URL")]
        pub base_url: Option<String>,
        /// The wire format: chat, responses or messages [default: the provider's]
        #[arg(long, value_name = "NAME")]
        pub api: Option<Api>,
        /// How hard it thinks: none, minimal, low, medium, high, xhigh or max [default: the server's]
        #[arg(long, value_name = "EFFORT")]
        pub reasoning_effort: Option<Effort>,
        /// The sampling temperature [default: the server's]
        #[arg(long, value_name = "N", value_parser = temperature)]
        #[serde(deserialize_with = "temperature_key")]
        #[schemars(range(min = 0, max = 2))]
        pub temperature: Option<f64>,
        /// The most tokens in one reply [default: the server's]
        #[arg(long, value_name = "N")]
        pub max_output_tokens: Option<u64>,
        /// More fields for each request, such as '{"top_k": 20}'
        #[arg(long, value_name = "JSON", value_parser = object)]
        pub extra_body: Option<Map<String, Value>>,
        /// How long the server may be silent [default: 900 s]
        #[arg(long, value_name = "TIME")]
        pub model_timeout: Option<Time>,
        /// Be this agent: explorer, reviewer, one in .toprope/agents, or a Markdown file
        #[arg(long, value_name = "NAME|FILE")]
        pub agent: Option<String>,
        /// Use the coding agent, which is the default
        #[arg(long, conflicts_with = "agent")]
        pub coding: bool,
        /// Explore, change nothing, and answer with a plan; resuming the run carries it out
        #[arg(long)]
        pub plan: bool,
        /// A picture that goes with the task: PNG, JPEG, GIF or WebP (repeatable)
        #[arg(long, value_name = "FILE")]
        pub attach: Vec<PathBuf>,
        /// The model's context window, in tokens [default: as the table of models or a local server tells]
        #[arg(long, value_name = "N")]
        pub context_window: Option<u64>,
        /// The most tokens of files to show; 0 shows none [default: a quarter of the window up to 16000, or 4000]
        #[arg(long, value_name = "N")]
        pub context_tokens: Option<u64>,
    }

    /// What is approved in advance. At most one is set, but `approve_tools` may join `approve_caps`.
    #[command(next_help_heading = "Approval (with none: a prompt on a terminal, else a pause)")]
    pub struct ApprovalSettings {
        /// Approve every capability; what needs a person is refused
        #[arg(long, conflicts_with_all = ["read_only", "approve_caps", "approve_tools"])]
        pub auto: bool,
        /// Refuse all but reading
        #[arg(long, conflicts_with_all = ["approve_caps", "approve_tools"])]
        pub read_only: bool,
        /// Approve these, such as fs_write_in_root,process_spawn
        #[arg(long, value_name = "A,B", value_delimiter = ',')]
        pub approve_caps: Vec<Capability>,
        /// Approve the tools that are gated by name and match, such as 'mcp__github__get_*'
        #[arg(long, value_name = "GLOB", value_delimiter = ',')]
        pub approve_tools: Vec<String>,
    }

    /// What may be seen and changed.
    #[command(next_help_heading = "Reach")]
    pub struct ReachSettings {
        /// The tools held: read, write, execute or system [default: write, or what commands need]
        #[arg(long)]
        pub level: Option<Level>,
        /// Let only matching paths change (repeatable)
        #[arg(long, value_name = "GLOB")]
        pub allow_write: Vec<String>,
        /// Let no matching path change (repeatable)
        #[arg(long, value_name = "GLOB")]
        pub protect: Vec<String>,
        /// Stage another folder too; its changes need fs_write_out (repeatable)
        #[arg(long, value_name = "DIR")]
        pub add_dir: Vec<PathBuf>,
        /// Let commands read a hidden path, or one outside the workspace (repeatable)
        #[arg(long, value_name = "PATH")]
        pub expose: Vec<PathBuf>,
        /// Turn off the web tools, and the network for commands
        #[arg(long)]
        pub no_net: bool,
        /// Let commands reach HOST, HOST:PORT, *.DOMAIN or a preset such as @cargo; a host that is named exactly may be internal, for fetch_url too (repeatable)
        #[arg(long, value_name = "HOST")]
        pub allow_host: Vec<String>,
        /// Start no MCP server
        #[arg(long)]
        pub disable_mcp: bool,
        /// Let the model hand no task to another agent
        #[arg(long)]
        pub disable_subagents: bool,
        /// Run the workspace's hooks, and apply all of its toprope.toml; see `toprope trust`
        #[arg(long)]
        pub trust: bool,
    }

    /// What answers `web_search`.
    pub struct SearchSettings {
        /// brave, tavily or searxng [default: the one whose key or URL is set]
        #[arg(long, value_name = "NAME")]
        pub search_engine: Option<SearchEngine>,
        /// Its address [default: the engine's own, or SEARXNG_URL]
        #[arg(long, value_name = "URL")]
        pub search_url: Option<String>,
    }

    /// Which commands the model may run.
    pub struct CommandSettings {
        /// Let the model start this program, with no shell (repeatable)
        #[arg(long, value_name = "BIN")]
        pub allow_command: Vec<String>,
        /// Give the model a shell
        #[arg(long)]
        pub shell: bool,
    }

    /// Where commands run.
    #[command(next_help_heading = "Sandbox")]
    pub struct SandboxSettings {
        /// auto, namespace, landlock, container or none [default: auto]
        #[arg(long, value_name = "NAME")]
        pub sandbox: Option<Backend>,
        /// Let commands run with no isolation, under --sandbox none or where nothing else works
        #[arg(long)]
        pub allow_unsandboxed_shell: bool,
        /// In namespaces, work on a copy of the workspace and not on an overlay
        #[arg(long)]
        pub copy_workspace: bool,
        /// The container's image, which has to be pulled already [default: debian:stable-slim]
        #[arg(long, value_name = "NAME")]
        pub image: Option<String>,
        /// What runs containers [default: podman, else docker]
        #[arg(long, value_name = "BIN")]
        pub container_engine: Option<String>,
    }

    /// When the task counts as done.
    pub struct ResultSettings {
        /// A command that must pass before the task is done; it runs in the sandbox
        #[arg(long, value_name = "CMD")]
        pub verify: Option<String>,
        /// A JSON Schema that the answer must fit
        #[arg(long, value_name = "FILE")]
        pub output_schema: Option<PathBuf>,
        /// What follows the third violation [default: stop]
        #[arg(long, value_name = "WHAT")]
        pub on_incident: Option<OnIncident>,
    }

    /// What goes to stdout.
    #[command(next_help_heading = "Result")]
    pub struct OutputSettings {
        /// The same as --format json
        #[arg(long, conflicts_with = "format")]
        pub json: bool,
        /// What goes to stdout [default: text]
        #[arg(long)]
        pub format: Option<Format>,
    }

    /// The bounds of a run.
    pub struct RunLimitSettings {
        /// Replies of the model.
        #[arg(
            long, visible_alias = "max-turns", value_name = "N",
            help = help("Replies of the model", Limits::default().steps),
        )]
        pub max_steps: Option<u64>,
        /// Tool calls.
        #[arg(long, value_name = "N", help = help("Tool calls", Limits::default().tool_calls))]
        pub max_tool_calls: Option<u64>,
        /// Requests to the model.
        #[arg(
            long, value_name = "N",
            help = help("Requests to the model, retries included", Limits::default().requests),
        )]
        pub max_requests: Option<u64>,
        /// Input and output tokens.
        #[arg(
            long, value_name = "N",
            help = help("Input and output tokens", Limits::default().tokens),
        )]
        pub budget_tokens: Option<u64>,
        /// The cost of the whole run, however often it is resumed; the model's price has to be known [default: none]
        #[arg(long, value_name = "DOLLARS", value_parser = cost, allow_negative_numbers = true)]
        #[serde(deserialize_with = "cost_key")]
        #[schemars(with = "Option<f64>", extend("exclusiveMinimum" = 0))]
        pub max_cost: Option<Dollars>,
        /// Wall time.
        #[arg(
            long, value_name = "TIME",
            help = help("The whole run", Time(Limits::default().time)),
        )]
        pub timeout: Option<Time>,
    }

    /// The bounds of a command.
    #[command(next_help_heading = "Limits of each command")]
    pub struct CommandLimitSettings {
        /// Wall time.
        #[arg(
            long, value_name = "TIME",
            help = help("Wall time", Time(CommandLimits::default().time)),
        )]
        pub command_timeout: Option<Time>,
        /// CPU time.
        #[arg(
            long, value_name = "TIME",
            help = help("CPU time, on all cores together", Time(CommandLimits::default().cpu_time)),
        )]
        pub max_cpu_time: Option<Time>,
        /// Memory.
        #[arg(
            long, value_name = "SIZE",
            help = help("Memory", Size(CommandLimits::default().memory)),
        )]
        pub max_memory: Option<Size>,
        /// Processes at once.
        #[arg(
            long, value_name = "N",
            help = help("Processes at once", CommandLimits::default().processes),
        )]
        pub max_processes: Option<u64>,
        /// Bytes written.
        #[arg(
            long, value_name = "SIZE",
            help = help("Bytes written", Size(CommandLimits::default().staged_bytes)),
        )]
        pub max_staged_bytes: Option<Size>,
        /// Files changed.
        #[arg(
            long, value_name = "N",
            help = help(
                "Files changed, other than build output and dependencies",
                CommandLimits::default().changed_files,
            ),
        )]
        pub max_changed_files: Option<u64>,
    }

    /// What is kept for undo.
    pub struct UndoSettings {
        /// The oldest record.
        #[arg(
            long, value_name = "TIME",
            help = help(
                "Prune those that are older",
                format!("{}d", Limits::default().undo_age.as_secs() / 86400),
            ),
        )]
        pub undo_max_age: Option<Time>,
        /// The size of all records.
        #[arg(
            long, value_name = "SIZE",
            help = help(
                "Prune the oldest while a workspace has more",
                Size(Limits::default().undo_bytes),
            ),
        )]
        pub undo_max_size: Option<Size>,
    }
}

/// What goes to stdout.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Format {
    /// The answer
    #[default]
    Text,
    /// One object
    Json,
    /// An event a line, and then that object
    StreamJson,
}

/// What follows the third destructive command or path violation of a run.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum OnIncident {
    /// The run stops, and its undo is offered
    #[default]
    Stop,
    /// The run stops, and is taken back
    Revert,
}

impl ModelSettings {
    /// Sets the model. An address and its format stay only with their provider.
    pub fn choose(&mut self, model: &str) {
        if self.model.as_ref().is_some_and(|old| old.split('/').next() != model.split('/').next()) {
            (self.base_url, self.api) = (None, None);
        }
        self.model = Some(model.to_owned());
    }
}

impl OutputSettings {
    /// The format that these come to.
    pub fn format(&self) -> Format {
        if self.json { Format::Json } else { self.format.unwrap_or_default() }
    }
}

fn help(text: &str, default: impl Display) -> String {
    format!("{text} [default: {default}]")
}

fn temperature(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|value| (0.0..=2.0).contains(value)).ok_or("give a number from 0 to 2")
}

fn cost(text: &str) -> Result<Dollars, &'static str> {
    let dollars = text.parse().ok().filter(|dollars| *dollars > Dollars::default());
    dollars.ok_or("give a number of dollars above zero, such as 2.50")
}

fn temperature_key<'de, D: Deserializer<'de>>(key: D) -> Result<Option<f64>, D::Error> {
    number_key(key, temperature)
}

fn cost_key<'de, D: Deserializer<'de>>(key: D) -> Result<Option<Dollars>, D::Error> {
    number_key(key, cost)
}

/// A key's number, which has to pass as its flag's text does.
fn number_key<'de, D: Deserializer<'de>, T>(
    key: D,
    parse: fn(&str) -> Result<T, &'static str>,
) -> Result<Option<T>, D::Error> {
    let number = Option::<f64>::deserialize(key)?;
    number.map(|number| parse(&number.to_string())).transpose().map_err(de::Error::custom)
}

fn object(text: &str) -> Result<Map<String, Value>, String> {
    serde_json::from_str(text).map_err(|error| format!("give a JSON object ({error})"))
}
