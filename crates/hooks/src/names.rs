//! What other agents call our tools.

/// Whose names a settings file is written for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Dialect {
    /// toprope's own.
    Own,
    /// Claude Code's.
    Claude,
    /// Bob Shell's.
    Bob,
}

/// Tools that do the same job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Family {
    Write,
    Edit,
    Patch,
    Command,
    Read,
    List,
    Search,
    Fetch,
    WebSearch,
    Delegate,
    Other,
}

type Names = &'static [&'static str];

/// Each family with our names, Claude Code's, Bob Shell's, and those of other agents.
#[rustfmt::skip]
const NAMES: &[(Family, [Names; 4])] = &[
    (Family::Write, [&["file_write"], &["Write"], &["write_file", "write_to_file"], &["write", "create_file"]]),
    (Family::Edit, [
        &["file_edit"],
        &["Edit", "MultiEdit", "NotebookEdit"],
        &["apply_diff", "search_and_replace", "insert_content"],
        &["edit", "edit_file", "replace", "str_replace_editor", "str_replace_based_edit_tool", "delete_file"],
    ]),
    (Family::Patch, [&["apply_patch"], &[], &[], &[]]),
    (Family::Command, [
        &["bash", "shell_exec", "exec", "run_code"],
        &["Bash"],
        &["execute_command"],
        &["run_shell_command", "shell", "Shell", "exec_command"],
    ]),
    (Family::Read, [&["file_read"], &["Read"], &["read_file"], &["read"]]),
    (Family::List, [&["file_list"], &["Glob", "LS"], &["list_files"], &["glob", "list_directory"]]),
    (Family::Search, [&["file_search"], &["Grep"], &["search_files"], &["grep", "grep_search", "search_file_content"]]),
    (Family::Fetch, [&["fetch_url"], &["WebFetch"], &[], &["web_fetch"]]),
    (Family::WebSearch, [&["web_search"], &["WebSearch"], &[], &["google_web_search"]]),
    (Family::Delegate, [&["delegate"], &["Agent", "Task"], &["new_task"], &[]]),
    (Family::Other, [&["context_request", "request_permission"], &[], &[], &[]]),
];

impl Family {
    pub(crate) const EDITING: [Self; 3] = [Self::Write, Self::Edit, Self::Patch];

    pub(crate) fn of(tool: &str) -> Self {
        let row = NAMES.iter().find(|(_, [own, ..])| own.contains(&tool));
        row.map_or(Self::Other, |(family, _)| *family)
    }

    /// The names that `tool`, or another of this family, goes by: those of `dialect` first.
    pub(crate) fn names(self, tool: &str, dialect: Dialect) -> Vec<&str> {
        names_of(&[self], tool, dialect)
    }
}

/// The same for several families, which keep their order within each agent's names.
pub(crate) fn names_of<'t>(families: &[Family], tool: &'t str, dialect: Dialect) -> Vec<&'t str> {
    let columns = match dialect {
        Dialect::Own => [0, 1, 2, 3],
        Dialect::Claude => [1, 0, 2, 3],
        Dialect::Bob => [2, 0, 1, 3],
    };
    let mut names = Vec::new();
    for column in columns {
        names.extend((column == 0 && families.contains(&Family::of(tool))).then_some(tool));
        for family in families.iter().filter(|family| **family != Family::Other) {
            let rows = NAMES.iter().filter(|(other, _)| other == family);
            names.extend(rows.flat_map(|(_, row)| row[column]));
        }
    }
    names
}

/// Our names for the tools that another agent calls `alias`. There are none for a name of our own.
pub fn own_names(alias: &str) -> impl Iterator<Item = &'static str> {
    let rows = NAMES
        .iter()
        .filter(move |(_, [_, others @ ..])| others.iter().any(|it| it.contains(&alias)));
    rows.flat_map(|(_, [own, ..])| own.iter().copied()).filter(|name| *name != "exec")
}

/// Every name that any agent has for a tool.
pub(crate) fn all() -> impl Iterator<Item = &'static str> {
    NAMES.iter().flat_map(|(_, row)| row).flat_map(|names| names.iter().copied())
}
