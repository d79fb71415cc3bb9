//! The commands and their flags.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, ValueEnum};
use serde_json::{Map, Value};
use toprope_agent_core::{Approval, Choice, Limits, Options};
use toprope_types::{Capability, Level};

/// A coding agent whose every action is a transaction: staged, judged, then landed whole or dropped.
#[derive(Debug, Parser)]
#[command(name = "toprope", version)]
pub(crate) struct Cli {
    /// The workspace
    #[arg(long, global = true, value_name = "DIR", default_value = ".")]
    pub(crate) root: PathBuf,
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Work on one task; the answer goes to stdout and progress to stderr
    #[command(
        after_help = "Example:\n  toprope run --auto --verify 'cargo test' 'Fix the failing test'"
    )]
    Run(RunFlags),
}

#[derive(Debug, Args)]
pub(crate) struct RunFlags {
    /// What to do; `-` or none reads it from a piped stdin
    pub(crate) task: Option<String>,
    #[command(flatten, next_help_heading = "Model")]
    pub(crate) model: ModelFlags,
    #[command(
        flatten,
        next_help_heading = "Approval (with none: a prompt on a terminal, else a pause)"
    )]
    approval: ApprovalFlags,
    #[command(flatten, next_help_heading = "Reach")]
    pub(crate) reach: ReachFlags,
    #[command(flatten, next_help_heading = "Result")]
    pub(crate) result: ResultFlags,
    #[command(
        flatten,
        next_help_heading = "Limits (a time is seconds, or has a unit: 500ms, 10m, 2h)"
    )]
    limits: LimitFlags,
}

#[derive(Debug, Args)]
pub(crate) struct ModelFlags {
    /// The model [default: TOPROPE_MODEL, config, a provider's key, a local server]
    #[arg(long, value_name = "PROVIDER/NAME")]
    pub(crate) model: Option<String>,
    /// The model's server
    #[arg(long, value_name = "URL")]
    pub(crate) base_url: Option<String>,
    /// The wire format
    #[arg(long, value_parser = ["chat"], default_value = "chat")]
    api: String,
    /// The sampling temperature [default: the server's]
    #[arg(long, value_name = "N", value_parser = temperature)]
    temperature: Option<f64>,
    /// The most tokens in one reply [default: the server's]
    #[arg(long, value_name = "N")]
    max_output_tokens: Option<u64>,
    /// More fields for each request, such as '{"top_k": 20}'
    #[arg(long, value_name = "JSON", value_parser = object)]
    extra_body: Option<Map<String, Value>>,
    /// How long the server may be silent
    #[arg(long, value_name = "TIME", value_parser = time, default_value = seconds(Choice::default().silence))]
    model_timeout: Duration,
    /// Use the coding agent, which is the default
    #[arg(long)]
    coding: bool,
    /// The most tokens of files in the first prompt
    #[arg(long, value_name = "N", default_value_t = Options::default().context_tokens)]
    context_tokens: u64,
}

#[derive(Debug, Args)]
#[group(multiple = false)]
struct ApprovalFlags {
    /// Approve every capability; what needs a person is refused
    #[arg(long)]
    auto: bool,
    /// Refuse all but reading
    #[arg(long)]
    read_only: bool,
    /// Approve these, such as fs_write_in_root,process_spawn
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    approve_caps: Vec<Capability>,
}

#[derive(Debug, Args)]
pub(crate) struct ReachFlags {
    /// The tools held: read, write, execute or system [default: write; execute with --shell]
    #[arg(long)]
    level: Option<Level>,
    /// Let only matching paths change (repeatable)
    #[arg(long, value_name = "GLOB")]
    allow_write: Vec<String>,
    /// Let no matching path change (repeatable)
    #[arg(long, value_name = "GLOB")]
    protect: Vec<String>,
    /// Use the model and address in the workspace's toprope.toml
    #[arg(long)]
    pub(crate) trust: bool,
    /// Give the model a sandboxed shell
    #[arg(long)]
    shell: bool,
    /// The sandbox for commands
    #[arg(long, value_parser = ["auto", "namespace"], default_value = "auto")]
    sandbox: String,
}

