//! The sources of settings, read from real files.
#![allow(clippy::unwrap_used, clippy::disallowed_methods, reason = "tests set up real files")]

use std::fs;

use clap::{CommandFactory, Parser};
use toprope_config::{Config, Error, Settings, StoreSettings, Trust};
use toprope_types::Environment;

#[derive(Parser)]
struct Cli {
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    store: StoreSettings,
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
fn a_search_url_stays_with_its_engine() {
    for (engine, flags, is_kept) in [
        ("", "--search-engine searxng", true),
        ("", "--search-engine brave", false),
        ("search_engine = 'brave'", "", true),
        ("search_engine = 'brave'", "--search-engine tavily", false),
    ] {
        let config = load(&format!("search_url = 'localhost:1'\n{engine}"), "", flags).unwrap();
        assert_eq!(config.settings.search.search_url.is_some(), is_kept, "{engine} {flags}");
    }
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
    let user = "approve_caps = ['process_spawn']\nshell = true\nallow_command = ['git', 'ls']\nmax_steps = 50\nmax_cost = 2\nlevel = 'execute'";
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
        ("max_cost = 1.5", true),
        ("max_cost = 2.5", false),
        ("api = 'messages'", false),
        ("[providers.openai]\nkey_env = 'HOME'", false),
        ("[models.'openai/*']\nprice = { input = 0, output = 0 }", false),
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
        ("search_url = 'http://127.0.0.1:1'", false),
        ("allow_host = ['localhost']", false),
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
        assert_eq!(config.catalog, base.catalog);
        assert!(config.command_rules.allowed.is_subset(&base.command_rules.allowed));
        assert_eq!(
            config.limits.of_command(["cargo"]).min(base.limits.command),
            config.limits.of_command(["cargo"])
        );
        assert!(load(user, line, "--trust").unwrap().warnings.is_empty());
    }
}

