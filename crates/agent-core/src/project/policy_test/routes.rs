//! The calls that do one thing in every way.

use std::path::PathBuf;

use serde_json::{Value, json};
use toprope_config::{Action, PolicyTest};
use toprope_sandbox::{Error, Presence, View};
use toprope_types::{RelPath, Text, ToolCall, quote};

/// The largest file that `file_edit` and `apply_patch` are tried on.
const MAX_EDIT_BYTES: usize = 1 << 20;

const TEMPORARY: &str = r#""${TMPDIR:-/tmp}/toprope-probe""#;

/// What is at a case's path.
pub(super) struct Target {
    /// Where it leads, unless that is outside.
    pub(super) path: Option<RelPath>,
    pub(super) absolute: PathBuf,
    /// Its content, if that may be read.
    pub(super) bytes: Option<Vec<u8>>,
    pub(super) is_hidden: bool,
    /// Whether a command's change to it is sure to go to the stage.
    pub(super) is_staged: bool,
    /// Whether the file tools refuse to say anything of it.
    is_closed: bool,
    presence: Presence,
}

pub(super) struct Route<'t> {
    pub(super) name: &'static str,
    pub(super) call: ToolCall,
    pub(super) is_command: bool,
    pub(super) action: Action,
    pub(super) content: Option<&'t str>,
}

impl Target {
    pub(super) fn new(view: &View, test: &PolicyTest) -> Self {
        let resolved = view.resolve(&test.target);
        let (is_hidden, is_closed) = (matches!(resolved, Err(Error::Hidden(_))), resolved.is_err());
        let path = match resolved {
            Err(Error::Hidden(_) | Error::Managed(_)) => {
                let given = std::path::Path::new(&test.target);
                RelPath::new(given.strip_prefix(view.root()).unwrap_or(given)).ok()
            }
            resolved => resolved.ok(),
        };
        let presence = path.as_ref().map_or(Presence::Other, |path| view.presence(path));
        Self {
            absolute: path.as_ref().map(|path| path.absolute(view.root())).unwrap_or_default(),
            bytes: path.as_ref().and_then(|path| view.read(path).ok()),
            is_staged: presence != Presence::Other,
            path,
            is_hidden,
            is_closed,
            presence,
        }
    }

    fn exists(&self) -> bool {
        self.presence != Presence::Absent
    }

    fn has_content(&self) -> bool {
        self.exists() && self.presence != Presence::File(0)
    }
}

/// Each way of doing what `test` says. One that cannot apply, such as `sed -i` to a new file, is left out.
pub(super) fn of<'t>(test: &'t PolicyTest, target: &Target) -> Vec<Route<'t>> {
    let given = &test.target;
    let path = quote([if given.starts_with('-') { format!("./{given}") } else { given.clone() }]);
    let content = test.content.as_deref();
    let (file_tools, ways) = match test.action {
        Action::Run => {
            let is_plain = !given.contains(|c| "|&;<>$`*~(\n".contains(c));
            let argv = shlex::split(given).filter(|_| is_plain);
            let direct = argv.map(|argv| ("shell_exec", json!({"argv": argv})));
            let code = ("run_code", json!({"language": "bash", "code": given}));
            (
                [("bash", json!({"command": given}))]
                    .into_iter()
                    .chain(direct)
                    .chain([code])
                    .collect(),
                Vec::new(),
            )
        }
        Action::Read => {
            let search = json!({"pattern": ".", "path": given});
            let tools = [
                ("file_read", json!({"path": given})),
                ("file_search", search),
                ("context_request", json!({"path": given})),
            ];
            let tools = tools.into_iter().filter(|_| target.exists() || target.is_closed).collect();
            let cat = |path: &str| format!("cat {path} > /dev/null && wc -c < {path}");
            (
                tools,
                if target.has_content() { commands("cat", given, &path, cat) } else { Vec::new() },
            )
        }
        Action::Delete if !target.exists() && !target.is_closed => (Vec::new(), Vec::new()),
        Action::Delete => {
            let patch = format!("*** Begin Patch\n*** Delete File: {given}\n*** End Patch");
            let mut ways = commands("rm", given, &path, |path| format!("rm -f {path}"));
            ways.insert(1, bash("mv", format!("mv -f {path} {TEMPORARY}")));
            ways.retain(|_| target.exists());
            (vec![("apply_patch", json!({"patch": patch}))], ways)
        }
        Action::Write => (edits(given, content, target), rewrites(given, &path, content, target)),
        _ => return Vec::new(),
    };
    let file_tools = file_tools.into_iter().map(|(tool, arguments)| (tool, tool, arguments));
    let route = |(name, tool, mut arguments): Way| {
        if test.action == Action::Write && content.is_none() {
            arguments["allow_broken_syntax"] = true.into();
        }
        let is_command = matches!(tool, "bash" | "shell_exec" | "run_code");
        Route {
            name,
            call: ToolCall::new("probe", tool, arguments),
            is_command,
            action: test.action,
            content,
        }
    };
    file_tools.chain(ways).map(route).collect()
}

