//! The sources of settings, read from real files.
#![allow(clippy::unwrap_used, clippy::disallowed_methods, reason = "tests set up real files")]

use std::fs;

use clap::{CommandFactory, Parser};
use toprope_config::{Config, Error, Settings};
use toprope_types::Environment;

#[derive(Parser)]
struct Cli {
    #[command(flatten)]
    settings: Settings,
}

fn load(user: &str, workspace: impl AsRef<[u8]>, flags: &str) -> Result<Config, Error> {
    let top = tempfile::tempdir().unwrap();
    fs::create_dir(top.path().join("toprope")).unwrap();
    fs::write(top.path().join("toprope/config.toml"), user).unwrap();
    fs::write(top.path().join("toprope.toml"), workspace).unwrap();
    let environment = Environment::from_iter([
        ("XDG_CONFIG_HOME", top.path().to_str().unwrap()),
        ("HOME", "/home/dev"),
    ]);
    Config::load(
        &environment,
        top.path(),
        &Cli::parse_from(["run"].into_iter().chain(flags.split_whitespace())).settings,
    )
}

#[test]
fn each_flag_has_a_key_of_its_name() {
    let keys = serde_json::to_value(Settings::default()).unwrap();
    let flags: Vec<_> = Cli::command()
        .get_arguments()
        .map(|flag| flag.get_long().unwrap().replace('-', "_"))
        .collect();
    assert_eq!(flags, keys.as_object().unwrap().keys().cloned().collect::<Vec<_>>());
}

#[test]
fn flags_beat_the_workspace_which_beats_the_user() {
    let user = "auto = true\nmax_steps = 1\nmax_requests = 1\nmax_memory = '1G'\nprotect = 'a'\nallow_write = ['x']";
    let workspace = "max_turns = 2\nmax_requests = 2\ntimeout = 90\nprotect = ['b']\nallow_write = ['y']\nexpose = ['~/sdk']";
    let Config { settings, limits, warnings, .. } =
        load(user, workspace, "--trust --read-only --max-requests 3 --protect c").unwrap();
    assert_eq!(
        (limits.steps, limits.requests, limits.time.as_secs(), limits.command.memory),
        (2, 3, 90, 1 << 30)
    );
    assert_eq!((settings.approval.auto, settings.approval.read_only), (false, true));
    assert_eq!(
        (settings.reach.protect.concat(), settings.reach.allow_write.concat()),
        ("abc".into(), "y".into())
    );
    assert_eq!((settings.reach.expose, warnings.len()), (vec!["/home/dev/sdk".into()], 0));
}

#[test]
fn an_untrusted_folder_can_only_tighten() {
    let user = "approve_caps = ['process_spawn']\nshell = true\nallow_command = ['git', 'ls']\nmax_steps = 50\nlevel = 'execute'";
    let base = load(user, "", "").unwrap();
    for (line, tightens) in [
        ("read_only = true", true),
        ("shell = false", true),
        ("[shell]\nenabled = false", true),
        ("protect = ['tests']", true),
        ("max_steps = 49", true),
        ("max_memory = '1G'", true),
        ("level = 'write'", true),
        ("approve_caps = []", true),
        ("allow_command = ['ls']", true),
        ("sandbox = 'namespace'", true),
        ("auto = true", false),
        ("trust = true", false),
        ("approve_caps = ['env_read']", false),
        ("allow_command = ['sh']", false),
        ("max_steps = 51", false),
        ("max_memory = '5G'", false),
        ("level = 'system'", false),
        ("sandbox = 'landlock'", false),
        ("allow_unsandboxed_shell = true", false),
        ("container_engine = 'sh'", false),
        ("add_dir = ['..']", false),
        ("expose = ['.env']", false),
        ("verify = 'make'", false),
        ("base_url = 'http://127.0.0.1:1'", false),
        ("undo_max_age = 1", false),
        ("[shell.rules.sh]", false),
        ("[shell.limits.cargo]\nmax_memory = '5G'", false),
    ] {
        let config = load(user, line, "").unwrap();
        assert_eq!(
            (config.settings != base.settings, config.warnings.is_empty()),
            (tightens, tightens),
            "{line}"
        );
        assert!(config.command_rules.allowed.is_subset(&base.command_rules.allowed));
        assert_eq!(
            config.limits.of_command(["cargo"]).min(base.limits.command),
            config.limits.of_command(["cargo"])
        );
        assert!(load(user, line, "--trust").unwrap().warnings.is_empty());
    }
}

#[test]
fn an_untrusted_folders_lists_hold_as_well_as_the_users() {
    let workspace = "allow_write = ['**']\n[shell.rules.git]\nmax_args = 9\n[shell.limits.cargo]\ncommand_timeout = '1m'";
    let config =
        load("allow_write = ['src']\n[shell.rules.git]\nmax_args = 1", workspace, "").unwrap();
    assert_eq!([config.settings.reach.allow_write, config.narrow_write], [["src"], ["**"]]);
    assert_eq!(
        config.command_rules.rules.iter().map(|(_, rule)| rule.max_args).collect::<Vec<_>>(),
        [Some(1), Some(9)]
    );
    assert_eq!(
        [["cargo"], ["ls"]].map(|programs| config.limits.of_command(programs).time.as_secs()),
        [60, 600]
    );
}

#[test]
fn a_mistake_names_its_line_and_the_way_out() {
    for (text, expected) in [
        (
            "# a\nallow-write = ['src']",
            "line 2: there is no key `allow-write`. The nearest is `allow_write`",
        ),
        ("\n\nmax_memory = 'lots'", "line 3: `max_memory` cannot be used: give a size"),
        ("max_steps = -1", "line 1: `max_steps` cannot be used"),
        ("temperature = 9", "from 0 to 2"),
        ("sandbox = 'docker'", "`container`"),
        ("auto = true\nread_only = true", "line 2: `read_only` cannot be used with `auto`"),
        ("[shell.rules.git]\nsubcomands = []", "line 2: unknown field `subcomands`"),
        (
            "[shell.limits.git]\n\nmemory = 1",
            "line 3: there is no key `memory`. The nearest is `max_memory`",
        ),
        ("protect = [“tests”]", "line 1"),
    ] {
        let error = load("", text, "").unwrap_err().to_string();
        assert!(error.contains("toprope.toml: ") && error.contains(expected), "{error}");
    }
}

#[test]
fn a_file_is_read_as_editors_save_it() {
    let text = "\u{feff}# caf\u{e9}\r\nmax_steps = 7\r\n";
    let utf16: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.as_bytes(), &utf16, b"# caf\xe9\rmax_steps = 7"] {
        assert_eq!(load("", bytes, "").unwrap().limits.steps, 7);
    }
}
