//! Where servers are named, trust in them, and what they are given.

use super::*;

const CONFIG: &str = "../home/.config/toprope/config.toml";

/// A workspace whose `.mcp.json` starts a script of its own.
fn with_own_server(project: Project) -> Project {
    let entry = with(
        fake(json!({"A_TOKEN": "${A_TOKEN:-}", "DB_PASSWORD": "file-canary"})),
        "args",
        json!(["tools/serve.mjs"]),
    );
    project.with(&[
        (".mcp.json", &listing(json!({"s": entry}))),
        ("tools/serve.mjs", "import './fake.mjs';\n"),
        ("tools/fake.mjs", include_str!("fake.mjs")),
    ])
}

#[test]
fn a_workspace_s_servers_need_trust_which_lapses_with_their_files() {
    let project = with_own_server(project!(json!({})));
    let trust = |words: &[&str]| Run::alone(&mut project.toprope("trust", words)).stdout;
    let is_skipped = |cause: &str| {
        let run = project.run(AUTO, []);
        assert_has(&run.warnings(), &[cause, "Skipped: the MCP server s."]);
        assert_eq!(names(&run), NONE);
    };
    is_skipped("not trusted");
    assert!(!project.has("../log"));
    assert_eq!(project.run(&["--disable-mcp"], []).warnings(), "");
    assert_has(project.run(&["--auto", "--trust"], [echo("one")]).result(0), &["word"]);

    let parts = [
        "MCP servers",
        "A_TOKEN='${A_TOKEN:-}' DB_PASSWORD='[redacted]'",
        "node tools/serve.mjs",
        "  tools/fake.mjs",
    ];
    assert_has(&trust(&["--show"]), &parts);
    for file in [".mcp.json", "tools/fake.mjs"] {
        trust(&[]);
        assert_has(project.run(AUTO, [echo("one")]).result(0), &["word"]);
        project.write(file, project.read(file) + "\n");
        is_skipped(&format!("{file} changed"));
    }
}

#[test]
fn the_model_cannot_change_what_a_server_runs() {
    let project = with_own_server(project!(json!({})));
    let script = || {
        [".mcp.json", "tools/serve.mjs", "tools/fake.mjs", "tools/other.mjs"]
            .map(|it| write(it, "{}\n"))
    };
    for flags in [AUTO, &["--auto", "--trust"]] {
        assert_eq!(project.run(flags, script()).refusals(), ["policy/protected_path"; 3]);
        std::fs::remove_file(project.root.join("tools/other.mjs")).unwrap();
    }
}

#[test]
fn a_server_gets_the_root_and_only_the_keys_that_are_named() {
    let project = project!(json!({"s": {"command": "replaced-by-the-table"}}));
    project.write(
        CONFIG,
        r#"providers.mine = { base_url = "http://127.0.0.1/v1", key_env = "MINE" }
           [mcp_servers.s]
           command = "${RUNTIME:-node}"
           args = ["${TOPROPE_PROJECT_DIR}/../fake.mjs"]
           env = { LOG = "../log", GIVEN = "${GIVEN_TOKEN}", DB_PASSWORD = "file-canary", ODD = "${UNSET}" }"#,
    );
    let server = Server::start([tool("surroundings", json!({}))]);
    let keys = ["OPENAI_API_KEY", "MINE", "GITHUB_TOKEN", "GIVEN_TOKEN"]
        .map(|name| (name, format!("{name}-canary")));
    let mut command =
        project.command(&server, &["--auto", "--root", project.root.to_str().unwrap()]);
    let run =
        Run::of(command.current_dir(project.top.path()).envs(keys).env("COLOUR", "blue"), &server);
    let seen: Value =
        run.result(0).lines().find(|line| line.starts_with('{')).unwrap().parse().unwrap();
    assert_eq!(seen["cwd"].as_str(), project.root.canonicalize().unwrap().to_str());
    let values =
        ["COLOUR", "GIVEN", "DB_PASSWORD", "ODD", "OPENAI_API_KEY", "MINE", "GITHUB_TOKEN"];
    assert_eq!(
        values.map(|name| text(&seen[name])),
        ["blue", "[redacted]", "[redacted]", "${UNSET}", "", "", ""]
    );
    assert_has(&run.warnings(), &["server s uses ${UNSET}, which is not set"]);
}

fn doctor(project: &Project) -> Run {
    Run::alone(&mut project.toprope("doctor", &["--json", "--trust", "--container-engine=absent"]))
}

#[test]
fn a_wrong_entry_is_named_and_the_others_stay() {
    let servers = listing(json!({
        "fine": {"command": "serve", "args": ["--port", 80], "env": null, "description": "Ours"},
        "far": {"type": "streamable-http", "url": "https://me:url-canary@example.com/mcp?key=url-canary"},
        "off": {"disabled": true},
        "extra": {"command": "serve", "autoApprove": ["all"]},
        "old": {"type": "sse", "url": "https://example.com/sse"},
        "untyped": {"url": "https://example.com/mcp"},
        "empty": {},
        "spelled": {"command": "serve", "env": "KEY=env-canary"},
    }));
    let project = Project::new(&[]);
    let utf16 = format!("\u{feff}{servers}\r\n")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect::<Vec<_>>();
    project.write(".mcp.json", utf16);
    let run = doctor(&project);
    assert_eq!(
        run.report["mcp_servers"],
        json!({"extra": "serve", "far": "https://example.com", "fine": "serve"})
    );
    let parts = [
        "extra has `autoApprove`, which toprope ignores",
        r#"old is left out: toprope has no transport "sse""#,
        r#"untyped is left out: it has a `url`. Give it "type": "http""#,
        "empty is left out: it needs a `command` or a `url`",
        "spelled is left out: its `env` must be an object of strings",
    ];
    assert_has(&run.warnings(), &parts);
    assert!(!run.stdout.contains("canary"));
}

#[test]
fn a_file_that_cannot_be_used_says_why() {
    for (file, content, code, said) in [
        (".mcp.json", "", 0, ""),
        (".mcp.json", "// Ours\r{\"mcpServers\": {/* none yet */},}", 0, ""),
        (".mcp.json", &"{\"a\":".repeat(100_000), 0, "depth"),
        (".mcp.json", "{\n\"mcpServers\": {,}}", 0, "line 2"),
        (".mcp.json", r#"{"servers": {}}"#, 0, "write them as"),
        ("toprope.toml", "[mcp_servers.s]\ncomand = 'a'", 2, "The nearest is `command`"),
        ("toprope.toml", "\n[mcp_servers.s]\nargs = []", 2, "line 2: the MCP server s"),
    ] {
        let run = Project::new(&[(file, content)]).run(&["--trust"], []);
        assert_eq!(run.code, code, "{}", run.stdout);
        assert_has(&run.stdout, &[said]);
        assert_eq!(run.stdout.contains(file), !said.is_empty());
    }
}
