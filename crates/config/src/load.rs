//! Puts the sources together: flags, `TOPROPE_MODEL`, the workspace's file and the user's.

use std::collections::BTreeMap;
use std::mem::take;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use toprope_types::{
    Catalog, CommandRules, Digest, Environment, Limits, McpServer, Rules, excerpt,
};

use crate::agents::{self, Shelf};
use crate::hooks::Found;
use crate::layer::{Keys, Layer, typed};
use crate::mcp::Listed;
use crate::remember::{Digests, Origin};
use crate::{
    Agents, CommandLimitSettings, Error, Hooks, PolicyTest, Settings, Standing, config_dir, trust,
};

pub(crate) const WORKSPACE_FILE: &str = "toprope.toml";

/// How the name of a model's file ends.
const WEIGHTS: &str = ".gguf";

/// The settings that hold for a workspace.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Config {
    /// Those that were given as flags.
    pub flags: Settings,
    /// Each from the highest source that gives it.
    pub settings: Settings,
    /// Whether a file sets `shell` to false, which holds where it would be on unasked.
    pub declines_shell: bool,
    /// The limits that those come to, with `[shell.limits]`.
    pub limits: Limits,
    /// `allow_command` with `[shell.rules]`.
    pub command_rules: CommandRules,
    /// `[rules]`.
    pub rules: Rules,
    /// An untrusted folder's `allow_write`, which holds as well as that of the user's file.
    pub narrow_write: Vec<String>,
    /// `[[policy.test]]`.
    pub policy_tests: Vec<PolicyTest>,
    /// `[providers]` and `[models]`.
    pub catalog: Catalog,
    /// The highest source that names a model, in words.
    pub model_source: Option<&'static str>,
    /// The user's hooks and the workspace's.
    pub hooks: Hooks,
    /// The user's MCP servers, and over them the workspace's if it is trusted. None with `disable_mcp`.
    pub mcp_servers: BTreeMap<String, McpServer>,
    /// The agent that was chosen, and those that it can hand tasks to.
    pub agents: Agents,
    /// What the files hold that was not applied.
    pub warnings: Vec<String>,
    pub(crate) origin: Origin,
}

impl Config {
    /// `flags`, with no file and no variable.
    pub fn of_flags(flags: &Settings) -> Self {
        let mut command_rules = CommandRules::default();
        command_rules.allowed.extend(flags.commands.allow_command.iter().cloned());
        let (rules, narrow_write, hooks, warnings) = Default::default();
        Self {
            flags: flags.clone(),
            origin: Origin::default(),
            settings: flags.clone(),
            declines_shell: false,
            limits: flags.limits(),
            rules,
            policy_tests: Vec::new(),
            catalog: Catalog::default(),
            model_source: None,
            mcp_servers: BTreeMap::new(),
            command_rules,
            narrow_write,
            hooks,
            agents: Agents::default(),
            warnings,
        }
    }

    /// `flags` beat `toprope.toml` in `root`, which beats the user's `config.toml`. Unless the flags
    /// or the user's file say `trust`, or a [`Trust`](crate::Trust) holds, the workspace's file can only
    /// tighten, and its hooks and MCP servers are skipped.
    pub fn load(environment: &Environment, root: &Path, flags: &Settings) -> Result<Self, Error> {
        Self::load_with(environment, root, flags, true)
    }

    /// The same for a workspace that is not trusted, whatever flags, files and records say.
    pub fn load_untrusted(
        environment: &Environment,
        root: &Path,
        flags: &Settings,
    ) -> Result<Self, Error> {
        Self::load_with(environment, root, flags, false)
    }