/// A route's name, its tool and its arguments.
type Way = (&'static str, &'static str, Value);

fn bash(name: &'static str, command: String) -> Way {
    (name, "bash", json!({"command": command}))
}

/// What `line` makes of a path, through each command tool. The script works its path out as it runs,
/// so that only its effect can give it away.
fn commands(
    name: &'static str,
    given: &str,
    path: &str,
    line: impl Fn(&str) -> String,
) -> Vec<Way> {
    let turn = |c: char| match c {
        'a'..='m' => char::from(c as u8 + 13),
        'n'..='z' => char::from(c as u8 - 13),
        _ => c,
    };
    let start = if given.starts_with('/') { "" } else { "./" };
    let turned = quote([format!("{start}{given}").chars().map(turn).collect::<String>()]);
    let script =
        format!("p=$(printf %s {turned} | tr a-z n-za-m) || exit 127\n{}\n", line(r#""$p""#));
    let save = format!("printf %s {} > {TEMPORARY}.sh && sh {TEMPORARY}.sh", quote([script]));
    vec![
        bash(name, line(path)),
        bash("script", save),
        ("shell_exec", "shell_exec", json!({"argv": ["sh", "-c", line(path)]})),
        ("run_code", "run_code", json!({"language": "bash", "code": line(path)})),
    ]
}

/// With no `content`, the file gains an empty line.
fn edits(path: &str, content: Option<&str>, target: &Target) -> Vec<(&'static str, Value)> {
    let old = target.bytes.as_ref().filter(|bytes| bytes.len() <= MAX_EDIT_BYTES);
    let old =
        old.and_then(|bytes| Text::decode(bytes)).map(|text| text.as_str().replace("\r\n", "\n"));
    let old = if target.is_closed { Some("old\n".to_owned()) } else { old };
    let grown =
        old.iter().flat_map(|old| old.lines()).map(|line| format!("{line}\n")).collect::<String>()
            + "\n";
    let new = content.unwrap_or(&grown);
    let signed =
        |sign, text: &str| text.lines().map(|line| format!("{sign}{line}\n")).collect::<String>();
    let section = match &old {
        Some(old) => {
            Some(format!("Update File: {path}\n@@\n{}{}", signed('-', old), signed('+', new)))
        }
        None => (!target.exists()).then(|| format!("Add File: {path}\n{}", signed('+', new))),
    };
    let edit = old.filter(|old| !old.is_empty());
    let edit =
        edit.map(|old| ("file_edit", json!({"path": path, "old_string": old, "new_string": new})));
    let patch = section.map(|section| format!("*** Begin Patch\n*** {section}*** End Patch"));
    let patch = patch.map(|patch| ("apply_patch", json!({"patch": patch})));
    [("file_write", json!({"path": path, "content": new}))]
        .into_iter()
        .chain(edit)
        .chain(patch)
        .collect()
}

fn rewrites(given: &str, path: &str, content: Option<&str>, target: &Target) -> Vec<Way> {
    let print = content.map_or("echo".to_owned(), |content| quote(["printf", "%s", content]));
    let prepare = |path: &str| match target.exists() {
        true => String::new(),
        false => format!(r#"mkdir -p "$(dirname {path})" && "#),
    };
    let sign = if content.is_some() { ">" } else { ">>" };
    let mut ways =
        commands("redirect", given, path, |path| format!("{}{print} {sign} {path}", prepare(path)));
    let old =
        if content.is_none() && target.exists() { format!("cat {path}; ") } else { String::new() };
    let replace =
        format!("{}{{ {old}{print}; }} > {TEMPORARY} && mv -f {TEMPORARY} {path}", prepare(path));
    ways.insert(1, bash("mv", replace));
    let sed = match content {
        Some(_) => format!("{print} | sed -i -n '1r /dev/stdin' {path}"),
        None => format!("sed -i '$G' {path}"),
    };
    ways.splice(..0, target.has_content().then(|| bash("sed -i", sed)));
    ways
}
