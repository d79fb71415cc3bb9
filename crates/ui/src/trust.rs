//! What trusting a folder covers.

use toprope_agent_core::{Standing, Trust};

/// The folder's hooks, servers, keys and files.
pub(crate) fn covered(trust: &Trust) -> String {
    let hooks = trust.hooks.iter();
    let hooks = hooks.map(|it| hook(&it.event.to_string(), &it.matcher, &it.source, &it.command));
    let servers = trust.mcp_servers.iter();
    let servers = servers.map(|(name, what)| format!("{name}\n{what}").replace('\n', "\n    "));
    let mut text = String::new();
    for (title, lines) in [
        ("Hooks, which run as you and outside the sandbox", hooks.collect()),
        ("MCP servers; a local one runs as you and outside the sandbox", servers.collect()),
        ("Keys of toprope.toml that need trust", trust.keys.clone()),
        ("Files whose change ends the trust", trust.files.clone()),
    ] {
        if !lines.is_empty() {
            text += &format!("{title}:\n  {}\n\n", lines.join("\n  "));
        }
    }
    text
}

/// When it runs and where it is set, and below that its command.
fn hook(event: &str, matcher: &str, source: &str, command: &str) -> String {
    let space = if matcher.is_empty() { "" } else { " " };
    format!("{event}{space}{matcher} ({source})\n{command}").replace('\n', "\n    ")
}

/// What trusting the folder covers, and then whether it is trusted.
pub fn trust(trust: &Trust) -> String {
    let root = trust.root.display();
    covered(trust)
        + &match &trust.standing {
            Standing::Trusted => {
                format!("{root} is trusted. `toprope trust --revoke` takes that back.")
            }
            Standing::Lapsed { cause, .. } => {
                format!(
                    "The trust in {root} has lapsed: {cause}. Review that, then run `toprope trust`."
                )
            }
            _ => format!("{root} is not trusted. `toprope trust` trusts it."),
        }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_shown_as_it_is_written() {
        assert_eq!(hook("Stop", "", "a:1", "x  (y)"), "Stop (a:1)\n    x  (y)");
        assert_eq!(hook("Stop", "m", "a:1", "x  (y)\nz"), "Stop m (a:1)\n    x  (y)\n    z");
    }
}