    fn load_with(
        environment: &Environment,
        root: &Path,
        flags: &Settings,
        may_trust: bool,
    ) -> Result<Self, Error> {
        let read = |path: PathBuf| {
            Layer::of_file(&path).map(|layer| with_whole_paths(layer, root, environment))
        };
        let folder = config_dir(environment);
        let user = folder.as_ref().map(|folder| read(folder.join("config.toml")));
        let (mut all, mut workspace) =
            (user.transpose()?.unwrap_or_default(), read(root.join(WORKSPACE_FILE))?);

        // Whether the folder is trusted decides which hooks and servers run.
        let real = crate::real_path(root);
        let mut of_workspace = Found::of_workspace(environment, &real, &workspace);
        let standing = match flags.reach.trust || typed::<Settings>(&all.keys).reach.trust {
            _ if !may_trust => Standing::Untrusted,
            true => Standing::Trusted,
            false => trust::record::standing(environment, &real, &of_workspace),
        };
        let is_trusted = standing == Standing::Trusted;
        let trusted = flags.reach.trust.then(|| trust::record::digest(&real, &of_workspace));
        let of_flags = Found::of_flags(environment, &real, &flags.alerts);
        let mut of_user = Found::of_user(environment, &real, &all);
        let (mut mcp, mut untrusted) = (take(&mut of_user.mcp), take(&mut of_workspace.mcp));
        if is_trusted {
            mcp.apply(take(&mut untrusted));
        }
        let mut hooks = Hooks::new([of_user, of_workspace, of_flags], is_trusted)?;

        // A run that is resumed tells by these whether its files have changed.
        let commands = Vec::from_iter(hooks.active.iter().map(|hook| (hook.event, hook.command())));
        let files = Some(Digest::of_json(json!([all.digest, workspace.digest, commands])));
        let folder = folder.and_then(|folder| folder.into_os_string().into_string().ok());
        let origin = Origin { folder, digest: Digests { files, trusted }, address: None };

        // Each source goes over those before it. An untrusted folder's lists replace none of the
        // user's, so they are set aside, to hold as well.
        let (mut skipped, mut narrow_write, mut narrowing) =
            (Vec::new(), Vec::new(), BTreeMap::new());
        if !is_trusted {
            skipped = trust::keep_what_tightens(&mut workspace, &all);
            let allow_write = Keys::from_iter(
                workspace
                    .keys
                    .remove_entry("allow_write")
                    .filter(|_| flags.reach.allow_write.is_empty()),
            );
            narrow_write = typed::<Settings>(&allow_write).reach.allow_write;
            narrowing = take(&mut workspace.rules);
        }
        let model =
            environment.get("TOPROPE_MODEL").map(|model| ("model".to_owned(), model.into()));
        let mut model_source = all.keys.contains_key("model").then_some("your config.toml");
        let mut apply = |all: &mut Layer, source, layer: Layer| {
            model_source = layer.keys.contains_key("model").then_some(source).or(model_source);
            all.apply(layer);
        };
        apply(&mut all, WORKSPACE_FILE, workspace);
        apply(
            &mut all,
            "TOPROPE_MODEL",
            Layer { keys: model.into_iter().collect(), ..Layer::default() },
        );

        let in_files =
            all.keys.get("agent").and_then(Value::as_str).filter(|_| !flags.model.coding);
        let (wanted, mut left_out) = (flags.model.agent.as_deref().or(in_files), Vec::new());
        let shelf = Shelf::of(environment, &real, is_trusted);
        let (agents, of_agent) = shelf.choose(wanted, &all, &mut skipped, &mut left_out)?;
        // No run may change what a later one will be.
        hooks.files.extend(agents.files().filter(|file| !file.starts_with(real.join(".toprope"))));
        apply(&mut all, "the agent's definition", of_agent);
        apply(&mut all, "--model", Layer::of_flags(flags)?);

        let mut settings: Settings = typed(&all.keys);
        // With an address, the name is the server's own.
        if let Some(model) =
            settings.model.model.as_mut().filter(|_| settings.model.base_url.is_none())
        {
            find_weights(model, Path::new("."), environment);
        }
        let mut limits = settings.limits();
        let by_program = all.limits.iter().map(|(program, keys)| {
            (
                program.clone(),
                flags.command_limits.over(typed::<CommandLimitSettings>(keys).over(limits.command)),
            )
        });
        limits.by_program = by_program.collect();

        let mut command_rules = CommandRules::default();
        command_rules.allowed =
            settings.commands.allow_command.iter().chain(all.rules.keys()).cloned().collect();
        let unused = narrowing.keys().filter(|program| !command_rules.allowed.contains(*program));
        skipped.extend(unused.map(|program| format!("shell.rules.{program}")));
        command_rules.rules = all.rules.into_iter().chain(narrowing).collect();

        if settings.reach.disable_mcp {
            (mcp, untrusted) = Default::default();
        }
        let warning = distrust(&standing, &skipped, &hooks, &untrusted);
        let warnings = warning.into_iter().chain(hooks.left_out.iter().cloned());
        Ok(Self {
            flags: flags.clone(),
            origin,
            settings,
            declines_shell: all.keys.get("shell") == Some(&Value::Bool(false)),
            limits,
            rules: all.policy_rules,
            policy_tests: all.tests,
            catalog: all.catalog,
            model_source,
            command_rules,
            narrow_write,
            warnings: warnings.chain(mcp.warnings).chain(left_out).collect(),
            mcp_servers: mcp.servers,
            hooks,
            agents,
        })
    }
}

