//! Git's settings in a command's home, and git's own report of what it ran.

use std::collections::BTreeSet;

use toprope_sandbox::{Site, Staging};

use crate::host::Host;
use crate::user_files::read_text;

/// The file in the command's home to which git writes each command that it runs.
pub(crate) const TRACE: &str = ".git-trace";
const MAX_TRACE_BYTES: u64 = 4 << 20;
const MAX_COMMANDS: usize = 2000;

/// The user's settings that carry over. Any other may hold a password, or name a program.
const CARRIED: &[&str] =
    &["user.name", "user.email", "init.defaultbranch", "core.autocrlf", "core.eol", "pull.rebase"];

/// Upkeep in the background would be killed midway, and other worktrees look deleted from inside.
const FIXED: &str = "[safe]\ndirectory = *\n[gc]\nauto = 0\nworktreePruneExpire = never\n[maintenance]\nauto \
    = false\n";

/// A copy has other inodes than those that the index remembers.
const FOR_A_COPY: &str = "[core]\ncheckStat = minimal\ntrustctime = false\n";

const STAND_IN: &str = "[user]\nname = toprope\nemail = toprope@localhost\n";

#[derive(Debug, Default)]
pub(crate) struct UserSettings {
    config: String,
    ignore: String,
}

/// Git finds these below `~/.config`, and `git config --global` writes to `~/.gitconfig`.
pub(crate) fn furnish(host: &Host, site: &Site) {
    let UserSettings { config, ignore } = host.git.get_or_init(|| UserSettings::read(host));
    let for_copy = if site.staging == Staging::Copy { FOR_A_COPY } else { "" };
    // A command that has put something in their way only loses them.
    _ = site.furnish(".config/git/config", &format!("{FIXED}{for_copy}{config}"));
    _ = site.furnish(".config/git/ignore", &format!("{ignore}\n{}", site.git_excludes));
    _ = site.start_file(".gitconfig");
}

/// Each distinct one, with aliases expanded.
pub(crate) fn commands(site: &Site) -> Vec<String> {
    let trace = site.take(TRACE, MAX_TRACE_BYTES).unwrap_or_default();
    let trace = String::from_utf8_lossy(&trace);
    let commands: BTreeSet<_> =
        trace.lines().filter_map(|line| Some(line.split_once(" trace: built-in: ")?.1)).collect();
    commands.into_iter().take(MAX_COMMANDS).map(str::to_owned).collect()
}

impl UserSettings {
    fn read(host: &Host) -> Self {
        let folder = host
            .environment
            .path("XDG_CONFIG_HOME")
            .or_else(|| host.in_home(".config"))
            .map(|all| all.join("git"));
        let own = [
            folder.as_ref().map(|folder| folder.join("config")),
            host.in_home(".gitconfig"),
            host.environment.path("GIT_CONFIG_GLOBAL"),
        ];
        let mut files: Vec<_> =
            own.into_iter().flatten().rev().chain(["/etc/gitconfig".into()]).collect();
        let (mut config, mut ignore, mut has_name) =
            (String::new(), folder.map(|folder| folder.join("ignore")), false);
        for _ in 0..20 {
            let Some(file) = files.pop() else { break };
            let (text, mut section) = (read_text(&file).unwrap_or_default(), String::new());
            for line in text.lines().map(str::trim) {
                if let Some(header) = line.strip_prefix('[') {
                    section =
                        header.split(']').next().unwrap_or_default().trim().to_ascii_lowercase();
                    // A name that depends on the folder is not guessed at.
                    has_name |= section.starts_with("includeif");
                }
                let Some((name, value)) = line.split_once('=').filter(|_| !line.ends_with('\\'))
                else {
                    continue;
                };
                let (name, value) = (name.trim().to_ascii_lowercase(), value.trim());
                let path = || {
                    let written = value.trim_matches('"');
                    written.strip_prefix("~/").map_or_else(
                        || Some(file.with_file_name(written)),
                        |name| host.in_home(name),
                    )
                };
                match format!("{section}.{name}").as_str() {
                    "include.path" => files.extend(path()),
                    "core.excludesfile" => ignore = path(),
                    key if CARRIED.contains(&key) => {
                        has_name |= section == "user";
                        config += &format!("[{section}]\n{name} = {value}\n");
                    }
                    _ => {}
                }
            }
        }
        config += if has_name { "" } else { STAND_IN };
        Self { config, ignore: ignore.and_then(|path| read_text(&path)).unwrap_or_default() }
    }
}