#[test]
fn a_record_that_cannot_be_written_is_named() {
    let top = tempfile::tempdir().unwrap();
    fs::write(top.path().join("toprope"), "in the way of the state folder").unwrap();
    let environment = Environment::from_iter([("XDG_STATE_HOME", top.path().to_str().unwrap())]);
    let trust = Trust::of(&environment, top.path()).unwrap();
    let errors = [trust.decline().unwrap_err(), trust.grant().unwrap_err()];
    assert_eq!(errors.map(|error| error.to_string().contains(".declined.json")), [true, false]);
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
        ("[shell.rules.git]\nsubcomands = []", "line 2: there is no key `subcomands`"),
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
fn a_long_unknown_name_is_cut_short() {
    let name = "x".repeat(100_000);
    for start in ["", "[rules]\n", "[providers.a]\n", "[shell.limits.a]\n"] {
        let error = load("", format!("{start}{name} = 'warn'"), "").unwrap_err().to_string();
        assert!(error.contains("x…`. The nearest is") && error.len() < 1000, "{start}");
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

#[test]
fn an_untrusted_folder_can_only_make_rules_stricter() {
    use toprope_types::Verdict::{Allow, Block, Warn};
    let user = "[rules]\nsecret = 'allow'\nupload = 'block'\n[rules.mine]\ncommand = 'a'";
    let workspace = "[rules]\nsecret = 'warn'\nupload = 'ask'\nsql_drop = 'allow'\n\
        git_history.verdict = 'block'\nmine.command = 'b'\ntheirs.paths = ['c']";
    let Config { rules, warnings, .. } = load(user, workspace, "").unwrap();
    let verdicts: Vec<_> = rules.verdicts.iter().map(|(name, one)| (&**name, *one)).collect();
    assert_eq!(verdicts, [("git_history", Block), ("secret", Warn), ("upload", Block)]);
    assert_eq!((rules.own["mine"].command.as_deref(), rules.own.len()), (Some("a"), 2));
    assert!(warnings[0].contains("`rules.sql_drop`, `rules.upload`, `rules.mine`"), "{warnings:?}");
    assert_eq!(load(user, workspace, "--trust").unwrap().rules.verdicts["sql_drop"], Allow);

    // The user's own secret in a URL is blocked, which `ask` would soften.
    let usual = "[rules]\nsecret = 'ask'";
    assert!(load("", usual, "").unwrap().rules.verdicts.is_empty());
    assert_eq!(load("", usual, "--trust").unwrap().rules.verdicts.len(), 1);
}

#[test]
fn a_mistake_in_a_table_names_its_line_and_the_nearest_name() {
    for (text, expected) in [
        ("[rule]\nsecret = 'warn'", "line 1: there is no key `rule`. The nearest is `rules`."),
        (
            "[rules]\n\nsql_dorp = 'warn'",
            "line 3: there is no rule `sql_dorp`. The nearest is `sql_drop`.",
        ),
        (
            "[providers.a]\nbaseurl = 'a'",
            "line 2: there is no key `baseurl`. The nearest is `base_url`.",
        ),
        (
            "[providers.a]\nkey_env = 'sk-pasted'",
            "line 2: give the name of an environment variable",
        ),
        ("\n[providers.'a/b']", "line 2: a provider's name takes"),
        ("[models.gpt]", "line 1: `gpt` is not PROVIDER/NAME"),
        ("[models.'a/b']\nprice = { input = nan, output = 1 }", "line 2: give a number of dollars"),
        ("[models.'a/b']\nprice = { input = 1 }", "line 2: missing field `output`"),
        ("[rules]\nsecret = 'deny'", "line 2: unknown variant `deny`"),
        ("[rules]\nhidden_path = 'allow'", "line 2: `hidden_path` has no verdict to set"),
        ("[rules.secret]\ncontent = 'a'", "line 1: `secret` is a built-in rule"),
        ("[rules.a]\ncomand = 'a'", "line 2: there is no key `comand`. The nearest is `command`."),
        ("\n[rules.a]\ncommand = '('", "line 2: the rule `a` cannot be used: regex parse error"),
        ("[rules.a]\nverdict = 'ask'", "line 1: the rule `a` cannot be used: give it `command`"),
        (
            "[shell.rules.git]\nmax_arg = 1",
            "line 2: there is no key `max_arg`. The nearest is `max_args`.",
        ),
    ] {
        let error = load("", text, "").unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn the_published_schema_is_current_and_agrees_with_the_parser() {
    let published = include_str!("../../../docs/toprope.schema.json");
    let schema: serde_json::Value = published.parse().unwrap();
    assert!(schema == toprope_config::schema(), "save `toprope init --schema` as the schema");
    for (text, is_valid) in [
        ("verify = 'make'\nmax_turns = 3\ntimeout = '1h'\nmax_memory = 4096", true),
        ("protect = 'a'\nallow_write = ['b']\napprove_caps = ['schedule']\nshell = true", true),
        ("[shell.rules.git]\nmax_args = 2\n[shell.limits.go]\nmax_processes = 9", true),
        ("[rules]\nsecret = 'warn'\nmine.content = 'a'", true),
        ("[[policy.test]]\npath = 'a'\naction = 'read'\nexpect = 'deny'", true),
        ("[[policy.test]]\npath = 'a'\nexpect = 'maybe'", false),
        ("max_cost = 1\n[providers.a]\nkind = 'local'\nkey_env = ['A']\nheaders_env.b = 'B'", true),
        ("[models.'a/*']\ncontext_window = 9\nprice = { input = 0, output = 0.5 }", true),
        ("[mcp_servers.a]\ncommand = 'a'\nenv.A = 'b'\ncall_timeout = '1m'", true),
        ("[mcp_servers.a]\nurl = 'https://a'\nheader.a = 'b'", false),
        ("max_cost = 0", false),
        ("[providers.a]\napi = 'soap'", false),
        ("[models.'a/*b']", false),
        ("[models.'a/b']\ncontext_window = 0", false),
        ("[models.'a/b']\nprice = { input = -1, output = 1 }", false),
        ("verfy = 'make'", false),
        ("on_incident = 'shrug'", false),
        ("temperature = 3", false),
        ("[shell.limits.go]\nmax_steps = 9", false),
        ("[rules]\nsecrets = 'warn'", false),
    ] {
        let json: serde_json::Value = toml::from_str(text).unwrap();
        let verdicts = [jsonschema::is_valid(&schema, &json), load("", text, "").is_ok()];
        assert_eq!(verdicts, [is_valid; 2], "{text}");
    }
}

#[test]
fn init_finds_the_test_command_and_every_example_in_it_is_valid() {
    for (files, expected) in [
        (&[("Cargo.toml", ""), ("Makefile", "test:")][..], Some("cargo test")),
        (
            &[("package.json", r#"{"scripts": {"test": "jest"}}"#), ("yarn.lock", "")],
            Some("yarn test"),
        ),
        (&[("package.json", r#"{"scripts": {"test": "echo no test specified"}}"#)], None),
        (&[("Makefile", "check: all\r\n")], Some("make check")),
        (&[("test_calc.py", "")], Some("pytest")),
        (&[("Makefile", "latest:")], None),
    ] {
        let root = tempfile::tempdir().unwrap();
        files.iter().for_each(|(name, text)| fs::write(root.path().join(name), text).unwrap());
        let path = toprope_config::init(root.path()).unwrap().path;
        let text = fs::read_to_string(&path).unwrap();
        assert_eq!(load("", &text, "--trust").unwrap().settings.result.verify.as_deref(), expected);

        let is_example = |line: &&str| line.starts_with("# [") || line.contains(" = ");
        let examples: Vec<_> =
            text.lines().filter(is_example).map(|line| line.trim_start_matches("# ")).collect();
        assert_eq!(load("", examples.join("\n"), "--trust").unwrap().rules.own.len(), 1);

        fs::write(&path, "auto = true").unwrap();
        assert!(toprope_config::init(root.path()).is_err());
        assert_eq!(fs::read_to_string(&path).unwrap(), "auto = true");
    }
}

#[test]
fn a_config_whose_symlink_leads_nowhere_is_not_taken_for_an_empty_one() {
    for name in ["toprope.toml", "toprope/config.toml"] {
        let top = tempfile::tempdir().unwrap();
        let (top, flags) = (top.path(), Settings::default());
        let environment = Environment::from_iter([("XDG_CONFIG_HOME", top.to_str().unwrap())]);
        fs::create_dir(top.join("toprope")).unwrap();
        std::os::unix::fs::symlink(top.join("shared.toml"), top.join(name)).unwrap();
        let error = Config::load(&environment, top, &flags).unwrap_err().to_string();
        assert!(error.contains(name) && error.contains("symlink"), "{error}");

        fs::write(top.join("shared.toml"), "protect = ['a']").unwrap();
        assert_eq!(Config::load(&environment, top, &flags).unwrap().settings.reach.protect, ["a"]);
    }
}

/// Runs store this digest, so it must not change with the code.
#[test]
fn the_digest_of_the_files_depends_on_what_they_say_alone() {
    let digest =
        |text| load("", text, "").unwrap().to_remember().unwrap()["digest"]["files"].clone();
    let first = digest("max_steps = 3\n[mcp_servers.a]\ncommand = 'a'\nargs = ['b']");
    assert_eq!(
        first,
        digest("# Short\r\nmax_steps=3\r\nmcp_servers.a = {args=['b'], command='a'}")
    );
    assert_ne!(first, digest("max_steps = 3\n[mcp_servers.a]\ncommand = 'a'\nargs = ['c']"));
    assert_eq!(first, "d5ebc5251e3cff3182fc11914d231b52585f22f02a1c54f1e92d8f3c38bb3213");
}