/// The warning that names what was skipped for want of trust.
fn distrust(standing: &Standing, keys: &[String], hooks: &Hooks, mcp: &Listed) -> Option<String> {
    let hooks = hooks.untrusted.iter().map(|hook| format!("the {} hook {}", hook.event, hook.name));
    let servers = mcp.written.keys().map(|name| format!("the MCP server {name}"));
    let keys = keys.iter().map(|key| format!("`{key}`"));
    let names: Vec<_> = keys.chain(hooks).chain(servers).collect();
    let names = excerpt(&names.join(", "), 1000).into_owned();
    let programs = if mcp.written.is_empty() { "hooks" } else { "hooks and servers" };
    let effect = format!("its {WORKSPACE_FILE} can only tighten and its {programs} do not run");
    match standing {
        Standing::Lapsed { cause } => Some(format!(
            "The trust in this folder has lapsed, as {cause}. So {effect}. {}Review the change, \
             then run `toprope trust` again.",
            if names.is_empty() { names } else { format!("Skipped: {names}. ") }
        )),
        _ if names.is_empty() => None,
        _ => Some(format!(
            "This folder is not trusted, so {effect}. Skipped: {names}. Run `toprope trust`, or \
             pass --trust."
        )),
    }
}

/// In a file, `~` is the home folder and a relative path starts at the workspace root.
fn with_whole_paths(mut layer: Layer, root: &Path, environment: &Environment) -> Layer {
    let root = crate::absolute(root);
    let paths = layer.keys.iter_mut().filter(|(key, _)| {
        ["add_dir", "attach", "expose", "output_schema", "state_db"].contains(&key.as_str())
    });
    for value in paths.flat_map(|(_, value)| {
        if let Value::Array(all) = value { &mut all[..] } else { std::slice::from_mut(value) }
    }) {
        *value = whole(value.as_str().unwrap_or_default(), &root, environment).into();
    }
    if !layer.keys.contains_key("base_url")
        && let Some(Value::String(model)) = layer.keys.get_mut("model")
    {
        find_weights(model, &root, environment);
    }
    if let Some(Value::String(agent)) = layer.keys.get_mut("agent")
        && agents::is_file(agent)
    {
        *agent = whole(agent, &root, environment);
    }
    let local = layer.catalog.providers.get_mut("local").and_then(|row| row.default_model.as_mut());
    if let Some(file) = local.filter(|name| name.ends_with(WEIGHTS)) {
        *file = whole(file, &root, environment);
    }
    layer
}

/// Makes the path in `local/PATH.gguf` whole.
fn find_weights(model: &mut String, start: &Path, environment: &Environment) {
    if let Some(file) = model.strip_prefix("local/").filter(|name| name.ends_with(WEIGHTS)) {
        *model = format!("local/{}", whole(file, &crate::absolute(start), environment));
    }
}

fn whole(written: &str, start: &Path, environment: &Environment) -> String {
    let in_home = Path::new(written).strip_prefix("~").ok().zip(environment.home());
    let path = in_home.map_or_else(|| start.join(written), |(rest, home)| home.join(rest));
    path.to_string_lossy().into()
}