#[derive(Debug, Args)]
pub(crate) struct ResultFlags {
    /// A command that must pass before the task is done; it runs in the sandbox
    #[arg(long, value_name = "CMD")]
    verify: Option<String>,
    /// A JSON Schema that the answer must fit
    #[arg(long, value_name = "FILE")]
    pub(crate) output_schema: Option<PathBuf>,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// What goes to stdout [default: text]
    #[arg(long)]
    format: Option<Format>,
}

#[derive(Debug, Args)]
struct LimitFlags {
    /// Replies of the model
    #[arg(long, visible_alias = "max-turns", value_name = "N", default_value_t = Limits::default().steps)]
    max_steps: u64,
    /// Tool calls
    #[arg(long, value_name = "N", default_value_t = Limits::default().tool_calls)]
    max_tool_calls: u64,
    /// Requests to the model, retries included
    #[arg(long, value_name = "N", default_value_t = Limits::default().requests)]
    max_requests: u64,
    /// Input and output tokens
    #[arg(long, value_name = "N", default_value_t = Limits::default().tokens)]
    budget_tokens: u64,
    /// The whole run
    #[arg(long, value_name = "TIME", value_parser = time, default_value = seconds(Limits::default().time))]
    timeout: Duration,
    /// Each command
    #[arg(long, value_name = "TIME", value_parser = time, default_value = seconds(Limits::default().command_time))]
    command_timeout: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(crate) enum Format {
    Text,
    Json,
    StreamJson,
}

impl Format {
    /// The format that flags which do not parse were asking for.
    pub(crate) fn guess(arguments: &[OsString]) -> Self {
        let words: Vec<_> = arguments
            .iter()
            .filter_map(|word| word.to_str())
            .flat_map(|word| word.splitn(2, '='))
            .collect();
        let named = words
            .windows(2)
            .find(|pair| pair[0] == "--format")
            .and_then(|pair| Self::from_str(pair[1], false).ok());
        if words.contains(&"--json") { Self::Json } else { named.unwrap_or(Self::Text) }
    }
}

impl RunFlags {
    pub(crate) fn format(&self) -> Format {
        if self.result.json { Format::Json } else { self.result.format.unwrap_or(Format::Text) }
    }

    /// The choice of model, but for its name and address, which settings may give too.
    pub(crate) fn choice(&self) -> Choice {
        let mut choice = Choice::default();
        choice.temperature = self.model.temperature;
        choice.max_output_tokens = self.model.max_output_tokens;
        choice.extra_body = self.model.extra_body.clone().unwrap_or_default();
        choice.silence = self.model.model_timeout;
        choice
    }

    /// The options, but for the output schema, which is in a file.
    pub(crate) fn options(&self) -> Options {
        let mut options = Options::default();
        options.approval = match &self.approval {
            ApprovalFlags { auto: true, .. } => Approval::Auto,
            ApprovalFlags { read_only: true, .. } => Approval::ReadOnly,
            ApprovalFlags { approve_caps, .. } => Approval::Only(approve_caps.clone()),
        };
        options.level = self.reach.level;
        options.shell = self.reach.shell;
        options.allow_write.clone_from(&self.reach.allow_write);
        options.protect.clone_from(&self.reach.protect);
        options.verify.clone_from(&self.result.verify);
        options.context_tokens = self.model.context_tokens;
        options.limits.steps = self.limits.max_steps;
        options.limits.tool_calls = self.limits.max_tool_calls;
        options.limits.requests = self.limits.max_requests;
        options.limits.tokens = self.limits.budget_tokens;
        options.limits.time = self.limits.timeout;
        options.limits.command_time = self.limits.command_timeout;
        options
    }
}

fn seconds(time: Duration) -> String {
    time.as_secs().to_string()
}

fn time(text: &str) -> Result<Duration, &'static str> {
    const UNITS: [(&str, f64); 5] =
        [("ms", 0.001), ("s", 1.0), ("m", 60.0), ("h", 3600.0), ("", 1.0)];
    let seconds = UNITS.iter().find_map(|(unit, scale)| {
        Some(text.strip_suffix(unit)?.trim().parse::<f64>().ok()? * scale)
    });
    let time = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    time.filter(|time| !time.is_zero())
        .ok_or("give a time above zero, such as 90, 500ms, 10m or 2h")
}

fn temperature(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|value| (0.0..=2.0).contains(value)).ok_or("give a number from 0 to 2")
}

fn object(text: &str) -> Result<Map<String, Value>, String> {
    serde_json::from_str(text).map_err(|error| format!("give a JSON object ({error})"))
}
